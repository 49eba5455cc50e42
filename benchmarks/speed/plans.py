"""Planning: greedy selection against submodlib, growth with the sources, the certificate, and a server under plans."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from benchmarks.speed import Figure, Options, interleaved
from benchmarks.speed._plan_inputs import coverage_model, segment_snapshot
from benchmarks.speed._plans_served import under_long_plans
from reachcurve import find_overlap, select_seeds
from reachcurve.planning.greedy import greedy
from reachcurve.planning.objective import Objective, objective_at
from reachcurve.planning.problem import Meter, Problem
from reachcurve.planning.search import solve

K = 50


def measure(options: Options) -> Iterable[Figure]:
    yield from _against_submodlib()
    yield from _growth()
    yield from _overlap()
    yield from _certificates()
    yield from under_long_plans()


def _by_count(objective: Objective) -> Problem:
    n_rows = len(objective.alone)
    return Problem(objective, np.ones(n_rows), np.arange(n_rows) < n_rows - 1, [], K)


def _against_submodlib() -> Iterable[Figure]:
    try:
        from submodlib import SetCoverFunction
    except ImportError:
        raise SystemExit("this part needs the `bench` extra: pip install -e '.[bench]'") from None
    for features_each, spread in ((100, 1), (100, 0)):
        yield from _one_comparison(SetCoverFunction, features_each, spread)


def _one_comparison(set_cover: type, features_each: int, spread: float) -> Iterable[Figure]:
    model = coverage_model(1024, 8192, features_each, spread)
    snapshot = model.at(model.horizon)
    covered = snapshot[0].covered
    weights = covered.max(axis=0).toarray().tolist()
    sets = [set(row.tolist()) for row in np.split(covered.indices, covered.indptr[1:-1])[:-1]]
    peer, problem = set_cover(len(sets), sets, len(weights), weights), _by_count(Objective.of(snapshot))

    def theirs() -> list[tuple[int, float]]:
        return peer.maximize(K, optimizer="LazyGreedy", show_progress=False)

    def ours() -> float:
        return greedy(problem, [], Meter(np.inf)).value

    if abs(ours() / sum(gain for _, gain in theirs()) - 1) > 1e-5:
        raise AssertionError("the two selections reach different values")
    peers, selection, whole = interleaved(40, theirs, ours, lambda: select_seeds(model, K, strategy="greedy"))
    name = f"{features_each} features a source, {'skewed' if spread else 'even'}"
    yield Figure(f"greedy / submodlib, {name}", selection / peers, f"{selection:.1f} / {peers:.1f} ms", at_most=1)
    yield Figure("  with bound, reasons and curve / submodlib", whole / peers, f"{whole:.1f} ms")


def _growth() -> Iterable[Figure]:
    """From the model each time: nothing is prepared beforehand."""
    models = [coverage_model(n_sources, 8192, 50) for n_sources in (10_000, 100_000)]
    deadlines = iter(np.linspace(2, 10, 1000).tolist())
    snapshots = [segment_snapshot(n_sources, 30, 10 * n_sources) for n_sources in (10_000, 100_000)]
    for strategy in ("greedy", "best"):
        kinds = {
            "features": [lambda m=m, s=strategy: select_seeds(m, K, next(deadlines), strategy=s) for m in models],
            "segments": [lambda at=at, s=strategy: solve(_by_count(Objective.of(at)), s) for at in snapshots],
        }
        for kind, works in kinds.items():
            small, large = interleaved(5, *works)
            name = f"100,000 / 10,000 sources, {kind}, {strategy}"
            yield Figure(name, large / small, f"{large:.0f} / {small:.0f} ms", at_most=12)


def _overlap() -> Iterable[Figure]:
    """A greedy step is one pass for the gains of all sources, and taking the best. Both sides have a prepared model."""
    model = coverage_model(100_000, 8192, 50)
    model = replace(model, report=replace(model.report, fitted=replace(model.report.fitted, overlap_from="ids")))
    objective = objective_at(model, model.horizon)

    def step() -> None:
        reached = objective.reached([0])
        objective.add(reached, int(objective.gains(reached).argmax()))

    one_step, overlap = interleaved(15, step, lambda: find_overlap(model, model.source_ids[0]))
    detail = f"{overlap:.1f} / {one_step:.1f} ms"
    yield Figure("overlap among 100,000 sources / a greedy step", overlap / one_step, detail, at_most=10)


def _certificates() -> Iterable[Figure]:
    model = coverage_model(1024, 8192, 100)
    for kind, snapshot in (("features", model.at(model.horizon)), ("segments", segment_snapshot(1024, 30, 10_240))):
        problem = _by_count(Objective.of(snapshot))
        plain, best = solve(problem, "greedy"), solve(problem, "best")
        (taken,) = interleaved(3, lambda problem=problem: solve(problem, "best"))
        detail = f"{taken:.0f} ms; greedy's {100 * plain.choice.value / plain.bound:.1f}"
        yield Figure(f"proven % of the best, {kind}", 100 * best.choice.value / best.bound, detail)
