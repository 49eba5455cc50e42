"""One data set on one server."""

from typing import Any, get_args

from reachcurve.client.base import FilePath, Library
from reachcurve.client.data import DataMethods
from reachcurve.client.questions import QuestionMethods
from reachcurve.client.training import TrainingMethods
from reachcurve.errors import InvalidInput
from reachcurve.formats.answers import Answer, answer_table
from reachcurve.formats.sheet import Rows
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.formats.track_record import Record, RecordTable, record_table
from reachcurve.notices import quote


class Client(DataMethods, TrainingMethods, QuestionMethods):
    """Answers have the fields of the API's JSON as attributes. A time is a number, or text such as `36h`."""

    @staticmethod
    def save_csv(answer: Answer | Record, path: FilePath, table: RecordTable | None = None) -> None:
        """Save an answer as the API gives it with `format=csv`. `table` picks one of a backtest's or an accuracy's."""
        content = write_csv(*_table(answer, table))
        with open(path, "wb") as file:
            file.writelines(content)

    @staticmethod
    def to_frame(answer: Answer | Record, library: Library = "pandas", table: RecordTable | None = None) -> Any:
        """The same table as a data frame of pandas or Polars."""
        from reachcurve.formats.frames import to_frame

        return to_frame(*_table(answer, table), library)


def _table(answer: Answer | Record, table: RecordTable | None) -> Rows:
    if isinstance(answer, Record):
        if table not in (None, *get_args(RecordTable)):
            message = f"table is {quote(table)}; give one of {', '.join(get_args(RecordTable))}"
            raise InvalidInput(message, field="table")
        return record_table(answer, table or "scores")
    if not isinstance(answer, Answer):
        message = f"{type(answer).__name__} has no table; give a client's curve, plan, split, forecast or track record"
        raise InvalidInput(message, field="answer")
    if table is not None:
        raise InvalidInput("only a backtest or an accuracy has several tables; leave table out", field="table")
    return answer_table(answer)
