import numpy as np

from benchmarks.rivals.observed import Observed

GRID = np.arange(1.0, 11)


def observe(cascades, ids, population=None):
    return Observed.of(cascades, {name: node for node, name in enumerate(ids)}, population or len(ids), GRID)


def nodes(*sets):
    return [np.array(members) for members in sets]
