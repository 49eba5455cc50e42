"""TCoverageLearner as the paper prints it: every source is credited with all events of its cascades, time is linear,
and the Gaussian kernel is cut at 0. A source that was never seen covers nothing.

The one liberty is for speed: times are rounded to a hundredth of the horizon, a quarter of the bandwidth.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.stats import norm

from benchmarks.rivals.observed import NodeSets, Observed, greedy
from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.tcoverage import solver

N_FEATURES = 8192
BANDWIDTH = 0.1 / np.sqrt(2 * np.pi)  # of the horizon: the paper's 1 / sqrt(2 pi) at T = 10
CAPS = (1 / 64, 1 / 32, 1 / 16, 0.125, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 4.0)  # Z, as multiples of the population
NEVER = 101  # the tick after the horizon's
_TICKS = np.linspace(0, 1, NEVER)
_FLOOR = 1e-9  # on the intensity, for events with no feature near them
_EM_STEPS = 20


class AsPrinted:
    def __init__(self, horizon: float, jumps: np.ndarray, weights: FloatArray, cap: float) -> None:
        self._horizon, self._jumps, self._weights = horizon, jumps[:, weights > 0], weights[weights > 0]
        self.settings = {"Z": cap}

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        masses = [np.bincount(self._jumps[nodes].min(axis=0), self._weights, NEVER + 1) for nodes in sets]
        return np.array(masses) @ _integrals(times / self._horizon)

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]:
        worth, offered = _integrals(np.array([t / self._horizon]))[:, 0], self._jumps[candidates]
        return greedy(
            k,
            candidates,
            lambda chosen: worth[np.minimum(offered, self._jumps[chosen].min(axis=0, initial=NEVER))] @ self._weights,
        )


class Likelihood:
    """Sum over cascades of f(S, T) - sum over their events of log a(S, t), with the horizon as the unit of time."""

    def __init__(self, data: Observed, jumps: np.ndarray) -> None:
        of_sets = np.array([jumps[nodes].min(axis=0) for nodes in data.sets])
        row, feature = np.nonzero(of_sets < NEVER)
        shape = len(data.sets), NEVER
        places = (row * NEVER + of_sets[row, feature]).astype(np.int32), feature.astype(np.int32)
        self._jumping = sparse.csr_array((np.ones(len(row)), places), (shape[0] * NEVER, jumps.shape[1]))
        self._kernel = norm.pdf(_TICKS[:, None], _TICKS, BANDWIDTH)
        self._events = np.zeros(shape)
        np.add.at(self._events, (data.set_of[data.cascade_of], _ticks(data)), 1)
        self.cost = self._jumping.T @ np.outer(data.repeats, _integrals(np.ones(1))[:NEVER, 0]).ravel()
        self.n_events = float(len(data.times))

    def value_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        intensity = self._intensity(weights)
        value = self.cost @ weights - np.vdot(self._events, np.log(intensity))
        return float(value), self.cost - self._jumping.T @ (self._events / intensity @ self._kernel).ravel()

    def curvature(self, weights: FloatArray) -> FloatArray:
        return self._jumping.T @ (self._events / self._intensity(weights) ** 2 @ self._kernel**2).ravel()

    def _intensity(self, weights: FloatArray) -> FloatArray:
        return (self._jumping @ weights).reshape(-1, NEVER) @ self._kernel + _FLOOR


def tuned(data: Observed, rng: np.random.Generator, n_features: int = N_FEATURES) -> AsPrinted:
    """Z by two-fold cross-validation."""
    caps = data.population * np.array(CAPS)
    halves = data.split(0.5, rng)
    errors = sum(
        np.array([test.squared_error(fit.influence(test.sets, test.grid)) for fit in fits(train, jumps, caps, 10)])
        for train, test in (halves, halves[::-1])
        for jumps in [sample_features(train, n_features, rng)]
    )
    return next(fits(data, sample_features(data, n_features, rng), caps[[errors.argmin()]], 300))


def sample_features(data: Observed, n_features: int, rng: np.random.Generator) -> np.ndarray:
    """The tick at which each node, as a source, reaches each feature. Features that none reaches are left out."""
    by_tick = sparse.csr_array((np.ones(len(data.times)), (data.cascade_of, _ticks(data))), (data.n_cascades, NEVER))
    pooled, seen = (data.sources.T @ by_tick).toarray(), data.sources.sum(axis=0)
    jumps = np.full((data.n_nodes, n_features), NEVER, dtype=np.uint8)
    for source in np.flatnonzero(pooled.any(axis=1)):
        chances = pooled[source].cumsum() / (data.population * seen[source])
        finite = rng.choice(n_features, rng.binomial(n_features, min(chances[-1], 1)), replace=False)
        jumps[source, finite] = np.searchsorted(chances, chances[-1] * rng.random(len(finite)), side="right")
    return np.ascontiguousarray(jumps[:, (jumps < NEVER).any(axis=0)])


def fits(data: Observed, jumps: np.ndarray, caps: FloatArray, iterations: int) -> Iterator[AsPrinted]:
    """A fit for each cap, by the product's own projected quasi-Newton solver."""
    likelihood = Likelihood(data, jumps)
    for cap in caps.tolist():
        weights = np.ones(jumps.shape[1]) * cap / max(jumps.shape[1], 1)
        for _ in range(_EM_STEPS):
            weights = solver.multiplicative_step(likelihood, weights, cap)
        found = solver.minimise(
            likelihood, weights, cap, tolerance=1e-3, max_iterations=iterations, on_step=lambda: None
        )
        yield AsPrinted(data.horizon, jumps, found.weights, cap)


def _ticks(data: Observed) -> IndexArray:
    return np.rint(data.times / data.horizon * (NEVER - 1)).astype(np.int64)


def _integrals(times: FloatArray) -> FloatArray:
    """The kernel's mass from 0 to each time, for a jump at each tick or never. Shape (NEVER + 1, n_times)."""
    masses = norm.cdf(times, _TICKS[:, None], BANDWIDTH) - norm.cdf(0, _TICKS[:, None], BANDWIDTH)
    return np.vstack([masses, np.zeros(len(times))])
