"""Training data as the rivals take it, and what they give back."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy import sparse

from reachcurve import Cascade
from reachcurve.arrays import BoolArray, FloatArray, IndexArray

NodeSets = Sequence[IndexArray]


class Estimator(Protocol):
    settings: dict[str, float]  # those that were tuned

    def influence(self, sets: NodeSets, times: FloatArray) -> FloatArray:
        """Shape (n_sets, n_times)."""

    def seeds(self, k: int, t: float, candidates: IndexArray) -> list[int]: ...


@dataclass(frozen=True, eq=False)
class Observed:
    """Cascades that were all watched to the horizon. Sources and those who respond share one range of node numbers."""

    n_nodes: int
    population: int
    grid: FloatArray  # the times at which curves are judged; the last is the horizon
    sources: sparse.csr_array  # (n_cascades, n_nodes)
    cascade_of: IndexArray  # (n_events,), rising
    times: FloatArray  # (n_events,)
    reached: IndexArray  # (n_events,); only the two-stage methods look

    @classmethod
    def of(cls, cascades: Sequence[Cascade], node_of: dict[str, int], population: int, grid: FloatArray) -> Observed:
        return cls(
            len(node_of),
            population,
            grid,
            indicators([np.array([node_of[s] for s in cascade.sources]) for cascade in cascades], len(node_of)),
            np.repeat(np.arange(len(cascades)), [len(cascade.events) for cascade in cascades]),
            np.concatenate([cascade.events for cascade in cascades], dtype=float),
            np.array([node_of[node] for cascade in cascades for node in cascade.reached], dtype=np.int64),
        )

    @property
    def horizon(self) -> float:
        return float(self.grid[-1])

    @property
    def n_cascades(self) -> int:
        return self.sources.shape[0]

    @property
    def has_relays(self) -> bool:
        """Whether a source ever responds. Where none does, as with offers and people, nobody passes anything on."""
        return bool(np.isin(self.reached, self.sources.indices).any())

    @cached_property
    def counts(self) -> FloatArray:
        """Events by each time of the grid, shape (n_cascades, n_times)."""
        counts = np.zeros((self.n_cascades, len(self.grid)))
        np.add.at(counts, (self.cascade_of, np.searchsorted(self.grid, self.times)), 1)
        return counts.cumsum(axis=1)

    @cached_property
    def set_of(self) -> IndexArray:
        """For each cascade, its place in `sets`."""
        places: dict[bytes, int] = {}
        return np.array([places.setdefault(nodes.tobytes(), len(places)) for nodes in rows(self.sources)])

    @cached_property
    def sets(self) -> NodeSets:
        return rows(self.sources[np.unique(self.set_of, return_index=True)[1]])

    @cached_property
    def repeats(self) -> IndexArray:
        return np.bincount(self.set_of)

    @cached_property
    def mean_curves(self) -> FloatArray:
        totals = np.zeros((len(self.sets), len(self.grid)))
        np.add.at(totals, self.set_of, self.counts)
        return totals / self.repeats[:, None]

    def squared_error(self, predicted: FloatArray) -> float:
        """Of curves for `sets`, over all cascades, up to a constant. Absolute error would reward the median.

        Each is divided by the size of its set, as its noise grows with that, and a few huge sets would decide alone.
        """
        weights = self.repeats / [len(nodes) for nodes in self.sets]
        return float(weights @ ((predicted - self.mean_curves) ** 2).mean(axis=1))

    def split(self, share: float, rng: np.random.Generator, whole_sets: bool = True) -> tuple[Observed, Observed]:
        """A random `share`, and the rest. Repeats of a set in a row stay together, as test sets are new draws."""
        starts = np.diff(self.set_of, prepend=-1) != 0 if whole_sets else np.ones(self.n_cascades, dtype=bool)
        chosen = (rng.permutation(starts.sum()) < share * starts.sum())[np.cumsum(starts) - 1]
        return self._only(chosen), self._only(~chosen)

    def until(self, horizon: float) -> Observed:
        early = self.times <= horizon
        return replace(
            self,
            grid=np.append(self.grid[self.grid < horizon], horizon),
            cascade_of=self.cascade_of[early],
            times=self.times[early],
            reached=self.reached[early],
        )

    def _only(self, kept: BoolArray) -> Observed:
        events = kept[self.cascade_of]
        return replace(
            self,
            sources=self.sources[kept],
            cascade_of=(np.cumsum(kept) - 1)[self.cascade_of[events]],
            times=self.times[events],
            reached=self.reached[events],
        )


def indicators(sets: NodeSets, n_nodes: int) -> sparse.csr_array:
    starts = np.cumsum([0, *map(len, sets)])
    return sparse.csr_array(
        (np.ones(starts[-1]), np.concatenate([np.sort(nodes) for nodes in sets]), starts), (len(sets), n_nodes)
    )


def rows(matrix: sparse.csr_array) -> NodeSets:
    return np.split(matrix.indices.astype(np.int64), matrix.indptr[1:-1])


def interpolate(curves: FloatArray, grid: FloatArray, times: FloatArray) -> FloatArray:
    """Straight lines between the grid's times, from 0 at time 0."""
    return np.array([np.interp(times, np.append(0, grid), np.append(0, curve)) for curve in curves])


def greedy(k: int, candidates: IndexArray, reach_with: Callable[[list[int]], FloatArray]) -> list[int]:
    """`reach_with(chosen)` is the reach of the chosen nodes together with each candidate in turn."""
    chosen: list[int] = []
    for _ in range(min(k, len(candidates))):
        reach = np.where(np.isin(candidates, chosen), -np.inf, reach_with(chosen))
        chosen.append(int(candidates[reach.argmax()]))
    return chosen
