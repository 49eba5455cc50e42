"""Cascades in columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.attributes import Covariates
from reachcurve.learning.data.circumstances import Circumstances
from reachcurve.learning.data.design import Design, mixed
from reachcurve.model.dose import DoseResponse
from reachcurve.model.factors import Sizes

PeriodAmounts = Mapping[int, Mapping[str, Sequence[float]]]  # by the cascade's number

_IMAGINED_RESPONSES = 2.0  # with the usual following, beside a source's own
_ODD_RATIO, _ODD_DEVIATIONS = 30.0, 4.5  # of an amount to its source's usual one
_FEWEST_TO_COMPARE = 8  # cascades


@dataclass(frozen=True)
class Events:
    """An event is one response or, with `counts`, one period of them. All arrays have shape (n_events,)."""

    times: FloatArray  # rising; for a period, its end
    cascade_of: IndexArray
    people: NDArray[np.int32]  # who responded, numbered in the order of their ids; -1 for unknown
    begins: FloatArray | None  # where a period began; for one response, its time. None if there are no periods
    counts: FloatArray | None  # responses; None if all are 1
    weights: FloatArray | None  # what is fitted: the counts or the values, in units of `CascadeTable.worth`

    def take(self, chosen: slice | BoolArray | IndexArray) -> Events:
        return Events(**{name: None if column is None else column[chosen] for name, column in vars(self).items()})  # type: ignore[arg-type]

    def until(self, time: float) -> Events:
        return self.take(slice(np.searchsorted(self.times, time, side="right")))

    def running_at(self, time: float) -> BoolArray:
        """The periods that this time cuts."""
        if self.begins is None:
            return np.zeros(0, dtype=bool)
        return (self.begins < time * (1 - 1e-12)) & (self.times > time * (1 + 1e-12))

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
    numbers: IndexArray  # (n_cascades,), like the next six: its place in the input, from 1
    set_of: IndexArray  # rising
    windows: FloatArray  # infinite where there is none
    named: BoolArray  # whether it has `reached`
    starts: FloatArray  # in seconds since 1970; NaN where there is none
    weights: FloatArray  # in the fit: below 1 for one that is old, or distrusted
    levels: FloatArray  # what it was expected to bring, over the same one today, in the usual circumstances
    circumstances: Circumstances
    amounts: DoseResponse | None  # the usual and the tried ones; None if none was recorded
    period_amounts: PeriodAmounts  # as far as a timeline could use them
    covariates: Covariates
    worth: float  # of one fitted response, in the measure's unit: so that unit leaves no trace in a fit
    unit: float  # the count that stands for one response
    unvalued: float  # responses without a value, which were given the mean one
    usual_sizes: Sizes | None = None  # None if no cascade has a `size`
    shared_luck: float = 0.0  # a set of the usual size u varies like u^(1 - this) cascades of the largest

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

    @property
    def is_thinned(self) -> bool:
        """Whether the sources' usual sizes differ."""
        return self.usual_sizes is not None and bool((self.usual_sizes.shares < 1).any())

    @cached_property
    def scales(self) -> FloatArray:
        """Each set's usual size, over the largest."""
        if (sizes := self.usual_sizes) is None:
            return np.ones(self.n_sets)
        widths = self.design.widths
        return np.where(widths > 0, self.design.members @ sizes.shares / np.maximum(widths, 1), sizes.of_controls)

    @cached_property
    def sureness(self) -> FloatArray:
        """For each set, what multiplies its outcomes and its exposure in a likelihood. Luck spares no large list."""
        return np.asarray(self.scales**-self.shared_luck)

    def widths(self) -> IndexArray:
        """The number of each cascade's sources."""
        return self.design.widths[self.set_of]

    def runs(self) -> IndexArray:
        """The number of cascades of each row of the design."""
        return np.asarray(self.design.members.T @ np.bincount(self.set_of)).astype(np.int64)

    @cached_property
    def records(self) -> FloatArray:
        """(n_rows, n_columns), standardised: how often each source ran and responded, what followed that, and its size.

        One that never ran is like those that ran least.
        """
        runs, ran, events = self.runs(), self.design.ran, self.events
        columns = [np.log(np.maximum(runs, runs[ran].min()))]
        row_of = {id: row for row, id in enumerate(self.source_ids)} if self.person_ids else {}
        rows = np.array([*(row_of.get(id, -1) for id in self.person_ids), -1])[events.people]
        if (rows >= 0).any():
            order, later = np.argsort(events.cascade_of, kind="stable"), np.empty(len(rows))
            later[order] = (
                np.cumsum(np.bincount(events.cascade_of))[events.cascade_of[order]] - np.arange(len(rows)) - 1
            )
            responses, followed = (
                sum_by(rows[rows >= 0], each, len(runs)) for each in (None, np.log1p(later[rows >= 0]))
            )
            usual = followed.sum() / responses.sum()
            columns += [
                np.log1p(responses),
                (followed + _IMAGINED_RESPONSES * usual) / (responses + _IMAGINED_RESPONSES),
            ]
        if self.usual_sizes:
            columns.append(np.log(self.usual_sizes.shares))
        found = np.column_stack(columns)
        return np.asarray((found - found[ran].mean(axis=0)) / np.maximum(found[ran].std(axis=0), 0.1))

    @cached_property
    def odd_amounts(self) -> BoolArray:
        """The cascades with an amount far from all others. They would bend the return to themselves."""
        if self.design.amounts is None or self.n_cascades < _FEWEST_TO_COMPARE:
            return np.zeros(self.n_cascades, dtype=bool)
        odd = far_from_usual(self.design.amounts)
        return np.asarray(sum_by(self.design.sets, odd.astype(float), self.n_sets) > 0)[self.set_of]

    def share_before_sources(self) -> float:
        """Of the outcome: what came before any source of its cascade began."""
        if self.design.delays is None:
            return 0.0
        begins, events = self.design.first_delays[self.set_of[self.events.cascade_of]], self.events
        is_period = False if events.begins is None else events.begins < events.times
        early = np.where(is_period, events.times <= begins, events.times < begins)
        return float((early.sum() if events.weights is None else events.weights @ early) / (self.sizes().sum() or 1))

    def until(self, horizon: float) -> CascadeTable:
        """The same cascades, watched no longer than `horizon`, and only to the start of a period that it cuts."""
        windows = np.minimum(self.windows, horizon)
        if self.events.begins is not None:
            cut = self.events.running_at(horizon)
            windows[self.events.cascade_of[cut]] = self.events.begins[cut]
        return replace(self, windows=windows, events=self.events.until(horizon * (1 + 1e-12)))

    def watched_horizon(self, horizon: float) -> float:
        """That time or, where it cuts a period of every cascade that ran so long, the first end of such a period."""
        cut = self.events.running_at(horizon)
        if not cut.any() or cut.sum() < (self.windows >= horizon).sum():
            return horizon
        return float(self.events.times[cut].min())

    def only(self, chosen: BoolArray) -> CascadeTable:
        """The chosen cascades. Sources keep their rows, even if they no longer ran."""
        sets, set_of = np.unique(self.set_of[chosen], return_inverse=True)
        events = self.events.take(chosen[self.events.cascade_of])
        events = replace(events, cascade_of=(np.cumsum(chosen) - 1)[events.cascade_of])
        names = "numbers", "windows", "named", "starts", "weights", "levels"
        columns = {name: getattr(self, name)[chosen] for name in names}
        columns["circumstances"] = self.circumstances.take(chosen)
        return replace(self, design=self.design.take(sets), events=events, set_of=set_of, **columns)

    def shuffled(self, seed: int = 0) -> IndexArray:
        """The cascades set by set, each set's in an order that looks random and depends on no other set."""
        places = np.arange(self.n_cascades) - np.searchsorted(self.set_of, self.set_of)
        keys = self.design.keys[self.set_of].astype(np.int64)
        return np.asarray(np.lexsort((mixed(keys, places, np.full(len(keys), seed)), self.set_of)))


def far_from_usual(relative_amounts: FloatArray) -> BoolArray:
    distances = np.abs(np.log(relative_amounts))
    return np.asarray(distances > max(np.log(_ODD_RATIO), _ODD_DEVIATIONS * np.quantile(distances, 0.8) / 1.28))
