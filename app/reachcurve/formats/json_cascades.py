"""Cascades from JSON and from NDJSON. Each comes with its place in the file."""

import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

from pydantic_core import ValidationError, from_json

from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Placed, Reading, placed
from reachcurve.formats.text import lines
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MAX_LINE_BYTES
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.cascades import CascadeIn

_validate_json = CascadeIn.__pydantic_validator__.validate_json


def read_ndjson(body: BinaryIO, reading: Reading | None = None) -> Iterator[Placed]:
    """One cascade a line; blank lines are skipped. Only one line is in memory at a time."""
    advice = "NDJSON has one whole cascade on each line; send other JSON as application/json"
    for number, line in enumerate(lines(body, reading.options.encoding if reading else None, MAX_LINE_BYTES), 1):
        if line := line.strip():
            place = f"line {number}"
            try:
                cascade = _validate_json(line)
            except ValidationError:  # the slower way explains better
                _, cascade = placed(place, _parse(line, advice, place))
            yield place, cascade


def read_json(body: BinaryIO, reading: Reading) -> Iterator[Placed]:
    """One cascade, an array of them, or {"cascades": [...]}."""
    text = io.StringIO()
    text.writelines(lines(body, reading.options.encoding, MAX_JSON_UPLOAD_BYTES))
    document = _parse(text.getvalue(), "Mend it there; send one cascade a line as application/x-ndjson")
    if isinstance(document, dict) and "cascades" in document:
        if others := [key for key in document if key != "cascades"]:
            raise InvalidInput(
                f"unknown field {quote_some(others)} beside `cascades`; settings such as time_unit go in the address"
            )
        document = document["cascades"]
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        yield placed(f"cascade {number}", item)


def _parse(text: str, advice: str, line: str | None = None) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        if line is None:
            raise InvalidInput(f"the body is not valid JSON: {error}{_found(text, error)}. {advice}") from None
        cause = str(error).replace("line 1 ", "") + _found(text, error)
        raise InvalidInput(f"{line} is not valid JSON: {cause}. {advice}") from None


def _found(text: str, error: ValueError) -> str:
    """What stands where the parser stopped, which shows a comment or a code fence for what it is."""
    place = re.search(r"line (\d+) column (\d+)$", str(error))
    if place is None:
        return ""
    line = next(itertools.islice(io.BytesIO(text.encode()), int(place[1]) - 1, None), b"")
    near = line[max(0, int(place[2]) - 20) : int(place[2]) + 20].decode(errors="ignore").strip()
    return f", near {quote(near)}" if near else ""
