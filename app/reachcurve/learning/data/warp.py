"""The time axis of a data set: quantiles of a typical cascade's events."""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.time_axis import TimeAxis

N_BINS = 64
N_KNOTS = 1024
_CENSORING_ROUNDS = 200


def fit_axis(table: CascadeTable, n_bins: int = N_BINS) -> TimeAxis:
    if len(table.times) == 0:
        return TimeAxis(knots=np.zeros(1), before=np.zeros(1), after=np.ones(1), bin_ends=np.zeros(1))
    times, time_of = np.unique(table.times, return_inverse=True)
    after = np.cumsum(_typical_timing(table, times, time_of))
    after /= after[-1]
    before = np.concatenate([[0.0], after[:-1]])
    ends = _quantile_indices(before, after, n_bins)
    knots = np.union1d(np.append(ends, 0), _quantile_indices(before, after, N_KNOTS))
    return TimeAxis(times[knots], before[knots], after[knots], times[ends])


def _typical_timing(table: CascadeTable, times: FloatArray, time_of: IndexArray) -> FloatArray:
    """The mass at each distinct time under: expected events = level of the set * mass, while a cascade is watched.

    A set weighs as the root of its events, so that a few huge ones do not take all the bins. Levels and masses are
    fitted in turn, since large cascades may be the ones that were cut short.
    """
    set_of_event = table.set_of[table.cascade_of]
    events = np.bincount(set_of_event, minlength=table.n_sets)
    weight = 1 / np.sqrt(np.maximum(events, 1))
    weighted_events = sum_by(time_of, weight[set_of_event], len(times))
    n_watched = np.searchsorted(times, table.windows, side="right")
    if (n_watched == len(times)).all():
        return weighted_events

    order = np.lexsort((n_watched, table.set_of))  # sums must not depend on the order of the input
    set_of, n_watched = table.set_of[order], n_watched[order]
    mass: FloatArray = weighted_events / weighted_events.sum()
    for _ in range(_CENSORING_ROUNDS):
        watched = sum_by(set_of, np.concatenate([[0.0], np.cumsum(mass)])[n_watched], table.n_sets)
        level = np.divide(events, watched, out=np.zeros(table.n_sets), where=watched > 0)
        leaving = sum_by(n_watched, (weight * level)[set_of], len(times) + 1)
        previous, mass = mass, weighted_events / np.cumsum(leaving[::-1])[::-1][1:]
        mass /= mass.sum()
        if np.abs(mass - previous).sum() < 1e-6:
            break
    return mass


def _quantile_indices(before: FloatArray, after: FloatArray, count: int) -> IndexArray:
    """Where to cut the distinct times into `count` equal shares. A tie as large as a share gets a part to itself."""
    cuts = np.searchsorted(after, np.arange(1, count) / count - 1e-9)
    large_ties = cuts[(after[cuts] - before[cuts] >= 1 / count) & (cuts > 0)]
    return np.unique(np.concatenate([cuts, large_ties - 1, [len(after) - 1]]))
