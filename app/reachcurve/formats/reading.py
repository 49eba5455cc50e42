"""What every reader shares: the options, the time unit, the warnings, and the steps from cascades to records."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from operator import itemgetter
from typing import Any

import numpy as np
from pydantic import ValidationError

from reachcurve.arrays import IndexArray
from reachcurve.batch import EPOCH_ADVICE, MOST_CASCADES, MOST_VALUES, BadCascade, CascadeBatch
from reachcurve.cascade import FIELDS
from reachcurve.context import Variety
from reachcurve.errors import InvalidInput
from reachcurve.formats.kinds import File
from reachcurve.formats.records import Records
from reachcurve.formats.times import convert, elapsed, parse_duration, parse_time
from reachcurve.limits import MAX_EVENTS, MAX_ID_BYTES, MAX_QUANTITY, MAX_SOURCES, MAX_TIME
from reachcurve.notices import Arguments, Notice, advise, placed, quote
from reachcurve.schemas.cascades import CascadeIn
from reachcurve.schemas.fields import TimeUnit, checked_id
from reachcurve.schemas.files import ReadOptions, TableFound
from reachcurve.schemas.layout import Glimpse, Layout, Remembered, RowCounts
from reachcurve.time_units import EARLIEST_EPOCH
from reachcurve.validation import invalid

Given = tuple[str, dict[str, Any]]  # a cascade's place in its file, and the fields of its `CascadeIn`
Worded = str | tuple[str, Arguments]  # a message, with its arguments if it has any

_DEFAULT_UNIT: TimeUnit = "hours"
_DATE = re.compile(r"\s*(\d{4}-|\d{8}T)")
_TIMES = [name for name, about in FIELDS.items() if about.kind == "time"]


class Findings:
    """Warnings about an upload: one for each kind, with its first place and its count."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, tuple[str, Worded]] = {}

    def add(self, code: str, place: str, worded: Worded, count: int = 1) -> None:
        self._counts[code] += count
        self._first.setdefault(code, (place, worded))

    def add_each(self, code: str, places: Sequence[str], worded: Worded) -> None:
        if places:
            self.add(code, places[0], worded, len(places))

    def notices(self) -> list[Notice]:
        notices = []
        for code, count in self._counts.items():
            place, worded = self._first[code]
            place = f"{place[:1].upper()}{place[1:]}{f' and {count - 1:,} more' if count > 1 else ''}"
            message, arguments = (worded, {}) if isinstance(worded, str) else worded
            notices.append(Notice(code, *placed(place, message, arguments | {"count": count})))
        return notices


