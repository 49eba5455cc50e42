"""A model at one deadline, in the form that searches use: the sum of its parts."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.model.model import Model
from reachcurve.model.snapshot import FeaturesAt, Snapshot
from reachcurve.planning import limits
from reachcurve.planning.features import FeaturePart
from reachcurve.planning.part import Part
from reachcurve.planning.segments import SegmentPart

Rows = Sequence[int] | IndexArray

_MOST_CACHED = 64


@dataclass
class Reached:
    """A set of sources: its reach, and a state for each part."""

    value: float
    states: list[Any]


@dataclass(frozen=True, eq=False)
class Objective:
    """`Part` says what the methods mean."""

    parts: tuple[Part[Any], ...]

    @classmethod
    def of(cls, snapshot: Snapshot) -> Objective:
        return cls(tuple(FeaturePart.of(p) if isinstance(p, FeaturesAt) else SegmentPart.of(p) for p in snapshot))

    @property
    def work(self) -> int:
        return sum(part.work + limits.CALL_WORK for part in self.parts)

    @cached_property
    def alone(self) -> FloatArray:
        return self.gains(self.reached([]))

    def take(self, rows: Rows) -> Objective:
        return Objective(tuple(part.take(np.asarray(rows, dtype=np.int64)) for part in self.parts))

    def compact(self) -> Objective:
        return Objective(tuple(part.compact() for part in self.parts))

    def beyond(self, reached: Reached) -> Objective:
        return Objective(tuple(part.beyond(state) for part, state in zip(self.parts, reached.states, strict=True)))

    def reached(self, rows: Rows) -> Reached:
        states, values = zip(*(part.of_all() for part in self.take(rows).parts), strict=True)
        return Reached(sum(values), list(states))

    def add(self, reached: Reached, row: int) -> float:
        gain = sum(part.add(state, row) for part, state in zip(self.parts, reached.states, strict=True))
        reached.value += gain
        return gain

    def gains(self, reached: Reached) -> FloatArray:
        return reduce(np.add, [part.gains(state) for part, state in zip(self.parts, reached.states, strict=True)])

    def losses(self, rows: Rows) -> FloatArray:
        return reduce(np.add, [part.losses() for part in self.take(rows).parts])

    def subset_values(self, reached: Reached, rows: Rows) -> FloatArray:
        parts = zip(self.take(rows).parts, reached.states, strict=True)
        return reached.value + reduce(np.add, [part.subset_gains(state) for part, state in parts])


def _bytes_held(objective: Objective) -> int:
    """Each counts for some share of the cache at least, which bounds their number."""
    return max(sum(part.nbytes for part in objective.parts), limits.CACHE_BYTES // _MOST_CACHED)


@cached(
    LRUCache(limits.CACHE_BYTES, _bytes_held),
    key=lambda model, deadline: (weakref.ref(model), deadline),  # the cache must not keep a model alive
    lock=threading.Lock(),
)
def objective_at(model: Model, deadline: float) -> Objective:
    """With the model's rows. Preparing one costs more than most searches, and users ask many things of one deadline."""
    return Objective.of(model.at(deadline))
