"""Held-out cascades as things to predict: sets' mean curves and cascades' sizes, with the simple rivals' answers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.candidates.interface import Fit
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.progress import Progress
from reachcurve.learning.rules import simple_rules
from reachcurve.model.terms import RivalName

_MOST_SETS = 500  # single ones, and as many combined ones, are scored in one fold
_UNIONS, _LARGEST_UNION = 100, 20
_SHARES = np.array([0.25, 0.5, 0.75, 1.0])  # of the events, and of the horizon: when curves are compared


@dataclass(frozen=True)
class Predictions:
    curves: FloatArray  # (n_sets + n_unions, n_times)
    sizes: FloatArray  # (n_cascades,): each at its own window

    def scaled(self, factor: float) -> Predictions:
        return Predictions(factor * self.curves, factor * self.sizes)


@dataclass(frozen=True)
class TestSet:
    """Held-out sets and their cascades. After the sets come imagined unions of cascades with `reached`."""

    sets: IndexArray  # rising
    design: Design  # of the sets and the unions
    cascades: IndexArray  # rising
    times: FloatArray
    observed: Predictions
    watched: FloatArray  # like the curves: how many cascades were watched that long
    summed_means: FloatArray  # like the curves: the sum of each source's mean curve
    rivals: dict[RivalName, FloatArray]  # the sizes by each simple rule
    scales: FloatArray  # (n_sets + n_unions,): the cascades' mean `size`, over the largest usual one

    @classmethod
    def of(cls, data: Binned, known: BoolArray, held: BoolArray) -> TestSet:
        """`data` must give every cascade the same weight, and a level that holds its `size` alone."""
        table, axis, design, rng = data.table, data.axis, data.table.design, np.random.default_rng(0)
        marks = [np.searchsorted(axis.edges[1:], _SHARES - 1e-9), axis.bin_of(_SHARES * data.horizon * (1 - 1e-9))]
        bins = np.unique(np.minimum(np.concatenate(marks), len(axis.bin_ends) - 1))
        sets, times = np.unique(table.set_of[held]), axis.bin_ends[bins]
        combined = design.widths[sets] > 1  # sets are in the order of their hashes, so the first are a sample
        sets = np.sort(np.concatenate([sets[combined][:_MOST_SETS], sets[~combined][:_MOST_SETS]]))
        scored = held & np.isin(table.set_of, sets)
        curves, watched = _mean_sizes(table.only(scored), times, data.horizon)
        unions, union_curves = ([], []) if combined.any() or np.ptp(table.levels) else _unions(data, held, times, rng)
        asked = design.take(sets)
        if unions:
            sources, ends = np.concatenate(unions), np.cumsum([0, *map(len, unions)])
            imagined = sparse.csr_array((np.ones(len(sources)), sources, ends), (len(unions), design.members.shape[1]))
            extra = ((asked.amounts, np.ones(len(sources))), (asked.delays, np.zeros(len(sources))))
            asked = Design(
                sparse.vstack([asked.members, imagined], "csr"),
                *(own if own is None else np.append(own, more) for own, more in extra),
            )

        campaigns, training = table.widths() > 0, Counts.of(table, axis, known.astype(np.float64))
        lasted, scales = table.windows * table.levels, _mean_levels(table, sets, scored, len(asked.widths))
        rate = data.sizes @ (known & ~campaigns) / (lasted @ (known & ~campaigns) + 1e-300)
        added = np.maximum(training.events - rate * training.exposure * np.diff(axis.bin_ends, prepend=0), 0)
        means = _mean_curves(design.members, added, training.exposure)[:, bins]
        sizes, exposure = np.maximum(data.sizes - rate * lasted, 0), data.watched() * table.levels * campaigns
        rules = simple_rules(design, table.set_of, sizes, exposure, table.starts, known)
        return cls(
            sets,
            asked,
            np.flatnonzero(scored),
            times,
            Predictions(np.vstack([curves, *union_curves]), data.sizes[scored]),
            np.vstack([watched, np.ones((len(unions), len(bins)))]),
            (asked.members @ means + rate * times) * scales[:, None],
            {name: (rate * lasted + own)[scored] for name, own in rules.items()},
            scales,
        )

    def predict(self, data: Binned, fit: Fit, progress: Progress) -> Predictions:
        """At the levels of `data`."""
        windows, set_of = data.table.windows[self.cascades], data.table.set_of[self.cascades]
        ends = np.searchsorted(set_of, self.sets, side="right").tolist()
        doses, curves, sizes = fit.effects.doses(self.design), [], []
        for row, own in enumerate([*np.split(windows, ends[:-1]), *[windows[:0]] * (len(self.watched) - len(ends))]):
            progress(row / len(self.watched))
            times, place = np.unique(np.append(self.times, own), return_inverse=True)
            values = (fit.component.curve(self.design.activation(row, doses), times) + fit.effects.baseline * times)[
                place
            ]
            curves.append(values[: len(self.times)])
            sizes.append(values[len(self.times) :])
        of_sets, of_cascades = self._levels(data)
        return Predictions(np.array(curves) * of_sets, np.concatenate(sizes) * of_cascades)

    def rescaled(self, data: Binned, predicted: Predictions, baseline: float, ratios: FloatArray) -> Predictions:
        """With the sources' part of each set multiplied by its ratio."""
        of_sets, of_cascades = self._levels(data)
        curves, sizes = baseline * self.times * of_sets, baseline * data.table.windows[self.cascades] * of_cascades
        own = ratios[np.searchsorted(self.sets, data.table.set_of[self.cascades])]
        return Predictions(
            curves + ratios[:, None] * (predicted.curves - curves), sizes + own * (predicted.sizes - sizes)
        )

    def _levels(self, data: Binned) -> tuple[FloatArray, FloatArray]:
        of_sets = _mean_levels(data.table, self.sets, self.cascades, len(self.watched))
        return of_sets[:, None], data.table.levels[self.cascades]