@dataclass
class Reading:
    options: ReadOptions = field(default_factory=ReadOptions)
    dataset_unit: TimeUnit | None = None  # None until the first cascade, if there is no data set yet
    unit_assumed: bool = False
    findings: Findings = field(default_factory=Findings)
    remembered: Sequence[Remembered] = ()  # the data set's layouts, the latest first
    campaigns: File | None = None  # a second table, to join
    running: bool = False  # whether a source may be still to start, as in a forecast
    merging: bool = False  # whether other uploads may complete a week of which a table has some days
    variety: Variety = field(default_factory=Variety)
    # What reading a table found out:
    glimpse: Glimpse | None = None
    layout: Layout | None = None
    table: TableFound | None = None
    rows: RowCounts | None = None
    unit_remembered: bool = False

    @property
    def unit(self) -> TimeUnit:
        """The unit in which cascades come out."""
        return self.dataset_unit or self.options.time_unit or _DEFAULT_UNIT

    def number_unit(self, stated: TimeUnit | None = None) -> TimeUnit:
        """The unit of numbers for which the file states this one, or none. The first call settles `unit`."""
        if self.dataset_unit is None:
            known = self.options.time_unit or stated
            self.dataset_unit, self.unit_assumed = known or _DEFAULT_UNIT, known is None
        return stated or self.options.time_unit or self.dataset_unit

    def to_remember(self) -> Remembered | None:
        """As a parameter, `time_unit` holds for its upload alone: the next one is in the data set's unit."""
        if self.layout is None or self.glimpse is None:
            return None
        in_layout = self.options.layout is not None and self.options.layout.time_unit is not None
        kept = {"header_row": None, "leave_out": None} | (
            {} if in_layout or self.unit_remembered else {"time_unit": None}
        )
        return Remembered(header=self.glimpse.header, layout=self.layout.model_copy(update=kept))

    def assumption(self) -> Notice:
        cause = f"No unit was given, so times count in {self.unit}"
        return Notice("time_unit_assumed", *advise(cause, "If that is wrong, give {}.", "time_unit", unit=self.unit))

    def observed(self, parameter: str) -> datetime | None:
        text = getattr(self.options, parameter)
        try:
            return None if text is None else parse_time(text, parameter)
        except InvalidInput as error:
            plus = ". In an address, write + as %2B" if re.search(r":\d\d \d\d", text) else ""
            raise InvalidInput(f"{error}{plus}", field=parameter) from None

    def records(self, given: Iterable[Given]) -> Iterator[Records]:
        """Cascades as JSON gives them, in batches of bounded size."""
        self.observed("observed_until")
        held, size = list[Given](), 0
        for one in given:
            if len(held) == MOST_CASCADES or size >= MOST_VALUES:
                yield self.records_of(held)
                held, size = [], 0
            held.append(one)
            size += len(one[1]["events"]) + len(one[1]["sources"])
        if not held:
            example = '; one looks like {"sources": ["a"], "events": [0.5, 2]}'
            raise InvalidInput(f"the file holds no cascade{example if 'json' in (self.options.format or '') else ''}")
        yield self.records_of(held)

    def records_of(self, given: Sequence[Given]) -> Records:
        """As one batch."""
        places, cascades = list(map(itemgetter(0), given)), list(map(itemgetter(1), given))
        fields = {name: list(map(itemgetter(name), cascades)) for name in ("id", "time_unit", *FIELDS)}
        ids, units = fields.pop("id"), fields.pop("time_unit")
        self.number_unit(units[0] if units else None)
        for at in self._to_convert(fields, units):
            try:
                for name, value in self._converted(cascades[at]).items():
                    fields[name][at] = value
            except InvalidInput as error:
                raise refusal(places[at], ids[at], error) from None

        def as_given(error: BadCascade) -> object:
            value = cascades[error.index][error.name]
            return value if error.key is None else value[error.key]

        return self.checked(lambda: CascadeBatch.from_nested(fields), ids, places, as_given)

    def checked(
        self,
        make: Callable[[], CascadeBatch],
        ids: Sequence[str | None],
        places: Sequence[str],
        as_given: Callable[[BadCascade], object] | None = None,
    ) -> Records:
        """Validates a batch in the data set's unit, holds it to the limits of storage, and warns of likely slips."""

        def places_of(cascades: IndexArray) -> list[str]:
            return [places[at] for at in cascades.tolist()]

        def repeats(cascades: IndexArray) -> None:
            summed = " The values of their later ones were added to it." if batch.has("values")[cascades[0]] else ""
            message = "someone responded more than once. Only each person's first response was kept."
            self.findings.add_each("repeated_responses", places_of(cascades), message + summed)

        try:
            batch = make()
            _check_sizes(batch)
            batch = self._watched_until(batch, ids, places)
            batch = batch.checked(unit=self.unit, running=self.running, on_repeats=repeats).with_period_amounts_summed()
            _check_limits(batch, ids)
        except BadCascade as error:
            if as_given and error.name in _TIMES and FIELDS[error.name].per != "cascade" and error.key is not None:
                error = BadCascade(error.index, error.name, error.key, as_given(error), error.cause)
            raise refusal(places[error.index], ids[error.index], error) from None
        self.variety.add(*(batch.columns.get(name, ()) for name in ("context", "region")))
        late = np.unique(batch.cascade_of_event[batch["events"] >= EARLIEST_EPOCH])
        self.findings.add_each("epoch_time", places_of(late), f"an event {EPOCH_ADVICE}.")
        message = (
            "one of the cascade's own sources is among those who responded. It was kept as a response; "
            "remove it if it only marks the activation."
        )
        self.findings.add_each("source_responded", places_of(_own_responders(batch)), message)
        return Records(batch, ids, places)

    def _to_convert(self, fields: dict[str, list[Any]], units: list[TimeUnit | None]) -> Iterable[int]:
        """The cascades that may have text for a time, or another unit. Most uploads of many have none."""
        if {self.number_unit(unit) for unit in set(units)} != {self.unit}:
            return range(len(units))
        if str in set(map(type, itertools.chain.from_iterable(fields["events"]))):
            return range(len(units))
        pairs = enumerate(zip(fields["start"], fields["delays"], strict=True))
        return [at for at, (start, delays) in pairs if start is not None or delays]

    def _converted(self, cascade: dict[str, Any]) -> dict[str, Any]:
        """Its start as a date, and its times as numbers in the data set's unit."""
        unit, stored = self.number_unit(cascade["time_unit"]), self.unit
        start = None if cascade["start"] is None else parse_time(cascade["start"], "start")
        found: dict[str, Any] = {"start": start}

        def offset(time: float | str, name: str, *, or_duration: bool = False) -> float:
            if not isinstance(time, str):
                return convert(time, unit, stored)
            if or_duration and not _DATE.match(time) and time.rstrip()[-1:].isalpha():
                return parse_duration(time, stored, name)
            if start is None:
                advice = "give a number without quotes, or ISO 8601 times beside `start`"
                raise InvalidInput(f"{name} is the text {quote(time)}; {advice}", field=name)
            if (since := elapsed(start, parse_time(time, name), stored, name)) < 0:
                raise InvalidInput(f"{name} is {time}, before the start at {start.isoformat()}; check both", field=name)
            return since

        for name in _TIMES:
            given = cascade[name]
            if isinstance(given, dict):
                found[name] = {id: offset(t, f"{name}[{quote(id)}]", or_duration=True) for id, t in given.items()}
            elif isinstance(given, list) and (unit != stored or str in set(map(type, given))):
                found[name] = [offset(time, f"{name}[{at}]") for at, time in enumerate(given)]
            elif isinstance(given, float):
                found[name] = convert(given, unit, stored)
        return found

    def _watched_until(self, batch: CascadeBatch, ids: Sequence[str | None], places: Sequence[str]) -> CascadeBatch:
        """With `observed_until`, a cascade without a window gets the one that ends then."""
        if (until := self.observed("observed_until")) is None:
            return batch
        windows, starts = batch["window"].copy(), batch["start"]
        undated = np.flatnonzero(np.isnan(windows) & ~batch.has("start"))
        worded = advise("it has no start date", "so {} gave it no window.", "observed_until")
        self.findings.add_each("no_start", [places[at] for at in undated.tolist()], worded)
        for at in np.flatnonzero(np.isnan(windows) & batch.has("start")).tolist():
            try:
                windows[at] = elapsed(starts[at], until, self.unit, "observed_until")
                if windows[at] <= 0:
                    cause = f"start is {starts[at].isoformat()}, not before the end of what was observed"
                    raise InvalidInput(*advise(cause, "check both, or leave out {}", "observed_until"), field="start")
            except InvalidInput as error:
                raise refusal(places[at], ids[at], error) from None
        return replace(batch, columns={**batch.columns, "window": windows})


