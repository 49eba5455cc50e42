"""The parts of a report that tell what a timeline's fit learned."""

from collections.abc import Iterator

import numpy as np

from reachcurve.arrays import sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.summaries import MOST_UNUSUAL, unusual_cascade
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.levels import Levels
from reachcurve.learning.timeline.pacing import usual_arrival
from reachcurve.model.context import ratio_interval
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import ContextEffect, RegionEffect, Report, TimelineFit, TimelineSource, UnusualCascade
from reachcurve.model.timeline.timeline import Timeline
from reachcurve.notices import Notice, quote_some, some_sources

_ANY_EFFECT = 0.3  # the deviation of a context's logarithmic effect, before the data
_FOLLOWS_DEMAND = 0.12  # a correlation


def learned(levels: Levels, intervals: Intervals) -> TimelineFit:
    table, causes, fit = levels.table, levels.causes, levels.fit
    history, layout, calendar = fit.history, fit.layout, fit.history.calendar
    ids = [table.source_ids[row] for row in history.sources]
    variances, common = causes.posterior.common_variances(layout.of_sources()[0]), layout.places["sources"].start
    without_own_data = causes.variances[0, layout.places["returns"]] + causes.posterior.common[common, common]
    from_data, arrived = np.clip(1 - variances / without_own_data, 0, 1), usual_arrival(fit)
    later = 1 - arrived[:, history.steps_in_a_period] / np.maximum(arrived[:, -1], 1e-300)
    following = causes.suspected | (causes.following.strengths > _FOLLOWS_DEMAND)
    tested = np.isin(np.arange(len(ids)), [lift.source for lift in causes.lifts])
    since_first = (track.cascades[np.argmax(track.cascades >= 0) :] for track in history.tracks)

    def swing(*names: str) -> float:
        """The highest level over the lowest, in the first region."""
        columns = layout.columns(*names)
        return float(np.exp(np.ptp(fit.responses[0].features[:, columns] @ fit.weights[0, columns])))

    return TimelineFit(
        start=calendar.date(history.start).isoformat(),
        end=calendar.date(calendar.end).isoformat(),
        period=calendar.period / history.unit,
        regions=tuple(filter(None, table.circumstances.region_ids)),
        missing_periods=sum(int((cascades < 0).sum()) for cascades in since_first),
        share_of_sources=fit.credit,
        trend=swing("trend", "walk"),
        season=swing("season", "peaks", "holidays", "month"),
        week=float(np.exp(np.ptp(fit.weights[0, layout.places["week"]]))) if calendar.slots else None,
        sources=tuple(map(TimelineSource, ids, *(each.tolist() for each in (from_data, later, following, tested)))),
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
    shares = fit.history.rates[:, None] / fit.history.rates.sum()
    variance = fit.posterior.variances_of_sums(fit.layout.summing("baseline"), shares)[0]
    return float(np.sqrt(variance + fit.spread("walk", 0) / 4))


def context_effects(table: CascadeTable, fit: Fit) -> tuple[ContextEffect, ...]:
    """On the whole outcome, in the usual region.

    A block that has dropped out has a narrow prior. That says nothing of any one effect, so intervals take a wide one.
    """
    if (columns := fit.layout.places.get("context")) is None:
        return ()
    priors, power = fit.variances[0, columns], 1 - fit.credit * (1 - fit.layout.following(fit.weights[0])[1])
    told = np.linalg.inv(fit.posterior.common[columns, columns]) - np.diag(1 / priors)
    covariance = np.linalg.inv(told + np.diag(1 / np.maximum(priors, _ANY_EFFECT**2)))
    # A text that most periods have shows only how its categories differ, so each is set against their average.
    named = table.circumstances.columns
    compared = named.is_category & ~fit.history.marks
    rows = power * (
        np.eye(len(priors)) - np.outer(compared, compared * named.centres) * (named.names == named.names[:, None])
    )
    return named.effects(rows @ fit.weights[0, columns], rows @ covariance @ rows.T)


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
