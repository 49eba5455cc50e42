"""Cursors: opaque to callers, and checked like any other input when they come back."""

import base64
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter
from pydantic_core import to_json

from reachcurve.errors import InvalidInput
from reachcurve.notices import quote

Row = TypeVar("Row")
Position = TypeVar("Position")
Serial = Annotated[int, Field(ge=0, lt=2**63, strict=True)]


def one_page(rows: list[Row], limit: int, position: Callable[[Row], object]) -> tuple[list[Row], str | None]:
    """From `limit + 1` rows or fewer: the page, and the cursor of the next one."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], write_cursor(position(rows[limit - 1]))


def write_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(to_json(position)).decode().rstrip("=")


def read_cursor(cursor: str | None, shape: TypeAdapter[Position]) -> Position | None:
    if cursor is None:
        return None
    try:
        return shape.validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise InvalidInput(f"cursor is {quote(cursor)}; pass the `next_cursor` of this list's last page") from None
