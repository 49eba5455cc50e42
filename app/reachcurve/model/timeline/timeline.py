"""A timeline's regions and their levels, in its own periods and in the coming ones."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.model.background import Levels, seconds
from reachcurve.model.blend import Blend
from reachcurve.model.component import Activation
from reachcurve.model.context import ContextColumns
from reachcurve.model.report import Baseline
from reachcurve.model.segments import Fans, SegmentCoverage
from reachcurve.model.time_axis import TimeAxis
from reachcurve.model.timeline.calendar import WEEK, YEAR, Calendar
from reachcurve.notices import quote, quote_some

if TYPE_CHECKING:
    from reachcurve.model.model import Model

Launch = tuple[float, float, Activation]  # a period's start, its level and its sources

_STOPPED = 13 * WEEK  # without a period before the data ends
_FULL = 1 - 1e-12


@dataclass(frozen=True, eq=False)
class Crowd:
    """f(S, t) = audience * (1 - exp(-sum over s of dose_s * hazards[s] * arrived[s](t)))"""

    audience: float
    hazards: FloatArray  # (n_rows,)
    arrived: FloatArray  # (n_rows, n_bins + 1)

    def function(self, axis: TimeAxis, level: float = 1.0, factors: FloatArray | float = 1.0) -> Blend:
        reached = np.minimum(-np.expm1(-(self.hazards * factors)[:, None] * self.arrived), _FULL)
        chances, size = reached[:, -1:], np.array([level * self.audience])
        return Blend((SegmentCoverage(axis, size, chances, reached / chances, Fans.none(len(chances))),))


@dataclass(frozen=True, eq=False)
class Regions:
    """Arrays have a row for each region. Those of sources have a column for each of the model's rows."""

    levels: FloatArray  # (n_regions, 2): of its baseline and of its sources, over the usual region's
    factors: FloatArray  # of its sources' hazards
    factor_errors: FloatArray  # relative
    spend_scales: FloatArray
    least: FloatArray  # of the amounts tried, like the next two
    most: FloatArray
    means: FloatArray  # zeros included
    sizes: FloatArray  # the latest; NaN where there is none
    context: FloatArray  # (n_regions, n_columns), like the next two: what is usual of late
    slopes: FloatArray
    slope_variances: FloatArray
    noise: FloatArray  # the variance of one step's outcome, over its mean to the timeline's power


