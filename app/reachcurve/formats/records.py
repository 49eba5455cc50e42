"""From a cascade as given to the one form that is stored: offsets in the data set's unit, sorted, each person once."""

import hashlib
import struct
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, cast

from pydantic_core import to_json

from reachcurve.errors import InvalidInput
from reachcurve.formats.times import convert, elapsed, looks_like_epoch, parse_time
from reachcurve.limits import MAX_TIME
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import TimeUnit

_EPOCH_ADVICE = "looks like an epoch time. Give offsets from the cascade's start, or ISO 8601 times beside `start`"
_WARNINGS = {
    "epoch_time": f"an event {_EPOCH_ADVICE}.",
    "repeated_responses": "`reached` names someone more than once. Only each person's first response was kept.",
    "source_responded": "`reached` names one of the cascade's own sources. It was kept as a response; "
    "remove it if it only marks the activation.",
    "repeated_id": "its id came earlier in this upload with other content. The later one was kept.",
    "no_start": "it has no start date, so observed_until gave it no window.",
}


class CascadeRecord(NamedTuple):
    place: str  # in the upload, for messages
    id: str | None
    sources: list[str]
    events: bytes  # little-endian float64
    window: float | None
    start: str | None
    reached: list[str] | None
    digest: bytes  # of all but the id; stored, so its recipe can never change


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


@dataclass(frozen=True)
class Normaliser:
    given_unit: TimeUnit
    stored_unit: TimeUnit
    observed_until: datetime | None
    findings: Findings

    def record(self, place: str, cascade: CascadeIn) -> CascadeRecord:
        if (plain := self._plain_record(place, cascade)) is not None:
            return plain
        try:
            start = None if cascade.start is None else parse_time(cascade.start, "start")
            window = self._window(cascade, start)
            events = self._offsets(cascade, start)
            self._check_latest(place, cascade, events, window)
            events, reached = self._first_responses(place, cascade, events)
        except InvalidInput as error:
            raise InvalidInput(f"{place}: {error}") from None
        if window is None and self.observed_until is not None:
            self.findings.add("no_start", place)
        sources = list(dict.fromkeys(cascade.sources))
        packed = struct.pack(f"<{len(events)}d", *events)
        digest = _digest(sources, packed, window, start, reached)
        started = start.isoformat() if start else None
        return CascadeRecord(place, cascade.id, sources, packed, window, started, reached, digest)

    def _plain_record(self, place: str, cascade: CascadeIn) -> CascadeRecord | None:
        """The same record, several times sooner, for numbers in the stored unit that need no remark."""
        if cascade.start is not None or cascade.reached is not None or self.observed_until is not None:
            return None
        if (cascade.time_unit or self.given_unit) != self.stored_unit:
            return None
        window, events = cascade.window, cast(list[float], cascade.events)
        try:
            events = sorted(events)
            if events and (events[-1] > (window or MAX_TIME) or looks_like_epoch(events[-1])):
                return None
        except TypeError:  # text among the events
            return None
        if events and events[0] == 0:
            events = [event + 0.0 for event in events]
        sources = cascade.sources if len(cascade.sources) == 1 else list(dict.fromkeys(cascade.sources))
        packed = struct.pack(f"<{len(events)}d", *events)
        digest = _digest(sources, packed, window, None, None)
        return CascadeRecord(place, cascade.id, sources, packed, window, None, None, digest)

    def _window(self, cascade: CascadeIn, start: datetime | None) -> float | None:
        if cascade.window is not None:
            window = convert(cascade.window, cascade.time_unit or self.given_unit, self.stored_unit)
            if not 0 < window <= MAX_TIME:
                raise InvalidInput(f"window is {cascade.window:g}, which is out of range in {self.stored_unit}")
            return window
        if start is None or self.observed_until is None:
            return None
        window = elapsed(start, self.observed_until, self.stored_unit, "observed_until")
        if window <= 0:
            raise InvalidInput(f"start is {cascade.start}, not before observed_until; check both, or leave it out")
        return window

    def _offsets(self, cascade: CascadeIn, start: datetime | None) -> list[float]:
        given, stored = cascade.time_unit or self.given_unit, self.stored_unit
        return [  # adding 0.0 turns -0.0 into 0.0
            self._since(start, event, index) if isinstance(event, str) else convert(event, given, stored) + 0.0
            for index, event in enumerate(cascade.events)
        ]

    def _since(self, start: datetime | None, event: str, index: int) -> float:
        place = f"events[{index}]"
        if start is None:
            raise InvalidInput(
                f"{place} is the text {quote(event)}; give a number without quotes, or ISO 8601 times beside `start`"
            )
        offset = elapsed(start, parse_time(event, place), self.stored_unit, place)
        if offset < 0:
            raise InvalidInput(f"{place} is {event}, before the start at {start.isoformat()}; check both")
        return offset

    def _check_latest(self, place: str, cascade: CascadeIn, events: list[float], window: float | None) -> None:
        if not events:
            return
        latest = max(events)
        index = events.index(latest)
        given = cascade.events[index]
        epoch = isinstance(given, float) and looks_like_epoch(given)
        if latest > (window or MAX_TIME):
            shown = given if isinstance(given, str) else f"{given:.15g}"
            end = f"the window of {window:g}" if window else f"the limit of {MAX_TIME:.0e}"
            advice = f"It {_EPOCH_ADVICE}" if epoch else "Widen `window` or `observed_until`, or drop the event"
            raise InvalidInput(f"events[{index}] is {shown}, past {end} {self.stored_unit}. {advice}")
        if epoch:
            self.findings.add("epoch_time", place)

    def _first_responses(
        self, place: str, cascade: CascadeIn, events: list[float]
    ) -> tuple[list[float], list[str] | None]:
        if cascade.reached is None:
            return sorted(events), None
        if len(cascade.reached) != len(events):
            raise InvalidInput(
                f"reached has {len(cascade.reached):,} ids for {len(events):,} events; give one id for each event"
            )
        first: dict[str, float] = {}
        for time, person in sorted(zip(events, cascade.reached, strict=True)):
            first.setdefault(person, time)
        if len(first) < len(events):
            self.findings.add("repeated_responses", place)
        if not first.keys().isdisjoint(cascade.sources):
            self.findings.add("source_responded", place)
        return list(first.values()), list(first)


def _digest(
    sources: list[str], events: bytes, window: float | None, start: datetime | None, reached: list[str] | None
) -> bytes:
    instant = None
    if start is not None:  # one instant in two zones is the same start
        zone = start.tzinfo and UTC
        instant = [(start - datetime(1970, 1, 1, tzinfo=zone)) // timedelta(microseconds=1), zone is not None]
    described = to_json([sorted(sources), instant, reached]) + struct.pack("<d", window or 0.0)
    return hashlib.blake2b(described + events, digest_size=16).digest()
