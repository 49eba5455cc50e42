"""Cascades as the learner takes them: one at a time from the caller, then as columns."""

from __future__ import annotations

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.notices import quote


@dataclass(frozen=True)
class CascadeTable:
    """Cascades in columns. Sources, sets and events are sorted, so that the order of the input leaves no trace."""

    source_ids: tuple[str, ...]
    members: sparse.csr_array  # (n_sets, n_sources), 1 where the set holds the source
    set_of: IndexArray  # (n_cascades,)
    windows: FloatArray  # (n_cascades,), infinite where there is none
    times: FloatArray  # (n_events,), rising
    cascade_of: IndexArray  # (n_events,)
    people: NDArray[np.int32]  # (n_events,): who responded, numbered in the order of their ids; -1 for unknown
    named: BoolArray  # (n_cascades,): whether it has `reached`
    starts: FloatArray  # (n_cascades,): in seconds since 1970; NaN where there is none
    person_ids: Sequence[str]  # sorted

    @classmethod
    def of(cls, cascades: Iterable[Cascade]) -> CascadeTable:
        seen: dict[tuple[str, ...], int] = {}
        numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        set_of, sizes, named, people = array("q"), array("q"), array("b"), array("i")
        windows, starts, times = array("d"), array("d"), array("d")
        for number, cascade in enumerate(cascades, 1):
            set_of.append(seen.setdefault(_source_set(cascade, number), len(seen)))
            events = _events(cascade, number)
            if cascade.reached is not None:
                events, reached = _first_responses(events, cascade.reached, number)
                people.extend(map(numbers.__getitem__, reached))
            times.frombytes(events.tobytes())
            sizes.append(len(events))
            named.append(cascade.reached is not None)
            windows.append(math.inf if cascade.window is None else cascade.window)
            starts.append(_start(cascade, number))
        if not seen:
            raise InvalidInput("there are no cascades to learn from: give at least one")

        sets = sorted(seen)
        rank = np.argsort([seen[sources] for sources in sets])
        source_ids = tuple(sorted({source for sources in sets for source in sources}))
        column = {source: index for index, source in enumerate(source_ids)}
        columns = np.array([column[source] for sources in sets for source in sources])
        rows = np.cumsum([0] + [len(sources) for sources in sets])
        members = sparse.csr_array((np.ones(len(columns)), columns, rows), shape=(len(sets), len(source_ids)))

        has_names = np.asarray(named, dtype=bool)
        who = np.full(len(times), -1, dtype=np.int32)
        person_ids = sorted(numbers)
        ranks = np.argsort(np.array([numbers[id] for id in person_ids], dtype=np.int64))
        who[np.repeat(has_names, sizes)] = ranks[np.asarray(people)]
        ranked_set_of = rank[np.asarray(set_of)]
        cascade_of = np.repeat(np.arange(len(sizes)), sizes)
        order = np.lexsort((ranked_set_of[cascade_of], times))
        table = cls(
            source_ids,
            members,
            ranked_set_of,
            np.asarray(windows),
            np.asarray(times)[order],
            cascade_of[order],
            who[order],
            has_names,
            np.asarray(starts),
            person_ids,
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

    def sizes(self) -> IndexArray:
        """The number of events of each cascade."""
        return np.bincount(self.cascade_of, minlength=self.n_cascades)

    def until(self, horizon: float) -> CascadeTable:
        """The same cascades, watched no longer than `horizon`."""
        end = np.searchsorted(self.times, horizon, side="right")
        return replace(
            self,
            windows=np.minimum(self.windows, horizon),
            times=self.times[:end],
            cascade_of=self.cascade_of[:end],
            people=self.people[:end],
        )

    def only(self, chosen: BoolArray) -> tuple[CascadeTable, IndexArray]:
        """The chosen cascades, and each source's row among theirs: one past the last for a source that is gone."""
        sets, set_of = np.unique(self.set_of[chosen], return_inverse=True)
        members = self.members[sets]
        present = np.bincount(members.indices, minlength=len(self.source_ids)) > 0
        rows = np.where(present, np.cumsum(present) - 1, present.sum())
        kept = chosen[self.cascade_of]
        part = CascadeTable(
            tuple(itertools.compress(self.source_ids, present)),
            sparse.csr_array((members.data, rows[members.indices], members.indptr), shape=(len(sets), present.sum())),
            set_of,
            self.windows[chosen],
            self.times[kept],
            (np.cumsum(chosen) - 1)[self.cascade_of[kept]],
            self.people[kept],
            self.named[chosen],
            self.starts[chosen],
            self.person_ids,
        )
        return part, rows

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


def _first_responses(events: FloatArray, reached: Sequence[Any], number: int) -> tuple[FloatArray, Collection[str]]:
    if isinstance(reached, str) or len(reached) != len(events) or not all(isinstance(id, str) for id in reached):
        raise InvalidInput(f"cascade {number}: reached is {quote(reached)}; give one string for each event")
    if len(set(reached)) == len(events) or not np.isfinite(events).all():
        return events, reached
    first = {person: time for time, person in sorted(zip(events.tolist(), reached, strict=True), reverse=True)}
    return np.array(list(first.values())), first


def _start(cascade: Cascade, number: int) -> float:
    if cascade.start is None:
        return math.nan
    if not isinstance(cascade.start, datetime):
        raise InvalidInput(f"cascade {number}: start is {quote(cascade.start)}; give a datetime")
    return cascade.start.replace(tzinfo=cascade.start.tzinfo or UTC).timestamp()
