"""The regression's fit. Each round learns the weights, the dispersions and the priors, and then finds the mode."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import digamma

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.warp import first_baseline
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression import trust
from reachcurve.learning.regression.audience import audience_bounds, shows_overlap
from reachcurve.learning.regression.blocks import Background, Dose, Timing
from reachcurve.learning.regression.crowd import NEARLY_ALL, CrowdCoverage
from reachcurve.learning.regression.dispersion import timing_dispersion
from reachcurve.learning.regression.level import Cells, Levels, drift_effects
from reachcurve.learning.regression.observations import Observations, Rows
from reachcurve.learning.regression.prior_means import PriorMeans, fit_prior_means, with_wide_sets
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.learning.regression.readings import Readings
from reachcurve.learning.regression.recency import choose_half_life, recency
from reachcurve.learning.regression.regression import Regression
from reachcurve.learning.regression.tweedie import USUAL_POWER, Tweedie
from reachcurve.learning.settings import FitSettings
from reachcurve.model.report import Convergence

_TOLERANCES = 1e-3, 3e-4, 1e-4  # of each round, in nats a parameter
_UNSOLVED = Convergence(False, 0.0, 0.0, 0)


@dataclass(frozen=True)
class Fitting:
    """A regression, with all that was learned beside its parameters."""

    readings: Readings
    cells: Cells
    trust: FloatArray  # (n_cascades,), like the next
    foreseen: FloatArray  # what the other cascades lead one to expect
    half_life: float = np.inf  # of a cascade's weight, in seconds
    prior: PriorMeans = field(default_factory=lambda: PriorMeans(np.zeros(0), 1.0, ()))
    convergence: Convergence = _UNSOLVED

    @property
    def data(self) -> Binned:
        return self.readings.data

    @property
    def fit(self) -> Regression[CrowdCoverage]:
        return self.readings.fit

    def having(self, **blocks: object) -> Fitting:
        return replace(self, readings=Readings(self.data, replace(self.fit, **blocks)))  # type: ignore[arg-type]

    def weighed(self) -> Fitting:
        weights = self.trust * recency(self.data.table.starts, self.half_life)
        return self.having(seen=self.fit.seen.reweighed(weights))

    def solved(self, settings: FitSettings, tolerance: float, progress: Progress) -> Fitting:
        fit, convergence = with_steps(self.readings).solved(settings.max_iterations, tolerance, progress)
        return replace(self, readings=Readings(self.data, fit), convergence=convergence)


def fit_regression(data: Binned, settings: FitSettings, progress: Progress) -> Fitting:
    fitting, rng = _first_guess(data, settings), np.random.default_rng(settings.random_state)
    for round, (tolerance, part) in enumerate(zip(_TOLERANCES, progress.split(1, 1, 1), strict=True)):
        if round:
            fitting = _with_trust(fitting, first=False)
        if round == 1 and fitting.fit.coverage.is_free and not shows_overlap(fitting.readings):
            fitting = _with_crowd(fitting, (fitting.fit.coverage.sizes[1],) * 2)
        if round == 2:
            fitting = replace(fitting, half_life=choose_half_life(fitting.readings, fitting.trust, settings.half_life))
        fitting = _with_priors(_with_levels(fitting.weighed()) if round else fitting, rng).solved(
            settings, tolerance, part
        )
    return fitting


def rough_fit(data: Binned, settings: FitSettings, progress: Progress) -> Fitting:
    """The first round alone."""
    first = _with_priors(_first_guess(data, settings), np.random.default_rng(settings.random_state))
    return first.solved(settings, _TOLERANCES[0], progress)


def _first_guess(data: Binned, settings: FitSettings) -> Fitting:
    """Each source has its share of its sets, drawn toward the average, and hits are distrusted."""
    table, cells = data.table, Cells.of(data, by_date=settings.half_life != "none")
    rows, poisson = Rows.of(data, cells.of_cascades), Tweedie(1.0, USUAL_POWER)
    weights = np.where(table.odd_amounts, trust.LEAST, 1.0)
    seen = Observations(rows, weights, rows.counts(weights), poisson, poisson)
    timing = Timing.of(rows, seen.counts.exposure)
    baseline = Background(first_baseline(table) if data.has_baseline else 0.0)
    level = Levels.of(rows, drift_effects(data, cells), data.tied(rows.design.widths))

    def guessed(seen: Observations) -> Fitting:
        design, lasted = rows.design, seen.counts.exposure @ rows.durations
        added = np.maximum(seen.totals - baseline.rate * lasted, 0.05 * seen.totals) / np.maximum(design.widths, 1)
        events, exposure = (rows.by_source(of[design.sets]) for of in (added, seen.cascades * level.given[:, 0]))
        reach = (events + 0.3 * (events.sum() / exposure.sum() + 1e-6)) / (exposure + 0.3)
        coverage = CrowdCoverage.of(reach, timing.owners, audience_bounds(data, seen.weights, reach, baseline.rate))
        readings = Readings(data, Regression(seen, coverage, timing, Dose.of(rows), baseline, level))
        return Fitting(readings, cells, seen.weights, readings.expected[:, -1])

    first = _with_trust(fitting := guessed(seen), first=True)
    weights = np.minimum(first.trust, weights)
    return fitting if np.array_equal(weights, seen.weights) else guessed(seen.reweighed(weights))


def _with_trust(fitting: Fitting, first: bool) -> Fitting:
    data, seen, expected = fitting.data, fitting.fit.seen, fitting.readings.expected[:, -1]
    found, foreseen = trust.judge(data.table, data.sizes, expected, seen.weights, seen.sizes.power, first)
    return replace(fitting, trust=found, foreseen=foreseen)


def _with_crowd(fitting: Fitting, sizes: tuple[float, float]) -> Fitting:
    coverage = fitting.fit.coverage
    moved = CrowdCoverage.of(coverage.reach, coverage.owners, sizes)
    return fitting.having(coverage=replace(moved, prior_mean=coverage.prior_mean, prior_shape=coverage.prior_shape))


def _with_levels(fitting: Fitting) -> Fitting:
    if not fitting.fit.level.effects:
        return fitting
    fitting = _with_dispersions(fitting, fitting.readings.evidence().dispersion)
    fit, readings = fitting.fit, fitting.readings
    expected, left = fit.seen.counts.exposure * fit.rates + 1e-300, 1 - readings.leverages
    shares = expected / expected.sum(axis=1, keepdims=True)
    by_logs = fit.seen.loss(fit.rates)[1]
    level, lost = fit.level.learned(by_logs, shares, left * readings.of_rows, left * fit.seen.timed)
    # Today's level is 1, so the sources take over what the past levels lost.
    logs, tilts = lost[fit.seen.rows.spans], fit.timing.tilts
    factors = fit.timing.shares(tilts.common + tilts.own) @ np.exp(logs)
    coverage = replace(
        fit.coverage, logs=fit.coverage.logs + np.log(factors), prior_mean=fit.coverage.prior_mean * factors.mean()
    )
    baseline = replace(fit.baseline, log_ratio=fit.baseline.log_ratio + np.log(factors.mean()))
    return fitting.having(level=level, coverage=coverage, timing=fit.timing.tilted(logs), baseline=baseline)


def _with_dispersions(fitting: Fitting, sizes: Tweedie) -> Fitting:
    fit, seen, solved = fitting.fit, fitting.fit.seen, fitting.convergence is not _UNSOLVED
    timing = timing_dispersion(seen, fit.rates, fit.timing.leverages(seen.rows)) if solved else None
    return fitting.having(seen=replace(seen, sizes=sizes, timing=timing or sizes))


def _with_priors(fitting: Fitting, rng: np.random.Generator) -> Fitting:
    """The dispersions, and the gamma prior of each source's reach around its prior mean."""
    evidence = fitting.readings.evidence()
    fitting, prior = _with_dispersions(fitting, evidence.dispersion), fit_prior_means(fitting.data.table, evidence, rng)
    readings, coverage = fitting.readings, fitting.fit.coverage
    prior = with_wide_sets(prior, evidence, coverage.crowd)
    ratios, shape = coverage.reach / prior.means[readings.ran], 1 / prior.relative_variance
    variances, scale = readings.variances * readings.kept**2, 1.0
    if fitting.convergence is not _UNSOLVED:
        scale = float(ratios.mean())
        # The gamma law's maximum likelihood, with each source's expected logarithm under its posterior.
        gaps = np.append(
            np.log(scale / ratios / variances) - digamma(1 / variances), [np.euler_gamma] * PRIORS.imagined_sources
        ).mean()
        shape = float((3 - gaps + np.sqrt((gaps - 3) ** 2 + 24 * gaps)) / (12 * gaps))
    means = np.minimum(scale * prior.means, NEARLY_ALL * coverage.sizes[1])
    coverage = replace(coverage, prior_mean=means[readings.ran], prior_shape=shape)
    coverage = replace(coverage, occam=readings.occam)
    return replace(fitting, prior=replace(prior, means=means)).having(coverage=coverage)


def with_steps(readings: Readings) -> Regression[CrowdCoverage]:
    """The regression, with each block's steps about as long as its parameters are unsure."""
    fit, seen, of_entries = readings.fit, readings.fit.seen, readings.of_entries
    rows, share = seen.rows, fit.background.sum() / (fit.added.sum(axis=1) + fit.background.sum())
    return replace(
        fit,
        coverage=fit.coverage.informed(rows.by_source(of_entries), readings.of_rows, readings.sums[:, -1]),
        timing=fit.timing.learned(rows.by_source(readings.elasticities**2 * seen.timed[rows.design.sets])),
        dose=fit.dose.learned(of_entries),
        baseline=fit.baseline.learned(float(share**2 @ readings.of_rows + (share * (1 - share)) @ seen.timed / 2)),
    )
