"""Sources and their attributes from JSON and from NDJSON."""

from collections.abc import Iterator
from typing import BinaryIO

from pydantic import ValidationError

from reachcurve.errors import InvalidInput
from reachcurve.formats.json_items import json_items, parse_line
from reachcurve.formats.text import lines
from reachcurve.limits import MAX_LINE_BYTES
from reachcurve.notices import quote
from reachcurve.schemas.fields import describe
from reachcurve.schemas.sources import SourceIn


def read_json_sources(body: BinaryIO, encoding: str | None = None) -> Iterator[SourceIn]:
    """One source, an array of them, or {"sources": [...]}."""
    for number, item in enumerate(json_items(body, encoding, "sources"), 1):
        yield checked_source(f"source {number}", item)


def read_ndjson_sources(body: BinaryIO, encoding: str | None = None) -> Iterator[SourceIn]:
    for number, line in enumerate(lines(body, encoding, MAX_LINE_BYTES), 1):
        if line := line.strip():
            yield checked_source(f"line {number}", parse_line(line, f"line {number}"))


def checked_source(place: str, fields: object) -> SourceIn:
    try:
        return SourceIn.model_validate(fields)
    except ValidationError as error:
        by_id = f" (in source {quote(fields['id'])})" if isinstance(fields, dict) and "id" in fields else ""
        raise InvalidInput(f"{place}: {describe(error.errors(include_url=False))}{by_id}") from None
