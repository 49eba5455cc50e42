"""Past the horizon: each source goes on at its late rate, which rises or fades as a power of time.

It is the sources that are extended, never a set's curve, so the result is still a coverage function.
"""

from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.model.segments import Extension, SegmentCoverage, power_integral
from reachcurve.model.time_axis import TimeAxis

_CUTS = np.array([0.6, 0.8])  # of the horizon: the trend compares the two stretches that begin there
_SNAP = 0.15
_EARLIEST = 0.01  # of the horizon: a fading rate has no integral from 0
_TRENDS = np.linspace(-9.05, 1.95, 111)  # none is -1, where the integral changes its form
_POOLED_EVENTS = 20.0


def extended(function: SegmentCoverage, marginals: Marginals, horizon: float) -> SegmentCoverage:
    """The function, with each source's hazards growing just so fast that its curve alone keeps its slope."""
    if horizon == 0:
        return function
    reach = function.summed()
    rate, trend = _late_growth(function.axis, horizon, reach, marginals.smooth_arrived, marginals.timing_events)
    response = function.summed(lambda chance: -(1 - chance) * np.log1p(-chance))
    return replace(function, extension=Extension(horizon, rate / np.maximum(response, 1e-3 * reach + 1e-300), trend))


def _late_growth(
    axis: TimeAxis, horizon: float, reach: FloatArray, arrived: FloatArray, timing_events: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each source's events a horizon at the horizon, and the trend of that rate."""
    cuts = _cuts(axis.knots, horizon)
    bins, into = axis.locate(np.append(cuts, horizon))
    earlier, later = np.diff(arrived[:, bins] * (1 - into) + arrived[:, bins + 1] * into, axis=1).T
    if cuts[1] == 0:  # one step shows a rate, but no trend
        return reach * np.maximum(later, 0), np.zeros_like(reach)
    first, second = np.maximum(np.round(cuts / horizon, 9), _EARLIEST * np.array([1, 2]))
    # Where all the data holds only a few events, late ones must not pass for a rate above the steady one.
    trust = 1 / (1 + _POOLED_EVENTS / timing_events[:-1].sum())
    later = np.minimum(later, trust * later + (1 - trust) * (1 - second))
    earlier = earlier + (1 - trust) * np.maximum(later * (second - first) / (1 - second) - earlier, 0)
    pooled = float(reach @ later / max(reach @ (earlier + later), 1e-300))
    share = (timing_events * later + _POOLED_EVENTS * pooled) / (timing_events * (earlier + later) + _POOLED_EVENTS)
    trend = np.interp(share, power_integral(second, 1.0, _TRENDS) / power_integral(first, 1.0, _TRENDS), _TRENDS)
    trend = np.where(np.abs(trend + 1) < 1e-3, -1.001, trend)
    return reach * np.maximum(later, 0) / power_integral(second, 1.0, trend), trend


def _cuts(knots: FloatArray, horizon: float) -> FloatArray:
    """Where the two stretches begin. With times on a grid, such as whole days, each must hold whole steps of it."""
    cuts, steps = _CUTS * horizon, np.union1d(knots, 0)
    first, second = np.searchsorted(steps, cuts * (1 + 1e-9)) - 1
    snapped = steps[[max(min(first, second - 1), 0), second]]
    one_late_step = second == len(steps) - 2
    return snapped if one_late_step or (np.abs(cuts - snapped) <= _SNAP * horizon).all() else cuts
