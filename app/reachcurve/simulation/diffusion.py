"""Spread over a network. In every model here each edge draws a delay, infinite if it passes nothing on, and a node
responds at its shortest distance from the sources (Kempe, Kleinberg and Tardos, 2003, for the discrete models).
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from reachcurve.arrays import FloatArray, IndexArray

Delays = Callable[[int, np.random.Generator], FloatArray]  # runs -> (runs, n_edges)

_BATCH = 2**16  # nodes and edges, over all runs that are searched as one graph; more would leave the CPU's cache
_MOST_DRAWS = 2**21


def weibull_delays(shapes: FloatArray, scales: FloatArray) -> Delays:
    return lambda runs, rng: scales * rng.standard_exponential((runs, len(scales))) ** (1 / shapes)


def exponential_delays(means: FloatArray) -> Delays:
    return lambda runs, rng: means * rng.standard_exponential((runs, len(means)))


def independent_steps(chances: FloatArray) -> Delays:
    """Discrete independent cascade: an edge gets one try, a step after its tail responded."""
    return lambda runs, rng: np.where(rng.random((runs, len(chances))) < chances, 1.0, np.inf)


def threshold_steps(heads: IndexArray) -> Delays:
    """Linear threshold with weights 1 / in-degree. Step for step, that is each node listening to one random edge."""
    by_head = np.argsort(heads, kind="stable")
    _, firsts, degrees = np.unique(heads[by_head], return_index=True, return_counts=True)

    def draw(runs: int, rng: np.random.Generator) -> FloatArray:
        delays = np.full((runs, len(heads)), np.inf)
        np.put_along_axis(delays, by_head[firsts + rng.integers(degrees, size=(runs, len(degrees)))], 1.0, axis=1)
        return delays

    return draw


@dataclass(frozen=True, eq=False)
class Diffusion:
    n_nodes: int
    tails: IndexArray  # of distinct edges
    heads: IndexArray
    delays: Delays

    def graphs(self, runs: int, horizon: float, rng: np.random.Generator) -> Iterator[sparse.csr_array]:
        """Independent draws of the delays, several side by side in one graph: node v of run r is r * n_nodes + v."""
        tails, heads = self.tails[self._by_tail], self.heads[self._by_tail]
        in_time = len(tails)  # edges of a run that arrive within the horizon: far fewer, if most are weak
        while runs > 0:
            count = max(1, min(runs, _BATCH // (self.n_nodes + in_time), _MOST_DRAWS // (1 + len(tails))))
            delays = self.delays(count, rng)[:, self._by_tail]
            run, edge = np.nonzero(delays <= horizon)
            runs, in_time = runs - count, len(edge) // count
            size, shift = count * self.n_nodes, run * self.n_nodes
            starts = np.append(0, np.cumsum(np.bincount(shift + tails[edge], minlength=size))).astype(np.int32)
            yield sparse.csr_array((delays[run, edge], (shift + heads[edge]).astype(np.int32), starts), (size, size))

    def responses(
        self, sets: Sequence[IndexArray], horizon: float, rng: np.random.Generator
    ) -> Iterator[tuple[IndexArray, FloatArray]]:
        """An independent run for each set: who responded, and when, in order of time. Sources are left out."""
        done = 0
        for graph in self.graphs(len(sets), horizon, rng):
            batch = sets[done : done + graph.shape[0] // self.n_nodes]
            done += len(batch)
            sources = np.concatenate([run * self.n_nodes + nodes for run, nodes in enumerate(batch)])
            for times in _arrivals(graph, sources, horizon).reshape(-1, self.n_nodes):
                nodes = np.flatnonzero(times <= horizon)
                nodes = nodes[np.argsort(times[nodes], kind="stable")]
                yield nodes, times[nodes]

    def influence(
        self, sets: Sequence[IndexArray], times: FloatArray, runs: int, rng: np.random.Generator
    ) -> FloatArray:
        """Mean responses by each of the rising `times`, shape (n_sets, n_times). All sets share the draws."""
        counts = np.zeros((len(sets), len(times)))
        horizon = float(times[-1])
        spreading = [index for index, nodes in enumerate(sets) if np.isin(nodes, self.tails).any()]
        for graph in self.graphs(runs, horizon, rng):
            shifts = np.arange(0, graph.shape[0], self.n_nodes)[:, None]
            for index in spreading:
                arrivals = _arrivals(graph, (shifts + sets[index]).ravel(), horizon)
                counts[index] += np.searchsorted(np.sort(arrivals[arrivals <= horizon]), times, side="right")
        return counts / runs

    @cached_property
    def _by_tail(self) -> IndexArray:
        return np.argsort(self.tails, kind="stable")


def _arrivals(graph: sparse.csr_array, sources: IndexArray, horizon: float) -> FloatArray:
    arrivals = np.asarray(dijkstra(graph, indices=sources, min_only=True, limit=horizon), dtype=np.float64)
    arrivals[sources] = np.inf
    return arrivals
