"""Sums for each period and source, which cascades are added to a batch at a time."""

from __future__ import annotations

from collections import defaultdict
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


class Ledger:
    """`fell` sums the outcomes that fell in a period, and `spent` all that came of the cascades that began in it.

    Each of their sums has a row for each period, and a column for each row of the model.
    """

    def __init__(self, model: Model, by_period: bool) -> None:
        self._model, self._by_period = model, by_period
        self._shape = MAX_CONTRIBUTION_PERIODS if by_period else 1, model.function.n_rows
        self.places: dict[float, int] = {}  # of the periods, by their beginnings
        self.begins, self.ends = np.full((2, self._shape[0]), np.nan)
        self.observed, self.baseline, self.from_sources = np.zeros((3, self._shape[0]))
        self.fell: dict[str, sparse.csr_array] = defaultdict(lambda: sparse.csr_array(self._shape))
        self.spent: dict[str, sparse.csr_array] = defaultdict(lambda: sparse.csr_array(self._shape))

    def add(self, as_run: Model, batch: CascadeBatch, levels: Levels, stretches: Stretches) -> None:
        """Cascades that one model serves. On a timeline they are all of a region's periods, in order."""
        own, period, n_periods = stretches.cascade, self._periods(stretches), self._shape[0]
        rate, watched = as_run.baseline.rate if as_run.baseline else 0.0, stretches.until - stretches.after.clip(0)
        self.observed += sum_by(period, stretches.observed(batch, as_run.measure), n_periods)
        self.baseline += sum_by(period, (levels.received * levels.baseline)[own] * rate * watched, n_periods)

        sets, amounts, elasticities = _as_run(as_run, batch)
        for points in self._points(as_run, sets, self._falling(batch, levels, stretches, period)):
            self.from_sources += points.weights @ points.credit.totals
            self._book(self.fell, points)

        began = stretches.after == BEFORE_IT_BEGAN
        whole = _Terms(own[began], np.full(began.sum(), as_run.horizon), levels.sources[own[began]], period[began])
        for points in self._points(as_run, sets, whole):
            marginal = points.credit.slopes * elasticities[points.members]
            by_slope = marginal * np.log(points.sets.doses) + points.credit.added * elasticities[points.members]
            self._book(self.spent, points, marginal=marginal, marginal_by_slope=by_slope)
            self.spent["amount"] += points.weights.sign() @ self._by_source(points, amounts[points.members])

    def _periods(self, stretches: Stretches) -> IndexArray:
        period = np.zeros(len(stretches.cascade), dtype=np.int64)
        if self._by_period:
            period[:] = [self.places.setdefault(begin, len(self.places)) for begin in stretches.begins.tolist()]
            check_periods(len(self.places))
        np.fmin.at(self.begins, period, stretches.begins)
        np.fmax.at(self.ends, period, stretches.ends)
        return period

    def _falling(self, batch: CascadeBatch, levels: Levels, stretches: Stretches, period: IndexArray) -> _Terms:
        """What a cascade has brought by the end of a stretch, less what it had brought before it."""
        own, horizon = stretches.cascade, self._model.horizon
        giver, stretch, earlier_by = own, np.arange(len(own)), np.zeros(len(own))
        if timeline := self._model.timeline:
            starts = batch.start_seconds()
            starts = (starts - starts[0]) / timeline.unit_seconds
            earliest = np.searchsorted(starts, starts[own] - horizon, side="right")
            giver, stretch = concatenated_ranges(earliest, own + 1 - earliest), np.repeat(stretch, own + 1 - earliest)
            earlier_by = starts[own[stretch]] - starts[giver]
        after = np.where(earlier_by > 0, earlier_by, stretches.after[stretch])
        ages = np.minimum(np.append(earlier_by + stretches.until[stretch], after), horizon)
        weights = levels.sources[giver] * levels.received[own[stretch]]
        return _Terms(np.tile(giver, 2), ages, np.append(weights, -weights), np.tile(period[stretch], 2))

    def _points(self, model: Model, sets: Sets, terms: _Terms) -> Iterator[_Points]:
        cascade, age, weight, period = _Terms._make(each[terms.age >= 0] for each in terms)
        points, point_of = np.unique(cascade + 1j * age, return_inverse=True)
        weights = sparse.csc_array((weight, (period, point_of)), (self._shape[0], len(points)))
        cascades, ages = points.real.astype(np.int64), points.imag
        for some in np.array_split(np.arange(len(points)), sets.sizes[cascades].sum() // _MEMBERS_AT_ONCE + 1):
            taken = sets.take(cascades[some])
            credit = Credit.of(model, taken, ages[some])
            yield _Points(weights[:, some].tocsr(), taken, sets.members(cascades[some]), credit)

    def _book(self, sums: dict[str, sparse.csr_array], points: _Points, **more: FloatArray) -> None:
        added, doses = points.credit.added, points.sets.doses
        usual = {"added": added, "added_by_slope": added * np.log(doses), "alone": points.credit.alone, "doses": doses}
        for name, values in (usual | more).items():
            sums[name] += points.weights @ self._by_source(points, values)

    def _by_source(self, points: _Points, of_members: FloatArray) -> sparse.csr_array:
        sizes = points.sets.sizes
        return sparse.csr_array(
            (of_members, points.sets.rows, np.append(0, sizes.cumsum())), (len(sizes), self._shape[1])
        )


def _as_run(model: Model, batch: CascadeBatch) -> tuple[Sets, FloatArray, FloatArray]:
    """The sets, and each member's amount and d log(dose) / d log(amount). Both are 0 if its source has no amounts."""
    response, ran = model.dose_response, batch["amounts"] != 0
    rows, given = model.rows(batch["sources"][ran].tolist(), "typical"), batch["amounts"][ran]
    amounts = np.where(np.isnan(given), response.usual[rows], given)
    doses = np.nan_to_num(response.dose(rows, amounts), nan=1.0)
    sizes = np.bincount(batch.cascade_of_source[ran], minlength=len(batch))
    sets = Sets(sizes, rows, doses, np.nan_to_num(batch["delays"][ran]))
    return sets, np.nan_to_num(amounts), np.nan_to_num(amounts * response.slope(rows, amounts) / doses)
