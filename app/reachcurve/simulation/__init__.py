"""Made-up worlds whose truth is known: for the demo, the tests and the benchmarks."""

from reachcurve.simulation.catalogue import SHOPS, WORLDS, make_shop, make_world, shop_history
from reachcurve.simulation.shops import Mix, Shop
from reachcurve.simulation.world import HORIZON, World

__all__ = ["HORIZON", "SHOPS", "WORLDS", "Mix", "Shop", "World", "make_shop", "make_world", "shop_history"]
