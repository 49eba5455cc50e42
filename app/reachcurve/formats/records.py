"""A checked batch with what storing it needs: its ids, its digests, and each field as the value of a database row."""

import hashlib
import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic_core import from_json, to_json

from reachcurve.arrays import IndexArray
from reachcurve.batch import CascadeBatch
from reachcurve.cascade import FIELDS

_FLOAT = struct.Struct("<d")
_EMPTY_HASH = hashlib.blake2b(digest_size=16)  # a copy is quicker to make than a new one
_NAIVE_1970, _UTC_1970, _MICROSECOND = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# Digests are stored, so the way in which these fields enter one can never change.
_ALWAYS_HASHED = ("sources", "events", "window", "start", "reached")
_HASHED_IF_ANY = ("counts", "values", "amounts", "delays")


@dataclass(frozen=True)
class Records:
    batch: CascadeBatch
    ids: Sequence[str | None]
    places: Sequence[str]  # in the upload, for messages

    def __len__(self) -> int:
        return len(self.batch)

    def take(self, cascades: Sequence[int] | IndexArray) -> "Records":
        batch = self.batch.take(np.asarray(cascades, np.int64))
        return Records(batch, [self.ids[at] for at in cascades], [self.places[at] for at in cascades])

    def with_ids(self, new_ids: Iterator[str]) -> Self:
        """Each cascade that has no id gets the next of these."""
        return replace(self, ids=[id or next(new_ids) for id in self.ids]) if None in self.ids else self

    def fields(self) -> list[dict[str, Any]]:
        """Each cascade as JSON, as an upload would give it."""
        columns = [self.encoded[name] if f.kind == "date" else self.batch.nested(name) for name, f in FIELDS.items()]
        return [dict(zip(("id", *FIELDS), row, strict=True)) for row in zip(self.ids, *columns, strict=True)]

    @cached_property
    def responses(self) -> list[float]:
        """Of each cascade: its events, or the sum of its counts."""
        sizes = np.diff(self.batch.event_offsets).tolist()
        pairs = zip(sizes, self.batch.nested("counts"), strict=True)
        return [size if counts is None else math.fsum(counts) for size, counts in pairs]

    @cached_property
    def encoded(self) -> dict[str, list[Any]]:
        """Numbers for each event are little-endian float64, a date is ISO 8601, and a list or an object is JSON."""
        return {name: _encode(self.batch, name) for name in FIELDS}

    @cached_property
    def digests(self) -> list[bytes]:
        """Of all but the id. A field enters only where a cascade has it, so that a new field changes no old digest."""
        batch, encoded = self.batch, self.encoded
        sources = map(sorted, batch.nested("sources"))
        instants = [start and _instant(start) for start in batch.nested("start")]
        described: list[Any] = list(zip(sources, instants, batch.nested("reached"), strict=True))
        numbers = list(encoded["events"])
        for at, (counts, values, *by_source) in _having(batch, _HASHED_IF_ANY):
            ids = [sorted(given or ()) for given in by_source]
            described[at] += (bool(counts), bool(values), *ids)
            packed = (_FLOAT.pack(given[id]) for given, own in zip(by_source, ids, strict=True) for id in own)
            numbers[at] += (encoded["counts"][at] or b"") + (encoded["values"][at] or b"") + b"".join(packed)
        later = [name for name, f in FIELDS.items() if f.in_digest and name not in _ALWAYS_HASHED + _HASHED_IF_ANY]
        for at, row in _having(batch, later):
            described[at] += (_sorted(dict(zip(later, row, strict=True))),)
        windows = map(_FLOAT.pack, np.nan_to_num(batch["window"]).tolist())
        return list(map(_hashed, map(b"".join, zip(map(to_json, described), windows, numbers, strict=True))))


def decode(encoded: Mapping[str, Sequence[Any]]) -> CascadeBatch:
    """The inverse of `Records.encoded`."""
    fields = {}
    for name, values in encoded.items():
        read = _decoder(name)
        fields[name] = values if read is None else [None if value is None else read(value) for value in values]
    return CascadeBatch.from_nested(fields)


def _encode(batch: CascadeBatch, name: str) -> list[Any]:
    field = FIELDS[name]
    if field.numeric and field.per == "event" and name in batch.columns:
        packed, has = batch[name].astype("<f8").tobytes(), batch.has(name) | (name == "events")
        ends = zip(itertools.pairwise((8 * batch.event_offsets).tolist()), has.tolist(), strict=True)
        return [packed[begin:end] if has_it else None for (begin, end), has_it in ends]
    values = batch.nested(name)
    if field.kind == "date":
        return [value and value.isoformat() for value in values]
    if field.per != "cascade" or field.kind == "object":
        return [None if value is None else to_json(value).decode() for value in values]
    return values


def _decoder(name: str) -> Callable[[Any], Any] | None:
    field = FIELDS[name]
    if field.numeric and field.per == "event":
        return lambda packed: np.frombuffer(packed, "<f8")
    if field.kind == "date":
        return datetime.fromisoformat
    return from_json if field.per != "cascade" or field.kind == "object" else None


def _having(batch: CascadeBatch, names: Sequence[str]) -> Iterable[tuple[int, list[Any]]]:
    """Each cascade that has any of these fields, with all of them."""
    columns = [batch.nested(name) for name in names]
    having = np.flatnonzero(sum(batch.has(name) for name in names)).tolist()
    return ((at, [column[at] for column in columns]) for at in having)


def _instant(start: datetime) -> tuple[int, bool]:
    """One instant in two zones is the same start."""
    zoned = start.tzinfo is not None
    return (start - (_UTC_1970 if zoned else _NAIVE_1970)) // _MICROSECOND, zoned


def _sorted(value: Any) -> Any:
    """Objects with their keys in order, and without those that hold nothing."""
    if not isinstance(value, Mapping):
        return value
    return {key: _sorted(value[key]) for key in sorted(value) if value[key] is not None}


def _hashed(content: bytes) -> bytes:
    hashed = _EMPTY_HASH.copy()
    hashed.update(content)
    return hashed.digest()
