"""How a table is read: its layout, the questions that it leaves open, and the account of its rows."""

import io
import json
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_serializer

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_COLUMNS, MAX_HEADER_ROW
from reachcurve.notices import Arguments
from reachcurve.schemas.fields import TimeUnit

DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
EpochUnit = Literal[
    "seconds",
    "milliseconds",
    "microseconds",
    "nanoseconds",
    "excel",
    "years",
    "digits",
    "year_month",
    "year_week",
    "none",
]
ColumnUnit = Literal["milliseconds", "seconds", "minutes", "hours", "days", "weeks", "months", "years"]
CutPeriod = Literal["day", "week", "fortnight", "four_weeks", "month", "quarter", "half_year", "year", "until_next"]
_Ending = Literal["week_ending", "fortnight_ending", "quarter_ending", "half_year_ending", "year_ending"]
Period = Literal["hour", CutPeriod, _Ending, "unit", "ends"]
Weekday = Literal["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
Fault = Literal["no_cascade", "no_source", "before_start", "after_window", "cut_short", "far_date"]


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name).close()
    except (LookupError, ValueError):
        raise ValueError("no such encoding; usual ones are utf-8, utf-16, cp1252 and shift_jis") from None
    return name


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("no such time zone; give UTC, or a name such as Europe/Berlin") from None
    return name


def _known_date(text: str) -> str:
    if not 1000 < date.fromisoformat(text).year < 9000:
        raise ValueError("give a date between the years 1000 and 9000")
    return date.fromisoformat(text).isoformat()


def from_text(given: object) -> object:
    """In an address or a flag, a list is `a|b` or JSON, and an object is JSON."""
    if not isinstance(given, str):
        return given
    try:
        if given.startswith(('["', "[]", "{")):
            return json.loads(given)
    except (ValueError, RecursionError):
        raise ValueError("that is not valid JSON") from None
    return given.split("|") if given else []


def _object_from_text(given: object) -> object:
    return from_text(given or "{}") if isinstance(given, str) else given


def as_text(names: list[str]) -> str:
    """The inverse of `from_text` for a list."""
    plain = all(name and "|" not in name and name[0] not in "[{" for name in names)
    return "|".join(names) if plain else json.dumps(names, ensure_ascii=False)


Encoding = Annotated[str, AfterValidator(_known_encoding)]
Names = Annotated[list[str], Field(max_length=MAX_COLUMNS), BeforeValidator(from_text)]
HeaderRow = Annotated[int, Field(ge=0, le=MAX_HEADER_ROW)]


def _about(description: str) -> Any:
    return Field(default=None, description=description)


def of_a_table(description: str) -> Any:
    """A field that an answer has only where its upload was a table."""
    return Field(default=None, description=f"Only for a table. {description}", exclude_if=lambda value: value is None)


