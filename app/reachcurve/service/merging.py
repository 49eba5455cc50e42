"""Joining a cascade of an upload to the stored one of its id, by their dates. docs/data.md has the rules."""

import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from reachcurve.errors import Conflict
from reachcurve.figures import duration
from reachcurve.formats.reading import Reading
from reachcurve.formats.times import elapsed, tidy
from reachcurve.notices import advise, quote
from reachcurve.service.periods import Misaligned, Period, cut_silence, is_silent, joined, with_silence
from reachcurve.time_units import SECONDS

Fields = dict[str, Any]  # of a cascade, as JSON gives them

_WHOLE_EXPORT = "Send an export that covers it from its start, or pass {}"


class Response(NamedTuple):
    time: float
    name: str | None
    value: float | None


@dataclass(frozen=True)
class _Side:
    """A cascade that begins at `begin`, with its times counted from the earlier of the two starts."""

    fields: Fields
    begin: float
    events: list[float]
    window: float | None
    onsets: dict[str, float]  # of the sources that ran

    @property
    def end(self) -> float:
        return self.window or (self.events[-1] if self.events else self.begin)

    def responses(self) -> list[Response]:
        beside = (self.fields[name] or itertools.repeat(None) for name in ("reached", "values"))
        return list(map(Response, self.events, *beside))

    def periods(self, spend: dict[str, list[float]]) -> list[Period]:
        """Spend is under its source's id in a tuple, which no field's name can be taken for."""
        columns: dict[Any, list[float]] = {
            name: self.fields[name] for name in ("counts", "values") if self.fields[name]
        }
        columns |= {(source,): amounts for source, amounts in spend.items()}
        return [
            Period(begin, end, {name: column[at] for name, column in columns.items()})
            for at, (begin, end) in enumerate(itertools.pairwise([self.begin, *self.events]))
        ]


class _Relation(NamedTuple):
    """Of the file's periods or responses to the stored ones."""

    covers: bool  # it has all that is stored
    adds: bool
    overlaps: bool
    agrees: bool  # it restates nothing


