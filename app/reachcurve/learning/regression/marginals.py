"""Each source's curve alone, with its variance. Every candidate, and every interval, starts here."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.context import ContextFit, fit_context
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.regression.evidence import Evidence
from reachcurve.learning.regression.fitting import Fitting, fit_regression
from reachcurve.learning.regression.posterior import grid_shares, posterior_means
from reachcurve.learning.regression.regression import Regression
from reachcurve.learning.regression.trust import DISTRUSTED
from reachcurve.learning.settings import FitSettings
from reachcurve.model.dose import dose
from reachcurve.model.report import OverlapOrigin

_LEAST_GROWTH = 0.05  # between two checkpoints, as a share of what the timing alone gives


@dataclass(frozen=True)
class Effects:
    """What turns the sources' reach into the curve of a set as it was run, in the form that a model serves."""

    arrived: FloatArray  # (n_rows, n_bins + 1): G, the share of its responses that each source has brought by each edge
    dose_shape: FloatArray  # (n_rows, 2): logit(exponent) and log(saturation)
    baseline: float = 0.0  # responses in one unit of time

    @classmethod
    def of(cls, data: Binned, fit: Regression[Any]) -> Effects:
        """Within a period, a source keeps the typical timing. One that did not run has the common values."""
        design, rows, tilts = data.table.design, fit.seen.rows, fit.timing.tilts
        shares = np.tile(fit.timing.shares(tilts.common), (design.members.shape[1], 1))
        shares[design.ran] = fit.timing.shares(tilts.common + tilts.own)
        timing = np.repeat(shares / rows.widths, np.diff(rows.ends, prepend=0), axis=1) * np.diff(data.axis.edges)
        return cls(cumulative(timing), fit.dose.of_all(len(shares)), fit.baseline.rate)

    @property
    def exponent(self) -> FloatArray:
        return np.asarray(expit(self.dose_shape[:, 0]))

    @property
    def saturation(self) -> FloatArray:
        return np.exp(self.dose_shape[:, 1])

    @classmethod
    def average(cls, fits: list[Effects], weights: list[float] | None = None) -> Effects:
        if len(fits) == 1:
            return fits[0]
        arrived, dose_shape, baseline = (
            np.average([getattr(fit, name) for fit in fits], axis=0, weights=weights)
            for name in ("arrived", "dose_shape", "baseline")
        )
        return cls(arrived, dose_shape, float(baseline))

    def doses(self, design: Design) -> FloatArray | None:
        """For each entry of the design."""
        if design.amounts is None:
            return None
        return dose(design.amounts, self.exponent[design.sources], self.saturation[design.sources])


def cumulative(steps: FloatArray) -> FloatArray:
    """Each row's share of its sum by each edge."""
    arrived = np.zeros((len(steps), steps.shape[1] + 1))
    np.cumsum(steps, axis=1, out=arrived[:, 1:])
    arrived /= arrived[:, -1:].copy()
    return arrived


@dataclass(frozen=True)
class Marginals:
    """Arrays have a row for each source, and a last one for a typical source."""

    data: Binned  # with the fit's weights and levels
    fitting: Fitting
    reach: FloatArray  # by the horizon, at the usual amount
    effects: Effects
    relative_variances: FloatArray  # (n_rows, n_checkpoints)
    smooth_arrived: FloatArray  # G, before it was bent to meet the checkpoints
    timing_events: FloatArray  # how many events the timing is worth
    evidence: Evidence  # by the horizon
    given: Binned  # with equal weights, and levels that hold the cascades' sizes alone
    context: ContextFit | None

    def factors(self, table: CascadeTable) -> FloatArray:
        """Of those cascades' context and region."""
        return self.context.factors(table) if self.context else np.ones(table.n_cascades)

    @property
    def crowd(self) -> Crowd:
        return self.fitting.fit.coverage.crowd

    @property
    def origin(self) -> OverlapOrigin:
        return (
            "combinations" if self.fitting.fit.coverage.is_free else "population" if self.data.population else "assumed"
        )

    @cached_property
    def set_aside(self) -> BoolArray:
        """The distrusted cascades that do not count in totals either: controls, and those whose amounts seem wrong."""
        table = self.fitting.data.table
        return np.asarray((self.fitting.trust < DISTRUSTED) & (table.odd_amounts | (table.widths() == 0)))

    @cached_property
    def variances(self) -> FloatArray:
        """Of the reach by each checkpoint."""
        return np.asarray(
            self.relative_variances * (self.reach[:, None] * self.effects.arrived[:, self.data.checkpoints]) ** 2
        )


