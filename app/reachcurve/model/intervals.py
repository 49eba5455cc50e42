"""90% intervals for a set's expected events.

At a few checkpoints, the variance adds up the sources' own and that of the overlap, and the bounds are quantiles of
a gamma distribution. In between they follow the curve, so they never fall.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv

from reachcurve.arrays import BoolArray, FloatArray, IndexArray

_SPREADS = np.concatenate([[0.0], np.geomspace(1e-3, 2, 200)])  # standard deviation over mean
_LOWER, _UPPER = (np.append(1, gammaincinv(_SPREADS[1:] ** -2, q) * _SPREADS[1:] ** 2) for q in (0.05, 0.95))
_UPPER = np.maximum.accumulate(_UPPER)
# Past the table's end a gamma's upper quantile would shrink again, which more doubt must not do.
_SLOPES = [
    np.append(np.diff(y) / np.diff(_SPREADS), end) for y, end in ((_LOWER, 0), (_UPPER, _UPPER[-1] / _SPREADS[-1]))
]
_STARTS: list[float] = _SPREADS.tolist()
_PIECES: list[list[float]] = np.column_stack([_SPREADS, _LOWER, _UPPER, *_SLOPES]).tolist()
UNLINKED_DOUBT = 0.6
_LEAST_GROWTH, _MOST_GROWTH = 0.4, 2.0  # past the horizon, as multiples of the extension
_NOBODY = 1e-30  # keeps ratios to a reach of 0, and their squares, finite
_UNFORESEEN = 0.05  # of the upper bound, for each further horizon: responses may resume


@dataclass(frozen=True, eq=False)
class Intervals:
    """Arrays have a row for each source, and a last one for a typical source."""

    times: FloatArray  # the checkpoints; the last is the longest that any cascade was watched, up to the horizon
    alone: FloatArray  # (n_rows, n_checkpoints): the model's reach alone
    deviations: FloatArray  # (n_rows, n_checkpoints): and its standard deviation
    team: IndexArray  # sources known mostly from one combined set: their sum is surer than each of them; else -1
    correlations: FloatArray  # (n_teams,), at most 0
    least_upper: FloatArray  # (n_rows, n_checkpoints): for a source that never brought an event, or may hide in sets
    doubt: FloatArray  # (n_rows,): the standard deviation of the logarithm of how strongly it overlaps others
    unknowable: BoolArray  # (n_rows,): nothing shows its overlap, so a set may reach no more than its largest member
    ceiling: float  # the population, or infinite

    def bounds(
        self, sources: IndexArray, times: FloatArray, curve: FloatArray, at_checkpoints: FloatArray, extended: bool
    ) -> tuple[FloatArray, FloatArray]:
        if len(sources) == 0:
            return curve, curve
        rows, knots = sources.tolist(), at_checkpoints.tolist()
        low = high = 0.0
        both = [0j]  # as complex numbers, so that one interpolation serves the two
        for least, most in self._at_checkpoints(sources, rows, knots):
            low, high = max(low, least), max(high, most)
            both.append(complex(low, high))
        followed = np.interp(curve, np.array([0.0, *knots]), np.array(both))
        lower, upper = followed.real, followed.imag
        if not self._with_least_upper.isdisjoint(rows):
            floor = self.least_upper[sources].max(axis=0)
            upper = np.maximum(upper, np.interp(times, np.append(0, self.times), np.append(0, floor)))
        if times[times.argmax()] > (horizon := self.times[-1]):
            grown = np.maximum(curve / max(knots[-1], 1e-300) - 1, 0)
            later = np.minimum(np.maximum(times / max(horizon, 1e-300) - 1, 0), 1e100) if horizon else 0
            lower *= 1 + _LEAST_GROWTH * grown
            upper *= 1 + _MOST_GROWTH * grown + (_UNFORESEEN if extended else 1) * later
        if self.ceiling < math.inf:
            upper = np.minimum(upper, self.ceiling)
        return np.minimum(lower, curve), np.maximum(upper, curve)

    def _at_checkpoints(
        self, sources: IndexArray, rows: list[int], knots: list[float]
    ) -> Iterator[tuple[float, float]]:
        """In plain floats: on four numbers, NumPy's calls would take most of a query's time."""
        members = self._summands.take(sources, 0)
        totals, variances = np.add.reduce(members).tolist()
        if len(rows) == 1:
            for reach, variance in zip(knots, variances, strict=True):
                yield _quantiles(reach + _NOBODY, math.sqrt(variance) / (reach + _NOBODY))
            return
        teams = [team for team in self.team.take(sources).tolist() if team >= 0]
        if len(set(teams)) < len(teams):
            variances = np.maximum(variances + self._within_teams(sources), 0).tolist()
        doubt = max(self.doubt.take(sources).tolist())
        floors = self._lower_alone[rows[members[:, 0, -1].argmax()]].tolist()  # no overlap takes a set below a member
        apart = self._unknown_overlap(sources) if self._any_unknowable else None
        for index, (knot, total, variance) in enumerate(zip(knots, totals, variances, strict=True)):
            reach = knot + _NOBODY
            total = max(total, reach)
            # The fuller the audience, the less a set's reach moves with any one source, or with the overlap.
            kept, own = reach / total, math.sqrt(variance) / total
            low, high = _quantiles(reach, math.sqrt(own * own * kept + (doubt * (1 - kept)) ** 2))
            as_if_apart = _quantiles(total, own)[1]
            if apart:
                low, high = low * min(max(apart[0][index], apart[1][index] * kept) / reach, 1), as_if_apart
            yield max(low, floors[index]), min(high, as_if_apart)

    def _within_teams(self, sources: IndexArray) -> FloatArray:
        sources = sources[self.team[sources] >= 0]
        teams, deviations = self.team[sources], self.deviations[sources]
        found, team_of = np.unique(teams, return_inverse=True)
        sums = np.zeros((len(found), deviations.shape[1]))
        np.add.at(sums, team_of, deviations)
        return np.asarray(self.correlations[found] @ sums**2 - self.correlations[teams] @ deviations**2)

    def _unknown_overlap(self, sources: IndexArray) -> tuple[list[float], list[float]] | None:
        """The largest of the members whose overlap nothing shows, and the sum of some whose overlap is known."""
        alone, free, teams = self.alone[sources], self.unknowable[sources], self.team[sources]
        if not free.any():
            return None
        together = (teams == teams[alone[:, -1].argmax()]) & (teams >= 0)
        return alone[free].max(axis=0).tolist(), np.maximum(~free @ alone, together @ alone).tolist()

    @cached_property
    def _summands(self) -> FloatArray:
        return np.stack([self.alone, self.deviations**2], axis=1)

    @cached_property
    def _lower_alone(self) -> FloatArray:
        return np.asarray(self.alone * np.interp(self.deviations / (self.alone + _NOBODY), _SPREADS, _LOWER))

    @cached_property
    def _with_least_upper(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.least_upper.any(axis=1)).tolist())

    @cached_property
    def _any_unknowable(self) -> bool:
        return bool(self.unknowable.any())


def _quantiles(reach: float, spread: float) -> tuple[float, float]:
    start, low, high, low_slope, high_slope = _PIECES[bisect_right(_STARTS, spread) - 1]
    return reach * (low + low_slope * (spread - start)), reach * (high + high_slope * (spread - start))
