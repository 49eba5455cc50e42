"""The posterior of each source's reach on a grid, under a prior that is learned from all sources.

    reach[s] = prior mean[s] * u_s,    u_s ~ one distribution on a grid, fitted by EM (nonparametric empirical Bayes)

Most sources reach almost nobody and a few reach many, so no bell-shaped prior shares out a set's events well.
Combined sets are handled by belief propagation: a set tells each of its sources how likely its size would be at each
level of that source, with the other members drawn from what all *other* sets say of them.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.tweedie import Tweedie

STEP = 0.2  # between the grid's logarithms
_TABLE_STEP = 0.03
_DRAWS = 32
_PRIOR_BLUR = 0.1  # of the logarithm: EM alone would put the prior on a few points
_PRIOR_ROUNDS = 8
_FLAT_SOURCES = 1.0  # imagined ones, spread over the whole grid: a few sources cannot rule a level out
_TAIL = 4.0  # half of Student's degrees of freedom
_CHUNK = 256


class GridPosterior:
    """`levels` and `posterior` have shape (n_sources, n_levels). Every source must be in some set."""

    def __init__(
        self,
        members: sparse.csr_array,
        sizes: FloatArray,
        cascades: FloatArray,
        dispersion: Tweedie,
        offsets: FloatArray,
        span: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        """`sizes` is each set's mean over `cascades`. `offsets` are the prior means, over their average."""
        least, greatest = span[0], span[1] / offsets.min()
        self.grid: FloatArray = greatest * np.exp(-STEP * np.arange(np.ceil(np.log(greatest / least) / STEP), -1, -1))
        self.levels, self._dispersion, self._rng = offsets[:, None] * self.grid, dispersion, rng
        alone = np.diff(members.indptr) == 1
        self._alone = np.where(self.levels > span[1] * (1 + 1e-9), -np.inf, 0.0)
        self._alone[:, 0] = 0
        sources = members[alone].indices
        self._alone[sources] -= _losses(sizes[alone, None], cascades[alone, None], self.levels[sources], dispersion)

        self.combined = np.flatnonzero(~alone & (cascades > 0))
        self._set_of, self._source_of = (index.astype(np.int64) for index in members[self.combined].tocoo().coords)
        self._sizes, self._cascades = sizes[self.combined, None], cascades[self.combined, None]
        self._by_set, self._by_source = _adder(self._set_of, len(self.combined)), _adder(self._source_of, len(offsets))
        self._messages = np.zeros((len(self._set_of), len(self.grid)))

        moves = np.log(self.grid / self.grid[:, None]) + _PRIOR_BLUR**2 / 2  # so that blurring keeps the mean
        self._blur = _normalised(np.exp(-0.5 * (moves / _PRIOR_BLUR) ** 2))
        self._flat = _FLAT_SOURCES * _normalised((self.grid <= span[1] * (1 + 1e-9)) + 1e-9)
        self.prior = _normalised(self._flat)
        self._learn_prior()

    def propagate(self, crowd: Crowd) -> None:
        hazards = crowd.hazard(self.levels[self._source_of])
        cumulative, rows = np.cumsum(self._cavities(), axis=1), np.arange(len(hazards))[:, None]
        # Drawn anew in each round: the messages are averaged over rounds, so they then rest on more draws at no cost.
        strata = self._rng.permuted(np.tile(np.arange(_DRAWS), (len(hazards), 1)), axis=1)
        quantiles = (strata + self._rng.random(strata.shape)) / _DRAWS
        picked = np.searchsorted((cumulative + rows).ravel(), quantiles + rows) - rows * len(self.grid)
        draws = hazards[rows, np.clip(picked, 0, len(self.grid) - 1)]
        others = np.maximum((self._by_set @ draws)[self._set_of] - draws, 0).astype(np.float32)
        # A set's likelihood depends only on its summed hazard, so it is looked up in a table over that sum's logarithm.
        least = np.log(hazards.min())
        sums = np.exp(np.arange(least, np.log(hazards.max() + others.max()) + 2 * _TABLE_STEP, _TABLE_STEP))
        means, fresh = crowd.reach(sums), np.empty_like(self._messages)
        for start in range(0, len(fresh), _CHUNK):
            part = slice(start, start + _CHUNK)
            sets = slice(self._set_of[start], self._set_of[part][-1] + 1)
            losses = _losses(self._sizes[sets], self._cascades[sets], means, self._dispersion)
            table = np.exp(-np.minimum(losses - losses.min(axis=1, keepdims=True), 600))
            places = np.log(others[part, None, :] + hazards[part, :, None].astype(np.float32))
            places = ((places - np.float32(least - _TABLE_STEP / 2)) / np.float32(_TABLE_STEP)).astype(np.int32)
            places += (len(sums) * (self._set_of[part, None, None] - sets.start)).astype(np.int32)
            fresh[part] = np.log(table.take(places).mean(axis=2))
        fresh = np.maximum(fresh - fresh.max(axis=1, keepdims=True), -30)
        self._messages = (self._messages + fresh) / 2 if self._messages.any() else fresh
        self._learn_prior()

    def predictive(self) -> Callable[[Crowd], tuple[FloatArray, FloatArray]]:
        """For any crowd: the mean and variance of each combined set's size, given only the other sets."""
        cavities, levels = self._cavities(), self.levels[self._source_of]
        mean = (cavities * levels).sum(axis=1)
        variance = np.maximum((cavities * levels**2).sum(axis=1) - mean**2, 0)

        def under(crowd: Crowd) -> tuple[FloatArray, FloatArray]:
            hazard = crowd.hazard(mean)
            total = self._by_set @ hazard
            # A member moves its set by the share of the audience that the others leave free.
            free = 1 - crowd.reach(np.maximum(total[self._set_of] - hazard, 0)) / crowd.size
            return crowd.reach(total), self._by_set @ (free**2 * variance)

        return under

    def _cavities(self) -> FloatArray:
        """For each member of each combined set: its posterior, had that set never run."""
        return _from_logarithms(np.log(self.prior) + self._evidence[self._source_of] - self._messages)

    def _learn_prior(self) -> None:
        self._evidence = self._alone + self._by_source @ self._messages
        likelihood = _from_logarithms(self._evidence)
        for _ in range(_PRIOR_ROUNDS):
            found = self.prior * ((1 / (likelihood @ self.prior)) @ likelihood)
            self.prior = _normalised(found @ self._blur + self._flat)
        self.posterior = _normalised(likelihood * self.prior)


def grid_span(sizes: FloatArray, cascades: FloatArray, least_share: float) -> tuple[float, float]:
    """From far below what an empty record or the `least_share` of a set could show, to above the largest mean."""
    return min(0.03 / float(np.median(cascades) + 1), 0.01 * least_share), 1.5 * float(sizes.max())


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
