"""Held-out cascades as forecasts to learn from: each before launch and at a few windows, for a few later times."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.selection.cross_validation import CrossValidation, Mixture
from reachcurve.model.intervals import gamma_bounds
from reachcurve.model.outcomes import CUTS, TINY, Situation, cut_times, relative_variance, seen_at_cuts, stretches

_MOST_CASCADES, _MOST_SETS = 3000, 1500  # a set costs a query
_N_WINDOWS = 3  # for each cascade, beside its launch
_MEMORY, _LEAST_MEMORY = 0.1, 30  # weights halve over this share of the cascades, and so many more
_RUNNING_WEIGHT = 0.35  # the trials of one cascade share its luck, and tell about as much as one or two apart
_EARLY_WEIGHT = 0.2  # of a launch's forecast for an early time, beside that for its end


@dataclass(frozen=True, eq=False)
class Trials:
    """Arrays have an entry for each trial."""

    at: Situation
    outcomes: FloatArray  # what came in the time ahead
    weights: FloatArray
    cascades: IndexArray
    is_final: BoolArray  # whether that time ends with the cascade's own window

    def take(self, chosen: BoolArray) -> Trials:
        at = Situation(*(getattr(self.at, field.name)[chosen] for field in fields(Situation)))
        return Trials(at, self.outcomes[chosen], self.weights[chosen], self.cascades[chosen], self.is_final[chosen])


def held_out_trials(
    data: Binned, validation: CrossValidation | None, mixtures: list[Mixture | None], forgets: bool, progress: Progress
) -> tuple[Trials, Trials]:
    """Those before launch, and those of running campaigns. `mixtures` are the model as fitted without each fold.

    With `forgets`, old cascades count for less even if the fit gave them full weight.
    """
    rng, table = np.random.default_rng(0), data.table
    weights = np.minimum(table.weights, _recency(table.starts)) if forgets else table.weights
    rows = [np.zeros((0, 2 * len(CUTS) + 7))]
    if validation is not None:
        held = np.any([fold.held for fold in validation.folds], axis=0) & ((table.widths() < 2) | (not data.ties))
        chosen = _sample(table, held, weights, rng)
        records = _Records(validation.data, chosen)
        for fold, mixture, part in zip(validation.folds, mixtures, progress.split(*[1] * len(mixtures)), strict=True):
            if fold.task and mixture and len(cascades := np.flatnonzero(fold.held & chosen)):
                rows.extend(_rows(records, cascades, mixture, fold.task.marginals, rng, part))
    found = np.vstack(rows)
    cascades, total, doubt, is_launch, is_final, ahead, outcomes = found[:, :7].T
    seen, due = map(stretches, np.hsplit(found[:, 7:], 2))
    cascades, is_final, counted = cascades.astype(np.int64), is_final > 0, ahead > 1e3 * TINY
    weights = weights[cascades]
    weights = weights * weights.sum() / max(weights @ weights, 1e-300)  # Kish: they add up to the effective number
    launches = Trials(
        Situation.at_launch(ahead), outcomes, weights * np.where(is_final, 1, _EARLY_WEIGHT), cascades, is_final
    )
    running = Trials(
        Situation(total, doubt, seen, due, ahead, 0 * ahead), outcomes, weights * _RUNNING_WEIGHT, cascades, is_final
    )
    return launches.take(counted & (is_launch > 0)), running.take(counted)


def _recency(starts: FloatArray) -> FloatArray:
    """The shape of outcomes drifts too, even where their level does not. A cascade without a date is one of today."""
    dates = np.sort(starts[np.isfinite(starts)])
    later = len(dates) - np.searchsorted(dates, starts, side="right")
    return np.asarray(0.5 ** (later / (_MEMORY * len(starts) + _LEAST_MEMORY)))


def _sample(table: CascadeTable, held: BoolArray, weights: FloatArray, rng: np.random.Generator) -> BoolArray:
    """Cascades in a random order that favours recent ones, until there are enough of them or of their sets."""
    candidates = np.flatnonzero(held & (table.windows > 0))
    order = candidates[np.argsort(rng.random(len(candidates)) / weights[candidates])][:_MOST_CASCADES]
    firsts = np.sort(np.unique(table.set_of[order], return_index=True)[1])
    chosen = np.zeros(table.n_cascades, dtype=bool)
    chosen[order[: firsts[_MOST_SETS] if len(firsts) > _MOST_SETS else None]] = True
    return chosen


class _Records:
    """What the chosen cascades brought, and when one may look at them."""

    def __init__(self, data: Binned, chosen: BoolArray) -> None:
        self.table, self.horizon, self._axis = data.table, data.horizon, data.axis
        events = data.table.events.take(chosen[data.table.events.cascade_of])
        self._events = events.take(np.argsort(events.cascade_of, kind="stable"))
        self._starts = np.searchsorted(self._events.cascade_of, np.arange(len(chosen) + 1))

    def looks(self, cascades: IndexArray, rng: np.random.Generator) -> FloatArray:
        """(n_cascades, n_windows + 1, 3): a window, a time after it, and the cascade's own window.

        The first window is the launch. The others lie one in each part of the axis, at the end of a bin.
        """
        axis, own = self._axis, self.table.windows[cascades, None]
        watched, shape = axis.position(own), (len(cascades), _N_WINDOWS + 1)
        windows = watched * np.maximum(np.arange(shape[1]) - rng.random(shape), 0) / _N_WINDOWS
        later = windows + (watched - windows) * rng.random(shape) ** 1.5
        begin = np.append(0, axis.bin_ends)[np.searchsorted(axis.edges, windows, side="right") - 1]
        end = axis.bin_ends[np.minimum(np.searchsorted(axis.edges[1:], later), len(axis.bin_ends) - 1)]
        return np.asarray(np.minimum(np.stack(np.broadcast_arrays(begin, end, own), axis=2), own[:, None]))

    def read(self, cascade: int, looks: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each look, its `cut_times` and then its two later times; and the sums by those."""
        own, events = slice(*self._starts[cascade : cascade + 2]), self._events
        times, periods = events.times[own], None
        if events.begins is not None and (events.begins[own] < times).any():
            whole = np.append(0, periods := times)[times.searchsorted(looks * (1 + 1e-12), side="right")]
            looks = np.where(looks < looks[:, -1:], whole, looks)
        asked = np.hstack([cut_times(looks[:, :1], periods).reshape(len(looks), -1), looks[:, 1:]])
        sums = np.arange(len(times) + 1.0) if events.weights is None else np.append(0, events.weights[own].cumsum())
        return asked, sums[times.searchsorted(asked * (1 + 1e-12), side="right")]


