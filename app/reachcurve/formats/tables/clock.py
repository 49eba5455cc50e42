"""The times of a table's cells, by the units, calendars and periods of its layout. All works on whole columns."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any, get_args
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from reachcurve.arrays import BoolArray, FloatArray, tidied
from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import MICROSECONDS, to_date
from reachcurve.formats.grid import Part, factorized, where
from reachcurve.formats.reading import Reading
from reachcurve.formats.spellings import Cell, Length, read_clock, read_value
from reachcurve.formats.tables.cells import plain_numbers, split_clock
from reachcurve.formats.times import SECONDS, convert
from reachcurve.notices import advise
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.layout import ColumnUnit, EpochUnit, Weekday

# A point in time is a number in the time column's unit, or a date: what a clock shows, and its zone's seconds if any.
POINT = np.dtype([("number", "f8"), ("wall", "M8[us]"), ("zone", "f8")])
Points = NDArray[Any]
Refuse = Callable[[int, object], InvalidInput]  # makes the error for a cause at one of the points

NOWHERE = np.array((np.nan, None, np.nan), POINT)
WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
UNITS: dict[ColumnUnit | None, tuple[TimeUnit, Fraction]] = {
    **{unit: (unit, Fraction(1)) for unit in SECONDS},
    "milliseconds": ("seconds", Fraction(1, 1000)),
    "weeks": ("days", Fraction(7)),
    "months": ("years", Fraction(1, 12)),
}
# Each period as so many hours, days or months.
PERIODS = {
    "hour": ("h", 1),
    "day": ("D", 1),
    "week": ("D", 7),
    "fortnight": ("D", 14),
    "four_weeks": ("D", 28),
    "month": ("M", 1),
    "quarter": ("M", 3),
    "half_year": ("M", 6),
    "year": ("M", 12),
}

_DAYS = {"h": Fraction(1, 24), "D": Fraction(1), "M": Fraction(1461, 48)}
_FIRST_DAY, _AFTER_LAST_DAY = np.datetime64("0001-01-01", "us"), np.datetime64("10000-01-01", "us")
# Years stay whole numbers, whatever their length, and the numbers of weeks and months have become dates by now.
_NOT_COUNTED = ("none", "years", "year_month", "year_week")
_HOLE = 1.5  # times the usual step between dates
_FURTHEST_SECONDS = 500 * SECONDS["years"]
_LARGEST_WHOLE = 2.0**53


def is_date(points: Points) -> BoolArray:
    return np.asarray(~np.isnat(points["wall"]))


def is_given(points: Points) -> BoolArray:
    return np.asarray(is_date(points) | ~np.isnan(points["number"]))


def kinds(points: Points) -> NDArray[np.int64]:
    """0 for a number, 1 for a date without a zone, and 2 for one with. Different kinds do not compare."""
    return np.asarray(is_date(points).astype(np.int64) + ~np.isnan(points["zone"]))


def order(points: Points) -> FloatArray:
    """Numbers that rise with time, or NaN."""
    instants = points["wall"].astype(np.int64) - 1e6 * np.nan_to_num(points["zone"])
    return np.where(is_date(points), instants, points["number"])


def as_point(value: Decimal | float | datetime | None) -> tuple[float, datetime | None, float]:
    if not isinstance(value, datetime):
        return np.nan if value is None else float(value), None, np.nan
    offset = value.utcoffset()
    return np.nan, value.replace(tzinfo=None), np.nan if offset is None else offset.total_seconds()


def exactly(numbers: FloatArray, less: FloatArray | float = 0.0, times: Fraction = Fraction(1)) -> FloatArray:
    """(numbers - less) * times, for the decimals that were written: 10.3 - 10.1 is 0.2."""
    less = np.broadcast_to(less, numbers.shape)
    found = (numbers - less) * times.numerator / times.denominator
    inexact = ((numbers % 1 > 0) | (less % 1 > 0)) & ((less != 0) | (times != 1)) & ~np.isnan(found)
    pairs = zip(numbers[inexact].tolist(), less[inexact].tolist(), strict=True)
    found[inexact] = [
        float((Decimal(repr(a)) - Decimal(repr(b))) * times.numerator / times.denominator) for a, b in pairs
    ]
    return np.asarray(found)


class Clock:
    def __init__(self, reading: Reading, stated: TimeUnit | None) -> None:
        """`stated` is the unit in the table's own column for it."""
        layout = self._layout = reading.options
        self._units = {name: UNITS[unit] for name, unit in (layout.units or {}).items()}
        named, self._multiple = self._units.get(layout.time_column or "", (None, Fraction(1)))
        period = layout.period if layout.count_column and layout.period != "ends" else None
        self._period = (period or "day").removesuffix("_ending")
        self._by_days = bool(layout.count_column) and layout.period not in ("hour", "unit", "ends")
        if self._by_days and not (reading.dataset_unit or layout.time_unit or named or stated):
            reading.dataset_unit = "days"
        self._unit, self._stored = reading.number_unit(named or stated), reading.unit
        self.from_first_row = bool(layout.time_column) and layout.start_column == layout.time_column
        self._absolute = bool(layout.node_column or self.from_first_row or layout.cuts()) or layout.times == "absolute"
        self._calendar = layout.epoch_unit if self._absolute and layout.times != "offsets" else None
        own_start = not (layout.node_column or self.from_first_row)
        self._start_calendar = (layout.start_epoch_unit or layout.epoch_unit) if own_start else self._calendar

    def learn_dates(self, points: Iterable[Points]) -> None:
        """For rows that last until the next date. The last lasts as long as most do, and so does one before a hole."""
        dates = np.unique(np.concatenate([some["wall"].astype("M8[D]") for some in points]))
        if len(dates := dates[~np.isnat(dates)]) < 2:
            cause = "a row can last until the next date only in a table with several dates"
            raise InvalidInput(*advise(cause, "send the row before too, or pass another {}", "period"), field="period")
        usual = np.sort(steps := np.diff(dates))[(len(steps) - 1) // 2]
        self._edges = dates, dates + np.append(np.where(steps > _HOLE * usual, usual, steps), usual)

    def times(self, part: Part) -> Points:
        return self._points(part, self._layout.time_column, self._calendar, self._layout.clock_column)

    def starts(self, part: Part) -> Points:
        return self._points(part, self._layout.start_column, self._start_calendar, self._layout.start_clock_column)

    def ends(self, part: Part, column: str, starts: Points) -> FloatArray:
        """A last day is watched whole."""
        points, refuse = self._points(part, column, self._start_calendar), partial(_refusal, part, column)
        whole_day = points["wall"] == points["wall"].astype("M8[D]")
        return self.offsets(np.where(whole_day, self._after(points, "day"), points), starts, refuse)

    def lengths(self, part: Part, column: str, starts: Points, *, of_delays: bool = False) -> FloatArray:
        """Windows or delays: each a number, a duration, or the date on which it ends."""
        unit, multiple = self._units.get(column, (self._unit, self._multiple))

        def read(cell: Cell) -> float | datetime:
            value = self._value(cell)
            if isinstance(value, Length):
                return convert(float(value.seconds), "seconds", self._stored)
            if isinstance(value, datetime):
                return value
            if of_delays and self._start_calendar == "digits" and value > 10**7:  # 20250330
                return to_date(value, "digits", "the number")
            value -= (self._layout.count_from or 0) if of_delays else 0
            return convert(float(value * multiple.numerator / multiple.denominator), unit, self._stored)

        points = self._zoned(_read(part, column, read))
        dated = self.offsets(np.where(is_date(points), points, NOWHERE), starts, partial(_refusal, part, column))
        return np.where(is_date(points), dated, points["number"])

    def offsets(self, points: Points, starts: Points, refuse: Refuse | None = None) -> FloatArray:
        """In the data set's unit. They are negative before the start, and NaN where there is no point."""
        points, starts = np.broadcast_arrays(points, starts)
        dated, numeric = is_date(points), ~np.isnan(points["number"])
        lacking = (dated & ~is_date(starts)) | (numeric & np.isnan(starts["number"]) & self._absolute)
        one_zone = dated & (kinds(points) != kinds(starts)) & (not self._by_days)
        if (wrong := lacking | one_zone).any():
            at = int(wrong.argmax())
            cause = InvalidInput("of it and its start, only one has a time zone; give both a zone, or neither")
            if lacking[at] and is_given(starts)[at]:
                cause = InvalidInput("of it and its start, only one is a date; write both the same way")
            elif lacking[at]:
                advice = "Fill in the start column, or name one with {}"
                cause = InvalidInput(*advise("a date needs its campaign's start", advice, "start_column"))
            raise refuse(at, cause) if refuse else cause
        found = exactly(points["number"], starts["number"] if self._absolute else 0.0, self._multiple)
        if self._unit != self._stored:
            found = tidied(found * SECONDS[self._unit] / SECONDS[self._stored])
        if dated.any():
            elapsed = (points["wall"] - starts["wall"]).astype(np.int64)[dated].astype(np.float64)
            if not self._by_days:  # whose days are those of the calendar, also where the clocks change
                elapsed -= 1e6 * np.nan_to_num(points["zone"] - starts["zone"])[dated]
            found[dated] = tidied(elapsed / (1e6 * SECONDS[self._stored]))
        return found

    def dated(self, starts: Points) -> Points:
        """The starts as they are stored. A number on a clock of the file's own is no date."""
        dates = np.where(is_date(starts), starts, NOWHERE)
        for at in np.flatnonzero(~np.isnan(starts["number"])) if self._start_calendar == "years" else ():
            dates[at] = as_point(to_date(Decimal(starts["number"][at]), "years", "the start"))
        if self._layout.zero_date and self._layout.cuts() and (numbered := is_given(starts) & ~is_date(dates)).any():
            seconds = starts["number"][numbered] * float(self._multiple * SECONDS[self._unit])
            if not (np.abs(seconds) < _FURTHEST_SECONDS).all():
                raise InvalidInput(*advise("a period's number is too large for a date", "check {}", "zero_date"))
            dates["wall"][numbered] = np.datetime64(self._layout.zero_date) + np.rint(seconds).astype("m8[s]")
        return dates

    def cut(self, begins: Points, first: Points) -> tuple[Points, Points]:
        """The period of `cascade_period` that holds each time. Numbers count such periods from `first`."""
        period, starts = str(self._layout.cascade_period), begins.copy()
        if period != self._period or not self._layout.count_column:
            if is_date(first) and not is_date(begins).all():
                raise InvalidInput("some times are numbers, but others are dates; write all one way")
            base, count = PERIODS[period]
            steps = begins["wall"].astype(f"M8[{base}]")
            if base == "D":  # from a day on which a week begins; 5 January 1970 was a Monday
                monday = np.datetime64("1970-01-05") + WEEKDAYS.index(self._layout.week_starts or "monday")
                anchor = monday if period == "week" else first["wall"].astype("M8[D]")
                starts["wall"] = steps - (steps - anchor).astype(np.int64) % count
            else:
                starts["wall"] = steps - steps.astype(np.int64) % count
            starts["number"] = tidied(begins["number"] - (begins["number"] - first["number"]) % self._step(period))
        ends = self._after(starts, period)
        if self._layout.time_zone and not self._by_days:  # the clocks may have changed since the period began
            starts["zone"] = ends["zone"] = np.nan
        return self._zoned(starts), self._zoned(ends)

    def period(self, points: Points) -> tuple[Points, Points]:
        """From when to when each row of counts runs."""
        if self._period == "unit" and is_date(points).any():
            cause = "a date counts a day, a week or a month, not a unit"
            raise InvalidInput(*advise(cause, "pass another {}", "period"), field="period")
        base, count = PERIODS.get(self._period, ("D", 1))
        begins = points.copy()
        begins["wall"] = points["wall"].astype(f"M8[{base}]")
        begins["number"] = exactly(points["number"], 0 if self._absolute else self._layout.count_from or 0)
        if self._layout.count_column and str(self._layout.period).endswith("_ending"):
            begins = self._after(begins, "day" if base == "D" else "month", 1 - count)
        return begins, self._after(begins, self._period)

    def _after(self, points: Points, period: str, times: int = 1) -> Points:
        base, count = PERIODS.get(period, ("D", 1))
        later = points.copy()
        if period == "until_next":
            ends = self._edges[1].take(np.searchsorted(self._edges[0], points["wall"]), mode="clip")
            later["wall"] = np.where(is_date(points), ends, points["wall"])
            return later
        later["number"] = exactly(points["number"], -times * self._step(period))
        later["wall"] = points["wall"].astype(f"M8[{base}]") + times * count
        if ((later["wall"] < _FIRST_DAY) | (later["wall"] >= _AFTER_LAST_DAY)).any():
            raise InvalidInput("a date is too near an end of the calendar")
        return later

    def _step(self, period: str) -> float:
        """A period's length in the numbers of the time column."""
        if period == "unit":
            return 1.0
        base, count = PERIODS[period]
        return float(count * _DAYS[base] * SECONDS["days"] / SECONDS[self._unit] / self._multiple)

    def _value(self, cell: Cell) -> Decimal | datetime | Length:
        return read_value(cell, self._layout.decimal, self._layout.date_order)

    def _points(self, part: Part, column: str | None, calendar: EpochUnit | None, clocks: str | None = None) -> Points:
        if not column:
            return np.full(len(part), NOWHERE)
        calendar = None if calendar in _NOT_COUNTED else calendar

        def read(cell: Cell) -> Decimal | datetime:
            value = self._value(cell)
            if isinstance(value, Length):
                return value.seconds / SECONDS[self._unit] * self._multiple.denominator / self._multiple.numerator
            return to_date(value, calendar, "the number") if calendar and isinstance(value, Decimal) else value

        cells = part.cells(column)
        known = np.full(len(part), NOWHERE)
        if calendar is None:
            known["number"] = plain_numbers(cells, self._layout.decimal).to_numpy()
        elif calendar in MICROSECONDS:
            known = _since_1970(cells, calendar)
        points = _read(part, column, read, known)
        if clocks:
            points = _with_clocks(part, column, clocks, points)
        return self._zoned(points)

    def _zoned(self, points: Points) -> Points:
        """Dates without a zone get that of the layout. Where days are counted or cut, they are those of that zone."""
        if self._layout.time_zone is None:
            return points
        zone, points = ZoneInfo(self._layout.time_zone), points.copy()
        if self._by_days or self._layout.cuts():
            zoned = kinds(points) == 2
            instants = order(points[zoned]).astype(np.int64).astype("M8[us]")
            offsets = _offsets_of(instants, lambda utc: zone.fromutc(utc.replace(tzinfo=zone)).utcoffset())
            points["wall"][zoned], points["zone"][zoned] = instants + (1e6 * offsets).astype("m8[us]"), offsets
        naive = kinds(points) == 1
        points["zone"][naive] = _offsets_of(points["wall"][naive], zone.utcoffset)
        return points


def as_datetimes(dates: Points) -> NDArray[Any]:
    """As objects, with a fixed offset for a zone; None where there is no date."""
    found = dates["wall"].astype(object)
    for at in np.flatnonzero(~np.isnan(dates["zone"])).tolist():
        found[at] = found[at].replace(tzinfo=timezone(timedelta(seconds=dates["zone"][at])))
    return np.asarray(found)


def _refusal(part: Part, column: str, at: int, cause: object) -> InvalidInput:
    return part.refusal(at, column, cause)


def _read(part: Part, column: str, read: Callable[[Cell], Any], known: Points | None = None) -> Points:
    """Reads each different cell that is not `known` once, and of dates with a time of day each different day."""
    cells = part.cells(column)
    if known is None or not is_given(known).any():
        known = None
    elif ((cells := where(pl.Series(~is_given(known)), cells, "")) == "").all():
        return known
    days, since_midnight = split_clock(cells)
    found, codes = part.distinct(column, read, days)
    points = np.array(list(map(as_point, found)), POINT).take(codes)
    points["wall"] += since_midnight
    return points if known is None else np.where(is_given(known), known, points)


def _since_1970(cells: pl.Series, calendar: EpochUnit) -> Points:
    """The whole numbers among Unix times."""
    whole, size = cells.cast(pl.Int64, strict=False), MICROSECONDS[calendar]
    fits = (whole.cast(pl.Float64) * float(size)).is_between(0, _LARGEST_WHOLE).fill_null(False).to_numpy()
    numbers = whole.fill_null(0).to_numpy()
    if size < 1:  # nanoseconds, of which a half goes to the even microsecond
        numbers = (numbers + 499 + numbers // 1000 % 2) // 1000
    points = np.full(len(cells), NOWHERE)
    points["wall"][fits], points["zone"][fits] = (numbers[fits] * max(int(size), 1)).astype("M8[us]"), 0
    return points


def _with_clocks(part: Part, column: str, clocks: str, days: Points) -> Points:
    found, codes = part.distinct(clocks, lambda cell: datetime.combine(datetime(1970, 1, 1), read_clock(cell)))
    given = np.array(list(map(as_point, found)), POINT)[codes]
    both = is_given(days) & is_date(given)
    if (wrong := both & (days["wall"] != days["wall"].astype("M8[D]"))).any():
        raise part.refusal(int(wrong.argmax()), column, "beside a time of day it must be a date alone")
    given["wall"][both] = days["wall"][both] + given["wall"][both].astype("m8[us]")
    return np.where(both, given, days)


def _offsets_of(times: NDArray[Any], offset: Callable[[datetime], timedelta | None]) -> FloatArray:
    """In seconds. Clocks change only at whole quarters of an hour, so each of those is looked up once."""
    quarters, codes = factorized(pl.Series(times.astype("M8[15m]").astype(np.int64)))
    moments = np.clip(quarters.to_numpy().astype("M8[15m]"), np.datetime64("0002"), np.datetime64("9999"))
    return np.array([(offset(moment) or timedelta()).total_seconds() for moment in moments.astype("M8[s]").tolist()])[
        codes
    ]
