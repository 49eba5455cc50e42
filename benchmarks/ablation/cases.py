"""Data to train on, and what a model of it should answer.

A folder from outside holds either the two files that benchmarks/accuracy.py describes, or case.json.gz:
{"horizon": 24, "train": [cascades], "test": [cascades], "sources": [{"id": "a", "attributes": {...}}]}
"""

import gzip
import json
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.paper.scenario import stream
from reachcurve import Cascade, Model
from reachcurve.arrays import FloatArray
from reachcurve.cascade import Attributes
from reachcurve.model.observed import poisson_deviances
from reachcurve.simulation import HORIZON, make_shop, make_world, shop_history

TIMES = HORIZON * np.array([0.1, 0.3, 0.6, 1])
_LEVELS = 9  # half the paper's nodes, as every case is fitted many times
_SETS, _RUNS = 100, 300


@dataclass(frozen=True)
class Case:
    name: str
    kinds: set[str]
    cascades: list[Cascade]
    asked: list[Cascade]  # only their sources, amounts and delays count
    times: FloatArray
    truth: FloatArray  # (n_asked, n_times): expected values, or real outcomes
    attributes: Attributes = field(default_factory=dict)

    def errors(self, model: Model) -> tuple[float, float]:
        """The Poisson deviance; and the pinball loss of the 90% interval or, for real outcomes, of five quantiles."""
        curves = [model.influence(c.sources, self.times, "typical", c.amounts, c.delays) for c in self.asked]
        deviance = float(poisson_deviances(self.truth, np.array([curve.influence for curve in curves])).mean())
        levels, bounds = np.array([0.05, 0.95]), np.array([[curve.lower[-1], curve.upper[-1]] for curve in curves])
        if "later" in self.kinds:
            found = model.forecast([Cascade(c.sources) for c in self.asked], self.times[-1], unknown="typical")
            levels, bounds = found[0].quantiles, np.array([each.outcomes[:, 0] for each in found])
        gaps = np.log1p(self.truth[:, -1:]) - np.log1p(bounds)
        return deviance, float(np.maximum(levels * gaps, (levels - 1) * gaps).mean())


def simulated(name: str, named: bool) -> Case:
    world, rng = make_world(name, stream(name, 0, "world"), _LEVELS), stream(name, 0, "ablation")
    is_network = not name.startswith("bundles")
    sets = world.training_sets(world.n_training_sets // (1 if is_network or named else 3), rng)
    cascades = [c if named else replace(c, reached=None) for c in world.cascades(sets, world.repeats, rng)]
    asked = world.test_sets(_SETS, rng) + world.sets_between(5, 15, _SETS // 2, rng)
    kinds = {("relays" if is_network else "people") if named else "network" if is_network else "segments"}
    truth = world.truth(asked, TIMES, _RUNS, rng)
    return Case(name + " with ids" * (named and is_network), kinds, cascades, list(map(Cascade, asked)), TIMES, truth)


def shop(name: str) -> Case:
    rng = stream(name, 0, "ablation")
    world = make_shop(name, rng)
    mixes, times = world.mixes(_SETS, rng), np.array([3.0, 7, 14])
    asked = [Cascade(list(mix.amounts), amounts=mix.amounts, delays=mix.delays) for mix in mixes]
    return Case(name, {"segments", "shop"}, shop_history(world, rng), asked, times, world.truth(mixes, times))


def awkward(name: str) -> Case:
    """Twenty plain sources, of which one goes viral once, or beside one set of 2,000 sources."""
    rng = stream(name, 0, "ablation")
    means = {(f"s{number}",): mean for number, mean in enumerate(rng.lognormal(3, 0.8, 20))}

    def run(sources: tuple[str, ...], size: int, window: float = HORIZON) -> Cascade:
        return Cascade(sources, rng.uniform(0, window, size), window)

    cascades = [run(sources, size) for sources, mean in means.items() for size in rng.poisson(mean, 5)]
    if name == "viral":
        cascades[0] = run(("s0",), 50 * len(cascades[0].events))
    else:
        means[wide := tuple(f"w{number}" for number in range(2000))] = 10
        cascades += [run(wide, size) for size in rng.poisson(10, 30)]
    truth = np.outer(list(means.values()), TIMES / HORIZON)
    return Case(name, {"awkward"}, cascades, list(map(Cascade, means)), TIMES, truth)


def stored(folder: Path) -> Case:
    if (folder / "case.json.gz").exists():
        with gzip.open(folder / "case.json.gz") as file:
            case = json.load(file)
        attributes = {source["id"]: source["attributes"] for source in case["sources"]}
        cascades, asked = ([_cascade(row) for row in case[part]] for part in ("train", "test"))
        truth, times = np.array([[len(c.events)] for c in asked], dtype=float), np.array([case["horizon"]])
        return Case(f"{folder.name}, later", {"real", "later"}, cascades, asked, times, truth, attributes)
    known = json.loads((folder / "truth.json").read_text())
    with gzip.open(folder / "train.jsonl.gz") as lines:
        cascades = [_cascade(json.loads(line)) for line in lines]
    asked = [Cascade(sources) for group in known["groups"].values() for sources in group["sets"]]
    truth = np.vstack([group["influence"] for group in known["groups"].values()])
    return Case(folder.name, {"real", "people"}, cascades, asked, np.array(known["t"], dtype=float), truth)


def _cascade(row: dict) -> Cascade:
    start = row.get("start") and datetime.fromisoformat(row["start"])
    return Cascade(row["sources"], row["events"], row.get("window"), row.get("reached"), start)
