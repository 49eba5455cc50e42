"""Numbers that stand for dates: Unix times, a spreadsheet's serial days, years, and 20250330.

Read as plain numbers, these give curves that look fine and are wrong, so a column that looks like one must be settled.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Literal

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Findings
from reachcurve.formats.times import looks_like_epoch
from reachcurve.notices import advise
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.layout import Ambiguous, EpochUnit

Look = Literal["epoch", "excel", "years", "digits"]

MICROSECONDS: dict[EpochUnit, Decimal] = {
    "seconds": Decimal(10**6),
    "milliseconds": Decimal(1000),
    "microseconds": Decimal(1),
    "nanoseconds": Decimal("0.001"),
}
_UNIX_ZERO = datetime(1970, 1, 1, tzinfo=UTC)
_EXCEL_ZERO = datetime(1899, 12, 30)
_YEARS = (1500, 2100)
_SERIAL_DAYS = (32_874, 54_789)  # 1990 to 2050
_LATEST_IN_SECONDS = 1e10  # the year 2286
_LOOKS = {"epoch": "Unix times", "excel": "a spreadsheet's serial dates", "years": "years", "digits": "dates"}


@dataclass
class Span:
    """Enough about the numbers of a column to tell what they look like."""

    low: float = float("inf")
    high: float = float("-inf")
    whole: bool = True
    digits: bool = True  # all are dates such as 20250330, 2025033014 or 20250330140500

    def __bool__(self) -> bool:
        return self.low <= self.high

    def add(self, numbers: FloatArray) -> None:
        self.low, self.high = float(numbers.min(initial=self.low)), float(numbers.max(initial=self.high))
        self.whole = self.whole and not (numbers % 1).any()
        self.digits = self.digits and self.whole and all(_from_digits(int(number)) for number in np.unique(numbers))

    def look(self) -> Look | None:
        if not self:
            return None
        if self.digits:
            return "digits"
        if looks_like_epoch(self.high):
            return "epoch"
        if self.whole and _YEARS[0] <= self.low and self.high <= _YEARS[1]:
            return "years"
        return "excel" if _SERIAL_DAYS[0] <= self.low and self.high <= _SERIAL_DAYS[1] else None

    def likely_epoch(self) -> EpochUnit:
        """The unit in which Unix times of this size fall before the year 2286."""
        return next((name for name, size in MICROSECONDS.items() if self.high * float(size) < 1e16), "nanoseconds")

    def described(self, place: str, look: Look) -> str:
        return f"{place} holds numbers from {self.low:.15g} to {self.high:.15g}, which look like {_LOOKS[look]}"


def calendar_of(
    span: Span, place: str, given: EpochUnit | None, unit: TimeUnit, stated: bool, findings: Findings
) -> EpochUnit | None:
    """For numbers that are points in time. None if they are on a clock of their own, which counts in `unit`."""
    look = span.look()
    if given in ("none", "year_month", "year_week") or not span:
        return None
    if given in ("years", "digits"):
        return given
    if given is not None and not (look == "digits" and span.high < 1e8):  # as a Unix time, 20250330 is in 1970
        if (earliest := to_date(Decimal(span.low), given, place)).year < (1905 if given == "excel" else 1975):
            cause = f"read as {given}, {span.low:.15g} is {earliest:%Y-%m-%d}"
            findings.add("early_date", place, advise(cause, "Check that time, and {}.", "epoch_unit"))
        return given
    if look is None or look == "digits":
        return look
    found = span.described(place, look)
    plain = "or {} if they are plain numbers"
    if look == "years":
        if unit == "years":
            return "years"
        cause = f"{found}, but would be read as {unit}"
        worded = advise(cause, f"Pass {{}}, {plain}", "time_unit=years", "epoch_unit=none")
        raise Ambiguous.about("time_unit", ["years"], worded)
    if look == "excel":
        worded = advise(found, f"Pass {{}}, {plain}", "epoch_unit=excel", "epoch_unit=none")
        raise Ambiguous.about("epoch_unit", ["excel", "none"], worded)
    if stated and unit == "seconds" and looks_like_epoch(span.low) and span.high < _LATEST_IN_SECONDS:
        return "seconds"
    likely = span.likely_epoch()
    others = [name for name in MICROSECONDS if name != likely]
    advice = f"Say what they count: {{}} fits their size (also: {', '.join(others)}), {plain}"
    worded = advise(found, advice, f"epoch_unit={likely}", "epoch_unit=none")
    raise Ambiguous.about("epoch_unit", [likely, *others, "none"], worded)


def to_date(number: Decimal, calendar: EpochUnit, place: str) -> datetime:
    try:
        if calendar == "years":
            return datetime(int(number), 1, 1)
        if calendar == "excel":  # a serial day's last digits are noise
            return _EXCEL_ZERO + timedelta(milliseconds=round(number * 86_400_000))
        if calendar != "digits":
            return _UNIX_ZERO + timedelta(microseconds=round(number * MICROSECONDS[calendar]))
        if date := _from_digits(int(number)):
            return date
    except (OverflowError, ValueError):
        pass
    cause = f"{place}: {float(number):.15g} is no date when read as {calendar}"
    raise InvalidInput(*advise(cause, "check it, and {}", "epoch_unit"))


def _from_digits(number: int) -> datetime | None:
    text = str(number)
    if len(text) not in (8, 10, 12, 14) or not 1900 <= int(text[:4]) <= _YEARS[1]:
        return None
    try:
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    except ValueError:
        return None
