"""Numbers as they are shown."""

from collections.abc import Sequence

from reachcurve.schemas.queries import FromModel

INTERVAL = "The interval is for the expected number; one campaign's outcome varies more."


def about(value: float) -> str:
    size = abs(value)
    return f"{value:,.0f}" if size >= 999.95 else f"{value:.1f}" if size >= 1 else f"{value:.2g}"


def between(lower: float, upper: float) -> str:
    return f"{about(lower)} to {about(upper)}"


def outcome(value: float) -> str:
    """What one campaign brings is often a whole number."""
    return f"{value:,.0f}" if float(value).is_integer() else about(value)


def price(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.12g}"


def amount(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def ratio(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def duration(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 1e5 else f"{value:,.6g} {unit.removesuffix('s') if value == 1 else unit}"


def counted(count: float, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def contents(cascades: int, sources: int, events: float) -> str:
    return f"{counted(cascades, 'cascade')}, {counted(sources, 'source')}, {counted(events, 'event')}"


def some(shown: Sequence[str], count: int, separator: str) -> str:
    return separator.join([*shown, *(["..."] if count > len(shown) else [])])


def of_version(answer: FromModel) -> str:
    """An answer made with no server has no version."""
    return f" (model version {answer.model_version})" if answer.model_version else ""