class Layout(BaseModel):
    """How a table of cascades is read. A field that is left out is proposed; an empty name means no such column."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    encoding: Encoding | None = _about("Of a text file, such as cp1252 or utf-16. Default: UTF-8.")
    sheet: str | None = _about("Default: the one sheet that has the columns.")
    header_row: HeaderRow | None = _about("The row that names the columns; 0 if none does. Default: it is looked for.")

    cascade_column: str | None = _about("The column that says which cascade a row is of.")
    source_column: str | None = _about("The column of sources. A cell may list several.")
    node_column: str | None = _about("Instead of sources, the column of who acted. The earliest are the sources.")
    time_column: str | None = _about("The column of times, or of the days or weeks that are counted.")
    clock_column: str | None = _about("The time of day, or the hour, that goes with a date in the time column.")
    year_column: str | None = _about(
        "The year that goes with the number of a week, month or quarter in the time column."
    )
    start_column: str | None = _about("The column of starts. If it is the time column, a cascade's first row.")
    start_clock_column: str | None = _about("The time of day, or the hour, that goes with a date in the start column.")
    window_column: str | None = _about("The column of how long each cascade was watched.")
    end_column: str | None = _about("Instead of a window, the column of the last day that was watched.")
    reached_column: str | None = _about("The column of who responded.")
    response_column: str | None = _about("The id of a response, such as an order's. Rows that share one count once.")
    count_column: str | None = _about("The column of how many responded. Without one, each row is one response.")
    event_column: str | None = _about("A flag that is true on the rows that are responses.")
    censored_column: str | None = _about("A flag that is true on the rows that are not responses.")
    value_column: str | None = _about("The column of what responses were worth, such as revenue.")
    amount_column: str | None = _about("The column of how much of the row's source ran, such as spend.")
    amount_columns: Names | None = _about("Instead of a source column, a column of amounts for each source.")
    delay_column: str | None = _about("The column of a source's first day. If it is the time column, its first row.")
    region_column: str | None = _about("The column of regions. With `cascade_period`, each has its own cascades.")
    size_column: str | None = _about("The column of how many people could be reached, such as a list's size.")
    context_columns: Names | None = _about("The columns of what else was true, such as a price, a holiday or a topic.")
    unit_column: str | None = _about("A column that holds the table's time unit.")
    join_column: str | None = _about("The column of the table of campaigns that names the cascade.")

    source_names: Annotated[dict[str, str], BeforeValidator(from_text)] | None = _about(
        "The source of each of amount_columns, as a JSON object. Default: its name, without a word such as spend."
    )
    control_sources: Names | None = _about("Names in the source column that mean that nothing ran.")
    free_sources: Annotated[list[str], BeforeValidator(from_text)] | None = _about(
        "Sources that ran though their amount is 0. Default: those that never have an amount above 0."
    )
    national_sources: Names | None = _about(
        "Sources whose amount is one total that stands on each region's row. Each region gets an equal part."
    )
    empty_context: Annotated[dict[str, bool | float | str], BeforeValidator(_object_from_text)] | None = _about(
        'What an empty cell of context stands for, by column, such as {"discount": 0}. Default: not known.'
    )
    list_separator: Annotated[str, Field(min_length=1, max_length=10)] | None = _about(
        "What stands between the sources in a cell: `|` (the default), other text, `brackets` or `none`."
    )
    no_value: Names | None = _about("What stands for no value among times, numbers and responders, such as NA.")
    no_id: Names | None = _about("What stands for no value among cascades, sources and nodes, such as (not set).")

    shared_ids: Names | None = _about("Ids that stand for many people, such as [deleted]. Each of their rows counts.")
    only_rows: Annotated[dict[str, Names], BeforeValidator(_object_from_text)] | None = _about(
        'The values that a row must have to count, by column, such as {"status": ["paid"]}. An empty list is all.'
    )

    time_unit: TimeUnit | None = _about(
        "The unit of this file's numbers. The first upload sets the data set's; later ones convert."
    )
    units: Annotated[dict[str, ColumnUnit], BeforeValidator(from_text)] | None = _about(
        "The unit of single columns, as a JSON object. Default: the unit in a column's name."
    )
    times: Literal["offsets", "absolute"] | None = _about(
        "Whether numeric times count from the cascade's start, or are on the start's clock."
    )
    epoch_unit: EpochUnit | None = _about(
        "What numbers that stand for dates count: a unit since 1970, `excel` for a spreadsheet's serial days, "
        "`years`, `digits` as in 20250330, `year_month` or `year_week` as in 202503, "
        "or `none` if they are plain numbers in `time_unit`."
    )
    start_epoch_unit: EpochUnit | None = _about("The same for starts, ends and first days, where they differ.")
    time_zone: Annotated[str, AfterValidator(_known_zone)] | None = _about("Of the dates that state none.")
    date_order: DateOrder | None = _about("Settles dates such as 03/04/2025.")
    decimal: DecimalMark | None = _about("The decimal mark. Settles numbers such as 1,234.")

    period: Period | None = _about(
        "What a row of counts covers. `until_next` is all up to the table's next date, `unit` is one step of a "
        "numeric time, and `ends` is all since the row before."
    )
    count_from: Annotated[int, Field(ge=0, le=1)] | None = _about("Whether the first day is day 0 or day 1.")
    missing_days: Literal["zero", "unknown"] | None = _about("What a day or week without a row means.")
    missing_amounts: Literal["unknown", "zero"] | None = _about("What a cell of spend that says NA or the like means.")
    missing_values: Literal["typical", "zero"] | None = _about(
        "What the responses of a period without a value were worth: as much as its cascade's others, or nothing."
    )
    repeated_rows: Literal["add", "last"] | None = _about(
        "Whether rows of counts that differ only in their numbers are added up, or the last one is taken."
    )
    millionths: Names | None = _about("The columns of values or amounts that count millionths, such as cost_micros.")
    watched_for: Annotated[str, Field(max_length=100)] | None = _about(
        "In a table with one count for each cascade and no window: how long each was watched, such as 7d."
    )
    running_totals: Names | None = _about("The columns of counts, values or amounts that hold the total so far.")
    repeated_totals: Names | None = _about("The columns that repeat one total on several rows, and are not added up.")
    cascade_period: Literal[CutPeriod, "none"] | None = _about(
        "For sources that are always on: each such period is a cascade."
    )
    zero_date: Annotated[str, AfterValidator(_known_date)] | None = _about(
        "Where such periods are only numbered, the date on which number 0 begins, such as 2025-03-30."
    )
    week_starts: Weekday | None = _about("The day on which a cascade of a week begins. Default: the table's first.")
    leave_out: Annotated[list[Fault], BeforeValidator(from_text)] | None = _about(
        "The faults for which a row is left out, rather than the table refused."
    )

    def amounts(self) -> list[str]:
        """The columns of amounts, in either form."""
        return self.amount_columns or ([self.amount_column] if self.amount_column else [])

    def circumstances(self) -> list[str]:
        """The columns of a cascade's size and context."""
        return [*filter(None, [self.size_column]), *(self.context_columns or ())]

    def columns(self) -> list[str]:
        """Every column that has a role."""
        named = (getattr(self, role) for role in ROLES)
        return list(
            dict.fromkeys(n for names in named if names for n in ([names] if isinstance(names, str) else names))
        )

    def cuts(self) -> bool:
        """Whether cascades are periods."""
        return self.cascade_period not in (None, "none")

    @model_serializer(mode="wrap")
    def _only_what_is_said(self, dump):  # type: ignore[no-untyped-def]  # a return type would replace the schema
        return {name: value for name, value in dump(self).items() if value is not None}


