"""Each source's expected reach alone by one time, where all ran at one amount from the start.

The evidence is used in two portions. As much as a grid can resolve goes to `GridPosterior`, which does the shrinking
and the sharing out. The rest refines that posterior in a continuous fit, so that ample data is followed exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.data.design import Design
from reachcurve.learning.likelihood import Likelihood, Periods
from reachcurve.learning.marginals.audience import Audience, assume_audience, learn_audience
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.marginals.crowd_fit import CrowdProblem
from reachcurve.learning.marginals.propagation import STEP, GridPosterior, grid_span
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.tweedie import Tweedie
from reachcurve.model.report import Convergence

NEARLY_ALL = 0.99  # of the crowd: the most that an estimate starts at
_ROUNDS = 7
_MOST_PROPAGATED = 20_000  # members of combined sets; the other sets all go to the continuous fit
# Among many sets, where each need give less than this share of its evidence, a sample gives this much. It saves time.
_LEAST_SHARE, _MANY_SETS = 0.1, 300
_WIDEST_PROPAGATED = 100  # a few draws cannot find the rare splits that would explain a wider set
_WIDE, _UNEXPLAINED = 10, 6.0  # a set wider than this, which the grid misses by so many nats, is fitted again
_INDEPENDENT_MEMBERS = 3  # the priors of such a set's members share their error, and count as only this many
# How far the continuous fit may be expected to move the overlap: as a share of it, and of the largest set's reach.
# The grid cannot see an overlap of a few percent, though over many sets that tells the crowd's size.
_OVERLAP_DEVIATION, _UNSEEN_OVERLAP = 0.3, 0.1


@dataclass(frozen=True)
class Evidence:
    design: Design
    sizes: FloatArray  # each set's mean size
    cascades: FloatArray  # how many whole cascades that rests on
    dispersion: Tweedie
    inflation: FloatArray | float = 1.0  # of each set's variance


@dataclass(frozen=True)
class Reach:
    """Arrays have shape (n_rows,)."""

    mean: FloatArray
    variance: FloatArray
    prior_shape: FloatArray  # of the gamma prior, around `mean`, under which a candidate may fit the sets again
    audience: Audience
    convergence: Convergence


def fit_reach(
    given: Evidence,
    prior_means: FloatArray,
    settings: FitSettings,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
    known: Audience | None = None,
) -> Reach:
    """The audience is learned too, unless it is `known`."""
    design, sizes, cascades, dispersion = given.design, given.sizes, given.cascades / given.inflation, given.dispersion
    ran, population = design.ran, settings.population
    offsets = prior_means / prior_means[ran].mean()
    gridded = cascades * _gridded_share(Evidence(design, sizes, cascades, dispersion), rng)
    least, greatest = grid_span(sizes, (design.members.T @ cascades)[ran], float((sizes / design.widths).mean()))
    span = least, min(greatest, population or np.inf)
    grid = GridPosterior(design.members[:, ran], sizes, gridded, dispersion, offsets[ran], span, rng)
    audience = known or assume_audience(design, sizes, cascades, population)
    for round in range(_ROUNDS if len(grid.combined) else 0):
        on_progress(round / (_ROUNDS + 1))
        if round and not known:
            audience = learn_audience(grid, design, sizes, cascades, dispersion, population)
        grid.propagate(audience.crowd)

    posterior = np.tile(grid.posterior.mean(axis=0) @ np.column_stack([grid.grid, grid.grid**2]), (len(offsets), 1))
    posterior[ran] = grid.posterior @ np.column_stack([grid.grid, grid.grid**2])
    mean = np.minimum(offsets * posterior[:, 0], NEARLY_ALL * audience.crowd.size)
    shape = 1 / (np.maximum(posterior[:, 1] / posterior[:, 0] ** 2 - 1, 0) + STEP**2 / 12)
    predicted = audience.crowd.reach(design.members @ audience.crowd.hazard(mean))
    unexplained = cascades * dispersion.half_deviance(sizes, predicted) > _UNEXPLAINED
    wide = unexplained & (design.widths > _WIDE)
    gridded[wide] = 0
    left = np.flatnonzero(cascades > gridded)
    rest = Evidence(design.take(left), sizes[left], (cascades - gridded)[left], dispersion)
    only_in_wide = design.least_of_own_sets(wide.astype(np.float64)) > 0
    free = (population or np.inf) if audience.origin == "combinations" and not known else None
    convergence = Convergence(True, 0.0, 0.0, 0)
    if len(left):
        crowd, mean, convergence = _refined(
            rest,
            mean,
            shape,
            only_in_wide,
            audience.crowd,
            free,
            settings,
            lambda: on_progress(_ROUNDS / (_ROUNDS + 1)),
        )
        audience = replace(audience, crowd=crowd)
    relative_variance = _relative_variances(rest, mean, shape, audience.crowd)
    mean = benchmarked(mean, relative_variance, given, audience.crowd)
    unseen = np.setdiff1d(np.arange(len(mean)), ran)
    mean[unseen] = np.minimum(offsets[unseen] * (mean / offsets)[ran].mean(), NEARLY_ALL * audience.crowd.size)
    return Reach(mean, relative_variance * mean**2, shape, audience, convergence)


def benchmarked(mean: FloatArray, relative_variance: FloatArray, given: Evidence, crowd: Crowd) -> FloatArray:
    """The nearest estimates whose predicted total is the observed one.

    Shrinking takes more from the rare large cascades than it gives to the rest. This gives it back: a source's
    logarithm moves in proportion to its relative variance times its cascades, so what is surely known stays.
    """
    members, hazards = given.design.members, crowd.hazard(mean)
    pull = relative_variance * (members.T @ (given.cascades * crowd.slope(members @ hazards)))
    pull = np.minimum(pull / max(float(pull.max()), 1e-300) + 1e-3, 1)

    def excess(step: float) -> float:
        return float(given.cascades @ (crowd.reach(members @ (hazards * np.exp(step * pull))) - given.sizes))

    step = brentq(excess, -30, 30, xtol=1e-9) if excess(-30) < 0 < excess(30) else 0.0
    return crowd.reach(hazards * np.exp(step * pull))


def _gridded_share(given: Evidence, rng: np.random.Generator) -> FloatArray:
    """The share of each set's evidence that leaves all its sources' logarithms unsure by about a step of the grid."""
    members, widths = given.design.members, given.design.widths
    information = given.cascades * given.sizes**2 / np.maximum(given.dispersion.variance(given.sizes), 1e-300)
    sharpest = np.maximum.reduceat((members.T @ (information / widths))[members.indices], members.indptr[:-1])
    share = (widths <= _WIDEST_PROPAGATED) / np.maximum(np.maximum(sharpest, information) * STEP**2, 1)
    # No other set can stand for one whose source seldom ran, so chance must not leave such a set out.
    replaceable = np.minimum.reduceat(members.sum(axis=0)[members.indices], members.indptr[:-1]) > 1 / _LEAST_SHARE
    sampled = replaceable & (widths > 1) & (share < _LEAST_SHARE) & (len(widths) > _MANY_SETS)
    share[sampled] = _LEAST_SHARE * (rng.random(sampled.sum()) < share[sampled] / _LEAST_SHARE)
    combined = rng.permutation(np.flatnonzero((widths > 1) & (share > 0)))
    share[combined[np.cumsum(widths[combined]) > _MOST_PROPAGATED]] = 0
    return np.asarray(share)


def _refined(
    rest: Evidence,
    mean: FloatArray,
    shape: FloatArray,
    only_in_wide: BoolArray,
    crowd: Crowd,
    largest: float | None,
    settings: FitSettings,
    on_step: Callable[[], None],
) -> tuple[Crowd, FloatArray, Convergence]:
    design, held = rest.design, rest.design.ran
    narrowest = design.least_of_own_sets(design.widths)[held]
    unmeasured = only_in_wide[held]
    start = np.where(unmeasured, design.least_of_own_sets(rest.sizes / design.widths)[held] + 1e-9, mean[held])
    shape = shape[held] * np.where(unmeasured, _INDEPENDENT_MEMBERS / narrowest / np.maximum(shape[held], 1), 1)
    greatest = max(float(mean.max()), float(crowd.reach(design.members @ crowd.hazard(mean)).max()))
    deviation = float(np.hypot(_OVERLAP_DEVIATION, _UNSEEN_OVERLAP * crowd.size / greatest))
    likelihood = Likelihood(Periods.of_sizes(design, rest.sizes, rest.cascades), None, rest.dispersion)
    problem = CrowdProblem(likelihood, crowd, mean[held], shape, deviation)
    point, convergence = problem.solve(
        problem.start(np.minimum(start, mean[held])), largest, settings.max_iterations, on_step
    )
    crowd, hazards, _ = problem.unpack(point)
    refined = np.minimum(mean, NEARLY_ALL * crowd.size)
    refined[held] = crowd.reach(hazards)
    return crowd, refined, convergence


def _relative_variances(rest: Evidence, mean: FloatArray, shape: FloatArray, crowd: Crowd) -> FloatArray:
    """Gaussian belief propagation: a set tells of one source no more than is known of its others."""
    sets, sources, hazards = rest.design.sets, rest.design.sources, crowd.hazard(mean)
    total = rest.design.members @ hazards
    noise = rest.dispersion.variance(crowd.reach(total)) / rest.cascades
    effect = (mean[sources] * crowd.slope(total)[sets] / np.maximum(crowd.slope(hazards)[sources], 1e-300)) ** 2
    told, precision = np.zeros(len(sets)), shape
    for _ in range(10):
        unsure = effect / np.maximum(precision[sources] - told, shape[sources])
        told = effect / (noise[sets] + np.maximum(sum_by(sets, unsure, len(total))[sets] - unsure, 0))
        precision = shape + sum_by(sources, told, len(shape))
    return 1 / precision
