"""Tables in Parquet files."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

import polars as pl

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.frames import Slice, Typed, sliced
from reachcurve.limits import MAX_PARQUET_GROUP_BYTES, MAX_TABLE_ROWS, MIB
from reachcurve.notices import quote

# In a Parquet footer, by the numbers of Thrift's fields:
_GROUP_BYTES, _COLUMN_NAME, _CONVERTED_TYPE = (4, 2), (2, 4), (2, 6)
_INTERVAL, _TO_AN_UNKNOWN_FIELD = 21, 6 << 4


@contextmanager
def open_parquet(body: BinaryIO) -> Iterator[Typed]:
    def column(at: int, is_interval: bool, begin: int, end: int) -> pl.Series:
        with _as_input_error():
            values = file.select(pl.nth(at)).slice(begin, end - begin).collect().to_series()
            return values.map_elements(_interval, pl.Duration("ms")) if is_interval else values

    with tempfile.TemporaryDirectory() as folder:
        with (path := Path(folder, "table.parquet")).open("w+b") as copy:
            shutil.copyfileobj(body, copy)  # it is read from its end
            with _as_input_error():
                intervals = _check_footer(copy)
        with _as_input_error():
            file = pl.scan_parquet(path, glob=False)
            names, n_rows = file.collect_schema().names(), file.select(pl.len()).collect().item()
            if n_rows > MAX_TABLE_ROWS:
                raise TooLarge(f"the file has more than {MAX_TABLE_ROWS:,} rows; split it")
            columns: list[tuple[object, Slice]] = [
                (name, partial(column, at, name in intervals))
                for at, name in enumerate(names)
                if not name.startswith("__index_level_")  # an index of pandas that has no name
            ]
            # pandas saves an index that counts in even steps as a description.
            for index in json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("index_columns", ()):
                if isinstance(index, dict) and index["name"] is not None and index["name"] not in names:
                    steps = pl.int_range(n_rows, eager=True) * index["step"] + index["start"]
                    columns.insert(0, (index["name"], partial(sliced, steps)))
        yield Typed(columns, n_rows)


def _interval(packed: bytes) -> timedelta:
    months, days, milliseconds = (int.from_bytes(packed[at : at + 4], "little") for at in (0, 4, 8))
    return timedelta(days=days + months * 365.25 / 12, milliseconds=milliseconds)


def _check_footer(file: IO[bytes]) -> set[str]:
    """Refuses row groups that would fill the memory, whose sizes Polars does not tell.

    It cannot open a file that has Parquet's old type for intervals, so those columns lose it, and are bytes.
    Returns their names.
    """
    end = file.seek(-8, os.SEEK_END)
    length, magic = int.from_bytes(file.read(4), "little"), file.read(4)
    if magic != b"PAR1" or length > end:
        raise ValueError("it does not end as a Parquet file does")
    begin, name, intervals = file.seek(end - length), "", set()
    footer = bytearray(file.read(length))
    for path, value, after in _Thrift(footer).struct(()):
        if path == _GROUP_BYTES and value > MAX_PARQUET_GROUP_BYTES:
            raise TooLarge(f"a row group has more than {MAX_PARQUET_GROUP_BYTES // MIB} MiB; write smaller ones")
        name = footer[after - value : after].decode() if path == _COLUMN_NAME else name
        if path == _CONVERTED_TYPE and value == _INTERVAL:
            footer[after - 2] += _TO_AN_UNKNOWN_FIELD  # which readers skip
            intervals.add(name)
    file.seek(begin)
    file.write(footer)
    return intervals


class _Thrift:
    """Walks a message in the compact protocol. Gives each integer or length of a text, with its fields and its end."""

    def __init__(self, content: bytearray) -> None:
        self._content, self._at = content, 0

    def struct(self, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int, int]]:
        field = 0
        while head := self._bytes(1)[0]:
            field = field + (head >> 4) if head >> 4 else self._varint() >> 1
            if head & 15 > 2:  # a truth value is all in its head
                yield from self._value(head & 15, (*path, field))

    def _value(self, kind: int, path: tuple[int, ...]) -> Iterator[tuple[tuple[int, ...], int, int]]:
        if kind in (4, 5, 6):
            yield path, self._varint() >> 1, self._at
        elif kind == 8:
            yield path, len(self._bytes(self._varint())), self._at
        elif kind in (9, 10):
            head = self._bytes(1)[0]
            for _ in range(self._varint() if head >> 4 == 15 else head >> 4):
                yield from self._value(head & 15, path)
        elif kind == 12:
            yield from self.struct(path)
        else:
            self._bytes({1: 1, 2: 1, 3: 1, 7: 8}[kind])

    def _varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            value |= ((byte := self._bytes(1)[0]) & 127) << shift
            if byte < 128:
                break
        return value

    def _bytes(self, count: int) -> bytearray:
        self._at += count
        if self._at > len(self._content):
            raise ValueError("its footer is cut short")
        return self._content[self._at - count : self._at]


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (TooLarge, MemoryError):
        raise
    except (Exception, pl.exceptions.PanicException) as error:  # a damaged file raises errors of almost any kind
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # of the disk, not of the file
            raise
        raise InvalidInput(f"the file cannot be read as Parquet ({quote(str(error))})") from None
