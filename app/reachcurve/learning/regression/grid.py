"""The posterior of each source's reach on a grid, under a prior that is learned from all sources.

    reach[s] = prior mean[s] * u_s,    u_s ~ one distribution on a grid, fitted by EM (nonparametric empirical Bayes)

Most sources reach almost nobody and a few reach many, so no bell-shaped prior shares out a set's events well.
Combined sets are handled by belief propagation: a set tells each of its sources how likely its size would be at each
level of that source, with the other members drawn from what all *other* sets say of them.
"""

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.regression.evidence import Evidence
from reachcurve.learning.regression.tweedie import Tweedie

STEP = 0.2  # between the grid's logarithms
_TABLE_STEP = 0.05
_DRAWS, _ROUNDS = 32, 6
_MANY_MEMBERS = 5_000  # of sets: from here on, half the draws give the same errors in half the time
_PRIOR_BLUR = 0.1  # of the logarithm: EM alone would put the prior on a few points
_PRIOR_ROUNDS = 8
_FLAT_SOURCES = 1.0  # imagined ones, spread over the whole grid: a few sources cannot rule a level out
_TAIL = 4.0  # half of Student's degrees of freedom
_CHUNK, _SINGLES_CHUNK = 256, 8192


class Grid:
    """Levels, and the prior over them."""

    def __init__(self, least: float, greatest: float, likely: float) -> None:
        """Levels above `likely` are there only for sources with a low prior mean."""
        steps = np.arange(np.ceil(np.log(greatest / least) / STEP), -1, -1)
        self.levels: FloatArray = greatest * np.exp(-STEP * steps)
        moves = STEP * (steps[:, None] - steps) + _PRIOR_BLUR**2 / 2  # so that blurring keeps the mean
        self._blur = _normalised(np.exp(-0.5 * (moves / _PRIOR_BLUR) ** 2))
        self._flat = _FLAT_SOURCES * _normalised(np.where(self.levels <= likely * (1 + 1e-9), 1, 1e-9))
        self.prior = _normalised(self._flat)

    def learn(self, log_likelihoods: FloatArray) -> FloatArray:
        """Some rounds of EM on the prior. Gives the posteriors under it."""
        likelihood = _from_logarithms(log_likelihoods)
        for _ in range(_PRIOR_ROUNDS):
            found = self.prior * ((1 / (likelihood @ self.prior)) @ likelihood)
            self.prior = _normalised(found @ self._blur + self._flat)
        return _normalised(likelihood * self.prior)


def level_posteriors(means: FloatArray, cascades: FloatArray, dispersion: Tweedie) -> tuple[FloatArray, FloatArray]:
    """For sets taken each by itself: the levels of a grid, and each set's posterior over them."""
    greatest = 1.5 * float(means.max(initial=1e-6))
    grid = Grid(_least_level(cascades, float(means.mean())), greatest, greatest)
    resolved = np.minimum(cascades, dispersion.variance(means + 1e-9) / (STEP * (means + 1e-9)) ** 2)
    return grid.levels, grid.learn(-_losses(means[:, None], resolved[:, None], grid.levels, dispersion))


