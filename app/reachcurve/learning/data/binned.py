"""Cascades up to a horizon, with their time axis and their counts: what every fit starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.data.warp import N_BINS, fit_axis
from reachcurve.model.time_axis import TimeAxis

_MOST_CELLS = 8_000_000  # sets times bins; past it, bins widen so that memory stays bounded
_FEWEST_BINS = 12
_JOINT_BINS, _MOST_JOINT_CELLS = 32, 1_000_000  # each bin is a parameter of each source there


@dataclass(frozen=True)
class Binned:
    table: CascadeTable
    horizon: float
    axis: TimeAxis
    counts: Counts
    has_baseline: bool  # if not, the table has no controls

    @classmethod
    def of(cls, table: CascadeTable, horizon: float, has_baseline: bool = False, n_bins: int | None = None) -> Binned:
        table = table.until(horizon)
        most, cells = (N_BINS, _MOST_CELLS) if _is_plain(table, has_baseline) else (_JOINT_BINS, _MOST_JOINT_CELLS)
        n_bins = n_bins or min(max(cells // table.n_sets, _FEWEST_BINS), most)
        axis = fit_axis(table, n_bins, steady=has_baseline or table.design.delays is not None)
        return cls(table, horizon, axis, Counts.of(table, axis), has_baseline)

    @property
    def is_plain(self) -> bool:
        """Whether every source ran at one amount from the start, and nothing else brought responses."""
        return _is_plain(self.table, self.has_baseline)

    @property
    def has_evidence(self) -> bool:
        """Whether some source ran, and something responded."""
        return bool(self.counts.events.any() and len(self.table.design.ran))

    @property
    def durations(self) -> FloatArray:
        return np.diff(self.axis.bin_ends, prepend=0.0)

    def watched(self) -> FloatArray:
        """The share of the axis for which each cascade was watched."""
        return np.round(self.axis.position(self.table.windows), 9)

    def only(self, chosen: BoolArray) -> Binned:
        """Those cascades, on this axis."""
        table = self.table.only(chosen)
        return replace(self, table=table, counts=Counts.of(table, self.axis))

    def rebinned(self, chosen: BoolArray) -> Binned:
        """Those cascades, on an axis that the others have no part in."""
        return Binned.of(self.table.only(chosen), self.horizon, self.has_baseline)

    def reweighed(self, recency: FloatArray, levels: FloatArray) -> Binned:
        table = replace(self.table, recency=recency, levels=levels)
        return replace(self, table=table, counts=Counts.of(table, self.axis))

    def halves(self, rng: np.random.Generator) -> tuple[Counts, Counts]:
        """The counts of a random half of each set's cascades, and of the rest."""
        first = np.zeros(self.table.n_cascades, dtype=bool)
        first[self.table.shuffled(rng)[::2]] = True
        return Counts.of(self.table, self.axis, first), Counts.of(self.table, self.axis, ~first)


def _is_plain(table: CascadeTable, has_baseline: bool) -> bool:
    return table.design.amounts is None and table.design.delays is None and not has_baseline
