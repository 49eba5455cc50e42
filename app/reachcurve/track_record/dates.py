"""Cascades on the calendar: what was known of each at a date, and where the cuts lie."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import compress, islice
from typing import Any, NamedTuple

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.batch import CascadeBatch
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.model.background import seconds
from reachcurve.model.observed import watched_until
from reachcurve.notices import quote
from reachcurve.time_units import SECONDS, TimeUnit
from reachcurve.track_record.limits import MAX_CUTS

_AT_ONCE = 200  # cascades, which may be large
_ROUNDING = 1e-9  # of a cascade's age, which comes from a division


class Named(NamedTuple):
    id: str
    cascade: Cascade


Cascades = Iterable[Cascade] | Mapping[str, Cascade] | Iterable[Named]


def named(cascades: Cascades, as_given: bool = False) -> Iterator[Named]:
    """Checked, each with its id. One that has none is named by its place, from 1.

    Checking adds a person's later values to their first response, so what will be cut at a date is left `as_given`.
    """
    if not isinstance(cascades, Iterable):
        raise InvalidInput(f"cascades is a {type(cascades).__name__}; give a list of reachcurve.Cascade")
    pairs: Iterable[tuple[object, Any]] = cascades.items() if isinstance(cascades, Mapping) else enumerate(cascades, 1)
    items = (given if isinstance(given, Named) else Named(str(id), given) for id, given in pairs)
    while some := list(islice(items, _AT_ONCE)):
        batch = CascadeBatch.of([each.cascade for each in some], ids=[each.id for each in some])
        closed = replace(batch, columns={**batch.columns, "window": watched_until(batch)})
        yield from some if as_given else map(Named, (each.id for each in some), closed)


@dataclass(frozen=True)
class Clock:
    """Dates are in seconds since 1970, and a cascade's own times in `unit`."""

    unit: TimeUnit

    def __post_init__(self) -> None:
        if not isinstance(self.unit, str) or self.unit not in SECONDS:
            wanted = f"give the unit of the cascades' times: {', '.join(SECONDS)}"
            raise InvalidInput(f"time_unit is {quote(self.unit)}; {wanted}", field="time_unit")

    def age(self, cascade: Cascade, date: float) -> float:
        return (date - seconds(cascade.start)) / SECONDS[self.unit]

    def last_date(self, cascade: Cascade) -> float:
        """Until when its record shows that it was watched. Minus infinity without a start."""
        watched = cascade.window or float(np.max(cascade.events, initial=0))
        return -np.inf if cascade.start is None else seconds(cascade.start) + watched * SECONDS[self.unit]

    def known(self, cascade: Cascade, date: float) -> Cascade | None:
        """The cascade as its record stood just before that date, or None if it had no record yet.

        A response at the date itself is still to come, as in data of whole days it stands for the day that begins.
        """
        if (age := self.age(cascade, date)) <= 0:
            return None
        times = np.asarray(cascade.events, dtype=np.float64)
        window = age * (1 - _ROUNDING if cascade.counts is None else 1 + _ROUNDING)
        if cascade.window is not None and cascade.window < window:
            return cascade
        kept = times <= window
        if cascade.counts is not None:  # the period under way is unknown, which is not the same as empty
            window = float(times[kept].max(initial=0))
        delays = cascade.delays or {}
        sources = [source for source in cascade.sources if delays.get(source, 0) < window]
        if window == 0 or (len(cascade.sources) and not sources):
            return None
        return replace(
            cascade,
            sources=sources,
            events=times[kept],
            window=window,
            reached=None if cascade.reached is None else list(compress(cascade.reached, kept)),
            counts=None if cascade.counts is None else np.asarray(cascade.counts)[kept],
            values=None if cascade.values is None or not kept.any() else np.asarray(cascade.values)[kept],
            amounts=_of(sources, cascade.amounts),
            delays=_of(sources, cascade.delays),
        )

    def horizon(self, cascades: Iterable[Cascade], date: float) -> float | None:
        """For cascades as known at that date: the latest event, or the longest window that had closed by itself."""
        longest = 0.0
        for cascade in cascades:
            closed = (window := cascade.window or np.inf) < self.age(cascade, date) * (1 - 2 * _ROUNDING)
            longest = max(longest, window if closed else float(np.max(cascade.events, initial=0)))
        return longest or None


def recorded_until(
    cascades: Iterable[Named], clock: Clock, end: float | None, left_out: Counter[str]
) -> Iterator[Named]:
    """Without what lies past the date at which the records end. A cascade that ended sooner stays as it is."""
    for id, cascade in cascades:
        if end is None or cascade.start is None or clock.last_date(cascade) <= end:
            yield Named(id, cascade)
        elif (known := clock.known(cascade, end)) is not None:
            is_open = cascade.window is None and cascade.counts is None
            yield Named(id, replace(known, window=None if is_open else known.window))
        else:
            left_out["unwatched"] += 1


def _of(sources: Iterable[str], given: Mapping[str, float] | None) -> dict[str, float] | None:
    return ({source: given[source] for source in sources if source in given} or None) if given else None


def checked_date(given: object, field: str) -> float:
    if not isinstance(given, datetime):
        raise InvalidInput(f"{field} holds {quote(given)}; give a datetime", field=field)
    return seconds(given)


def shown(date: float) -> str:
    """A zone can take a start a few hours out of the years that a datetime has."""
    first, last = seconds(datetime.min), seconds(datetime.max.replace(microsecond=0))
    return datetime.fromtimestamp(min(max(date, first), last), UTC).isoformat()


def check_dated(starts_differ: bool) -> None:
    if not starts_differ:
        raise InvalidInput(
            "a backtest needs cascades of at least two dates, and these have fewer; give each cascade its `start`",
            code="needs_dates",
        )


def checked_cuts(cuts: int | Sequence[datetime]) -> int | list[float]:
    is_count = isinstance(cuts, int | np.integer) and not isinstance(cuts, bool)
    if not is_count and (isinstance(cuts, str) or not isinstance(cuts, Sequence)):
        raise InvalidInput(f"cuts is {quote(cuts)}; give their number, or a list of datetimes", field="cuts")
    if not 1 <= (count := len(cuts) if isinstance(cuts, Sequence) else int(cuts)) <= MAX_CUTS:
        message = f"{count:,} cuts were asked for; give from 1 to {MAX_CUTS}"
        raise InvalidInput(message, code="out_of_range", field="cuts")
    return sorted({checked_date(cut, "cuts") for cut in cuts}) if isinstance(cuts, Sequence) else count


def cut_dates(starts: FloatArray, cuts: int | list[float]) -> list[float]:
    """`starts` rise. A number of cuts splits the later half of them evenly, as far as equal dates allow."""
    check_dated(len(starts) > 0 and starts[0] < starts[-1])
    if isinstance(cuts, int):
        places = len(starts) * np.arange(cuts, 2 * cuts) // (2 * cuts)
        earliest = np.searchsorted(starts, starts[0], side="right")
        return [float(date) for date in np.unique(starts[np.maximum(places, earliest)])]
    for date in cuts:
        if not starts[0] < date <= starts[-1]:
            raise InvalidInput(
                f"the cut at {shown(date)} has no cascade {'before' if date <= starts[0] else 'after'} it; "
                f"give dates after {shown(starts[0])} and up to {shown(starts[-1])}",
                code="out_of_range",
                field="cuts",
            )
    return cuts
