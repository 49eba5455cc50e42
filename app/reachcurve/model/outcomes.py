"""The law of what a campaign still brings, around the model's mean. docs/method.md has it in words.

    mean = pace * what the model expects of the time ahead
    variance = noise * mean + (luck + what is still unknown of the campaign's level) * mean^2

A gamma law with these two is the first guess. Its quantiles then move to where those of held-out campaigns lay.
All sizes are in fitted responses, as `Outcomes.worth` says.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import gammainccinv, ndtr, ndtri

from reachcurve.arrays import FloatArray

CUTS = np.array([1 / 16, 1 / 4, 1 / 2, 3 / 4, 1])  # shares of the window, at which its stretches end
FITTED_SCORES = ndtri([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])  # a score is the normal quantile of a level
_LOW_LEVELS = np.array([1e-6, 1e-4, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.375])
SCORES = ndtri(np.concatenate([_LOW_LEVELS, [0.5], 1 - _LOW_LEVELS[::-1]]))  # quantiles are linear in between
LOW, HIGH = 6, -7  # the places of the 5% and the 95% quantile
MOST_SCORE = 8.0
TINY = 1e-9  # responses

_MIDDLES = (CUTS + np.append(0, CUTS[:-1])) / 2
_EXTENSION_DOUBT = 0.5**2  # the relative variance of what a curve adds past the horizon
_MOST_GIVEN = 0.7  # of what the top twentieth has beyond its least
_MOST_DOUBT = 25.0
_LEAST_VARIANCE = 1e-12  # relative
_LOG_SPREADS = np.linspace(np.log(0.01), np.log(300), 70)  # standard deviation over mean
_TABLE_SCORES = np.linspace(-MOST_SCORE, MOST_SCORE, 97)


@dataclass(frozen=True, eq=False)
class Situation:
    """Campaigns at their windows. Arrays broadcast to one shape; `seen` and `due` add an axis of stretches."""

    total: FloatArray  # expected from the start to the horizon
    doubt: FloatArray  # the relative variance of that mean
    seen: FloatArray  # what came in each stretch of the window
    due: FloatArray  # what was expected in each
    ahead: FloatArray  # expected from the window to the time asked about
    extended: FloatArray  # of what is expected past the horizon, the share that is not the baseline

    @classmethod
    def at_launch(cls, means: FloatArray, least_total: float = 0.0) -> Situation:
        """Campaigns of which nothing is known but their means."""
        nothing = np.zeros((*means.shape, len(CUTS)))
        return cls(np.maximum(means, least_total), 0 * means, nothing, nothing, means, 0 * means)

    @cached_property
    def so_far(self) -> FloatArray:
        return np.asarray(self.seen.sum(axis=-1))

    @cached_property
    def due_so_far(self) -> FloatArray:
        return np.asarray(self.due.sum(axis=-1))

    @cached_property
    def rest(self) -> FloatArray:
        """Expected from the window to the horizon."""
        return np.maximum(self.total - self.due_so_far, TINY)

    @cached_property
    def elapsed(self) -> FloatArray:
        return np.minimum(self.due_so_far / (self.total + TINY), 1)

    @cached_property
    def nearness(self) -> FloatArray:
        """1 for a time just after the window, and 0 from the horizon on."""
        return 1 - np.sqrt(np.minimum(self.ahead / self.rest, 1))


@dataclass(frozen=True)
class Pace:
    """How a running campaign's own record changes its mean.

    ratio = (k + seen) / (k + due), where a response at a share u of the window counts u^momentum
    k = e^log_noise / (e^log_luck + doubt) + e^log_wait * total
    pace = ratio^(carry + carry_late * elapsed + carry_near * nearness) * e^(offset * due / (k + due))
    """

    momentum: float
    log_noise: float
    log_luck: float
    log_wait: float
    carry: float
    carry_late: float
    carry_near: float
    offset: float

    def record(self, at: Situation) -> tuple[FloatArray, FloatArray, FloatArray]:
        """k, and the weighted sums of what was seen and due."""
        weights = (_MIDDLES / _MIDDLES[-1]) ** self.momentum
        k = np.exp(self.log_noise) / (np.exp(self.log_luck) + at.doubt) + np.exp(self.log_wait) * at.total
        return k, at.seen @ weights, at.due @ weights

    def log(self, at: Situation) -> FloatArray:
        k, seen, due = self.record(at)
        carried = self.carry + self.carry_late * at.elapsed + self.carry_near * at.nearness
        return np.asarray(carried * np.log((k + seen) / (k + due)) + self.offset * due / (k + due))

    def unknown(self, at: Situation) -> FloatArray:
        """The share of the variance of a campaign's level that its record leaves."""
        k, seen, _ = self.record(at)
        return k / (k + seen)


