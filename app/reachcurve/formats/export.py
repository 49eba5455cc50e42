"""Cascades and attributes as files that load back unchanged. Cascades state their unit, for any data set."""

import re
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from pydantic_core import to_json

from reachcurve.cascade import FIELDS
from reachcurve.formats.frames import Library, as_library
from reachcurve.formats.grid import factorized, where
from reachcurve.formats.id_cells import LONGEST_REPEATED, NOBODY, NOT_RECORDED, write_ids
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.formats.spreadsheet import FORMULA, write_csv
from reachcurve.limits import MAX_ROW_BYTES, MIB
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit

Described = Iterable[tuple[str, Mapping[str, float | str | bool | None]]]

_ALWAYS = ("sources", "events", "start", "window", "reached")  # their columns stand in every export, in this order
# Only CSV guards against formulas. Elsewhere an apostrophe is added where reading would take one of the text's for it.
_GUARD = f"'{FORMULA}"
_ROWS_AT_ONCE = 10_000
_WORDS = re.compile(r"[^\W\d_]{2}[\w &'/-]*")
_NOT_TEXT = {"true", "false", "yes", "no", "na", "nan", "null", "none", "inf", "infinity"}


def to_ndjson(pages: Iterable[Records], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    for records in pages:
        given = ({name: value for name, value in fields.items() if value is not None} for fields in records.fields())
        yield b"".join(to_json(fields | {"time_unit": unit}) + b"\n" for fields in given)


def to_csv(pages: Iterable[Records], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    yield from write_csv(list(_schema(in_use)), ())
    for records in pages:
        for rows in table_of(records, unit, in_use).iter_slices(_ROWS_AT_ONCE):
            yield _guarded(rows, FORMULA).write_csv(include_header=False, line_terminator="\r\n").encode()


def to_parquet(pages: Iterable[Records], unit: TimeUnit | None, in_use: Collection[str] = ()) -> Iterator[bytes]:
    return _parquet((_guarded(table_of(records, unit, in_use), _GUARD) for records in pages), _schema(in_use))


def cascades_frame(records: Records, unit: TimeUnit | None, library: Library) -> Any:
    table = _guarded(table_of(records, unit, [name for name in FIELDS if records.batch.has(name).any()]), _GUARD)
    return table if library == "polars" else as_library(table.to_dict(as_series=False), library)


def shown_as_frame(cascades: Iterable[CascadeOut], unit: TimeUnit, library: Library) -> Any:
    """Of cascades as the server gives them."""
    given = [(cascade.id, vars(cascade) | {"time_unit": unit}) for cascade in cascades]
    return cascades_frame(Reading(dataset_unit=unit).records_of(given), unit, library)


def table_of(records: Records, unit: TimeUnit | None, in_use: Collection[str] = ()) -> pl.DataFrame:
    """A row for each event. Before those, a row for each source where it has more than its id to say.

    `in_use` are the optional fields that any cascade of the export has.
    """
    batch, schema = records.batch, _schema(in_use)
    names = [name for name, field in FIELDS.items() if field.column in schema]

    def of(per: str) -> dict[str, pl.Series]:
        return {FIELDS[name].column: _cells(records, name) for name in names if FIELDS[name].per == per}

    sets = pl.Series(list(map(_sources_cell, batch.nested("sources"))), dtype=pl.String)
    apart = (sets.str.len_chars() > LONGEST_REPEATED).to_numpy()
    for name in names:
        apart = apart | batch.has(name) if FIELDS[name].per == "source" and name != "sources" else apart
    empty = np.diff(batch.event_offsets) == 0
    marks = pl.Series(np.where(batch.named, NOBODY, NOT_RECORDED)).set(pl.Series(~empty), None)
    of_source, of_event = batch.cascade_of_source, batch.cascade_of_event
    parts = [
        pl.DataFrame({"at": of_source, **of("source"), "reached": marks[of_source]}).filter(apart[of_source]),
        pl.DataFrame({"at": np.arange(len(batch)), "source": sets, "reached": marks}).filter(empty & ~apart),
        pl.DataFrame({"at": of_event, "source": sets.set(pl.Series(apart), None)[of_event], **of("event")}),
    ]
    rows = pl.concat(parts, how="diagonal").sort("at", maintain_order=True)
    own = pl.DataFrame({"cascade": [write_ids([id or ""]) for id in records.ids], **of("cascade")})[rows["at"]]
    # An object may be long, so it stands only on its cascade's first row.
    objects = [FIELDS[name].column for name in names if FIELDS[name].kind == "object" and FIELDS[name].per == "cascade"]
    once = (pl.when(pl.col("at").is_first_distinct()).then(column) for column in objects)
    return rows.hstack(own).with_columns(*once, time_unit=pl.lit(unit)).select(list(schema)).cast(pl.Schema(schema))


def attributes_to_ndjson(described: Described) -> Iterator[bytes]:
    lines = (to_json({"id": id, "attributes": values}) + b"\n" for id, values in described)
    return iter(lambda: b"".join(line for _, line in zip(range(_ROWS_AT_ONCE), lines, strict=False)), b"")


def attributes_to_csv(described: Described, names: Sequence[str]) -> Iterator[bytes]:
    return write_csv(["source", *names], _attribute_rows(described, names))


def attributes_to_parquet(described: Described, names: Sequence[str]) -> Iterator[bytes]:
    """An attribute that is a number for every source is a column of numbers."""
    rows, columns = list(_attribute_rows(described, names)), {}
    for at, name in enumerate(["source ", *names] if "source" in names else ["source", *names]):
        cells = [row[at] for row in rows]
        if at == 0 or any(isinstance(cell, str) for cell in cells):
            columns[name] = pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
        else:
            columns[name] = pl.Series(cells, dtype=pl.Float64)
    table = _guarded(pl.DataFrame(columns), _GUARD)
    return _parquet([table], table.schema)


def _schema(in_use: Collection[str]) -> dict[str, Any]:
    def columns(names: Iterable[str]) -> dict[str, Any]:
        return {FIELDS[name].column: pl.Float64 if FIELDS[name].numeric else pl.String for name in names}

    optional = columns(name for name in FIELDS if name in in_use and name not in _ALWAYS)
    return {"cascade": pl.String, **columns(_ALWAYS), "time_unit": pl.String, **optional}


def _cells(records: Records, name: str) -> pl.Series:
    field, values = FIELDS[name], records.batch[name]
    if field.numeric:
        return pl.Series(values).fill_nan(None)
    if field.kind == "date":
        return pl.Series(records.encoded[name], dtype=pl.String)
    if field.kind == "object":
        texts = pl.Series([None if value is None else to_json(value).decode() for value in values], dtype=pl.String)
        # A detail that would make its row too long to load back is left out.
        return texts if field.in_digest else where(texts.str.len_bytes() < MAX_ROW_BYTES // 2, texts)
    ids, codes = factorized(pl.Series(values.tolist(), dtype=pl.String))
    write = _sources_cell if name == "sources" else write_ids
    return pl.Series([id and write([id]) for id in ids.to_list()], dtype=pl.String)[codes]


def _sources_cell(sources: list[str]) -> str:
    if not sources:
        return NOBODY
    return to_json(sources).decode() if sources == [NOBODY] else write_ids(sources)


def _guarded(table: pl.DataFrame, pattern: str) -> pl.DataFrame:
    """With an apostrophe before each text that begins with the pattern."""
    return table.with_columns(pl.col(pl.String).str.replace(f"^({pattern})", "'${1}"))


def _parquet(tables: Iterable[pl.DataFrame], schema: Mapping[str, Any]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(schema=schema).write_ipc(Path(folder, "0"))
        parts = [Path(folder, "0")]
        for table in tables:
            parts.append(Path(folder, str(len(parts))))
            table.write_ipc(parts[-1], compression="lz4")
        pl.scan_ipc(parts, glob=False).sink_parquet(whole := Path(folder, "whole"))
        with whole.open("rb") as file:
            yield from iter(partial(file.read, MIB), b"")


def _attribute_rows(described: Described, names: Sequence[str]) -> Iterator[list[str | float | None]]:
    return ([write_ids([id]), *(_attribute_cell(values.get(name)) for name in names)] for id, values in described)


def _attribute_cell(value: float | str | bool | None) -> str | float | None:
    """A text that is not plainly words could be read as a number or as missing, so it is written as a JSON list."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str):
        plain = _WORDS.fullmatch(value) and value == value.strip() and value.lower() not in _NOT_TEXT
        return value if plain else to_json([value]).decode()
    return value
