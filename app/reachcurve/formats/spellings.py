"""Numbers, dates and durations as people write them in cells.

One cell may not tell how it is meant (1,234 or 03/04/2025), so `Evidence` first observes every cell of a table.
The cells are then read by the decimal mark and the order of dates that its layout states.
"""

import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Any, Literal, NamedTuple, get_args

from dateutil import parser

from reachcurve.errors import InvalidInput
from reachcurve.formats.times import duration_seconds
from reachcurve.notices import advise, quote
from reachcurve.schemas.layout import DateOrder, DecimalMark, Question

Cell = str | float | timedelta  # empty is ""

# A table keeps every cell as text without spaces around it. So a space can mark the fractions and durations that had
# a type in their file, and that no decimal mark applies to. Other types have a spelling that leaves no doubt.
TYPED = " "
MERGED = 2 * TYPED  # a number that a sheet shows across several rows, on the rows after its first
NESTED = ('["', "(a nested value)")  # how the cells of a typed column of lists or structures begin
EXACT_AS_A_FLOAT = 10**15


class Length(NamedTuple):
    """A duration that names its unit. With `like_a_clock` it may be a time of day instead."""

    seconds: Decimal
    like_a_clock: bool = False


Value = Decimal | datetime | Length
Kind = Literal["number", "date", "clock", "text"]

# What programs write for no value. The first are never anything else; the others may be a name, or a slip.
NEVER_AN_ID = frozenset({"\\N", "(not set)", "--"})
DASHES = frozenset({"-", "--", "\u2014"})  # reports write these for nothing, rather than for not known
NO_VALUE = NEVER_AN_ID | DASHES | {"NA", "NULL", "NaT", "<NA>"}
MAYBE_NO_VALUE = frozenset({"NaN", "nan", "null", "None", "none", "N/A", "n/a", "#N/A", "unknown", "anonymous"})
MAYBE_NO_VALUE |= {"n.a.", "N.A.", "n.d.", "k.A.", "#NV", "missing"}
UNKNOWN = (NO_VALUE | MAYBE_NO_VALUE) - {"none", "None", "anonymous", "unknown"}  # which may be categories
PADDED = r"^0\d+$"  # a number that is a name, such as a postcode
CURRENCIES = "usd|eur|gbp|chf|jpy|cny|inr|cad|aud|nzd|sek|nok|dkk|pln|czk|brl|mxn|kr|zł"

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
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]|$)|\d{8}T|\d{4}-W\d\d$", re.A)
_NUMERIC_DATE = re.compile(r"(\d{1,4})([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)\.?(?:,?[ T]+(.*))?", re.A)
_PERIOD = re.compile(r"(?i)(?P<year>\d{4})(?:[ /-]?(?P<unit>[qhm]|[ck]?w|week) ?|[/-])(?P<number>\d\d?)", re.A)
_PERIOD_FIRST = re.compile(
    r"(?i)(?:(?P<unit>[qh]|[ck]?w|week) ?)?(?P<number>\d\d?)(?(unit),?[ /-]?|[/-])(?P<year>\d{4})", re.A
)
_SHORT_MONTH = re.compile(r"([A-Za-z]{3})-(\d\d)", re.A)
_RANGE = re.compile(
    r"(?i)(?:week of|w/c) (.+)|([\d./-]{8,10}|.{5,20} \d{4}) (?:-|\u2013|to) (?:[\d./-]{8,10}|.{5,20} \d{4})"
)
_EAST_ASIAN = re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(?:(\d\d?)[日일])?")
# The months in German, French, Spanish, Italian, Portuguese and Dutch, beside the English ones.
_MONTHS = {
    "jan": "januar|januari|janv|janvier|ene|enero|gen|gennaio|janeiro",
    "feb": "februar|februari|févr?|février|febrero|febbraio|fev|fevereiro",
    "mar": "mär|märz|mrz|mars|marzo|março|maart|mrt",
    "apr": "avr|avril|abr|abril|aprile",
    "may": "mai|mayo|mag|maggio|maio|mei",
    "jun": "juni|juin|junio|giu|giugno|junho",
    "jul": "juli|juil|juillet|julio|lug|luglio|julho",
    "aug": "août|ago|agosto|augustus",
    "sep": "septembre|septiembre|set|settembre|setembro",
    "oct": "okt|oktober|octobre|octubre|ott|ottobre|out|outubro",
    "nov": "novembre|noviembre|novembro",
    "dec": "dez|dezember|déc|décembre|dic|diciembre|dicembre|dezembro",
}
_FOREIGN_MONTH = re.compile(
    rf"(?i)(?:\b de )?\b(?:{'|'.join(f'(?P<{month}>{names})' for month, names in _MONTHS.items())})\b\.?(?: de\b)?"
)
_NEGATIVE = re.compile(r"[-\u2212](.+)|\((.+)\)")
_NAMES_A_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_TIME_OF_DAY = re.compile(r"(?i)\d\d?(:\d\d|(?= ?[ap]\.?m))[\d:.]*( ?[ap]\.?m\.?)? ?(z|utc|[+-][\d:]+)?", re.A)
_CURRENCY = rf"(?:[a-z]{{0,2}}\$|[£¥\u20a0-\u20c0]|{CURRENCIES})"
_PRICE = re.compile(rf"(?i)({_CURRENCY})? *(.*?) *({_CURRENCY})?")
_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
_ENOUGH_TO_TELL = 30  # different cells, for the kind of a column


