"""Cascades reduced to what a likelihood needs: events and exposure, for each set and bin of time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True)
class Counts:
    """A cascade counts by its recency, and its exposure by the level at its date too."""

    members: sparse.csr_array  # (n_sets, n_rows)
    edges: FloatArray  # (n_bins + 1,)
    events: FloatArray  # (n_sets, n_bins)
    exposure: FloatArray  # (n_sets, n_bins): how many cascades watched the bin; part of a bin counts in part

    @classmethod
    def of(cls, table: CascadeTable, axis: TimeAxis, chosen: BoolArray | None = None) -> Counts:
        """Counts of all cascades, or of the `chosen` ones."""
        found, widths = table.events, np.diff(axis.edges)
        shape = (table.n_sets, len(widths))
        recency = table.recency if chosen is None else table.recency * chosen
        sets, bins = table.set_of[found.cascade_of], np.minimum(axis.bin_of(found.times), len(widths) - 1)
        weights = recency[found.cascade_of] * (1 if found.weights is None else found.weights)
        events = np.zeros(shape)
        if found.begins is not None:  # a period that spans several bins is spread over them as the axis is
            masses = axis.position(found.times) - axis.position(found.begins)
            wide = (np.searchsorted(axis.bin_ends, found.begins, side="right") < bins) & (masses > 1e-6)
            density = weights[wide] / masses[wide]
            up_to = [_lasting(axis, sets[wide], times[wide], density, shape) for times in (found.times, found.begins)]
            events, weights = np.maximum(up_to[0] - up_to[1], 0) * widths, weights * ~wide
        events += sum_by(sets * len(widths) + bins, weights, events.size).reshape(shape)
        exposure = _lasting(axis, table.set_of, table.windows, recency * table.levels, shape)
        return cls(table.design.members, axis.edges, events, exposure)

    @property
    def widths(self) -> FloatArray:
        return np.diff(self.edges)

    def totals(self) -> tuple[FloatArray, FloatArray]:
        """For each set: its events, and how many whole cascades its exposure amounts to."""
        return self.events.sum(axis=1), self.exposure @ self.widths


def _lasting(
    axis: TimeAxis, sets: IndexArray, ends: FloatArray, weights: FloatArray, shape: tuple[int, int]
) -> FloatArray:
    """For each set and bin, the sum of weight * (the share of the bin that lies before the end)."""
    bins, into = axis.locate(ends)
    into = np.round(into * 2**30) / 2**30  # so that the unit of time leaves no trace
    ending, partly = (
        sum_by(sets * shape[1] + bins, w, shape[0] * shape[1]).reshape(shape) for w in (weights, weights * into)
    )
    partly[:, :-1] += np.cumsum(ending[:, :0:-1], axis=1)[:, ::-1]
    return partly
