"""What /influence and /seeds share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query, Response

from reachcurve.formats.answers import Answer, answer_csv
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.model.model import Unknown

Answered = TypeVar("Answered", bound=Answer)
UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]
AnswerFormat = Annotated[Literal["json", "csv"], Query(description="`csv` is a table for a spreadsheet.")]

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def split_ids(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]


def formatted(answer: Answered, format: str, name: str) -> Answered | Response:
    if format == "json":
        return answer
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(b"".join(answer_csv(answer)), 200, headers, CSV_MEDIA_TYPE)