class Merge:
    """`reading` has read the whole upload, so its layout says what the file's silence means."""

    def __init__(self, reading: Reading, place: str, stored: Fields, given: Fields) -> None:
        self._reading, self._layout, self._place = reading, reading.layout or reading.options, place
        starts = [fields["start"] and datetime.fromisoformat(fields["start"]) for fields in (stored, given)]
        if starts[1] and not starts[0]:
            raise self._refusal("the stored one has no start, so its times cannot be matched to these dates", "Pass {}")
        if all(starts) and (starts[0].tzinfo is None) != (starts[1].tzinfo is None):
            raise self._refusal("only one of the two starts has a time zone", "Write them alike, or pass {}")
        self._start = min(filter(None, starts), default=None)
        self._old, self._new = self._side(stored, starts[0]), self._side(given, starts[1])

    def result(self) -> Fields:
        """As an upload would give it. Any field that the file lacks stays."""
        old, new = self._old.fields, self._new.fields
        if old["events"] and new["events"] and bool(old["counts"]) != bool(new["counts"]):
            raise self._refusal("one has counts, and the other single responses", "Pass {}")
        merged = old | {name: value for name, value in new.items() if value is not None}
        merged |= self._periods() if old["counts"] or new["counts"] else self._responses()
        return merged | {
            "sources": list(dict.fromkeys([*old["sources"], *new["sources"]])),
            "context": (old["context"] or {}) | (new["context"] or {}),
            "start": self._start and self._start.isoformat(),
            "window": self._window(merged["events"]),
            "time_unit": None,
        }

    def _side(self, fields: Fields, start: datetime | None) -> _Side:
        origin, unit = self._start, self._reading.unit

        def moved(time: float) -> float:
            """By way of its date, which gives the very number that a file with the earlier start would have."""
            if start is None or origin is None or start == origin:
                return time
            try:
                return elapsed(origin, start + timedelta(seconds=time * SECONDS[unit]), unit, "start")
            except OverflowError:
                raise self._refusal("one of its times lies past the year 9999", "Pass {}") from None

        amounts, delays = fields["amounts"] or {}, fields["delays"] or {}
        onsets = {source: moved(delays.get(source, 0)) for source in fields["sources"] if amounts.get(source) != 0}
        window = fields["window"] and moved(fields["window"])
        return _Side(fields, moved(0), list(map(moved, fields["events"])), window, onsets)

    def _periods(self) -> Fields:
        old, new = self._old, self._new
        stored_spend, given_spend = self._spend_by_period(old), self._spend_by_period(new)
        if given_spend is not None:  # a source that is listed with no spend had none in this time
            idle = set(new.fields["sources"]).intersection(old.fields["amounts"] or ())
            given_spend = dict.fromkeys(idle, [0.0] * len(new.events)) | given_spend
        stored = old.periods(stored_spend or {})
        given = self._without_padding(cut_silence(new.periods(given_spend or {}), stored))
        relation = _relation(stored, [period for period in given if period.figures])
        try:
            periods = self._joined(stored, given)
        except Misaligned as error:
            span = f"from {self._when(error.begin)} to {self._when(error.end)}"
            raise self._refusal(f"its periods {span} are not the stored ones, and do not add up to them") from None
        if periods[0].begin > 0:
            raise self._refusal(f"nothing says what came before {self._when(periods[0].begin)}")
        found: Fields = {"events": [period.end for period in periods], "reached": None}
        found |= {name: self._whole([period.figures.get(name) for period in periods]) for name in ("counts", "values")}
        found["delays"] = self._delays(relation)
        by_period = given_spend is not None and (stored_spend is not None or relation.covers)
        if not by_period:
            return found | self._total_spend(relation, same_periods=found["events"] == old.events)
        sources = {**(stored_spend or {}), **(given_spend or {})}
        spend = {source: [period.figures.get((source,), 0.0) for period in periods] for source in sources}
        amounts = (old.fields["amounts"] or {}) | {source: self._total(source, own) for source, own in spend.items()}
        return found | {"period_amounts": spend or None, "amounts": amounts or None}

    def _spend_by_period(self, side: _Side) -> dict[str, list[float]] | None:
        """None if it is not known."""
        fields = side.fields
        if fields["period_amounts"] is not None:
            return dict(fields["period_amounts"])
        if self._has_budgets() or (fields["amounts"] and len(side.events) > 1):
            return None
        if not fields["amounts"]:  # a column of spend that holds only zeros gives no amounts
            return {} if side is self._new and self._layout.amounts() else None
        return {source: [amount] for source, amount in fields["amounts"].items()} if side.events else None

    def _has_budgets(self) -> bool:
        """Whether the file's spend is that of whole campaigns, whichever of their days it holds."""
        layout = self._layout
        repeated = not set(layout.amounts()).isdisjoint(layout.repeated_totals or ())
        return repeated or bool(self._reading.options.campaigns_sheet or self._reading.campaigns)

    def _without_padding(self, periods: list[Period]) -> list[Period]:
        """Zeros that only fill a table's rows up to a stated start or end say nothing of what is stored there."""
        layout, old = self._layout, self._old
        if layout.missing_days != "zero" or not old.events:
            return periods
        said = [period for period in periods if not is_silent(period)] or [Period(math.inf, -math.inf, {})]
        first = said[0].begin if layout.start_column != layout.time_column else -math.inf
        last = said[-1].end if layout.window_column or layout.end_column else math.inf
        return [
            period._replace(figures={})
            if (period.end <= first or period.begin >= last) and old.begin <= period.begin < old.events[-1]
            else period
            for period in periods
        ]

    def _joined(self, stored: list[Period], given: list[Period]) -> list[Period]:
        if not stored or not given:
            return stored or given
        if stored[-1].end < given[0].begin:
            stored = self._bridged(stored, self._old, given[0].begin)
        elif given[-1].end < stored[0].begin:
            given = self._bridged(given, self._new, stored[0].begin)
        return joined(stored, given)

    def _bridged(self, periods: list[Period], side: _Side, until: float) -> list[Period]:
        if side.end < until:
            span = f"from {self._when(side.end)} to {self._when(until)}"
            if self._layout.missing_days != "zero":
                advice = "Send an export that covers that time first, or pass {} if nothing came then"
                raise self._refusal(f"neither it nor the stored one says what came {span}", advice, "missing_days=zero")
            message = f"neither it nor the stored one has rows {span}, so nothing is taken to have come then."
            self._reading.findings.add("gap_filled", self._place, message)
        return with_silence(periods, until)

    def _responses(self) -> Fields:
        old, new = self._old, self._new
        responses, offered = old.responses(), new.responses()
        n_stored, met, restated = len(responses), 0, False
        for response, at in _matches(responses, offered, nameless=new.fields["reached"] is None):
            if at is None:
                responses.append(response)
                continue
            stored = responses[at]
            # A stored response without a name, among others that have one, may be of someone who was erased.
            name = stored.name if old.fields["reached"] else response.name
            value = stored.value if response.value is None else response.value
            if stored.name and new.end < old.end:  # the stored value may hold their later responses too
                value = max(value or 0, stored.value or 0) if value is not None else None
            responses[at] = Response(response.time, name, value)
            if response.time != stored.time:
                responses[at] = Response(min(response.time, stored.time), name, self._value_of_both(stored, response))
            met += response.time == stored.time
            restated |= responses[at].value != stored.value
        relation = _Relation(met == n_stored and new.end >= old.end, len(responses) > n_stored, met > 0, not restated)
        responses.sort(key=lambda response: response.time)
        named = old.fields["reached"] is not None or new.fields["reached"] is not None
        return {
            "events": [response.time for response in responses],
            "reached": [response.name for response in responses] if named else None,
            "values": self._whole([response.value for response in responses]),
            "delays": self._delays(relation),
        } | self._total_spend(relation, same_periods=False)

    def _value_of_both(self, stored: Response, given: Response) -> float | None:
        """A person's first response in a file holds the value of all of theirs there, so the files' spans decide."""
        if stored.value is None or given.value is None:
            return stored.value if stored.time < given.time else given.value
        pairs = sorted([(stored, self._old), (given, self._new)], key=lambda pair: pair[0].time)
        (first, earlier), (second, later) = pairs
        if later.end <= earlier.end or not second.value:
            return first.value
        if second.time > earlier.end and (later.window or second.time < later.end or later is self._old):
            return tidy((first.value or 0) + second.value)
        raise self._refusal(f"{quote(given.name)} responded more than once, and a part of their value may be in both")

    def _whole(self, column: Sequence[float | None]) -> list[float] | None:
        known = [figure for figure in column if figure is not None]
        if known and len(known) < len(column):
            raise self._refusal("only some of its responses would have a value", "Export the values too, or pass {}")
        return known or None

    def _total(self, source: str, spend: list[float]) -> float:
        """A total that was given stays as it is, to its last digit."""
        for fields in (self._new.fields, self._old.fields):
            if (fields["period_amounts"] or {}).get(source) == spend:
                return float(fields["amounts"][source])
        return tidy(math.fsum(spend))

    def _total_spend(self, relation: _Relation, same_periods: bool) -> Fields:
        """Where a side has only each source's total."""
        old, new = self._old.fields, self._new.fields
        stored, given = old["amounts"] or {}, new["amounts"] or {}
        unchanged = {"amounts": old["amounts"], "period_amounts": old["period_amounts"] if same_periods else None}
        if not given:
            if old["period_amounts"] and relation.adds:
                raise self._refusal("it has no spend for its new periods", "Export the spend too, or pass {}")
            return unchanged
        if given.items() <= stored.items() and (relation.overlaps or not old["counts"]):
            return unchanged
        if relation.covers or self._has_budgets():
            return {"amounts": stored | given, "period_amounts": None}
        if stored and not relation.overlaps and relation.adds:
            sums = {source: tidy(stored.get(source, 0) + amount) for source, amount in given.items()}
            return {"amounts": stored | sums, "period_amounts": None}
        if not relation.adds and relation.agrees and all(stored.get(id, -1) >= spent for id, spent in given.items()):
            return unchanged
        raise self._refusal("its spend is not known for each period, so a part of it cannot be added or restated")

    def _delays(self, relation: _Relation) -> dict[str, float] | None:
        old, new = self._old, self._new
        stated = self._layout.delay_column or new.fields["delays"]
        if stated and relation.covers:
            onsets = old.onsets | new.onsets
        elif stated or old.fields["delays"]:
            both = old.onsets | new.onsets
            onsets = {id: min(side.onsets.get(id, math.inf) for side in (old, new)) for id in both}
        else:
            return None
        said = (old.fields["delays"] or {}) | (new.fields["delays"] or {})
        return {source: onset for source, onset in onsets.items() if onset or said.get(source) == 0} or None

    def _window(self, events: list[float]) -> float | None:
        window = max(self._old.window or 0, self._new.window or 0)
        return window if window and window >= max(events, default=0) else None

    def _when(self, time: float) -> str:
        unit = self._reading.unit
        if self._start is None:
            return duration(time, unit)
        return (self._start + timedelta(seconds=round(time * SECONDS[unit]))).isoformat().replace("T00:00:00", "")

    def _refusal(self, cause: str, advice: str = _WHOLE_EXPORT, term: str = "on_conflict=replace") -> Conflict:
        return Conflict(*advise(f"{self._place} cannot be merged: {cause}", advice, term), code="cannot_merge")


