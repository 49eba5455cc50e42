"""What the time, start and window columns of a table mean. That is settled once, from all of their cells."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import Calendar, Look, Span, calendar_of, to_date
from reachcurve.formats.columns import Header
from reachcurve.formats.reading import Ambiguous, Reading
from reachcurve.formats.spellings import Length, Value
from reachcurve.formats.times import SECONDS, convert, elapsed, looks_like_epoch
from reachcurve.notices import quote
from reachcurve.schemas.fields import TimeUnit

Point = Decimal | datetime  # a number is in the time column's unit


@dataclass
class Survey:
    """What a column holds."""

    numbers: Span = field(default_factory=Span)
    date: str | None = None  # the first of its kind, with its place
    clock: str | None = None
    past_a_day: bool = False

    def add(self, value: Value, place: Callable[[], str]) -> None:
        if isinstance(value, datetime):
            self.date = self.date or place()
        elif isinstance(value, Length):
            self.clock = self.clock or (place() if value.like_a_clock else None)
            self.past_a_day |= value.seconds >= SECONDS["days"]
        else:
            self.numbers.add(float(value))


class TableTimes:
    def __init__(self, header: Header, reading: Reading, surveys: dict[str, Survey], stated: TimeUnit | None) -> None:
        """`stated` is the unit in the table's own time_unit column."""
        self._header, self._reading, self._surveys = header, reading, surveys
        self._options = reading.options
        named, self._multiple = (header.unit("time") if surveys["time"].numbers else None) or (None, Decimal(1))
        given = self._options.time_unit
        if named and (stated or given) not in (None, named) and self._multiple == 1:
            raise Ambiguous(
                f"{self._column('time')} says {named}, but time_unit is {stated or given}. "
                f"Pass time_unit={named}, which a data set in another unit converts, or rename the column",
                "time_unit",
                [named],
            )
        self._stated = bool(named or stated or given)
        self._unit = reading.number_unit(named or stated)
        self._window_unit = header.unit("window") or (self._unit, self._multiple if named else Decimal(1))
        self._calendars: dict[str, Calendar | None] = {"start": self._calendar("start")}
        self._absolute = "node" in header.index or self._shares_the_clock_of_start()
        plain = not self._absolute or self._options.times == "offsets"
        self._calendars["time"] = None if plain else self._calendar("time")
        self._check_clock_times()
        self._check_one_kind()

    def point(self, value: Value, role: str) -> Point:
        if isinstance(value, Length):
            return value.seconds / SECONDS[self._unit] / self._multiple
        calendar = self._calendars[role]
        if isinstance(value, Decimal) and calendar not in (None, "years"):  # years stay whole, whatever their length
            return to_date(value, calendar, self._column(role))
        return value

    def offset(self, time: Point, start: Point | None) -> float:
        """In the data set's unit."""
        if isinstance(time, Decimal) and not self._absolute:
            offset = self._length(time)
        elif isinstance(time, datetime) and isinstance(start, datetime):
            offset = elapsed(start, time, self._reading.unit, "time")
        elif isinstance(time, Decimal) and isinstance(start, Decimal):
            offset = self._length(time - start)
        elif start is not None:
            raise InvalidInput("of it and its start, only one is a date; write both the same way")
        else:
            raise InvalidInput(
                "a date needs its cascade's start. Fill in a start column, or name it with start_column. If each row "
                "is someone who acted and the earliest are the sources, name their column with node_column"
            )
        if offset < 0:
            raise InvalidInput("that is before the start of its cascade; mend it, or remove the row")
        return offset

    def window(self, value: Value, start: Point | None) -> float:
        if isinstance(value, datetime):
            return self.offset(value, start)
        if isinstance(value, Length):
            return convert(float(value.seconds), "seconds", self._reading.unit)
        unit, multiple = self._window_unit
        return convert(float(value * multiple), unit, self._reading.unit)

    def date(self, start: Point | None) -> str | None:
        """The start as it is stored. A number on a clock of the file's own is no date."""
        role = "time" if "node" in self._header.index else "start"
        if isinstance(start, Decimal) and self._calendars[role] == "years":
            start = to_date(start, "years", self._column(role))
        return start.isoformat() if isinstance(start, datetime) else None

    def _length(self, amount: Decimal) -> float:
        return convert(float(amount * self._multiple), self._unit, self._reading.unit)

    def _calendar(self, role: str) -> Calendar | None:
        numbers = self._surveys[role].numbers
        if not numbers:
            return None
        named, multiple = self._header.unit(role) or (None, 1)
        if named == "seconds" and multiple < 1 and not self._options.epoch_unit and looks_like_epoch(numbers.low):
            return "milliseconds"
        return calendar_of(numbers, self._column(role), named or self._unit, self._stated, self._reading)

    def _shares_the_clock_of_start(self) -> bool:
        """Whether numeric times beside sources are points in time, not offsets."""
        times, start = self._surveys["time"].numbers, self._surveys["start"]
        if self._options.times is not None:
            return self._options.times == "absolute"
        if not times or self._header.names_offsets():
            return False
        look, dated = self._look_of_offsets(), self._calendars["start"]
        if look and (dated or start.date) and (look == "years") == (dated == "years"):
            return True
        if start.numbers and start.numbers.high != 0 and (not dated or times.low >= start.numbers.low):
            raise Ambiguous(
                f"{self._column('start')} and {self._column('time')} both hold numbers. Pass times=absolute if they "
                "are on one clock, or times=offsets if times count from the start",
                "times",
                ["absolute", "offsets"],
            )
        if look:
            raise Ambiguous(
                f"{times.described(self._column('time'), look)}, but the table has no such start to count from. Name "
                f"one with start_column; or pass node_column={self._header.name('source')} if the earliest rows of a "
                "cascade are its sources; or times=offsets if these do count from the start",
                "times",
                ["offsets"],
                [name for name in self._header.names if name],
            )
        return False

    def _look_of_offsets(self) -> Look | None:
        times, start = self._surveys["time"].numbers, self._surveys["start"]
        look = times.look()
        if look == "epoch":  # a stray one gets a warning
            return look if looks_like_epoch(times.low) else None
        if self._options.epoch_unit == "none":
            return None
        ordinary = look == "years" or (look == "excel" and not (start.date or start.numbers))  # 1,800 or 43,200
        return None if ordinary and self._unit in ("seconds", "minutes") else look

    def _check_clock_times(self) -> None:
        survey = self._surveys["time"]
        settled = survey.past_a_day or self._options.times == "offsets" or self._header.names_offsets()
        if survey.clock and not settled:
            raise Ambiguous(
                f"{survey.clock}, which may be a time of day or a duration. Put the date and the time in one cell, "
                "or pass times=offsets to read it as hours:minutes:seconds since the start",
                "times",
                ["offsets"],
            )
        if clock := self._surveys["start"].clock:
            raise InvalidInput(f"{clock}, a time without a date; put both in one cell")

    def _check_one_kind(self) -> None:
        for role in ("time", "start"):
            survey = self._surveys[role]
            settled = role == "time" and self._options.times == "offsets"
            if survey.date and survey.numbers and not self._calendars[role] and not settled:
                raise InvalidInput(
                    f"{survey.date}, a date, but the column also holds numbers such as {survey.numbers.high:.15g}. "
                    "Write all one way; or pass times=offsets or epoch_unit to say what the numbers are"
                )

    def _column(self, role: str) -> str:
        return f"column {quote(self._header.name(role))}"
