"""Who overlaps whom, from sources that were often combined: segments and chances by penalised likelihood.

    f(S, t) = sum over segments k of size[k] * (1 - product over s in S of (1 - chance[s, k] * G_s(t - delay_s))^dose_s)

The likelihood has many optima that agree on the sets that were seen and differ on larger ones, so several fits from
random starts are averaged. Their average is again an audience in segments.
"""

import itertools

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.descent import descend, worst
from reachcurve.learning.likelihood import Effects, Likelihood, Periods, State, by_curves, gamma_prior
from reachcurve.learning.marginals.audience import can_show_overlap
from reachcurve.learning.marginals.crowd import FULL, chances_for
from reachcurve.learning.marginals.extrapolation import extended
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.report import Convergence
from reachcurve.model.segments import Fans, SegmentCoverage

_MOST_SOURCES = 2000
_SETS_A_SOURCE = 1.3  # with fewer, one reach for each source already fits every set
_SEGMENTS = 12
_ROUGH_STARTS, _STARTS = 2, 5
_PERIODS, _MOST_CELLS = (4, 16), 16_000  # as many periods as these cells allow, to bound the time of a step
_MOST_SETS = 10_000
_SIZE_DEVIATION = 1.0  # of a segment's logarithm
# The prior on a chance p is (p + _RARE)^-0.5 * (1 - p)^0.1: a source appeals to few segments, and to none surely.
_SPARSITY, _RARE, _NOT_SURE = 0.5, 0.02, 0.1
_TOLERANCE = 1e-3


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    design = data.table.design
    if data.table.n_sets < _SETS_A_SOURCE * len(design.ran) or not can_show_overlap(design, data.counts.totals()[1]):
        return "The sources were not combined often enough."
    return f"There are more than {_MOST_SOURCES:,} sources." if len(design.ran) > _MOST_SOURCES else None


def fit_combinations(task: Task) -> Fit:
    marginals, rng, starts = task.marginals, task.rng(), _ROUGH_STARTS if task.rough else _STARTS
    problem = SegmentsProblem(task, rng)
    points, convergences = zip(*(problem.solve(rng, part) for part in task.progress.split(*[1] * starts)), strict=True)
    _, of_ran, of_sizes, states = zip(*map(problem.unpack, points), strict=True)
    sizes, ran = np.concatenate(of_sizes) / starts, problem.likelihood.periods.design.ran
    chances = chances_for(marginals.reach, sizes, np.hstack(of_ran).mean(axis=0))  # for those that the sets lack
    chances[ran] = np.hstack(of_ran)
    effects = Effects.average([problem.likelihood.effects(state.point, marginals.effects) for state in states])
    function = SegmentCoverage(task.data.axis, sizes, chances, effects.arrived, Fans.none(len(chances)))
    return Fit(extended(function, marginals, task.data.horizon), effects, worst(convergences), "combinations")


