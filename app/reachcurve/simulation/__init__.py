"""Made-up worlds whose truth is known: for the demo, the tests and the benchmarks."""

from reachcurve.simulation.catalogue import WORLDS, make_world
from reachcurve.simulation.world import HORIZON, World

__all__ = ["HORIZON", "WORLDS", "World", "make_world"]
