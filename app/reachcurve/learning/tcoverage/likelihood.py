"""The Poisson likelihood of cascades under weighted features, on grouped sets and binned time.

    loss(w) = sum over cascades of f(S, window) - sum over its events of log(a(S, t) + INTENSITY_FLOOR)

The intensity a is per unit of the warped axis, and constant within a bin. Two sparse products (features to jump
bins, and back) and two small dense ones (the kernel, and back) give the value and the gradient.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, concatenated_ranges
from reachcurve.errors import TooLarge
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.tcoverage.features import Features
from reachcurve.learning.tcoverage.kernel import arrival_shares

INTENSITY_FLOOR = 1e-10  # events per whole axis: an event with no feature near it costs log(1e-10), not log(0)
MAX_JUMPS = 150_000_000  # about 4 GB at the peak
_CHUNK_ENTRIES = 1_000_000


def set_jumps(members: sparse.csr_array, features: Features, edges: FloatArray) -> sparse.csr_array:
    """Column `set * n_bins + bin` marks the features that the set first reaches in that bin.

    One long row a feature is the faster layout for both products.
    """
    n_bins = len(edges) - 1
    codes = features.index * n_bins + features.bins(edges)
    lengths = np.diff(features.starts)
    entries = np.cumsum(members @ lengths)
    if entries[-1] > MAX_JUMPS:
        raise TooLarge(
            f"{features.count:,} features on these {len(entries):,} source sets need {entries[-1]:,.0f} jump times, "
            f"and the limit is {MAX_JUMPS:,}: set n_features below {features.count * MAX_JUMPS / entries[-1]:,.0f}"
        )
    cuts = np.unique(np.concatenate([[0], np.flatnonzero(np.diff(entries // _CHUNK_ENTRIES)) + 1, [len(entries)]]))
    blocks = []
    for first, last in pairwise(cuts):
        sets, sources = (index.astype(np.int64) for index in members[first:last].tocoo().coords)
        keys = np.repeat(sets * features.count * n_bins, lengths[sources])
        keys += codes[concatenated_ranges(features.starts[sources], lengths[sources])]
        keys.sort()
        pairs, bins = np.divmod(keys, n_bins)
        earliest = np.diff(pairs, prepend=-1) > 0
        sets, columns = np.divmod(pairs[earliest], features.count)
        cells = ((sets * n_bins + bins[earliest]).astype(np.int32), columns.astype(np.int32))
        blocks.append(sparse.csr_array((np.ones(len(sets)), cells), shape=((last - first) * n_bins, features.count)))
    return sparse.csr_array(sparse.vstack(blocks, format="csr").T)


class Likelihood:
    def __init__(self, counts: Counts, jumps: sparse.csr_array, bandwidth: float) -> None:
        self._gather = jumps
        self._scatter = jumps.T
        self._counts = counts
        self._widths = counts.widths
        self._density = np.diff(arrival_shares(counts.edges, bandwidth), axis=1) / self._widths
        self._cells = np.flatnonzero(counts.events)
        self._events = counts.events.ravel()[self._cells]
        self.n_events = float(self._events.sum())
        # The events that a unit of each weight is expected to bring; positive, as the solver divides by it.
        self.cost = np.maximum(self._gather @ ((counts.exposure * self._widths) @ self._density.T).ravel(), 1e-9)

    def expected(self, weights: FloatArray) -> FloatArray:
        """Events in each bin of one cascade of each set, shape (n_sets, n_bins)."""
        return self._intensity(weights) * self._widths

    def explained_share(self, weights: FloatArray) -> float:
        """Expected over observed events, with each set counted once, as a cap costs rarely seen sets the most."""
        events, cascades = self._counts.totals()
        once = 1 / np.maximum(cascades, 1)
        expected = (self._counts.exposure * self.expected(weights)).sum(axis=1)
        return float(expected @ once / (events @ once)) if self.n_events else 1.0

    def value_and_gradient(self, weights: FloatArray) -> tuple[float, FloatArray]:
        at_events = self._intensity(weights).ravel()[self._cells] + INTENSITY_FLOOR
        value = self.cost @ weights - self._events @ np.log(at_events)
        return float(value), self.cost - self._to_features(self._events / at_events, self._density)

    def curvature(self, weights: FloatArray) -> FloatArray:
        """The diagonal of the Hessian."""
        at_events = self._intensity(weights).ravel()[self._cells] + INTENSITY_FLOOR
        return self._to_features(self._events / at_events**2, self._density**2)

    def _intensity(self, weights: FloatArray) -> FloatArray:
        return np.asarray((self._scatter @ weights).reshape(-1, len(self._widths)) @ self._density)

    def _to_features(self, per_cell: FloatArray, kernel: FloatArray) -> FloatArray:
        grid = np.zeros(self._gather.shape[1])
        grid[self._cells] = per_cell
        return np.asarray(self._gather @ (grid.reshape(-1, len(self._widths)) @ kernel.T).ravel())
