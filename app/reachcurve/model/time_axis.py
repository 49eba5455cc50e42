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

from reachcurve.arrays import FloatArray, IndexArray

_ROUNDING = 1e-12  # a time this close below a knot, as a share of it, has reached it: 0.1 * 3 is 0.3
_LONG = 0.02  # of the axis
_EARLY, _LATE = 7.0, 1.5  # responses fade far more often than they swell


@dataclass(frozen=True)
class TimeAxis:
    knots: FloatArray  # rising times
    before: FloatArray  # the position just before each knot
    after: FloatArray  # the position at it; the warp is linear from here to the next `before`
    bin_ends: FloatArray  # times; bins are closed on the right and never split a tie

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

    def leeway(self, times: FloatArray) -> tuple[FloatArray, FloatArray] | None:
        """An earlier and a later time for each, between which its share of the responses may lie. None if none differ.

        Of a long period only the sum is known, and its responses may have come early or late in it.
        """
        if self._long_periods is None:
            return None
        period = np.minimum(self.knots.searchsorted(times * (1 + _ROUNDING)), len(self.knots) - 1)
        begin, length, mass = self._long_periods[:, period]
        gone = np.clip((times - begin) / length, 0, 1)
        early, late = (
            times + length * (share - gone)
            for share in (gone ** (1 + _LATE * mass), 1 - (1 - gone) ** (1 + _EARLY * mass))
        )
        return (early, late) if (late - early > 1e-9 * length).any() else None

    @cached_property
    def _long_periods(self) -> FloatArray | None:
        """For the stretch before each knot: its start, its length and, if that is large, its share of the axis."""
        begins, masses = np.append(0, self.knots[:-1]), self.before - np.append(0, self.after[:-1])
        long = masses > _LONG
        return np.array([begins, np.maximum(self.knots - begins, 1e-300), masses * long]) if long.any() else None

    def bin_of(self, times: FloatArray) -> IndexArray:
        return np.searchsorted(self.bin_ends, times, side="left")
