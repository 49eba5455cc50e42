"""An upload's rows wait on disk between being checked and being stored, so that a slow client never holds a lock."""

import marshal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from reachcurve.limits import MIB

_IN_MEMORY_BYTES = 4 * MIB
_NO_REFERENCES = 2  # the last version of marshal that does not look for repeated objects, which doubles its time


@contextmanager
def spooled(batches: Iterable[list[Any]]) -> Iterator[Iterator[list[Any]]]:
    """Takes all batches before it gives any back. They may hold built-in types alone."""
    with tempfile.SpooledTemporaryFile(max_size=_IN_MEMORY_BYTES) as file:
        sizes = [file.write(marshal.dumps(batch, _NO_REFERENCES)) for batch in batches]
        file.seek(0)
        yield (marshal.loads(file.read(size)) for size in sizes)
