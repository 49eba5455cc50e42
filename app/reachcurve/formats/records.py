"""From a cascade as given to the one form that is stored: offsets in the data set's unit, sorted, each person once."""

import functools
import hashlib
import itertools
import math
import re
import struct
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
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
        return len(self.events) // 8 if self.counts is None else math.fsum(unpacked(self.counts).tolist())

    @property
    def named(self) -> int:
        return len(self.reached) - self.reached.count(None) if self.reached else 0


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
        sources, window = cascade.sources, cascade.window
        offsets: list[Any] = cascade.events
        if len(sources) > 1:
            sources = list(dict.fromkeys(sources))
        unit = cascade.time_unit or self.given_unit
        reached, counts, values, amounts, delays = cascade.reached, None, None, None, None
        try:
            start = None if cascade.start is None else parse_time(cascade.start, "start")
            if unit != self.stored_unit or self.observed_until is not None:
                window = self._window(place, cascade, unit, start)
            if unit != self.stored_unit or not _all_numbers(offsets):
                offsets = self._offsets(offsets, unit, start)
            events = sorted(offsets)
            if events and (events[-1] > (window or MAX_TIME) or looks_like_epoch(events[-1])):
                self._check_latest(place, cascade, offsets, window)
            if cascade.counts is not None:
                _check_periods(cascade, offsets)
                counts, values = _packed(cascade.counts) or None, _packed(cascade.values or []) or None
            elif reached is not None or cascade.values is not None:
                events, reached, values = self._first_responses(place, cascade, offsets)
            if cascade.amounts:
                _check_in_set("amounts", cascade.amounts, sources)
                amounts = cascade.amounts
            if cascade.delays:
                _check_in_set("delays", cascade.delays, sources)
                delays = {id: self._delay(id, given, unit, start, window) for id, given in cascade.delays.items()}
        except InvalidInput as error:
            raise refusal(place, cascade.id, error) from None
        packed = _packed(events)
        digest = _digest(sources, packed, window, start, reached, counts, values, amounts, delays)
        started = start.isoformat() if start else None
        return CascadeRecord(
            place, cascade.id, sources, packed, window, started, reached, digest, counts, values, amounts, delays
        )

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

    def _offsets(self, events: list[float | str], unit: TimeUnit, start: datetime | None) -> list[float]:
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
        self, place: str, cascade: CascadeIn, events: list[float]
    ) -> tuple[list[float], list[str | None] | None, bytes | None]:
        """Events, responders and values, sorted together. Ties go by name and value, so order changes no digest."""
        _check_lengths(cascade)
        names = [name or "" for name in cascade.reached or [None] * len(events)]  # no id is empty
        values, order = list(cascade.values or ()), list(range(len(events)))
        keys: list[Sequence[Any]] = [values, names, events]
        for key in filter(None, keys):  # stable sorts, which take less memory than one of tuples
            order.sort(key=key.__getitem__)
        people = set(filter(None, names))
        if len(people) + names.count("") < len(names):
            self.findings.add("repeated_responses", place, _REPEATED_WITH_VALUES if values else None)
            order = list(_each_person_once(order, names, values))
        if not people.isdisjoint(cascade.sources):
            self.findings.add("source_responded", place)
        reached = [names[at] or None for at in order] if people or cascade.reached == [] else None
        return [events[at] for at in order], reached, _packed([values[at] for at in order]) if values else None


def _each_person_once(order: list[int], names: list[str], values: list[float]) -> Iterator[int]:
    """The events that stay. A person's later values are added to their first in `values`, so no revenue is lost."""
    first: dict[str, int] = {}
    for at in order:
        if not (name := names[at]) or first.setdefault(name, at) == at:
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


def _all_numbers(events: list[Any]) -> bool:
    try:
        sum(events)  # a quarter of the time that looking at each one's type takes
    except TypeError:
        return False
    return True


def _packed(numbers: Sequence[float]) -> bytes:
    if not all(numbers):
        numbers = [number + 0.0 for number in numbers]  # turns -0.0 into 0.0, so that both have one digest
    return _layout(len(numbers)).pack(*numbers)


@functools.lru_cache(maxsize=1024)
def _layout(n_numbers: int) -> struct.Struct:
    return struct.Struct(f"<{n_numbers}d")


def _digest(
    sources: Collection[str],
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
        zone = start.tzinfo and UTC
        instant = [(start - datetime(1970, 1, 1, tzinfo=zone)) // timedelta(microseconds=1), zone is not None]
    described: list[object] = [sorted(sources), instant, reached]
    if counts or values or amounts or delays:
        described += [bool(counts), bool(values), sorted(amounts or ()), sorted(delays or ())]
        by_source = [given[id] for given in (amounts, delays) if given for id in sorted(given)]
        events += (counts or b"") + (values or b"") + _packed(by_source)
    return hashlib.blake2b(to_json(described) + _WINDOW.pack(window or 0.0) + events, digest_size=16).digest()
