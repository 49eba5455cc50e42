"""The paper's protocol for real cascades: train on 60%, and assemble the truth of new sets from the other 40%."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.paper.scenario import Scenario, Sizes, greedy_names, stream
from reachcurve import Cascade, InvalidInput
from reachcurve.formats.files import read_file
from reachcurve.schemas.files import ReadOptions

HORIZON = 168.0  # a week, if the file counts hours
GRID = np.array([0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])  # of the horizon: most responses come early
TRAINING_SHARE = 0.6
FEWEST_HELD_OUT = 5  # cascades that a source starts alone, for it to be tested
SET_SIZES = 2, 10


@dataclass(frozen=True)
class Source:
    name: str
    digest: str
    horizon: float
    cascades: list[Cascade]


def load(path: Path, horizon: float) -> Source:
    cascades = []
    for cascade in read_file(path, ReadOptions(format="forest")).cascades:
        count = int(np.searchsorted(cascade.events, horizon, side="right"))
        cascades.append(Cascade(cascade.sources, cascade.events[:count], horizon, list(cascade.reached or ())[:count]))
    return Source(path.name, f"{hashlib.sha256(path.read_bytes()).hexdigest()[:16]} {horizon}", horizon, cascades)


def scenario(data: Source, draw: int, sizes: Sizes) -> Scenario:
    rng, grid = stream("real", draw), data.horizon * GRID
    cascades = [data.cascades[index] for index in rng.permutation(len(data.cascades))[: sizes.real_cascades]]
    cut = round(TRAINING_SHARE * len(cascades))
    ids = tuple(sorted({name for cascade in cascades for name in (*cascade.sources, *cascade.reached)}))
    chances = held_out_chances(cascades[cut:], ids, grid)
    pool = sorted(chances.keys() & {source for cascade in cascades[:cut] for source in cascade.sources})
    smallest, largest = SET_SIZES
    if len(pool) < smallest:
        raise InvalidInput(
            f"{data.name} is too small: fewer than {smallest} sources start {FEWEST_HELD_OUT} held-out cascades alone"
        )
    set_sizes = rng.integers(smallest, min(largest, len(pool)) + 1, sizes.test_sets)
    test_sets = [rng.choice(pool, size, replace=False).tolist() for size in set_sizes]

    def union(sources: list[str]) -> np.ndarray:
        """The expected size of the union of one held-out cascade of each source."""
        return (1 - np.prod([1 - chances[source] for source in sources], axis=0)).sum(axis=0)

    def truths() -> dict[str, np.ndarray]:
        summed = [sum(chances[source].sum(axis=0) for source in sources) for sources in test_sets]
        return {"truth": np.array([union(sources) for sources in test_sets]), "summed": np.array(summed)}

    def best_seeds() -> list[str]:
        return greedy_names(pool, lambda seeds: union(seeds)[-1])

    return Scenario(cascades[:cut], len(ids), grid, test_sets, truths, union, pool, best_seeds, ids)


def held_out_chances(cascades: list[Cascade], ids: tuple[str, ...], grid: np.ndarray) -> dict[str, np.ndarray]:
    """For each source with enough cascades of its own: the share that reached each person by each time."""
    own, place = defaultdict(list), {name: index for index, name in enumerate(ids)}
    for cascade in cascades:
        if len(cascade.sources) == 1:
            own[cascade.sources[0]].append(cascade)
    chances = {}
    for source, started in own.items():
        if len(started) >= FEWEST_HELD_OUT:
            chances[source] = np.zeros((len(ids), len(grid)))
            for cascade in started:
                people = [place[name] for name in cascade.reached]
                chances[source][people] += (np.asarray(cascade.events)[:, None] <= grid) / len(started)
    return chances
