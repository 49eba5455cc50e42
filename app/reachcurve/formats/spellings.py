"""Numbers, dates and durations as people write them in cells.

One cell may not tell how it is meant (1,234 or 03/04/2025), so every cell is first observed, and only then read.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple, get_args

from dateutil import parser

from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Ambiguous
from reachcurve.formats.times import duration_seconds
from reachcurve.notices import quote
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import DateOrder, DecimalMark

Cell = str | float | datetime | timedelta  # empty is ""


class Length(NamedTuple):
    """A duration that names its unit. With `like_a_clock` it may be a time of day instead."""

    seconds: Decimal
    like_a_clock: bool = False


Value = Decimal | datetime | Length

_LONGEST = 100
_LARGEST = Decimal("1e20")
_EXPONENT = r"(?:[eE][+-]?\d{1,3})?"
_NUMBERS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[, '\u2019]\d{{3}})+)(?:\.\d*)?|\.\d+){_EXPONENT}", re.A),
    "comma": re.compile(rf"[+-]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[. '\u2019]\d{{3}})+)(?:,\d+)?|,\d+){_EXPONENT}", re.A),
}
_SIMPLE = re.compile(r"\d{1,19}(?:\.(?:\d\d?|\d{4,}))?", re.A)
_TO_PLAIN = {"point": str.maketrans("", "", ", '\u2019"), "comma": str.maketrans(",", ".", ". '\u2019")}
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?", re.A)
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]|$)|\d{8}T", re.A)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?(?:,?[ T]+(.*))?", re.A)
_NAMES_A_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|^\d{4}-\d\d$")
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)


class Spellings:
    """One file's way of writing. Errors say what is wrong with a cell; the caller adds where it is."""

    def __init__(self, options: ReadOptions, *, point_is_usual: bool) -> None:
        self._marks = [options.decimal] if options.decimal else list(_NUMBERS)
        self._orders = [options.date_order] if options.date_order else list(_ORDERS)
        self._mark_known_from = f"decimal={options.decimal}"
        self._order_known_from = f"date_order={options.date_order}"
        self._point_is_usual = point_is_usual

    def observe(self, cell: Cell) -> Value:
        """Learn from the cell, and return one way to read it."""
        if not isinstance(cell, str):
            return _typed(cell)
        text = _plain(cell)
        if numbers := _numbers(text):
            marks = [mark for mark in self._marks if mark in numbers]
            if not marks:
                raise InvalidInput(f"its decimal mark does not fit {self._mark_known_from}; write all numbers one way")
            if marks != self._marks:
                self._marks, self._mark_known_from = marks, f"{quote(cell)} above"
            return min(numbers[mark] for mark in marks)
        if (length := _length(text)) is not None:
            return length
        dates = _dates(text)
        orders = [order for order in self._orders if order in dates]
        if not orders:
            raise InvalidInput(f"its day and month do not fit {self._order_known_from}; write all dates one way")
        if orders != self._orders:
            self._orders, self._order_known_from = orders, f"{quote(cell)} above"
        return dates[orders[0]]

    def read(self, cell: Cell) -> Value:
        """Once all cells have been observed."""
        if not isinstance(cell, str):
            return _typed(cell)
        text = _plain(cell)
        if numbers := _numbers(text):
            first, last = numbers[self._marks[0]], numbers[self._marks[-1]]
            if first != last and not (self._point_is_usual and "," not in text):
                raise Ambiguous(
                    f"it is {first} with decimal=point and {last} with decimal=comma; pass one", "decimal", self._marks
                )
            return first
        if (length := _length(text)) is not None:
            return length
        dates = _dates(text)
        if len({dates[order] for order in self._orders}) > 1:
            ways = " and ".join(f"{dates[order]:%Y-%m-%d} with date_order={order}" for order in self._orders)
            raise Ambiguous(f"it is {ways}; pass one", "date_order", self._orders)
        return dates[self._orders[0]]


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBERS.values())