def source_posteriors(
    given: Evidence, crowd: Crowd, offsets: FloatArray, known: FloatArray, rng: np.random.Generator
) -> tuple[FloatArray, FloatArray]:
    """The levels of u, and each source's posterior over them.

    `offsets` are the sources' prior means over their average. `known` has the reach of those that the grid is too
    coarse to estimate, and NaN for the others. Sets without `cascades` are left out.
    """
    design, used = given.design, given.cascades > 0
    owners = np.searchsorted(design.ran, design.sources)
    greatest = min(1.5 * float(np.nanmax(np.append(given.added, known), initial=1e-6)), crowd.size)
    least = _least_level(
        (design.members.T @ given.cascades)[design.ran], float((given.added / np.maximum(design.widths, 1)).mean())
    )
    grid = Grid(min(least, greatest / 2), greatest / offsets.min(), greatest)
    levels = offsets[:, None] * grid.levels
    evidence = np.where(levels > greatest * (1 + 1e-9), -np.inf, 0.0)
    evidence[:, 0], is_known = 0, ~np.isnan(known)
    evidence[is_known] -= 2 * (np.log(levels[is_known] / known[is_known, None]) / STEP) ** 2

    singles = np.flatnonzero((used & (design.widths == 1))[design.sets])
    for entries in np.array_split(singles, len(singles) // _SINGLES_CHUNK + 1):
        sets, means = design.sets[entries, None], levels[owners[entries]]
        dosed = np.flatnonzero(np.abs(given.exposures[entries] - 1) > 1e-9)
        means[dosed] = crowd.reach(given.exposures[entries[dosed], None] * crowd.hazard(means[dosed]))
        losses = _losses(given.sizes[sets], given.cascades[sets], means + given.offsets[sets], given.dispersion)
        evidence -= _adder(owners[entries], len(levels)) @ losses
    posterior = grid.learn(evidence)

    combined = np.flatnonzero((used & (design.widths > 1))[design.sets])
    sources, messages = owners[combined], np.zeros((len(combined), len(grid.levels)))
    by_source, told = _adder(sources, len(levels)), evidence
    hazards = given.exposures[combined, None] * crowd.hazard(levels[sources]) + 1e-9 * levels[0, 0]
    for round in range(_ROUNDS if len(combined) else 0):
        cavities = _from_logarithms(np.log(grid.prior) + told[sources] - messages)
        fresh = _messages(given, design.sets[combined], crowd, hazards, cavities, rng)
        messages = (messages + fresh) / 2 if round else fresh
        posterior = grid.learn(told := evidence + by_source @ messages)
    return grid.levels, posterior


def _messages(
    given: Evidence, sets: IndexArray, crowd: Crowd, hazards: FloatArray, cavities: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """For each member: its set's log-likelihood at each of its levels, with the others drawn from `cavities`."""
    sets, set_of = np.unique(sets, return_inverse=True)
    rows, n_levels = np.arange(len(hazards))[:, None], hazards.shape[1]
    # Drawn anew in each round: the messages are averaged over rounds, so they then rest on more draws at no cost.
    n_draws = _DRAWS if len(hazards) < _MANY_MEMBERS else _DRAWS // 2
    strata = rng.permuted(np.tile(np.arange(n_draws), (len(hazards), 1)), axis=1)
    quantiles = (strata + rng.random(strata.shape)) / n_draws
    picked = np.searchsorted((np.cumsum(cavities, axis=1) + rows).ravel(), quantiles + rows) - rows * n_levels
    draws = hazards[rows, np.clip(picked, 0, n_levels - 1)]
    others = np.maximum((_adder(set_of, len(sets)) @ draws)[set_of] - draws, 0).astype(np.float32)
    # A set's likelihood depends only on its summed hazard, so it is looked up in a table over that sum's logarithm.
    least = np.log(hazards.min())
    means = crowd.reach(np.exp(np.arange(least, np.log(hazards.max() + others.max()) + 2 * _TABLE_STEP, _TABLE_STEP)))
    fresh = np.empty_like(hazards)
    for start in range(0, len(fresh), _CHUNK):
        part = slice(start, start + _CHUNK)
        own = sets[set_of[start] : set_of[part][-1] + 1, None]
        losses = _losses(given.sizes[own], given.cascades[own], means + given.offsets[own], given.dispersion)
        table = np.exp(-np.minimum(losses - losses.min(axis=1, keepdims=True), 60)).astype(np.float32)
        places = np.log(others[part, :, None] + hazards[part, None, :].astype(np.float32))
        places = ((places - np.float32(least - _TABLE_STEP / 2)) / np.float32(_TABLE_STEP)).astype(np.int32)
        places += (len(means) * (set_of[part, None, None] - set_of[start])).astype(np.int32)
        fresh[part] = np.log(table.take(places).sum(axis=1))
    return np.asarray(np.maximum(fresh - fresh.max(axis=1, keepdims=True), -30))


def _least_level(cascades: FloatArray, share: float) -> float:
    """Far below what an empty record, or a member's usual share of a set, could show."""
    return max(min(0.03 / float(np.median(cascades) + 1), 0.01 * share), 1e-7 * share, 1e-12)


def _losses(sizes: FloatArray, cascades: FloatArray, means: FloatArray, dispersion: Tweedie) -> FloatArray:
    """The negative log-likelihood of mean sizes. Above the mean it has Student's heavy tail: a cascade can go viral."""
    losses = cascades * dispersion.half_deviance(sizes, means)
    return np.where(sizes > means, _TAIL * np.log1p(np.maximum(losses, 0) / _TAIL), losses)


def _adder(index: IndexArray, length: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))), shape=(length, len(index)))


def _normalised(weights: FloatArray) -> FloatArray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _from_logarithms(logarithms: FloatArray) -> FloatArray:
    return _normalised(np.exp(np.maximum(logarithms - logarithms.max(axis=1, keepdims=True), -60)))
