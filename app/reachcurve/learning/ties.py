"""Sets that were no campaigns, but only tied for first place in a log.

Such a set brings about what one of its members does, though the members' own cascades name different people. Taken as
it is, it would show that all sources reach the same few.
"""

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.warp import first_baseline

_MOST_CASCADES, _FEWEST_CASCADES = 1000, 8
_SHORT = 0.7  # of the union. Sources that pass things through the same hubs bring a little less than it, too
_CLEAR = 3.0  # standard errors


def tie_exponent(data: Binned) -> float:
    """The a for which past sets of w sources brought w^-a of the people whom their members reach alone; mostly 0."""
    table, design, widths = data.table, data.table.design, data.table.widths()
    usual, watched = design.as_usual[table.set_of], data.watched() * table.levels
    alone = table.named & usual & (widths == 1)
    if not alone.any() or widths.max() < 2 or data.names_too_many:
        return 0.0
    events = table.events.take(alone[table.events.cascade_of] & (table.events.people >= 0))
    sources = design.first_sources[table.set_of[alone]]
    exposure = np.bincount(sources, watched[alone], design.members.shape[1])
    cells = (np.cumsum(alone) - 1)[events.cascade_of]
    shares = 1 / np.maximum(exposure, 1)[sources[cells]]
    missed = sparse.csr_array((shares, (sources[cells], events.people)), (len(exposure), len(table.person_ids)))
    missed.data = np.log1p(-np.minimum(missed.data, 1 - 1e-9))
    known = (design.members @ (exposure > 0))[table.set_of]
    chosen = np.flatnonzero(usual & (known > 1))
    chosen = chosen[:: len(chosen) // _MOST_CASCADES + 1]
    unions = -(design.members[table.set_of[chosen]] @ missed).expm1().sum(axis=1) * watched[chosen]
    unions -= data.has_baseline * first_baseline(table) * (table.windows * table.levels)[chosen] * (known[chosen] - 1)
    counts = table.events.counts
    sizes = np.bincount(table.events.cascade_of, counts, table.n_cascades)[chosen]
    gaps = _SHORT * unions - sizes
    if (
        len(chosen) < _FEWEST_CASCADES
        or gaps.sum() <= 0
        or (unions - sizes).mean() < _CLEAR * gaps.std() / np.sqrt(len(gaps))
    ):
        return 0.0

    def excess(exponent: float) -> float:
        return float(unions @ known[chosen] ** -exponent - sizes.sum())

    return 1.0 if excess(1) > 0 else round(float(brentq(excess, 0, 1)), 3)