def _typed(cell: float | datetime | timedelta) -> Value:
    if isinstance(cell, timedelta):
        return Length(Decimal(cell // timedelta(microseconds=1)).scaleb(-6))
    return cell if isinstance(cell, datetime) else _in_range(Decimal(repr(cell)))


def _plain(text: str) -> str:
    if len(text) > _LONGEST:
        raise InvalidInput("that is too long for a time")
    if text.isascii():
        return text
    # Wide digits and no-break spaces are the plain ones, but a raised 2 or a fraction is not a digit.
    return "".join(c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text)


def _in_range(number: Decimal) -> Decimal:
    if not number.is_finite() or abs(number) > _LARGEST:
        raise InvalidInput("that is too large")
    return number


def _numbers(text: str) -> dict[DecimalMark, Decimal]:
    if _SIMPLE.fullmatch(text):  # most numbers, and quicker
        number = Decimal(text)
        return {"point": number} if "." in text else {"point": number, "comma": number}
    return {
        mark: _in_range(Decimal(text.translate(_TO_PLAIN[mark])))
        for mark, pattern in _NUMBERS.items()
        if pattern.fullmatch(text)
    }


def _length(text: str) -> Length | None:
    if clock := _CLOCK.fullmatch(text):
        days, hours, minutes, seconds = (Decimal(part or 0) for part in clock.groups())
        return Length(((days * 24 + hours) * 60 + minutes) * 60 + seconds, like_a_clock=clock[1] is None)
    named = duration_seconds(text)
    return None if named is None else Length(_in_range(named))


@lru_cache(maxsize=4096)  # a start is repeated on every row of its cascade
def _dates(text: str) -> dict[DateOrder, datetime]:
    """The date under each order that gives one."""
    if _ISO.match(text):
        with suppress(ValueError):
            return dict.fromkeys(_ORDERS, datetime.fromisoformat(text))
    dates: dict[DateOrder, datetime | None] = {}
    if numeric := _NUMERIC_DATE.fullmatch(text):
        first, _, second, third, clock = numeric.groups()
        if len(first) == 4:
            dates = dict.fromkeys(_ORDERS, _from_parts(first, second, third, clock))
        else:
            dates = {"dmy": _from_parts(third, second, first, clock), "mdy": _from_parts(third, first, second, clock)}
            dates["ymd"] = _from_parts(first, second, third, clock)
    elif _NAMES_A_MONTH.search(text):
        date = _parsed(text, 2000)
        if date and date == _parsed(text, 2004):  # else the year is missing
            dates = dict.fromkeys(_ORDERS, date)
    if found := {order: date for order, date in dates.items() if date}:
        return found
    raise InvalidInput(
        "that is not a number, a duration such as 36h, or a date such as 2025-03-30 14:05. "
        "Mend it, or empty the cell if there is no value"
    )


def _from_parts(year: str, month: str, day: str, clock: str | None) -> datetime | None:
    if len(year) not in (2, 4):
        return None
    century = 0 if len(year) == 4 else 1900 if int(year) >= 69 else 2000  # as POSIX has it
    try:
        date = datetime(century + int(year), int(month), int(day)).date()
    except ValueError:
        return None
    if not clock or _CLOCK.fullmatch(clock):  # the usual case, and many times quicker than dateutil
        with suppress(ValueError):
            return datetime.fromisoformat(f"{date} {clock or '00:00'}")
    parsed = _parsed(f"{date} {clock}", date.year)
    return parsed if parsed and parsed.date() == date else None


def _parsed(text: str, default_year: int) -> datetime | None:
    text = re.sub(r"(?:GMT|UTC) ?(?=[+-]\d)", "", text)  # dateutil would turn the sign of GMT+1 round
    try:
        return parser.parse(text, default=datetime(default_year, 1, 1), tzinfos=_zone)
    except InvalidInput:
        raise
    except (ValueError, ArithmeticError):
        return None


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is not None:
        return timezone(timedelta(seconds=offset)) if offset else UTC
    if name is not None:
        raise InvalidInput(f"{name} names different time zones in different places; write an offset such as +01:00")
    return None
