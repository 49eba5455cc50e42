"""The paper's synthetic worlds: a Kronecker network under one of four models, and source sets of power-law size."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.simulation import diffusion
from reachcurve.simulation.world import HORIZON, Sets, World

LEVELS = 10  # 1,024 nodes
_FEWEST_LEVELS = 2  # fewer nodes have no room for two edges each
_SEED_MATRIX = np.array([0.9, 0.5, 0.5, 0.3])
_SET_SIZE_EXPONENT = 2.5

# The ranges bring average influence near the paper's. Its own 0..1 for `dic` gives twelve times as much.
MODELS: dict[str, Callable[[IndexArray, np.random.Generator], diffusion.Delays]] = {
    "weibull": lambda heads, rng: diffusion.weibull_delays(*rng.uniform(1, [[10], [12]], (2, len(heads)))),
    "exponential": lambda heads, rng: diffusion.exponential_delays(rng.uniform(1, 20, len(heads))),
    "dic": lambda heads, rng: diffusion.independent_steps(rng.uniform(0, 0.5, len(heads))),
    "lt": lambda heads, rng: diffusion.threshold_steps(heads),
}


class NetworkWorld(World):
    """Every node can be a source, and can respond. Node v is named `n<v>`."""

    repeats = 8

    def __init__(self, spread: diffusion.Diffusion) -> None:
        self.diffusion = spread
        self.population = self.n_training_sets = spread.n_nodes
        self.source_ids = tuple(f"n{node}" for node in range(spread.n_nodes))
        self._node_of = {source: node for node, source in enumerate(self.source_ids)}

    def training_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]:
        return self.sets_of_sizes(power_law_sizes(self.population, count, rng), rng)

    def test_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]:
        return self.training_sets(count, rng)

    def cascades(self, sets: Sets, repeats: int, rng: np.random.Generator, window: float = HORIZON) -> list[Cascade]:
        repeated = [sources for sources in sets for _ in range(repeats)]
        responses = self.diffusion.responses([self.nodes(sources) for sources in repeated], window, rng)
        return [
            Cascade(list(sources), times, window, [self.source_ids[node] for node in nodes.tolist()])
            for sources, (nodes, times) in zip(repeated, responses, strict=True)
        ]

    def truth(self, sets: Sets, times: FloatArray, runs: int, rng: np.random.Generator) -> FloatArray:
        return self.diffusion.influence([self.nodes(sources) for sources in sets], np.asarray(times, float), runs, rng)

    def nodes(self, sources: Sequence[str]) -> IndexArray:
        return np.array([self._node_of[source] for source in sources], dtype=np.int64)


def kronecker_world(model: str, levels: int, rng: np.random.Generator) -> NetworkWorld:
    """2^levels nodes, with two edges a node."""
    if levels < _FEWEST_LEVELS:
        raise InvalidInput(f"levels is {levels}; give at least {_FEWEST_LEVELS}")
    tails, heads = kronecker_edges(levels, 2 * 2**levels, rng)
    return NetworkWorld(diffusion.Diffusion(2**levels, tails, heads, MODELS[model](heads, rng)))


def kronecker_edges(levels: int, n_edges: int, rng: np.random.Generator) -> IndexArray:
    """Distinct directed edges among 2^levels nodes, with no loops. Shape (2, n_edges)."""
    edges: set[tuple[int, int]] = set()
    bits = 1 << np.arange(levels)
    while missing := n_edges - len(edges):
        quadrants = rng.choice(4, (missing, levels), p=_SEED_MATRIX / _SEED_MATRIX.sum())
        drawn = zip((quadrants // 2 @ bits).tolist(), (quadrants % 2 @ bits).tolist(), strict=True)
        edges.update((tail, head) for tail, head in drawn if tail != head)
    return np.array(sorted(edges)).T


def power_law_sizes(largest: int, count: int, rng: np.random.Generator) -> list[int]:
    odds = np.arange(1, largest + 1) ** -_SET_SIZE_EXPONENT
    return [int(size) + 1 for size in rng.choice(largest, count, p=odds / odds.sum())]


def weibull_cascades(levels: int, n_sets: int, horizon: float, rng: np.random.Generator) -> list[Cascade]:
    """Anonymous continuous-time independent cascades, eight for each source set."""
    world = kronecker_world("weibull", levels, rng)
    cascades = world.cascades(world.training_sets(n_sets, rng), world.repeats, rng, horizon)
    return [replace(cascade, reached=None) for cascade in cascades]
