"""Bringing together the rows of each cascade, wherever they stand in a file, in memory that does not grow with it."""

import itertools
import pickle
import sqlite3
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from reachcurve.errors import TooLarge
from reachcurve.limits import MAX_EVENTS, MAX_SOURCES, MIB
from reachcurve.notices import quote

_HELD_BYTES = 16 * MIB
_ROW_BYTES = 400  # in memory, beside its text
_MOST_ROWS = MAX_EVENTS + MAX_SOURCES


class Groups:
    def __init__(self) -> None:
        self._held: dict[str, list[tuple[Any, ...]]] = {}
        self._size = 0
        self._disk = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._disk.execute("CREATE TABLE parts (key BLOB, columns BLOB)")

    def add(self, keys: Iterable[str], columns: Sequence[Sequence[Any]], size: int) -> None:
        """The first of the columns holds the rows' numbers. `size` is about the length of the cells' text."""
        for key, row in zip(keys, zip(*columns, strict=True), strict=True):
            self._held.setdefault(key, []).append(row)
        self._size += _ROW_BYTES * len(columns[0]) + size
        if self._size > _HELD_BYTES:
            self._spill()

    def __iter__(self) -> Iterator[tuple[str, list[Sequence[Any]]]]:
        """Each key with its columns, in the order of the keys' first rows."""
        self._spill()
        parts = self._disk.execute(
            "SELECT key, columns FROM (SELECT rowid AS part, min(rowid) OVER (PARTITION BY key) AS first FROM parts) "
            "AS places JOIN parts ON parts.rowid = part ORDER BY first, part"
        )
        for key, group in itertools.groupby(parts, lambda part: part[0].decode()):
            yield key, _joined(key, (pickle.loads(packed) for _, packed in group))

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        parts = ((key.encode(), pickle.dumps(list(zip(*rows, strict=True)))) for key, rows in self._held.items())
        self._disk.executemany("INSERT INTO parts VALUES (?, ?)", parts)
        self._held, self._size = {}, 0


def _joined(key: str, parts: Iterator[list[Sequence[Any]]]) -> list[Any]:
    columns: list[Any] = next(parts)
    for part in parts:
        columns[0] = columns[0] if isinstance(columns[0], array) else array("q", columns[0])
        columns[0].extend(part[0])
        for at, cells in enumerate(part[1:], 1):
            columns[at] = columns[at] if isinstance(columns[at], list) else list(columns[at])
            columns[at] += map({}.setdefault, cells, cells)  # a cell that is repeated is kept once
        if len(columns[0]) > _MOST_ROWS:
            break
    if len(columns[0]) > _MOST_ROWS:
        raise TooLarge(f"cascade {quote(key)} has more than {_MOST_ROWS:,} rows; check cascade_column")
    return columns
