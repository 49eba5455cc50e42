"""Cascades up to a horizon, with their time axis and their counts: what every method starts from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import IndexArray, sum_by
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.data.warp import N_BINS, fit_axis
from reachcurve.model.time_axis import TimeAxis

_MOST_CELLS = 8_000_000  # sets times bins; past it, bins widen so that memory stays bounded
_FEWEST_BINS = 12


@dataclass(frozen=True)
class Binned:
    table: CascadeTable
    horizon: float
    axis: TimeAxis
    counts: Counts

    @classmethod
    def of(cls, table: CascadeTable, horizon: float, n_bins: int | None = None) -> Binned:
        table = table.until(horizon)
        axis = fit_axis(table, n_bins or min(max(_MOST_CELLS // table.n_sets, _FEWEST_BINS), N_BINS))
        return cls(table, horizon, axis, Counts.of(table, axis))

    def shuffled(self, rng: np.random.Generator) -> IndexArray:
        """The cascades set by set, each set's at random. Ordering by content first undoes the input's order."""
        table = self.table
        marks = rng.integers(2**20, size=len(self.axis.bin_ends))[self.axis.bin_of(table.times)]
        marks *= rng.integers(2**10, size=table.people.max(initial=-1) + 2)[table.people] + 1
        fingerprints = sum_by(table.cascade_of, marks.astype(np.float64), table.n_cascades)  # whole numbers: exact
        by_content = np.lexsort((fingerprints, table.named, table.windows, table.set_of))
        return np.asarray(by_content[np.lexsort((rng.random(table.n_cascades), table.set_of[by_content]))])

    def halves(self, rng: np.random.Generator) -> tuple[Counts, Counts]:
        """The counts of a random half of each set's cascades, and of the rest."""
        first = np.zeros(self.table.n_cascades, dtype=bool)
        first[self.shuffled(rng)[::2]] = True
        return Counts.of(self.table, self.axis, first), Counts.of(self.table, self.axis, ~first)
