"""Who overlaps whom, from sources that were often combined: segments and chances by penalised likelihood.

The likelihood has many optima that agree on the sets that were seen and differ on larger ones, so several fits from
random starts are averaged. Their average is again an audience in segments.
"""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import kl_div, softmax, xlogy

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.descent import descend, worst
from reachcurve.learning.marginals.crowd import FULL
from reachcurve.learning.marginals.marginals import SourceCurves, cumulative
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.report import Convergence
from reachcurve.model.segments import Fans, SegmentCoverage

MOST_SOURCES = 2000
_SEGMENTS = 12
_PERIODS = 4
_MOST_SETS = 10_000
_SIZE_SPREAD = 1.0  # of a segment's logarithm
# The prior on a chance p is (p + _RARE)^-0.5 * (1 - p)^0.1: a source appeals to few segments, and to none surely.
_SPARSITY, _RARE, _NOT_SURE = 0.5, 0.02, 0.1
_TOLERANCE = 1e-3
_TIMING_MISFIT = 2.0  # times what noise explains


def fit_combinations(
    data: Binned,
    curves: SourceCurves,
    settings: FitSettings,
    starts: int,
    rng: np.random.Generator,
    progress: Progress,
) -> tuple[SegmentCoverage, Convergence]:
    problem = _Problem(data, curves, settings.population, rng)
    fits = [problem.solve(settings.max_iterations, rng, part) for part in progress.split(*[1] * starts)]
    sizes = np.concatenate([fit.sizes for fit in fits]) / starts
    chances = np.hstack([fit.chances for fit in fits])
    typical = chances.mean(axis=0)
    typical = np.minimum(typical * curves.reach[-1] / (typical @ sizes), FULL)
    timing = np.vstack([np.mean([fit.timing for fit in fits], axis=0), curves.timing[-1]])
    function = SegmentCoverage(
        data.axis, sizes, np.vstack([chances, typical]), cumulative(timing), Fans.none(len(timing))
    )
    return function, worst(fit.convergence for fit in fits)


@dataclass(frozen=True)
class _Fit:
    sizes: FloatArray
    chances: FloatArray
    timing: FloatArray
    convergence: Convergence


