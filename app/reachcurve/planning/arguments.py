"""Checks of what a caller hands to the planner. Each error names the argument."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import TypeVar

from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.model.model import Model, Unknown, checked_per_source, distinct_sources
from reachcurve.notices import Notice, placed, quote, quote_some, some_sources
from reachcurve.planning.limits import MAX_AMOUNT, MIN_COST

Value = TypeVar("Value")


def amount(name: str, value: object) -> float:
    field = name.partition("[")[0]
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value or value < 0:
        raise InvalidInput(f"{name} is {quote(value)}; give a number of at least 0", field=field)
    if not value <= MAX_AMOUNT:
        raise InvalidInput(f"{name} is {quote(value)}; give at most {MAX_AMOUNT:g}", field=field)
    return float(value)


def price(name: str, source: str, value: float) -> float:
    if type(value) not in (float, int) or not MIN_COST <= value <= MAX_AMOUNT:  # the rare case is the slow one
        place = f"{name}[{quote(source)}]"
        if 0 < amount(place, value) < MIN_COST:
            raise InvalidInput(f"{place} is {quote(value)}; give 0, or at least {MIN_COST:g}", field=name)
    return float(value)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InvalidInput(f"{name} is {quote(value)}; give a whole number from {least} to {most:,}", field=name)
    return int(value)


def one_of(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InvalidInput(f"{name} is {quote(value)}; give {' or '.join(map(repr, choices))}", field=name)


def deadline_of(model: Model, t: float | None) -> float:
    return float(model.times([model.horizon if t is None else t])[0])


def by_id(name: str, given: Mapping[str, Value] | None, example: str = "3") -> Mapping[str, Value]:
    if given is not None and not isinstance(given, Mapping):
        raise InvalidInput(f"{name} is {quote(given)}; give a mapping from ids, such as {{'a': {example}}}", field=name)
    return given or {}


def known_ids(model: Model, name: str, ids: Iterable[str], unknown: Unknown) -> tuple[tuple[str, ...], list[Notice]]:
    """The ids of a list that count under the policy for unknown ones, and a warning about those."""
    try:
        counted, _, notices = model.resolve(ids, unknown)
    except UnknownSource as error:
        raise UnknownSource(*placed(name, str(error), error.arguments), field=name) from None
    return counted, list(notices)


def excluded_ids(model: Model, exclude: Iterable[str], unknown: Unknown) -> tuple[set[str], list[Notice]]:
    """A misspelt id excludes nothing, and the source that was meant may be picked, so it never passes in silence."""
    ids = distinct_sources(exclude)
    if unknown == "error":
        known_ids(model, "exclude", ids, unknown)
    if not (strays := [source for source in ids if source not in model.index_of]):
        return set(ids), []
    message = (
        f"The model never saw {quote_some(strays)} as a source{model.near_misses(strays)}. "
        "Only ids that are spelled exactly alike are excluded."
    )
    return set(ids), [Notice("unknown_sources", message, some_sources(strays) | {"taken_as": "not_excluded"})]


def per_source(
    model: Model, name: str, given: Mapping[str, float] | None, unknown: Unknown
) -> tuple[dict[str, float], list[Notice]]:
    """Amounts or delays. An unknown id follows the policy, as a misspelt one would leave its source at the default."""
    numbers = checked_per_source(given := by_id(name, given), given, name)
    ids, notices = known_ids(model, name, numbers, unknown)
    return {source: float(numbers[source]) for source in ids}, notices