def _mean_levels(table: CascadeTable, sets: IndexArray, cascades: IndexArray | BoolArray, n_rows: int) -> FloatArray:
    """Of each set's cascades. The rows after the sets have the mean of all."""
    levels, rows = table.levels[cascades], np.searchsorted(sets, table.set_of[cascades])
    return np.append(np.bincount(rows, levels) / np.bincount(rows), np.full(n_rows - len(sets), levels.mean()))


def _mean_sizes(table: CascadeTable, times: FloatArray, horizon: float) -> tuple[FloatArray, FloatArray]:
    """Each set's mean outcome by each time, over the cascades whose outcome is known then, and how many those are."""
    means, watched = np.zeros((2, table.n_sets, len(times)))
    for column, time in enumerate(times):
        known = table.windows >= min(time, horizon) * (1 - 1e-12)
        if table.events.begins is not None:
            known[table.events.cascade_of[table.events.running_at(time)]] = False
        watched[:, column] = sum_by(table.set_of, known.astype(np.float64), table.n_sets)
        means[:, column] = sum_by(table.set_of, known * table.sizes(time), table.n_sets)
    return means / np.maximum(watched, 1), watched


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
    order = table.shuffled()
    _, firsts = np.unique(table.set_of[order[usable[order]]], return_index=True)
    cascades = rng.permutation(order[usable[order]][firsts])[: _UNIONS * _LARGEST_UNION]
    if len(cascades) < 2 or events.weights is not None or (data.has_baseline and data.sizes @ (table.widths() == 0)):
        return [], []
    theirs = np.flatnonzero(np.isin(events.cascade_of, cascades))
    sets, curves = [], []
    for size in rng.integers(2, min(_LARGEST_UNION, len(cascades)) + 1, min(_UNIONS, len(cascades))):
        picked = rng.choice(cascades, size, replace=False)
        found = theirs[np.isin(events.cascade_of[theirs], picked)]
        _, first = np.unique(events.people[found], return_index=True)
        sets.append(table.design.first_sources[table.set_of[picked]])
        curves.append(np.searchsorted(events.times[found[np.sort(first)]], times, side="right").astype(np.float64))
    return sets, curves
