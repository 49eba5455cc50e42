"""What /influence and /seeds share."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query

from reachcurve.model.model import Unknown

UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]
AnswerFormat = Annotated[Literal["json", "csv"], Query(description="`csv` is a table for a spreadsheet.")]

OR_CSV: dict[int | str, dict[str, Any]] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}


def split_ids(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]
