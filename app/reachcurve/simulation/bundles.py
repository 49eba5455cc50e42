"""Overlapping bundles: 40 offers, each of which appeals to one or two of 8 hidden segments of 1,200 people."""

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.simulation.audiences import AudienceWorld, Channel
from reachcurve.simulation.world import HORIZON, Sets, World

_OFFERS, _SEGMENTS, _PEOPLE = 40, 8, 1200
_LARGEST_TEST_SET = 6


class BundleWorld(World):
    """Campaigns of one to `largest_campaign` offers. The truth is exact."""

    repeats = 1

    def __init__(self, audience: AudienceWorld, largest_campaign: int, n_campaigns: int) -> None:
        self.audience = audience
        self.largest_campaign = largest_campaign
        self.n_training_sets = n_campaigns
        self.population = audience.population
        self.source_ids = tuple(audience.channels)
        self._people = tuple(f"p{person}" for person in range(self.population))

    def training_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]:
        return self.sets_between(1, self.largest_campaign, count, rng)

    def test_sets(self, count: int, rng: np.random.Generator) -> list[list[str]]:
        return self.sets_between(1, _LARGEST_TEST_SET, count, rng)

    def cascades(self, sets: Sets, repeats: int, rng: np.random.Generator, window: float = HORIZON) -> list[Cascade]:
        cascades = []
        for sources in (sources for sources in sets for _ in range(repeats)):
            first = self.audience.first_contacts(sources, rng)
            people = np.flatnonzero(first <= window)
            people = people[np.argsort(first[people])]
            cascades.append(Cascade(list(sources), first[people], window, [self._people[p] for p in people.tolist()]))
        return cascades

    def truth(self, sets: Sets, times: FloatArray, runs: int, rng: np.random.Generator) -> FloatArray:
        return np.array([self.audience.influence(sources, np.asarray(times, float)) for sources in sets])


def random_offers(rng: np.random.Generator) -> AudienceWorld:
    sizes = rng.multinomial(_PEOPLE, rng.dirichlet(np.full(_SEGMENTS, 5.0)))
    offers = {}
    for offer in range(_OFFERS):
        chances = rng.uniform(0, 0.02, _SEGMENTS)
        keen = rng.choice(_SEGMENTS, rng.integers(1, 3), replace=False)
        chances[keen] = rng.uniform(0.3, 0.9, len(keen))
        delay = float(np.exp(rng.uniform(np.log(0.7), np.log(6))))
        offers[f"offer{offer}"] = Channel(tuple(chances.tolist()), delay, shape=rng.uniform(1, 3))
    return AudienceWorld(tuple(sizes.tolist()), offers)