class Evidence:
    """What a file's cells show of its decimal mark and its order of dates. An error leaves the place to the caller."""

    def __init__(self, decimal: DecimalMark | None, date_order: DateOrder | None) -> None:
        self.marks = [decimal] if decimal else list(_NUMBERS)
        self.orders = [date_order] if date_order else list(_ORDERS)
        self._mark_known_from, self._order_known_from = (
            f"the decimal {decimal} that was given",
            f"the order {date_order} that was given",
        )
        self._doubts: dict[object, tuple[str, str]] = {}  # the first cell that two spellings read differently
        self._days: dict[DateOrder, set[int]] = {order: set() for order in _ORDERS}
        self._currencies: dict[str, str] = {}

    def observe(self, cell: Cell, *, point_is_usual: bool = True) -> Value:
        """Learn from the cell, and return one way to read it. With `point_is_usual`, 1.200 raises no doubt."""
        if not isinstance(cell, str):
            return _typed(cell)
        text = _plain(cell)
        if numbers := _numbers(text):
            marks = [mark for mark in self.marks if mark in numbers]
            if not marks:
                raise InvalidInput(f"its decimal mark does not fit {self._mark_known_from}; write all numbers one way")
            if marks != self.marks:
                self.marks, self._mark_known_from = marks, f"{quote(cell)} above"
            if len(marks) == 1:
                return numbers[marks[0]]
            if numbers["point"] != numbers["comma"] and not (point_is_usual and "," not in text):
                ways = f"{numbers['point']} with a decimal point, and {numbers['comma']} with a decimal comma"
                self._doubts.setdefault("decimal", (cell, ways))
            return min(numbers.values())
        if (length := _length(text)) is not None:
            return length
        dates = _dates(text)
        orders = [order for order in self.orders if order in dates]
        if not orders:
            raise InvalidInput(f"its day and month do not fit {self._order_known_from}; write all dates one way")
        if orders != self.orders:
            self.orders, self._order_known_from = orders, f"{quote(cell)} above"
        if len(orders) > 1 and not _ISO.match(text):
            for order in orders:
                self._days[order].add(dates[order].toordinal())
            for pair in itertools.combinations(orders, 2):
                if dates[pair[0]] != dates[pair[1]]:
                    self._doubts.setdefault(pair, (cell, ""))
        return dates[orders[0]]

    @property
    def decimal(self) -> DecimalMark | None:
        """Once it is known."""
        return self.marks[0] if len(self.marks) == 1 else None

    def observe_quantity(self, cell: Cell, column: str, *, point_is_usual: bool, or_percent: bool = False) -> None:
        if isinstance(cell, int | float):
            return
        currency, number = _split_currency(str(without_percent(cell) if or_percent else cell))
        if not isinstance(cell, str) or not _numbers(number):
            raise InvalidInput("that is not a number. Write one such as 1200 or 12.50")
        if currency and (first := self._currencies.setdefault(column, currency)) != currency:
            raise InvalidInput(f"earlier rows are in {first}; give all in one currency, written one way")
        before = self._doubts.get("decimal")
        self.observe(number, point_is_usual=point_is_usual)
        if before is None and "decimal" in self._doubts:
            self._doubts["decimal"] = (cell, self._doubts["decimal"][1])

    def doubts(self) -> Iterator[tuple[str, Question]]:
        """Once all cells have been observed: each open question, after the cell that raises it."""
        if len(self.marks) > 1 and "decimal" in self._doubts:
            cell, ways = self._doubts["decimal"]
            worded = advise(f"it can be read in two ways: {ways}", "Pass {} or {}", "decimal=point", "decimal=comma")
            yield cell, Question.of("decimal", "decimal", self.marks, worded)
        for pair in itertools.combinations(self.orders, 2):
            if pair in self._doubts:
                cell = self._doubts[pair][0]
                # The likeliest order is the one under which the dates lie closest together.
                orders = sorted(self.orders, key=lambda order: max(self._days[order]) - min(self._days[order]))
                ways = " or ".join(f"{_dates(_plain(cell))[order]:%Y-%m-%d}" for order in self.orders)
                terms = [f"date_order={order}" for order in self.orders]
                advice = f"Pass {' or '.join(['{}'] * len(terms))}"
                worded = advise(f"its day and month could be either way round: it is {ways}", advice, *terms)
                yield cell, Question.of("date_order", "date_order", orders, worded)
                return


