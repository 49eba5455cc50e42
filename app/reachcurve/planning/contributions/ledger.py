"""Sums for each period and source, which cascades are added to a batch at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.batch import CascadeBatch
from reachcurve.model.background import Levels
from reachcurve.model.model import Model
from reachcurve.planning.contributions.stretches import BEFORE_IT_BEGAN, Stretches, check_periods
from reachcurve.planning.credit import Credit, Sets
from reachcurve.planning.dates import all_come_by
from reachcurve.planning.limits import MAX_CONTRIBUTION_PERIODS

_MEMBERS_AT_ONCE = 1_000_000


class _Terms(NamedTuple):
    """Each is weight * f(S of the cascade, age), and counts in a period."""

    cascade: IndexArray
    age: FloatArray
    weight: FloatArray
    period: IndexArray


class _Points(NamedTuple):
    """Cascades at some ages each."""

    weights: sparse.csr_array  # (n_periods, n_points)
    sets: Sets
    members: IndexArray  # their places among the members of the cascades
    credit: Credit


class Sums:
    """Some figures of each source, summed in each period. They lie side by side, so that one product adds to all."""

    def __init__(self, n_periods: int, n_rows: int, *more: str) -> None:
        self._names, self._n_rows = ("added", "added_by_slope", "alone", "doses", *more), n_rows
        self._sums = sparse.csr_array((n_periods, len(self._names) * n_rows))

    def add(self, points: _Points, *more: FloatArray) -> None:
        sets, added, n = points.sets, points.credit.added, len(self._names)
        figures = np.column_stack([added, added * np.log(sets.doses), points.credit.alone, sets.doses, *more])
        columns, starts = sets.rows[:, None] + self._n_rows * np.arange(n), n * np.append(0, sets.sizes.cumsum())
        shape = len(sets.sizes), self._sums.shape[1]
        self._sums += points.weights @ sparse.csr_array((figures.ravel(), columns.ravel(), starts), shape)

    def at_work(self) -> IndexArray:
        """The period times the number of rows, plus the row, of each source that has a figure in a period."""
        periods, columns = self._sums.nonzero()
        return np.unique(periods.astype(np.int64) * self._n_rows + columns % self._n_rows)

    def of(self, rows: IndexArray, periods: IndexArray | None = None) -> dict[str, FloatArray]:
        """Of each row in the period beside it, or else over all periods."""
        columns = (rows + self._n_rows * np.arange(len(self._names))[:, None]).ravel()
        found = (
            self._sums.sum(axis=0)[columns]
            if periods is None or not len(rows)
            else self._sums[np.resize(periods, len(columns)), columns]
        )
        return dict(zip(self._names, found.reshape(len(self._names), -1), strict=True))


class Ledger:
    """`fell` sums the outcomes that fell in a period, and `spent` all that came of the cascades that began in it."""

    def __init__(self, model: Model, by_period: bool) -> None:
        self._model, self._by_period = model, by_period
        self._n_periods = MAX_CONTRIBUTION_PERIODS if by_period else 1
        self.places: dict[float, int] = {}  # of the periods, by their beginnings
        self.begins, self.ends = np.full((2, self._n_periods), np.nan)
        self.observed, self.baseline, self.from_sources = np.zeros((3, self._n_periods))
        self.fell = Sums(self._n_periods, model.function.n_rows)
        self.spent = Sums(self._n_periods, model.function.n_rows, "marginal", "marginal_by_slope", "amount")

    def add(self, as_run: Model, batch: CascadeBatch, levels: Levels, stretches: Stretches) -> None:
        """Cascades that one model serves. On a timeline they are all of a region's periods, in order."""
        own, period, n_periods = stretches.cascade, self._periods(stretches), self._n_periods
        rate, watched = as_run.baseline.rate if as_run.baseline else 0.0, stretches.until - stretches.after.clip(0)
        self.observed += sum_by(period, stretches.observed(batch, as_run.measure), n_periods)
        self.baseline += sum_by(period, (levels.received * levels.baseline)[own] * rate * watched, n_periods)

        sets, amounts, elasticities = _as_run(as_run, batch)
        last_age = all_come_by(as_run, float(sets.delays.max(initial=0)))
        for points in self._points(as_run, sets, self._falling(batch, levels, stretches, period, last_age)):
            self.from_sources += points.weights @ points.credit.totals
            self.fell.add(points)

        began = stretches.after == BEFORE_IT_BEGAN
        whole = _Terms(own[began], np.full(began.sum(), last_age), levels.sources[own[began]], period[began])
        unweighted = amounts / levels.sources[sets.set_of]  # as the sums weigh all by the level
        for points in self._points(as_run, sets, whole):
            marginal = points.credit.slopes * elasticities[points.members]
            by_slope = marginal * np.log(points.sets.doses) + points.credit.added * elasticities[points.members]
            self.spent.add(points, marginal, by_slope, unweighted[points.members])

    def _periods(self, stretches: Stretches) -> IndexArray:
        period = np.zeros(len(stretches.cascade), dtype=np.int64)
        if self._by_period:
            period[:] = [self.places.setdefault(begin, len(self.places)) for begin in stretches.begins.tolist()]
            check_periods(len(self.places))
        np.fmin.at(self.begins, period, stretches.begins)
        np.fmax.at(self.ends, period, stretches.ends)
        return period

    def _falling(
        self, batch: CascadeBatch, levels: Levels, stretches: Stretches, period: IndexArray, last_age: float
    ) -> _Terms:
        """What a cascade has brought by the end of a stretch, less what it had brought before it."""
        own = stretches.cascade
        giver, stretch, earlier_by = own, np.arange(len(own)), np.zeros(len(own))
        if timeline := self._model.timeline:
            starts = batch.start_seconds()
            starts = (starts - starts[0]) / timeline.unit_seconds
            earliest = np.searchsorted(starts, starts[own] - last_age, side="right")
            giver, stretch = concatenated_ranges(earliest, own + 1 - earliest), np.repeat(stretch, own + 1 - earliest)
            earlier_by = starts[own[stretch]] - starts[giver]
        after = np.where(earlier_by > 0, earlier_by, stretches.after[stretch])
        ages = np.minimum(np.append(earlier_by + stretches.until[stretch], after), last_age)
        weights = levels.sources[giver] * levels.received[own[stretch]]
        return _Terms(np.tile(giver, 2), ages, np.append(weights, -weights), np.tile(period[stretch], 2))

    def _points(self, model: Model, sets: Sets, terms: _Terms) -> Iterator[_Points]:
        cascade, age, weight, period = _Terms._make(each[terms.age >= 0] for each in terms)
        points, point_of = np.unique(cascade + 1j * age, return_inverse=True)
        weights = sparse.csc_array((weight, (period, point_of)), (self._n_periods, len(points)))
        cascades, ages = points.real.astype(np.int64), points.imag
        for some in np.array_split(np.arange(len(points)), sets.sizes[cascades].sum() // _MEMBERS_AT_ONCE + 1):
            taken = sets.take(cascades[some])
            credit = Credit.of(model, taken, ages[some])
            yield _Points(weights[:, some].tocsr(), taken, sets.members(cascades[some]), credit)


def _as_run(model: Model, batch: CascadeBatch) -> tuple[Sets, FloatArray, FloatArray]:
    """The sets, and each member's amount and d log(dose) / d log(amount). Both are 0 if its source has no amounts."""
    response, ran = model.dose_response, batch["amounts"] != 0
    rows, given = model.rows(batch["sources"][ran].tolist(), "typical"), batch["amounts"][ran]
    amounts = np.where(np.isnan(given), response.usual[rows], given)
    doses = np.nan_to_num(response.dose(rows, amounts), nan=1.0)
    sizes = np.bincount(batch.cascade_of_source[ran], minlength=len(batch))
    sets = Sets(sizes, rows, doses, np.nan_to_num(batch["delays"][ran]))
    return sets, np.nan_to_num(amounts), np.nan_to_num(amounts * response.slope(rows, amounts) / doses)
