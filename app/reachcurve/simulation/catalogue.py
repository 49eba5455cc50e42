"""The worlds by name."""

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.notices import quote
from reachcurve.simulation.bundles import BundleWorld, random_offers
from reachcurve.simulation.networks import LEVELS, MODELS, kronecker_world
from reachcurve.simulation.world import World

_BUNDLES = {"bundles": (4, 2000), "bundles-solo": (1, 600)}  # the most offers in a campaign, and campaigns
WORLDS = (*MODELS, *_BUNDLES)


def make_world(name: str, rng: np.random.Generator, levels: int = LEVELS) -> World:
    """A new draw of one of `WORLDS`. A network has 2^levels nodes; the bundles have one size."""
    if name in MODELS:
        return kronecker_world(name, levels, rng)
    if name in _BUNDLES:
        return BundleWorld(random_offers(rng), *_BUNDLES[name])
    raise InvalidInput(f"there is no world {quote(name)}; give one of {', '.join(WORLDS)}")
