"""What a regression on a crowd says of each cascade, each set and each source."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.regression.crowd import CrowdCoverage
from reachcurve.learning.regression.dispersion import size_dispersion
from reachcurve.learning.regression.evidence import Evidence
from reachcurve.learning.regression.regression import Regression

_ROUNDS = 5


@dataclass(frozen=True)
class Readings:
    data: Binned
    fit: Regression[CrowdCoverage]

    @cached_property
    def expected(self) -> FloatArray:
        """(n_cascades, n_checkpoints): at each cascade's own level, and as far as it was watched."""
        return self.fit.seen.rows.by_cascade(self.fit.rates) * self.data.table.levels[:, None]

    @cached_property
    def today(self) -> FloatArray:
        """The same at today's level, and in the usual circumstances."""
        return self.fit.seen.rows.by_cascade(self.fit.added + self.fit.background)

    @cached_property
    def sums(self) -> FloatArray:
        """(n_rows, n_periods): the summed hazards."""
        return np.asarray(self.fit.doses @ self._launched)

    @cached_property
    def of_rows(self) -> FloatArray:
        """Fisher's information on the logarithm of each row's size."""
        return self.fit.seen.information(self.fit.rates)

    @cached_property
    def elasticities(self) -> FloatArray:
        """For each entry of the rows' design: d log(the row's size) / d log(the source's hazard)."""
        fit, design = self.fit, self.fit.seen.rows.design
        ending = -np.diff(fit.seen.counts.exposure * fit.levels, axis=1, append=0) * fit.coverage.crowd.slope(self.sums)
        moved = fit.dose.entries * np.einsum("ep,ep->e", ending[design.sets], self._launched[design.launches[2]])
        return np.asarray(moved / (fit.seen.means(fit.rates) * fit.seen.cascades)[design.sets])

    @property
    def baseline_shares(self) -> FloatArray:
        """Of each row's size."""
        fit, seen = self.fit, self.fit.seen
        return np.asarray(
            (seen.counts.exposure * fit.levels) @ fit.background / (seen.means(fit.rates) * seen.cascades)
        )

    @cached_property
    def of_entries(self) -> FloatArray:
        """Roughly, the information on each entry's log(hazard). Beside delays or a baseline, timing adds some."""
        seen, design, shares = self.fit.seen, self.fit.seen.rows.design, self.elasticities
        late = 0.0 if design.delays is None else sum_by(design.sets, design.delays, len(seen.timed)) / self.data.horizon
        timed = seen.timed * np.minimum(2 * late + self.fit.background.sum() / seen.means(self.fit.rates), 1)
        return np.asarray(shares**2 * self.of_rows[design.sets] + shares * np.abs(1 - shares) * timed[design.sets] / 2)

    @cached_property
    def kept(self) -> FloatArray:
        """For each source that ran: d log(reach) / d log(hazard)."""
        coverage = self.fit.coverage
        return np.maximum(coverage.hazards * coverage.crowd.slope(coverage.hazards) / coverage.reach, 1e-3)

    @cached_property
    def variances(self) -> FloatArray:
        """Of each log(hazard), by Gaussian belief propagation: a row tells of one source what its others leave."""
        rows, prior = self.fit.seen.rows, self.fit.coverage.prior_shape * self.kept**2
        sets, effects, noise = rows.design.sets, self.elasticities**2, 1 / (self.of_rows + 1e-100)
        told, precision = np.zeros(len(sets)), prior
        for _ in range(_ROUNDS):
            unsure = effects / np.maximum(precision[rows.owners] - told, prior[rows.owners])
            told = effects / (noise[sets] + np.maximum(sum_by(sets, unsure, len(noise))[sets] - unsure, 0))
            precision = prior + rows.by_source(told)
        return np.asarray(1 / precision)

    @cached_property
    def leverages(self) -> FloatArray:
        """For each row, the share of a change in its size that its sources' reach would follow."""
        rows = self.fit.seen.rows
        unsure = sum_by(rows.design.sets, self.elasticities**2 * self.variances[rows.owners], len(rows.sets))
        return np.minimum(unsure * self.of_rows, 0.95)

    @cached_property
    def occam(self) -> float:
        """How Laplace's log-evidence grows with the overlap, beyond the mode's. Without it, a mode sees too little."""
        rows, coverage, sums = self.fit.seen.rows, self.fit.coverage, self.sums[:, -1]
        own = self.fit.dose.entries * coverage.hazards[rows.owners] * self.fit.arrived[rows.design.launches[2], -1]
        others = sums - sum_by(rows.design.sets, own**2, len(sums)) / (sums + 1e-100)
        return float(self.leverages @ (others / (2 + sums / coverage.crowd.even_size)))

    def evidence(self, checkpoint: int = -1, weights: FloatArray | None = None) -> Evidence:
        """By that checkpoint, with the fit's weights or those given."""
        fit, rows, table = self.fit, self.fit.seen.rows, self.data.table
        weights = (fit.seen.weights if weights is None else weights) * rows.resolved[:, checkpoint]
        period, firsts = rows.checkpoints[checkpoint], np.searchsorted(rows.sets, np.arange(table.n_sets))
        offset = float(fit.background[:period].sum())
        whole = fit.added[firsts, :period].sum(axis=1) + offset
        exposure, sizes = self.expected[:, checkpoint] / whole[table.set_of], rows.arrived[:, checkpoint]
        exposure, sizes = (each * table.sureness[table.set_of] for each in (exposure, sizes))
        cascades = sum_by(table.set_of, weights * exposure, table.n_sets)
        means = sum_by(table.set_of, weights * sizes, table.n_sets) / np.maximum(cascades, 1e-9)
        n_parameters = self.leverages.sum() + fit.dose.shapes.told.sum() + fit.baseline.size
        spare = max(1 - n_parameters / table.n_sets, 0) * (table.n_sets > len(table.design.ran) + 1)
        dispersion = size_dispersion(table.set_of, sizes, exposure, weights, whole, spare)

        entries = rows.design.entries_of(firsts)
        tilts = fit.timing.tilts
        undelayed = fit.timing.shares(tilts.common + tilts.own)[:, :period].sum(axis=1)[rows.owners[entries]]
        in_time = fit.arrived[rows.design.launches[2][entries], period - 1] / undelayed
        offsets = np.full(table.n_sets, offset)
        return Evidence(table.design, fit.dose.entries[entries] * in_time, means, offsets, cascades, dispersion)

    def of_all(self, of_ran: FloatArray, otherwise: FloatArray | float) -> FloatArray:
        """Values for every row of the design, from those of the sources that ran."""
        design = self.data.table.design
        values = np.array(np.broadcast_to(otherwise, (design.members.shape[1], *of_ran.shape[1:])))
        values[design.ran] = of_ran
        return values

    @property
    def ran(self) -> IndexArray:
        return self.data.table.design.ran

    @cached_property
    def _launched(self) -> FloatArray:
        coverage = self.fit.coverage
        return np.asarray(coverage.hazards[coverage.owners, None] * self.fit.arrived)
