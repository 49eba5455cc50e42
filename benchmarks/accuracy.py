"""Whether intervals hold the truth, and how well curves go on past the horizon, with default settings.

A case folder holds train.jsonl.gz, a cascade a line, and truth.json:
{"horizon": 10, "t": [1, ..., 10], "groups": {"small": {"sets": [...], "influence": [...]}, "large": {...}}}
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks.paper.scenario import stream
from reachcurve import Cascade, Learner, Model
from reachcurve.arrays import FloatArray
from reachcurve.simulation import HORIZON, WORLDS, make_world
from reachcurve.simulation.networks import LEVELS, NetworkWorld

TAIL = 0.05  # of the truths may lie on each side of an interval
COVERAGE = (0.80, 0.97)
EXTENDED_WORLDS = ("weibull", "exponential")
TRAINED_SHARE = 0.7  # of the horizon
EXTENSION_TARGETS = {"small": 0.7, "large": 0.5}
SMALL_SETS, LARGE_SETS, TRUTH_RUNS = 256, 64, 1000


@dataclass(frozen=True)
class Case:
    name: str
    cascades: list[Cascade]
    horizon: float
    groups: dict[str, tuple[list[list[str]], FloatArray]]  # test sets, and their true reach by the horizon


def simulated(name: str, draw: int, levels: int) -> Case:
    world, rng = make_world(name, stream(name, draw, "world"), levels), stream(name, draw, "accuracy")
    cascades = world.training_cascades(rng)
    if name != "bundles-solo":  # the one world whose overlap shows in nothing else
        cascades = [replace(cascade, reached=None) for cascade in cascades]
    large = (5, 20) if isinstance(world, NetworkWorld) else (8, 15)
    groups = {"small": world.test_sets(SMALL_SETS, rng), "large": world.sets_between(*large, LARGE_SETS, rng)}
    truths = {
        group: (sets, world.truth(sets, np.array([HORIZON]), TRUTH_RUNS, rng)[:, 0]) for group, sets in groups.items()
    }
    return Case(f"{name} #{draw}", cascades, HORIZON, truths)


def stored(folder: Path) -> Case:
    truth = json.loads((folder / "truth.json").read_text())
    with gzip.open(folder / "train.jsonl.gz") as lines:
        rows = [json.loads(line) for line in lines]
    cascades = [Cascade(row["sources"], row["events"], row.get("window"), row.get("reached")) for row in rows]
    last = truth["t"].index(truth["horizon"])
    groups = {name: (group["sets"], np.array(group["influence"])[:, last]) for name, group in truth["groups"].items()}
    return Case(folder.name, cascades, truth["horizon"], groups)


def answers(model: Model, sets: list[list[str]], time: float) -> FloatArray:
    """Rows: lower bounds, estimates, upper bounds."""
    curves = (model.influence(sources, time, "typical") for sources in sets)
    return np.array([(curve.lower[0], curve.influence[0], curve.upper[0]) for curve in curves]).T


def quantile_loss(bounds: FloatArray, truth: FloatArray, level: float) -> float:
    """The losses of the two bounds, at levels TAIL and 1 - TAIL, add up to the interval score."""
    return float(np.maximum(level * (truth - bounds), (level - 1) * (truth - bounds)).mean() / TAIL)


def interval_figures(lower: FloatArray, estimate: FloatArray, upper: FloatArray, truth: FloatArray) -> FloatArray:
    """Coverage of the sets that reach anyone, then the interval score of all: ours, constant width, constant ratio.

    Each rival knows the truth, and takes the best constant for its lower bound and the best for its upper one.
    """
    shifts, ratios = np.unique(truth - estimate), np.unique(truth / np.maximum(estimate, 1e-12))
    ours = quantile_loss(lower, truth, TAIL) + quantile_loss(upper, truth, 1 - TAIL)
    width = ratio = 0.0
    for level in (TAIL, 1 - TAIL):
        width += min(quantile_loss(np.maximum(estimate + shift, 0), truth, level) for shift in shifts)
        ratio += min(quantile_loss(estimate * factor, truth, level) for factor in ratios)
    return np.array([((lower <= truth) & (truth <= upper))[truth > 0].mean(), ours, width, ratio])


def judged(case: Case, model: Model) -> FloatArray:
    """Rows: lower bounds, estimates, upper bounds and truths by the case's horizon, for all of its sets."""
    return np.hstack([np.vstack([answers(model, sets, case.horizon), truth]) for sets, truth in case.groups.values()])


def extension_errors(case: Case, model: Model) -> dict[str, float]:
    """For each group: the error at the case's horizon, over that from holding the curve flat after the model's."""
    return {
        name: float(
            np.abs(answers(model, sets, case.horizon)[1] - truth).mean()
            / np.abs(answers(model, sets, model.horizon)[1] - truth).mean()
        )
        for name, (sets, truth) in case.groups.items()
    }


def interval_line(name: str, figures: FloatArray) -> str:
    coverage, ours, width, ratio = figures
    return f"{name:16} inside {coverage:6.1%}  score {ours:6.2f}  constant width {width:6.2f}  ratio {ratio:6.2f}"


def cases(arguments: argparse.Namespace) -> Iterator[Case]:
    yield from map(stored, arguments.folders)
    for draw in range(arguments.draws):
        yield from (simulated(name, draw, arguments.levels) for name in arguments.worlds)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", type=Path, help="case folders, scored beside the simulated worlds")
    parser.add_argument("--draws", type=int, default=3, help="of each simulated world")
    parser.add_argument("--worlds", nargs="+", choices=WORLDS, default=WORLDS)
    parser.add_argument("--levels", type=int, default=LEVELS, help="a network has 2^levels nodes")
    arguments = parser.parse_args()
    if arguments.draws < 1 and not arguments.folders:
        parser.error("give a case folder, or at least one draw")

    pooled, extensions = [], []
    for case in cases(arguments):
        pooled.append(judged(case, Learner(horizon=case.horizon).fit(case.cascades)))
        print(interval_line(case.name, interval_figures(*pooled[-1])), flush=True)
        if case.name.startswith(EXTENDED_WORLDS):
            early = Learner(horizon=TRAINED_SHARE * case.horizon).fit(case.cascades)
            extensions.append(extension_errors(case, early))
            errors = "  ".join(f"{group} {error:.2f}" for group, error in extensions[-1].items())
            inside = interval_figures(*judged(case, early))[0]
            print(f"  trained to {early.horizon:g}:  inside {inside:6.1%}  error over flat: {errors}", flush=True)

    coverage, ours, width, ratio = figures = interval_figures(*np.hstack(pooled))
    print(interval_line("pooled", figures))
    targets = {
        f"coverage {coverage:.1%} is from {COVERAGE[0]:.0%} to {COVERAGE[1]:.0%}": COVERAGE[0]
        <= coverage
        <= COVERAGE[1],
        f"the interval score is {ours / min(width, ratio):.2f} of the better rival's": ours < min(width, ratio),
    }
    for group, target in EXTENSION_TARGETS.items() if extensions else ():
        error = np.mean([errors[group] for errors in extensions])
        targets[f"past the horizon, {group} sets have {error:.2f} of the flat error; at most {target}"] = (
            error <= target
        )
    for claim, met in targets.items():
        print("met   " if met else "MISSED", claim)
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    raise SystemExit(main())
