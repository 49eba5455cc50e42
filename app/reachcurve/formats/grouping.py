"""Bringing together the rows of each cascade, wherever they stand in a file, in memory that does not grow with it."""

import itertools
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

from reachcurve.errors import TooLarge
from reachcurve.limits import MAX_EVENTS, MAX_SOURCES, MIB
from reachcurve.notices import quote

Item = TypeVar("Item")

_HELD_BYTES = 16 * MIB
_ROW_BYTES = 400  # in memory, beside its text
_MOST_ROWS = MAX_EVENTS + MAX_SOURCES


class Groups(Generic[Item]):
    def __init__(self) -> None:
        self._held: dict[str, list[Item]] = {}
        self._size = 0
        self._disk = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._disk.execute("CREATE TABLE parts (key BLOB, items BLOB)")

    def add(self, keys: Iterable[str], items: Sequence[Item], size: int) -> None:
        """`size` is the length of the items' text."""
        for key, item in zip(keys, items, strict=True):
            self._held.setdefault(key, []).append(item)
        self._size += _ROW_BYTES * len(items) + size
        if self._size > _HELD_BYTES:
            self._spill()

    def __iter__(self) -> Iterator[tuple[str, list[Item]]]:
        """In the order of each key's first item."""
        self._spill()
        parts = self._disk.execute(
            "SELECT key, items FROM (SELECT rowid AS part, min(rowid) OVER (PARTITION BY key) AS first FROM parts) "
            "AS places JOIN parts ON parts.rowid = part ORDER BY first, part"
        )
        for key, group in itertools.groupby(parts, lambda part: part[0].decode()):
            items: list[Item] = []
            for _, packed in group:
                items += pickle.loads(packed)
                if len(items) > _MOST_ROWS:
                    raise TooLarge(f"cascade {quote(key)} has more than {_MOST_ROWS:,} rows; check cascade_column")
            yield key, items

    def close(self) -> None:
        self._disk.close()

    def _spill(self) -> None:
        parts = ((key.encode(), pickle.dumps(items)) for key, items in self._held.items())
        self._disk.executemany("INSERT INTO parts VALUES (?, ?)", parts)
        self._held, self._size = {}, 0
