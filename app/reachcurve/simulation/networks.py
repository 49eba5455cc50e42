"""The paper's synthetic world: a Kronecker network with Weibull delays, and source sets of power-law size."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from reachcurve.learning.arrays import IndexArray
from reachcurve.learning.cascades import Cascade

_SEED_MATRIX = np.array([0.9, 0.5, 0.5, 0.3])
_SET_SIZE_EXPONENT = 2.5
_CASCADES_A_SET = 8


def kronecker_edges(levels: int, n_edges: int, rng: np.random.Generator) -> IndexArray:
    """Distinct directed edges among 2^levels nodes, with no loops. Shape (2, n_edges)."""
    edges: set[tuple[int, int]] = set()
    bits = 1 << np.arange(levels)
    while len(edges) < n_edges:
        quadrants = rng.choice(4, levels, p=_SEED_MATRIX / _SEED_MATRIX.sum())
        tail, head = int(quadrants // 2 @ bits), int(quadrants % 2 @ bits)
        if tail != head:
            edges.add((tail, head))
    return np.array(sorted(edges)).T


def weibull_cascades(levels: int, n_sets: int, horizon: float, rng: np.random.Generator) -> list[Cascade]:
    """Continuous-time independent cascades, eight for each source set, on a network with two edges a node."""
    n_nodes = 2**levels
    tails, heads = kronecker_edges(levels, 2 * n_nodes, rng)
    shapes, scales = rng.uniform(1, 10, (2, len(tails)))
    odds = np.arange(1, n_nodes + 1) ** -_SET_SIZE_EXPONENT
    cascades = []
    for size in 1 + rng.choice(n_nodes, n_sets, p=odds / odds.sum()):
        sources = rng.choice(n_nodes, size, replace=False)
        for _ in range(_CASCADES_A_SET):
            delays = sparse.csr_array((scales * rng.weibull(shapes), (tails, heads)), shape=(n_nodes, n_nodes))
            times = np.delete(dijkstra(delays, indices=sources, min_only=True, limit=horizon), sources)
            cascades.append(Cascade([f"n{node}" for node in sources], np.sort(times[times <= horizon]), horizon))
    return cascades
