"""How well models predict cascades that none of them has seen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.model.model import Model
from reachcurve.model.observed import last_known, observed_by, poisson_deviances
from reachcurve.track_record.dates import named
from reachcurve.track_record.periods import try_periods
from reachcurve.track_record.trials import Tally, expected_by

_QUARTERS = np.array([0.25, 0.5, 0.75, 1.0])


@dataclass(frozen=True)
class Comparison:
    """The lists have a figure for each model."""

    cascades: int
    errors: list[float]  # root mean squared: on skewed counts, absolute ones would favour a model that answers too low
    deviances: list[float]  # Poisson


def compare(
    models: Sequence[Model],
    cascades: Sequence[Cascade],
    horizon: float,
    on_progress: Callable[[float], None] = lambda _: None,
    before: Sequence[Cascade] = (),
) -> Comparison | None:
    """At the quarters of the horizon and of the responses up to it, so that wrong timing counts too.

    If a model is of a timeline, at the end of each period that it can forecast. It gets the carry-over of the periods
    `before` them. None if nothing can be scored.
    """
    is_timeline = any(model.timeline for model in models)
    pairs = list(_periods(models, cascades, before) if is_timeline else _curves(models, cascades, horizon, on_progress))
    if not pairs:
        return None
    squares = np.mean([np.square(expected - seen) for seen, expected in pairs], axis=(0, 2))
    deviances = np.mean([poisson_deviances(*pair) for pair in pairs], axis=(0, 2))
    return Comparison(len(pairs), np.sqrt(squares).tolist(), deviances.tolist())


def _periods(
    models: Sequence[Model], cascades: Sequence[Cascade], before: Sequence[Cascade]
) -> Iterator[tuple[FloatArray, FloatArray]]:
    periods = list(named([*cascades, *before]))
    trials = {
        model: {each.case.id: each for each in try_periods(model, model.timeline, (), periods, None, Tally())}
        for model in models
        if model.timeline
    }
    for id, cascade in periods[: len(cascades)]:
        if all(id in own for own in trials.values()):
            case = next(iter(trials.values()))[id].case
            t = np.array([case.t])
            expected = [
                [trials[each][id].expected] if each.timeline else expected_by(each, cascade, t) for each in models
            ]
            yield np.array([case.observed]), np.array(expected)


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
