"""Cascades and sources from JSON and NDJSON, parsed one at a time: a parsed body takes up to thirty times its size."""

import io
import itertools
import re
from collections.abc import Generator, Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError
from pydantic_core import from_json

from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Given, Reading, validated
from reachcurve.formats.records import Records
from reachcurve.formats.text import blocks, lines, lines_of
from reachcurve.limits import MAX_EVENTS, MAX_JSON_UPLOAD_BYTES, MAX_LINE_BYTES, MAX_SOURCES, MIB
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.sources import SourceIn
from reachcurve.validation import describe

_MOST_VALUES = 3 * (MAX_EVENTS + MAX_SOURCES) + 100  # of the largest cascade that can be valid
_WORTH_IMPORTING_POLARS = MIB // 2  # characters of a block of lines
_MOST_FIELDS = 100  # the rest are unknown too, and each would get an error of its own
_BLANKED = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_MEND = "Mend it there; send one item a line as application/x-ndjson"
_ONE_A_LINE = "NDJSON has one whole item on each line; send other JSON as application/json"


def read_json(body: BinaryIO, reading: Reading) -> Iterator[Given]:
    """One cascade, an array of them, or {"cascades": [...]}."""
    for number, item in enumerate(json_items(body, reading.options.encoding, "cascades"), 1):
        yield validated(f"cascade {number}", item)


def read_ndjson(body: BinaryIO, reading: Reading) -> Iterator[Records]:
    """One cascade a line; blank lines are skipped."""
    found = False
    for first, block in blocks(body, reading.options.encoding, MAX_LINE_BYTES):
        if not block.isspace():
            found = True
            yield from _plain(first, block, reading) or reading.records(_validated_lines(first, block))
    if not found:
        yield from reading.records(())  # which refuses that


def _plain(first: int, block: str, reading: Reading) -> Iterator[Records] | None:
    if not _WORTH_IMPORTING_POLARS <= len(block) < 2 * MIB:
        return None
    from reachcurve.formats.plain_lines import plain_records

    return plain_records(first, block, reading)


def _validated_lines(first: int, block: str) -> Iterator[Given]:
    validate = CascadeIn.__pydantic_validator__.validate_json  # quicker than through the class
    for number, line in lines_of(first, block):
        if line:
            place = f"line {number}"
            try:
                cascade = vars(validate(line)) if len(line) < MIB else None
            except ValidationError:
                cascade = None
            # Parsing first bounds the memory of a long line, and gives an error the cascade's id.
            yield validated(place, parse_line(line, place)) if cascade is None else (place, cascade)


def read_json_sources(body: BinaryIO, encoding: str | None = None) -> Iterator[SourceIn]:
    """One source, an array of them, or {"sources": [...]}."""
    for number, item in enumerate(json_items(body, encoding, "sources"), 1):
        yield checked_source(f"source {number}", item)


def read_ndjson_sources(body: BinaryIO, encoding: str | None = None) -> Iterator[SourceIn]:
    for number, line in lines(body, encoding, MAX_LINE_BYTES):
        if line:
            yield checked_source(f"line {number}", parse_line(line, f"line {number}"))


def checked_source(place: str, fields: object) -> SourceIn:
    try:
        return SourceIn.model_validate(fields)
    except ValidationError as error:
        by_id = f" (in source {quote(fields['id'])})" if isinstance(fields, dict) and "id" in fields else ""
        raise InvalidInput(f"{place}: {describe(error.errors(include_url=False))}{by_id}") from None


def json_items(body: BinaryIO, encoding: str | None, key: str) -> Iterator[Any]:
    """Of a body that is one item, a list of them, or an object that has the list under `key`."""
    text = b"".join(block.encode() for _, block in blocks(body, encoding, MAX_JSON_UPLOAD_BYTES))
    if opening := re.match(rb'\s*(\{\s*"%b"\s*:\s*)?\[(?!\s*\])' % key.encode(), text):
        closing = yield from _listed(text, opening.end())
        text = _without(text, opening.end(), closing)
    document = _parse(text, "the body", _MEND)
    if isinstance(document, dict) and key in document:
        if others := [name for name in document if name != key]:
            raise InvalidInput(
                f"unknown field {quote_some(others)} beside `{key}`; settings such as time_unit go in the address"
            )
        if opening and document[key] != []:
            raise InvalidInput(f"the body has `{key}` twice; join the two lists")
        document = document[key]
    yield from map(_trimmed, document if isinstance(document, list) else [document])


