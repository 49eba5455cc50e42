"""The sum of each source's mean curve. A cascade is shared evenly among its sources; an unseen source is average."""

import numpy as np

from benchmarks.rivals.observed import NodeSets, Observed, interpolate
from reachcurve.arrays import FloatArray, IndexArray


class SumOfMeans:
    def __init__(self, data: Observed) -> None:
        seen = data.sources.sum(axis=0)
        shares = data.counts / data.sources.sum(axis=1)[:, None]
        self._curves = data.sources.T @ shares / np.maximum(seen, 1)[:, None]
        self._curves[seen == 0] = self._curves[seen > 0].mean(axis=0)
        self._grid = data.grid
        self.settings: dict[str, float] = {}

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        return interpolate(np.array([self._curves[nodes].sum(axis=0) for nodes in sets]), self._grid, times)

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]:
        alone = self.influence(candidates[:, None], np.array([t]))[:, 0]
        return candidates[np.argsort(-alone, kind="stable")[:k]].tolist()
