"""Doubt that the noise of the counts does not show: what was never watched, never run apart, or does not fit.

Arrays have a row for each source and a last one for a typical source, and a column for each checkpoint.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.uncertainty.residuals import Measured

_BORROWED_TIMING = 0.5  # the standard deviation of what other sources' timing adds past a window, as a share of it
_MOST_STEPS = 200


def unwatched_variances(data: Binned, watched_until: FloatArray, arrived: FloatArray, alone: FloatArray) -> FloatArray:
    """Of the part of each source's reach that comes after its longest window."""
    bins, into = data.axis.locate(np.append(watched_until, data.horizon))
    rows = np.arange(len(alone))
    seen = alone[:, -1] * (arrived[rows, bins] * (1 - into) + arrived[rows, bins + 1] * into)
    return np.asarray((_BORROWED_TIMING * np.maximum(alone - seen[:, None], 0)) ** 2)


def unsplit_variances(members: sparse.csr_array, alone: FloatArray) -> FloatArray:
    """Where no combination of the sets isolates a source: as if any split among such members were equally likely."""
    loose = tangled(members)
    sharing = (members @ loose.astype(np.float64))[:, None]
    shared = members @ (alone[:-1] * loose[:, None])
    variances = (shared / np.maximum(sharing, 1)) ** 2 * np.maximum(sharing - 1, 0) / (sharing + 1)
    return _with_typical(_least_of_own_sets(members, variances) * loose[:, None])


def tangled(members: sparse.csr_array) -> BoolArray:
    """Sources whose part can change while every set's sum stays the same: the null space of `members`."""
    combined = members[np.diff(members.indptr) > 1]
    unknown = np.flatnonzero(_never_alone(members))
    loose = np.zeros(members.shape[1], dtype=bool)
    if len(unknown):
        sets = combined[:, unknown]
        scaled = sets @ sparse.diags_array(sets.sum(axis=0) ** -0.5)
        probe = np.random.default_rng(0).normal(size=len(unknown))
        found = lsqr(scaled, scaled @ probe, atol=1e-10, btol=1e-10, iter_lim=_MOST_STEPS)[0]
        loose[unknown] = np.abs(found - probe) > 1e-3
    return loose


def hidden_in_sets(members: sparse.csr_array, alone: FloatArray) -> FloatArray:
    """The most that a source which never ran alone may reach, if overlap is unknown: all that its smallest set did."""
    return _with_typical(_least_of_own_sets(members, members @ alone[:-1]) * _never_alone(members)[:, None])


def misfit_variances(measured: Measured) -> FloatArray:
    """Where the model clearly misses a set's own cascades, its members share the squared miss."""
    misses = measured.contradicted * (measured.foretold - measured.means) ** 2
    shares = misses / np.diff(measured.members.indptr)[:, None]
    sets, sources = measured.members.tocoo().coords
    variances = np.zeros((measured.members.shape[1] + 1, misses.shape[1]))
    np.maximum.at(variances, sources, shares[sets])
    return variances


def _never_alone(members: sparse.csr_array) -> BoolArray:
    return np.asarray(members.T @ (np.diff(members.indptr) == 1) == 0)


def _least_of_own_sets(members: sparse.csr_array, of_sets: FloatArray) -> FloatArray:
    by_source = members.T.tocsr()
    return np.asarray(np.minimum.reduceat(of_sets[by_source.indices], by_source.indptr[:-1]))


def _with_typical(of_sources: FloatArray) -> FloatArray:
    return np.pad(of_sources, ((0, 1), (0, 0)))