@dataclass(frozen=True)
class Spread:
    """The variance of what is still to come, over its mean, is noise + relative * mean.

    noise = e^(log_noise + noise_late * elapsed + noise_near * nearness + noise_size * size)
    luck = e^(log_luck + luck_late * elapsed + luck_near * nearness + luck_size * size)
    relative = luck + (e^log_level + e^log_doubt * doubt) * (the share still unknown)^learning
    """

    log_noise: float
    noise_late: float
    noise_near: float
    noise_size: float
    log_luck: float
    luck_late: float
    luck_near: float
    luck_size: float
    log_level: float
    log_doubt: float
    learning: float

    def parts(self, at: Situation, size: FloatArray, unknown: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The noise, and the relative variance."""
        noise = self.log_noise + self.noise_late * at.elapsed + self.noise_size * size + self.noise_near * at.nearness
        luck = self.log_luck + self.luck_late * at.elapsed + self.luck_size * size + self.luck_near * at.nearness
        level = (np.exp(self.log_level) + np.exp(self.log_doubt) * at.doubt) * unknown**self.learning
        return np.exp(noise), np.exp(luck) + level + _LEAST_VARIANCE


@dataclass(frozen=True, eq=False)
class Calibration:
    """The score under the gamma law at which each of `FITTED_SCORES` really lies: linear in a campaign's traits."""

    least: FloatArray  # (n_traits,): of the held-out campaigns. Traits are kept within these
    most: FloatArray
    coefficients: FloatArray  # (n_traits, n_fitted_scores)

    def scores(self, traits: FloatArray) -> FloatArray:
        """For each of `SCORES`. Past the fitted ones, the gamma law's tails go on."""
        fitted = np.sort(np.clip(traits, self.least, self.most) @ self.coefficients, axis=-1)
        return np.asarray(SCORES + (fitted - FITTED_SCORES) @ _between_fitted())


@dataclass(frozen=True, eq=False)
class Law:
    pace: Pace
    spread: Spread
    calibration: Calibration
    log_totals: FloatArray  # the least, the mean and the largest, over the held-out campaigns

    def size(self, at: Situation) -> FloatArray:
        """The logarithm of a campaign's expected total, over a typical one's."""
        least, typical, most = self.log_totals
        return np.asarray(np.clip(np.log(at.total + TINY), least, most) - typical)

    def moments(self, at: Situation) -> tuple[FloatArray, FloatArray]:
        """The mean of what is still to come, and its variance over the mean's square."""
        mean = np.maximum(at.ahead, TINY) * np.exp(self.pace.log(at))
        noise, relative = self.spread.parts(at, self.size(at), self.pace.unknown(at))
        extended = at.extended * np.maximum(at.ahead - at.rest, 0) / np.maximum(at.ahead, TINY)
        return mean, noise / mean + relative + _EXTENSION_DOUBT * extended**2

    def traits(self, at: Situation, mean: FloatArray, relative: FloatArray) -> FloatArray:
        """What the shape of the law may depend on, along a last axis."""
        size, skew = self.size(at), np.log1p(relative)
        k, seen, due = self.pace.record(at)
        lately = np.log((k + seen) / (k + due))
        columns = (
            np.ones(1),
            size,
            size * at.nearness,
            size * at.elapsed,
            at.nearness,
            skew,
            np.log1p(mean),
            np.log1p(at.doubt),
            at.elapsed,
            lately,
            lately * at.elapsed,
            np.log((k + at.so_far) / (k + at.due_so_far)),
            np.log1p(at.so_far),
            np.exp(-at.so_far),  # about 1 if nothing came at all,
            np.exp(-at.seen[..., CUTS > 1 / 2].sum(axis=-1)),  # and if nothing came in the window's second half
        )
        return np.stack(np.broadcast_arrays(*columns), axis=-1)

    def scores(self, at: Situation) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The moments, and on a last axis the scores under their gamma law at which each of `SCORES` lies."""
        mean, relative = self.moments(at)
        return mean, relative, self.calibration.scores(self.traits(at, mean, relative))


def toward_means(quantiles: FloatArray, means: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Quantiles at `SCORES`, with their top twentieth moved toward giving these means; and the means that they have.

    Held-out campaigns show that tail least.
    """
    tail, chances = quantiles * np.maximum(SCORES - SCORES[HIGH], 0) ** 2, _chances()
    excess, gap = np.maximum(quantiles - quantiles[..., HIGH, None], 0), means - quantiles @ chances
    taken = np.maximum(gap, 0) / (tail @ chances + 1e-30 * means + 1e-300)
    given = np.clip(-gap, 0, _MOST_GIVEN * (excess @ chances)) / (excess @ chances + 1e-300)
    moved = quantiles + taken[..., None] * tail - given[..., None] * excess
    return moved, moved @ chances


def with_means(quantiles: FloatArray, means: FloatArray) -> FloatArray:
    """The same, and then scaled to have just these means."""
    moved, found = toward_means(quantiles, means)
    return np.asarray(moved * (means / (found + 1e-300))[..., None])


@cache
def finer_scores() -> tuple[FloatArray, FloatArray]:
    """The matrix that takes quantiles at `SCORES` to those at many even scores, and the chance of each of these."""
    scores = np.linspace(SCORES[0], SCORES[-1], 1001)
    chances = np.exp(-(scores**2) / 2)
    return np.array([np.interp(scores, SCORES, row) for row in np.eye(len(SCORES))]), chances / chances.sum()


@cache
def _chances() -> FloatArray:
    """The weight of each of `SCORES` in a mean."""
    return np.asarray(np.matmul(*finer_scores()))


def cut_times(window: float | FloatArray, period_ends: FloatArray | None) -> FloatArray:
    """(..., 3, n_cuts): the ends of a window's stretches, and the times around each at which the outcome is known."""
    cuts = before = after = window * CUTS
    if period_ends is not None:
        ends, later = np.concatenate([[0], period_ends, [np.inf]]), period_ends.searchsorted(cuts * (1 - 1e-12))
        before, after = ends[later], np.minimum(ends[later + 1], window)
    return np.stack([cuts, before, after], axis=-2)


def seen_at_cuts(seen: FloatArray, due: FloatArray) -> FloatArray:
    """From the sums by `cut_times`, on the last two axes. Inside a period, its count came as it was due."""
    (_, before, after), (now, earlier, later) = np.moveaxis(seen, -2, 0), np.moveaxis(due, -2, 0)
    return np.asarray(after - (after - before) * np.clip((later - now) / (later - earlier + 1e-300), 0, 1))


def stretches(sums: FloatArray) -> FloatArray:
    """What each stretch holds, from rows of sums by their ends."""
    return np.maximum(np.diff(sums, axis=1, prepend=0), 0)


def relative_variance(mean: float, *widths: float) -> float:
    """Of a mean whose parts have 90% intervals of these widths."""
    return min((math.hypot(*widths) / (2 * 1.645 * (mean + TINY))) ** 2, _MOST_DOUBT)


def gamma_quantiles(spread: FloatArray, scores: FloatArray) -> FloatArray:
    """Of gamma laws with mean 1 and these standard deviations, from a table: SciPy's inverse takes 50 times as long."""
    table, width = _cube_roots(), len(_TABLE_SCORES)
    rows = np.interp(np.log(spread), _LOG_SPREADS, np.linspace(0, len(_LOG_SPREADS) - 1 - 1e-9, len(_LOG_SPREADS)))
    columns = np.clip((scores + MOST_SCORE) * ((width - 1) / (2 * MOST_SCORE)), 0, width - 1 - 1e-9)
    row, column = rows.astype(np.int64)[..., None], columns.astype(np.int64)
    cells, across = row * width + column, columns - column
    low, high = (table.take(first) + across * _steps().take(first) for first in (cells, cells + width))
    roots = np.maximum(1 + spread[..., None] * (low + (rows[..., None] - row) * (high - low)), 0)
    return np.asarray(roots * roots * roots)


@cache
def _cube_roots() -> FloatArray:
    """(quantile^(1/3) - 1) / spread, which is nearly linear, and the same for all small spreads (Wilson, Hilferty)."""
    spreads = np.exp(_LOG_SPREADS)[:, None]
    return np.asarray((np.cbrt(gammainccinv(spreads**-2, ndtr(-_TABLE_SCORES)) * spreads**2) - 1) / spreads).ravel()


@cache
def _steps() -> FloatArray:
    return np.diff(_cube_roots())


@cache
def _between_fitted() -> FloatArray:
    return np.array([np.interp(SCORES, FITTED_SCORES, row) for row in np.eye(len(FITTED_SCORES))])