def _rows(
    records: _Records,
    cascades: IndexArray,
    mixture: Mixture,
    marginals: Marginals,
    rng: np.random.Generator,
    progress: Progress,
) -> Iterator[FloatArray]:
    """Rows of: cascade, total, doubt, is a launch, is final, ahead, outcome, and what was seen and due by each cut."""
    table, effects, design = records.table, mixture.effects, records.table.design
    read = [records.read(*each) for each in zip(cascades.tolist(), records.looks(cascades, rng), strict=True)]
    times, seen = (np.array(arrays) for arrays in zip(*read, strict=True))
    due, totals, doses = np.zeros_like(times), np.zeros(len(cascades)), effects.doses(design)
    sets, firsts = np.unique(table.set_of[cascades], return_index=True)
    for set, own in zip(sets.tolist(), map(slice, firsts, [*firsts[1:], None]), strict=True):
        progress(own.start / len(cascades))
        distinct, place = np.unique(np.append(times[own], records.horizon), return_inverse=True)
        means = (mixture.function.curve(design.activation(set, doses), distinct) + effects.baseline * distinct)[place]
        due[own], totals[own] = means[:-1].reshape(times[own].shape), means[-1]
    dosed, reach = design.weighted(doses), marginals.reach
    doubts = (
        dosed.power(2) @ marginals.variances[:, -1] / (dosed @ reach + effects.baseline * records.horizon + TINY) ** 2
    )
    spreads = np.sqrt(doubts[table.set_of[cascades]] + marginals.fitting.fit.level.variance).tolist()
    doubts = np.array([relative_variance(1, high - low) for low, high in (gamma_bounds(1, each) for each in spreads)])
    due *= table.levels[cascades, None, None]
    begun = times[:, :, len(CUTS) - 1, None] > 0  # at launch, even a response at time 0 is still to come
    sums, dues = ((each[:, :, :-2] * begun).reshape(*begun.shape[:2], 3, -1) for each in (seen, due))
    pasts = seen_at_cuts(sums, dues), dues[:, :, 0]
    fixed = np.repeat(np.column_stack([cascades, totals * table.levels[cascades], doubts]), _N_WINDOWS + 1, axis=0)
    is_launch = np.tile(np.arange(_N_WINDOWS + 1) == 0, len(cascades))
    for later in (-2, -1):
        gains = [(each[:, :, later] - past[:, :, -1]).ravel() for each, past in ((due, pasts[1]), (seen, pasts[0]))]
        flags = is_launch, np.full(len(fixed), later == -1)
        yield np.column_stack([fixed, *flags, *gains, *(past.reshape(-1, len(CUTS)) for past in pasts)])
