"""A cell is one method on one draw of one experiment. Results are kept until the code behind them changes."""

import ast
import hashlib
import json
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np

import reachcurve
from benchmarks.paper import methods, real, synthetic
from benchmarks.paper.scenario import N_SEEDS, Scenario, Sizes, stream

REAL = "real"
CACHE = Path(__file__).parent / "cache"
_PRODUCT, _BENCHMARKS = Path(reachcurve.__file__).parent, Path(__file__).parents[1]
_RIVAL_CODE = {
    "as printed": ("printed",),
    "sum of means": ("means",),
    **dict.fromkeys(("KRR", *methods.KRR_TUNINGS), ("krr",)),
    **dict.fromkeys(methods.TWO_STAGE, ("two_stage", "edges", "continest")),
    methods.ORACLE: ("continest",),
}


@dataclass(frozen=True)
class Cell:
    world: str
    method: str
    draw: int = 0
    variation: str = ""
    features: int | None = None  # W, where it is not the standard one

    def __str__(self) -> str:
        parts = (self.world, f"draw {self.draw}", self.variation, self.method, self.features and f"W {self.features}")
        return ", ".join(part for part in parts if part)


class Runner:
    """Without a `folder`, nothing is kept. Results of the methods in `keep` are used even if their code has changed."""

    def __init__(
        self, sizes: Sizes, data: real.Source | None = None, folder: Path | None = None, keep: Collection[str] = ()
    ) -> None:
        self.sizes, self.data, self.folder, self.keep = sizes, data, folder, keep
        self._latest: tuple[Cell, Scenario] | None = None
        self._memory: dict[Cell, dict] = {}

    def result(self, cell: Cell, again: bool = False) -> dict:
        return self._kept(cell, lambda: self._run(cell), again)

    def truths(self, cell: Cell) -> dict:
        """The test sets' true curves. Less training data leaves them as they are."""
        cell = Cell(cell.world, "truth", cell.draw, "" if cell.variation in synthetic.SHARES else cell.variation)

        def compute() -> dict:
            scenario = self.scenario(cell)
            seen = {source for cascade in scenario.cascades for source in cascade.sources}
            return {
                **{name: curves.tolist() for name, curves in scenario.truths().items()},
                "grid": scenario.grid.tolist(),
                "sets": scenario.test_sets,
                "all_seen": [seen.issuperset(sources) for sources in scenario.test_sets],
                "cascades": len(scenario.cascades),
                "population": scenario.population,
            }

        return self._kept(cell, compute)

    def scenario(self, cell: Cell) -> Scenario:
        key = replace(cell, method="", features=None)
        if self._latest is None or self._latest[0] != key:
            if cell.world == REAL:
                self._latest = key, real.scenario(self.data, cell.draw, self.sizes)
            else:
                self._latest = key, synthetic.scenario(cell.world, cell.draw, cell.variation, self.sizes)
        return self._latest[1]

    def _run(self, cell: Cell) -> dict:
        scenario = self.scenario(cell)
        if cell.method == methods.ORACLE:
            return _scored(scenario.best_seeds(), scenario)
        rng, started = stream(str(cell)), time.process_time()
        estimator = methods.fit(cell.method, scenario, self.sizes, cell.features or self.sizes.features, rng)
        curves = estimator.influence(scenario.test_nodes, scenario.grid)
        result = {"seconds": time.process_time() - started, "curves": curves.tolist(), "settings": estimator.settings}
        if cell.variation or cell.features or cell.method not in methods.METHODS:
            return result
        if (cell.world, cell.method) == ("exponential", "CIC"):
            result["sampled"] = estimator.sampled(scenario.test_nodes, scenario.grid).tolist()
        seeds = estimator.seeds(N_SEEDS, float(scenario.grid[-1]), scenario.nodes(scenario.candidates))
        return result | _scored(scenario.names(seeds), scenario)

    def _kept(self, cell: Cell, compute: Callable[[], dict], again: bool = False) -> dict:
        if cell in self._memory and not again:
            return self._memory[cell]
        path = self.folder and self.folder / f"{cell}.json".replace(", ", "_").replace(" ", "-")
        inputs = [
            repr(self.sizes),
            _digest(*_scenario_code(cell.world)),
            self.data.digest if cell.world == REAL else "",
        ]
        code = _digest(*_method_code(cell.method))
        found = json.loads(path.read_text()) if path and path.exists() and not again else {}
        if found.get("inputs") != inputs or (found["code"] != code and cell.method not in self.keep):
            found = {"inputs": inputs, "code": code, **compute()}
            if path:  # by way of another name, so that an interrupted run leaves no half of a file
                path.with_suffix(".part").write_text(json.dumps(found))
                path.with_suffix(".part").replace(path)
        self._memory[cell] = found
        return found


def _scored(seeds: list[str], scenario: Scenario) -> dict:
    return {"seeds": seeds, "reach": (scenario.reach(seeds) if seeds else np.zeros(len(scenario.grid))).tolist()}


def _scenario_code(world: str) -> list[Path]:
    paper = _BENCHMARKS / "paper"
    own = [paper / "real.py"] if world == REAL else [paper / "synthetic.py", *sorted(_PRODUCT.glob("simulation/*.py"))]
    return [paper / "scenario.py", *own]


def _method_code(method: str) -> list[Path]:
    if method == "truth":
        return []
    if method in methods.OURS:
        own = sorted(
            [*_PRODUCT.glob("learning/**/*.py"), *_PRODUCT.glob("model/*.py"), *_PRODUCT.glob("planning/**/*.py")]
        )
    else:
        own = [_BENCHMARKS / "rivals" / f"{name}.py" for name in ("observed", *_RIVAL_CODE[method])]
    return [_BENCHMARKS / "paper" / "methods.py", *own]


@cache
def _digest(*paths: Path) -> str:
    """Of the syntax trees, so that comments and layout do not count."""
    return hashlib.sha256("".join(ast.dump(ast.parse(path.read_bytes())) for path in paths).encode()).hexdigest()[:16]
