"""What the regression sees of the cascades, and their quasi-likelihood.

Cascades of one set and one cell of the level are a *row*. With the rate r[i, p] in period p, row i expects the total
m_i = exposure[i] . r[i] where it had y_i. The loss is

    sum over rows of cascades[i] * half_deviance(y_i / cascades[i], m_i / cascades[i])
    - sum over rows of timing_weight[i] * sum over its counts of count * log(the count's expectation / m_i)

The first term is the Tweedie deviance of the sizes. The second is a multinomial one of the timing, which a lucky or
unlucky campaign leaves as it is, so it has a dispersion of its own.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.model.time_axis import TimeAxis

_CELLS, _MOST_PERIODS = 16_000, 64  # as many periods as these cells allow, to bound the time of a step


@dataclass(frozen=True)
class Rows:
    """The layout, which no weight changes."""

    table: CascadeTable  # with a set for each row
    axis: TimeAxis  # with a bin for each period
    sets: IndexArray  # (n_rows,), like the next
    cells: IndexArray
    ends: IndexArray  # (n_periods,): the edge of the data's bins at which each period ends
    checkpoints: IndexArray  # how many periods lie before each
    arrived: FloatArray  # (n_cascades, n_checkpoints): each cascade's outcome so far
    resolved: BoolArray  # the same shape: False where one of its periods runs across the checkpoint

    @classmethod
    def of(cls, data: Binned, cell_of: IndexArray) -> Rows:
        table, n_cells = data.table, int(cell_of.max()) + 1
        keys, row_of = np.unique(table.set_of * n_cells + cell_of, return_inverse=True)
        ends, edges = _period_ends(data, min(_CELLS // len(keys), _MOST_PERIODS)), data.checkpoints
        times, events = data.axis.bin_ends[edges - 1], table.events
        resolved = np.ones((table.n_cascades, len(times)), dtype=bool)
        for column, time in enumerate(times[:-1] if events.begins is not None else ()):
            resolved[events.cascade_of[events.running_at(time)], column] = False
        return cls(
            replace(table, design=table.design.take(keys // n_cells), set_of=row_of),
            replace(data.axis, bin_ends=data.axis.bin_ends[ends - 1]),
            keys // n_cells,
            keys % n_cells,
            ends,
            np.searchsorted(ends, edges) + 1,
            np.column_stack([*map(table.sizes, times[:-1]), data.sizes]),
            resolved,
        )

    @property
    def design(self) -> Design:
        return self.table.design

    @cached_property
    def widths(self) -> FloatArray:
        return np.diff(self.axis.edges)

    @cached_property
    def durations(self) -> FloatArray:
        return np.diff(self.axis.bin_ends, prepend=0.0)

    @cached_property
    def spans(self) -> IndexArray:
        """For each period, the checkpoint that it leads up to."""
        return np.searchsorted(self.checkpoints, np.arange(len(self.ends)), side="right")

    @cached_property
    def owners(self) -> IndexArray:
        """For each entry of the design, the place of its source among those that ran."""
        return np.searchsorted(self.design.ran, self.design.sources)

    @cached_property
    def _windows(self) -> tuple[IndexArray, FloatArray]:
        periods, into = self.axis.locate(self.table.windows)
        return periods, np.round(into, 9)

    def counts(self, weights: FloatArray) -> Counts:
        return Counts.of(self.table, self.axis, weights * self.table.sureness[self.table.set_of])

    def by_cascade(self, rates: FloatArray) -> FloatArray:
        """What the rates of the rows bring each cascade by each checkpoint, as far as it was watched."""
        sums, row_of, (periods, into) = np.cumsum(rates, axis=1), self.table.set_of, self._windows
        whole = sums[row_of, periods] - (1 - into) * rates[row_of, periods]
        return np.asarray(np.clip(whole[:, None], 0, sums[:, self.checkpoints - 1][row_of]))

    def by_source(self, of_entries: FloatArray) -> FloatArray:
        return sum_by(self.owners, of_entries, len(self.design.ran))


def _period_ends(data: Binned, n_periods: int) -> IndexArray:
    """The checkpoints, and then the edges that lie farthest from any end so far."""
    edges, ends = data.axis.edges, [0, *data.checkpoints.tolist()]
    while len(ends) <= min(n_periods, len(edges) - 1):
        ends.append(int(np.abs(edges[:, None] - edges[ends]).round(9).min(axis=1).argmax()))
    return np.unique(ends)[1:]


@dataclass(frozen=True)
class Observations:
    rows: Rows
    weights: FloatArray  # (n_cascades,)
    counts: Counts
    sizes: Tweedie  # the dispersion of a cascade's size,
    timing: Tweedie  # and that of its timing

    def reweighed(self, weights: FloatArray) -> Observations:
        if np.array_equal(weights, self.weights):
            return self
        return replace(self, weights=weights, counts=self.rows.counts(weights))

    @cached_property
    def totals(self) -> FloatArray:
        return np.asarray(self.counts.events.sum(axis=1))

    @cached_property
    def cascades(self) -> FloatArray:
        """How many whole cascades each row's exposure amounts to."""
        return np.asarray(self.counts.exposure @ self.rows.widths + 1e-12)

    @cached_property
    def exact(self) -> FloatArray:
        """The events whose period is known."""
        events, sums = self.counts.events, self.counts.sums
        return (
            np.maximum(events - sums.shared_out(np.broadcast_to(self.rows.widths, events.shape)), 0) if sums else events
        )

    @cached_property
    def timing_weights(self) -> FloatArray:
        """Never surer than Poisson counts."""
        means = np.maximum(self.totals / self.cascades * self.rows.table.scales, 1e-9)
        return np.asarray(np.minimum(means / self.timing.variance(means), 1) / self.rows.table.sureness)

    @cached_property
    def timed(self) -> FloatArray:
        """How many independent events each row's timing is worth. A sum tells as little as it covers much."""
        timed, sums = self.exact.sum(axis=1), self.counts.sums
        if sums is not None:
            covered = sums.covers @ np.tile(self.rows.widths, len(timed))
            timed = timed + sum_by(sums.sets, sums.counts * np.maximum(1 - covered, 0), len(timed))
        return np.asarray(self.timing_weights * timed)

    def means(self, rates: FloatArray) -> FloatArray:
        """The size of one whole cascade of each row."""
        return np.asarray(np.einsum("ip,ip->i", self.counts.exposure, rates) / self.cascades + 1e-100)

    def information(self, rates: FloatArray) -> FloatArray:
        """Fisher's, on the logarithm of each row's size."""
        means = self.means(rates)
        return self.cascades * means**2 / self.sizes.variance(means)

    def loss(self, rates: FloatArray) -> tuple[float, FloatArray]:
        """With its derivatives by the logarithms of the rates, which are above 0."""
        means, observed, weights = self.means(rates), self.totals / self.cascades, self.timing_weights
        events, sums, logs = self.exact, self.counts.sums, np.log(rates)
        value = self.cascades @ self.sizes.half_deviance(observed, means)
        value += weights @ (self.totals * np.log(means) - np.einsum("ip,ip->i", events, logs))
        if sums is not None:
            value -= (weights[sums.sets] * sums.counts) @ np.log(sums.covers @ rates.ravel())
            events = events + sums.shared_out(rates)
        by_totals = (means - observed) / self.sizes.variance(means) + weights * observed / means
        return float(value), by_totals[:, None] * self.counts.exposure * rates - weights[:, None] * events
