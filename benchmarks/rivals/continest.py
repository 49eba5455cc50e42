"""ConTinEst (Du, Song, Gomez-Rodriguez and Zha, 2013): influence from the least random label within reach.

Each node draws an exponential label. The least label among N nodes is exponential with rate N, so m such labels give
the unbiased estimate (m - 1) / their sum; and a set's least label is the least of its members'.
"""

import numpy as np
from scipy import sparse

from benchmarks.rivals.observed import NodeSets, greedy
from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges
from reachcurve.simulation.diffusion import Diffusion

LABELS = 5
_RUNS_AT_A_TIME = 500


def influence(network: Diffusion, sets: NodeSets, times: FloatArray, runs: int, rng: np.random.Generator) -> FloatArray:
    nodes = np.unique(np.concatenate(sets))
    least = least_labels(network, nodes, times, runs, rng)
    sizes = [_size(least[np.searchsorted(nodes, sources)].min(axis=0)) - len(sources) for sources in sets]
    return np.maximum(sizes, 0)


def seeds(
    network: Diffusion, k: int, t: float, candidates: IndexArray, runs: int, rng: np.random.Generator
) -> list[int]:
    least = least_labels(network, candidates, np.array([t]), runs, rng)[:, 0]
    return greedy(
        k,
        candidates,
        lambda chosen: _size(np.minimum(least, least[np.isin(candidates, chosen)].min(axis=0, initial=np.inf))),
    )


def least_labels(
    network: Diffusion, nodes: IndexArray, times: FloatArray, runs: int, rng: np.random.Generator
) -> np.ndarray:
    """The least label that each of `nodes` reaches by each time. Shape (n_nodes, n_times, LABELS, runs)."""
    backwards = Diffusion(network.n_nodes, network.heads, network.tails, network.delays)
    batches = []
    for done in range(0, runs, _RUNS_AT_A_TIME):
        count = min(_RUNS_AT_A_TIME, runs - done)
        graph = sparse.block_diag(list(backwards.graphs(count, times[-1], rng)), format="csr")
        labels = rng.standard_exponential((LABELS * count, network.n_nodes), dtype=np.float32)
        batches.append(search(graph, labels, nodes, times).reshape(len(nodes), len(times), LABELS, count))
    return np.concatenate(batches, axis=-1)


def search(backwards: sparse.csr_array, labels: np.ndarray, nodes: IndexArray, times: FloatArray) -> np.ndarray:
    """Cohen's algorithm: search backwards from each node in the order of labels, and stop wherever a smaller label is
    already nearer. All rows of `labels` advance together; they take the runs of `backwards` in turn.
    """
    n_rows, n = labels.shape
    place = np.full(n, -1)
    place[nodes] = np.arange(len(nodes))
    least = np.full((len(nodes), len(times), n_rows), np.inf, dtype=np.float32)
    nearest = np.full(labels.size, np.nextafter(times[-1], np.inf))
    degrees, size, every_row = np.diff(backwards.indptr), backwards.shape[0], np.arange(n_rows)
    for origins in np.argsort(labels, axis=1).T:
        label = labels[every_row, origins]
        front, distances = every_row * n + origins, np.zeros(n_rows)
        while len(front):
            nearest[front] = np.inf
            np.minimum.at(nearest, front, distances)
            best = distances == nearest[front]
            front, first = np.unique(front[best], return_index=True)
            distances = distances[best][first]

            row, node = np.divmod(front, n)
            asked = np.flatnonzero(place[node] >= 0)
            cells = place[node[asked]], np.searchsorted(times, distances[asked]), row[asked]
            least[cells] = np.minimum(least[cells], label[row[asked]])

            within = front % size
            lengths = degrees[within]
            edges = concatenated_ranges(backwards.indptr[within], lengths)
            front = np.repeat(front - within, lengths) + backwards.indices[edges]
            distances = np.repeat(distances, lengths) + backwards.data[edges]
            nearer = distances < nearest[front]
            front, distances = front[nearer], distances[nearer]
    return np.minimum.accumulate(least, axis=1)


def _size(least: np.ndarray) -> FloatArray:
    return ((LABELS - 1) / least.sum(axis=-2)).mean(axis=-1, dtype=np.float64)
