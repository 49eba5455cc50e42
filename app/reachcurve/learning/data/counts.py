"""Cascades reduced to what a likelihood needs: events and exposure, for each set and bin of time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True)
class Sums:
    """Counts whose periods span several bins. Each is known only as the sum over the cells that it covers."""

    covers: sparse.csr_array  # (n_sums, n_sets * n_bins): the share of each cell
    counts: FloatArray
    sets: IndexArray

    def shared_out(self, expected: FloatArray) -> FloatArray:
        """What each cell is expected to hold of them, given the rates (n_sets, n_bins)."""
        if not len(self.counts):
            return np.zeros_like(expected)
        ratios = self.counts / (self.covers @ expected.ravel())
        return np.asarray(expected * (self.covers.T @ ratios).reshape(expected.shape))


@dataclass(frozen=True)
class Counts:
    """A cascade counts by its weight, and its exposure by its level too."""

    members: sparse.csr_array  # (n_sets, n_rows)
    edges: FloatArray  # (n_bins + 1,)
    events: FloatArray  # (n_sets, n_bins), with `sums` shared out by the typical timing
    exposure: FloatArray  # (n_sets, n_bins): how many cascades watched the bin; part of a bin counts in part
    sums: Sums | None = None

    @classmethod
    def of(cls, table: CascadeTable, axis: TimeAxis, weights: FloatArray | None = None) -> Counts:
        """With the table's weights, or with those given."""
        found, widths, weights = table.events, np.diff(axis.edges), table.weights if weights is None else weights
        shape, sums = (table.n_sets, len(widths)), None
        cells = np.minimum(axis.bin_of(found.times), len(widths) - 1) + (len(widths) * table.set_of)[found.cascade_of]
        counts = weights[found.cascade_of] * (1 if found.weights is None else found.weights)
        if found.begins is not None:
            first, last = (_places(axis, times) for times in (found.begins, found.times))
            if (wide := (np.floor(first) < np.ceil(last) - 1) & (counts > 0)).any():
                sums = _sums(cells[wide] // len(widths), first[wide], last[wide], counts[wide], shape)
                counts = counts * ~wide
        events = sum_by(cells, counts, shape[0] * shape[1]).reshape(shape)
        if sums is not None:
            events += sums.shared_out(np.broadcast_to(widths, shape))
        exposure = _lasting(axis, table.set_of, table.windows, weights * table.levels, shape)
        return cls(table.design.members, axis.edges, events, exposure, sums)

    @property
    def widths(self) -> FloatArray:
        return np.diff(self.edges)

    def totals(self) -> tuple[FloatArray, FloatArray]:
        """For each set: its events, and how many whole cascades its exposure amounts to."""
        return self.events.sum(axis=1), self.exposure @ self.widths


def _places(axis: TimeAxis, times: FloatArray) -> FloatArray:
    """In bins."""
    bins, into = axis.locate(times)
    return np.asarray(np.round(bins + into, 9))


def _sums(sets: IndexArray, first: FloatArray, last: FloatArray, counts: FloatArray, shape: tuple[int, int]) -> Sums:
    """`first` and `last` are in bins. Equal periods of one set are added up."""
    distinct, kind = np.unique(np.column_stack([sets, first, last]), axis=0, return_inverse=True)
    sets, first, last = distinct[:, 0].astype(np.int64), distinct[:, 1], distinct[:, 2]
    lengths = (np.ceil(last) - np.floor(first)).astype(np.int64)
    bins, owner = concatenated_ranges(first.astype(np.int64), lengths), np.repeat(np.arange(len(sets)), lengths)
    shares = np.minimum(last[owner], bins + 1) - np.maximum(first[owner], bins)
    covers = sparse.csr_array((shares, (owner, sets[owner] * shape[1] + bins)), (len(sets), shape[0] * shape[1]))
    return Sums(covers, sum_by(kind, counts, len(sets)), sets)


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
