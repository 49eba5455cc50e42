"""Held-out cascades as curves to foretell, the baseline's answers for them, and errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.progress import Progress
from reachcurve.model.component import Activation, Component
from reachcurve.model.report import Errors

_MOST_SETS = 1000  # scored in one fold
_UNIONS, _LARGEST_UNION = 100, 20
_SHARES = np.array([0.25, 0.5, 0.75, 1.0])  # of the events, and of the horizon: when curves are compared


@dataclass(frozen=True)
class Exam:
    """Sets with their held-out curves. The last `unions` of them are made of single-source cascades with `reached`."""

    sets: list[IndexArray]  # of the whole table's sources
    times: FloatArray
    observed: FloatArray  # (n_sets, n_times)
    cascades: FloatArray  # (n_sets, n_times): how many were watched that long
    baseline: FloatArray
    unions: int

    @classmethod
    def of(cls, data: Binned, held: BoolArray) -> Exam:
        table, axis, rng = data.table, data.axis, np.random.default_rng(0)
        bins = np.concatenate(
            [np.searchsorted(axis.edges[1:], _SHARES - 1e-9), axis.bin_of(_SHARES * data.horizon * (1 - 1e-9))]
        )
        bins = np.unique(np.minimum(bins, len(axis.bin_ends) - 1))
        chosen = rng.permutation(np.unique(table.set_of[held]))
        combined = np.diff(table.members.indptr)[chosen] > 1
        chosen = np.sort(np.concatenate([chosen[combined][: _MOST_SETS // 2], chosen[~combined][: _MOST_SETS // 2]]))
        test = Counts.of(table, axis, held)
        exposure = test.exposure[chosen]
        observed = np.cumsum(test.events[chosen] / np.maximum(exposure, 1e-9), axis=1)[:, bins]
        cascades = np.floor(exposure[:, bins] + 1e-6)
        sets = [table.members.indices[slice(*table.members.indptr[row : row + 2])].astype(np.int64) for row in chosen]

        times = axis.bin_ends[bins]
        unions, union_curves = ([], []) if combined.any() else _unions(data, held, times, rng)
        means = _mean_curves(table.members, data.counts.events - test.events, data.counts.exposure - test.exposure)[
            :, bins
        ]
        return cls(
            sets + unions,
            times,
            np.vstack([observed, *union_curves]),
            np.vstack([cascades, np.ones((len(unions), len(bins)))]),
            np.array([means[sources].sum(axis=0) for sources in sets + unions]),
            len(unions),
        )

    @property
    def is_union(self) -> BoolArray:
        return np.arange(len(self.sets)) >= len(self.sets) - self.unions

    @property
    def is_combined(self) -> BoolArray:
        return np.array([len(sources) > 1 for sources in self.sets])

    def answers(self, function: Component, rows: IndexArray, progress: Progress) -> FloatArray:
        """A function's curves, where `rows` gives each source's row in it."""
        curves = []
        for number, sources in enumerate(self.sets):
            progress(number / len(self.sets))
            curves.append(function.curve(Activation(rows[sources]), self.times))
        return np.array(curves)


def errors(exams: Sequence[Exam], answers: FloatArray, chosen: BoolArray) -> Errors | None:
    """Over the chosen sets of all exams, end to end."""
    counted = np.vstack([exam.cascades > 0 for exam in exams]) & chosen[:, None]
    if not counted.any():
        return None
    observed, baseline = np.vstack([exam.observed for exam in exams]), np.vstack([exam.baseline for exam in exams])
    ours, theirs = (float(np.abs(curves - observed)[counted].mean()) for curves in (answers, baseline))
    return Errors(int(counted.any(axis=1).sum()), ours, theirs, ours / theirs if theirs > 1e-9 else None)


def _mean_curves(members: sparse.csr_array, events: FloatArray, exposure: FloatArray) -> FloatArray:
    """Each source's mean curve, with a set's events shared equally. Where it was not watched, the average source's."""
    shares, watched = members.T @ (events / np.diff(members.indptr)[:, None]), members.T @ exposure
    seen = watched > 1e-6
    rates = np.divide(shares, watched, out=np.zeros_like(shares), where=seen)
    return np.cumsum(np.where(seen, rates, rates.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)), axis=1)


def _unions(
    data: Binned, held: BoolArray, times: FloatArray, rng: np.random.Generator
) -> tuple[list[IndexArray], list[FloatArray]]:
    """Imagined campaigns: one held-out cascade for each of several sources, with each person counted once."""
    table = data.table
    usable = held & table.named & (table.windows >= times[-1])
    order = data.shuffled(rng)
    _, firsts = np.unique(table.set_of[order[usable[order]]], return_index=True)
    cascades = rng.permutation(order[usable[order]][firsts])[: _UNIONS * _LARGEST_UNION]
    if len(cascades) < 2:
        return [], []
    events = np.flatnonzero(np.isin(table.cascade_of, cascades))
    sets, curves = [], []
    for size in rng.integers(2, min(_LARGEST_UNION, len(cascades)) + 1, min(_UNIONS, len(cascades))):
        picked = rng.choice(cascades, size, replace=False)
        theirs = events[np.isin(table.cascade_of[events], picked)]
        _, first = np.unique(table.people[theirs], return_index=True)
        sets.append(table.members.indices[table.members.indptr[table.set_of[picked]]].astype(np.int64))
        curves.append(np.searchsorted(table.times[theirs[np.sort(first)]], times, side="right").astype(np.float64))
    return sets, curves
