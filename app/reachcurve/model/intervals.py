"""90% intervals for a set's expected events.

At a few checkpoints, with R the set's reach, T the sum of its sources' reach alone and V the variance of that sum:

    (sd / R)^2 = V / T^2 * (R / T)^2 + (overlap_deviation * (1 - R / T))^2

The bounds are quantiles of a gamma distribution with that mean and sd, which is shifted where a few doubtful sources
stand beside sure ones. Between checkpoints they follow the curve.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.model.component import Activation

Z_90 = 1.6449  # standard deviations to the end of a 90% interval

_MOST_SPREAD = 2.0  # standard deviation over mean
_SPREADS = np.concatenate([[0.0], np.geomspace(1e-3, _MOST_SPREAD, 200)])
_LOWER, _UPPER = (np.append(1, gammaincinv(_SPREADS[1:] ** -2, q) * _SPREADS[1:] ** 2) for q in (0.05, 0.95))
_UPPER = np.maximum.accumulate(_UPPER)
# Past the table's end a gamma's upper quantile would shrink again, which more variance must not do.
_SLOPES = [
    np.append(np.diff(y) / np.diff(_SPREADS), end) for y, end in ((_LOWER, 0), (_UPPER, _UPPER[-1] / _SPREADS[-1]))
]
_STARTS: list[float] = _SPREADS.tolist()
_PIECES: list[list[float]] = np.column_stack([_SPREADS, _LOWER, _UPPER, *_SLOPES]).tolist()
_LEAST_GROWTH, _MOST_GROWTH = 0.4, 2.0  # past the horizon, as multiples of the extension
_NOBODY = 1e-30  # keeps ratios to a reach of 0, and their squares, finite


@dataclass(frozen=True, eq=False)
class SharedErrors:
    """What the sources' errors have in common. The error of log(reach of source s at dose d) is

    (level[s] + log(d) * slope[s]) . z + log(d) * own_slope[s] * z_s,    all z standard normal
    """

    level: FloatArray  # (n_rows, n_factors)
    slope: FloatArray  # (n_rows, n_factors)
    own_slope: FloatArray  # (n_rows,)

    def variances(self, activation: Activation, reach: FloatArray) -> FloatArray:
        """Of the sum of `reach`, which has shape (n_sources, n_checkpoints)."""
        rows = activation.rows
        if activation.doses is None:
            return np.asarray(np.add.reduce(np.square(self.level.take(rows, 0).T.dot(reach))))
        logs = np.log(activation.doses)[:, None]
        shared = reach.T @ (self.level[rows] + logs * self.slope[rows])
        return np.asarray((shared**2).sum(axis=1) + ((reach * logs * self.own_slope[rows, None]) ** 2).sum(axis=0))


@dataclass(frozen=True, eq=False)
class Intervals:
    """Arrays have a row for each source, and a last one for a typical source."""

    times: FloatArray  # the checkpoints; the last is the longest that any cascade was watched, up to the horizon
    alone: FloatArray  # (n_rows, n_checkpoints): the model's reach alone
    deviations: FloatArray  # (n_rows, n_checkpoints): and its standard deviation
    group: IndexArray  # sources known mostly from one combined set: their sum is surer than each of them; else -1
    correlations: FloatArray  # (n_groups,), at most 0
    least_upper: FloatArray  # (n_rows, n_checkpoints): for a source that never brought an event, or may hide in sets
    overlap_deviation: FloatArray  # (n_rows,): of the logarithm of how strongly it overlaps others
    overlap_unknown: BoolArray  # (n_rows,): nothing shows it, so a set may reach no more than its largest member
    ceiling: float  # the population, or infinite
    shared: SharedErrors | None = None

    def bounds(
        self, activation: Activation, times: FloatArray, curve: FloatArray, at_checkpoints: FloatArray, resuming: float
    ) -> tuple[FloatArray, FloatArray]:
        """The doses must be above 0. Each further horizon adds the share `resuming` to the upper bound."""
        if len(activation.rows) == 0:
            return curve, curve
        knots, lows, highs = at_checkpoints.tolist(), [0.0], [0.0]
        for low, high in self._at_checkpoints(activation, knots):
            lows.append(max(lows[-1], low))
            highs.append(max(highs[-1], high))
        reached = np.array([0.0, *knots])
        lower, upper = np.interp(curve, reached, np.array(lows)), np.interp(curve, reached, np.array(highs))
        if not self._with_least_upper.isdisjoint(activation.rows.tolist()):
            floor = self._as_run(self.least_upper, activation).max(axis=0)
            upper = np.maximum(upper, np.interp(times, np.append(0, self.times), np.append(0, floor)))
        if times[times.argmax()] > (horizon := self.times[-1]):
            grown = np.maximum(curve / max(knots[-1], 1e-300) - 1, 0)
            later = np.minimum(np.maximum(times / max(horizon, 1e-300) - 1, 0), 1e100) if horizon else 0
            lower *= 1 + _LEAST_GROWTH * grown
            upper *= 1 + _MOST_GROWTH * grown + resuming * later
        if self.ceiling < math.inf:
            upper = np.minimum(upper, self.ceiling)
        return np.minimum(lower, curve), np.maximum(upper, curve)

    def thinned(self, shares: FloatArray) -> Intervals:
        scaled = {name: getattr(self, name) * shares[:, None] for name in ("alone", "deviations", "least_upper")}
        return replace(self, **scaled)

    def _as_run(self, of_rows: FloatArray, activation: Activation) -> FloatArray:
        """Values at the checkpoints, for each source at its dose and delay. Shape (n_sources, n_checkpoints)."""
        values = of_rows.take(activation.rows, 0)
        if activation.delays is not None:
            places = np.interp(activation.own_times(self.times), np.append(0, self.times), range(len(self.times) + 1))
            weights = np.maximum(1 - np.abs(places[:, :, None] - np.arange(1, len(self.times) + 1)), 0)
            values = np.einsum("sc,stc->st", values, weights)
        return values if activation.doses is None else values * activation.doses[:, None]

    def _at_checkpoints(self, activation: Activation, knots: list[float]) -> Iterator[tuple[float, float]]:
        """In plain floats: on four numbers, NumPy's calls would take most of a query's time."""
        rows, doses, delays = activation.rows, activation.doses, activation.delays
        as_usual = (doses is None or (doses == 1).all()) and (delays is None or not delays.any())
        alone, deviations = self._as_run(self.alone, activation), self._as_run(self.deviations, activation)
        squares = deviations * deviations
        summed = np.add.reduce(squares)
        common = 0.0 if self.shared is None else self.shared.variances(activation, alone)
        if len(rows) == 1:
            for reach, own, variance in zip(
                knots, (knots if as_usual else alone[0]), (summed + common).tolist(), strict=True
            ):
                yield gamma_bounds(reach + _NOBODY, math.sqrt(variance) / (own + _NOBODY))
            return
        groups = [group for group in self.group.take(rows).tolist() if group >= 0]
        whole = summed + common
        if len(set(groups)) < len(groups):
            whole = np.maximum(summed + self._within_groups(rows, deviations), 0) + common
        totals, overlap_deviation = np.add.reduce(alone).tolist(), max(self.overlap_deviation.take(rows).tolist())
        skews = np.add.reduce(squares * squares / (alone + _NOBODY)).tolist()
        # No overlap takes a set below any one member.
        floors = np.maximum.reduce(self._lowers.take(rows, 0)).tolist() if as_usual else [0.0] * len(knots)
        apart = self._unknown_overlap(rows, alone) if self._any_overlap_unknown else None
        for index, (knot, total, variance, skew) in enumerate(zip(knots, totals, whole.tolist(), skews, strict=True)):
            reach = knot + _NOBODY
            total = max(total, reach)
            # The fuller the audience, the less a set's reach moves with any one source, or with the overlap.
            kept, own = reach / total, math.sqrt(variance) / total
            spread = math.hypot(own * kept, overlap_deviation * (1 - kept))
            doubtful = min(max((spread / kept) ** 4 * total**3 / (skew + _NOBODY), spread / _MOST_SPREAD, _NOBODY), 1)
            low, high = (reach * (1 - doubtful) + bound for bound in gamma_bounds(reach * doubtful, spread / doubtful))
            as_if_apart = gamma_bounds(total, own)[1]
            if apart:
                low, high = low * min(max(apart[0][index], apart[1][index] * kept) / reach, 1), as_if_apart
            yield max(low, floors[index]), min(high, as_if_apart)

    def _within_groups(self, rows: IndexArray, deviations: FloatArray) -> FloatArray:
        grouped = self.group[rows] >= 0
        groups, deviations = self.group[rows[grouped]], deviations[grouped]
        found, group_of = np.unique(groups, return_inverse=True)
        sums = np.zeros((len(found), deviations.shape[1]))
        np.add.at(sums, group_of, deviations)
        return np.asarray(self.correlations[found] @ sums**2 - self.correlations[groups] @ deviations**2)

    def _unknown_overlap(self, rows: IndexArray, alone: FloatArray) -> tuple[list[float], list[float]] | None:
        """The largest of the members whose overlap nothing shows, and the sum of some whose overlap is known."""
        free, groups = self.overlap_unknown[rows], self.group[rows]
        if not free.any():
            return None
        together = (groups == groups[alone[:, -1].argmax()]) & (groups >= 0)
        return alone[free].max(axis=0).tolist(), np.maximum(~free @ alone, together @ alone).tolist()

    @cached_property
    def _lowers(self) -> FloatArray:
        variances = (self.deviations / (self.alone + _NOBODY)) ** 2
        if self.shared is not None:
            variances += (self.shared.level**2).sum(axis=1, keepdims=True)
        return np.asarray(self.alone * np.interp(np.sqrt(variances), _SPREADS, _LOWER))

    @cached_property
    def _with_least_upper(self) -> frozenset[int]:
        return frozenset(np.flatnonzero(self.least_upper.any(axis=1)).tolist())

    @cached_property
    def _any_overlap_unknown(self) -> bool:
        return bool(self.overlap_unknown.any())


def spread_of_hits(hits: float) -> float:
    """A few rare hits multiply every mean by `hits`. The interval reaches down to what the data says without them."""
    return 0.9 * (1 - 1 / hits)


def gamma_bounds(mean: float, spread: float) -> tuple[float, float]:
    """The 5% and 95% quantiles of a gamma distribution whose standard deviation is `spread` times its mean."""
    start, low, high, low_slope, high_slope = _PIECES[bisect_right(_STARTS, spread) - 1]
    return mean * (low + low_slope * (spread - start)), mean * (high + high_slope * (spread - start))
