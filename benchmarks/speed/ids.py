"""What responder ids cost, against the first release: curves, plans, and training with `relays`."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.speed import Figure, Options
from benchmarks.speed._release import ROOT, checkout_release, run_in
from reachcurve import Cascade, Learner
from reachcurve.learning.candidates.people import grouping
from reachcurve.simulation.networks import LEVELS, kronecker_world

_SOURCES, _REPEATS, _EVENTS, _PEOPLE = 32, 3, 2000, 50_000

# It uses only names that the first release has too.
_TIMED = """
import json, statistics, sys, time, timeit
from reachcurve import Cascade, Learner, select_seeds
cascades = [Cascade(*fields) for fields in json.load(open(sys.argv[1]))]
began = time.process_time()
model = Learner(method=sys.argv[2]).fit(cascades)
found = {"fit": time.process_time() - began, "shares": {c.name: c.share for c in model.report.fitted.candidates}}
works = {"curve": lambda: model.influence(model.source_ids), "plan": lambda: select_seeds(model, 8)}
for name in sys.argv[3:]:
    found[name] = 1000 * statistics.median(timeit.repeat(works[name], timer=time.process_time, number=1, repeat=7))
print(json.dumps(found))
"""


def measure(options: Options) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        release, path = checkout_release(Path(name)), Path(name) / "cascades.json"
        for audiences in ("even", "skewed", "twins"):
            cascades = _named(audiences, options.scaled(_EVENTS), options.scaled(_PEOPLE))
            yield Figure(f"{audiences} audiences: largest change by grouping, %", _change(cascades), at_most=1)
            if audiences == "even":
                _write(cascades, path)
                ours, theirs = (run_in(each, _TIMED, path, "segments", "curve", "plan") for each in (ROOT, release))
                for work, bound in (("curve", 20), ("plan", None)):
                    detail = f"{theirs[work]:.1f} / {ours[work]:.1f} ms"
                    yield Figure(f"{work} of 32 named sources, release / now", theirs[work] / ours[work], detail, bound)

        rng = np.random.default_rng(0)
        world = kronecker_world("exponential", LEVELS + round(np.log2(options.scale)), rng)
        _write(world.cascades(world.training_sets(world.n_training_sets, rng), world.repeats, rng), path)
        ours, theirs = (run_in(each, _TIMED, path, "auto") for each in (ROOT, release))
        if not (ours["shares"]["relays"] and theirs["shares"]["relays"]):
            raise RuntimeError("`relays` got no share, so its last fit was not timed")
        detail = f"{theirs['fit']:.1f} / {ours['fit']:.1f} s, {world.population:,} nodes"
        yield Figure("default training with relays, release / now", theirs["fit"] / ours["fit"], detail, at_least=2)


def _named(audiences: str, n_events: int, n_people: int) -> list[Cascade]:
    rng, people, cascades = np.random.default_rng(0), np.arange(n_people), []
    for source in range(_SOURCES):
        own = people * (_SOURCES // 2) // n_people == source // 2
        odds = {"even": 1.0, "skewed": (people + 10) ** -0.8, "twins": np.where(own, 60.0, 1.0)}[audiences]
        for _ in range(_REPEATS):
            reached = np.argpartition(rng.exponential(size=n_people) / odds, n_events)[:n_events]
            times = 10 * rng.beta(1, 2 + source / 8, n_events)
            cascades.append(Cascade([f"s{source:02}"], times, 10, [f"p{person}" for person in reached]))
    return cascades


def _change(cascades: list[Cascade]) -> float:
    """Over all pairs of neighbours and two random sets of each size, early and at the horizon."""
    grouped, rng = Learner().fit(cascades), np.random.default_rng(0)
    with mock.patch.object(grouping, "_FANS_OF_A_SOURCE", _PEOPLE):
        whole = Learner().fit(cascades)
    ids = whole.source_ids
    sets = [*zip(ids[::2], ids[1::2], strict=True), *(rng.permutation(ids)[: 1 + n // 2].tolist() for n in range(64))]
    ours, exact = (np.array([each.influence(s, [1, 10]).influence for s in sets]) for each in (grouped, whole))
    return float(100 * np.abs(ours / exact - 1).max())


def _write(cascades: list[Cascade], path: Path) -> None:
    path.write_text(json.dumps([[c.sources, np.asarray(c.events).tolist(), c.window, c.reached] for c in cascades]))
