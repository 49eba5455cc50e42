"""From a fit to the levels that a model serves: of its own periods, and of the coming ones."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import Track
from reachcurve.learning.timeline.response import Response
from reachcurve.model.dose import dose
from reachcurve.model.timeline.calendar import WEEK, YEAR
from reachcurve.model.timeline.timeline import Crowd, Periods, Regions, Timeline

_COMING, _MOST_COMING = 1.3 * YEAR, 800  # the trend has stopped a whole year before their end
_LATELY, _FEWEST_LATELY = 13 * WEEK, 8  # over which the context is usual


@dataclass(frozen=True)
class RegionLevels:
    """Levels are in fitted responses a step, and have a column for the baseline and one for the sources."""

    periods: Periods  # with the logarithms of those levels, over `today`
    today: FloatArray  # the average of the coming year
    context: FloatArray
    slopes: FloatArray
    slope_variances: FloatArray

    @classmethod
    def of(cls, fit: Fit, region: int, n_rows: int) -> RegionLevels:
        history, layout, weights, track = fit.history, fit.layout, fit.weights[region], fit.history.tracks[region]
        calendar, recorded, found = history.calendar, track.cascades >= 0, fit.expected[region]
        lately = track.context[recorded][-max(round(_LATELY / calendar.period), _FEWEST_LATELY) :]
        usual, slopes = np.median(lately, axis=0), layout.summing("context") @ weights
        coming, lead = _coming(fit, track, usual)
        features = layout.features(coming)
        ahead = Response(history, layout, region, coming, features).expected(weights, True)
        years = np.maximum(coming.middles - calendar.end, 0) / YEAR
        doubts = fit.mean_variances(region, ahead.jacobian / ahead.cells[:, None]) + fit.spread("walk", region) * years
        doubts = doubts[lead:] + 2 / 3 * fit.spread("swings", region)  # two neighbouring hats, on average

        powers, lasting = layout.powers(weights), weights.copy()
        lasting[layout.places.get("luck", slice(0))] = 0
        logs = np.vstack([fit.responses[region].features[recorded], features[lead:]]) @ (lasting[:, None] * powers)
        unusual = np.append((track.context[recorded] - usual) @ slopes, np.zeros(len(doubts)))
        logs -= np.outer(unusual, [1, (follows := layout.following(weights)[1])])
        # What came of periods that were never recorded would have come without the recorded ones.
        anyway, unrecorded = (
            sum_by(track.period_of, each, len(recorded))[recorded]
            for each in (found.cells - found.added, found.unrecorded)
        )
        logs[: recorded.sum(), 0] += fit.has_baseline * np.log1p(unrecorded / anyway)
        today = np.exp(logs[recorded.sum() :][: max(round(YEAR / calendar.period), 1)]).mean(axis=0)

        sources, spread = fit.sources, np.zeros((2, int(recorded.sum()), n_rows))
        spread[0][:, history.sources] = dose(track.amounts[recorded], sources.exponents, sources.saturations)
        spread[1][:, history.sources] = 0 if track.delays is None else track.delays[recorded] / history.unit
        periods = Periods(
            firsts=np.zeros(0, dtype=np.int64),
            recorded=np.arange(len(logs)) < recorded.sum(),
            starts=np.append(track.starts[recorded], coming.starts[lead:]),
            doubts=np.append(np.full(recorded.sum(), doubts[0]), doubts),
            logs=logs - np.log(today),
            situations=follows * unusual + np.append(track.log_sizes[recorded], np.zeros(len(doubts))),
            doses=spread[0],
            delays=None if track.delays is None else spread[1],
        )
        scale = fit.calibration * history.rates[region] * float(week(fit).mean() if calendar.slots else 1)
        variances = fit.posterior.variances_of(region, layout.summing("context"))
        return cls(periods, scale * today, usual + history.mean_context[region], slopes, variances)


def week(fit: Fit) -> FloatArray:
    return np.exp(fit.weights[0, fit.layout.places["week"]])


def _coming(fit: Fit, track: Track, context: FloatArray) -> tuple[Track, int]:
    """The periods after a region's last, at its mean amounts, and how many go before them for their carry-over."""
    calendar, recorded = fit.history.calendar, track.cascades >= 0
    lead = int(np.ceil(fit.history.longest_wait / calendar.period))
    first = max(calendar.after(track.starts[-1], 1)[-1], track.ends[-1] - calendar.slack)
    count = int(np.clip((calendar.end + _COMING - first) / calendar.period + 1, 2, _MOST_COMING))
    edges = np.append(calendar.after(first, -lead)[:-1], calendar.after(first, count))
    n, zeros = len(edges) - 1, np.zeros(len(edges) - 1)
    amounts, usual = np.tile(track.amounts[recorded].mean(axis=0), (n, 1)), np.tile(context, (n, 1))
    return Track(
        np.full(n, -1), edges[:-1], np.diff(edges), zeros, amounts, None, usual, np.arange(n), edges[1:], zeros
    ), lead


def timeline_of(
    table: CascadeTable, causes: Fit, fit: Fit, levels: list[RegionLevels], crowd: Crowd, widening: float, whole: bool
) -> Timeline:
    """`causes` is the fit that knows the sources' errors, and `fit` the one for forecasts."""
    history, n_regions, n_rows = fit.history, len(levels), len(crowd.hazards)
    factors, errors, amounts = (
        np.ones((n_regions, n_rows)),
        np.zeros((n_regions, n_rows)),
        np.zeros((3, n_regions, n_rows)),
    )
    for region, track in enumerate(history.tracks):
        if (own := fit.layout.places.get("region returns")) is not None:
            factors[region, history.sources] = np.exp(fit.weights[region, own])
            errors[region, history.sources] = np.sqrt(
                np.diag(causes.posterior.own[region])[own.start - fit.layout.n_common :][: len(history.sources)]
            )
        tried = history.amounts_tried([track], history.spend_scales[region])
        amounts[:2, region] = tried.least, tried.most
        amounts[2, region, history.sources] = track.amounts[track.cascades >= 0].mean(axis=0) * np.nan_to_num(
            tried.usual[history.sources], nan=1
        )
    today, parts = np.array([each.today for each in levels]), [each.periods for each in levels]
    context, slopes, variances = (
        np.array([getattr(each, name) for each in levels]) for name in ("context", "slopes", "slope_variances")
    )
    noise = (
        widening
        * table.worth ** (2 - fit.power)
        * np.array([fit.variance(region, np.ones(1))[0] for region in range(n_regions)])
    )
    regions = Regions(
        today / today.mean(axis=0),
        factors,
        errors,
        history.spend_scales,
        *amounts,
        history.latest_sizes,
        context,
        slopes,
        variances,
        noise,
    )  # type: ignore[call-arg]
    joined = {
        name: np.concatenate([vars(part)[name] for part in parts])
        for name, column in vars(parts[0]).items()
        if column is not None
    }
    joined |= {"firsts": np.cumsum([0, *(len(part.starts) for part in parts)]), "doubts": widening * joined["doubts"]}
    pattern = week(fit)
    return Timeline(
        calendar=history.calendar,
        unit_seconds=history.unit,
        region_ids=json.dumps(table.circumstances.region_ids),
        crowd=crowd,
        by_region=regions,
        periods=Periods(**joined),
        context=table.circumstances.columns,
        follows_context=float(fit.layout.following(fit.weights[0])[1]),
        week=pattern / pattern.mean() if len(pattern) else pattern,
        noise_power=fit.power,
        drift=widening * fit.spread("walk", 0),
        luck=widening * fit.spread("luck", 0),
        whole=whole,
        value=table.worth / table.unit,
    )
