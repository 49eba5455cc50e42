"""From a fit to the curves that a model serves, with their errors."""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.pacing import usual_arrival
from reachcurve.model.blend import Blend
from reachcurve.model.dose import DoseResponse
from reachcurve.model.intervals import Intervals, SharedErrors
from reachcurve.model.time_axis import TimeAxis
from reachcurve.model.timeline.timeline import Crowd

_COVERED = 0.98  # of each source's responses, by the default horizon
_MODEL_ERROR = 0.05  # of a source's reach: no curve of ours has quite the true shape
_UNEVEN = 0.35  # the relative error of a set's overlap: some sources share more of their audience than others
_NEW_SLOPE = 0.3  # the relative error of the elasticity of a source that never ran


def curves(fit: Fit, level: float) -> tuple[TimeAxis, Crowd, DoseResponse]:
    """At that level of the sources. The axis ends with a whole period, and all carry-over comes by then."""
    history, sources, step = fit.history, fit.sources, fit.history.calendar.step
    arrived = usual_arrival(fit)
    hazards = sources.returns * np.maximum(arrived[:, -1], 1e-9) * sources.fullness / sources.parts.sum()
    needed = max(int(np.argmax((arrived >= _COVERED * arrived[:, -1:]).all(axis=0))), 1)
    arrived = arrived[:, : -(-needed // history.steps_in_a_period) * history.steps_in_a_period + 1]
    arrived = arrived + 1e-9 * np.arange(arrived.shape[1])
    arrived[:, 0] = 0
    arrived /= arrived[:, -1:].copy()

    def of_rows(values: FloatArray) -> FloatArray:
        """A source that never ran is like the median one."""
        rows = np.repeat(np.median(values, axis=0, keepdims=True), len(history.tried.usual), axis=0)
        rows[history.sources] = values
        return rows

    doses = history.amounts_tried(history.tracks)
    doses = replace(doses, exponent=of_rows(sources.exponents), saturation=of_rows(sources.saturations))
    axis = _axis(sources.parts @ arrived / sources.parts.sum(), step / history.unit, history.step_slack / history.unit)
    return axis, Crowd(level * sources.audience, of_rows(hazards), of_rows(arrived)), doses


def _axis(arrived: FloatArray, step: float, slack: float) -> TimeAxis:
    """Where steps vary in length, as months do, nothing comes between the shortest and the longest."""
    knots = ends = np.arange(len(arrived), dtype=np.float64) * step
    positions = 0.99 * arrived + 0.01 * np.linspace(0, 1, len(arrived))
    if slack > 1e-9 * step:
        ends = knots + slack
        ends[-1] = np.ceil(ends[-1]) if step > 10 else ends[-1]
        knots = np.append(0, np.column_stack([knots - slack, ends])[1:])
        positions = np.repeat(positions, 2)[1:]
    return TimeAxis(knots, positions / positions[-1], positions / positions[-1], ends[1:])


def intervals(fit: Fit, function: Blend) -> Intervals:
    """The errors of each source's return and of its elasticity are the posterior's, with their correlations."""
    history, layout, sources, ends = fit.history, fit.layout, fit.sources, function.axis.bin_ends
    first = np.searchsorted(ends, history.calendar.period / history.unit * (1 - 1e-9)) + 1
    edges = np.unique([min(int(first), len(ends)), len(ends)])
    alone, covariance, n = function.alone(edges), fit.posterior.common, len(history.sources)
    returns, exponents, saturations, waits, shapes = layout.of_sources()
    bends = sources.saturations / (1 + sources.saturations)
    rows = np.vstack([returns, (1 - sources.exponents)[:, None] * exponents - bends[:, None] * saturations])
    level, slope = np.zeros((2, len(alone), 2 * n))
    factors = np.linalg.cholesky(rows @ covariance @ rows.T + 1e-12 * np.eye(2 * n))
    level[history.sources], slope[history.sources] = factors[:n], factors[n:]
    if tested := _tested_in_regions(fit):
        level[history.sources[tested]] *= np.sqrt(_overall_variances(fit) / (factors[:n] ** 2).sum(axis=1))[
            tested, None
        ]
    own = np.ones_like(alone)
    for column, time in enumerate(ends[edges - 1]):  # an early time has the error of the timing too
        logs = sources.log_waited(history.in_steps(np.array(time * history.unit)))
        by_timing = logs[:, None] * shapes - sources.shapes[:, None] * waits
        variances = (np.exp(logs) / np.expm1(np.exp(logs))) ** 2 * fit.posterior.common_variances(by_timing)
        own[history.sources, column] = np.sqrt(_MODEL_ERROR**2 + variances)
    fullness = layout.places["fullness"].start
    return Intervals(
        times=ends[edges - 1],
        alone=alone,
        deviations=alone * own,
        group=np.full(len(alone), -1),
        correlations=np.zeros(0),
        least_upper=0 * alone,
        overlap_deviation=np.full(len(alone), np.sqrt(covariance[fullness, fullness] / 4 + _UNEVEN**2)),
        overlap_unknown=np.zeros(len(alone), dtype=bool),
        ceiling=np.inf,
        shared=SharedErrors(level, slope, np.where(level.any(axis=1), 0, _NEW_SLOPE)),
    )


def region_errors(fit: Fit, region: int) -> FloatArray:
    """What one of several regions adds to the relative error of each source's return."""
    columns = fit.layout.columns("region returns") - fit.layout.n_common
    variances = np.diag(fit.posterior.own[region])[columns]
    if tested := _tested_in_regions(fit):
        variances[tested] = (fit.posterior.variances_of(region, _return_rows(fit)) - _overall_variances(fit))[tested]
    return np.asarray(np.sqrt(np.maximum(variances, 0)))


def _tested_in_regions(fit: Fit) -> list[int]:
    """A lift test pins a source's return in the regions that there are, and hardly the common one behind them."""
    return sorted({lift.source for lift in fit.lifts}) if len(fit.history.tracks) > 1 else []


def _return_rows(fit: Fit) -> FloatArray:
    """They give the logarithm of each source's return in a region."""
    rows = fit.layout.summing("returns")
    rows[:, [fit.layout.places["sources"].start, fit.layout.places["region response"].start]] = 1
    return rows


def _overall_variances(fit: Fit) -> FloatArray:
    """Of the logarithm of what each source brings in all regions together."""
    spend = np.array([track.amounts[track.cascades >= 0].mean(axis=0) for track in fit.history.tracks])
    parts = spend * fit.history.rates[:, None] + 1e-300
    return fit.posterior.variances_of_sums(_return_rows(fit), parts / parts.sum(axis=0))
