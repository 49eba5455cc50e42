"""Time units and ISO 8601 times."""

import re
from datetime import datetime, timedelta

from reachcurve.errors import InvalidInput
from reachcurve.notices import quote
from reachcurve.schemas.fields import TimeUnit

SECONDS: dict[TimeUnit, int] = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "years": 31_557_600}

# fromisoformat alone would also read a run of digits, such as an epoch time in quotes, as some date.
_STARTS_WITH_A_DATE = re.compile(r"\d{4}-\d\d-\d\d([Tt ]|$)|\d{8}T")
_EARLIEST_EPOCH = 5e8  # 1985 in seconds


def parse_time(text: str, field: str) -> datetime:
    hint = ""
    if _STARTS_WITH_A_DATE.match(text := text.strip()):
        try:
            return datetime.fromisoformat(text.upper())
        except ValueError as error:
            hint = "" if "isoformat" in str(error) else f" ({error})"
    raise InvalidInput(f"{field} is {quote(text)}, not an ISO 8601 time such as 2025-03-30T14:05:00+01:00{hint}")


def elapsed(start: datetime, end: datetime, unit: TimeUnit, field: str) -> float:
    if (start.tzinfo is None) != (end.tzinfo is None):
        raise InvalidInput(
            f"of start ({start.isoformat()}) and {field} ({end.isoformat()}), only one has a time zone; "
            "give both a zone, or neither"
        )
    return _tidy((end - start) / timedelta(seconds=SECONDS[unit]))


def convert(value: float, given: TimeUnit, wanted: TimeUnit) -> float:
    return value if given == wanted else _tidy(value * SECONDS[given] / SECONDS[wanted])


def looks_like_epoch(offset: float) -> bool:
    return offset >= _EARLIEST_EPOCH


def _tidy(value: float) -> float:
    """Drop the last digit's noise, so that 0.1 days is the 2.4 hours that a user would type."""
    return float(f"{value:.15g}")
