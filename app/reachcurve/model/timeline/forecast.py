"""How periods of a timeline will turn out: each by itself, or one after another with their carry-over."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.model.asked import Asked
from reachcurve.model.component import Activation
from reachcurve.model.observed import last_known
from reachcurve.model.outcomes import SCORES, gamma_quantiles
from reachcurve.model.timeline.calendar import NEAR
from reachcurve.model.timeline.timeline import Launch, Timeline
from reachcurve.notices import Notice

if TYPE_CHECKING:
    from reachcurve.model.model import Model

_MOST_DAYS = 400  # that follow the pattern of the week; later ones average it
_MOST_PERIODS = 400  # that follow the season
_TAILS = SCORES * (1 + 0.02 * np.maximum(SCORES**2 - SCORES[-7] ** 2, 0))  # past the 90% range, heavier than normal


@dataclass(frozen=True)
class Outlook:
    ahead: FloatArray  # what is still expected by each time
    to_come: FloatArray  # (n_times, n_scores): its quantiles
    due: float  # by the window, as forecast before launch
    due_quantiles: FloatArray
    warnings: tuple[Notice, ...] = ()


def outlooks(timeline: Timeline, periods: Sequence[Asked], times: FloatArray, consecutive: bool) -> list[Outlook]:
    """One that has begun gets the carry-over of the recorded periods before it, as its responses hold that."""
    places, found = timeline.by_place([each.cascade for each in periods]), dict[int, Outlook]()
    if consecutive and None in places:
        message = f"cascades[{places[None][0]}] has no region; give each period its own"
        raise InvalidInput(message, code="missing_field", field="region")
    for place, indices in places.items():
        region = _Region(periods[indices[0]].model, timeline, place)
        found |= zip(indices, region.outlooks([periods[index] for index in indices], times, consecutive), strict=True)
    return [found[index] for index in range(len(periods))]


@dataclass(frozen=True)
class _Region:
    model: Model
    timeline: Timeline
    place: int | None

    def outlooks(self, periods: list[Asked], times: FloatArray, consecutive: bool) -> Iterator[Outlook]:
        starts, reach, date = self._starts(periods, consecutive), self._reach(periods), self.timeline.calendar.date
        dated = [replace(each.cascade, start=date(start)) for each, start in zip(periods, starts, strict=True)]
        levels = self.timeline.levels(dated)
        launches = list(zip(starts.tolist(), levels.sources.tolist(), (each.running for each in periods), strict=True))
        doubts = np.asarray(levels.doubts) + self.timeline.luck
        for index, (period, start) in enumerate(zip(periods, starts.tolist(), strict=True)):
            earlier, missing = [], []
            if self.place is not None and (consecutive or period.window):
                asked = np.flatnonzero((starts < start) & (starts > start - reach) & consecutive).tolist()
                recorded = self.timeline.recorded_between(
                    self.place, start - reach, starts.min() if consecutive else start
                )
                earlier = recorded + [launches[each] for each in asked]
                missing = self._missing(start, reach, np.array([each[0] for each in earlier]))
            known = float(last_known(period.cascade, np.array(period.window))) if period.window else 0.0
            own = self._own_times(start, times) if consecutive else times
            asked_for = np.append(own, known)
            means, unsure = self._means(launches[index], levels.baseline[index], earlier + missing, asked_for)
            outlook = self._outlook(period, own, known, means, doubts[index] + unsure)
            yield replace(outlook, warnings=(_periods_missing(len(missing)),)) if missing else outlook

    def _starts(self, periods: list[Asked], consecutive: bool) -> FloatArray:
        """Consecutive periods without starts follow the data in their order."""
        timeline, calendar, cascades = self.timeline, self.timeline.calendar, [each.cascade for each in periods]
        starts, undated = timeline.starts_of(self.place, cascades), sum(each.start is None for each in cascades)
        if not consecutive:
            return starts
        if undated == len(starts):
            return calendar.after(starts[0], len(starts))[:-1]
        if undated:
            raise InvalidInput(
                "some consecutive periods have a start, and some have none; give each one", field="start"
            )
        ordered = np.sort(starts)
        if (close := np.diff(ordered) < (1 - NEAR) * calendar.period).any():
            dates = " and ".join(f"{calendar.date(each):%F %R}" for each in ordered[close.argmax() :][:2])
            message = f"the periods of {dates} overlap in one region, as each lasts {timeline.period:.4g}"
            raise InvalidInput(message, code="periods_overlap", field="start")
        return starts

    def _own_times(self, start: float, times: FloatArray) -> FloatArray:
        """One `t` serves all periods, though months differ in length."""
        unit, calendar = self.timeline.unit_seconds, self.timeline.calendar
        return calendar.own_ages(start, times * unit) / unit if calendar.months else times

    def _reach(self, periods: list[Asked]) -> float:
        """For how many seconds a period's sources may go on."""
        delays = [self.timeline.periods.delays, *(each.running.delays for each in periods)]
        latest = max((float(each.max(initial=0)) for each in delays if each is not None), default=0.0)
        return float((self.model.function.axis.knots[-1] + latest) * self.timeline.unit_seconds)

    def _missing(self, start: float, reach: float, given: FloatArray) -> list[Launch]:
        """Periods after the data that the question passes over are unknown, so they run as is usual."""
        calendar, first = self.timeline.calendar, self.timeline.next_start(self.place)
        edges = calendar.between(first, max(first, start - reach + calendar.period / 2), start - calendar.period / 2)[
            :-1
        ]
        edges = edges[np.abs(edges[:, None] - given).min(axis=1, initial=np.inf) > calendar.period / 2]
        if not len(edges):
            return []
        region = self.timeline.regions[self.place or 0]
        levels = self.timeline.levels(
            [Cascade((), start=self.timeline.calendar.date(each), region=region) for each in edges]
        ).sources
        usual = Activation(np.arange(len(self._usual_doses)), self._usual_doses).running()
        return [(edge, level, usual) for edge, level in zip(edges.tolist(), levels.tolist(), strict=True)]

    @property
    def _usual_doses(self) -> FloatArray:
        means, response = self.timeline.mean_amounts(self.timeline.regions[self.place or 0]), self.model.dose_response
        return np.where(np.isnan(response.usual), means, response.dose(np.arange(len(means)), means))

    def _means(
        self, own: Launch, baseline: float, earlier: list[Launch], times: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """What is expected by each time, and the relative variance that amounts far from the usual ones add to it."""
        timeline, function, (start, level, running) = self.timeline, self.model.function, own
        step = timeline.calendar.slot_length / timeline.unit_seconds
        days = step * np.arange(min(times.max() / step, _MOST_DAYS)) if len(timeline.week) else np.zeros(1)
        grid = np.union1d(np.append(days, 0), times)
        added = level * function.curve(running, grid)
        sums = added + baseline * (self.model.baseline.rate if self.model.baseline else 0) * self._passed(start, grid)
        for then, weight, sources in earlier:
            curve = function.curve(sources, grid + (start - then) / timeline.unit_seconds)
            sums += weight * (curve - curve[0])
        if len(timeline.week):
            dates = start + grid * timeline.unit_seconds
            paces = np.diff(timeline.lasted(dates)) / np.maximum(np.diff(dates), 1e-300)
            sums = np.append(0, np.cumsum(np.diff(sums) * np.where(np.diff(dates) > 0, paces, 1)))
        intervals, doses = self.model.intervals, np.zeros(len(self._usual_doses))
        np.add.at(doses, running.rows, 1 if running.doses is None else running.doses)
        moved = intervals.alone[:, -1] * (doses - self._usual_doses)
        variance = np.square(intervals.shared.level.T @ moved).sum() if intervals.shared else 0.0
        variance += np.square(intervals.deviations[:, -1] * (doses - self._usual_doses)).sum()
        shares = added / max(float(intervals.alone[:, -1] @ doses), 1e-300)
        places = np.searchsorted(grid, times)
        return sums[places], variance * (shares / np.maximum(sums, 1e-150))[places] ** 2

    def _passed(self, start: float, times: FloatArray) -> FloatArray:
        """The baseline's clock. After the first period it follows the season, and at last its average."""
        timeline, periods = self.timeline, times.max() / self.timeline.period
        if periods < 1 + NEAR:
            return times
        edges = timeline.calendar.after(start, int(min(np.ceil(periods) + 1, _MOST_PERIODS)))
        ages = (edges - start) / timeline.unit_seconds
        passed = np.append(0, np.cumsum(np.diff(ages) * timeline.course(self.place, edges[:-1])))
        return np.asarray(np.where(times < ages[-1], np.interp(times, ages, passed), times * passed[-1] / ages[-1]))

    def _outlook(
        self, period: Asked, times: FloatArray, known: float, means: FloatArray, doubts: FloatArray
    ) -> Outlook:
        """What has come moves the level by the weight that its noise leaves it (Bühlmann)."""
        due, seen = float(means[-1]), float(period.come(np.array([period.window]))[0])
        ahead, noise = np.maximum(means[:-1] - due, 0), float(self._noise(np.array(due), np.array(known)))
        credibility = doubts[-1] / (doubts[-1] + noise) if due > 0 else 0.0
        ahead *= 1 + credibility * (seen / max(due, 1e-300) - 1)
        variances = doubts[:-1] * (1 - credibility) + self._noise(ahead, times - known)
        order, to_come = np.argsort(times), ahead[:, None] * _quantiles(variances)
        to_come[order] = np.maximum.accumulate(to_come[order])
        before = due * _quantiles(np.array([doubts[-1] + noise]))[0]
        return Outlook(ahead, to_come, due, before)

    def _noise(self, means: FloatArray, lasted: FloatArray) -> FloatArray:
        """The relative variance of outcomes with these means over so long, whose steps are independent."""
        timeline, scales = self.timeline, self.timeline.by_region.noise
        steps, power = np.maximum(lasted * timeline.unit_seconds / timeline.calendar.step, 1e-9), timeline.noise_power
        scale = scales.mean() if self.place is None else scales[self.place]
        return np.asarray(scale * np.maximum(means / steps, 1e-100) ** (power - 2) / steps)


def _quantiles(relative_variances: FloatArray) -> FloatArray:
    spreads = np.sqrt(np.clip(relative_variances, 1e-12, 100))
    return gamma_quantiles(spreads, np.tile(_TAILS, (len(spreads), 1)))


def _periods_missing(count: int) -> Notice:
    message = f"{count:,} period(s) between the data and this one are not given, so their carry-over is the usual one."
    return Notice("periods_missing", message, {"count": count})
