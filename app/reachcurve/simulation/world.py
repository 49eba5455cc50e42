"""What every simulated world offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade

HORIZON = 10.0

Sets = Sequence[Sequence[str]]


class World(ABC):
    source_ids: tuple[str, ...]
    population: int  # how many could respond at all
    n_training_sets: int  # the size of the world's standard experiment,
    repeats: int  # and its cascades for each set

    @abstractmethod
    def training_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]: ...

    @abstractmethod
    def test_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]: ...

    @abstractmethod
    def cascades(self, sets: Sets, repeats: int, rng: np.random.Generator, window: float = HORIZON) -> list[Cascade]:
        """`repeats` independent cascades for each set in turn, with `reached`."""

    @abstractmethod
    def truth(self, sets: Sets, times: FloatArray, runs: int, rng: np.random.Generator) -> FloatArray:
        """Expected events by each of the rising `times`, shape (n_sets, n_times). Exact, or the mean of `runs`."""

    def training_cascades(self, rng: np.random.Generator) -> list[Cascade]:
        """The data of the standard experiment."""
        return self.cascades(self.training_sets(self.n_training_sets, rng), self.repeats, rng)

    def sets_between(self, smallest: int, largest: int, count: int, rng: np.random.Generator) -> list[list[str]]:
        """Sets of uniformly drawn sources, with sizes uniform from `smallest` to `largest`."""
        return self.sets_of_sizes(rng.integers(smallest, largest + 1, count).tolist(), rng)

    def sets_of_sizes(self, sizes: Sequence[int], rng: np.random.Generator) -> list[list[str]]:
        picks = (np.sort(rng.choice(len(self.source_ids), size, replace=False)) for size in sizes)
        return [[self.source_ids[index] for index in pick] for pick in picks]