ROLES = tuple(name for name in Layout.model_fields if name.endswith(("_column", "_columns")))


class Remembered(BaseModel):
    """How a data set's tables with these columns are read."""

    header: list[str]
    layout: Layout


class LayoutList(BaseModel):
    layouts: list[Remembered] = Field(description="The latest first.")


class Question(BaseModel):
    """Something that a file leaves open. It is answered by setting `parameter` to one of `choices`."""

    code: str = Field(description="What is asked about. It is stable, and meant for programs.")
    parameter: str = Field(description="The field of the layout, or the parameter, that answers it.")
    message: str
    choices: list[str] = Field(description="The likeliest first. The proposed layout has that one.")
    column: str | None = Field(default=None, description="The column that raised it, if one did.")
    arguments: Arguments = Field(default={}, description="The facts of the message, as an error has them.")

    @classmethod
    def of(
        cls, code: str, parameter: str, choices: Sequence[str], worded: tuple[str, Arguments], column: str | None = None
    ) -> "Question":
        message, arguments = worded
        distinct = list(dict.fromkeys(choices))
        return cls(
            code=code, parameter=parameter, message=message, choices=distinct, column=column, arguments=arguments
        )


class Ambiguous(InvalidInput):
    """A file that leaves `questions` open. `parameter` and `choices` are the first one's.

    `layout` is the one proposed for a table: it answers each question with its first choice.
    """

    def __init__(
        self, questions: Sequence[Question], columns: Sequence[str] = (), layout: Layout | None = None
    ) -> None:
        self.questions, self.columns, self.layout = list(questions), list(columns), layout
        self.parameter, self.choices = questions[0].parameter, questions[0].choices
        message = ". Also, ".join(question.message for question in questions)
        arguments = questions[0].arguments if len(questions) == 1 else {}
        super().__init__(message, arguments, code=questions[0].code, field=self.parameter)

    @classmethod
    def about(cls, parameter: str, choices: Sequence[str], worded: tuple[str, Arguments]) -> "Ambiguous":
        return cls([Question.of(parameter, parameter, choices, worded)])


class LeftOut(BaseModel):
    reason: str
    rows: int
    first_row: int


class RowCounts(BaseModel):
    """The rows below the header: `total` is `read` and all that are `left_out`."""

    total: int
    read: int
    left_out: list[LeftOut]


class Glimpse(BaseModel):
    """The top of a table, from which a page can offer a role for each column."""

    header: list[str]
    first_rows: list[list[str]]
    roles: dict[str, list[str]] = Field(description="For each column, the fields of the layout that it may fit.")
    sheets: list[str]
