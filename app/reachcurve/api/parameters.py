"""What /influence and /seeds share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from fastapi import Query, Response
from pydantic import BaseModel, ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.formats.answers import Answer, answer_csv
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.learning.model import Unknown
from reachcurve.schemas.fields import describe

Shape = TypeVar("Shape", bound=BaseModel)
Answered = TypeVar("Answered", bound=Answer)
UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]
AnswerFormat = Annotated[Literal["json", "csv"], Query(description="`csv` is a table for a spreadsheet.")]

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def split_ids(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]


def checked(shape: type[Shape], **parameters: object) -> Shape:
    """Hold query parameters to the rules of the matching body, except that numbers come as text."""
    try:
        return shape.model_validate(parameters, strict=False)
    except ValidationError as error:
        raise InvalidInput(describe(error.errors(include_url=False))) from None


def formatted(answer: Answered, format: str, name: str) -> Answered | Response:
    if format == "json":
        return answer
    headers = {"Content-Disposition": f'attachment; filename="{name}.csv"'}
    return Response(b"".join(answer_csv(answer)), 200, headers, CSV_MEDIA_TYPE)
