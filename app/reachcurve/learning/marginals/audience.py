"""Which crowd the combined sets point to, or which to assume where they cannot say."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.candidates.tcoverage.audience import ASSUMED_AUDIENCE
from reachcurve.learning.marginals.crowd import EVEN, Crowd
from reachcurve.learning.marginals.propagation import Beliefs
from reachcurve.learning.marginals.tweedie import Noise
from reachcurve.model.report import OverlapOrigin

_EVENNESS = (1.0, 3.0, EVEN)
_USUAL = (0.6, 0.25, 0.15)  # real audiences are uneven
_SIZES = 32
_KNOWN_WITHIN = 0.06  # the share that the largest set loses to overlap must be this sure, to count as learned
_MANY_SETS = 20
_FEWEST_CASCADES = 3  # of combined sets: the noise of one or two would pass for overlap


@dataclass(frozen=True)
class Saturation:
    crowd: Crowd
    origin: OverlapOrigin


def assumed_saturation(
    members: sparse.csr_array, sizes: FloatArray, cascades: FloatArray, population: float | None
) -> Saturation:
    if population is not None:
        return Saturation(Crowd(float(population)), "population")
    shares = members.T @ (cascades * sizes / np.diff(members.indptr)) / np.maximum(members.T @ cascades, 1e-9)
    return Saturation(Crowd(ASSUMED_AUDIENCE * max(float(shares.sum()), float(sizes.max()), 1.0)), "assumed")


def can_show_overlap(members: sparse.csr_array) -> bool:
    """Whether some combined set can be compared with its members, or there are enough to compare with one another."""
    combined = members[np.diff(members.indptr) > 1]
    only_there = np.bincount(members.indices) == 1
    return combined.shape[0] >= _MANY_SETS or bool((combined @ only_there == 0).any())


def learn_saturation(
    beliefs: Beliefs,
    members: sparse.csr_array,
    sizes: FloatArray,
    cascades: FloatArray,
    noise: Noise,
    population: float | None,
) -> Saturation:
    """The crowd under which each combined set is best foretold by all the other sets."""
    assumed = assumed_saturation(members, sizes, cascades, population)
    if not can_show_overlap(members) or cascades[np.diff(members.indptr) > 1].sum() < _FEWEST_CASCADES:
        return assumed
    errors = np.sqrt(noise.variance(sizes) / np.maximum(cascades, 1e-9))
    smallest = min(max(float((sizes - 2 * errors).max()), float(sizes.max()) / 4), assumed.crowd.size)
    candidates = np.geomspace(smallest, assumed.crowd.size, _SIZES)
    foretold, seen, repeats = beliefs.foretold(), sizes[beliefs.combined], cascades[beliefs.combined]

    def surprise(crowd: Crowd) -> float:
        mean, variance = foretold(crowd)
        widening = 1 / repeats + variance / noise.variance(mean)
        return float((noise.misfit(seen, mean) / widening + np.log(widening) / 2).sum())

    crowds = [[Crowd(float(size), evenness) for size in candidates] for evenness in _EVENNESS]
    surprises = np.array([[surprise(crowd) for crowd in row] for row in crowds])
    weights = np.exp(surprises.min() - surprises) * candidates**-0.5 * np.array(_USUAL)[:, None]
    weights /= weights.sum()
    lost = np.array([[1 - crowd.reach(np.array(smallest)) / smallest for crowd in row] for row in crowds])
    expected = float((weights * lost).sum())
    spread = float(np.sqrt((weights * (lost - expected) ** 2).sum()))
    rules_out_assumption = surprises[-1, -1] - surprises.min() > 2
    if population is not None and not rules_out_assumption:
        return assumed
    row = int(weights.sum(axis=1).argmax())
    crowd = Crowd(float(1 / np.average(1 / candidates, weights=weights[row])), _EVENNESS[row])
    learned = rules_out_assumption or spread <= _KNOWN_WITHIN or len(seen) >= _MANY_SETS
    return Saturation(crowd, "combinations" if learned else "assumed")