class _Problem:
    """A Poisson likelihood of each set's events in a few periods, weighed by how noisy such sets are.

    A point holds roots of the odds, chance = u^2 / (1 + u^2), which can reach 0 and are about equally sharp
    everywhere; then the logarithms of each source's share in each period; then those of the segments' sizes.
    """

    def __init__(self, data: Binned, curves: SourceCurves, population: float | None, rng: np.random.Generator) -> None:
        counts, levels = data.counts, curves.levels
        sets = np.sort(rng.permutation(len(counts.events))[:_MOST_SETS])
        self._members = counts.members[sets]
        self._by_source = self._members.T.tocsr()
        self._population, self._crowd = population, levels.saturation.crowd
        self._reach, self._timing = curves.reach[:-1], curves.timing[:-1]
        self._shape = self._reach**2 / levels.rough_variance[:-1]

        firsts = np.unique(
            np.searchsorted(counts.edges[:-1], np.arange(_PERIODS) / _PERIODS - 1e-9).clip(0, len(counts.widths) - 1)
        )
        self._bins_in = np.diff(firsts, append=len(counts.widths))
        self._shares = np.add.reduceat(self._timing, firsts, axis=1)
        foretold = self._crowd.reach(self._members @ self._crowd.hazard(self._reach))
        weight = (foretold / curves.evidence.noise.variance(foretold))[:, None]
        self._events = weight * np.add.reduceat(counts.events[sets], firsts, axis=1)
        self._totals = self._events.sum(axis=1)
        watched = np.add.reduceat(counts.exposure[sets] * counts.widths, firsts, axis=1)
        self._exposure = weight * watched / np.add.reduceat(counts.widths, firsts)
        self._perfect = float(
            (self._events - xlogy(self._events, self._events / np.maximum(self._exposure, 1e-300))).sum()
        )
        self._timing_prior = np.minimum(curves.timing_events[:-1, None], 20) * self._shares

        self._n_segments = min(_SEGMENTS, 2 ** len(self._reach))
        everyone = float(self._crowd.reach(self._crowd.hazard(self._reach).sum()))
        self._segment_size = min(1.2 * everyone, 0.98 * (population or np.inf)) / self._n_segments
        # Steps are in units of about one standard deviation, which is what makes L-BFGS quick here.
        cascades = self._by_source @ self._exposure.mean(axis=1)
        self._root_scale = 1 / np.sqrt(1 + cascades * self._segment_size**2 / foretold.mean())[:, None]
        self._share_scale = 1 / np.sqrt(self._timing_prior + (cascades * self._reach)[:, None] * self._shares / 2 + 1)
        self._size_scale = 1 / np.sqrt(1 + self._events.sum() / self._n_segments**2)

    def solve(self, max_iterations: int, rng: np.random.Generator, progress: Progress) -> _Fit:
        n_sources, steps = len(self._reach), itertools.count()
        chances = rng.gamma(2, size=(n_sources, self._n_segments))
        chances = np.minimum(chances * (self._reach / self._segment_size / chances.sum(axis=1))[:, None], 0.9)
        roots = np.sqrt(chances / (1 - chances)) / self._root_scale
        start = np.concatenate([roots.ravel(), np.zeros(self._shares.size + self._n_segments)])

        def loss(point: FloatArray, timing_weight: float = 1.0) -> tuple[float, FloatArray]:
            progress(1 - 1 / (1 + next(steps) / 60) ** 2)
            return self.loss(point, timing_weight)

        point, convergence = descend(loss, start, max_iterations, tolerance=_TOLERANCE)
        # Where sets do not keep the timing of independent sources, that must not be made up for in their sizes.
        if (misfit := self._timing_misfit(point)) > _TIMING_MISFIT:
            tempered = partial(loss, timing_weight=1 / misfit)
            point, convergence = descend(tempered, point, max_iterations, tolerance=_TOLERANCE)
        _, chances, shares, _, sizes = self._unpack(point)
        return _Fit(sizes, chances, self._timing * np.repeat(shares / self._shares, self._bins_in, axis=1), convergence)

    def _unpack(self, point: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray, FloatArray]:
        n_sources, k = len(self._reach), self._n_segments
        roots = point[: n_sources * k].reshape(-1, k) * self._root_scale
        tilts = np.clip(point[n_sources * k : -k].reshape(self._shares.shape) * self._share_scale, -30, 30)
        growth = np.clip(point[-k:] * self._size_scale, -30, 30)
        sizes = self._segment_size * np.exp(growth)
        sizes *= min((self._population or np.inf) / sizes.sum(), 1)
        return roots, FULL * roots**2 / (1 + roots**2), softmax(np.log(self._shares) + tilts, axis=1), growth, sizes

    def _expected(
        self, chances: FloatArray, shares: FloatArray, sizes: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Each set's events in each period, after the steps that lead there."""
        arrived = np.minimum(np.cumsum(shares, axis=1), 1)
        misses = 1 - arrived[:, :, None] * chances[:, None]  # (sources, periods, segments)
        missed = np.exp(self._members @ np.log(misses).reshape(len(misses), -1)).reshape(-1, len(sizes))
        curves = (sizes.sum() - missed @ sizes).reshape(self._events.shape)
        expected = np.maximum(np.diff(curves, axis=1, prepend=0), 0) + 1e-9 * self._segment_size
        return arrived, misses, missed, expected

    def _timing_misfit(self, point: FloatArray) -> float:
        """The deviance of how each set's events fall into periods, for each degree of freedom."""
        _, chances, shares, _, sizes = self._unpack(point)
        watched = self._exposure * self._expected(chances, shares, sizes)[-1] + 1e-300
        fitted = watched / watched.sum(axis=1, keepdims=True) * self._totals[:, None]
        return float(2 * kl_div(self._events, fitted).sum() / max(self._events.size - len(self._events), 1))

    def loss(self, point: FloatArray, timing_weight: float = 1.0) -> tuple[float, FloatArray]:
        roots, chances, shares, growth, sizes = self._unpack(point)
        arrived, misses, missed, expected = self._expected(chances, shares, sizes)
        alone = chances @ sizes + 1e-9 * self._reach
        watched = self._exposure * expected
        totals = watched.sum(axis=1) + 1e-300
        value = timing_weight * ((watched - self._events * np.log(expected)).sum() - self._perfect)
        value += (1 - timing_weight) * kl_div(self._totals, totals).sum()
        value += self._shape @ (alone / self._reach - 1 - np.log(alone / self._reach))
        value += growth @ growth / (2 * _SIZE_SPREAD**2) - (self._timing_prior * np.log(shares / self._shares)).sum()
        value += _NOT_SURE * np.log1p(roots**2).sum() + _SPARSITY * np.log(chances + _RARE).sum()

        by_totals = 1 - (1 - timing_weight) * self._totals / totals
        by_expected = self._exposure * by_totals[:, None] - timing_weight * self._events / expected
        by_curves = -np.diff(by_expected, axis=1, append=0).ravel()
        by_alone = self._shape * (1 / self._reach - 1 / alone)
        by_sizes = sizes * (by_curves.sum() - by_curves @ missed + by_alone @ chances)
        if sizes.sum() >= (self._population or np.inf) * (1 - 1e-12):
            by_sizes -= sizes * by_sizes.sum() / sizes.sum()
        missed *= by_curves[:, None]
        by_reached = (self._by_source @ missed.reshape(len(expected), -1)).reshape(misses.shape) * sizes / misses
        by_chances = (
            np.einsum("sjk,sj->sk", by_reached, arrived) + np.outer(by_alone, sizes) + _SPARSITY / (chances + _RARE)
        )
        by_roots = (by_chances * FULL / (1 + roots**2) + _NOT_SURE) * 2 * roots / (1 + roots**2)
        by_arrived = np.einsum("sjk,sk->sj", by_reached, chances)
        by_logs = shares * np.cumsum(by_arrived[:, ::-1], axis=1)[:, ::-1] - self._timing_prior
        by_tilts = by_logs - shares * by_logs.sum(axis=1, keepdims=True)
        by_growth = (by_sizes + growth / _SIZE_SPREAD**2) * self._size_scale
        parts = (by_roots * self._root_scale, by_tilts * self._share_scale, by_growth)
        return float(value), np.concatenate([part.ravel() for part in parts])
