"""The data frames of pandas, Polars and Arrow, in and out. A column is read only if it is used."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import IO, Any, Literal

import polars as pl

from reachcurve.errors import InvalidInput, TooLarge, UnsupportedFormat
from reachcurve.formats.grid import ROW, Grid
from reachcurve.formats.spellings import EXACT_AS_A_FLOAT, NESTED, TYPED, spelled
from reachcurve.formats.spreadsheet import protect, unprotect
from reachcurve.limits import MAX_NDJSON_UPLOAD_BYTES, MIB
from reachcurve.notices import quote

Library = Literal["pandas", "polars"]
Slice = Callable[[int, int], pl.Series]  # a column's values from one row up to another

_CELLS_AT_ONCE = 1_000_000
_MOST_ROWS_AT_ONCE = 100_000
_MICROSECONDS = (-62_135_596_800 * 10**6, 253_402_300_800 * 10**6)  # since 1970, of the years 1 to 9999
_WEEKDAYS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")


class Typed(Grid):
    def __init__(self, columns: Sequence[tuple[object, Slice]], n_rows: int) -> None:
        super().__init__((0, [str(name) for name, _ in columns]))
        self.columns, self.n_rows = [column for _, column in columns], n_rows

    def chunks(self, positions: Sequence[int], n_rows: int | None = None) -> Iterator[pl.DataFrame]:
        step, size = n_rows or min(_MOST_ROWS_AT_ONCE, _CELLS_AT_ONCE // max(len(positions), 1)), 0
        for begin in range(0, self.n_rows, step):
            end, cells = min(begin + step, self.n_rows), {}
            for at in positions:
                values = self.columns[at](begin, end)
                values = values.cast(pl.String) if isinstance(values.dtype, pl.Categorical | pl.Enum) else values
                if (size := size + int(values.estimated_size())) > MAX_NDJSON_UPLOAD_BYTES:
                    raise TooLarge(f"the table has more than {MAX_NDJSON_UPLOAD_BYTES // MIB:,} MiB of text; split it")
                cells[str(at)] = _as_cells(values).fill_null("")
            yield pl.DataFrame({ROW: pl.int_range(begin + 1, end + 1, eager=True), **cells})


def frame_grid(frame: Any) -> Typed:
    """A named index of pandas, such as a date, is a column too."""
    if type(frame).__module__.startswith("pandas"):
        if indexes := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(indexes)
        return Typed([(name, partial(_from_pandas, column)) for name, column in frame.items()], len(frame))
    frame = frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame)
    return Typed([(column.name, partial(sliced, column)) for column in frame], frame.height)


def write_table(frame: Any, file: IO[bytes]) -> None:
    """Any data frame as Parquet that is read as the frame would be."""
    with closing(frame_grid(frame)) as grid:
        columns = {name: column(0, grid.n_rows) for name, column in zip(grid.header[1], grid.columns, strict=True)}
    if len(columns) < len(grid.columns):
        raise InvalidInput("the frame has two columns of one name; rename or remove one")
    pl.DataFrame(columns).write_parquet(file)


def to_frame(header: Sequence[str], rows: Iterable[Sequence[Any]], library: Library) -> Any:
    """A text gets an apostrophe only where reading would take one of its own for a guard against formulas."""
    kept = [[protect(c) if isinstance(c, str) and unprotect(c) != c else c for c in row] for row in rows]
    return as_library({name: [row[at] for row in kept] for at, name in enumerate(header)}, library)


def as_library(columns: dict[str, list[Any]], library: Library) -> Any:
    if library == "polars":
        return pl.DataFrame(columns, strict=False)
    if library != "pandas":
        raise InvalidInput(f"library is {quote(library)}; give pandas or polars", field="library")
    try:
        import pandas  # type: ignore[import-untyped]
    except ImportError:
        message = "pandas is not installed; add it with pip install 'reachcurve[pandas]'"
        raise UnsupportedFormat(message, code="missing_extra") from None
    return pandas.DataFrame(columns)


def sliced(values: pl.Series, begin: int, end: int) -> pl.Series:
    return values[begin:end]


def _from_pandas(column: Any, begin: int, end: int) -> pl.Series:
    """Polars would need PyArrow for that."""
    values = column.iloc[begin:end]
    values = values.dt.start_time if str(values.dtype).startswith("period") else values
    if (zone := getattr(values.dtype, "tz", None)) is not None and hasattr(zone, "key"):
        instants = pl.Series(values.dt.tz_convert(None).to_numpy("M8[us]"))
        return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone.key)
    if type(values.dtype).__module__.startswith("numpy") and values.dtype.kind in "biufmM":
        return pl.Series(values.to_numpy({"m": "m8[us]", "M": "M8[us]"}.get(values.dtype.kind)))
    given = values.astype(object).where(values.notna(), None).tolist()
    return pl.Series([spelled(value) for value in given], dtype=pl.String).to_frame("spelled").to_struct()


def _as_cells(values: pl.Series) -> pl.Series:
    """What `spelled` gives for each value."""
    kind = values.dtype
    if kind == pl.Struct({"spelled": pl.String}):
        return values.struct.field("spelled")
    if isinstance(kind, pl.Extension):
        stored = values.ext.storage()
        is_period = kind.ext_name() == "pandas.period"
        return _as_cells(_period_starts(stored, json.loads(kind.ext_metadata() or "{}")) if is_period else stored)
    if kind == pl.String:
        return values.str.strip_chars()
    if kind.is_integer() or kind in (pl.Boolean, pl.Date, pl.Time, pl.Null):
        return values.cast(pl.String)
    if kind.is_float():
        whole = (values == values.floor()) & (values.abs() < EXACT_AS_A_FLOAT)
        written = TYPED + values.fill_nan(None).cast(pl.String)  # a float32 with its own digits, as 7.3
        return values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(whole, written)
    if isinstance(kind, pl.Datetime):
        instants = values.dt.cast_time_unit("us")
        known = instants.to_physical().is_between(*_MICROSECONDS, closed="left")
        texts = instants.set(~known, None).dt.to_string(f"%F %T%.f{'%:z' if kind.time_zone else ''}")
        return texts.str.strip_suffix(" 00:00:00").set(~known.fill_null(True), "infinity")
    if isinstance(kind, pl.Duration):
        return TYPED + values.dt.total_microseconds().cast(pl.String) + "us"
    if kind.is_nested() and not (isinstance(kind, pl.List | pl.Array) and _holds_ids(kind.inner)):
        return values.is_null().replace_strict({True: "", False: NESTED[1]})
    return pl.Series([spelled(value) for value in values.to_list()], dtype=pl.String)


def _holds_ids(kind: Any) -> bool:
    return bool(kind.is_numeric() or kind in (pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Binary))


def _period_starts(ordinals: pl.Series, about: dict[str, str]) -> pl.Series:
    """pandas numbers periods from the start of 1970. A week is named by its last day."""
    unit, _, anchor = about.get("freq", "").partition("-")
    months = {"M": 1, "Q": 3, "Y": 12, "A": 12}.get(unit) if anchor in ("", "DEC") else None
    if months:
        return pl.select(
            pl.date(1970 + pl.lit(ordinals) * months // 12, pl.lit(ordinals) * months % 12 + 1, 1)
        ).to_series()
    if unit == "W" and anchor in _WEEKDAYS:
        return (7 * ordinals + _WEEKDAYS.index(anchor) - 10).cast(pl.Date)
    if seconds := {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "s": 1}.get(unit):
        return (ordinals * seconds * 1000).cast(pl.Datetime("ms"))
    return f"{about.get('freq')} period " + ordinals.cast(pl.String)
