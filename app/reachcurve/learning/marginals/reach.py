"""Each source's reach alone by the horizon, and the crowd that explains how sets fall short of their sums.

The evidence is used in two portions. As much as a grid can resolve goes to `Beliefs`, which does the shrinking and
the sharing out. The rest refines those beliefs in a continuous fit, so that ample data is followed exactly.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.descent import descend
from reachcurve.learning.marginals.audience import Saturation, assumed_saturation, learn_saturation
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.marginals.propagation import STEP, Beliefs
from reachcurve.learning.marginals.tweedie import Noise
from reachcurve.learning.settings import FitSettings
from reachcurve.model.report import Convergence

# The estimate is the posterior's power mean of this order. It is the mean for a source that is well measured. For
# one that is not, it leans toward the median: the mean is then mostly the slim chance of its being a star.
CAUTION = 0.8
_ROUNDS = 7
_MOST_PROPAGATED = 20_000  # members of combined sets; the other sets all go to the continuous fit
_NEARLY_ALL = 0.99
_LEAST_DENSITY = 0.01
# How far the continuous fit may be expected to move the overlap: as a share of it, and of the largest set's reach.
# The grid cannot see an overlap of a few percent, though over many sets that tells the crowd's size.
_OVERLAP_SPREAD, _UNSEEN_OVERLAP = 0.3, 0.1


@dataclass(frozen=True)
class Levels:
    """Arrays have one entry for each source, and a last one for a typical source."""

    reach: FloatArray
    variance: FloatArray
    rough_variance: FloatArray  # before the continuous fit
    saturation: Saturation
    convergence: Convergence


@dataclass(frozen=True)
class Evidence:
    members: sparse.csr_array
    sizes: FloatArray  # each set's mean size
    cascades: FloatArray  # how many whole cascades that rests on
    noise: Noise


def fit_levels(
    given: Evidence,
    settings: FitSettings,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
    known: Saturation | None = None,
) -> Levels:
    """The crowd is learned too, unless it is `known`."""
    members, sizes, cascades, noise = given.members, given.sizes, given.cascades, given.noise
    population = settings.population
    rough = cascades * _rough_share(members, cascades * sizes**2 / np.maximum(noise.variance(sizes), 1e-300), rng)
    lengths = np.diff(members.indptr)
    least = min(0.03 / float(np.median(members.T @ cascades) + 1), 0.01 * float((sizes / lengths).mean()))
    greatest = min(1.5 * float(sizes.max()), population or np.inf)
    beliefs = Beliefs(members, sizes, rough, noise, (least, greatest), rng)
    saturation = known or assumed_saturation(members, sizes, cascades, population)
    for round in range(_ROUNDS if len(beliefs.combined) else 0):
        on_progress(round / (_ROUNDS + 1))
        if round and not known:
            saturation = learn_saturation(beliefs, members, sizes, cascades, noise, population)
        beliefs.propagate(saturation.crowd)

    posterior = np.vstack([beliefs.posterior, beliefs.posterior.mean(axis=0)])
    reach = np.minimum((posterior @ beliefs.levels**CAUTION) ** (1 / CAUTION), _NEARLY_ALL * saturation.crowd.size)
    rough_variance = ((beliefs.levels - reach[:, None]) ** 2 * posterior).sum(axis=1) + (STEP * reach) ** 2 / 12
    left = np.flatnonzero(cascades > rough)
    evidence = Evidence(members[left], sizes[left], (cascades - rough)[left], noise)
    largest = (population or np.inf) if saturation.origin == "combinations" and not known else None
    crowd, hazard, convergence = _refined(
        reach[:-1],
        rough_variance[:-1],
        saturation.crowd,
        largest,
        evidence,
        settings.max_iterations,
        lambda: on_progress(_ROUNDS / (_ROUNDS + 1)),
    )
    refined = crowd.reach(hazard)
    typical = reach[-1] * refined.sum() / reach[:-1].sum()
    variance = np.append(_variances(rough_variance[:-1], crowd, hazard, evidence), rough_variance[-1])
    return Levels(np.append(refined, typical), variance, rough_variance, replace(saturation, crowd=crowd), convergence)


def _rough_share(members: sparse.csr_array, information: FloatArray, rng: np.random.Generator) -> FloatArray:
    """The share of each set's evidence that leaves all its sources' logarithms unsure by about a step of the grid."""
    lengths = np.diff(members.indptr)
    sharpest = np.maximum.reduceat((members.T @ (information / lengths))[members.indices], members.indptr[:-1])
    share = 1 / np.maximum(np.maximum(sharpest, information) * STEP**2, 1)
    combined = rng.permutation(np.flatnonzero(lengths > 1))
    share[combined[np.cumsum(lengths[combined]) > _MOST_PROPAGATED]] = 0
    return np.asarray(share)


def _refined(
    reach: FloatArray,
    variance: FloatArray,
    start: Crowd,
    largest: float | None,
    evidence: Evidence,
    max_iterations: int,
    on_step: Callable[[], None],
) -> tuple[Crowd, FloatArray, Convergence]:
    """The most likely crowd and hazards, under gamma priors that have the rough beliefs' moments.

    The crowd's size may move, up to `largest`; without that it stays. Overlap grows with its inverse, the density.
    """
    members, sizes, cascades, noise = evidence.members, evidence.sizes, evidence.cascades, evidence.noise
    by_source = members.T.tocsr()
    shape, first = reach**2 / variance, start.hazard(reach)
    # Steps are in units of about one standard deviation, which is what makes L-BFGS quick here.
    total = members @ first
    sharpness = cascades * start.slope(total) ** 2 / noise.variance(start.reach(total))
    scale = 1 / np.sqrt(shape + by_source @ sharpness * first**2)
    greatest = max(float(reach.max()), float(start.reach(total).max(initial=0)))
    spread = np.hypot(_OVERLAP_SPREAD, _UNSEEN_OVERLAP * start.size / greatest)  # of the density, which starts at 1
    lost = start.reach(total) / start.slope(total) - total - members @ (reach / start.slope(first) - first)
    density_scale = 1 / np.sqrt(lost**2 @ sharpness + spread**-2) if largest else 0.0

    def unpack(point: FloatArray) -> tuple[Crowd, FloatArray]:
        crowd = Crowd(start.size / float(1 + density_scale * point[-1]), start.evenness)
        return crowd, first * np.exp(np.clip(scale * point[:-1], -30, 30))

    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        on_step()
        crowd, hazard = unpack(point)
        total = members @ hazard
        mean, alone = crowd.reach(total), crowd.reach(hazard)
        set_pull, own_pull = cascades * (mean - sizes) / noise.variance(mean), shape * (1 / reach - 1 / alone)
        set_slope, own_slope = crowd.slope(total), crowd.slope(hazard)
        moved = density_scale * point[-1] / spread
        value = (
            cascades @ noise.misfit(sizes, mean) + shape @ (alone / reach - 1 - np.log(alone / reach)) + moved**2 / 2
        )
        by_hazard = scale * hazard * (by_source @ (set_pull * set_slope) + own_pull * own_slope)
        by_size = set_pull @ (mean - total * set_slope) + own_pull @ (alone - hazard * own_slope)
        by_density = moved / spread - by_size * crowd.size / start.size
        return float(value), np.append(by_hazard, density_scale * by_density)

    bounds = None
    if largest:
        densities = np.array([np.clip(start.size / largest, _LEAST_DENSITY, 1), max(start.size / greatest, 1.5)])
        (lowest, highest), free = (densities - 1) / density_scale, np.full(len(first), np.inf)
        bounds = Bounds(np.append(-free, lowest), np.append(free, highest))
    point, convergence = descend(loss, np.zeros(len(first) + 1), max_iterations, bounds)
    return *unpack(point), convergence


def _variances(rough: FloatArray, crowd: Crowd, hazard: FloatArray, evidence: Evidence) -> FloatArray:
    """Gaussian belief propagation: a set tells of one source no more than is known of its others."""
    sets, sources = (index.astype(np.int64) for index in evidence.members.tocoo().coords)
    total = evidence.members @ hazard
    noise = evidence.noise.variance(crowd.reach(total)) / evidence.cascades
    effect = (crowd.slope(total)[sets] / np.maximum(crowd.slope(hazard)[sources], 1e-300)) ** 2
    told, precision = np.zeros(len(sets)), 1 / rough
    for _ in range(10):
        unsure = effect / np.maximum(precision[sources] - told, 1 / rough[sources])
        told = effect / (noise[sets] + np.maximum(sum_by(sets, unsure, len(total))[sets] - unsure, 0))
        precision = 1 / rough + sum_by(sources, told, len(rough))
    return 1 / precision
