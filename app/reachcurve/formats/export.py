"""Cascades and attributes as NDJSON and CSV that load back unchanged. Cascades state their unit, for any data set."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter

from pydantic_core import to_json

from reachcurve.formats.frames import write_parquet
from reachcurve.formats.id_cells import LONGEST_REPEATED, NOBODY, NOT_RECORDED, write_ids
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit

_HEADER = ("cascade", "source", "time", "start", "window", "reached", "time_unit")
_OPTIONAL_COLUMNS = {"counts": "count", "values": "value", "amounts": "amount", "delays": "delay"}
_CONTROL = "[]"
_CHUNK = 64 * 1024
_WORDS = re.compile(r"[^\W\d_]{2}[\w &'/-]*")
_NOT_TEXT = {"true", "false", "yes", "no", "na", "nan", "null", "none", "inf", "infinity"}

Row = Sequence[str | float | None]
Described = Iterable[tuple[str, Mapping[str, float | str | bool | None]]]


def to_ndjson(cascades: Iterable[CascadeOut], unit: TimeUnit | None) -> Iterator[bytes]:
    given = ({name: value for name, value in cascade if value is not None} for cascade in cascades)
    return _lines(fields | {"time_unit": unit} for fields in given)


def attributes_to_ndjson(described: Described) -> Iterator[bytes]:
    return _lines({"id": id, "attributes": values} for id, values in described)


def attributes_to_csv(described: Described, names: Sequence[str]) -> Iterator[bytes]:
    rows = ([write_ids([id]), *(_attribute_cell(values.get(name)) for name in names)] for id, values in described)
    return write_csv(["source", *names], rows)


def attributes_to_parquet(described: Described, names: Sequence[str]) -> Iterator[bytes]:
    """An attribute that is a number for every source is a column of numbers."""
    rows = [[write_ids([id]), *(_attribute_cell(values.get(name)) for name in names)] for id, values in described]
    texts = {at for row in rows for at, cell in enumerate(row) if isinstance(cell, str)}
    cells = ([str(cell) if at in texts and cell is not None else cell for at, cell in enumerate(row)] for row in rows)
    numeric = [name for at, name in enumerate(names, 1) if at not in texts and name != "source"]
    return write_parquet(["source", *names], cells, numeric)


def _attribute_cell(value: float | str | bool | None) -> str | float | None:
    """A text that is not plainly words could be read as a number or as missing, so it is written as a JSON list."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        plain = _WORDS.fullmatch(value) and value == value.strip() and value.lower() not in _NOT_TEXT
        return value if plain else to_json([value]).decode()
    return value


def _lines(items: Iterable[object]) -> Iterator[bytes]:
    chunk = bytearray()
    for item in items:
        chunk += to_json(item) + b"\n"
        if len(chunk) >= _CHUNK:
            yield bytes(chunk)
            chunk.clear()
    yield bytes(chunk)


def to_csv(cascades: Iterable[CascadeOut], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    return write_csv(*table_of(cascades, unit, in_use))


def to_parquet(cascades: Iterable[CascadeOut], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    return write_parquet(*table_of(cascades, unit, in_use), numeric=("time", "window", *_OPTIONAL_COLUMNS.values()))


def table_of(
    cascades: Iterable[CascadeOut], unit: TimeUnit | None, in_use: Collection[str] = ()
) -> tuple[Sequence[str], Iterator[Row]]:
    """The header and the rows. `in_use`: which of counts, values, amounts and delays any of the cascades has."""
    optional = [at for at, field in enumerate(_OPTIONAL_COLUMNS, len(_HEADER)) if field in in_use]
    written = itemgetter(*range(len(_HEADER)), *optional)
    rows = (written(row) for cascade in cascades for row in _rows(cascade, unit))
    return written((*_HEADER, *_OPTIONAL_COLUMNS.values())), rows


def _rows(cascade: CascadeOut, unit: TimeUnit | None) -> Iterator[Row]:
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
