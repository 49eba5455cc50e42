"""Cascades as the learner takes them: one at a time from the caller, then as columns."""

from __future__ import annotations

import math
from array import array
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

import numpy as np
from scipy import sparse

from reachcurve.errors import InvalidInput
from reachcurve.learning.arrays import FloatArray, IndexArray
from reachcurve.notices import quote


@dataclass(frozen=True, slots=True)
class Cascade:
    """`sources` were activated at time 0, and a response came at each of `events`.

    `window` is how long the cascade was watched. Without it, it was watched at least to the training horizon.
    `reached` names who responded, one id for each event. `start` is only needed to hold cascades out by date.
    """

    sources: Collection[str]
    events: Sequence[float] | FloatArray
    window: float | None = None
    reached: Sequence[str] | None = None
    start: datetime | None = None


@dataclass(frozen=True)
class CascadeTable:
    """Cascades in columns. Sources, sets and events are sorted, so that the order of the input leaves no trace."""

    source_ids: tuple[str, ...]
    members: sparse.csr_array  # (n_sets, n_sources), 1 where the set holds the source
    set_of: IndexArray  # (n_cascades,)
    windows: FloatArray  # (n_cascades,), infinite where there is none
    times: FloatArray  # (n_events,), rising
    cascade_of: IndexArray  # (n_events,)

    @classmethod
    def of(cls, cascades: Iterable[Cascade]) -> CascadeTable:
        seen: dict[tuple[str, ...], int] = {}
        set_of, sizes, windows, times = array("q"), array("q"), array("d"), array("d")
        for number, cascade in enumerate(cascades, 1):
            set_of.append(seen.setdefault(_source_set(cascade, number), len(seen)))
            events = _events(cascade, number)
            times.frombytes(events.tobytes())
            sizes.append(len(events))
            windows.append(math.inf if cascade.window is None else cascade.window)
        if not seen:
            raise InvalidInput("there are no cascades to learn from: give at least one")

        sets = sorted(seen)
        rank = np.argsort([seen[sources] for sources in sets])
        source_ids = tuple(sorted({source for sources in sets for source in sources}))
        column = {source: index for index, source in enumerate(source_ids)}
        columns = np.array([column[source] for sources in sets for source in sources])
        starts = np.cumsum([0] + [len(sources) for sources in sets])
        members = sparse.csr_array((np.ones(len(columns)), columns, starts), shape=(len(sets), len(source_ids)))

        ranked_set_of = rank[np.asarray(set_of)]
        cascade_of = np.repeat(np.arange(len(sizes)), sizes)
        order = np.lexsort((ranked_set_of[cascade_of], times))
        table = cls(
            source_ids, members, ranked_set_of, np.asarray(windows), np.asarray(times)[order], cascade_of[order]
        )
        table._check_times()
        return table

    @property
    def n_cascades(self) -> int:
        return len(self.set_of)

    @property
    def n_sets(self) -> int:
        return int(self.members.shape[0])

    def default_horizon(self) -> float:
        """The longest window if every cascade has one, else the latest event."""
        if np.isfinite(self.windows).all():
            return float(self.windows.max())
        return float(self.times.max(initial=0.0))

    def largest_cascade(self) -> int:
        return int(np.bincount(self.cascade_of, minlength=1).max())

    def until(self, horizon: float) -> CascadeTable:
        """The same cascades, watched no longer than `horizon`."""
        end = np.searchsorted(self.times, horizon, side="right")
        return replace(
            self, windows=np.minimum(self.windows, horizon), times=self.times[:end], cascade_of=self.cascade_of[:end]
        )

    def per_source(self) -> tuple[IndexArray, FloatArray]:
        """For each source: the number of its cascades, and the longest window among them."""
        longest_of_set = np.zeros(self.n_sets)
        np.maximum.at(longest_of_set, self.set_of, self.windows)
        longest = np.zeros(len(self.source_ids))
        np.maximum.at(longest, self.members.indices, np.repeat(longest_of_set, np.diff(self.members.indptr)))
        return (self.members.T @ np.bincount(self.set_of)).astype(np.int64), longest

    def _check_times(self) -> None:
        if not (self.windows > 0).all():
            index = int(np.argmin(self.windows > 0))
            raise InvalidInput(f"cascade {index + 1}: window is {self.windows[index]:g}; it must be above 0")
        valid = np.isfinite(self.times) & (self.times >= 0) & (self.times <= self.windows[self.cascade_of])
        if not valid.all():
            index = int(np.argmin(valid))
            raise InvalidInput(
                f"cascade {self.cascade_of[index] + 1}: event at {self.times[index]:g}; "
                "a time must be finite, at least 0 and within the cascade's window"
            )


def _source_set(cascade: Cascade, number: int) -> tuple[str, ...]:
    sources = cascade.sources
    if isinstance(sources, str) or len(sources) == 0 or not all(isinstance(source, str) for source in sources):
        raise InvalidInput(f"cascade {number}: sources is {quote(sources)}; give a list of at least one string")
    return tuple(sorted(set(sources)))


def _events(cascade: Cascade, number: int) -> FloatArray:
    events = np.asarray(cascade.events)
    if events.ndim != 1 or events.dtype.kind not in "fiu":
        raise InvalidInput(f"cascade {number}: events is {quote(cascade.events)}; give a list of numbers")
    return events.astype(np.float64, copy=False)
