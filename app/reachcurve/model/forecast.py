"""How single campaigns will turn out, before launch or while they run."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from reachcurve.arrays import FloatArray
from reachcurve.batch import CascadeBatch
from reachcurve.cascade import Cascade
from reachcurve.errors import Conflict, InvalidInput
from reachcurve.figures import about, number
from reachcurve.limits import MAX_QUANTILES
from reachcurve.model.asked import Asked
from reachcurve.model.component import Activation
from reachcurve.model.fan import Fan, Outcomes, widened
from reachcurve.model.observed import watched_until
from reachcurve.model.outcomes import CUTS, TINY, Situation, cut_times, relative_variance, seen_at_cuts, stretches
from reachcurve.model.terms import Standing, Status
from reachcurve.model.timeline.forecast import Outlook, outlooks
from reachcurve.model.timeline.timeline import Timeline
from reachcurve.notices import Notice, placed, quote

if TYPE_CHECKING:
    from reachcurve.model.model import Model, Unknown


_ON_TRACK = 0.25, 0.75  # percentiles
_FAR_OFF = 0.001  # a percentile this near 0 or 1
_CAMPAIGNS_AT_ONCE, _CELLS_AT_ONCE = 128, 10_000  # so that the arrays stay in the processor's cache
_SUREST = 0.02  # of the doubt in the usual context, which is left in the one that the sources ran in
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
    doubt: float  # the relative variance of the mean at the horizon
    unsure: float  # what its context and region add to that
    extended: float
    seen: FloatArray  # by the end of each stretch
    due: FloatArray
    come: FloatArray  # by each time
    means: FloatArray  # (3, n_times + 2): the mean and its bounds by each time, by the window and by the horizon


def forecast(
    model: Model,
    cascades: Cascade | Iterable[Cascade],
    t: ArrayLike | None,
    quantiles: ArrayLike,
    target: float | None,
    unknown: Unknown,
    consecutive: bool,
) -> list[Forecast]:
    law, times, levels = outcome_law(model), model.times(t), _checked_levels(quantiles)
    if target is not None and (isinstance(target, bool) or not isinstance(target, Real) or not 0 <= target < math.inf):
        raise InvalidInput(f"target is {quote(target)}; give a finite number from 0 up", field="target")
    model.resolve([], unknown)  # checks it, even if there are no cascades
    if isinstance(cascades, str) or not isinstance(cascades, Cascade | Iterable):
        raise InvalidInput(f"cascades is a {type(cascades).__name__}; give a list of reachcurve.Cascade")
    if consecutive:
        model.require_timeline("consecutive")
    batch, read = CascadeBatch.of([cascades] if isinstance(cascades, Cascade) else cascades, running=True), []
    for index, (cascade, window) in enumerate(zip(batch, np.nan_to_num(watched_until(batch)).tolist(), strict=True)):
        try:
            begun = len(cascade.events) or not consecutive  # without counts, a period's window is only its length
            read.append(Asked.of(model, cascade, window * bool(begun), float(times.max()), law.value, unknown))
        except InvalidInput as error:
            if isinstance(cascades, Cascade):
                raise
            said = placed(f"cascades[{index}]", str(error), error.arguments)
            raise type(error)(*said, code=error.code, field=error.field) from None
    if isinstance(law, Timeline):
        found = outlooks(law, read, times, consecutive)
        return [_period(law, *each, times, levels, target) for each in zip(read, found, strict=True)]
    campaigns = [_campaign(model, each, times) for each in read]
    step = min(_CAMPAIGNS_AT_ONCE, _CELLS_AT_ONCE // len(times) + 1)
    parts = (campaigns[start : start + step] for start in range(0, len(campaigns), step))
    return [each for part in parts for each in _forecasts(model, law, part, times, levels, target)]


def outcome_law(model: Model) -> Outcomes | Timeline:
    if (law := model.timeline or model.outcomes) is None:
        message = "this model was trained by an earlier release, and knows only averages; train again to get forecasts"
        raise Conflict(message, code="train_again")
    return law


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


def _campaign(whole: Model, read: Asked, times: FloatArray) -> _Campaign:
    model, cascade, running, window = read.model, read.cascade, read.running, read.window
    horizon, rates, levels = float(model.intervals.times[-1]), model.baseline, whole.levels([cascade])
    of_baseline = float(levels.baseline[0] / levels.sources[0])
    period_ends = None if cascade.counts is None else np.asarray(cascade.events)
    cuts = cut_times(window, period_ends).ravel() if window else CUTS[:0]
    # Past the horizon a baseline is sure and a curve is not. Their shares are taken at twice the horizon.
    asked, n = np.concatenate((times, [window, horizon], [2 * horizon] if rates else [], cuts)), len(times)
    means = np.array(model.bounded(running, asked))
    widths, extended = [means[2, n + 1] - means[1, n + 1]], 1.0
    if rates:
        growth, rate = means[0, n + 2] - means[0, n + 1], of_baseline * rates.rate
        means, extended = means + rate * asked, growth / (growth + rate * horizon + TINY)
        widths.append(of_baseline * (rates.upper - rates.lower) * horizon)
    doubt = relative_variance(float(means[0, n + 1]), *widths)
    if (unsure := _variance_of_factors(model, cascade, model.as_sources(running))) < 0:
        kept = max(1 + unsure / (doubt + TINY), _SUREST)
        means[1:], doubt, unsure = means[0] + (means[1:] - means[0]) * math.sqrt(kept), doubt * kept, 0.0
    means *= levels.sources * levels.received
    come, seen, due = read.come(asked), _NOTHING_YET, _NOTHING_YET
    if window:
        sums, dues = (each[-len(cuts) :].reshape(3, -1) for each in (come, means[0]))
        seen, due = seen_at_cuts(sums, dues), dues[0]
    return _Campaign(
        tuple(cascade.sources), window, read.warnings, doubt, unsure, extended, seen, due, come[:n], means[:, : n + 2]
    )


def _variance_of_factors(model: Model, cascade: Cascade, known: Activation) -> float:
    if model.factors is None or model.intervals.shared is None:
        return 0.0
    reach, errors = model.intervals.alone[known.rows, -1], model.intervals.shared.level[known.rows]
    errors = errors[:, errors.shape[1] - model.factors.shared_errors.shape[1] :]
    return model.factors.variance(cascade, reach @ errors / (reach.sum() + TINY))


def _forecasts(
    model: Model, law: Outcomes, campaigns: list[_Campaign], times: FloatArray, levels: FloatArray, target: float | None
) -> Iterator[Forecast]:
    _, windows, _, *columns = zip(*campaigns, strict=True)
    doubt, unsure, extended, seen, due, come, means = map(np.array, columns)
    window, worth, n = np.array(windows)[:, None], law.worth, len(times)
    expected, doubt, extended = means[:, 0, :n].copy(), doubt[:, None], extended[:, None]
    planned = law.at_launch(means[:, 0] / worth, means[:, 1] / worth, means[:, 2] / worth, doubt, extended)
    if unsure.any():
        planned, doubt = widened(planned, unsure), doubt + unsure[:, None]
    fan = Fan(law, planned[:, :n])
    # A window in which nothing came, and nothing was due, tells nothing.
    if len(begun := np.flatnonzero(seen[:, -1] + due[:, -1] > TINY * worth)):
        ahead = np.maximum(expected - due[:, -1:], 0) * (times >= window) / worth
        came, were_due = (stretches(sums[begun])[:, None] / worth for sums in (seen, due))
        total = means[begun, 0, -1:] / worth
        rest, fan.quantiles[begun] = law.still_to_come(
            Situation(total, doubt[begun], came, were_due, ahead[begun], extended[begun])
        )
        expected[begun] = come[begun] + worth * rest
    # A baseline's responses come from outside the population.
    most = np.maximum(np.inf if model.baseline else model.intervals.ceiling, seen[:, -1:])
    expected, most = np.minimum(expected, most), np.maximum(np.floor(most), seen[:, -1:]) if law.integers else most
    outcomes = np.stack([np.minimum(come + worth * fan.quantile(level), most) for level in levels.tolist()], axis=1)
    chances = None if target is None else fan.chance((target - come) / worth) * (target <= most)
    percentiles = Fan(law, planned[:, n, None]).percentile(seen[:, -1:] / worth) if window.any() else window
    for index, (campaign, percentile) in enumerate(zip(campaigns, percentiles[:, 0].tolist(), strict=True)):
        standing = (
            _standing(campaign.window, campaign.seen[-1], campaign.due[-1], percentile) if campaign.window else None
        )
        warnings = (*campaign.warnings, *_far_off(standing))
        chance = None if chances is None else chances[index]
        yield Forecast(campaign.sources, times, levels, expected[index], outcomes[index], chance, standing, warnings)


def _period(
    law: Timeline, read: Asked, outlook: Outlook, times: FloatArray, levels: FloatArray, target: float | None
) -> Forecast:
    come, fan, standing = read.come(times), Fan(law, outlook.to_come[None]), None
    outcomes = np.vstack([come + fan.quantile(level) for level in levels.tolist()])
    chance = None if target is None else fan.chance((target - come)[None])[0]
    if read.window:
        seen = read.come(np.array([read.window]))
        percentile = Fan(law, outlook.due_quantiles[None, None]).percentile(seen[None])
        standing = _standing(read.window, seen[0], outlook.due, float(percentile[0, 0]))
    warnings = (*read.warnings, *outlook.warnings, *_far_off(standing))
    return Forecast(
        tuple(read.cascade.sources), times, levels, come + outlook.ahead, outcomes, chance, standing, warnings
    )


def _standing(window: float, observed: float, expected: float, percentile: float) -> Standing:
    ahead, behind = percentile > _ON_TRACK[1] and observed > expected, percentile < _ON_TRACK[0] and observed < expected
    status: Status = "ahead" if ahead else "behind" if behind else "on_track"
    return Standing(window, float(observed), float(expected), percentile, status)


def _far_off(standing: Standing | None) -> Iterator[Notice]:
    if standing and standing.status != "on_track" and not _FAR_OFF < standing.percentile < 1 - _FAR_OFF:
        yield Notice(
            "far_from_expected",
            f"It has {number(standing.observed, 6)} so far where {about(standing.expected)} was expected, which fewer "
            "than one campaign in 1,000 would. Check its times, amounts and window. If they are right, the model has "
            "seen little like it, and the range may be too narrow.",
            {"observed": standing.observed, "expected": standing.expected},
        )