def fit_marginals(given: Binned, settings: FitSettings, progress: Progress) -> Marginals | None:
    """None if there is nothing to fit."""
    if not given.has_evidence:
        return None
    weighing, regressing, *refining = progress.split(
        3 * bool(len(given.table.circumstances.blocks)), 4, *[1] * len(given.checkpoints)
    )
    data, context = fit_context(given, settings, weighing)
    fitting = fit_regression(data, settings, regressing)
    readings, fit, rng = fitting.readings, fitting.fit, np.random.default_rng(settings.random_state)
    effects, crowd, ran = Effects.of(data, fit), fit.coverage.crowd, readings.ran
    # The regression's timing is that of hazards. A source's own responses come earlier, as its audience fills up.
    modes = crowd.reach(readings.of_all(fit.coverage.hazards, 0.0)[:, None] * effects.arrived)
    modes[np.setdiff1d(np.arange(len(modes)), ran)] = modes[ran].mean(axis=0)  # the grid then scales these
    rows = fit.seen.rows
    timed = rows.by_source(readings.elasticities * fit.seen.timed[rows.design.sets])
    timing_events, shares, found = readings.of_all(2 + timed, 2.0), grid_shares(readings), []
    for index, (edge, part) in enumerate(zip(data.checkpoints, refining, strict=True)):
        part(0)
        so_far, evidence = np.maximum(modes[ran, edge] / modes[ran, -1], 1e-9), readings.evidence(index)
        variances = readings.variances * readings.kept**2 + (1 - so_far) / so_far / timing_events[ran]
        found.append(posterior_means(evidence, crowd, fitting.prior.means, modes[ran, edge], variances, shares, rng))
    means, relative = (np.column_stack(columns) for columns in zip(*found, strict=True))
    steps = np.maximum(np.diff(modes, axis=1), 1e-12 * modes[:, -1:])
    bent = _bent(steps, data, means)
    levels = (readings.expected[:, -1] + 1e-12 * data.table.levels) / (readings.today[:, -1] + 1e-12)
    return Marginals(
        data.reweighed(fit.seen.weights, levels),
        fitting,
        bent.sum(axis=1),
        replace(effects, arrived=cumulative(bent)),
        relative,
        cumulative(steps),
        timing_events,
        evidence,
        given,
        context,
    )


def _bent(steps: FloatArray, data: Binned, reached: FloatArray) -> FloatArray:
    """Responses in each bin, scaled smoothly and then span by span to meet `reached`, which is first made to rise."""
    rising = (np.maximum.accumulate(reached, axis=1) + np.minimum.accumulate(reached[:, ::-1], axis=1)[:, ::-1]) / 2
    lengths, edges = np.diff(data.checkpoints, prepend=0), data.axis.edges
    firsts, wanted = data.checkpoints - lengths, np.diff(rising, axis=1, prepend=0)
    wanted = np.maximum(wanted, _LEAST_GROWTH * np.add.reduceat(steps, firsts, axis=1))
    between = [
        np.interp(edges[1:] + edges[:-1], edges[firsts] + edges[data.checkpoints], row) for row in np.eye(len(firsts))
    ]
    steps = steps * np.exp(np.log(wanted / np.add.reduceat(steps, firsts, axis=1)) @ np.array(between))
    return np.asarray(steps * np.repeat(wanted / np.add.reduceat(steps, firsts, axis=1), lengths, axis=1))
