"""Drift: how much less an old cascade counts, and the level of responses at each date.

    size of cascade i ~ level(start_i) * f(S_i),    weight of cascade i = 2^(-age_i / half_life)

The level is observed over expected responses, both smoothed over dates by a kernel with a half-life of its own, and
is 1 at the latest date. Each half-life is chosen by forecasting later cascades from earlier ones, with a shrunk mean
for each source standing in for the model. Without a gain there is none.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from scipy.special import chdtri

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import HalfLife, check_half_life
from reachcurve.learning.shrunk_mean import ShrunkMean
from reachcurve.learning.tweedie import USUAL_POWER, Tweedie
from reachcurve.model.background import Level

_FEWEST_CASCADES = 40  # with dates, for later ones to bear anything out
# Of the time axis. The latest cascades have the shortest windows, so any error in the timing would pass for a trend.
_LEAST_WATCHED = 0.75
_N_DATES = 64
_CUTS, _AHEAD = (0.4, 0.55, 0.7, 0.85), 0.15  # as shares of the dated cascades
_MEMORIES = (1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)  # the half-lives tried span these shares of the latest cascades
_MARGIN = 2.0  # standard errors of the gain in deviance, by which weights must win
_N_PERIODS, _SIGNIFICANCE = 6, 0.01  # of the test that the level has moved at all
_PRIOR_CASCADES = 2.0  # draw the level at each date toward the average
_LEAST_WEIGHT = 1e-6
_ROUNDS = 3


@dataclass(frozen=True)
class HalfLives:
    """In seconds, and infinite for none."""

    level: float = np.inf
    weight: float = np.inf


def _telling(data: Binned) -> BoolArray:
    """The dated cascades that were watched long enough to tell the level; or all dated ones, if those are too few."""
    dated = np.isfinite(data.table.starts)
    watched = dated & (data.watched() >= _LEAST_WATCHED)
    return np.asarray(watched if watched.sum() >= _FEWEST_CASCADES else dated)


def may_drift(data: Binned, half_life: HalfLife) -> bool:
    dates = data.table.starts[_telling(data)]
    if isinstance(half_life, timedelta):
        check_half_life(len(dates))
    enough = isinstance(half_life, timedelta) or (half_life is None and len(dates) >= _FEWEST_CASCADES)
    return enough and bool(np.ptp(dates) > 0 and data.counts.events.any())


class DriftModel:
    """`pilot` is each cascade's expected size, up to a factor for each source and one for each date."""

    def __init__(self, data: Binned, pilot: FloatArray) -> None:
        table = data.table
        self._starts, self._sizes, self._pilot = table.starts, table.sizes(), pilot
        self._dated, self._is_control = _telling(data), table.design.widths[table.set_of] == 0
        self._shrunk = ShrunkMean(table.design, table.set_of, self._sizes)
        self._strength = self._shrunk.strength(pilot)
        self._dates = np.unique(self._quantiles(np.linspace(0, 1, _N_DATES)))
        self._date_of = np.minimum(np.searchsorted(self._dates, table.starts), len(self._dates) - 1)

    def choose(self, half_life: HalfLife, progress: Progress) -> HalfLives:
        if isinstance(half_life, timedelta):
            return HalfLives(half_life.total_seconds(), half_life.total_seconds())
        tried = [float(span) for span in np.unique(self._dates[-1] - self._quantiles(1 - np.array(_MEMORIES))) if span]
        best = HalfLives()
        if self._level_has_moved():
            best = self._best(best, [HalfLives(span) for span in tried], 0.0, progress.part(0, 0.5))
        return self._best(best, [HalfLives(best.level, span) for span in tried], _MARGIN, progress.part(0.5, 1))

    def follow(self, half_lives: HalfLives) -> tuple[FloatArray, Level]:
        """Each cascade's weight, and the level. A cascade without a date counts as one of today."""
        weights, levels, _ = self._fit(half_lives, np.ones(len(self._sizes), dtype=bool), self._dates[-1])
        return weights, Level(self._dates, levels)

    def _level_has_moved(self) -> bool:
        """A chi-squared test on the residuals of a few periods. Forecasts alone would often follow noise."""
        residuals = (self._sizes - self._fit(HalfLives(), self._dated, self._dates[-1])[2])[self._dated]
        period_of = self._date_of[self._dated] * _N_PERIODS // len(self._dates)
        sums = sum_by(period_of, residuals - residuals.mean(), _N_PERIODS)
        variances = np.bincount(period_of, minlength=_N_PERIODS) * max(residuals.var(), 1e-3 * self._sizes.mean())
        return bool((sums**2 / np.maximum(variances, 1e-300)).sum() > chdtri(_N_PERIODS - 1, _SIGNIFICANCE))

    def _best(self, usual: HalfLives, others: list[HalfLives], margin: float, progress: Progress) -> HalfLives:
        """The longest memory that is within a standard error of the best one, if it beats the usual by the margin."""
        base, losses = self._losses(usual), []
        for number, half_lives in enumerate(others if len(base) > 1 else ()):
            progress(number / len(others))
            losses.append(self._losses(half_lives))

        def beats(one: FloatArray, other: FloatArray, errors: float) -> bool:
            gains = other - one
            return bool(gains.mean() > max(errors * gains.std() / np.sqrt(len(gains)), 1e-3 * base.mean() + 1e-9))

        best = min(losses, key=np.mean, default=base)
        kept = [
            h for h, loss in zip(others, losses, strict=False) if beats(loss, base, margin) and not beats(best, loss, 1)
        ]
        return kept[-1] if kept else usual

    def _losses(self, half_lives: HalfLives) -> FloatArray:
        """The deviances of the cascades after each cut, as forecast from those before it."""
        losses, cuts = [], np.array(_CUTS)
        for cut, end in zip(self._quantiles(cuts), self._quantiles(np.minimum(cuts + _AHEAD, 1)), strict=True):
            later = self._dated & (self._starts > cut) & (self._starts <= end)
            expected = self._fit(half_lives, self._starts <= cut, cut)[2][later] + 1e-3 * self._sizes.mean()
            losses.append(Tweedie(1.0, USUAL_POWER).half_deviance(self._sizes[later], expected))
        return np.concatenate(losses)

    def _fit(self, half_lives: HalfLives, known: BoolArray, now: float) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The weights, the level at each date, and every cascade's expected size at the level of `now`."""
        ages = np.fmax(now - self._starts, 0)
        weights, levels = np.maximum(0.5 ** (ages / half_lives.weight), _LEAST_WEIGHT), np.ones(len(self._dates))
        kernel = 0.5 ** (np.abs(np.minimum(self._dates, now)[:, None] - self._dates) / half_lives.level)
        counted, prior = known & self._dated, _PRIOR_CASCADES * self._sizes[known].mean() + 1e-9
        for round in range(_ROUNDS if half_lives.level < np.inf else 1):
            exposure = self._pilot * known * levels[self._date_of]
            rates = self._shrunk.rates(exposure * self._dated, self._strength, weights)
            if self._is_control.any():
                rates[self._is_control] = self._sizes @ known / max(exposure.sum(), 1e-300)
            if half_lives.level < np.inf and round < _ROUNDS - 1:
                seen, expected = (
                    sum_by(self._date_of, part * counted, len(levels)) for part in (self._sizes, self._pilot * rates)
                )
                levels = (kernel @ seen + prior * seen.sum() / max(expected.sum(), 1e-300) + 1e-9) / (
                    kernel @ expected + prior
                )
                levels /= levels[-1]
        return weights, levels, self._pilot * rates

    def _quantiles(self, shares: FloatArray) -> FloatArray:
        return np.asarray(np.quantile(self._starts[self._dated], shares, method="nearest"))


def plain_pilot(data: Binned) -> FloatArray:
    """The share of the axis that a cascade watched, times its width to the power that fits the sizes best."""
    sizes, watched = data.table.sizes(), data.watched() + 1e-9
    logs = np.log(data.table.design.widths[data.table.set_of])
    power = max(
        np.linspace(1, 0, 11), key=lambda p: p * sizes @ logs - sizes.sum() * np.log(watched @ np.exp(p * logs))
    )
    return np.asarray(watched * np.exp(power * logs))
