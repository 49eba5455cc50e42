"""Cascades in columns."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.attributes import Covariates
from reachcurve.learning.data.design import Design
from reachcurve.model.dose import DoseResponse


@dataclass(frozen=True)
class Events:
    """An event is one response or, with `counts`, one period of them. All arrays have shape (n_events,)."""

    times: FloatArray  # rising; for a period, its end
    cascade_of: IndexArray
    people: NDArray[np.int32]  # who responded, numbered in the order of their ids; -1 for unknown
    begins: FloatArray | None  # where a period began; for one response, its time. None if there are no periods
    counts: FloatArray | None  # responses; None if all are 1
    weights: FloatArray | None  # what is fitted: the counts, or the values in units of `CascadeTable.worth`

    def take(self, chosen: slice | BoolArray | IndexArray) -> Events:
        return Events(**{name: None if column is None else column[chosen] for name, column in vars(self).items()})  # type: ignore[arg-type]

    def until(self, time: float) -> Events:
        """A period that the time cuts keeps its share of the responses."""
        if self.begins is None or self.counts is None or self.weights is None:
            return self.take(slice(np.searchsorted(self.times, time, side="right")))
        kept = np.where(self.times > time, (time - self.begins) / np.maximum(self.times - self.begins, 1e-300), 1)
        cut = replace(self, times=np.minimum(self.times, time), counts=self.counts * kept, weights=self.weights * kept)
        return cut.take(kept > 0)

    def responses(self) -> int | float:
        total = float(len(self.times) if self.counts is None else self.counts.sum())
        return int(total) if total.is_integer() else total


@dataclass(frozen=True)
class CascadeTable:
    """Everything is sorted by its content, so that the order of the input leaves no trace in a fit."""

    source_ids: tuple[str, ...]  # sorted; those known by their attributes alone included
    person_ids: Sequence[str]  # sorted
    design: Design
    events: Events
    set_of: IndexArray  # (n_cascades,), rising; like the next five
    windows: FloatArray  # infinite where there is none
    named: BoolArray  # whether it has `reached`
    starts: FloatArray  # in seconds since 1970; NaN where there is none
    recency: FloatArray  # its weight in the fit, 1 for the latest
    levels: FloatArray  # the level of responses at its date, over today's
    amounts: DoseResponse | None  # the usual and the tried ones; None if none was recorded
    covariates: Covariates
    worth: float  # the mean value of a response if values are fitted, else 1
    unvalued: float  # responses without a value, which were given that mean

    @property
    def n_cascades(self) -> int:
        return len(self.set_of)

    @property
    def n_sets(self) -> int:
        return len(self.design.widths)

    def default_horizon(self) -> float:
        """The longest window if every cascade has one, else the latest event."""
        if np.isfinite(self.windows).all():
            return float(self.windows.max())
        return float(self.events.times.max(initial=0.0))

    def sizes(self, until: float = np.inf) -> FloatArray:
        """Each cascade's outcome by that time."""
        events = self.events if until == np.inf else self.events.until(until)
        return sum_by(events.cascade_of, events.weights, self.n_cascades)

    def runs(self) -> IndexArray:
        """The number of cascades of each row of the design."""
        return np.asarray(self.design.members.T @ np.bincount(self.set_of)).astype(np.int64)

    def until(self, horizon: float) -> CascadeTable:
        """The same cascades, watched no longer than `horizon`."""
        return replace(self, windows=np.minimum(self.windows, horizon), events=self.events.until(horizon))

    def only(self, chosen: BoolArray) -> CascadeTable:
        """The chosen cascades. Sources keep their rows, even if they no longer ran."""
        sets, set_of = np.unique(self.set_of[chosen], return_inverse=True)
        events = self.events.take(chosen[self.events.cascade_of])
        events = replace(events, cascade_of=(np.cumsum(chosen) - 1)[events.cascade_of])
        columns = {name: getattr(self, name)[chosen] for name in ("windows", "named", "starts", "recency", "levels")}
        return replace(self, design=self.design.take(sets), events=events, set_of=set_of, **columns)

    def shuffled(self, rng: np.random.Generator) -> IndexArray:
        """The cascades set by set, each set's in a random order."""
        return np.asarray(np.lexsort((rng.random(self.n_cascades), self.set_of)))