def parse_line(line: str, place: str) -> Any:
    return _trimmed(_parse(line.encode(), place, _ONE_A_LINE))


def _listed(text: bytes, first: int) -> Generator[Any, None, int]:
    """The items of the list whose content begins at `first`. Returns where the content ends."""
    before = begin = end = first
    for number, end in enumerate(_item_ends(text, first), 1):
        _check_size(text[begin:end], f"item {number:,}")
        try:
            parsed = from_json(text[begin:end])
        except ValueError:  # parsed again in its place, so that the error has the body's line and column
            _parse(_without(text[: end + 1], first, before), "the body", _MEND)
            raise InvalidInput(f"item {number:,} is not valid JSON. {_MEND}") from None
        yield _trimmed(parsed)
        before, begin = begin, end + 1
    return end


def _item_ends(text: bytes, first: int) -> Iterator[int]:
    """Where each comma of the list stands, and then its closing bracket, or the end of a text that was cut off."""
    depth = 0
    for places, marks in _punctuation(text, first):
        depths = depth + np.cumsum(np.isin(marks, list(b"[{")) * 1 - np.isin(marks, list(b"]}")))
        for at in np.flatnonzero((depths < 0) | ((depths == 0) & (marks == ord(",")))).tolist():
            yield int(places[at])
            if depths[at] < 0:
                return
        depth = depths[-1] if len(depths) else depth
    yield len(text)


def _punctuation(text: bytes, first: int = 0) -> Iterator[tuple[NDArray[np.intp], NDArray[np.uint8]]]:
    """The commas and brackets outside strings, and their places, for a piece of the text at a time."""
    unescaped = np.frombuffer(text.replace(b"\\\\", b"__").replace(b'\\"', b"__"), np.uint8)
    in_string = False
    for begin in range(first, len(text), MIB):
        piece = unescaped[begin : begin + MIB]
        quoted = np.logical_xor.accumulate(piece == ord('"')) ^ in_string
        in_string = quoted[-1]
        places = np.flatnonzero(np.isin(piece, list(b",[]{}")) & ~quoted)
        yield begin + places, piece[places]


def _without(text: bytes, begin: int, end: int) -> bytes:
    """With a stretch blanked, and all else on its line and in its column."""
    return b"".join((text[:begin], text[begin:end].translate(_BLANKED), text[end:]))


def _check_size(text: bytes, place: str) -> None:
    if len(text) > _MOST_VALUES:
        n_values = sum(int(np.isin(marks, list(b",[{")).sum()) for _, marks in _punctuation(text))
        if n_values > _MOST_VALUES:
            raise InvalidInput(
                f"{place} holds {n_values:,} values, but a cascade can have at most {MAX_EVENTS:,} events and "
                f"{MAX_SOURCES:,} sources; give its events as `counts`, or split it"
            )


def _trimmed(item: Any) -> Any:
    too_many = isinstance(item, dict) and len(item) > _MOST_FIELDS
    return dict(itertools.islice(item.items(), _MOST_FIELDS)) if too_many else item


def _parse(text: bytes, place: str, advice: str) -> Any:
    _check_size(text, place)
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).replace("line 1 ", "") if place.startswith("line") else str(error)
        raise InvalidInput(f"{place} is not valid JSON: {cause}{_found(text, error)}. {advice}") from None


def _found(text: bytes, error: ValueError) -> str:
    """What stands where the parser stopped, which shows a comment or a code fence for what it is."""
    place = re.search(r"line (\d+) column (\d+)$", str(error))
    if place is None:
        return ""
    line = next(itertools.islice(io.BytesIO(text), int(place[1]) - 1, None), b"")
    near = line[max(0, int(place[2]) - 20) : int(place[2]) + 20].decode(errors="ignore").strip()
    return f", near {quote(near)}" if near else ""
