"""The parts of a report that tell what a timeline's fit learned."""

from collections.abc import Iterator

import numpy as np

from reachcurve.arrays import sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.summaries import MOST_UNUSUAL, unusual_cascade
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.pacing import usual_arrival
from reachcurve.model.context import ratio_interval
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import ContextEffect, RegionEffect, Report, TimelineFit, TimelineSource, UnusualCascade
from reachcurve.model.timeline.timeline import Timeline
from reachcurve.notices import Notice, quote_some, some_sources

_FOLLOWS_DEMAND = 0.12  # a correlation


def learned(table: CascadeTable, fit: Fit, intervals: Intervals) -> TimelineFit:
    history, layout, calendar = fit.history, fit.layout, fit.history.calendar
    ids, covariance, returns = (
        [table.source_ids[row] for row in history.sources],
        fit.posterior.common,
        layout.of_sources()[0],
    )
    variances = fit.posterior.common_variances(returns)
    common = layout.places["sources"].start
    from_data = np.clip(1 - variances / (fit.variances[0, layout.places["returns"]] + covariance[common, common]), 0, 1)
    arrived, tested = usual_arrival(fit), {lift.source for lift in fit.lifts}
    later = 1 - arrived[:, max(round(calendar.period / calendar.step), 1)] / np.maximum(arrived[:, -1], 1e-300)
    rows = zip(
        ids,
        from_data.tolist(),
        later.tolist(),
        (fit.suspected | (fit.following.strengths > _FOLLOWS_DEMAND)).tolist(),
        strict=True,
    )

    def swing(*names: str) -> float:
        """The highest level over the lowest, in the first region."""
        columns = layout.columns(*names)
        return float(np.exp(np.ptp(fit.responses[0].features[:, columns] @ fit.weights[0, columns])))

    return TimelineFit(
        start=calendar.date(history.start).isoformat(),
        end=calendar.date(calendar.end).isoformat(),
        period=calendar.period / history.unit,
        regions=tuple(filter(None, table.circumstances.region_ids)),
        missing_periods=sum(
            int((track.cascades[np.argmax(track.cascades >= 0) :] < 0).sum()) for track in history.tracks
        ),
        share_of_sources=fit.credit,
        trend=swing("trend", "walk"),
        season=swing("season", "peaks", "month"),
        week=float(np.exp(np.ptp(fit.weights[0, layout.places["week"]]))) if calendar.slots else None,
        sources=tuple(TimelineSource(*row, tested=place in tested) for place, row in enumerate(rows)),
        test_next=ids[int(np.argmax(intervals.alone[history.sources, -1] * layout.usual_doses * np.sqrt(variances)))],
    )


def warnings(report: Report) -> Iterator[Notice]:
    sources = report.fitted.timeline.sources if report.fitted.timeline else ()
    if ids := [each.source for each in sources if each.follows_demand and not each.tested]:
        message = (
            f"The spend on {quote_some(ids)} rises and falls with demand, so history cannot show what it caused. "
            "The returns lean on those of the other sources, and only a lift test can settle them."
        )
        yield Notice("spend_follows_demand", message, some_sources(ids))


def baseline_error(fit: Fit) -> float:
    """Relative: what the sources may have brought more, the baseline brought less."""
    row = np.zeros((1, fit.weights.shape[1]))
    row[0, fit.layout.places["baseline"]] = 1
    return float(np.sqrt(fit.posterior.variances_of(0, row)[0] + fit.spread("walk", 0) / 4))


def context_effects(table: CascadeTable, fit: Fit) -> tuple[ContextEffect, ...]:
    """On the whole outcome, in the usual region."""
    if (columns := fit.layout.places.get("context")) is None:
        return ()
    power = 1 - fit.credit * (1 - fit.layout.following(fit.weights[0])[1])
    return table.circumstances.columns.effects(
        power * fit.weights[0, columns], power**2 * fit.posterior.common[columns, columns], plain=True
    )


def region_effects(table: CascadeTable, timeline: Timeline) -> tuple[RegionEffect, ...]:
    counts, periods = np.bincount(table.circumstances.regions).tolist(), timeline.periods
    levels = np.log(timeline.by_region.levels[:, 0]).tolist()
    return tuple(
        RegionEffect(
            region, counts[place], *ratio_interval(levels[place], float(periods.doubts[periods.firsts[place]]))
        )
        for place, region in enumerate(timeline.regions)
        if region is not None and len(counts) > 1
    )


def unusual_periods(table: CascadeTable, fit: Fit) -> tuple[UnusualCascade, ...]:
    """The largest misses first."""
    found = []
    for region, (track, expected) in enumerate(zip(fit.history.tracks, fit.expected, strict=True)):
        observed, due = (sum_by(track.period_of, each, len(track.starts)) for each in (track.outcomes, expected.cells))
        for period in np.unique(track.period_of[fit.noise.distrusted(region)]).tolist():
            found.append(unusual_cascade(table, int(track.cascades[period]), observed[period], due[period], False))
    return tuple(sorted(found, key=lambda each: -abs(each.observed - each.expected))[:MOST_UNUSUAL])
