"""Held-out cascades as forecasts to learn from: each before launch and at a few windows, for a few later times."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.candidates.interface import Fit
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.progress import Progress
from reachcurve.learning.selection.cross_validation import CrossValidation
from reachcurve.model.blend import Blend
from reachcurve.model.intervals import Intervals
from reachcurve.model.outcomes import CUTS, TINY, Situation, cumulative_at, relative_variance, stretch_ends, stretches
from reachcurve.model.report import Baseline

_MOST_CASCADES, _MOST_SETS = 3000, 1500  # a set costs a query
_N_WINDOWS = 3  # for each cascade, beside its launch
_MEMORY, _LEAST_MEMORY = 0.2, 30  # weights halve over this share of the cascades, and so many more
_TRIALS_A_CASCADE = 2.0  # the trials of one cascade share its luck, and tell about as much as this many apart


@dataclass(frozen=True, eq=False)
class Trials:
    """Arrays have an entry for each trial."""

    at: Situation
    outcomes: FloatArray  # what came in the time ahead
    weights: FloatArray
    cascades: IndexArray

    def take(self, chosen: BoolArray) -> Trials:
        at = Situation(*(getattr(self.at, field.name)[chosen] for field in fields(Situation)))
        return Trials(at, self.outcomes[chosen], self.weights[chosen], self.cascades[chosen])


@dataclass(frozen=True, eq=False)
class FinalDoubt:
    """The final model's, which lends each fold the doubt that is not about its sources."""

    intervals: Intervals
    baseline: Baseline | None
    noise: float  # as in `Marginals.with_noise`


def held_out_trials(
    data: Binned,
    validation: CrossValidation | None,
    shares: FloatArray,
    final: FinalDoubt,
    forgets: bool,
    progress: Progress,
) -> Trials:
    """With `forgets`, old cascades count for less even if the fit gave them full weight."""
    rng, table = np.random.default_rng(0), data.table
    recency = np.minimum(table.recency, _recency(table.starts)) if forgets else table.recency
    rows = [np.zeros((0, 2 * len(CUTS) + 5))]
    if validation is not None:
        chosen = _sample(table, np.any(validation.folds.held, axis=0), recency, rng)
        levels = np.ones(table.n_cascades) if validation.folds.split == "date" else table.levels
        records = _Records(data, chosen)
        folds, parts = validation.folds.held, progress.split(*[1] * len(validation.fits))
        for held, fits, marginals, part in zip(folds, validation.fits, validation.marginals, parts, strict=True):
            if marginals is not None:
                fold = _Fold.of(table, fits, shares, marginals.with_noise(final.noise), final)
                rows.extend(fold.rows(records, np.flatnonzero(held & chosen), levels, rng, part))
    found = np.vstack(rows)
    cascades, total, doubt, ahead, outcomes = found[:, :5].T
    seen, due = map(stretches, np.hsplit(found[:, 5:], 2))
    cascades = cascades.astype(np.int64)
    recency = recency[cascades]
    effective = recency.sum() / max((recency**2).sum(), 1e-300)  # Kish: the weights add up to the effective number
    weights = recency * effective * _TRIALS_A_CASCADE / (2 * (_N_WINDOWS + 1))
    widths = table.design.widths[table.set_of[cascades]].astype(np.float64)
    at = Situation(total, doubt, widths, seen, due, ahead, extended=np.zeros_like(ahead))
    return Trials(at, outcomes, weights, cascades).take(ahead > 1e3 * TINY)


def _recency(starts: FloatArray) -> FloatArray:
    """The shape of outcomes drifts too, even where their level does not. A cascade without a date is one of today."""
    dates = np.sort(starts[np.isfinite(starts)])
    later = len(dates) - np.searchsorted(dates, starts, side="right")
    return np.asarray(0.5 ** (later / (_MEMORY * len(starts) + _LEAST_MEMORY)))


def _sample(table: CascadeTable, held: BoolArray, recency: FloatArray, rng: np.random.Generator) -> BoolArray:
    """Cascades in a random order that favours recent ones, until there are enough of them or of their sets."""
    candidates = np.flatnonzero(held)
    order = candidates[np.argsort(rng.random(len(candidates)) / recency[candidates])][:_MOST_CASCADES]
    firsts = np.sort(np.unique(table.set_of[order], return_index=True)[1])
    chosen = np.zeros(table.n_cascades, dtype=bool)
    chosen[order[: firsts[_MOST_SETS] if len(firsts) > _MOST_SETS else None]] = True
    return chosen


