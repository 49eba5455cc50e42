"""How well models predict cascades that none of them has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.model.model import Model
from reachcurve.model.observed import last_known, observed_by, poisson_deviances

_QUARTERS = np.array([0.25, 0.5, 0.75, 1.0])


def as_planned(model: Model, cascade: Cascade) -> Cascade:
    """The cascade before it began. An amount on which the model knows no return gives way to the usual one."""
    amounts = cascade.amounts
    if amounts:
        known = np.isfinite(model.dose_response.usual[model.rows(amounts, "typical")])
        amounts = {id: amount for (id, amount), has in zip(amounts.items(), known, strict=True) if has or amount == 0}
    return replace(cascade, events=(), window=None, reached=None, counts=None, values=None, amounts=amounts or None)


def expected_by(model: Model, cascade: Cascade, times: FloatArray) -> FloatArray:
    """What the model expects of the cascade, at its amounts, delays, date and circumstances, the baseline included."""
    return model.expected(as_planned(model, cascade), times, "typical")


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
        times = last_known(cascade, marks)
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
