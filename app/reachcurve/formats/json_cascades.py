"""Cascades from JSON and from NDJSON. Each comes with its place in the file."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

from pydantic import ValidationError
from pydantic_core import from_json

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.limits import MAX_LINE_BYTES, MIB
from reachcurve.notices import quote_some
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import describe

Placed = tuple[str, CascadeIn]


def read_ndjson(body: BinaryIO) -> Iterator[Placed]:
    """One cascade a line; blank lines are skipped. Only one line is in memory at a time."""
    with _text(body) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_BYTES + 1), ""), 1):
            place = f"line {number}"
            if len(line) > MAX_LINE_BYTES:
                raise TooLarge(f"{place} is longer than {MAX_LINE_BYTES // MIB} MiB; put each cascade on its own line")
            if line := line.strip():
                advice = "NDJSON has one whole cascade on each line; send other JSON as application/json"
                yield place, _cascade(place, _parse(line, advice, place))


def read_json(body: BinaryIO) -> Iterator[Placed]:
    """One cascade, an array of them, or {"cascades": [...]}."""
    with _text(body) as text:
        document = _parse(text.read(), "Mend it there; send one cascade a line as application/x-ndjson")
    if isinstance(document, dict) and "cascades" in document:
        if others := [key for key in document if key != "cascades"]:
            raise InvalidInput(
                f"unknown field {quote_some(others)} beside `cascades`; settings such as time_unit go in the address"
            )
        document = document["cascades"]
    for number, item in enumerate(document if isinstance(document, list) else [document], 1):
        yield f"cascade {number}", _cascade(f"cascade {number}", item)


def _text(body: BinaryIO) -> io.TextIOWrapper:
    # Undecodable bytes are kept as surrogates, so that the error can name their line.
    return io.TextIOWrapper(body, encoding="utf-8-sig", errors="surrogateescape")


def _parse(text: str, advice: str, line: str | None = None) -> Any:
    try:
        return from_json(text.encode())
    except UnicodeEncodeError as error:
        line = line or f"line {text.count(chr(10), 0, error.start) + 1}"
        raise InvalidInput(f"{line} is not UTF-8; save the file with that encoding") from None
    except ValueError as error:
        if line is None:
            raise InvalidInput(f"the body is not valid JSON: {error}. {advice}") from None
        raise InvalidInput(f"{line} is not valid JSON: {str(error).replace('line 1 ', '')}. {advice}") from None


def _cascade(place: str, item: object) -> CascadeIn:
    try:
        return CascadeIn.model_validate(item)
    except ValidationError as error:
        raise InvalidInput(f"{place}: {describe(error.errors(include_url=False))}") from None
