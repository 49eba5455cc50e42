"""Past the horizon: each source goes on at its late rate, which rises or fades as a power of time.

It is the sources that are extended, never a set's curve, so the result is still a coverage function.
"""

from dataclasses import replace

import numpy as np

from reachcurve.learning.arrays import FloatArray
from reachcurve.learning.segments.curves import SourceCurves, cumulative
from reachcurve.learning.segments.function import Extension, SegmentCoverage, power_integral
from reachcurve.learning.time_axis import TimeAxis

_CUTS = np.array([0.6, 0.8])  # of the horizon: the trend compares the two stretches that begin there
_SNAP = 0.15
_TRENDS = np.linspace(-9.05, 1.95, 111)  # none is -1, where the integral changes its form
_POOLED_EVENTS = 20.0


def extended(function: SegmentCoverage, curves: SourceCurves, horizon: float, speed: float) -> SegmentCoverage:
    """The function, with each source's hazards growing just so fast that its curve alone keeps its slope."""
    reach = function.summed()
    rate, trend = _late_growth(function.axis, horizon, reach, cumulative(curves.smooth_timing), curves.timing_events)
    response = function.summed(lambda chance: -(1 - chance) * np.log1p(-chance))
    return replace(function, extension=Extension(horizon, speed * rate / np.maximum(response, 1e-3 * reach), trend))


def _late_growth(
    axis: TimeAxis, horizon: float, reach: FloatArray, arrived: FloatArray, timing_events: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Each source's events a horizon at the horizon, and the trend of that rate."""
    cuts = _CUTS * horizon
    # With times on a grid, such as whole days, a stretch must hold a whole number of its steps.
    knots = axis.knots[np.maximum(np.searchsorted(axis.knots, cuts * (1 + 1e-9)) - 1, 0)]
    if (np.abs(cuts - knots) <= _SNAP * horizon).all():
        cuts = knots
    bins, into = axis.locate(np.append(cuts, horizon))
    earlier, later = np.diff(arrived[:, bins] * (1 - into) + arrived[:, bins + 1] * into, axis=1).T
    pooled = float(reach @ later / max(reach @ (earlier + later), 1e-300))
    share = (timing_events * later + _POOLED_EVENTS * pooled) / (timing_events * (earlier + later) + _POOLED_EVENTS)
    first, second = np.round(cuts / horizon, 9)
    trend = np.interp(share, power_integral(second, 1.0, _TRENDS) / power_integral(first, 1.0, _TRENDS), _TRENDS)
    trend = np.where(np.abs(trend + 1) < 1e-3, -1.001, trend)
    return reach * np.maximum(later, 0) / power_integral(second, 1.0, trend), trend
