"""The audience's size: what the combined sets point to, or what to assume where they cannot say."""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.design import Design
from reachcurve.learning.marginals.crowd import EVEN, FULL, Crowd
from reachcurve.learning.marginals.propagation import GridPosterior
from reachcurve.learning.tweedie import Tweedie
from reachcurve.model.report import OverlapOrigin

MANY_SETS = 20
_ASSUMED = 10  # times the sum of all sources' reach: all of them together then lose 5% to overlap
_EVENNESS_PRIOR = {1.0: 0.6, 3.0: 0.25, EVEN: 0.15}  # real audiences are uneven
_N_SIZES = 32
_KNOWN_WITHIN = 0.06  # the share that the largest set loses to overlap must be this sure, to count as learned
_FEWEST_CASCADES = 3  # of combined sets: the noise of one or two would pass for overlap
_FIRST_GUESS = 3  # times the largest set's reach


@dataclass(frozen=True)
class Audience:
    crowd: Crowd
    origin: OverlapOrigin


def assume_audience(design: Design, sizes: FloatArray, cascades: FloatArray, population: float | None) -> Audience:
    """The population if there is one, or else an audience so large that sources overlap little."""
    if population is not None:
        return Audience(Crowd(float(population)), "population")
    shares = design.members.T @ (cascades * sizes / np.maximum(design.widths, 1))
    summed = float((shares / np.maximum(design.members.T @ cascades, 1e-9)).sum())
    return Audience(Crowd(_ASSUMED * max(summed, float(sizes.max()), 1.0)), "assumed")


def can_show_overlap(design: Design, cascades: FloatArray) -> bool:
    """Whether some combined set can be compared with its members, or there are enough to compare with one another."""
    combined = design.widths > 1
    only_there = np.bincount(design.sources, minlength=design.members.shape[1]) == 1
    comparable = combined.sum() >= MANY_SETS or (design.members[combined] @ only_there == 0).any()
    return bool(comparable and cascades[combined].sum() >= _FEWEST_CASCADES)


def guess_audience(design: Design, sizes: FloatArray, cascades: FloatArray, population: float | None) -> Audience:
    """Where a joint fit starts. It may move the size if the origin is `combinations`."""
    assumed = assume_audience(design, sizes, cascades, population)
    if not can_show_overlap(design, cascades):
        return assumed
    return Audience(Crowd(min(_FIRST_GUESS * float(sizes.max()) + 1, assumed.crowd.size)), "combinations")


def learn_audience(
    grid: GridPosterior,
    design: Design,
    sizes: FloatArray,
    cascades: FloatArray,
    dispersion: Tweedie,
    population: float | None,
) -> Audience:
    """The posterior over crowds, by how well each combined set is predicted from all the other sets."""
    assumed = assume_audience(design, sizes, cascades, population)
    if not can_show_overlap(design, cascades):
        return assumed
    errors = np.sqrt(dispersion.variance(sizes) / np.maximum(cascades, 1e-9))
    smallest = min(max(float((sizes - 2 * errors).max()), float(sizes.max()) / 4), assumed.crowd.size)
    tried = np.geomspace(smallest, assumed.crowd.size, _N_SIZES)
    predictive, seen, repeats = grid.predictive(), sizes[grid.combined], cascades[grid.combined]

    def loss(crowd: Crowd) -> float:
        mean, variance = predictive(crowd)
        widening = 1 / repeats + variance / dispersion.variance(mean)
        return float((dispersion.half_deviance(seen, mean) / widening + np.log(widening) / 2).sum())

    crowds = [[Crowd(float(size), evenness) for size in tried] for evenness in _EVENNESS_PRIOR]
    losses = np.array([[loss(crowd) for crowd in row] for row in crowds])
    # The prior is flat in 1 / size, which the overlap of small sources is proportional to.
    weights = np.exp(losses.min() - losses) / tried * np.array([*_EVENNESS_PRIOR.values()])[:, None]
    weights /= weights.sum()
    lost = np.array([[1 - crowd.reach(np.array(smallest)) / smallest for crowd in row] for row in crowds])
    spread = float(np.sqrt((weights * (lost - (weights * lost).sum()) ** 2).sum()))
    rules_out_assumption = losses[-1, -1] - losses.min() > 2
    if population is not None and not rules_out_assumption:
        return assumed
    row = int(weights.sum(axis=1).argmax())
    crowd = Crowd(float(1 / np.average(1 / tried, weights=weights[row])), crowds[row][0].evenness)
    learned = rules_out_assumption or spread <= _KNOWN_WITHIN or len(seen) >= MANY_SETS
    return Audience(crowd, "combinations" if learned else "assumed")


def unseen_people(seen: float, once: float, twice: float, population: float | None) -> float:
    """Chao's estimate of the people whom no source was seen to reach, from those whom exactly one, or two, reached."""
    return min(1 + once**2 / (2 * twice + 2), max((population or np.inf) - seen, 0.0))


def people_beyond(named: float, audience: Audience, anonymous_share: float, reach: FloatArray) -> float:
    """The part of the audience that lies beyond the `named` people, of whom ids tell. It holds every source's reach.

    An assumed size is only a stand-in, so it counts in proportion to the share of all reach that ids say nothing of.
    """
    beyond = (audience.crowd.even_size - named) * (anonymous_share if audience.origin == "assumed" else 1.0)
    return max(beyond, float(reach.max()) / FULL - named, 0.0)
