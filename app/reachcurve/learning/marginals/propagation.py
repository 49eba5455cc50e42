"""What each source may reach alone, as a distribution on a grid, under a prior that is learned from all sources.

Most sources reach almost nobody and a few reach many, so no bell-shaped prior shares out a set's events well.
This is belief propagation: a set tells each of its sources how likely its size would be at each level of that
source, with the other members drawn from what all *other* sets say of them.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.marginals.tweedie import Noise

STEP = 0.2  # between the grid's logarithms
_DRAWS = 32
_PRIOR_WIDTH = 0.2
_PRIOR_ROUNDS = 8
_FLAT_SOURCES = 2.0  # imagined ones, spread over the whole grid: a few sources cannot rule a level out
_CHUNK = 256


class Beliefs:
    def __init__(
        self,
        members: sparse.csr_array,
        sizes: FloatArray,
        cascades: FloatArray,
        noise: Noise,
        span: tuple[float, float],
        rng: np.random.Generator,
    ) -> None:
        """`sizes` is each set's mean size over `cascades` cascades; `span` holds the least and the greatest level."""
        self.levels: FloatArray = span[1] * np.exp(-STEP * np.arange(np.ceil(np.log(span[1] / span[0]) / STEP), -1, -1))
        self._noise, n_sources = noise, members.shape[1]
        alone = np.diff(members.indptr) == 1
        self._alone = np.zeros((n_sources, len(self.levels)))
        self._alone[members[alone].indices] = -cascades[alone, None] * noise.misfit(sizes[alone, None], self.levels)

        self.combined = np.flatnonzero(~alone & (cascades > 0))
        self._set_of, self._source_of = (index.astype(np.int64) for index in members[self.combined].tocoo().coords)
        self._sizes, self._cascades = (part[self.combined][self._set_of, None, None] for part in (sizes, cascades))
        self._by_set, self._by_source = _adder(self._set_of, len(self.combined)), _adder(self._source_of, n_sources)
        self._messages = np.zeros((len(self._set_of), len(self.levels)))
        strata = rng.permuted(np.tile(np.arange(_DRAWS), (len(self._set_of), 1)), axis=1)
        self._quantiles = (strata + rng.random(strata.shape)) / _DRAWS

        moves = np.log(self.levels / self.levels[:, None]) + _PRIOR_WIDTH**2 / 2  # so that blurring keeps the mean
        self._blur = _normalised(np.exp(-0.5 * (moves / _PRIOR_WIDTH) ** 2))
        self.prior = np.full(len(self.levels), 1 / len(self.levels))
        self._learn_prior()

    def propagate(self, crowd: Crowd) -> None:
        hazards = crowd.hazard(self.levels)
        cumulative = np.cumsum(self._cavities(), axis=1)
        rows = np.arange(len(cumulative))[:, None]
        picked = np.searchsorted((cumulative + rows).ravel(), self._quantiles + rows) - rows * len(hazards)
        draws = hazards[np.clip(picked, 0, len(hazards) - 1)]
        others = np.maximum((self._by_set @ draws)[self._set_of] - draws, 0)
        fresh = np.empty_like(self._messages)
        for start in range(0, len(fresh), _CHUNK):
            part = slice(start, start + _CHUNK)
            means = crowd.reach((others[part, None, :] + hazards[:, None]).astype(np.float32))
            misfit = self._cascades[part].astype(np.float32) * self._noise.misfit(
                self._sizes[part].astype(np.float32), means
            )
            fresh[part] = np.log(np.exp(-np.clip(misfit, 0, 30)).mean(axis=2))
        self._messages = (self._messages + fresh) / 2 if self._messages.any() else fresh
        self._learn_prior()

    def foretold(self) -> Callable[[Crowd], tuple[FloatArray, FloatArray]]:
        """For any crowd: the mean and variance of each combined set's size, as the other sets foretell it."""
        cavities = self._cavities()
        mean = cavities @ self.levels
        variance = np.maximum(cavities @ self.levels**2 - mean**2, 0)

        def under(crowd: Crowd) -> tuple[FloatArray, FloatArray]:
            hazard = crowd.hazard(mean)
            total = self._by_set @ hazard
            # A member moves its set by the share of the audience that the others leave free.
            free = 1 - crowd.reach(np.maximum(total[self._set_of] - hazard, 0)) / crowd.size
            return crowd.reach(total), self._by_set @ (free**2 * variance)

        return under

    def _cavities(self) -> FloatArray:
        """For each member of each combined set: the belief about it, had that set never run."""
        return _from_logarithms(np.log(self.prior) + self._evidence[self._source_of] - self._messages)

    def _learn_prior(self) -> None:
        self._evidence = self._alone + self._by_source @ self._messages
        likelihood = _from_logarithms(self._evidence)
        for _ in range(_PRIOR_ROUNDS):
            found = self.prior * ((1 / (likelihood @ self.prior)) @ likelihood)
            self.prior = _normalised(found @ self._blur + _FLAT_SOURCES / len(found))
        # A source must not vouch for itself: one lucky outlier would make its own level look usual.
        others = np.maximum(found - _normalised(likelihood * self.prior), 0) @ self._blur + _FLAT_SOURCES / len(found)
        self.posterior = _normalised(likelihood * others)


def _adder(index: IndexArray, length: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(index)), (index, np.arange(len(index)))), shape=(length, len(index)))


def _normalised(weights: FloatArray) -> FloatArray:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _from_logarithms(logarithms: FloatArray) -> FloatArray:
    return _normalised(np.exp(np.maximum(logarithms - logarithms.max(axis=1, keepdims=True), -60)))
