"""How well models predict cascades that none of them has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import kl_div

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.cascade_checks import checked_responses
from reachcurve.model.model import Model
from reachcurve.model.report import Measure

_QUARTERS = np.array([0.25, 0.5, 0.75, 1.0])
_LEAST_MEAN = 0.01  # responses; so that a forecast of 0 has a finite deviance


def poisson_deviances(observed: FloatArray, expected: FloatArray) -> FloatArray:
    """2 * (y * log(y / m) - y + m), whose expectation is least where m is the true mean."""
    return np.asarray(2 * kl_div(observed, np.maximum(expected, _LEAST_MEAN)))


def has_outcome(cascade: Cascade, measure: Measure) -> bool:
    """False where responses came, and nothing says what they were worth."""
    return measure == "responses" or cascade.values is not None or len(cascade.events) == 0


def observed_by(cascade: Cascade, times: FloatArray, measure: Measure) -> FloatArray:
    """The responses, or their value, at or before each time. A period that a time cuts counts by its share."""
    events, _, counts, values = checked_responses(cascade)
    weights = values if measure == "value" else counts
    if counts is not None and weights is not None:
        return np.asarray(np.interp(times, np.append(0, events), np.append(0, weights.cumsum())))
    order = events.argsort()
    came = np.searchsorted(events[order], times, side="right")
    return came.astype(np.float64) if weights is None else np.append(0, weights[order].cumsum())[came]


def as_planned(model: Model, cascade: Cascade) -> Cascade:
    """The cascade before it began. An amount on which the model knows no return gives way to the usual one."""
    amounts = cascade.amounts
    if amounts:
        known = np.isfinite(model.dose_response.usual[model.rows(amounts, "typical")])
        amounts = {id: amount for (id, amount), has in zip(amounts.items(), known, strict=True) if has or amount == 0}
    return replace(cascade, events=(), window=None, reached=None, counts=None, values=None, amounts=amounts or None)


def expected_by(model: Model, cascade: Cascade, times: FloatArray) -> FloatArray:
    """What the model expects of the cascade, at its amounts, delays and date, the baseline included."""
    plan = as_planned(model, cascade)
    return model.expected(model.activate(plan.sources, "typical", plan.amounts, plan.delays), times, plan.start)


def forecast_errors(
    models: Sequence[Model], cascades: Sequence[Cascade], horizon: float, on_progress: Callable[[float], None]
) -> list[float]:
    """Each model's root mean squared error, at the quarters of the horizon and of the responses up to it.

    Squared, as a model gives a mean: on skewed counts, absolute errors would favour one that answers too low.
    """
    squares = [np.square(expected - seen) for seen, expected in _curves(models, cascades, horizon, on_progress)]
    return [float(error) for error in np.sqrt(np.mean(squares, axis=(0, 2)))]


def forecast_deviances(
    models: Sequence[Model], cascades: Sequence[Cascade], horizon: float, on_progress: Callable[[float], None]
) -> list[float]:
    """Each model's mean Poisson deviance at the same times, so that wrong timing counts as well as a wrong total."""
    deviances = [poisson_deviances(*pair) for pair in _curves(models, cascades, horizon, on_progress)]
    return [float(deviance) for deviance in np.mean(deviances, axis=(0, 2))]


def _curves(
    models: Sequence[Model], cascades: Sequence[Cascade], horizon: float, on_progress: Callable[[float], None]
) -> Iterator[tuple[FloatArray, FloatArray]]:
    """For each cascade, what it brought, and a row of what each model expected. The models share one measure."""
    marks = np.union1d(horizon * _QUARTERS, _quartiles(cascades, horizon))
    for number, cascade in enumerate(cascades):
        on_progress(number / len(cascades))
        times = np.minimum(marks, cascade.window or horizon)
        expected = np.array([expected_by(model, cascade, times) for model in models])
        yield observed_by(cascade, times, models[0].measure), expected


def _quartiles(cascades: Sequence[Cascade], horizon: float) -> FloatArray:
    events = np.concatenate([cascade.events for cascade in cascades])
    counts = np.concatenate([np.ones(len(c.events)) if c.counts is None else c.counts for c in cascades])
    kept = (events <= horizon) & (counts > 0)
    events, counts = events[kept], counts[kept]
    if not len(events):
        return np.zeros(0)
    if (counts == 1).all():
        return np.asarray(np.quantile(events, _QUARTERS[:-1]))
    order = events.argsort()
    return np.asarray(events[order][np.searchsorted(counts[order].cumsum(), _QUARTERS[:-1] * counts.sum())])
