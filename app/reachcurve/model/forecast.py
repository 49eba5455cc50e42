"""How single campaigns will turn out, before launch or while they run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.cascade_checks import checked_responses, checked_run
from reachcurve.errors import Conflict, InvalidInput
from reachcurve.limits import MAX_QUANTILES, MAX_TIME
from reachcurve.model.background import seconds
from reachcurve.model.fan import Fan
from reachcurve.model.outcomes import (
    CUTS,
    TINY,
    OutcomeLaw,
    Situation,
    cumulative_at,
    relative_variance,
    stretch_ends,
    stretches,
)
from reachcurve.model.terms import Standing, Status
from reachcurve.notices import Notice, quote

if TYPE_CHECKING:
    from reachcurve.model.model import Model, Unknown


_ON_TRACK = 0.25, 0.75  # percentiles
_FAR_OFF = 0.001  # a percentile this near 0 or 1
_CAMPAIGNS_AT_ONCE, _CELLS_AT_ONCE = 128, 100_000  # so that the arrays stay in the processor's cache
_NOTHING_YET = np.zeros(len(CUTS))


@dataclass(frozen=True, eq=False)
class Forecast:
    """One campaign's outcome by each of `t`, with the baseline and with what has come so far."""

    sources: tuple[str, ...]
    t: FloatArray
    quantiles: FloatArray
    expected: FloatArray
    outcomes: FloatArray  # (n_quantiles, n_times)
    chance: FloatArray | None  # of at least the target
    so_far: Standing | None  # None before launch
    warnings: tuple[Notice, ...]


class _Campaign(NamedTuple):
    """Sums from the start, in the units of the measure."""

    sources: tuple[str, ...]
    window: float
    warnings: tuple[Notice, ...]
    total: float
    doubt: float
    width: int
    extended: float
    seen: FloatArray  # by the end of each stretch
    due: FloatArray
    come: FloatArray  # by each time
    expected: FloatArray


