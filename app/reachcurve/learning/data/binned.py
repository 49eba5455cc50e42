"""Cascades up to a horizon, with their time axis: what every fit starts from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.data.warp import N_BINS, fit_axis
from reachcurve.model.time_axis import TimeAxis

_MOST_CELLS = 4_000_000  # sets times bins; past it, bins widen so that memory stays bounded
_FEWEST_BINS = 12
_CHECKPOINTS = np.array([0.15, 0.4, 0.7, 1.0])  # on the warped axis


@dataclass(frozen=True)
class Binned:
    table: CascadeTable
    horizon: float
    axis: TimeAxis
    has_baseline: bool  # if not, the table has no controls
    population: float | None  # in fitted responses
    ties: float = 0.0  # a past set of w sources brought w^-ties of what they bring when they are run together

    @classmethod
    def of(
        cls,
        table: CascadeTable,
        horizon: float,
        has_baseline: bool = False,
        population: float | None = None,
        n_bins: int | None = None,
    ) -> Binned:
        table = table.until(horizon)
        n_bins = n_bins or min(max(_MOST_CELLS // table.n_sets, _FEWEST_BINS), N_BINS)
        return cls(table, horizon, fit_axis(table, n_bins, has_baseline), has_baseline, population)

    @cached_property
    def counts(self) -> Counts:
        return Counts.of(self.table, self.axis)

    @cached_property
    def sizes(self) -> FloatArray:
        return self.table.sizes()

    @cached_property
    def checkpoints(self) -> IndexArray:
        """The edges of the bins by which each source's reach is estimated. The last is the horizon."""
        nearest = 1 + np.abs(self.axis.edges[1:] - _CHECKPOINTS[:, None]).round(9).argmin(axis=1)
        return np.union1d(nearest, len(self.axis.bin_ends))

    @cached_property
    def n_named(self) -> int:
        """How many different people are known to have responded."""
        return int(np.count_nonzero(np.bincount(self.table.events.people + 1, minlength=1)[1:]))

    @property
    def names_too_many(self) -> bool:
        return self.n_named > (self.population or np.inf)

    @property
    def has_evidence(self) -> bool:
        """Whether some source ran, and something responded."""
        return bool(self.sizes.any() and len(self.table.design.ran))

    def tied(self, widths: IndexArray) -> FloatArray:
        """What past sets of these widths brought, over what they bring when they are run together."""
        return np.asarray(np.maximum(widths, 1.0) ** -self.ties)

    def room(self, audience: float, most_audience: float) -> float:
        """The largest factor by which an audience may be scaled: up to its own bound and the population, or by 1."""
        return max(min(most_audience, self.population or np.inf) / max(audience, 1e-300), 1)

    def watched(self) -> FloatArray:
        """The share of the axis for which each cascade was watched."""
        return np.round(self.axis.position(self.table.windows), 9)

    def only(self, chosen: BoolArray) -> Binned:
        """Those cascades, on this axis."""
        return replace(self, table=self.table.only(chosen))

    def rebinned(self, chosen: BoolArray) -> Binned:
        """Those cascades, on an axis that the others have no part in."""
        table = self.table.only(chosen)
        return replace(
            self, table=table, axis=fit_axis(table, max(len(self.axis.bin_ends), _FEWEST_BINS), self.has_baseline)
        )

    def reweighed(self, weights: FloatArray, levels: FloatArray) -> Binned:
        return replace(self, table=replace(self.table, weights=weights, levels=levels))
