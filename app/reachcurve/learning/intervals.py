"""90% intervals for a set's expected events.

At a few checkpoints, the variance adds up the sources' own and that of the overlap, and the bounds are quantiles of
a gamma distribution. In between they follow the curve, so they never fall.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv

from reachcurve.learning.arrays import BoolArray, FloatArray, IndexArray

_SPREADS = np.concatenate([[0.0], np.geomspace(1e-3, 2, 200)])  # standard deviation over mean
_LOWER, _UPPER = (np.append(1, gammaincinv(_SPREADS[1:] ** -2, q) * _SPREADS[1:] ** 2) for q in (0.05, 0.95))
_UPPER = np.maximum.accumulate(_UPPER)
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
        low, high = self._at_checkpoints(sources, at_checkpoints)
        knots = np.concatenate((_ZERO, at_checkpoints))
        lower = np.interp(curve, knots, np.concatenate((_ZERO, np.maximum.accumulate(low))))
        upper = np.interp(curve, knots, np.concatenate((_ZERO, np.maximum.accumulate(high))))
        if self._any_least_upper and (least := self.least_upper[sources].max(axis=0)).any():
            upper = np.maximum(upper, np.interp(times, np.append(0, self.times), np.append(0, least)))
        if times.max() > (horizon := self.times[-1]):
            grown = np.maximum(curve / max(at_checkpoints[-1], 1e-300) - 1, 0)
            later = np.minimum(np.maximum(times / max(horizon, 1e-300) - 1, 0), 1e100) if horizon else 0
            lower *= 1 + _LEAST_GROWTH * grown
            upper *= 1 + _MOST_GROWTH * grown + (_UNFORESEEN if extended else 1) * later
        return np.minimum(lower, curve), np.maximum(np.minimum(upper, self.ceiling), curve)

    def _at_checkpoints(self, sources: IndexArray, reach: FloatArray) -> tuple[FloatArray, FloatArray]:
        deviations, reach = self.deviations[sources], reach + _NOBODY
        variance = (deviations * deviations).sum(axis=0)
        if len(sources) == 1:
            spread = np.sqrt(variance) / reach
            return _lower(reach, spread), _upper(reach, spread)
        if len(self.correlations):
            variance = np.maximum(variance + self._within_teams(sources, deviations), 0)
        alone = self.alone[sources]
        total = np.maximum(alone.sum(axis=0), reach)
        # The fuller the audience, the less a set's reach moves with any one source, or with the overlap.
        kept = reach / total
        spread = np.sqrt(variance / total / total * kept + (self.doubt[sources].max() * (1 - kept)) ** 2)
        low, as_if_apart = _lower(reach, spread), _upper(total, np.sqrt(variance) / total)
        high = np.minimum(_upper(reach, spread), as_if_apart)
        if self._any_unknowable and (free := self.unknowable[sources]).any():
            sure = np.maximum(alone[free].max(axis=0), alone[~free].sum(axis=0) * kept)
            if len(self.correlations) and (team := self.team[sources[alone[:, -1].argmax()]]) >= 0:
                sure = np.maximum(sure, alone[self.team[sources] == team].sum(axis=0) * kept)  # they were seen together
            low, high = low * np.minimum(sure / reach, 1), as_if_apart
        largest = alone[:, -1].argmax()  # no overlap takes a set below one of its members
        return np.maximum(low, _lower(alone[largest], deviations[largest] / (alone[largest] + _NOBODY))), high

    def _within_teams(self, sources: IndexArray, deviations: FloatArray) -> FloatArray | float:
        teams = self.team[sources]
        listed = [team for team in teams.tolist() if team >= 0]
        if len(set(listed)) == len(listed):
            return 0.0
        found, team_of = np.unique(teams[teams >= 0], return_inverse=True)
        sums = np.zeros((len(found), deviations.shape[1]))
        np.add.at(sums, team_of, deviations[teams >= 0])
        return np.asarray(self.correlations[found] @ sums**2 - self.correlations[listed] @ deviations[teams >= 0] ** 2)

    @cached_property
    def _any_least_upper(self) -> bool:
        return bool(self.least_upper.any())

    @cached_property
    def _any_unknowable(self) -> bool:
        return bool(self.unknowable.any())


_ZERO = np.zeros(1)


def _lower(reach: FloatArray, spread: FloatArray) -> FloatArray:
    return np.asarray(reach * np.interp(spread, _SPREADS, _LOWER))


def _upper(reach: FloatArray, spread: FloatArray) -> FloatArray:
    """Past the table's end a gamma's quantile would shrink again, which more doubt must not do."""
    return np.asarray(reach * np.interp(spread, _SPREADS, _UPPER) * np.maximum(spread / _SPREADS[-1], 1))
