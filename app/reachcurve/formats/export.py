"""Cascades to NDJSON and CSV that load back unchanged. Both state their unit, so any data set can take them."""

from collections.abc import Iterable, Iterator

from pydantic_core import to_json

from reachcurve.formats.id_cells import LONGEST_REPEATED, NOBODY, NOT_RECORDED, write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit

_HEADER = ("cascade", "source", "time", "start", "window", "reached", "time_unit")
_CHUNK = 64 * 1024


def to_ndjson(cascades: Iterable[CascadeOut], unit: TimeUnit | None) -> Iterator[bytes]:
    chunk = bytearray()
    for cascade in cascades:
        chunk += to_json({**cascade.model_dump(exclude_none=True), "time_unit": unit}) + b"\n"
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def to_csv(cascades: Iterable[CascadeOut], unit: TimeUnit | None) -> Iterator[bytes]:
    return write_csv(_HEADER, (row for cascade in cascades for row in _rows(cascade, unit)))


def _rows(cascade: CascadeOut, unit: TimeUnit | None) -> Iterator[tuple[str | float | None, ...]]:
    id, sources = write_ids([cascade.id]), write_ids(cascade.sources)
    untimed = [] if cascade.events else [sources]
    if len(sources) > LONGEST_REPEATED:
        untimed, sources = [write_ids([source]) for source in cascade.sources], ""
    mark = None if cascade.events else NOT_RECORDED if cascade.reached is None else NOBODY
    for cell in untimed:
        yield id, cell, None, cascade.start, cascade.window, mark, unit
    for index, time in enumerate(cascade.events):
        person = write_ids([cascade.reached[index]]) if cascade.reached else None
        yield id, sources, time, cascade.start, cascade.window, person, unit
