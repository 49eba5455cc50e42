"""The learned function itself, on source indices."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.model.snapshot import FeaturesAt, Snapshot
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True, eq=False)
class FeatureCoverage:
    """f(S, t) = sum over features w of weights[w] * F(t, earliest jump bin of w among the sources in S)."""

    axis: TimeAxis
    arrived: FloatArray  # F at the bins' edges, (n_bins, n_bins + 1); linear in between, on the warped axis
    weights: FloatArray  # (n_features,)
    starts: IndexArray  # the jumps of source s are at starts[s]:starts[s + 1] of the next two
    jump_features: IndexArray
    jump_bins: IndexArray

    @property
    def n_rows(self) -> int:
        return len(self.starts)

    @property
    def audience(self) -> float:
        return float(self.weights.sum())

    def scaled(self, share: float) -> Self:
        return replace(self, weights=share * self.weights)

    def alone(self, edges: IndexArray) -> FloatArray:
        """Each row's reach alone by those edges."""
        shape = (len(self.starts) - 1, len(self.arrived))
        jumping = sparse.csr_array((self.weights[self.jump_features], self.jump_bins, self.starts), shape=shape)
        return np.vstack([np.asarray(jumping @ self.arrived[:, edges]), self.audience * self._typical_share[edges]])

    @cached_property
    def _typical_share(self) -> FloatArray:
        """The share of all weight that the average source covers, at the bins' edges."""
        jumping = sum_by(self.jump_bins, self.weights[self.jump_features], len(self.arrived)) / (len(self.starts) - 1)
        share = jumping @ self.arrived / max(float(self.weights.sum()), 1e-300)
        return np.minimum(np.maximum.accumulate(share), 1 - 1e-12)

    def curve(self, sources: IndexArray, times: FloatArray) -> FloatArray:
        """Index n_sources, which may repeat, is a typical source: it covers every feature by chance."""
        n_bins, positions = len(self.arrived), self.axis.position(times)
        known = sources[sources < len(self.starts) - 1]
        jumps = concatenated_ranges(self.starts[known], self.starts[known + 1] - self.starts[known])
        features, bins = np.divmod(np.sort(self.jump_features[jumps] * n_bins + self.jump_bins[jumps]), n_bins)
        earliest = np.diff(features, prepend=-1) > 0
        jumping = sum_by(bins[earliest], self.weights[features[earliest]], n_bins)
        at_edges = jumping @ self.arrived
        covered = np.interp(positions, self.axis.edges, at_edges)
        if len(known) == len(sources):
            return covered
        missed = (1 - np.interp(positions, self.axis.edges, self._typical_share)) ** (len(sources) - len(known))
        return np.asarray(covered * missed + self.weights.sum() * (1 - missed))

    def at(self, time: float) -> Snapshot:
        position = self.axis.position(np.array([time]))[0]
        arrived = np.array([np.interp(position, self.axis.edges, row) for row in self.arrived])
        values = self.weights[self.jump_features] * arrived[self.jump_bins]
        starts = np.append(self.starts, self.starts[-1])
        covered = sparse.csr_array((values, self.jump_features, starts), shape=(len(self.starts), len(self.weights)))
        hazard = np.zeros(len(self.starts))
        hazard[-1] = -np.log1p(-np.interp(position, self.axis.edges, self._typical_share))
        return (FeaturesAt(float(self.weights.sum()), covered, hazard),)
