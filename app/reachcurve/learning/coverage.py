"""The learned function itself, on source indices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reachcurve.learning.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.learning.features import Features
from reachcurve.learning.kernel import arrival_shares
from reachcurve.learning.time_axis import TimeAxis


@dataclass(frozen=True, eq=False)
class FeatureCoverage:
    """f(S, t) = sum over features w of weights[w] * F(t, earliest jump bin of w among the sources in S)."""

    axis: TimeAxis
    arrived: FloatArray  # F at the bins' edges, (n_bins, n_bins + 1); linear in between, on the warped axis
    weights: FloatArray  # (n_features,)
    starts: IndexArray  # the jumps of source s are at starts[s]:starts[s + 1] of the next two
    jump_features: IndexArray
    jump_bins: IndexArray

    @classmethod
    def of(cls, axis: TimeAxis, features: Features, bandwidth: float, weights: FloatArray) -> Self:
        arrived = arrival_shares(axis.edges, bandwidth)
        return cls(axis, arrived, weights, features.starts, features.index, features.bins(axis.edges))

    @cached_property
    def _edges(self) -> FloatArray:
        return self.axis.edges

    def curve(self, sources: IndexArray, times: FloatArray) -> FloatArray:
        n_bins = len(self.arrived)
        jumps = concatenated_ranges(self.starts[sources], self.starts[sources + 1] - self.starts[sources])
        features, bins = np.divmod(np.sort(self.jump_features[jumps] * n_bins + self.jump_bins[jumps]), n_bins)
        earliest = np.diff(features, prepend=-1) > 0
        jumping = sum_by(bins[earliest], self.weights[features[earliest]], n_bins)
        at_edges = np.maximum.accumulate(jumping @ self.arrived)  # rounding must not make the curve dip
        return np.interp(self.axis.position(times), self._edges, at_edges)

    def covered(self, time: float) -> sparse.csr_array:
        """C[s, w]: how much of feature w source s covers by `time`. f(S, time) sums the columns' maxima over S."""
        position = self.axis.position(np.array([time]))[0]
        arrived = np.array([np.interp(position, self._edges, row) for row in self.arrived])
        values = self.weights[self.jump_features] * arrived[self.jump_bins]
        shape = (len(self.starts) - 1, len(self.weights))
        return sparse.csr_array((values, self.jump_features, self.starts), shape=shape)