class _Records:
    """What the chosen cascades brought, and when one may look at them."""

    def __init__(self, data: Binned, chosen: BoolArray) -> None:
        self.table, self._axis = data.table, data.axis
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
        """For each look, the ends of the window's stretches and then its two later times; and the sums by those."""
        events = self._events.take(slice(*self._starts[cascade : cascade + 2]))
        times, periods = events.times, None
        if events.begins is not None and (events.begins < times).any():
            periods, last = times, looks[:, -1:]
            looks = np.where(looks < last, cumulative_at(times, np.append(0, times), looks), last)
        asked = np.hstack([stretch_ends(looks[:, :1], periods), looks[:, 1:]])
        sums = np.arange(len(times) + 1.0) if events.weights is None else np.append(0, events.weights.cumsum())
        return asked, cumulative_at(times, sums, asked)


@dataclass(frozen=True, eq=False)
class _Fold:
    """The blend as it was fitted without one fold, with its doubt at the horizon."""

    function: Blend
    baseline: float
    doses: FloatArray | None
    intervals: Intervals
    baseline_width: float  # of the 90% interval of its rate

    @classmethod
    def of(
        cls,
        table: CascadeTable,
        fits: list[Fit],
        shares: FloatArray,
        marginals: Marginals,
        final: FinalDoubt,
    ) -> _Fold:
        used = [(fit, float(share)) for fit, share in zip(fits, shares, strict=True) if share]
        function = Blend(tuple(fit.component.scaled(share) for fit, share in used))
        effects = Effects.average([fit.effects for fit, _ in used], [share for _, share in used])
        alone = function.alone(np.array([len(function.axis.bin_ends)]))
        intervals = replace(
            final.intervals,
            times=final.intervals.times[-1:],
            alone=alone,
            deviations=np.sqrt(marginals.variances[:, -1:]),
            least_upper=np.zeros_like(alone),
            ceiling=np.inf,
            shared=marginals.shared_errors or final.intervals.shared,
        )
        width = (final.baseline.upper - final.baseline.lower) / table.worth if final.baseline else 0.0
        return cls(function, effects.baseline, effects.doses(table.design), intervals, width)

    def rows(
        self, records: _Records, cascades: IndexArray, levels: FloatArray, rng: np.random.Generator, progress: Progress
    ) -> Iterator[FloatArray]:
        """Rows of: cascade, total, doubt, ahead, outcome, what was seen by each cut, and what was due."""
        if len(cascades) == 0:
            return
        table, horizon = records.table, self.intervals.times
        read = [records.read(*each) for each in zip(cascades.tolist(), records.looks(cascades, rng), strict=True)]
        times, seen = (np.array(arrays) for arrays in zip(*read, strict=True))
        due, totals, doubts = np.zeros_like(times), np.zeros(len(cascades)), np.zeros(len(cascades))
        sets, firsts = np.unique(table.set_of[cascades], return_index=True)
        for set, own in zip(sets.tolist(), map(slice, firsts, [*firsts[1:], None]), strict=True):
            progress(own.start / len(cascades))
            activation = table.design.activation(set, self.doses)
            distinct, place = np.unique(np.append(times[own], horizon), return_inverse=True)
            added = self.function.curve(activation, distinct)[place]
            lower, upper = self.intervals.bounds(activation, horizon, added[-1:], added[-1:], False)
            due[own] = added[:-1].reshape(times[own].shape) + self.baseline * times[own]
            totals[own] = total = added[-1] + self.baseline * horizon[0]
            doubts[own] = relative_variance(total, upper[0] - lower[0], self.baseline_width * horizon[0])
        due *= levels[cascades, None, None]
        now = len(CUTS) - 1
        begun = times[:, :, now : now + 1] > 0  # at launch, even a response at time 0 is still to come
        seen[:, :, : now + 1] *= begun
        due[:, :, : now + 1] *= begun
        own_columns = np.column_stack([cascades, totals * levels[cascades], doubts])
        for later in (now + 1, now + 2):
            gains = [(sums[:, :, later] - sums[:, :, now]).ravel() for sums in (due, seen)]
            pasts = [sums[:, :, : now + 1].reshape(-1, now + 1) for sums in (seen, due)]
            yield np.column_stack([np.repeat(own_columns, times.shape[1], axis=0), *gains, *pasts])
