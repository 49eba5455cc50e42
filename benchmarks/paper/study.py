"""Which cells make up the whole study, and their results as arrays over draws."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.paper.cells import REAL, Cell, Runner
from benchmarks.paper.methods import KRR_TUNINGS, METHODS, ORACLE, OURS
from benchmarks.paper.synthetic import SHARES, VARIATIONS
from reachcurve.simulation import WORLDS

SWEEP_WORLD = "weibull"
FEATURE_METHODS = ("tcoverage", "as printed")
SHARE_METHODS = (*OURS, "sum of means", "KRR", "CIC")
MARGIN_WORLDS = ("weibull", "lt")  # where the paper's margin over KRR is widest
MARGIN_METHODS = ("tcoverage", "as printed", "KRR")
_FEWEST_FEATURES = 128


@dataclass(frozen=True)
class Study:
    runner: Runner
    draws: int

    @property
    def worlds(self) -> tuple[str, ...]:
        return (*WORLDS, REAL) if self.runner.data else WORLDS

    @property
    def feature_worlds(self) -> list[str]:
        return [world for world in self.worlds if world in (SWEEP_WORLD, REAL)]

    @property
    def features(self) -> dict[int, int | None]:
        """Each W, and how a cell names it."""
        most = self.runner.sizes.features
        fewer = (2**power for power in range(_FEWEST_FEATURES.bit_length() - 1, most.bit_length() - 1))
        return {count: count for count in fewer} | {most: None}

    def cells(self) -> Iterator[Cell]:
        """The main table comes first. Cells that share a scenario are neighbours."""
        for draw in range(self.draws):
            for world in self.worlds:
                yield from (Cell(world, method, draw) for method in (*METHODS, ORACLE))
        for draw in range(self.draws):
            for world in self.feature_worlds:
                for count in filter(None, self.features.values()):
                    yield from (Cell(world, method, draw, features=count) for method in FEATURE_METHODS)
            for share in SHARES:
                yield from (Cell(SWEEP_WORLD, method, draw, share) for method in SHARE_METHODS)
            for world in MARGIN_WORLDS:
                yield from (Cell(world, method, draw) for method in KRR_TUNINGS)
                for variation in VARIATIONS:
                    yield from (Cell(world, method, draw, variation) for method in MARGIN_METHODS)

    def values(self, field: str, world: str, method: str, variation: str = "", features: int | None = None) -> list:
        """One field of a result, for each draw."""
        cells = (Cell(world, method, draw, variation, features) for draw in range(self.draws))
        return [self.runner.result(cell)[field] for cell in cells]

    def facts(self, field: str, world: str, variation: str = "") -> np.ndarray:
        """One field of the truth, for each draw."""
        return np.array([self.runner.truths(Cell(world, "", draw, variation))[field] for draw in range(self.draws)])

    def errors(
        self, world: str, method: str, variation: str = "", features: int | None = None, against: str = "truth"
    ) -> np.ndarray:
        """Estimate less truth, shape (draws, test sets, times)."""
        return np.array(self.values("curves", world, method, variation, features)) - self.facts(
            against, world, variation
        )

    def mae(
        self, world: str, method: str, variation: str = "", features: int | None = None, against: str = "truth"
    ) -> np.ndarray:
        return np.abs(self.errors(world, method, variation, features, against)).mean(axis=(1, 2))

    def seed_share(self, world: str, method: str) -> np.ndarray:
        """The true reach of the method's seeds at the horizon, in percent of that of greedy selection on the truth."""
        reach, best = (np.array(self.values("reach", world, name))[:, -1] for name in (method, ORACLE))
        return 100 * reach / np.maximum(best, 1e-12)

    def title(self, world: str) -> str:
        if world != REAL:
            return world
        return "MemeTracker" if "memetracker" in self.runner.data.name.lower() else "real data"
