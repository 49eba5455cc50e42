"""Parquet files, and the data frames of pandas and Polars, in and out. Each needs its optional extra."""

import itertools
import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from importlib import import_module
from typing import Any, BinaryIO, Literal

from reachcurve.errors import InvalidInput, TooLarge, UnsupportedFormat
from reachcurve.formats.grid import Grid
from reachcurve.formats.spellings import Cell
from reachcurve.formats.spreadsheet import protect, unprotect
from reachcurve.limits import MAX_COLUMNS, MAX_NDJSON_UPLOAD_BYTES, MAX_PARQUET_GROUP_BYTES, MAX_TABLE_ROWS, MIB
from reachcurve.notices import quote

Library = Literal["pandas", "polars"]
Rows = Iterable[Sequence[Any]]

_CELLS_AT_ONCE = 100_000
_ROWS_OF_A_GROUP = 50_000
_EXACT_AS_A_FLOAT = 10**15


def frame_grid(frame: Any) -> Grid:
    """A named index of pandas, such as a date, is a column too."""
    if hasattr(frame, "collect_schema") and not hasattr(frame, "iter_rows"):  # a lazy frame of Polars
        frame = frame.collect()
    if type(frame).__module__.startswith("polars"):
        return _grid(frame.columns, frame.iter_rows())
    if indexes := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(indexes)
    return _grid(frame.columns, frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None))


@contextmanager
def open_parquet(body: BinaryIO) -> Iterator[Grid]:
    arrow, parquet = _extra("pyarrow", "parquet"), _extra("pyarrow.parquet", "parquet")

    def rows(file: Any, names: list[str]) -> Iterator[Sequence[Any]]:
        for batch in file.iter_batches(max(1, _CELLS_AT_ONCE // len(names)), use_threads=False):
            yield from zip(*map(values, batch.columns[:MAX_COLUMNS]), strict=True)

    def values(column: Any) -> list[Any]:
        if arrow.types.is_dictionary(column.type):  # each text once, as a long one may stand on every row
            texts = {at: column.dictionary[at].as_py() for at in column.indices.drop_null().unique().to_pylist()}
            return [texts.get(at) for at in column.indices.to_pylist()]
        if getattr(column.type, "unit", None) == "ns":  # Python's times end at microseconds
            if arrow.types.is_timestamp(column.type):
                column = column.cast(arrow.timestamp("us", column.type.tz), safe=False)
            elif arrow.types.is_duration(column.type):
                column = column.cast(arrow.duration("us"), safe=False)
        return list(column.to_pylist())

    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(body, copy)  # it is read from its end
        copy.flush()
        try:
            about = parquet.read_metadata(copy)
            sizes = [about.row_group(at).total_byte_size for at in range(about.num_row_groups)]
            if about.num_rows > MAX_TABLE_ROWS or max(sizes, default=0) > MAX_PARQUET_GROUP_BYTES:
                raise TooLarge(
                    f"the file has more than {MAX_TABLE_ROWS:,} rows, or a row group of more than "
                    f"{MAX_PARQUET_GROUP_BYTES // MIB} MiB; split it, or write smaller row groups"
                )
            texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
            file = parquet.ParquetFile(copy, read_dictionary=texts, buffer_size=MIB, pre_buffer=False)
            yield _grid(file.schema_arrow.names, rows(file, file.schema_arrow.names))
        except (arrow.ArrowException, OSError, UnicodeError, OverflowError) as error:
            if getattr(error, "errno", None):  # of the disk, not of the file
                raise
            raise InvalidInput(f"the file cannot be read as Parquet ({quote(str(error))})") from None


def _grid(names: Iterable[object], rows: Rows) -> Grid:
    def below() -> Iterator[tuple[int, list[Cell], int]]:
        total = 0
        for number, row in enumerate(rows, 1):
            cells = list(map(_cell, row))
            size = sum(len(cell) for cell in cells if isinstance(cell, str))
            if (total := total + size) > MAX_NDJSON_UPLOAD_BYTES:
                raise TooLarge(f"the table has more than {MAX_NDJSON_UPLOAD_BYTES // MIB:,} MiB of text; split it")
            yield number, cells, size

    return Grid((0, [str(name).strip() for name in names]), below())


def _cell(value: Any) -> Cell:
    if isinstance(value, str):
        return value.strip()
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        return value if abs(value) < _EXACT_AS_A_FLOAT else str(value)  # a long id is exact here, unlike in a sheet
    if isinstance(value, float | Decimal):
        return _cell(int(value)) if isinstance(value, Decimal) and value == int(value) else float(value)
    if isinstance(value, datetime):
        offset = value.utcoffset()  # fixed, as Python subtracts two times of one zone by their wall clocks
        return datetime.combine(value.date(), value.time(), None if offset is None else timezone(offset))
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, timedelta):
        return timedelta(value.days, value.seconds, value.microseconds)
    if isinstance(value, list | tuple | set):
        return json.dumps([str(item) for item in value if item is not None], ensure_ascii=False)
    return value.decode(errors="replace").strip() if isinstance(value, bytes) else str(value)


def to_frame(header: Sequence[str], rows: Rows, library: Library) -> Any:
    if library not in ("pandas", "polars"):
        raise InvalidInput(f"library is {quote(library)}; give pandas or polars", field="library")
    columns = dict(zip(header, _columns(list(rows), len(header)), strict=True))
    return _extra(library, library).DataFrame(columns, **({"strict": False} if library == "polars" else {}))


def write_parquet(header: Sequence[str], rows: Rows, numeric: Sequence[str]) -> Iterator[bytes]:
    """The file in chunks. The columns that are not `numeric` hold text."""
    arrow, parquet = _extra("pyarrow", "parquet"), _extra("pyarrow.parquet", "parquet")
    schema = arrow.schema([(name, arrow.float64() if name in numeric else arrow.string()) for name in header])

    def chunks(rows: Iterator[Sequence[Any]]) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            with parquet.ParquetWriter(file, schema) as writer:
                while group := list(itertools.islice(rows, _ROWS_OF_A_GROUP)):
                    writer.write_table(arrow.table(_columns(group, len(header)), schema=schema))
            file.seek(0)
            yield from iter(lambda: file.read(MIB), b"")

    return chunks(iter(rows))


def _columns(rows: list[Sequence[Any]], width: int) -> list[list[Any]]:
    """No apostrophe guards against formulas here, except where reading would take one of the text's own for it."""
    return [
        [protect(row[at]) if isinstance(row[at], str) and unprotect(row[at]) != row[at] else row[at] for row in rows]
        for at in range(width)
    ]


def _extra(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        message = f"{module.partition('.')[0]} is not installed; add it with pip install 'reachcurve[{extra}]'"
        raise UnsupportedFormat(message, code="missing_extra") from None
