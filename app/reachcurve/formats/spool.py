"""What an upload has read waits on disk, so that memory does not grow with it and a slow client holds no lock."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Generic, TypeVar

from reachcurve.limits import MIB

Item = TypeVar("Item")

_IN_MEMORY_BYTES = 4 * MIB


class Spool(Generic[Item]):
    """A list that only grows, in a temporary file that no other process can open."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._places: list[int] = []

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, at: int) -> Item:
        self._file.seek(self._places[at])
        item: Item = pickle.load(self._file)
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(len(self)))

    def append(self, item: Item) -> None:
        self._places.append(self._file.seek(0, os.SEEK_END))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def close(self) -> None:
        self._file.close()


@contextmanager
def spooled(items: Iterable[Item]) -> Iterator[Spool[Item]]:
    """Takes all items before it gives any back."""
    with closing(Spool[Item]()) as spool:
        for item in items:
            spool.append(item)
        yield spool
