"""Cascades from JSON and from NDJSON. Each comes with its place in the file."""

from collections.abc import Iterator
from typing import BinaryIO

from pydantic_core import ValidationError

from reachcurve.formats.json_items import json_items, parse_line
from reachcurve.formats.reading import Placed, Reading, placed
from reachcurve.formats.text import lines
from reachcurve.limits import MAX_LINE_BYTES, MIB
from reachcurve.schemas.cascades import CascadeIn

_validate_json = CascadeIn.__pydantic_validator__.validate_json


def read_ndjson(body: BinaryIO, reading: Reading | None = None) -> Iterator[Placed]:
    """One cascade a line; blank lines are skipped. Only one line is in memory at a time."""
    for number, line in enumerate(lines(body, reading.options.encoding if reading else None, MAX_LINE_BYTES), 1):
        if line := line.strip():
            place = f"line {number}"
            try:
                cascade = _validate_json(line) if len(line) < MIB else None
            except ValidationError:
                cascade = None
            # Parsing first bounds the memory of a long line, and gives an error the cascade's id.
            yield placed(place, parse_line(line, place)) if cascade is None else (place, cascade)


def read_json(body: BinaryIO, reading: Reading) -> Iterator[Placed]:
    """One cascade, an array of them, or {"cascades": [...]}."""
    for number, item in enumerate(json_items(body, reading.options.encoding, "cascades"), 1):
        yield placed(f"cascade {number}", item)
