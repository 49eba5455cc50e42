"""The worlds by name."""

from typing import Any

import numpy as np

from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.notices import quote
from reachcurve.simulation.bundles import BundleWorld, random_offers
from reachcurve.simulation.networks import LEVELS, MODELS, kronecker_world
from reachcurve.simulation.shops import LAWS, Mix, Shop, random_shop
from reachcurve.simulation.world import World

_BUNDLES = {"bundles": (4, 2000), "bundles-solo": (1, 600)}  # the most offers in a campaign, and campaigns
WORLDS = (*MODELS, *_BUNDLES)

_SHOPS: dict[str, dict[str, Any]] = {
    **{f"shop-{law}": {"law": law} for law in LAWS},
    "shop-no-overlap": {"law": "saturating", "overlap": False},
    "shop-always-on": {"law": "saturating", "always_on": 6},
}
SHOPS = tuple(_SHOPS)
SHOP_CAMPAIGNS = 150  # in a shop's standard history
_CAMPAIGNS_A_CONTROL = 15


def make_world(name: str, rng: np.random.Generator, levels: int = LEVELS) -> World:
    """A new draw of one of `WORLDS`. A network has 2^levels nodes; the bundles have one size."""
    if name in MODELS:
        return kronecker_world(name, levels, rng)
    if name in _BUNDLES:
        return BundleWorld(random_offers(rng), *_BUNDLES[name])
    raise InvalidInput(f"there is no world {quote(name)}; give one of {', '.join(WORLDS)}")


def make_shop(name: str, rng: np.random.Generator) -> Shop:
    """A new draw of one of `SHOPS`."""
    if name not in _SHOPS:
        raise InvalidInput(f"there is no shop {quote(name)}; give one of {', '.join(SHOPS)}")
    return random_shop(rng, **_SHOPS[name])


def shop_history(
    shop: Shop, rng: np.random.Generator, campaigns: int = SHOP_CAMPAIGNS, repeats: int = 1
) -> list[Cascade]:
    """Campaigns, and then a few controls, which a shop with channels that are always on cannot have."""
    controls = [] if shop.always_on else [Mix({})] * (campaigns // _CAMPAIGNS_A_CONTROL)
    return [shop.campaign(mix, rng) for mix in shop.mixes(campaigns, rng) + controls for _ in range(repeats)]