def validated(place: str, fields: object) -> Given:
    try:
        return place, vars(CascadeIn.model_validate(fields))
    except ValidationError as error:
        id = fields.get("id") if isinstance(fields, dict) else None
        raise refusal(place, id, invalid(error.errors(include_url=False))) from None


def refusal(place: str, id: object, error: InvalidInput) -> InvalidInput:
    """The same error, naming the cascade by its place and, unless the place does that already, by its id."""
    adds_to_it = isinstance(id, str | int) and quote(id) not in place and error.field != "id"
    by_id = f" (in cascade {quote(id)})" if adds_to_it else ""
    return InvalidInput(*placed(place, f"{error}{by_id}", error.arguments), code=error.code, field=error.field)


def _check_sizes(batch: CascadeBatch) -> None:
    for name, most in (("events", MAX_EVENTS), ("sources", MAX_SOURCES)):
        sizes = np.diff(batch.offsets(FIELDS[name].per))
        if sizes.max(initial=0) > most:
            at = int(sizes.argmax())
            raise BadCascade(at, name, None, batch.nested(name)[at], f": a cascade can have at most {most:,} {name}")


def _check_limits(batch: CascadeBatch, ids: Sequence[str | None]) -> None:
    if found := _bad_id(ids):
        raise BadCascade(found[0], "id", None, ids[found[0]], f": {found[1]}")
    batch.refuse("window", batch["window"] > MAX_TIME, f", which is out of range: the most is {MAX_TIME:.0e}")
    for name, column in batch.columns.items():
        if FIELDS[name].kind == "quantity":
            batch.refuse(name, column > MAX_QUANTITY, f": its parts add up to over {MAX_QUANTITY:.0e}")
        elif FIELDS[name].kind == "id" and (found := _bad_id(column.tolist())):
            batch.refuse(name, np.arange(len(column)) == found[0], f": {found[1]}")


def _bad_id(ids: Sequence[str | None]) -> tuple[int, ValueError] | None:
    """The first that no database would take, and why."""
    given = list(filter(None, ids))
    if "" in ids or "\0" in "".join(given) or max(map(len, given), default=0) > MAX_ID_BYTES // 4:
        for at, id in enumerate(ids):
            try:
                checked_id("." if id is None else id)
            except ValueError as error:
                return at, error
    return None


def _own_responders(batch: CascadeBatch) -> IndexArray:
    """The cascades in which a source is a responder too."""
    if not batch.named.any() or set(batch["sources"].tolist()).isdisjoint(batch["reached"].tolist()):
        return np.empty(0, np.int64)
    pairs = zip(batch.nested("sources"), batch.nested("reached"), strict=True)
    return np.flatnonzero([not set(sources).isdisjoint(reached or ()) for sources, reached in pairs])
