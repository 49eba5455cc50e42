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

    times: FloatArray  # the checkpoints; the last is the horizon
    alone: FloatArray  # (n_rows, n_checkpoints): the model's reach alone
    deviations: FloatArray  # (n_rows, n_checkpoints): and its standard deviation
    team: IndexArray  # sources known mostly from one combined set: their sum is surer than each of them; else -1
    correlations: FloatArray  # (n_teams,), at most 0
    unheard: FloatArray  # (n_rows,): the least upper bound, for a source that never brought an event
    doubt: FloatArray  # (n_rows,): the standard deviation of the overlap with this source, as a share of it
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
        if self._any_unheard and (least := self.unheard[sources].max()):
            upper = np.maximum(upper, least * np.where(times >= self.times[0], 1, times / max(self.times[0], 1e-300)))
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
            return reach * np.interp(spread, _SPREADS, _LOWER), _upper(reach, spread)
        if len(self.correlations):
            variance = np.maximum(variance + self._within_teams(sources, deviations), 0)
        alone = self.alone[sources]
        total = np.maximum(alone.sum(axis=0), reach)
        spread = np.sqrt(variance / total / total + (self.doubt[sources].max() * (total / reach - 1)) ** 2)
        low = reach * np.interp(spread, _SPREADS, _LOWER)
        if self._any_unknowable and (free := self.unknowable[sources]).any():
            sure = np.maximum(alone[free].max(axis=0), alone[~free].sum(axis=0) * reach / total)
            low *= np.minimum(sure / reach, 1)
        return low, np.minimum(_upper(reach, spread), _upper(total, np.sqrt(variance) / total))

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
    def _any_unheard(self) -> bool:
        return bool(self.unheard.any())

    @cached_property
    def _any_unknowable(self) -> bool:
        return bool(self.unknowable.any())


_ZERO = np.zeros(1)


def _upper(reach: FloatArray, spread: FloatArray) -> FloatArray:
    """Past the table's end a gamma's quantile would shrink again, which more doubt must not do."""
    return np.asarray(reach * np.interp(spread, _SPREADS, _UPPER) * np.maximum(spread / _SPREADS[-1], 1))
