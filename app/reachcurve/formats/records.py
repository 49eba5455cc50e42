"""From a cascade as given to the one form that is stored: offsets in the data set's unit, sorted, each person once."""

import functools
import hashlib
import itertools
import math
import operator
import re
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from pydantic_core import to_json

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import convert, elapsed, looks_like_epoch, parse_duration, parse_time
from reachcurve.limits import MAX_QUANTITY, MAX_TIME
from reachcurve.notices import Notice, quote, quote_some
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import TimeUnit

_EPOCH_ADVICE = "looks like an epoch time. Give offsets from the cascade's start, or ISO 8601 times beside `start`"
_WINDOW = struct.Struct("<d")
_EMPTY_HASH = hashlib.blake2b(digest_size=16)  # a copy is quicker to make than a new one
_NAIVE_1970, _UTC_1970, _MICROSECOND = datetime(1970, 1, 1), datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
# All at once from a model's dict: as its attributes they take three times as long.
_FIELDS = operator.itemgetter(
    "id", "sources", "events", "window", "start", "reached", "counts", "values", "amounts", "delays", "time_unit"
)
_DATE = re.compile(r"\s*(\d{4}-|\d{8}T)")
_WARNINGS = {
    "epoch_time": f"an event {_EPOCH_ADVICE}.",
    "repeated_responses": "`reached` names someone more than once. Only each person's first response was kept.",
    "source_responded": "`reached` names one of the cascade's own sources. It was kept as a response; "
    "remove it if it only marks the activation.",
    "repeated_id": "its id came earlier in this upload with other content. The later one was kept.",
    "no_start": "it has no start date, so observed_until gave it no window.",
}
_REPEATED_WITH_VALUES = f"{_WARNINGS['repeated_responses']} The values of their later ones were added to it."


class CascadeRecord(NamedTuple):
    place: str  # in the upload, for messages
    id: str | None
    sources: list[str]
    events: bytes  # little-endian float64, as are counts and values
    window: float | None
    start: str | None
    reached: list[str | None] | None
    digest: bytes  # of all but the id; stored, so its recipe can never change
    counts: bytes | None = None
    values: bytes | None = None
    amounts: dict[str, float] | None = None
    delays: dict[str, float] | None = None

    @property
    def responses(self) -> float:
        n_events = len(self.events) // 8
        return n_events if self.counts is None else math.fsum(_layout(n_events).unpack(self.counts))

    @property
    def named(self) -> int:
        return len(self.reached) - self.reached.count(None) if self.reached else 0


# As CascadeRecord._make, in half the time.
as_record: Callable[[Iterable[Any]], CascadeRecord] = functools.partial(tuple.__new__, CascadeRecord)


def unpacked(numbers: bytes) -> FloatArray:
    return np.frombuffer(numbers, "<f8")


def as_cascade(record: CascadeRecord) -> Cascade:
    return Cascade(
        record.sources,
        unpacked(record.events),
        record.window,
        record.reached,
        None if record.start is None else datetime.fromisoformat(record.start),
        None if record.counts is None else unpacked(record.counts),
        None if record.values is None else unpacked(record.values),
        record.amounts,
        record.delays,
    )


def as_given(record: CascadeRecord) -> dict[str, Any]:
    """The fields of an upload that gives this record."""
    packed = {"events": record.events, "counts": record.counts, "values": record.values}
    fields = {
        name: getattr(record, name) for name in ("id", "sources", "window", "start", "reached", "amounts", "delays")
    }
    return fields | {name: None if numbers is None else unpacked(numbers).tolist() for name, numbers in packed.items()}


def refusal(place: str, id: object, error: InvalidInput) -> InvalidInput:
    """The same error, naming the cascade by its place and, unless the place does that already, by its id."""
    adds_to_it = isinstance(id, str | int) and quote(id) not in place and error.field != "id"
    by_id = f" (in cascade {quote(id)})" if adds_to_it else ""
    return InvalidInput(f"{place}: {error}{by_id}", code=error.code, field=error.field)


@dataclass
class Findings:
    """Warnings about an upload: one for each kind, with its first place and its count."""

    _counts: Counter[str] = field(default_factory=Counter)
    _first: dict[str, tuple[str, str]] = field(default_factory=dict)

    def add(self, code: str, place: str, message: str | None = None) -> None:
        self._counts[code] += 1
        self._first.setdefault(code, (place, message or _WARNINGS[code]))

    def notices(self) -> list[Notice]:
        notices = []
        for code, count in self._counts.items():
            others = f" and {count - 1:,} more" if count > 1 else ""
            place, message = self._first[code]
            notices.append(Notice(code, f"{place[:1].upper()}{place[1:]}{others}: {message}"))
        return notices


