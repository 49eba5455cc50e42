"""Who overlaps whom, from sources that were often combined: the regression, with segments in place of the crowd.

    f(S, t) = sum over segments k of size[k] * (1 - product over s in S of (1 - chance[s, k] * G_s(t - delay_s))^dose_s)

The likelihood has many optima that agree on the sets that were seen and differ on larger ones, so several fits from
random starts are averaged. Their average is again an audience in segments.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.candidates.extrapolation import extended
from reachcurve.learning.candidates.interface import Candidate, Fit, Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.audience import can_show_overlap
from reachcurve.learning.regression.blocks import Doses, Pair, Term, by_owner, gamma_prior
from reachcurve.learning.regression.crowd import FULL, CrowdCoverage, chances_for
from reachcurve.learning.regression.descent import worst
from reachcurve.learning.regression.dispersion import timing_dispersion
from reachcurve.learning.regression.fitting import fit_regression, with_steps
from reachcurve.learning.regression.marginals import Effects
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.learning.regression.readings import Readings
from reachcurve.learning.regression.regression import Regression
from reachcurve.learning.settings import FitSettings
from reachcurve.model.segments import Fans, SegmentCoverage

_MOST_SOURCES = 2000
_SETS_A_SOURCE = 1.3  # with fewer, one reach for each source already fits every set
_SEGMENTS = 12
_STARTS = 4
_MOST_ROWS = 10_000
_TOLERANCE, _ROUGH_TOLERANCE = 2e-3, 1e-2


def unavailable(data: Binned, settings: FitSettings) -> str | None:
    table, design = data.table, data.table.design
    if table.n_sets < _SETS_A_SOURCE * len(design.ran) or not can_show_overlap(design, np.bincount(table.set_of)):
        return "The sources were not combined often enough."
    return f"There are more than {_MOST_SOURCES:,} sources." if len(design.ran) > _MOST_SOURCES else None


def fit_combinations(task: Task) -> Fit:
    marginals, rng, data = task.marginals, task.rng(), task.data
    sampling, first, *starts = task.progress.split(0.1, 1, *[2] * (0 if task.rough else _STARTS))
    readings = marginals.fitting.readings
    if (share := _MOST_ROWS / len(readings.fit.seen.rows.sets)) < 1:
        sample = readings.data.only((rng.random(data.table.n_sets) < share)[data.table.set_of])
        readings = fit_regression(sample, task.settings, sampling).readings
    crowd, most = with_steps(readings), task.settings.max_iterations
    start = Regression(
        crowd.seen, Segments.drawn(readings, rng), crowd.timing, crowd.dose, crowd.baseline, crowd.level.frozen()
    )
    solved = [start.solved(most, _ROUGH_TOLERANCE, first)]
    if not task.rough:
        # The crowd's misfit is no longer in the timing. Where sets still do not keep the timing of independent
        # sources, that must not be made up for in their sizes.
        fit, seen = solved[0][0], crowd.seen
        fit = fit.observing(
            replace(seen, timing=timing_dispersion(seen, fit.rates, fit.timing.leverages(seen.rows)) or seen.timing)
        )
        drawn = [fit.coverage, *(Segments.drawn(readings, rng) for _ in starts[1:])]
        solved = [
            replace(fit, coverage=each).solved(most, _TOLERANCE, part) for each, part in zip(drawn, starts, strict=True)
        ]
    fits, convergences = zip(*solved, strict=True)
    sizes, of_ran = (
        np.concatenate([fit.coverage.sizes for fit in fits]),
        np.hstack([fit.coverage.chances for fit in fits]),
    )
    chances = chances_for(marginals.reach, sizes / len(fits), of_ran.mean(axis=0))  # for those that the rows lack
    chances[readings.ran] = of_ran
    effects = Effects.average([Effects.of(readings.data, fit) for fit in fits])
    function = SegmentCoverage(data.axis, sizes / len(fits), chances, effects.arrived, Fans.none(len(chances)))
    return Fit(extended(function, marginals, data.horizon), effects, worst(convergences), "combinations")


@dataclass(frozen=True)
class Segments:
    """Chances are held as roots of their odds, u^2 / (1 + u^2), which can reach 0 and are about equally sharp."""

    roots: FloatArray  # (n_sources, n_segments)
    growths: FloatArray  # (n_segments,): the logarithm of each one's size over `usual_size`
    usual_size: float
    population: float
    crowd: CrowdCoverage  # lends its prior on each source's reach
    scales: FloatArray

    @classmethod
    def drawn(cls, readings: Readings, rng: np.random.Generator) -> Segments:
        """Random chances that give each source its reach in the crowd."""
        crowd, population = readings.fit.coverage, readings.data.population or np.inf
        k = min(_SEGMENTS, 2 ** len(crowd.reach))
        size = min(1.2 * float(crowd.crowd.reach(crowd.hazards.sum())), 0.98 * population) / k
        chances = rng.gamma(2, size=(len(crowd.reach), k))
        chances = np.minimum(chances * (crowd.reach / size / chances.sum(axis=1))[:, None], 0.9)
        information = readings.fit.seen.rows.by_source(readings.of_entries) + crowd.prior_shape
        precisions = np.append(
            np.repeat(information * (size / crowd.reach) ** 2, k), np.full(k, 2 * information.sum() / k**2)
        )
        return cls(np.sqrt(chances / (1 - chances)), np.zeros(k), size, population, crowd, (1 + precisions) ** -0.5)

    @property
    def size(self) -> int:
        return len(self.scales)

    @cached_property
    def chances(self) -> FloatArray:
        return FULL * self.roots**2 / (1 + self.roots**2)

    @cached_property
    def sizes(self) -> FloatArray:
        sizes = self.usual_size * np.exp(np.clip(self.growths, -30, 30))
        return np.asarray(sizes * min(self.population / sizes.sum(), 1))

    def moved(self, steps: FloatArray) -> Segments:
        moves = (steps * self.scales).reshape(-1, len(self.growths))
        return replace(self, roots=self.roots + moves[:-1], growths=self.growths + moves[-1])

    def term(self, arrived: FloatArray, watched: FloatArray, doses: Doses) -> Term:
        roots, chances, sizes, crowd = self.roots, self.chances, self.sizes, self.crowd
        launched = chances[crowd.owners]
        misses = 1 - arrived[:, :, None] * launched[:, None]  # (n_launches, n_periods, n_segments)
        logs = np.log(misses).reshape(len(misses), -1)
        missed = np.asarray(doses @ logs).reshape(-1, len(sizes))
        np.exp(missed, out=missed)
        alone = chances @ sizes + 1e-9 * crowd.prior_mean
        penalty, by_alone = gamma_prior(alone, crowd.prior_mean / watched, crowd.prior_shape)
        penalty += float(self.growths @ self.growths) / (2 * PRIORS.segment_size**2)
        penalty += PRIORS.not_sure * np.log1p(roots**2).sum() + PRIORS.sparsity * np.log(chances + PRIORS.rare).sum()

        def pullback(by_curves: FloatArray) -> tuple[FloatArray, Pair, Pair]:
            by_sizes = sizes * (by_curves.sum() - by_curves.ravel() @ missed + by_alone @ chances)
            if sizes.sum() >= self.population * (1 - 1e-12):
                by_sizes -= sizes * by_sizes.sum() / sizes.sum()
            # The factor -sizes is left out until the rows are summed, where it costs less.
            by_sums = (missed * by_curves.reshape(-1, 1)).reshape(len(by_curves), -1)
            by_reached = (doses.T @ by_sums).reshape(misses.shape) * sizes / misses
            by_chances = by_owner(crowd.owners, np.einsum("lpk,lp->lk", by_reached, arrived), len(roots))
            by_chances += np.outer(by_alone, sizes) + PRIORS.sparsity / (chances + PRIORS.rare)
            by_roots = (by_chances * FULL / (1 + roots**2) + PRIORS.not_sure) * 2 * roots / (1 + roots**2)
            gradient = np.append(by_roots, by_sizes + self.growths / PRIORS.segment_size**2) * self.scales
            hazards = (logs.reshape(misses.shape) * -sizes).reshape(logs.shape)
            return gradient, (np.einsum("lpk,lk->lp", by_reached, launched), by_alone * alone), (hazards, by_sums)

        return Term((sizes.sum() - missed @ sizes).reshape(-1, arrived.shape[1]), float(penalty), pullback)


COMBINATIONS = Candidate("combinations", unavailable, fit_combinations, cost=4.0, model_error=0.02, roughness=2.5)
