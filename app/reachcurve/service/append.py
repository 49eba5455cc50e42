"""New responses for a stored cascade. The longer cascade is a new row, so earlier revisions keep the shorter one."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import to_json

from reachcurve.errors import Conflict, InvalidInput
from reachcurve.figures import number
from reachcurve.formats.reading import Findings, Reading, validated
from reachcurve.formats.times import convert, tidy
from reachcurve.limits import MAX_LINE_BYTES, MIB
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.cascades import Addition, AppendResult
from reachcurve.service import idempotency
from reachcurve.service.lookup import existing_dataset, no_such_cascade
from reachcurve.service.revision import Revision
from reachcurve.storage import cascades
from reachcurve.storage.database import Database

Fields = dict[str, Any]  # of a cascade, as an upload gives them

_BESIDE_EVENTS = ("reached", "counts", "values")
_REPLACE = "To change what is stored, merge or replace the cascade"


class _Event(NamedTuple):
    time: float
    name: str | None
    responses: float | None  # of its period, where the cascade has counts
    value: float | None


def append(
    database: Database, name: str, id: str, addition: Addition, reading: Reading, key: str | None
) -> AppendResult:
    """With a key, every response is new. Without one, a response that is stored already is taken for a repeat."""
    place = f"cascade {quote(id)}"
    later_fields = {name for name in ("amounts", "period_amounts", "after") if getattr(addition, name) is None}
    body = addition.model_dump(exclude=later_fields)  # so that a key that an earlier release stored still matches
    asked = to_json(["append", id, body, reading.options.time_unit, reading.options.observed_until])
    fingerprint = hashlib.blake2b(asked, digest_size=16).digest()
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        if first := idempotency.first_answer(connection, dataset.id, key, fingerprint, AppendResult):
            return first
        if (row := cascades.find(connection, dataset.id, id)) is None:
            raise no_such_cascade(name, id)
        (stored,), reading.dataset_unit = row.fields(), dataset.time_unit
        _check_state(place, stored, addition, reading)
        fields = {name: value for name, value in addition if name != "after"}
        spenders = [*(addition.amounts or ()), *(fields["period_amounts"] or ())]
        fields |= {"id": id, "sources": [*stored["sources"], *spenders], "start": stored["start"]}
        (given,) = reading.records_of([validated(place, fields)]).fields()
        new, repeats = _new_events(place, stored, given, all_new=key is not None, findings=reading.findings)
        if addition.after is None:
            _check_nothing_skipped(place, stored, new)
        whole = Reading(dataset_unit=dataset.time_unit)
        joined = _joined(place, stored | _spend(place, stored, given, new), new, _window(place, stored, given))
        longer = whole.records_of([validated(place, joined)])
        if longer.digests[0] != row.stored_digests[0]:
            revision = Revision(connection, dataset)
            revision.store([longer], "replace", whole)
            revision.finish()
        # Of the whole cascade, only a person who is now named twice is news.
        repeated = [notice for notice in whole.findings.notices() if notice.code == "repeated_responses"]
        result = AppendResult(
            dataset=name,
            time_unit=dataset.time_unit,
            added=longer.responses[0] - row.responses[0],
            duplicates=repeats,
            events=longer.responses[0],
            window=longer.encoded["window"][0],
            warnings=list(dict.fromkeys([*reading.findings.notices(), *repeated])),
        )
        return idempotency.remember(connection, dataset.id, key, fingerprint, result)


def _events(given: Fields) -> Iterator[_Event]:
    return map(_Event, given["events"], *(given[name] or itertools.repeat(None) for name in _BESIDE_EVENTS))


def _latest(given: Fields) -> float:
    return float(given["events"][-1]) if given["events"] else 0.0


def _new_events(
    place: str, stored: Fields, given: Fields, *, all_new: bool, findings: Findings
) -> tuple[list[_Event], float]:
    """Those to add, and the number of responses that were repeats."""
    _check_same_kind(place, stored, given)
    offered = Counter(_events(given))
    if all_new and given["counts"] is None:
        return list(offered.elements()), 0
    repeats = offered & Counter(filter(offered.__contains__, _events(stored)))
    new = list((offered - repeats).elements())
    if given["counts"] is not None:
        _check_later_periods(place, stored, new)
    else:
        new, nameless = _without_erased(stored, new, repeats)
        repeats += nameless
        _check_first_values(place, stored, new)
        if any(event.name is None for event in repeats):
            message = (
                "a response has the time of a stored one without a name, and was skipped as a repeat. If they are "
                "two responses, send the skipped ones again with an Idempotency-Key."
            )
            findings.add("taken_for_repeat", place, message)
    return new, sum(n * (1 if event.responses is None else event.responses) for event, n in repeats.items())


def _without_erased(
    stored: Fields, new: list[_Event], repeats: Counter[_Event]
) -> tuple[list[_Event], Counter[_Event]]:
    """A stranger at the time of a stored response without a name is taken for its erased responder.

    Returns the other new responses, and the stored ones that were met so.
    """
    people = set(stored["reached"] or ())
    unnamed = Counter(event for event in _events(stored) if event.name is None) - repeats
    places = Counter(event.time for event in unnamed.elements())
    met: Counter[_Event] = Counter()
    others = []
    for event in sorted(new, key=lambda event: event._replace(name=None) not in unnamed):  # of equal value first
        if event.name is not None and event.name not in people and places[event.time] > 0:
            places[event.time] -= 1
            met[event._replace(name=None)] += 1
        else:
            others.append(event)
    return others, met


def _check_state(place: str, stored: Fields, addition: Addition, reading: Reading) -> None:
    now = stored["window"] or _latest(stored)
    if addition.after is not None:
        after = convert(addition.after, reading.number_unit(addition.time_unit), reading.unit)
        if not math.isclose(after, now):
            message = f"{place} is now stored up to {number(now)}, not {number(after)}. Look at what it holds first"
            raise Conflict(message, {"stored_until": now}, code="cascade_moved", field="after")


def _check_nothing_skipped(place: str, stored: Fields, new: list[_Event]) -> None:
    """Day 3 that comes before day 2 would be taken for both days, and day 2 could then not be stored."""
    if not stored["counts"] or not new:
        return
    step, begin = stored["events"][0], _latest(stored)
    steps = (new[0].time - begin) / step
    if math.isclose(begin, step * len(stored["events"])) and steps > 1.5 and math.isclose(steps, round(steps)):
        cause = (
            f"{place} is counted in periods of {number(step)} up to {number(begin)}, so some seem to be missing "
            f"before the one that ends at {number(new[0].time)}"
        )
        advice = "Append those first, or pass {} if this count is for all of that time"
        until = stored["window"] or begin
        raise Conflict(*advise(cause, advice, f"after={until:.15g}"), code="periods_skipped", field="events")


def _spend(place: str, stored: Fields, given: Fields, new: list[_Event]) -> Fields:
    """The cascade's sources and amounts with those of the new periods, which are the last that were given."""
    before, earlier, count = stored["amounts"] or {}, stored["period_amounts"], len(new)
    if earlier is None and len(stored["events"]) == bool(before) and given["counts"] and given["amounts"]:
        earlier = {source: [amount] for source, amount in before.items()}  # of its one period, or of none
    added = {source: own[len(own) - count :] for source, own in (given["period_amounts"] or {}).items()}
    if given["amounts"] and not added and count:
        if not given["counts"] or count < len(given["events"]):
            cause = f"{place}: these amounts may be stored already, in part or in whole"
            raise Conflict(*advise(cause, "Give them with counts, as {}", "period_amounts"), field="amounts")
        added = {source: [amount] for source, amount in given["amounts"].items()}
        earlier = earlier if count == 1 else None
    if not count or not (added or earlier):
        return {}
    if stored["events"] and (unknown := [id for id in added if id in stored["sources"] and id not in before]):
        message = f"{place} is stored with no amount for {quote_some(unknown)}, so none can be added. {_REPLACE}"
        raise Conflict(message, field="amounts")
    late = {source: _latest(stored) for source in added if source not in stored["sources"] and stored["events"]}
    if earlier is not None:
        silent, zeros = [0.0] * len(stored["events"]), [0.0] * count
        earlier = {id: earlier.get(id, silent) + added.get(id, zeros) for id in earlier | added}
    return {
        "sources": given["sources"],
        "amounts": before | {source: tidy(before.get(source, 0) + math.fsum(own)) for source, own in added.items()},
        "period_amounts": earlier,
        "delays": (stored["delays"] or {}) | late or None,
    }