def spelled(value: Any) -> str:
    """A value of a frame or a sheet as the text of a cell."""
    if isinstance(value, str):
        return value.strip().encode(errors="replace").decode() if not value.isascii() else value.strip()
    value = value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays
    if value is None or value != value:
        return ""
    if isinstance(value, bool | int):
        return str(value).lower()
    if isinstance(value, float | Decimal):
        exact = value.is_finite() if isinstance(value, Decimal) else abs(value) < EXACT_AS_A_FLOAT
        return str(int(value)) if exact and value == int(value) else f"{TYPED}{float(value)!r}"
    if isinstance(value, datetime):
        return datetime.combine(value.date(), value.timetz()).isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return f"{TYPED}{value // timedelta(microseconds=1)}us"
    if isinstance(value, list | tuple | set):
        items = (item if isinstance(item, str) else spelled(item).strip() or None for item in value)
        return json.dumps([item for item in items if item is not None], ensure_ascii=False)
    if isinstance(value, bytes):  # text, or else such as a hash
        text = value.decode(errors="replace").strip()
        return text if text.isprintable() and "\ufffd" not in text else value.hex()
    return str(value)


def typed(text: str) -> Cell:
    if not text.startswith(TYPED):
        return text
    return timedelta(microseconds=int(text[:-2])) if text.endswith("us") else float(text)


def read_value(cell: Cell, decimal: DecimalMark | None, date_order: DateOrder | None) -> Value:
    """A cell that `Evidence` has observed."""
    if not isinstance(cell, str):
        return _typed(cell)
    if _SIMPLE.fullmatch(cell):  # most numbers, and quicker
        return Decimal(cell)
    text = _plain(cell)
    if numbers := _numbers(text):
        return numbers[decimal] if decimal in numbers else next(iter(numbers.values()))
    if (length := _length(text)) is not None:
        return length
    dates = _dates(text)
    return dates[date_order] if date_order in dates else next(iter(dates.values()))


def read_quantity(cell: Cell, decimal: DecimalMark | None) -> float:
    number = read_value(_split_currency(cell)[1] if isinstance(cell, str) else cell, decimal, None)
    if not isinstance(number, Decimal):
        raise InvalidInput("that is not a number")
    return float(number) + 0.0


def read_clock(cell: Cell) -> time:
    """A time of day, or a whole hour."""
    text = _plain(str(cell))
    if isinstance(cell, str) and len(text) > len("2025-03-30 ") and _ISO.match(text):
        return _dates(text)["ymd"].timetz()
    if re.fullmatch(r"([01]?\d|2[0-3])(\.0+)?", text, re.A):
        return time(int(float(text)))
    if _TIME_OF_DAY.fullmatch(text) and (parsed := _parsed(text, 2000)):
        return parsed.timetz()
    raise InvalidInput("that is not a time of day such as 14:05, or an hour from 0 to 23")


def is_quantity(cell: Cell) -> bool:
    return bool(_numbers(_split_currency(cell)[1])) if isinstance(cell, str) else isinstance(cell, int | float)