def _relation(stored: list[Period], given: list[Period]) -> _Relation:
    if not stored or not given:
        return _Relation(covers=not stored, adds=bool(given), overlaps=False, agrees=True)
    (begin, end), (first, last) = ((run[0].begin, run[-1].end) for run in (stored, given))
    counts = {(period.begin, period.end): period.figures["counts"] for period in stored}
    return _Relation(
        covers=first <= begin and last >= end,
        adds=first < begin or last > end,
        overlaps=first < end and last > begin,
        agrees=all(counts.get((one.begin, one.end), one.figures["counts"]) == one.figures["counts"] for one in given),
    )


def _matches(stored: list[Response], given: list[Response], nameless: bool) -> list[tuple[Response, int | None]]:
    """Each given response, with the place of the stored one that it is: by its name, or else by its time."""
    people = {response.name: at for at, response in enumerate(stored) if response.name is not None}
    found = [people.get(response.name) if response.name is not None else None for response in given]
    free = [at for at, response in enumerate(stored) if nameless or response.name is None]
    for key in (lambda response: (response.time, response.value), lambda response: response.time):
        taken, waiting = set(found), defaultdict(list)
        for at in reversed(free):
            if at not in taken:
                waiting[key(stored[at])].append(at)
        for index, response in enumerate(given):
            if found[index] is None and waiting.get(key(response)):
                found[index] = waiting[key(response)].pop()
    return list(zip(given, found, strict=True))
