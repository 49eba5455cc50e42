"""The times of a table's cells, by the units, calendars and periods of its layout."""

from datetime import datetime, time, timedelta, timezone
from decimal import Decimal
from functools import lru_cache, partial
from typing import get_args
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta

from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import to_date
from reachcurve.formats.reading import Reading
from reachcurve.formats.spellings import Cell, Length, read_clock, read_value
from reachcurve.formats.tables.rows import Part
from reachcurve.formats.times import SECONDS, convert, elapsed
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.layout import ColumnUnit, EpochUnit, Weekday

Point = Decimal | datetime  # a number is in the time column's unit

WEEKDAYS: tuple[Weekday, ...] = get_args(Weekday)
UNITS: dict[ColumnUnit | None, tuple[TimeUnit, Decimal]] = {
    **{unit: (unit, Decimal(1)) for unit in SECONDS},
    "milliseconds": ("seconds", Decimal("0.001")),
    "weeks": ("days", Decimal(7)),
    "months": ("years", 1 / Decimal(12)),
}

_DAYS = {"hour": 1 / Decimal(24), "day": Decimal(1), "week": Decimal(7), "month": Decimal("365.25") / 12}
_CACHED = 1 << 14


class Clock:
    def __init__(self, reading: Reading, stated: TimeUnit | None) -> None:
        """`stated` is the unit in the table's own column for it."""
        layout = self._layout = reading.options
        units = {name: UNITS[unit] for name, unit in (layout.units or {}).items()}
        named, self._multiple = units.get(layout.time_column or "", (None, Decimal(1)))
        self._period = (layout.period or "day").removesuffix("_ending") if layout.count_column else "day"
        self._by_days = bool(layout.count_column) and self._period in ("day", "week", "month")
        if self._by_days and not (reading.dataset_unit or layout.time_unit or named or stated):
            reading.dataset_unit = "days"
        self._unit, self._stored = reading.number_unit(named or stated), reading.unit
        self._units = units
        self.from_first_row = bool(layout.time_column) and layout.start_column == layout.time_column
        self._absolute = bool(layout.node_column or self.from_first_row or layout.cuts()) or layout.times == "absolute"
        self._calendar = layout.epoch_unit if self._absolute and layout.times != "offsets" else None
        own_start = not (layout.node_column or self.from_first_row)
        self._start_calendar = (layout.start_epoch_unit or layout.epoch_unit) if own_start else self._calendar
        self.time = lru_cache(_CACHED)(partial(self._point, self._calendar))
        self.length = lru_cache(_CACHED)(self._length_of)
        self.start = lru_cache(_CACHED)(partial(self._point, self._start_calendar))

    def points(self, part: Part, *, starts: bool = False) -> list[Point | None]:
        """Of the time column or the start column, each with its time of day if another column has that."""
        layout = self._layout
        column = layout.start_column if starts else layout.time_column
        if not column:
            return [None] * len(part.numbers)
        points = part.read(column, self.start if starts else self.time)
        if clocks := layout.start_clock_column if starts else layout.clock_column:
            for at, (day, clock) in enumerate(zip(points, part.read(clocks, _clock), strict=True)):
                if day is not None and clock is not None:
                    if not isinstance(day, datetime) or day.time() != time():
                        raise part.refusal(at, column, "beside a time of day it must be a date alone")
                    points[at] = self._zoned(datetime.combine(day, clock))
        return points

    def plain_offsets(self, part: Part) -> list[float] | None:
        """What `points` and `offset` give, several times sooner, where every time is a plain number from 0 up."""
        if self._absolute or self._multiple != 1 or self._layout.decimal == "comma" or self._layout.clock_column:
            return None
        try:
            numbers: list[float] = list(map(float, part.cells[str(self._layout.time_column)]))  # type: ignore[arg-type]
        except (ValueError, TypeError):
            return None
        if min(numbers) < 0:
            return None
        return numbers if self._unit == self._stored else [convert(n, self._unit, self._stored) for n in numbers]

    def offset(self, point: Point, start: Point | None) -> float:
        """In the data set's unit. It is negative before the start."""
        if isinstance(point, Decimal):
            if not self._absolute:
                return self._length(point)
            if isinstance(start, Decimal):
                return self._length(point - start)
        elif isinstance(start, datetime):
            if self._by_days:  # days are those of the calendar, also where the clocks change
                point, start = point.replace(tzinfo=None), start.replace(tzinfo=None)
            return elapsed(start, point, self._stored, "time")
        if start is not None:
            raise InvalidInput("of it and its start, only one is a date; write both the same way")
        raise InvalidInput("a date needs its cascade's start. Fill in the start column, or name one with start_column")

    def _length_of(self, cell: Cell, column: str, start: Point | None) -> float:
        """A window or a delay: a number, a duration, or the date on which it ends."""
        value = read_value(cell, self._layout.decimal, self._layout.date_order)
        if isinstance(value, datetime):
            return self.offset(self._zoned(value), start)
        if isinstance(value, Length):
            return convert(float(value.seconds), "seconds", self._stored)
        unit, multiple = self._units.get(column, (self._unit, self._multiple))
        return convert(float(value * multiple), unit, self._stored)

    def delay(self, cell: Cell, column: str, start: Point | None) -> float:
        point = self._point(None, cell)
        if isinstance(point, Decimal) and self._start_calendar == "digits" and point > 10**7:  # 20250330
            return self.offset(self.start(cell), start)
        if isinstance(point, Decimal) and self._layout.count_from:
            return self.length(float(point - 1), column, start)
        return self.length(cell, column, start)

    def end(self, cell: Cell, start: Point | None) -> float:
        """A last day is watched whole."""
        point = self.start(cell)
        whole_day = isinstance(point, datetime) and point.time() == time()
        return self.offset(self._after(point, "day") if whole_day else point, start)

    def date(self, start: Point | None) -> datetime | None:
        """The start as it is stored. A number on a clock of the file's own is no date."""
        if isinstance(start, Decimal) and self._start_calendar == "years":
            return to_date(start, "years", "the start")
        return start if isinstance(start, datetime) else None

    def cut(self, begin: Point, first: Point) -> tuple[Point, Point]:
        """The day, week or month of `cascade_period` that holds a time. Numbers count such periods from `first`."""
        period = str(self._layout.cascade_period)
        if period == self._period and self._layout.count_column:
            start = begin
        elif isinstance(begin, datetime):
            start = begin.replace(hour=0, minute=0, second=0, microsecond=0)
            if period == "month":
                start = start.replace(day=1)
            elif period == "week":
                start -= timedelta((start.weekday() - WEEKDAYS.index(self._layout.week_starts or "monday")) % 7)
        elif isinstance(first, Decimal):
            start = begin - (begin - first) % self._in_time_units(_DAYS[period])
        else:
            raise InvalidInput("it is a number, but other times are dates; write all one way")
        return start, self._after(start, period)

    def period(self, point: Point) -> tuple[Point, Point]:
        """From when to when a row of counts runs."""
        if isinstance(point, datetime):
            point = point.replace(minute=0, second=0, microsecond=0)
            point = point if self._period == "hour" else point.replace(hour=0)
            point = point.replace(day=1) if self._period == "month" else point
        elif not self._absolute:
            point -= self._layout.count_from or 0
        if self._layout.period == "week_ending":
            point = self._after(point, "day", -6)
        return point, self._after(point, self._period)

    def _after(self, point: Point, period: str, count: int = 1) -> Point:
        if isinstance(point, Decimal):
            return point + count * (1 if period == "unit" else self._in_time_units(_DAYS[period]))
        if period == "unit":
            raise InvalidInput("a date counts a day, a week or a month, not a unit; pass another period")
        try:
            step = relativedelta(months=count) if period == "month" else timedelta(**{f"{period}s": count})
            return point + step
        except (OverflowError, ValueError):
            raise InvalidInput("that is too near an end of the calendar") from None

    def _in_time_units(self, days: Decimal) -> Decimal:
        return days * SECONDS["days"] / SECONDS[self._unit] / self._multiple

    def _point(self, calendar: EpochUnit | None, cell: Cell) -> Point:
        value = read_value(cell, self._layout.decimal, self._layout.date_order)
        if isinstance(value, Length):
            return value.seconds / SECONDS[self._unit] / self._multiple
        if isinstance(value, Decimal):
            if calendar is None or calendar in ("none", "years"):  # years stay whole, whatever their length
                return value
            value = to_date(value, calendar, "the number")
        return self._zoned(value)

    def _zoned(self, date: datetime) -> datetime:
        if self._layout.time_zone is None or date.tzinfo is not None:
            return date
        # A fixed offset, as Python subtracts two times of one zone by their wall clocks.
        return date.replace(tzinfo=timezone(ZoneInfo(self._layout.time_zone).utcoffset(date) or timedelta()))

    def _length(self, amount: Decimal) -> float:
        return convert(float(amount * self._multiple), self._unit, self._stored)


_clock = lru_cache(_CACHED)(read_clock)
