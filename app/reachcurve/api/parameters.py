"""Query parameters that /influence and /seeds share."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Query
from pydantic import BaseModel, ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.learning.model import Unknown
from reachcurve.schemas.fields import describe

Shape = TypeVar("Shape", bound=BaseModel)
UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]


def split_ids(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]


def checked(shape: type[Shape], **parameters: object) -> Shape:
    """Hold query parameters to the rules of the matching body, except that numbers come as text."""
    try:
        return shape.model_validate(parameters, strict=False)
    except ValidationError as error:
        raise InvalidInput(describe(error.errors(include_url=False))) from None
