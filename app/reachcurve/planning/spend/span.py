"""When and where a budget is spent: in one campaign, or in periods and regions of a timeline."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.model.background import seconds
from reachcurve.model.dose import DoseResponse
from reachcurve.model.model import Model
from reachcurve.notices import advise
from reachcurve.planning.dates import check_region, checked_dates
from reachcurve.planning.limits import MAX_SCHEDULE_AMOUNTS, MAX_SCHEDULE_SOURCES

_NEXT = 3.75  # periods, among which the next one is, even after a weekend
_MOST_YEARS = 20


@dataclass(frozen=True, eq=False)
class Span:
    """Each region's period is one of its own here. A campaign, or any one period, is a span without `periods`."""

    model: Model
    region: str | None
    periods: Sequence[Cascade] | None
    regional: Sequence[Model]
    means: Sequence[FloatArray]  # for each region, what each row of the model usually gets in a period
    region_of: IndexArray  # (n_periods,), like the next
    levels: FloatArray
    baseline: float | None = None  # over all periods

    @classmethod
    def of(cls, model: Model, start: date | str | None, end: date | str | None, region: str | None) -> Span:
        """Without dates, regions get the period that follows the data."""
        (start, end), timeline = checked_dates(start, end), model.timeline
        if not (start or end or region is not None or (timeline and len(timeline.regions) > 1)):
            usual = timeline.mean_amounts(timeline.regions[0]) if timeline else model.dose_response.usual
            return cls(model, None, None, [model], [usual], np.zeros(1, dtype=np.int64), np.ones(1))
        timeline = model.require_timeline("a budget for dates" if start or end else "a budget for a region")
        check_region(region, timeline.regions)
        regions = timeline.regions if region is None else (region,)
        periods = _periods(model, start, end, region)
        levels, regional = model.levels(periods), [model.in_region(each) for each in regions]
        place = {each: at for at, each in enumerate(regions)}
        region_of = np.array([place[each.region] for each in periods], dtype=np.int64)
        rates = np.array([each.baseline.rate if each.baseline else 0.0 for each in regional])
        baseline = float(rates[region_of] * levels.baseline @ np.array([each.window for each in periods]))
        means = [timeline.mean_amounts(each) for each in regions]
        return cls(
            model, region, periods, regional, means, region_of, levels.sources, baseline if rates.any() else None
        )

    def check_size(self, n_sources: int) -> None:
        if self.periods and (n_sources > MAX_SCHEDULE_SOURCES or n_sources * len(self.periods) > MAX_SCHEDULE_AMOUNTS):
            raise _too_large()

    @cached_property
    def response(self) -> DoseResponse:
        """The regions' responses, end to end. A source that never ran in a region has no amounts there."""
        columns = zip(*(vars(each.dose_response).values() for each in self.regional), strict=True)
        usual, least, most, exponent, saturation = map(np.concatenate, columns)
        return DoseResponse(
            np.nan_to_num(usual, nan=1), np.nan_to_num(least), np.nan_to_num(most), exponent, saturation
        )

    def rows(self, of_model: IndexArray) -> IndexArray:
        """Of `response`, shape (n_periods, n_sources)."""
        return self.region_of[:, None] * len(self.means[0]) + of_model

    def usual(self, of_model: IndexArray) -> FloatArray:
        return np.nan_to_num(np.concatenate(self.means))[self.rows(of_model)]

    def least(self, of_model: IndexArray) -> FloatArray:
        return self.response.least[self.rows(of_model)]

    def most(self, of_model: IndexArray) -> FloatArray:
        return self.response.most[self.rows(of_model)]


def _periods(model: Model, start: datetime | None, end: datetime | None, region: str | None) -> list[Cascade]:
    timeline = model.require_timeline("a budget for dates")
    if start and not end:
        cause = "the budget has a start, but no end"
        raise InvalidInput(*advise(cause, "give {} too", "end"), code="missing_field", field="end")
    start, length = start or timeline.end, timeline.period * timeline.unit_seconds
    is_next, end = end is None, end or start + timedelta(seconds=_NEXT * length)
    if (seconds(end) - seconds(start)) / length * len(timeline.regions) > MAX_SCHEDULE_AMOUNTS:
        raise _too_large()
    for field, given in (("start", start), ("end", end)):
        if abs(given.year - timeline.end.year) > _MOST_YEARS:
            cause = f"{field} is over {_MOST_YEARS} years from the end of the data, {timeline.end:%F}; check its year"
            raise InvalidInput(cause, code="date_too_far", field=field)
    if not (periods := timeline.periods_between(start, end, region)):
        cause = f"no period begins from {start.isoformat()} up to {end.isoformat()}"
        since = f"The first one after the data begins at {timeline.end.isoformat()}"
        raise InvalidInput(f"{cause}. {since}", code="no_periods", field="end")
    periods.sort(key=lambda each: seconds(each.start))
    return [each for each in periods if not is_next or seconds(each.start) < seconds(periods[0].start) + 0.75 * length]


def _too_large() -> TooLarge:
    cause = (
        f"a schedule holds at most {MAX_SCHEDULE_SOURCES:,} sources, and {MAX_SCHEDULE_AMOUNTS:,} amounts over all "
        "periods and regions"
    )
    return TooLarge(*advise(cause, "give an earlier {}, one {} or fewer {}", "end", "region", "candidates"))