class SegmentsProblem:
    """A point holds roots of the odds, chance = u^2 / (1 + u^2), which can reach 0 and are about equally sharp
    everywhere; then the logarithms of the segments' sizes; then the likelihood's own parameters."""

    def __init__(self, task: Task, rng: np.random.Generator) -> None:
        data, marginals, crowd = task.data, task.marginals, task.marginals.audience.crowd
        sets = np.sort(rng.permutation(data.table.n_sets)[:_MOST_SETS])
        n_periods = int(np.clip(_MOST_CELLS // len(sets), *_PERIODS))
        periods = Periods.of(data, sets, marginals.effects.timing, n_periods)
        self.likelihood = Likelihood(
            periods, marginals.effects, marginals.evidence.dispersion, marginals.timing_dispersion
        )
        self._settings, self._population = task.settings, task.settings.population or np.inf
        self._reach, self._shape = marginals.reach[periods.design.ran], marginals.prior_shape[periods.design.ran]
        self._n_segments, self._timing_weighed = min(_SEGMENTS, 2 ** len(self._reach)), False
        everyone = float(crowd.reach(crowd.hazard(self._reach).sum()))
        self._segment_size = min(1.2 * everyone, 0.98 * self._population) / self._n_segments

    def solve(self, rng: np.random.Generator, progress: Progress) -> tuple[FloatArray, Convergence]:
        steps, k = itertools.count(), self._n_segments
        chances = rng.gamma(2, size=(len(self._reach), k))
        chances = np.minimum(chances * (self._reach / self._segment_size / chances.sum(axis=1))[:, None], 0.9)
        point = np.concatenate([np.sqrt(chances / (1 - chances)).ravel(), np.zeros(k), self.likelihood.start])

        def loss(point: FloatArray) -> tuple[float, FloatArray]:
            progress(1 - 1 / (1 + next(steps) / 60) ** 2)
            return self.loss(point)

        def descended(point: FloatArray) -> tuple[FloatArray, Convergence]:
            information = self.likelihood.information()
            of_roots = np.repeat(1 + information * (self._segment_size / self._reach) ** 2, k) ** -0.5
            of_sizes = np.full(k, (1 + 2 * information.sum() / k**2) ** -0.5)
            scale = np.concatenate([of_roots, of_sizes, self.likelihood.scale(point[chances.size + k :])])
            return descend(loss, point, scale, self._settings.max_iterations, tolerance=_TOLERANCE)

        point, convergence = descended(point)
        if self._timing_weighed or self.likelihood.periods.events.shape[1] == 1:
            return point, convergence
        # Where sets do not keep the timing of independent sources, that must not be made up for in their sizes.
        _, chances, sizes, state = self.unpack(point)
        curves, self._timing_weighed = self._forward(chances, sizes, state)[-1], True
        self.likelihood.weigh_timing(self.likelihood.timing_dispersion(state, curves))
        return descended(point)

    def unpack(self, point: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, State]:
        n, k = len(self._reach), self._n_segments
        roots = point[: n * k].reshape(n, k)
        sizes = self._segment_size * np.exp(np.clip(point[n * k : n * k + k], -30, 30))
        sizes *= min(self._population / sizes.sum(), 1)
        return roots, FULL * roots**2 / (1 + roots**2), sizes, self.likelihood.at(point[n * k + k :])

    def _forward(
        self, chances: FloatArray, sizes: FloatArray, state: State
    ) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """The chance that a launch misses a segment by each period's end, its logarithm, the same for sets, and f."""
        misses = 1 - state.arrived[:, :, None] * chances[self.likelihood.source_of, None]
        logs = np.log(misses).reshape(len(misses), -1)
        missed = np.exp(state.doses @ logs).reshape(-1, len(sizes))
        return misses, logs, missed, (sizes.sum() - missed @ sizes).reshape(-1, misses.shape[1])

    def loss(self, point: FloatArray) -> tuple[float, FloatArray]:
        roots, chances, sizes, state = self.unpack(point)
        misses, logs, missed, curves = self._forward(chances, sizes, state)
        growth, source_of = point[roots.size : roots.size + len(sizes)], self.likelihood.source_of
        value, by_steps = self.likelihood.loss(state, curves)
        prior, by_alone = gamma_prior(chances @ sizes + 1e-9 * self._reach, self._reach, self._shape)
        value += prior + float(growth @ growth) / (2 * _SIZE_DEVIATION**2)
        value += _NOT_SURE * np.log1p(roots**2).sum() + _SPARSITY * np.log(chances + _RARE).sum()

        by_reach = by_curves(by_steps).ravel()
        by_sizes = sizes * (by_reach.sum() - by_reach @ missed + by_alone @ chances)
        if sizes.sum() >= self._population * (1 - 1e-12):
            by_sizes -= sizes * by_sizes.sum() / sizes.sum()
        missed *= by_reach[:, None]
        missed *= -sizes
        by_sums = missed.reshape(len(curves), -1)
        by_reached = -(state.doses.T @ by_sums).reshape(misses.shape) / misses
        cells = (source_of[:, None] * len(sizes) + np.arange(len(sizes))).ravel()
        by_chances = sum_by(cells, np.einsum("ljk,lj->lk", by_reached, state.arrived).ravel(), roots.size).reshape(
            roots.shape
        )
        by_chances += np.outer(by_alone, sizes) + _SPARSITY / (chances + _RARE)
        by_roots = (by_chances * FULL / (1 + roots**2) + _NOT_SURE) * 2 * roots / (1 + roots**2)
        by_arrived = np.einsum("ljk,lk->lj", by_reached, chances[source_of])
        shared = self.likelihood.gradient(state, by_steps, by_arrived, logs, by_sums)
        return float(value), np.concatenate([by_roots.ravel(), by_sizes + growth / _SIZE_DEVIATION**2, shared])


COMBINATIONS = Candidate("combinations", unavailable, fit_combinations, cost=4.0, model_error=0.02)
