"""Whether forecasts' quantiles hold: in simulated worlds, and on the later cascades of files from outside.

A quantile at level q is right if at most q of the outcomes lie below it, and at least q at or below it. Its *miss* is
how far the shares are from that. Each world is asked before launch and at two windows, each time for a time soon
after and for the horizon. Exits with 1 if a simulated world misses by more than the bound.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from reachcurve import Cascade, Learner, Model, read_cascades
from reachcurve.simulation.catalogue import make_shop, make_world, shop_history
from tests.support.forecasts import LEVELS, Calibration, calibration, steady_campaigns

_TESTS = 600
_MOST_MISS = 0.06
_TINY_HISTORIES = 30


@dataclass(frozen=True)
class History:
    past: list[Cascade]
    later: list[Cascade]
    settings: dict[str, Any] = field(default_factory=dict)


def _world(name: str, named: bool, rng: np.random.Generator) -> Iterator[History]:
    world = make_world(name, rng, levels=8)
    past = world.cascades(world.training_sets(min(world.n_training_sets, 400), rng), world.repeats, rng)
    later = world.cascades(world.training_sets(_TESTS, rng), 1, rng)
    yield History(past if named else [replace(cascade, reached=None) for cascade in past], later)


def _shop(name: str, measure: str, rng: np.random.Generator) -> Iterator[History]:
    shop = make_shop(name, rng)
    yield History(shop_history(shop, rng), shop_history(shop, rng, _TESTS), {"measure": measure})


def _steady(size: float, luck: float, count: int, histories: int, rng: np.random.Generator) -> Iterator[History]:
    for _ in range(histories):
        campaigns = partial(steady_campaigns, size * rng.lognormal(0, 0.5, 3), luck, rng=rng)
        yield History(campaigns(count), campaigns(_TESTS // histories))


WORLDS: dict[str, Callable[[np.random.Generator], Iterator[History]]] = {
    **{name: partial(_world, name, False) for name in ("weibull", "exponential", "dic", "lt", "bundles")},
    "bundles-named": partial(_world, "bundles", True),
    "shop": partial(_shop, "shop-power", "responses"),
    "shop-value": partial(_shop, "shop-saturating", "value"),
    "rare": partial(_steady, 0.5, 0.5, 300, 2),
    "poisson": partial(_steady, 40, 0.0, 150, 3),
    "billions": partial(_steady, 1e9, 0.2, 150, 3),
    "near-certain": partial(_steady, 1e6, 0.001, 150, 3),
    "tiny": partial(_steady, 30, 0.4, 8, _TINY_HISTORIES),
}


def _from_file(path: Path) -> Iterator[History]:
    """The first 70% by date, or in the file's order, against the rest."""
    cascades = list(read_cascades(path).cascades)
    if all(cascade.start for cascade in cascades):
        cascades = sorted(cascades, key=lambda cascade: cascade.start.timestamp())
    cut = int(0.7 * len(cascades))
    horizon = max(cascade.window or max(cascade.events, default=0) for cascade in cascades[:cut])
    yield History(cascades[:cut], [each for each in cascades[cut:] if (each.window or np.inf) >= horizon])


def _questions(model: Model) -> dict[str, list[tuple[float | None, float]]]:
    """Windows and times, by the share of the typical responses that has come."""
    axis = model.function.axis
    early, middle, late = axis.bin_ends[np.searchsorted(axis.edges[1:], [0.15, 0.45, 0.75])].tolist()
    return {
        "before, early": [(None, early)],
        "before, horizon": [(None, model.horizon)],
        "running, soon": [(early, middle), (middle, late)],
        "running, horizon": [(early, model.horizon), (middle, model.horizon)],
    }


def report(name: str, histories: Iterator[History]) -> float:
    """Prints a line, and returns the largest miss."""
    found: dict[str, list[Calibration]] = {}
    for history in histories:
        model = Learner(**history.settings).fit(history.past)
        for question, pairs in _questions(model).items():
            found.setdefault(question, []).extend(calibration(model, history.later, *pair) for pair in pairs)
    pooled = [Calibration.pooled(each) for each in found.values()]
    cells = (f"{each.below[0]:.3f} {1 - each.within[-1]:.3f} {each.miss:.3f} {each.level:.2f}" for each in pooled)
    print(f"{name:14}", *(f"{cell:24}" for cell in cells), flush=True)
    return max(each.miss for each in pooled)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="cascades from outside, in any format that is read")
    parser.add_argument("--worlds", nargs="*", choices=WORLDS, default=list(WORLDS))
    parser.add_argument("--draws", type=int, default=2, help="of each simulated world, pooled")
    arguments = parser.parse_args()
    print(f"Shares below the {LEVELS[0]} and above the {LEVELS[-1]} quantile, largest miss, expected over observed")
    titles = "before, early", "before, horizon", "running, soon", "running, horizon"
    print(" " * 14, *(f"{title:24}" for title in titles))
    misses = []
    for name in arguments.worlds:
        rngs = map(np.random.default_rng, range(arguments.draws))
        misses.append(report(name, (history for rng in rngs for history in WORLDS[name](rng))))
    for path in arguments.files:
        report(path.name, _from_file(path))
    if misses:
        print(f"Largest miss in a simulated world: {max(misses):.3f}; at most {_MOST_MISS}")
        sys.exit(max(misses) > _MOST_MISS)


if __name__ == "__main__":
    main()
