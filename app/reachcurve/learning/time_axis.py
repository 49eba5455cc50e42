"""A rising warp of time onto [0, 1], and its bins.

The position of t is the share of a typical cascade's events that have come by t. Events are spread evenly on this
axis whatever the unit or the tail, so one bandwidth suits early and late times, and smoothing draws a source toward
the typical timing rather than into times at which nothing ever happens. Tied events take up a stretch of the axis,
which t crosses in one step.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reachcurve.learning.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.cascades import CascadeTable

N_BINS = 64
N_KNOTS = 1024
_CENSORING_ROUNDS = 200
_ROUNDING = 1e-12  # a time this close below a knot, as a share of it, has reached it: 0.1 * 3 is 0.3


@dataclass(frozen=True)
class TimeAxis:
    knots: FloatArray  # rising times
    before: FloatArray  # the position just before each knot
    after: FloatArray  # the position at it; the warp is linear from here to the next `before`
    bin_ends: FloatArray  # times; bins are closed on the right and never split a tie

    @classmethod
    def fit(cls, table: CascadeTable, n_bins: int = N_BINS) -> TimeAxis:
        if len(table.times) == 0:
            return cls(knots=np.zeros(1), before=np.zeros(1), after=np.ones(1), bin_ends=np.zeros(1))
        times, time_of = np.unique(table.times, return_inverse=True)
        after = np.cumsum(_typical_timing(table, times, time_of))
        after /= after[-1]
        before = np.concatenate([[0.0], after[:-1]])
        ends = _quantile_indices(before, after, n_bins)
        knots = np.union1d(np.append(ends, 0), _quantile_indices(before, after, N_KNOTS))
        return cls(times[knots], before[knots], after[knots], times[ends])

    @cached_property
    def edges(self) -> FloatArray:
        """Positions of the bins' edges, from 0 to 1."""
        return np.concatenate([[0.0], self.after[np.searchsorted(self.knots, self.bin_ends)]])

    def position(self, times: FloatArray) -> FloatArray:
        return np.interp(times, self._corners[0], self._corners[1], left=0.0)

    def locate(self, times: FloatArray) -> tuple[IndexArray, FloatArray]:
        """The bin that each time has come to, and the share of that bin that lies behind it."""
        places = np.interp(times, self._corners[0], self._corners[2], left=0.0)
        bins = np.minimum(places.astype(np.int64), len(self.bin_ends) - 1)
        return bins, places - bins

    @cached_property
    def _corners(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each knot twice, for its two sides: the times, their positions, and those counted in bins."""
        positions = np.column_stack([self.before, self.after]).ravel()
        places = np.interp(positions, self.edges, np.arange(len(self.edges)))
        return np.repeat(self.knots * (1 - _ROUNDING), 2), positions, places

    def bin_of(self, times: FloatArray) -> IndexArray:
        return np.searchsorted(self.bin_ends, times, side="left")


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
