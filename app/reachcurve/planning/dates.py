"""The dates and the region that a question is about."""

from collections.abc import Collection
from datetime import date, datetime, time

from reachcurve.errors import InvalidInput
from reachcurve.model.background import seconds
from reachcurve.model.model import Model
from reachcurve.notices import quote, quote_some


def checked_dates(start: date | str | None, end: date | str | None) -> tuple[datetime | None, datetime | None]:
    first, last = _checked("start", start), _checked("end", end)
    if first and last and seconds(last) <= seconds(first):
        cause = f"end is {last.isoformat()}, which is not after start, {first.isoformat()}"
        raise InvalidInput(
            f"{cause}; the end is the first date that does not count", code="end_before_start", field="end"
        )
    return first, last


def all_come_by(model: Model, latest_delay: float = 0.0) -> float:
    """The age up to which a cascade's responses count: on a timeline all of its carry-over, whatever the horizon."""
    return float(model.function.axis.knots[-1]) + latest_delay if model.timeline else model.horizon


def check_region(region: object, known: Collection[str | None]) -> None:
    if region is not None and not (isinstance(region, str) and region in known):
        named = sorted(filter(None, known))
        there_are = f"the regions are {quote_some(named)}" if named else "the cascades have no regions"
        raise InvalidInput(f"region is {quote(region)}, but {there_are}", code="unknown_region", field="region")


def _checked(name: str, given: date | str | None) -> datetime | None:
    if given is None or isinstance(given, datetime):
        return given
    if isinstance(given, date):
        return datetime.combine(given, time())
    try:
        return datetime.fromisoformat(given.strip())
    except (AttributeError, ValueError):
        wanted = "give an ISO 8601 date such as 2026-01-05, or a time such as 2026-01-05T08:00:00+01:00"
        raise InvalidInput(f"{name} is {quote(given)}; {wanted}", code="not_a_date", field=name) from None
