"""A closed loop of planning, running and training: plans with `rounds`, beside `rounds=1` and random trials.

Every source starts with one cascade. A run of a source is the next of a sequence that all rules share, and a plan is
scored by its true expected reach, so that the rules differ by their picks and not by their luck.

A path is a folder with `case.json.gz`, or a file that `read_cascades` takes. Its cascades of one source are drawn with
replacement, and a plan's true reach is the expected number of distinct responders.
"""

import argparse
import gzip
import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from reachcurve import Cascade, Learner, Model, read_cascades, select_seeds
from reachcurve.simulation.catalogue import make_world
from reachcurve.simulation.world import HORIZON

PICKS = 5
WORLDS = ("exponential", "bundles")
_LEVELS = 6  # 64 nodes
_MOST_SOURCES = 64
_LEAST_CASCADES = 5  # of a real source, for their mean to stand for its truth
_TRUTH_RUNS = 2000
_RANDOM_SHARE = 0.5  # of the rounds, the first, in which one pick is a random trial


@dataclass(frozen=True)
class Market:
    runs: dict[str, list[Cascade]]  # what each source will bring, run after run
    reach: Callable[[list[str]], float]
    models: dict[tuple[int, ...], Model] = field(default_factory=dict)  # rules share a training while they agree

    def trained(self, ran: Counter[str]) -> Model:
        if (key := tuple(ran[source] for source in self.runs)) not in self.models:
            self.models[key] = Learner().fit([each for s, runs in self.runs.items() for each in runs[: ran[s]]])
        return self.models[key]


def simulated(name: str, runs: int, rng: np.random.Generator) -> Market:
    world, at_end = make_world(name, rng, _LEVELS), np.array([HORIZON])
    return Market(
        {source: world.cascades([[source]], runs, rng) for source in world.source_ids},
        lambda sources: float(world.truth([sorted(sources)], at_end, _TRUTH_RUNS, np.random.default_rng(0))[0, 0]),
    )


def real(cascades: list[Cascade], runs: int, rng: np.random.Generator) -> Market:
    past = defaultdict(list)
    for cascade in cascades:
        if len(cascade.sources) == 1:
            past[cascade.sources[0]].append(replace(cascade, start=None))
    pool = rng.permutation(sorted(s for s in past if len(past[s]) >= _LEAST_CASCADES))[:_MOST_SOURCES].tolist()

    def reach(sources: list[str]) -> float:
        missed, anonymous = defaultdict(lambda: 1.0), 0.0
        for own in map(past.get, sources):
            anonymous += sum(len(cascade.events) for cascade in own if cascade.reached is None) / len(own)
            for person, times in Counter(person for cascade in own for person in cascade.reached or ()).items():
                missed[person] *= 1 - times / len(own)
        return anonymous + sum(1 - chance for chance in missed.values())

    return Market({s: [past[s][at] for at in rng.integers(len(past[s]), size=runs)] for s in pool}, reach)


def for_now(model: Model, done: int, rounds: int, rng: np.random.Generator) -> list[str]:
    return [seed.source for seed in select_seeds(model, PICKS).seeds]


def for_later(model: Model, done: int, rounds: int, rng: np.random.Generator) -> list[str]:
    return [seed.source for seed in select_seeds(model, PICKS, rounds=rounds - done).seeds]


def at_random(model: Model, done: int, rounds: int, rng: np.random.Generator) -> list[str]:
    if done >= _RANDOM_SHARE * rounds:
        return for_now(model, done, rounds, rng)
    picks = [seed.source for seed in select_seeds(model, PICKS - 1).seeds]
    return [*picks, str(rng.choice(sorted({*model.source_ids} - {*picks})))]


RULES = {"rounds": for_later, "random trials": at_random}


def total_reach(market: Market, rule: Callable[..., list[str]], rounds: int, rng: np.random.Generator) -> float:
    ran, total = Counter(dict.fromkeys(market.runs, 1)), 0.0
    for done in range(rounds):
        total += market.reach(picks := rule(market.trained(ran), done, rounds, rng))
        ran.update(picks)
    return total


def read(path: Path) -> list[Cascade]:
    if not path.is_dir():
        return read_cascades(path).cascades
    case = json.loads(gzip.decompress((path / "case.json.gz").read_bytes()))
    return [Cascade(r["sources"], r["events"], r.get("window"), r.get("reached")) for r in case["train"] + case["test"]]


def markets(worlds: list[str], paths: list[Path], runs: int, draw: int) -> Iterator[tuple[str, Market]]:
    for path in paths:
        yield path.name, real(read(path), runs, np.random.default_rng(draw))
    for name in worlds:
        yield name, simulated(name, runs, np.random.default_rng(draw))


def summary(logs: list[float]) -> str:
    error = f" ± {np.std(logs, ddof=1) / math.sqrt(len(logs)):.1%}" if len(logs) > 1 else ""
    return f"{math.expm1(np.mean(logs)):+.1%}{error}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--worlds", nargs="*", default=WORLDS)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--draws", type=int, default=2)
    asked = parser.parse_args()
    gains: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for draw in range(asked.draws):
        for name, market in markets(asked.worlds, asked.paths, asked.rounds + 1, draw):
            rng = np.random.default_rng(draw)
            plain = total_reach(market, for_now, asked.rounds, rng)
            for title, rule in RULES.items():
                gains[name][title].append(math.log(total_reach(market, rule, asked.rounds, rng) / plain))
            said = ", ".join(f"{title} {summary(logs[-1:])}" for title, logs in gains[name].items())
            print(f"{name}, draw {draw}: {said}", flush=True)
    gains["geometric mean"] = {title: [log for of in gains.values() for log in of[title]] for title in RULES}
    print(f"\nOver rounds=1, with the standard error over draws\n{'':16}", *(f"{title:>18}" for title in RULES))
    for name, of_rules in gains.items():
        print(f"{name:16}", *(f"{summary(logs):>18}" for logs in of_rules.values()))


if __name__ == "__main__":
    main()
