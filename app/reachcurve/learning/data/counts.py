"""Cascades reduced to what the likelihood needs: events and watching, for each source set and time bin."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True)
class Counts:
    members: sparse.csr_array  # (n_sets, n_sources)
    edges: FloatArray  # (n_bins + 1,)
    events: FloatArray  # (n_sets, n_bins)
    exposure: FloatArray  # (n_sets, n_bins): how many cascades watched the bin; part of a bin counts in part

    @classmethod
    def of(cls, table: CascadeTable, axis: TimeAxis, chosen: BoolArray | None = None) -> Counts:
        """Counts of all cascades, or of the `chosen` ones."""
        edges = axis.edges
        n_bins = len(edges) - 1
        shape = (table.n_sets, n_bins)
        weight = np.ones(table.n_cascades) if chosen is None else chosen.astype(np.float64)
        cells = table.set_of[table.cascade_of] * n_bins + axis.bin_of(table.times)
        events = sum_by(cells, weight[table.cascade_of], table.n_sets * n_bins).reshape(shape)

        # Multiples of 2^-20 add up exactly, so neither the unit nor the order of the input shows in the sums.
        watched = np.round(np.interp(axis.position(table.windows), edges, np.arange(n_bins + 1)) * 2**20) / 2**20
        last_bin = np.minimum(watched.astype(np.int64), n_bins - 1)
        cells = table.set_of * n_bins + last_bin
        ending = sum_by(cells, weight, events.size).reshape(shape)
        exposure = sum_by(cells, weight * (watched - last_bin), events.size).reshape(shape)
        exposure += ending.sum(axis=1, keepdims=True) - np.cumsum(ending, axis=1)
        return cls(table.members, edges, events, exposure)

    def until(self, edge: int) -> Counts:
        """The bins before that edge, stretched over the whole axis."""
        return Counts(
            self.members, self.edges[: edge + 1] / self.edges[edge], self.events[:, :edge], self.exposure[:, :edge]
        )

    @property
    def widths(self) -> FloatArray:
        return np.diff(self.edges)

    def totals(self) -> tuple[FloatArray, FloatArray]:
        """For each set: its events, and how many whole cascades its watching amounts to."""
        return self.events.sum(axis=1), self.exposure @ self.widths
