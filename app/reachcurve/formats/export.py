"""Cascades to NDJSON and CSV that load back unchanged. Both state their unit, so any data set can take them."""

from collections.abc import Collection, Iterable, Iterator
from operator import itemgetter

from pydantic_core import to_json

from reachcurve.formats.id_cells import LONGEST_REPEATED, NOBODY, NOT_RECORDED, write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit

_HEADER = ("cascade", "source", "time", "start", "window", "reached", "time_unit")
_OPTIONAL_COLUMNS = {"counts": "count", "values": "value", "amounts": "amount", "delays": "delay"}
_CONTROL = "[]"
_CHUNK = 64 * 1024


def to_ndjson(cascades: Iterable[CascadeOut], unit: TimeUnit | None) -> Iterator[bytes]:
    chunk = bytearray()
    for cascade in cascades:
        chunk += to_json({name: value for name, value in cascade if value is not None} | {"time_unit": unit}) + b"\n"
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def to_csv(cascades: Iterable[CascadeOut], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    """`in_use`: which of counts, values, amounts and delays any of the cascades has."""
    optional = [at for at, field in enumerate(_OPTIONAL_COLUMNS, len(_HEADER)) if field in in_use]
    written = itemgetter(*range(len(_HEADER)), *optional)
    rows = (written(row) for cascade in cascades for row in _rows(cascade, unit))
    return write_csv(written((*_HEADER, *_OPTIONAL_COLUMNS.values())), rows)


def _rows(cascade: CascadeOut, unit: TimeUnit | None) -> Iterator[tuple[str | float | None, ...]]:
    id, start, window = write_ids([cascade.id]), cascade.start, cascade.window
    sources, amounts, delays = _sources_cell(cascade.sources), cascade.amounts or {}, cascade.delays or {}
    mark = None if cascade.events else NOT_RECORDED if cascade.reached is None else NOBODY
    if amounts or delays or len(sources) > LONGEST_REPEATED:
        sources = ""
        for source in cascade.sources:
            cell = _sources_cell([source])
            yield id, cell, None, start, window, mark, unit, None, None, amounts.get(source), delays.get(source)
    elif not cascade.events:
        yield id, sources, None, start, window, mark, unit, None, None, None, None
    blank = [None] * len(cascade.events)
    beside = (cascade.reached or blank, cascade.counts or blank, cascade.values or blank)
    for time, person, count, value in zip(cascade.events, *beside, strict=True):
        name = None if person is None else write_ids([person])
        yield id, sources, time, start, window, name, unit, count, value, None, None


def _sources_cell(sources: list[str]) -> str:
    if not sources:
        return _CONTROL
    return to_json(sources).decode() if sources == [_CONTROL] else write_ids(sources)
