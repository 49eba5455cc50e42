"""One draw of one experiment: training data, test sets and their truth."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from benchmarks.rivals.observed import NodeSets, Observed
from reachcurve import Cascade
from reachcurve.arrays import FloatArray, IndexArray

N_SEEDS = 10


@dataclass(frozen=True)
class Sizes:
    levels: int = 10
    most_sets: int = 2000  # in training
    test_sets: int = 128
    truth_runs: int = 10_000
    runs: int = 2000  # of a learned network, and of the true one where seeds or variations are scored
    features: int = 8192
    real_cascades: int | None = None


FULL = Sizes()
QUICK = Sizes(levels=6, most_sets=80, test_sets=32, truth_runs=1000, runs=200, features=512, real_cascades=1500)


@dataclass(frozen=True, eq=False)
class Scenario:
    cascades: list[Cascade]  # with `reached`
    population: int
    grid: FloatArray
    test_sets: list[list[str]]
    truths: Callable[[], dict[str, FloatArray]]  # of the test sets: "truth", and any other reading of it
    reach: Callable[[list[str]], FloatArray]  # the true curve of a seed set
    candidates: list[str]  # for seeds
    best_seeds: Callable[[], list[str]]  # greedy selection on the truth
    ids: tuple[str, ...]  # of all sources, and all who can respond

    @cached_property
    def node_of(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.ids)}

    @cached_property
    def observed(self) -> Observed:
        return Observed.of(self.cascades, self.node_of, self.population, self.grid)

    def nodes(self, names: list[str]) -> IndexArray:
        return np.array([self.node_of[name] for name in names], dtype=np.int64)

    def names(self, nodes: IndexArray | list[int]) -> list[str]:
        return [self.ids[node] for node in nodes]

    @property
    def test_nodes(self) -> NodeSets:
        return [self.nodes(sources) for sources in self.test_sets]


def stream(*purpose: object) -> np.random.Generator:
    """Random numbers that depend on their purpose alone, so that any cell can be run by itself."""
    return np.random.default_rng(zlib.crc32(repr(purpose).encode()))


def greedy_names(candidates: list[str], reach: Callable[[list[str]], float]) -> list[str]:
    chosen: list[str] = []
    for _ in range(min(N_SEEDS, len(candidates))):
        chosen.append(max((name for name in candidates if name not in chosen), key=lambda name: reach([*chosen, name])))
    return chosen
