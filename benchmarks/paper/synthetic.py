"""Scenarios in simulated worlds: the paper's protocol, and variations on what it leaves unstated."""

from dataclasses import replace

import numpy as np

from benchmarks.paper.scenario import N_SEEDS, Scenario, Sizes, greedy_names, stream
from benchmarks.rivals import continest
from reachcurve import Cascade
from reachcurve.simulation import HORIZON, World, make_world
from reachcurve.simulation.networks import NetworkWorld, power_law_sizes

GRID = np.arange(1.0, HORIZON + 1)
SHARES = {"eighth": 1 / 8, "quarter": 1 / 4, "half": 1 / 2}  # variations with less of the training data
VARIATIONS = ("seen", "seen-alone", "pool", "capped", "sources-count")
LARGEST_CAPPED_SET = 5
POOL_SHARE = 1 / 8


def scenario(name: str, draw: int, variation: str, sizes: Sizes) -> Scenario:
    world = make_world(name, stream(name, draw, "world"), sizes.levels)
    training, test_sets = _sets(world, variation, sizes, stream(name, draw, "sets"))
    cascades = world.cascades(training, world.repeats, stream(name, draw, "cascades"))
    cascades = cascades[: round(SHARES.get(variation, 1) * len(cascades))]
    candidates = sorted({source for cascade in cascades for source in cascade.sources})
    counted = variation == "sources-count"

    def truths() -> dict[str, np.ndarray]:
        runs = sizes.runs if variation in VARIATIONS else sizes.truth_runs
        truth = world.truth(test_sets, GRID, runs, stream(name, draw, "truth"))
        return {"truth": truth + counted * np.array([[len(sources)] for sources in test_sets])}

    def reach(seeds: list[str]) -> np.ndarray:
        return world.truth([seeds], GRID, sizes.runs, stream(name, draw, "reach"))[0]

    def best_seeds() -> list[str]:
        if not isinstance(world, NetworkWorld):
            return greedy_names(candidates, lambda seeds: reach(seeds)[-1])
        rng = stream(name, draw, "best")
        nodes = continest.seeds(world.diffusion, N_SEEDS, HORIZON, world.nodes(candidates), sizes.runs, rng)
        return [world.source_ids[node] for node in nodes]

    people = sorted({person for cascade in cascades for person in cascade.reached} - set(world.source_ids))
    return Scenario(
        [_with_sources_as_events(cascade) for cascade in cascades] if counted else cascades,
        world.population,
        GRID,
        test_sets,
        truths,
        reach,
        candidates,
        best_seeds,
        (*world.source_ids, *people),
    )


def _sets(world: World, variation: str, sizes: Sizes, rng: np.random.Generator) -> tuple[list, list]:
    n_training = min(world.n_training_sets, sizes.most_sets)
    training, test = world.training_sets(n_training, rng), world.test_sets(sizes.test_sets, rng)

    def from_pool(pool: list[str], count: int) -> list[list[str]]:
        return [rng.choice(pool, size, replace=False).tolist() for size in power_law_sizes(len(pool), count, rng)]

    match variation:
        case "seen":
            test = from_pool(sorted({source for sources in training for source in sources}), len(test))
        case "seen-alone":
            test = from_pool(sorted({sources[0] for sources in training if len(sources) == 1}), len(test))
        case "pool":
            pool = rng.choice(world.source_ids, round(POOL_SHARE * len(world.source_ids)), replace=False).tolist()
            training, test = from_pool(pool, n_training), from_pool(pool, len(test))
        case "capped":
            training, test = (
                world.sets_of_sizes(power_law_sizes(LARGEST_CAPPED_SET, count, rng), rng)
                for count in (n_training, len(test))
            )
    return training, test


def _with_sources_as_events(cascade: Cascade) -> Cascade:
    events = np.append(np.zeros(len(cascade.sources)), cascade.events)
    return replace(cascade, events=events, reached=[*cascade.sources, *cascade.reached])