@dataclass(frozen=True, slots=True)
class Normaliser:
    given_unit: TimeUnit
    stored_unit: TimeUnit
    observed_until: datetime | None
    findings: Findings

    def record(self, place: str, cascade: CascadeIn) -> CascadeRecord:
        """Each step runs only for a cascade that has its field, which keeps large uploads of plain ones quick."""
        id, sources, offsets, window, start, reached, counts, values, amounts, delays, unit = _FIELDS(cascade.__dict__)
        unit = unit or self.given_unit
        if len(sources) > 1:
            sources = list(dict.fromkeys(sources))
        try:
            if start is not None:
                start = parse_time(start, "start")
            if unit != self.stored_unit or self.observed_until is not None:
                window = self._window(place, cascade, unit, start)
            if unit != self.stored_unit or (events := _sorted_numbers(offsets)) is None:
                events = sorted(offsets := self._offsets(offsets, unit, start))
            if events and (events[-1] > (window or MAX_TIME) or looks_like_epoch(events[-1])):
                self._check_latest(place, cascade, offsets, window)
            if counts is not None:
                _check_periods(cascade, offsets)
            elif reached is not None or values is not None:
                events, reached, values = self._first_responses(place, cascade, offsets, events)
            if amounts:
                _check_in_set("amounts", amounts, sources)
            if delays:
                _check_in_set("delays", delays, sources)
                delays = {source: self._delay(source, given, unit, start, window) for source, given in delays.items()}
        except InvalidInput as error:
            raise refusal(place, id, error) from None
        packed, amounts, delays = _packed(events), amounts or None, delays or None
        counts, values = _packed(counts) if counts else None, _packed(values) if values else None
        digest = _digest(sources, packed, window, start, reached, counts, values, amounts, delays)
        start = start and start.isoformat()
        return as_record((place, id, sources, packed, window, start, reached, digest, counts, values, amounts, delays))

    def _window(self, place: str, cascade: CascadeIn, unit: TimeUnit, start: datetime | None) -> float | None:
        if cascade.window is not None:
            window = convert(cascade.window, unit, self.stored_unit)
            if not 0 < window <= MAX_TIME:
                message = f"window is {cascade.window:g}, which is out of range in {self.stored_unit}"
                raise InvalidInput(message, field="window")
            return window
        if self.observed_until is None:
            return None
        if start is None:
            self.findings.add("no_start", place)
            return None
        window = elapsed(start, self.observed_until, self.stored_unit, "observed_until")
        if window <= 0:
            message = f"start is {cascade.start}, not before observed_until; check both, or leave it out"
            raise InvalidInput(message, field="start")
        return window

    def _offsets(self, events: Sequence[float | str], unit: TimeUnit, start: datetime | None) -> list[float]:
        return [
            self._since(start, event, f"events[{index}]")
            if isinstance(event, str)
            else convert(event, unit, self.stored_unit)
            for index, event in enumerate(events)
        ]

    def _since(self, start: datetime | None, time: str, name: str) -> float:
        if start is None:
            raise InvalidInput(
                f"{name} is the text {quote(time)}; give a number without quotes, or ISO 8601 times beside `start`",
                field=name,
            )
        offset = elapsed(start, parse_time(time, name), self.stored_unit, name)
        if offset < 0:
            raise InvalidInput(f"{name} is {time}, before the start at {start.isoformat()}; check both", field=name)
        return offset

    def _check_latest(self, place: str, cascade: CascadeIn, events: list[float], window: float | None) -> None:
        latest = max(events)
        index = events.index(latest)
        given, name = cascade.events[index], f"events[{index}]"
        epoch = isinstance(given, float) and looks_like_epoch(given)
        if latest > (window or MAX_TIME):
            advice = f"It {_EPOCH_ADVICE}" if epoch else "Widen `window` or `observed_until`, or drop the event"
            raise InvalidInput(f"{name} is {_shown(given)}, past {self._end(window)}. {advice}", field=name)
        if epoch:
            self.findings.add("epoch_time", place)

    def _delay(
        self, source: str, given: float | str, unit: TimeUnit, start: datetime | None, window: float | None
    ) -> float:
        name = f"delays[{quote(source)}]"
        if not isinstance(given, str):
            delay = convert(given, unit, self.stored_unit)
        elif _DATE.match(given) or not given.rstrip()[-1:].isalpha():  # a number in quotes is refused here too
            delay = self._since(start, given, name)
        else:
            delay = parse_duration(given, self.stored_unit, name)
        if delay > (window or MAX_TIME):
            advice = "A delay counts from the cascade's start; check it, or widen `window`"
            raise InvalidInput(f"{name} is {_shown(given)}, past {self._end(window)}. {advice}", field="delays")
        return delay

    def _end(self, window: float | None) -> str:
        return f"{f'the window of {window:g}' if window else f'the limit of {MAX_TIME:.0e}'} {self.stored_unit}"

    def _first_responses(
        self, place: str, cascade: CascadeIn, offsets: list[float], events: list[float]
    ) -> tuple[list[float], list[str | None] | None, list[float]]:
        """Responders and values in the order of `events`, which are `offsets` sorted."""
        _check_lengths(cascade)
        reached, values = cascade.reached, list(cascade.values or ())
        if not _rising(offsets):
            order = list(range(len(offsets)))
            # Ties go by name and value, so order changes no digest. Stable sorts take less memory than one of tuples.
            keys: list[Sequence[Any]] = [] if _rising(events) else [values, [name or "" for name in reached or ()]]
            for key in filter(None, [*keys, offsets]):
                order.sort(key=key.__getitem__)
            reached, values = reached and [reached[at] for at in order], values and [values[at] for at in order]
        if not reached:
            return events, reached, values
        people = set(filter(None, reached))  # no id is empty
        if len(people) < len(reached) and len(people) + reached.count(None) < len(reached):
            self.findings.add("repeated_responses", place, _REPEATED_WITH_VALUES if values else None)
            kept = list(_each_person_once(reached, values))
            events, reached = [events[at] for at in kept], [reached[at] for at in kept]
            values = values and [values[at] for at in kept]
        if not people.isdisjoint(cascade.sources):
            self.findings.add("source_responded", place)
        return events, reached if people else None, values


