"""Variance that the noise of the counts does not show: of what was never watched, or never run apart.

Arrays have a row for each source and a last one for a typical source, and a column for each checkpoint.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.design import Design

_BORROWED_TIMING = 0.5  # the standard deviation of what other sources' timing adds past a window, as a share of it
_MOST_STEPS = 200


def unwatched_variances(data: Binned, watched_until: FloatArray, arrived: FloatArray, alone: FloatArray) -> FloatArray:
    """Of the part of each source's reach that comes after its longest window."""
    bins, into = data.axis.locate(np.append(watched_until, data.horizon))
    rows = np.arange(len(alone))
    seen = alone[:, -1] * (arrived[rows, bins] * (1 - into) + arrived[rows, bins + 1] * into)
    return np.asarray((_BORROWED_TIMING * np.maximum(alone - seen[:, None], 0)) ** 2)


def unsplit_variances(design: Design, exposures: FloatArray, alone: FloatArray) -> FloatArray:
    """Where no combination of the sets isolates a source: as if any split among such members were equally likely."""
    loose = unidentified(design, exposures)
    sharing = (design.members @ loose.astype(np.float64))[:, None]
    shared = design.members @ (alone * loose[:, None])
    variances = (shared / np.maximum(sharing, 1)) ** 2 * np.maximum(sharing - 1, 0) / (sharing + 1)
    return design.least_of_own_sets(variances) * loose[:, None]


def unidentified(design: Design, exposures: FloatArray | None = None) -> BoolArray:
    """Sources whose part can change while every set's sum stays the same: the null space of the exposures."""
    unknown, loose = np.flatnonzero(_never_alone(design)), np.zeros(design.members.shape[1], dtype=bool)
    if len(unknown):
        sets = design.weighted(exposures)[design.widths > 1][:, unknown]
        scaled = sets @ sparse.diags_array((sets.power(2).sum(axis=0) + 1e-12) ** -0.5)
        probe = np.random.default_rng(0).normal(size=len(unknown))
        found = lsqr(scaled, scaled @ probe, atol=1e-10, btol=1e-10, iter_lim=_MOST_STEPS)[0]
        loose[unknown] = np.abs(found - probe) > 1e-3
    return loose


def hidden_in_sets(design: Design, alone: FloatArray) -> FloatArray:
    """The most that a source which never ran alone may reach, if overlap is unknown: all that its smallest set did."""
    return design.least_of_own_sets(design.members @ alone) * _never_alone(design)[:, None]


def _never_alone(design: Design) -> BoolArray:
    return design.least_of_own_sets(design.widths) > 1
