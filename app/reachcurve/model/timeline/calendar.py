"""How a timeline's periods lie on the calendar. Dates and lengths are in seconds."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timedelta, timezone

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray

DAY, WEEK, YEAR = 86_400.0, 604_800.0, 31_557_600.0
MONTH, _HOUR = YEAR / 12, 3600
_COMMON_YEAR = 365 * DAY
_EARLIEST, _LATEST = -6.21e10, 2.534e11  # of a datetime
_EAST = 47_520.0  # 13.2 hours: time zones go from New Zealand's summer back to Hawaii
NEAR = 0.11  # of a period: February, and a day on which the clocks change, are still whole periods


def apart_in_the_year(dates: FloatArray, others: FloatArray | float) -> FloatArray:
    """By how much the dates come later in their year, up to half a year either way."""
    return np.asarray((_since_march(dates) - _since_march(others) + _COMMON_YEAR / 2) % _COMMON_YEAR - _COMMON_YEAR / 2)


def _since_march(dates: FloatArray | float) -> FloatArray:
    """Counted so, a leap day moves no other date."""
    months = np.asarray(dates).astype("datetime64[s]").astype("datetime64[M]")
    march = months - (months.astype(np.int64) - 2) % 12
    return np.asarray(dates - march.astype("datetime64[s]").astype(np.float64))


@dataclass(frozen=True)
class Calendar:
    end: float  # of the data
    period: float  # the usual length of a cascade
    months: int  # in one period, if periods follow the calendar's months; else 0
    step: float  # the usual length of one count
    slots: int  # the steps in a week, if it has a pattern; else 0

    def after(self, start: float, count: int) -> FloatArray:
        """The edges of so many periods from `start`, or before it if `count` is negative. They rise."""
        steps = np.arange(min(count, 0), max(count, 0) + 1)
        if not self.months:
            return start + self.period * steps
        first = np.datetime64(int(start + 3 * DAY), "s").astype("datetime64[M]")  # a zone may put it in the last one
        edges = (first + self.months * steps).astype("datetime64[s]").astype(np.float64)
        return np.asarray(edges + start - first.astype("datetime64[s]").astype(np.float64))

    def between(self, anchor: float, start: float, end: float) -> FloatArray:
        """The edges of the periods that are in step with `anchor` and begin from `start` up to `end`."""
        first = self.after(anchor, count := int((start - anchor) // self.period) - 1)[0 if count < 0 else -1]
        edges = self.after(first, max(int((end - first) // self.period), 0) + 3)
        low, high = np.searchsorted(edges + self.slack, [start, end])
        return edges[low : high + 1]

    def own_ages(self, start: float, ages: FloatArray) -> FloatArray:
        """An age within a day of the usual month's length means the end of the month that begins at `start`."""
        own = float(np.diff(self.after(start, 1))[0])
        return np.where((min(own, self.period - DAY) <= ages) & (ages <= max(own, self.period + DAY)), own, ages)

    @property
    def slack(self) -> float:
        """A period that begins this soon before a date begins on it: its midnight is that of another time zone."""
        return _EAST if self.period > DAY * (1 - NEAR) else 1e-3

    @property
    def slot_length(self) -> float:
        return WEEK / max(self.slots, 1)

    def date(self, edge: float) -> datetime:
        """In the time zone in which that edge of a period is midnight, if periods are whole days."""
        offset = _EAST - (edge + _EAST) % DAY if self.period > DAY * (1 - NEAR) else 0
        zone = timezone(timedelta(seconds=float(offset) * (offset % (_HOUR / 4) == 0)))
        return datetime.fromtimestamp(min(max(float(edge), _EARLIEST), _LATEST), zone)

    def slot_of(self, dates: FloatArray) -> IndexArray:
        return np.asarray(np.floor((dates - self.end) / WEEK % 1 * self.slots), dtype=np.int64) % max(self.slots, 1)