def _check_same_kind(place: str, stored: Fields, given: Fields) -> None:
    for name in ("counts", "values"):
        if stored["events"] and given["events"] and (has := bool(stored[name])) != bool(given[name]):
            cause = f"is stored with {name}, so give them here too" if has else f"has no {name}, so give none here"
            raise Conflict(f"{place} {cause}. {_REPLACE}", field=name)


def _check_later_periods(place: str, stored: Fields, new: list[_Event]) -> None:
    """A period inside the stored ones would count its responses a second time."""
    if new and new[0].time <= _latest(stored):
        raise Conflict(
            f"{place} is counted up to {_latest(stored):.15g}, and the count of {new[0].responses:.15g} for the period "
            f"that ends at {new[0].time:.15g} is not what is stored. Only later periods can be appended. {_REPLACE}",
            field="counts",
        )


def _check_first_values(place: str, stored: Fields, new: list[_Event]) -> None:
    """A person's later value is added to their first response, after which a retry could not be told from it."""
    people = set(filter(None, stored["reached"] or ()))
    if again := next((event for event in new if event.value and event.name in people), None):
        raise Conflict(
            f"{place} already has a response of {quote(again.name)}, and the value {again.value:.15g} may be a repeat "
            "of a part of it. To add the value, send the request with an Idempotency-Key",
            field="values",
        )


def _window(place: str, stored: Fields, given: Fields) -> float | None:
    """It never shrinks, so that requests may overtake each other."""
    window = max(stored["window"] or 0, given["window"] or 0) or None
    latest = max(_latest(stored), _latest(given))
    if window is not None and latest > window:
        cause = f"{place}: an event at {latest:.15g} is past the window of {window:g}"
        advice = "Give the {} for which it has been watched by now, or {}"
        raise InvalidInput(*advise(cause, advice, "window", "observed_until"), field="window")
    return window


def _joined(place: str, stored: Fields, new: list[_Event], window: float | None) -> dict[str, Any]:
    fields: dict[str, Any] = {**stored, "window": window}
    if new:
        times, *beside = map(list, zip(*new, strict=True))
        for name, added in zip(_BESIDE_EVENTS, beside, strict=True):
            column = (fields[name] or [None] * len(fields["events"])) + added
            fields[name] = None if column.count(None) == len(column) else column
        fields["events"] = stored["events"] + times
    if len(to_json(fields)) > MAX_LINE_BYTES:  # its export would not load
        raise InvalidInput(f"{place} would take more than {MAX_LINE_BYTES // MIB} MiB; store it as counts instead")
    return fields