def without_percent(cell: Cell) -> Cell:
    return cell.removesuffix("%").rstrip() if isinstance(cell, str) else cell


def kind_of(cells: Sequence[Cell]) -> Kind | None:
    """What most of a column holds; None if nothing. A row of totals or a stray word does not change it."""
    filled = (cell for cell in dict.fromkeys(cells) if cell != "" and cell not in NO_VALUE | MAYBE_NO_VALUE)
    kinds = Counter(map(_kind, itertools.islice(filled, _ENOUGH_TO_TELL)))
    return max(kinds, key=lambda kind: (kinds[kind], kind != "text"), default=None)


def _kind(cell: Cell) -> Kind:
    if not isinstance(cell, str):
        return "clock" if isinstance(cell, timedelta) else "number"
    try:
        if is_quantity(without_percent(cell)):
            return "number"
        return "clock" if _TIME_OF_DAY.fullmatch(_plain(cell)) else "date" if _dates(_plain(cell)) else "text"
    except InvalidInput:
        return "text"


def _split_currency(text: str) -> tuple[str, str]:
    """The currency and the number of `$1,200`, `12,50 EUR` or `($5)`."""
    if _SIMPLE.fullmatch(text) or len(text) > _LONGEST:
        return "", text
    negative = _NEGATIVE.fullmatch(text)
    if not (parts := _PRICE.fullmatch(_plain(negative[1] or negative[2] if negative else text))):
        return "", text
    currency = (parts[1] or parts[3] or "").upper()
    number = "0" if currency and parts[2] == "-" else parts[2]  # a spreadsheet's accounting format for 0
    return currency, f"-{number}" if negative else number


def _typed(cell: float | timedelta) -> Value:
    if isinstance(cell, timedelta):
        return Length(Decimal(cell // timedelta(microseconds=1)).scaleb(-6))
    return _in_range(Decimal(repr(cell)))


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
    if len(text) > _LONGEST:
        return {}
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
    if _ISO.match(text) and not _RANGE.fullmatch(text):
        with suppress(ValueError):
            return dict.fromkeys(_ORDERS, datetime.fromisoformat(text))
    dates: dict[DateOrder, datetime | None] = {}
    if period := _PERIOD.fullmatch(text) or _PERIOD_FIRST.fullmatch(text):
        dates = dict.fromkeys(_ORDERS, _first_day(int(period["year"]), period["unit"] or "", int(period["number"])))
    elif month := _SHORT_MONTH.fullmatch(text):  # as a spreadsheet shows a month
        dates = dict.fromkeys(_ORDERS, _parsed(f"1 {month[1]} {month[2]}", 2000))
    elif span := _RANGE.fullmatch(text):  # of a week, which begins then
        return _dates(span[1] or span[2])
    elif parts := _EAST_ASIAN.fullmatch(text):
        dates = dict.fromkeys(_ORDERS, _from_parts(parts[1], parts[2], parts[3] or "1", None))
    elif numeric := _NUMERIC_DATE.fullmatch(text):
        first, _, second, third, clock = numeric.groups()
        if len(first) == 4:
            dates = dict.fromkeys(_ORDERS, _from_parts(first, second, third, clock))
        else:
            dates = {"dmy": _from_parts(third, second, first, clock), "mdy": _from_parts(third, first, second, clock)}
            dates["ymd"] = _from_parts(first, second, third, clock)
    elif _NAMES_A_MONTH.search(english := _FOREIGN_MONTH.sub(lambda month: f" {month.lastgroup} ", text)):
        date = _parsed(english := re.sub(r"\.? +", " ", english), 2000)
        if date and date == _parsed(english, 2004):  # else the year is missing
            dates = dict.fromkeys(_ORDERS, date)
    if found := {order: date for order, date in dates.items() if date}:
        return found
    raise InvalidInput(
        "that is not a number, a duration such as 36h, or a date such as 2025-03-30 14:05. "
        "Mend it, or empty the cell if there is no value"
    )


def _first_day(year: int, unit: str, number: int) -> datetime | None:
    """Of an ISO week, a quarter, a half year or a month."""
    try:
        if "w" in unit.lower():
            return datetime.fromisocalendar(year, number, 1)
        return datetime(year, 1 + (number - 1) * {"q": 3, "h": 6}.get(unit.lower(), 1), 1)
    except ValueError:
        return None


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