def forecast(
    model: Model,
    cascades: Cascade | Iterable[Cascade],
    t: ArrayLike | None,
    quantiles: ArrayLike,
    target: float | None,
    unknown: Unknown,
) -> list[Forecast]:
    law, times, levels = outcome_law(model), model.times(t), _checked_levels(quantiles)
    if target is not None and (isinstance(target, bool) or not isinstance(target, Real) or not 0 <= target < math.inf):
        raise InvalidInput(f"target is {quote(target)}; give a finite number from 0 up", field="target")
    model.resolve([], unknown)  # checks it, even if there are no cascades
    if isinstance(cascades, Cascade):
        return list(_forecasts(model, law, [_campaign(model, law, cascades, times, unknown)], times, levels, target))
    if isinstance(cascades, str) or not isinstance(cascades, Iterable):
        raise InvalidInput(f"cascades is a {type(cascades).__name__}; give a list of reachcurve.Cascade")
    campaigns = []
    for index, cascade in enumerate(cascades):
        try:
            campaigns.append(_campaign(model, law, cascade, times, unknown))
        except InvalidInput as error:
            raise type(error)(f"cascades[{index}]: {error}", code=error.code, field=error.field) from None
    step = min(_CAMPAIGNS_AT_ONCE, _CELLS_AT_ONCE // len(times) + 1)
    parts = (campaigns[start : start + step] for start in range(0, len(campaigns), step))
    return [each for part in parts for each in _forecasts(model, law, part, times, levels, target)]


def outcome_law(model: Model) -> OutcomeLaw:
    if model.outcomes is None:
        message = "this model was trained by an earlier release, and knows only averages; train again to get forecasts"
        raise Conflict(message, code="train_again")
    return model.outcomes


def _checked_levels(quantiles: ArrayLike) -> FloatArray:
    try:
        levels = np.array(quantiles, ndmin=1)
    except ValueError:  # lists of unequal lengths
        levels = np.array([])
    usable = levels.dtype.kind == "f" and levels.ndim == 1 and 0 < len(levels) <= MAX_QUANTILES
    if not (usable and ((levels > 0) & (levels < 1)).all()):
        wanted = f"give 1 to {MAX_QUANTILES} levels above 0 and below 1, such as 0.05"
        raise InvalidInput(f"quantiles is {quote(quantiles)}; {wanted}", field="quantiles")
    return levels.astype(np.float64)


def _campaign(model: Model, law: OutcomeLaw, cascade: Cascade, times: FloatArray, unknown: Unknown) -> _Campaign:
    has_delays = isinstance(cascade, Cascade) and cascade.delays is not None
    checked_run(replace(cascade, delays=None) if has_delays else cascade)  # a source may be still to start
    if (window := float(cascade.window or 0)) > MAX_TIME:
        raise InvalidInput(f"window is {window:g}; give the time for which it has run so far", field="window")
    events, sums, notices = _responses(model, law, cascade, window)
    ends = stretch_ends(window, None if cascade.counts is None else events) if window else _NOTHING_YET
    activation = model.activate(cascade.sources, unknown, cascade.amounts, cascade.delays)
    running, checkpoints, rates = activation.running(), model.intervals.times, model.baseline
    known, horizon = model.as_sources(running), float(checkpoints[-1])
    # Past the horizon a baseline is sure and a curve is not. Their shares are taken at twice the horizon.
    asked = np.concatenate((ends, times, [2 * horizon] if rates else [], checkpoints))
    added = model.function.curve(running, asked)
    lower, upper = model.intervals.bounds(known, checkpoints[-1:], added[-1:], added[-len(checkpoints) :], False)
    mean, widths, extended = added, [upper[0] - lower[0]], 1.0
    if rates:
        growth = added[-len(checkpoints) - 1] - added[-1]
        mean, extended = added + rates.rate * asked, growth / (growth + rates.rate * horizon + TINY)
        widths.append((rates.upper - rates.lower) * horizon)
    elif len(cascade.sources) == 0:
        notices += (Notice("empty_set", "No source was named, and the model has no baseline, so nothing is expected."),)
    doubt = relative_variance(float(mean[-1]), *widths)
    if model.level and cascade.start:
        mean = mean * model.level.at(np.array(seconds(cascade.start)))
    come, at_times = cumulative_at(events, sums, asked), slice(len(CUTS), len(CUTS) + len(times))
    return _Campaign(
        tuple(dict.fromkeys(cascade.sources)),
        window,
        (*activation.notices, *model.caveats.of(known, max(float(times[times.argmax()]), window)), *notices),
        float(mean[-1]),
        doubt,
        len(running.rows),
        extended,
        come[: len(CUTS)],
        mean[: len(CUTS)] if window else _NOTHING_YET,
        come[at_times],
        mean[at_times],
    )


def _responses(
    model: Model, law: OutcomeLaw, cascade: Cascade, window: float
) -> tuple[FloatArray, FloatArray, tuple[Notice, ...]]:
    """The rising times of what has come, the running sum from 0, and warnings."""
    events, _, counts, values = checked_responses(cascade)
    if len(events) == 0:
        return events, np.zeros(1), ()
    if not window:
        raise InvalidInput(
            "it has events but no window. Give `window`, the time for which it has run so far: "
            "the quiet since its last response tells as much as the responses do",
            code="missing_field",
            field="window",
        )
    order = events.argsort()
    events = events[order]
    if not (events[0] >= 0 and events[-1] <= window):
        wrong = events[0] if events[0] < 0 else events[-1]
        raise InvalidInput(f"event at {wrong:g}; a time must be from 0 to the window of {window:g}", field="events")
    weights = values if model.measure == "value" and values is not None else counts
    sums = np.arange(len(events) + 1.0) if weights is None else np.concatenate(([0], weights[order].cumsum()))
    if model.measure == "value" and values is None:
        said = f"The responses so far have no `values`, so each counts as an average one, worth {law.worth:.6g}."
        return events, law.worth * sums, (Notice("values_assumed", said),)
    return events, sums, ()


def _forecasts(
    model: Model,
    law: OutcomeLaw,
    campaigns: list[_Campaign],
    times: FloatArray,
    levels: FloatArray,
    target: float | None,
) -> Iterator[Forecast]:
    _, windows, _, *columns = zip(*campaigns, strict=True)
    total, doubt, width, extended, seen, due, come, expected = map(np.array, columns)
    window, worth = np.array(windows)[:, None], law.worth
    ahead = np.maximum(expected - due[:, -1:], 0) * (times >= window) / worth
    came, were_due = (stretches(sums)[:, None] / worth for sums in (seen, due))
    at = Situation(total[:, None] / worth, doubt[:, None], width[:, None], came, were_due, ahead, extended[:, None])
    fan = Fan.of(law, at)
    # A baseline's responses come from outside the population.
    most = np.maximum(np.inf if model.baseline else model.intervals.ceiling, seen[:, -1:])
    expected = np.where(window > 0, np.minimum(come + worth * fan.mean(), most), expected)
    most = np.maximum(np.floor(most), seen[:, -1:]) if law.whole else most
    outcomes = np.stack([np.minimum(come + worth * fan.quantile(level), most) for level in levels.tolist()], axis=1)
    chances = None if target is None else fan.chance((target - come) / worth) * (target <= most)
    percentiles = _percentiles(law, at).tolist() if window.any() else [0.0] * len(campaigns)
    for index, (campaign, percentile) in enumerate(zip(campaigns, percentiles, strict=True)):
        standing = _standing(campaign, percentile) if campaign.window else None
        warnings = (*campaign.warnings, *_far_off(standing))
        chance = None if chances is None else chances[index]
        yield Forecast(campaign.sources, times, levels, expected[index], outcomes[index], chance, standing, warnings)


def _percentiles(law: OutcomeLaw, at: Situation) -> FloatArray:
    fan = Fan.of(law, replace(at.before_launch(), ahead=at.due_so_far))
    just_more = np.floor(at.so_far) + 1 if law.whole else at.so_far + 1e-8
    return (1 - (fan.chance(at.so_far) + fan.chance(just_more)) / 2)[:, 0]


def _standing(campaign: _Campaign, percentile: float) -> Standing:
    observed, expected = float(campaign.seen[-1]), float(campaign.due[-1])
    ahead, behind = percentile > _ON_TRACK[1] and observed > expected, percentile < _ON_TRACK[0] and observed < expected
    status: Status = "ahead" if ahead else "behind" if behind else "on_track"
    return Standing(campaign.window, observed, expected, percentile, status)


def _far_off(standing: Standing | None) -> Iterator[Notice]:
    if standing and standing.status != "on_track" and not _FAR_OFF < standing.percentile < 1 - _FAR_OFF:
        yield Notice(
            "far_from_expected",
            f"It has {standing.observed:,.6g} so far where {standing.expected:,.3g} was expected, which fewer than one "
            "campaign in 1,000 would. Check its times, amounts and window. If they are right, the model has seen "
            "little like it, and the range may be too narrow.",
        )
