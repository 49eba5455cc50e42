"""Held-out cascades as things to predict: sets' mean curves and cascades' sizes, with the simple rivals' answers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.interface import Fit
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.progress import Progress
from reachcurve.learning.shrunk_mean import ShrunkMean
from reachcurve.model.component import Activation

_MOST_SETS = 500  # single ones, and as many combined ones, are scored in one fold
_UNIONS, _LARGEST_UNION = 100, 20
_SHARES = np.array([0.25, 0.5, 0.75, 1.0])  # of the events, and of the horizon: when curves are compared


@dataclass(frozen=True)
class Predictions:
    curves: FloatArray  # (n_sets + n_unions, n_times)
    sizes: FloatArray  # (n_cascades,): each at its own window


@dataclass(frozen=True)
class TestSet:
    """Held-out sets and their cascades. After the sets' rows come those of `unions`."""

    sets: IndexArray  # rising
    unions: list[IndexArray]  # imagined sets, made of single-source cascades with `reached`
    cascades: IndexArray  # rising
    times: FloatArray
    observed: Predictions
    watched: FloatArray  # like the curves: how many cascades were watched that long
    rival: Predictions  # curves: the sum of each source's mean curve. Sizes: that of their shrunk means
    average: FloatArray  # the sizes if all sources were alike

    @classmethod
    def of(cls, data: Binned, held: BoolArray) -> TestSet:
        """`data` must give every cascade the same weight."""
        table, axis, design, rng = data.table, data.axis, data.table.design, np.random.default_rng(0)
        marks = [np.searchsorted(axis.edges[1:], _SHARES - 1e-9), axis.bin_of(_SHARES * data.horizon * (1 - 1e-9))]
        bins = np.unique(np.minimum(np.concatenate(marks), len(axis.bin_ends) - 1))
        sets = rng.permutation(np.unique(table.set_of[held]))
        combined = design.widths[sets] > 1
        sets = np.sort(np.concatenate([sets[combined][:_MOST_SETS], sets[~combined][:_MOST_SETS]]))
        cascades = np.flatnonzero(held & np.isin(table.set_of, sets))
        test, times = Counts.of(table, axis, held), axis.bin_ends[bins]
        curves = np.cumsum(test.events[sets] / np.maximum(test.exposure[sets], 1e-9), axis=1)[:, bins]
        unions, union_curves = ([], []) if combined.any() else _unions(data, held, times, rng)

        sizes, widths, controls = table.sizes(), design.widths[table.set_of], ~held & (design.widths[table.set_of] == 0)
        rate = sizes[controls].sum() / max(table.windows[controls].sum(), 1e-300)
        exposure = data.counts.exposure - test.exposure
        added = np.maximum(data.counts.events - test.events - rate * exposure * data.durations, 0)
        means = _mean_curves(design.members, added, exposure)[:, bins]
        rival_curves = np.vstack([design.members[sets] @ means, *(means[sources].sum(axis=0) for sources in unions)])
        shrunk = ShrunkMean(design, table.set_of, np.maximum(sizes - rate * table.windows, 0))
        exposures = data.watched() * widths
        rival, average = (
            (rate * table.windows + exposures * shrunk.rates(exposures * ~held, strength))[cascades]
            for strength in (shrunk.strength(exposures * ~held), 1e30)
        )
        return cls(
            sets,
            unions,
            cascades,
            times,
            Predictions(np.vstack([curves, *union_curves]), sizes[cascades]),
            np.vstack([np.floor(test.exposure[sets][:, bins] + 1e-6), np.ones((len(unions), len(bins)))]),
            Predictions(rival_curves + rate * times, rival),
            average,
        )

    def predict(self, data: Binned, fit: Fit, levels: FloatArray, progress: Progress) -> Predictions:
        """`levels` has one for each cascade of the table."""
        table, curves, sizes = data.table, [], []
        doses, set_of = fit.effects.doses(table.design), table.set_of[self.cascades]
        groups = np.split(self.cascades, np.searchsorted(set_of, self.sets[1:]))
        for number, (set, cascades) in enumerate(zip(self.sets.tolist(), groups, strict=True)):
            progress(number / len(self.sets))
            windows, window_of = np.unique(table.windows[cascades], return_inverse=True)
            times = np.concatenate([self.times, windows])
            values = fit.component.curve(table.design.activation(set, doses), times) + fit.effects.baseline * times
            curves.append(values[: len(self.times)] * levels[cascades].mean())
            sizes.append(values[len(self.times) :][window_of] * levels[cascades])
        level = levels[self.cascades].mean()
        curves += [level * fit.component.curve(Activation(sources), self.times) for sources in self.unions]
        return Predictions(np.array(curves), np.concatenate(sizes))


def _mean_curves(members: sparse.csr_array, events: FloatArray, exposure: FloatArray) -> FloatArray:
    """Each source's mean curve, with a set's events shared equally. Where it was not watched, the average source's."""
    shares, watched = members.T @ (events / np.maximum(np.diff(members.indptr), 1)[:, None]), members.T @ exposure
    seen = watched > 1e-6
    rates = np.divide(shares, watched, out=np.zeros_like(shares), where=seen)
    return np.cumsum(np.where(seen, rates, rates.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)), axis=1)


def _unions(
    data: Binned, held: BoolArray, times: FloatArray, rng: np.random.Generator
) -> tuple[list[IndexArray], list[FloatArray]]:
    """Imagined campaigns: one held-out cascade for each of several sources, with each person counted once."""
    table, events = data.table, data.table.events
    unnamed = sum_by(events.cascade_of[events.people < 0], None, table.n_cascades) > 0
    usable = held & table.named & ~unnamed & (table.windows >= times[-1])
    order = table.shuffled(rng)
    _, firsts = np.unique(table.set_of[order[usable[order]]], return_index=True)
    cascades = rng.permutation(order[usable[order]][firsts])[: _UNIONS * _LARGEST_UNION]
    if len(cascades) < 2 or not data.is_plain or events.weights is not None:
        return [], []
    theirs = np.flatnonzero(np.isin(events.cascade_of, cascades))
    sets, curves = [], []
    for size in rng.integers(2, min(_LARGEST_UNION, len(cascades)) + 1, min(_UNIONS, len(cascades))):
        picked = rng.choice(cascades, size, replace=False)
        found = theirs[np.isin(events.cascade_of[theirs], picked)]
        _, first = np.unique(events.people[found], return_index=True)
        sets.append(table.design.sources[table.design.members.indptr[table.set_of[picked]]])
        curves.append(np.searchsorted(events.times[found[np.sort(first)]], times, side="right").astype(np.float64))
    return sets, curves
