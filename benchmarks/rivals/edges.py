"""Learning a network from who was reached when: NetRate, and Netrapalli and Sanghavi's discrete likelihood.

Both give each edge j -> i a hazard x[j, i] >= 0, and are convex and separate for each i. EM solves all nodes at once.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from benchmarks.rivals.observed import Observed
from reachcurve.arrays import BoolArray, FloatArray, IndexArray, concatenated_ranges

_PAIRS_AT_A_TIME = 2**18
_ROUNDS, _STEPS_A_ROUND = 40, 5
_SETTLED = 1e-4  # the share of events that one step still moves between edges
_NEGLIGIBLE = 1e-3  # events, over all cascades, that a shrinking edge explains when it is dropped


@dataclass(frozen=True)
class Edges:
    tails: IndexArray
    heads: IndexArray
    hazards: FloatArray


@dataclass(frozen=True)
class Evidence:
    n_nodes: int
    parents: sparse.csr_array  # (events that have a possible parent, n_nodes^2): the edges that could have caused each
    exposure: FloatArray  # (n_nodes^2,): how long, or how often, the tail was active while the head was not
    credit: Callable[[FloatArray], FloatArray]  # attempts that succeeded for each unit of hazard, given an event

    def fit(self, penalty: float = 0.0) -> Edges:
        """Maximum likelihood less `penalty` times the sum of hazards."""
        possible = np.bincount(self.parents.indices, minlength=len(self.exposure))
        edges = np.flatnonzero(possible)
        columns = (np.cumsum(possible > 0) - 1).astype(np.int32)[self.parents.indices]
        parents = sparse.csr_array((self.parents.data, columns, self.parents.indptr), (len(self), len(edges)))
        cost = np.maximum(self.exposure[edges], 1e-9) + penalty
        hazards = possible[edges] / cost / max(parents.nnz / max(len(self), 1), 1)
        for _ in range(_ROUNDS):
            for _ in range(_STEPS_A_ROUND):
                growth = parents.T @ self.credit(np.maximum(parents @ hazards, 1e-300)) / cost
                hazards *= growth
            if hazards * cost @ np.abs(growth - 1) <= _SETTLED * len(self):
                break
            kept = (hazards * cost > _NEGLIGIBLE) | (growth >= 1)
            if kept.sum() < 0.9 * len(kept):
                parents, edges, hazards, cost = parents[:, kept], edges[kept], hazards[kept], cost[kept]
        kept = hazards * cost > _NEGLIGIBLE
        return Edges(*np.divmod(edges[kept], self.n_nodes), hazards[kept])

    def __len__(self) -> int:
        return self.parents.shape[0]


def netrate(data: Observed, relays: bool = True) -> Evidence:
    """Exponential delays (Gomez-Rodriguez, Balduzzi and Schoelkopf, 2011). A hazard is an edge's rate."""
    parents, exposure = _pairs(
        data, data.times, relays, np.less, lambda tail, head: data.horizon - np.maximum(tail, head)
    )
    return Evidence(data.n_nodes, parents, exposure, np.reciprocal)


def discrete(data: Observed, n_steps: int, relays: bool = True) -> Evidence:
    """One try for each edge, a step after its tail responded, with chance 1 - exp(-hazard).

    An event with nobody active in the step before it is impossible under this model, and says nothing about edges.
    """
    steps = np.maximum(np.ceil(np.round(data.times / data.horizon * n_steps, 9)), 1)
    parents, exposure = _pairs(
        data,
        steps,
        relays,
        lambda tail, head: tail + 1 == head,
        lambda tail, head: 1.0 * ((head <= tail) & (tail < n_steps)),
    )
    return Evidence(data.n_nodes, parents, exposure, lambda hazard: -1 / np.expm1(-hazard))


def _pairs(
    data: Observed,
    event_times: FloatArray,
    relays: bool,
    may_cause: Callable[[FloatArray, FloatArray], BoolArray],
    lost: Callable[[FloatArray, FloatArray], FloatArray],
) -> tuple[sparse.csr_array, FloatArray]:
    """Goes through all pairs of nodes that were active in one cascade. Without `relays` only sources are tails.

    `lost(tail, head)` is the exposure that an edge loses when its head is active from that time: at 0, all of it.
    """
    n = data.n_nodes
    started = data.sources.tocoo()
    cascades, nodes = np.append(started.row, data.cascade_of), np.append(started.col, data.reached)
    times = np.append(np.zeros(started.nnz), event_times)
    order = np.argsort(cascades, kind="stable")  # sources first
    cascades, nodes, times = cascades[order], nodes[order], times[order]
    firsts = np.searchsorted(cascades, cascades)
    n_tails = np.bincount(cascades if relays else started.row)[cascades]

    is_tail = np.arange(len(nodes)) < firsts + n_tails
    whole = np.bincount(nodes[is_tail], lost(times[is_tail], np.zeros(is_tail.sum())), n)
    exposure, edges, n_parents = np.repeat(whole, n).astype(float), [], []
    cuts = np.flatnonzero(np.diff(np.cumsum(n_tails) // _PAIRS_AT_A_TIME)) + 1
    for heads in np.split(np.arange(len(nodes)), cuts):
        tails, lengths = concatenated_ranges(firsts[heads], n_tails[heads]), n_tails[heads]
        edge = nodes[tails] * n + np.repeat(nodes[heads], lengths)
        tail_times, head_times = times[tails], np.repeat(times[heads], lengths)
        np.subtract.at(exposure, edge, lost(tail_times, head_times))
        possible = may_cause(tail_times, head_times)
        edges.append(edge[possible].astype(np.int32))
        n_parents.append(np.add.reduceat(possible, np.cumsum(lengths) - lengths, dtype=np.int64))
    starts = np.unique(np.append(0, np.cumsum(np.concatenate(n_parents)))).astype(np.int32)
    return sparse.csr_array((np.ones(starts[-1]), np.concatenate(edges), starts), (len(starts) - 1, n * n)), exposure
