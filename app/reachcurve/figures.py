"""Numbers as people read them, in commands and in messages. The page's wording/numbers.js does the same there."""

import math
from collections.abc import Sequence
from datetime import datetime
from decimal import Decimal

_NOTHING = 1e-6  # a smaller estimate is left over from rounding


def number(value: float, digits: int = 7) -> str:
    """To so many significant digits, but with every digit before the point, and with no exponent."""
    if not 1e-15 < abs(value) < 1e21:
        return f"{value + 0:.{digits}g}"
    return f"{value:,.0f}" if abs(value) >= 10**digits else f"{Decimal(f'{value:.{digits}g}'):,f}"


def exact(value: float) -> str:
    """A price, or what the user gave."""
    return number(value, 12)


def amount(value: float) -> str:
    return number(value, 3)


def about(value: float) -> str:
    """An estimate."""
    size = abs(value)
    return f"{value:.1f}" if 1 <= size < 999.95 else number(value if size >= _NOTHING else 0, 2 if size < 1 else 3)


def between(lower: float, upper: float) -> str:
    return f"{about(lower)} to {about(upper)}"


def outcome(value: float) -> str:
    """What came, which is often a whole number."""
    return f"{value:,.0f}" if float(value).is_integer() else about(value)


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def guaranteed(share: float) -> str:
    return f"{math.floor(1000 * share) / 1000:.1%}"  # rounded down, so that it stays true


def chance(share: float) -> str:
    """Rounding must not make a thing look certain."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def parts(values: Sequence[float]) -> list[str]:
    """Parts of a whole, rounded alike so that they add up to it: the largest remainders are rounded up."""
    total = math.fsum(values)
    decimals = max(2 - math.floor(math.log10(total) + 1e-9), 0) if total > 0 else 0
    units = [value * 10**decimals for value in values]
    whole = [math.floor(each) for each in units]
    by_remainder = sorted(range(len(units)), key=lambda at: whole[at] - units[at])
    for at in by_remainder[: max(round(total * 10**decimals) - sum(whole), 0)]:
        whole[at] += 1
    return [f"{each / 10**decimals:,.{decimals}f}" for each in whole]


def time(value: float) -> str:
    return number(value, 6)


def duration(value: float, unit: str) -> str:
    return f"{time(value)} {unit.removesuffix('s') if time(value) == '1' else unit}"


def day(date: datetime | str) -> str:
    date = datetime.fromisoformat(date) if isinstance(date, str) else date
    return f"{date.day} {date:%b %Y}"


def moment(iso: str) -> str:
    """With the time of day, unless that is midnight."""
    return day(iso) if iso[11:16] == "00:00" else f"{day(iso)} {iso[11:16]}"


def dates(start: str, end: str) -> str:
    return f"from {moment(start)} up to {moment(end)}"


def counted(count: float, thing: str) -> str:
    """A count may have a fraction, as a platform that shares a sale among channels gives one."""
    return f"{number(count, 5)} {thing}{'' if number(count, 5) == '1' else 's'}"


def contents(cascades: int, sources: int, events: float) -> str:
    return f"{counted(cascades, 'cascade')}, {counted(sources, 'source')}, {counted(events, 'event')}"


def some(shown: Sequence[str], count: int, separator: str) -> str:
    return separator.join([*shown, *(["..."] if count > len(shown) else [])])
