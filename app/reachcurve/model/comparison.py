"""How well models predict cascades that none of them has seen."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import kl_div

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.model.model import Model

_QUARTERS = np.array([0.25, 0.5, 0.75, 1.0])
_LEAST_MEAN = 0.01  # responses; so that a forecast of 0 has a finite deviance


def poisson_deviances(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """2 * (y * log(y / m) - y + m), whose expectation is least where m is the true mean."""
    return np.asarray(2 * kl_div(observed, np.maximum(expected, _LEAST_MEAN)))


def forecast_errors(
    models: Sequence[Model], cascades: Sequence[Cascade], horizon: float, on_progress: Callable[[float], None]
) -> list[float]:
    """Each model's root mean squared error in events, at the quarters of the horizon and of the events up to it.

    Squared, as a model gives a mean: on skewed counts, absolute errors would favour one that answers too low.
    """
    events = np.concatenate([cascade.events for cascade in cascades])
    events = events[events <= horizon]
    marks = np.union1d(horizon * _QUARTERS, np.quantile(events, _QUARTERS[:-1]) if len(events) else [])
    squares = np.zeros(len(models))
    for number, cascade in enumerate(cascades):
        on_progress(number / len(cascades))
        times = np.minimum(marks, cascade.window or horizon)
        observed = np.searchsorted(np.sort(cascade.events), times, side="right")
        foretold = np.array([model.influence(cascade.sources, times, "typical").influence for model in models])
        squares += np.square(foretold - observed).mean(axis=1)
    return [float(error) for error in np.sqrt(squares / len(cascades))]
