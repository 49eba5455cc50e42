"""What checked cascades show. A count is what came in its whole period: it tells nothing of the times inside."""

import numpy as np
from scipy.special import kl_div

from reachcurve.arrays import FloatArray
from reachcurve.batch import CascadeBatch
from reachcurve.cascade import Cascade
from reachcurve.model.report import Measure

_LEAST_MEAN = 0.01  # responses; so that a forecast of 0 has a finite deviance


def watched_until(batch: CascadeBatch) -> FloatArray:
    """Each cascade's window, or NaN. Counts without one were watched to the end of their last period."""
    windows = batch["window"].copy()
    open_ended = np.isnan(windows) & batch.has("counts")
    windows[open_ended] = batch["events"][batch.event_offsets[1:][open_ended] - 1]
    return windows


def last_known(cascade: Cascade, times: FloatArray) -> FloatArray:
    """For each time, the latest one up to it by which the cascade's outcome is known."""
    if cascade.counts is None or len(cascade.events) == 0:
        return np.minimum(times, cascade.window or np.inf)
    ends = np.append(0, cascade.events)
    whole = ends[np.searchsorted(ends, times * (1 + 1e-12), side="right") - 1]
    return np.where(times < ends[-1], whole, np.minimum(times, cascade.window or ends[-1]))


def has_outcome(cascade: Cascade, measure: Measure) -> bool:
    """False where responses came, and nothing says what they were worth."""
    return measure == "responses" or cascade.values is not None or len(cascade.events) == 0


def observed_by(cascade: Cascade, times: FloatArray, measure: Measure) -> FloatArray:
    """The responses, or their value, at or before each time. A time a rounding error early has reached an event."""
    weights = cascade.values if measure == "value" and cascade.values is not None else cascade.counts
    came = np.searchsorted(cascade.events, times * (1 + 1e-12), side="right")
    return came.astype(np.float64) if weights is None else np.append(0, np.cumsum(weights))[came]


def poisson_deviances(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """2 * (y * log(y / m) - y + m), whose expectation is least where m is the true mean."""
    return np.asarray(2 * kl_div(observed, np.maximum(expected, _LEAST_MEAN)))