def _each_person_once(reached: list[str | None], values: list[float]) -> Iterator[int]:
    """The events that stay. A person's later values are added to their first in `values`, so no revenue is lost."""
    first: dict[str, int] = {}
    for at, name in enumerate(reached):
        if name is None or first.setdefault(name, at) == at:
            yield at
        elif values:
            values[first[name]] += values[at]
            if values[first[name]] > MAX_QUANTITY:
                raise InvalidInput(f"the values of {quote(name)} add up to over {MAX_QUANTITY:.0e}", field="values")


def _check_lengths(cascade: CascadeIn) -> None:
    for name, noun in (("reached", "id"), ("counts", "number"), ("values", "number")):
        if (given := getattr(cascade, name)) is not None and len(given) != len(cascade.events):
            raise InvalidInput(
                f"{name} has {len(given):,} {noun}s for {len(cascade.events):,} events; give one {noun} for each event",
                field=name,
            )


def _check_periods(cascade: CascadeIn, ends: list[float]) -> None:
    if cascade.reached is not None:
        raise InvalidInput(
            f"it has both `counts` and `reached` ({quote(cascade.reached)}). A period's count has no single responder; "
            "give one of the two",
            field="counts",
        )
    _check_lengths(cascade)
    for index, (before, end) in enumerate(itertools.pairwise([0.0, *ends])):
        if end <= before:
            earlier = f"events[{index - 1}], which is {_shown(cascade.events[index - 1])}" if index else "the start"
            raise InvalidInput(
                f"events[{index}] is {_shown(cascade.events[index])}, not after {earlier}. With `counts` each event "
                "is the end of a period, so they must rise from above 0: the first day ends at 1",
                field=f"events[{index}]",
            )


def _check_in_set(name: str, given: Mapping[str, float | str], sources: list[str]) -> None:
    if strangers := given.keys() - sources:
        source = min(strangers)
        known = f"the cascade's sources, {quote_some(sources)}" if sources else "the sources: a control has none"
        raise InvalidInput(
            f"{name}[{quote(source)}] is {_shown(given[source])}, but {quote(source)} is not among {known}. "
            "Add it to `sources`, or remove it here",
            field=name,
        )


def _shown(given: float | str) -> str:
    return given if isinstance(given, str) else f"{given:.15g}"


def _sorted_numbers(events: list[Any]) -> list[float] | None:
    """None if there is text among them. Sorting tells that without a look at each one's type."""
    try:
        return None if events and type(events[0]) is str else sorted(events)
    except TypeError:
        return None


def _rising(numbers: list[float]) -> bool:
    return all(map(operator.lt, numbers, numbers[1:]))


def _packed(numbers: Sequence[float]) -> bytes:
    if not all(numbers):
        numbers = [number + 0.0 for number in numbers]  # turns -0.0 into 0.0, so that both have one digest
    return _layout(len(numbers)).pack(*numbers)


@functools.lru_cache(maxsize=1024)
def _layout(n_numbers: int) -> struct.Struct:
    return struct.Struct(f"<{n_numbers}d")


def _digest(
    sources: list[str],
    events: bytes,
    window: float | None,
    start: datetime | None,
    reached: list[str | None] | None,
    counts: bytes | None,
    values: bytes | None,
    amounts: Mapping[str, float] | None,
    delays: Mapping[str, float] | None,
) -> bytes:
    """The last four fields enter only where a cascade has one, so that digests stored without them stay right."""
    instant = None
    if start is not None:  # one instant in two zones is the same start
        zoned = start.tzinfo is not None
        instant = [(start - (_UTC_1970 if zoned else _NAIVE_1970)) // _MICROSECOND, zoned]
    described: list[object] = [sorted(sources), instant, reached]
    if counts or values or amounts or delays:
        described += [bool(counts), bool(values), sorted(amounts or ()), sorted(delays or ())]
        by_source = [given[id] for given in (amounts, delays) if given for id in sorted(given)]
        events += (counts or b"") + (values or b"") + _packed(by_source)
    hashed = _EMPTY_HASH.copy()
    hashed.update(to_json(described) + _WINDOW.pack(window or 0.0) + events)
    return hashed.digest()
