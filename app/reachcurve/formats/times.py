"""Time units, durations and ISO 8601 times."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_TIME
from reachcurve.notices import quote
from reachcurve.time_units import EARLIEST_EPOCH, TimeUnit
from reachcurve.time_units import SECONDS as SECONDS

# Each word as a multiple of a time unit. A month has no fixed length, so it is not here.
UNIT_WORDS: dict[str, tuple[TimeUnit, Decimal]] = {
    **dict.fromkeys(("ms", "millis", "millisecond", "milliseconds"), ("seconds", Decimal("0.001"))),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), ("seconds", Decimal(1))),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), ("minutes", Decimal(1))),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), ("hours", Decimal(1))),
    **dict.fromkeys(("d", "day", "days"), ("days", Decimal(1))),
    **dict.fromkeys(("w", "wk", "wks", "week", "weeks"), ("days", Decimal(7))),
    **dict.fromkeys(("y", "yr", "yrs", "year", "years"), ("years", Decimal(1))),
}

_AMOUNT = r"(?:\d{1,40}(?:\.\d{0,40})?|\.\d{1,40})(?:[eE][+-]?\d{1,3})?"
_PART = re.compile(rf"({_AMOUNT}) *([a-zA-Z]+) *")
_ISO_DURATION = re.compile(r"P((?:[\d.]+[WD])*)(?:T((?:[\d.]+[HMS])+))?")

# fromisoformat alone would also read a run of digits, such as an epoch time in quotes, as some date.
_STARTS_WITH_A_DATE = re.compile(r"\d{4}-\d\d-\d\d([Tt ]|$)|\d{8}T")
_UTC = re.compile(r"(?<=\d) ?UTC$")
_LENGTHS = {unit: timedelta(seconds=seconds) for unit, seconds in SECONDS.items()}


def parse_time(text: str, field: str) -> datetime:
    hint = ""
    if _STARTS_WITH_A_DATE.match(text := text.strip()):
        upper = text.upper()
        try:
            return datetime.fromisoformat(_UTC.sub("Z", upper) if upper.endswith("UTC") else upper)
        except ValueError as error:
            hint = "" if "isoformat" in str(error) else f" ({error})"
    raise InvalidInput(f"{field} is {quote(text)}, not an ISO 8601 time such as 2025-03-30T14:05:00+01:00{hint}")


def parse_duration(text: str, unit: TimeUnit, field: str = "t") -> float:
    """`36h`, `7d`, `2 weeks` or `1h30m` in `unit`. A bare number is in that unit already."""
    text = text.strip()
    if re.fullmatch(rf"\+?{_AMOUNT}", text):
        value = float(text)
    elif (seconds := duration_seconds(text)) is not None:
        value = tidy(float(seconds / SECONDS[unit]))
    else:
        raise InvalidInput(
            f"{field} is {quote(text)}; give a finite number of {unit} from 0 up, "
            "or a duration such as 45s, 90m, 36h, 7d, 2w or 1y"
        )
    if value > MAX_TIME:
        raise InvalidInput(f"{field} is {quote(text)}; give a finite time of at most {MAX_TIME:.0e} {unit}")
    return value


def in_unit(time: float | str, unit: TimeUnit, field: str = "t") -> float:
    return parse_duration(time, unit, field) if isinstance(time, str) else time


def duration_seconds(text: str) -> Decimal | None:
    """The length of a duration that names its units, or None if the text is not one."""
    if iso := _ISO_DURATION.fullmatch(text):
        text = "".join(iso.groups("")).lower()
    total, position = Decimal(0), 0
    while part := _PART.match(text, position):
        if part[2] == "M" or part[2].lower() not in UNIT_WORDS:  # 3M is as often months as minutes
            return None
        unit, multiple = UNIT_WORDS[part[2].lower()]
        total += Decimal(part[1]) * multiple * SECONDS[unit]
        position = part.end()
    return total if 0 < position == len(text) else None


def elapsed(start: datetime, end: datetime, unit: TimeUnit, field: str) -> float:
    if (start.tzinfo is None) != (end.tzinfo is None):
        raise InvalidInput(
            f"of start ({start.isoformat()}) and {field} ({end.isoformat()}), only one has a time zone; "
            "give both a zone, or neither"
        )
    return tidy((end - start) / _LENGTHS[unit])


def convert(value: float, given: TimeUnit, wanted: TimeUnit) -> float:
    return value if given == wanted else tidy(value * SECONDS[given] / SECONDS[wanted])


def looks_like_epoch(offset: float) -> bool:
    return offset >= EARLIEST_EPOCH


def tidy(value: float) -> float:
    """Drop the last digit's noise, so that 0.1 days is the 2.4 hours that a user would type."""
    return float(f"{value:.15g}")