@dataclass(frozen=True, eq=False)
class Periods:
    """Region by region: those recorded, and then the coming ones."""

    firsts: IndexArray  # (n_regions + 1,)
    recorded: BoolArray  # (n,), like the next two
    starts: FloatArray  # in seconds
    doubts: FloatArray  # the relative variance of its expected outcome, with the usual amounts and context
    logs: FloatArray  # (n, 2): of the levels of the baseline and of the sources, in the usual context
    situations: FloatArray  # the logarithm of what its own context and size added to the sources' level
    doses: FloatArray  # (n_recorded, n_rows), like the next
    delays: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class Timeline:
    calendar: Calendar
    unit_seconds: float
    region_ids: str  # as JSON
    crowd: Crowd
    by_region: Regions
    periods: Periods
    context: ContextColumns
    follows_context: float  # the power by which the sources' level does
    week: FloatArray  # a factor for each of the calendar's slots, 1 on average
    noise_power: float
    drift: float  # the relative variance that a year adds
    luck: float  # and that which the counts of one cascade share
    whole: bool  # whether outcomes are whole numbers
    value: float  # of a count of 1

    @cached_property
    def regions(self) -> tuple[str | None, ...]:
        return tuple(json.loads(self.region_ids))

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return {region: place for place, region in enumerate(self.regions)}

    @property
    def period(self) -> float:
        """The usual length of one, in the model's unit of time."""
        return float(self.calendar.period / self.unit_seconds)

    @property
    def integers(self) -> bool:
        return bool(self.whole)

    @property
    def least(self) -> float:
        """An outcome below this is none."""
        return 0.5 * self.whole

    @property
    def end(self) -> datetime:
        return self.calendar.date(self.calendar.end)

    def place(self, region: str | None) -> int | None:
        """None stands for the usual region: the average of several."""
        if region in self._places:
            return self._places[region]
        if region is None:
            return None if len(self.regions) > 1 else 0
        known = [each for each in self.regions if each is not None]
        advice = f"it has {quote_some(known)}" if known else "it has no regions, so leave that out"
        message = f"the timeline has no region {quote(region)}; {advice}"
        raise InvalidInput(message, {"region": region}, code="unknown_region", field="region")

    def mean_amounts(self, region: str | None) -> FloatArray:
        """Of one period, zeros included, for each of the model's rows."""
        place, means = self.place(region), self.by_region.means
        return np.asarray(means.mean(axis=0) if place is None else means[place])

    def periods_between(self, start: datetime, end: datetime, region: str | None = None) -> list[Cascade]:
        """An empty cascade for each period that begins from `start` up to `end`, in that region or in all.

        Days of the week that were never recorded are left out, and so is a region that has stopped, unless it is named.
        """
        found, calendar = [], self.calendar
        for place, own in enumerate(self.regions):
            edges = calendar.between(next_start := self.next_start(place), seconds(start), seconds(end))
            starts, kept = edges[:-1], np.full(len(edges[:-1]), region in (None, own))
            if region is None and calendar.end - next_start > max(_STOPPED, 3 * calendar.period):
                kept &= starts < next_start - calendar.slack
            recorded = self.periods.starts[self.own(place)][self.periods.recorded[self.own(place)]]
            if calendar.period < 1.5 * calendar.step and np.ptp(recorded) > 3 * WEEK:
                middle = calendar.period / 2
                kept &= np.isin(calendar.slot_of(starts + middle), calendar.slot_of(recorded + middle))
            for begin, length in zip(starts[kept].tolist(), np.diff(edges)[kept].tolist(), strict=True):
                window = length / float(self.unit_seconds)
                found.append(Cascade((), window=window, start=calendar.date(begin), region=own))
        return found

    def next_start(self, place: int | None) -> float:
        """Of the first period that is not recorded."""
        if place is None:
            return max(map(self.next_start, range(len(self.regions))))
        own = self.own(place)
        return float(self.periods.starts[own][self.periods.recorded[own].sum()])

    def own(self, place: int) -> slice:
        return slice(*self.periods.firsts[place : place + 2])

    def in_region(self, model: Model, place: int) -> Model:
        """From the model of the usual region."""
        regions, intervals = self.by_region, model.intervals
        of_baseline, level = regions.levels[place].tolist()
        function = self.crowd.function(model.function.axis, level, regions.factors[place])
        ratios = function.alone(np.array([-1])) / intervals.alone[:, -1:]
        alone = ratios * intervals.alone
        deviations = np.hypot(ratios * intervals.deviations, alone * regions.factor_errors[place, :, None])
        doses = model.doses and replace(
            model.doses,
            usual=model.doses.usual * regions.spend_scales[place],
            least=regions.least[place],
            most=regions.most[place],
        )
        baseline = model.baseline and Baseline(*(of_baseline * each for each in astuple(model.baseline)[:3]))
        intervals = replace(intervals, alone=alone, deviations=deviations)
        return replace(model, function=function, intervals=intervals, doses=doses, baseline=baseline)

    def starts_of(self, place: int | None, cascades: Sequence[Cascade]) -> FloatArray:
        """One without a start is the next period. A start that is a time zone away from a period's is that period's."""
        first, calendar = self.next_start(place), self.calendar
        starts = np.nan_to_num([seconds(each.start) for each in cascades], nan=first)
        nearest = first + np.ceil((starts - first - calendar.slack) / calendar.period) * calendar.period
        return np.where((np.abs(nearest - starts) < calendar.slack) & (calendar.months == 0), nearest, starts)

    def levels(self, cascades: Sequence[Cascade]) -> Levels:
        """Over those of each cascade's region today."""
        (starts, doubts), logs = np.zeros((2, len(cascades))), np.zeros((len(cascades), 2))
        context = self.context.plain([each.context for each in cascades])
        sizes = np.array([each.size or np.nan for each in cascades])
        for place, chosen in self.by_place(cascades).items():
            starts[chosen] = self.starts_of(place, [cascades[index] for index in chosen])
            among = range(len(self.regions)) if place is None else [place]
            found = [self._levels_in(each, starts[chosen], context[chosen], sizes[chosen]) for each in among]
            logs[chosen], doubts[chosen] = (np.mean(column, axis=0) for column in zip(*found, strict=True))
        windows = np.array([(each.window or self.period) * self.unit_seconds for each in cascades])
        received = (
            (self.lasted(starts + windows) - self.lasted(starts)) / windows if len(self.week) else np.ones(len(logs))
        )
        return Levels(np.exp(logs[:, 1]), np.exp(logs[:, 0]), received, doubts)

    def course(self, place: int | None, starts: FloatArray) -> FloatArray:
        """The baseline's level in the periods that begin then, over that in the first."""
        among, usual = range(len(self.regions)) if place is None else [place], np.array([np.nan])
        logs = np.mean([self._levels_in(each, starts, usual[None], usual)[0][:, 0] for each in among], axis=0)
        return np.asarray(np.exp(logs - logs[0]))

    def by_place(self, cascades: Sequence[Cascade]) -> dict[int | None, list[int]]:
        found: dict[int | None, list[int]] = {}
        for index, cascade in enumerate(cascades):
            found.setdefault(self.place(cascade.region), []).append(index)
        return found

    def _levels_in(
        self, place: int, starts: FloatArray, context: FloatArray, sizes: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Past the coming periods, the last year of them repeats."""
        own, regions = self.own(place), self.by_region
        dates = self.periods.starts[own]
        years = np.ceil(np.maximum(starts - dates[-1], 0) / YEAR)
        logs = np.column_stack([np.interp(starts - years * YEAR, dates, each) for each in self.periods.logs[own].T])
        doubts = np.interp(starts - years * YEAR, dates, self.periods.doubts[own]) + years * self.drift
        unusual = np.nan_to_num(context - regions.context[place])
        logs += np.outer(unusual @ regions.slopes[place], [1, self.follows_context])
        logs += np.nan_to_num(np.log(sizes / regions.sizes[place]))[:, None]
        return logs, doubts + unusual**2 @ regions.slope_variances[place]

    def lasted(self, dates: FloatArray) -> FloatArray:
        """A clock, in seconds, that runs faster on the busy days of the week."""
        width = self.calendar.slot_length
        weeks, slots = np.divmod((dates - self.calendar.end) / width, len(self.week))
        passed = np.interp(slots, np.arange(len(self.week) + 1), np.append(0, np.cumsum(self.week)))
        return np.asarray(width * (weeks * len(self.week) + passed))

    def recorded_between(self, place: int, after: float, before: float) -> list[Launch]:
        """The region's recorded periods that began between those dates."""
        periods, own, found = self.periods, self.own(place), []
        inside = (periods.starts[own] > after) & (periods.starts[own] < before - self.calendar.slack)
        for index in own.start + np.flatnonzero(periods.recorded[own] & inside):
            row = self._recorded_rows[index]
            sources = np.flatnonzero(periods.doses[row])
            delays = None if periods.delays is None else periods.delays[row, sources]
            level = float(np.exp(periods.logs[index, 1] + periods.situations[index]))
            found.append(
                (float(periods.starts[index]), level, Activation(sources, periods.doses[row, sources], delays))
            )
        return found

    @cached_property
    def _recorded_rows(self) -> IndexArray:
        return np.cumsum(self.periods.recorded) - 1
