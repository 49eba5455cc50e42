"""Kernel ridge regression: k(A, B) = exp(-gamma |A xor B|) on source sets, one fit for each time of the grid."""

from collections.abc import Sequence

import numpy as np
from scipy import linalg

from benchmarks.rivals.observed import NodeSets, Observed, greedy, indicators, interpolate
from reachcurve.arrays import FloatArray, IndexArray

GAMMAS = (1e-4, 1e-3, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
RIDGES = tuple(np.logspace(-6, 3, 19).tolist())


class KernelRidge:
    """Minimises the squared error over cascades + ridge * |f|^2. Equal sets are merged, which changes nothing."""

    def __init__(self, data: Observed, gamma: float, ridge: float, centred: bool = True) -> None:
        self._data, self._gamma = data, gamma
        self._mean = data.counts.mean(axis=0) * centred
        kernel = np.exp(-gamma * _distances(data.sets, data)) + np.diag(ridge / data.repeats)
        self._dual = linalg.cho_solve(linalg.cho_factor(kernel), data.mean_curves - self._mean)
        self.settings = {"gamma": gamma, "ridge": ridge}

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        curves = self._mean + np.exp(-self._gamma * _distances(sets, self._data)) @ self._dual
        return interpolate(np.maximum(curves, 0), self._data.grid, times)

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]:
        def reach_with(chosen: list[int]) -> FloatArray:
            return self.influence([np.array([*chosen, node]) for node in candidates], np.array([t]))[:, 0]

        return greedy(k, candidates, reach_with)


def tuned(
    data: Observed,
    rng: np.random.Generator,
    gammas: Sequence[float] = GAMMAS,
    whole_sets: bool = True,
    centred: bool = True,
) -> KernelRidge:
    """Both settings by two-fold cross-validation."""
    halves = data.split(0.5, rng, whole_sets)
    errors = np.zeros((len(gammas), len(RIDGES)))
    for train, test in (halves, halves[::-1]):
        within, across = _distances(train.sets, train), _distances(test.sets, train)
        mean, root = train.counts.mean(axis=0) * centred, np.sqrt(train.repeats)[:, None]
        for row, gamma in zip(errors, gammas, strict=True):
            # One eigendecomposition serves every ridge.
            values, vectors = np.linalg.eigh(root * np.exp(-gamma * within) * root.T)
            left, right = np.exp(-gamma * across) @ (root * vectors), vectors.T @ (root * (train.mean_curves - mean))
            predictions = (mean + left @ (right / (values + ridge)[:, None]) for ridge in RIDGES)
            row += [test.squared_error(np.maximum(predicted, 0)) for predicted in predictions]
    gamma, ridge = np.unravel_index(errors.argmin(), errors.shape)
    return KernelRidge(data, gammas[gamma], RIDGES[ridge], centred)


def _distances(sets: NodeSets, data: Observed) -> FloatArray:
    new, known = indicators(sets, data.n_nodes), indicators(data.sets, data.n_nodes)
    return new.sum(axis=1)[:, None] + known.sum(axis=1) - 2 * (new @ known.T).toarray()
