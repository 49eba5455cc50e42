"""New responses for a stored cascade. The longer cascade is a new row, so earlier revisions keep the shorter one."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic_core import to_json

from reachcurve.errors import Conflict, InvalidInput
from reachcurve.formats.reading import Findings, Reading, validated
from reachcurve.limits import MAX_LINE_BYTES, MIB
from reachcurve.notices import quote
from reachcurve.schemas.cascades import Addition, AppendResult
from reachcurve.service import idempotency
from reachcurve.service.lookup import existing_dataset, no_such_cascade
from reachcurve.service.revision import Revision
from reachcurve.storage import cascades
from reachcurve.storage.database import Database

Fields = dict[str, Any]  # of a cascade, as an upload gives them

_BESIDE_EVENTS = ("reached", "counts", "values")
_USE_PUT = "To change what is stored, replace the cascade with PUT /cascades/{id}"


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
    asked = to_json(["append", id, addition, reading.options.time_unit, reading.options.observed_until])
    fingerprint = hashlib.blake2b(asked, digest_size=16).digest()
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        if first := idempotency.first_answer(connection, dataset.id, key, fingerprint, AppendResult):
            return first
        if (row := cascades.find(connection, dataset.id, id)) is None:
            raise no_such_cascade(name, id)
        (stored,), reading.dataset_unit = row.fields(), dataset.time_unit
        fields = dict(addition) | {"id": id, "sources": stored["sources"], "start": stored["start"]}
        (given,) = reading.records_of([validated(place, fields)]).fields()
        new, repeats = _new_events(place, stored, given, all_new=key is not None, findings=reading.findings)
        whole = Reading(dataset_unit=dataset.time_unit)
        longer = whole.records_of([validated(place, _joined(place, stored, new, _window(place, stored, given)))])
        if longer.digests[0] != row.stored_digests[0]:
            revision = Revision(connection, dataset)
            revision.store([longer], replace=True, findings=whole.findings)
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


def _check_same_kind(place: str, stored: Fields, given: Fields) -> None:
    for name in ("counts", "values"):
        if stored["events"] and given["events"] and (has := bool(stored[name])) != bool(given[name]):
            cause = f"is stored with `{name}`, so give them here too" if has else f"has no `{name}`, so give none here"
            raise Conflict(f"{place} {cause}. {_USE_PUT}", field=name)


def _check_later_periods(place: str, stored: Fields, new: list[_Event]) -> None:
    """A period inside the stored ones would count its responses a second time."""
    if new and new[0].time <= _latest(stored):
        raise Conflict(
            f"{place} is counted up to {_latest(stored):.15g}, and the count of {new[0].responses:.15g} for the period "
            f"that ends at {new[0].time:.15g} is not what is stored. Only later periods can be appended. {_USE_PUT}",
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
        advice = "Give the `window` for which it has been watched by now, or observed_until"
        raise InvalidInput(
            f"{place}: an event at {latest:.15g} is past the window of {window:g}. {advice}", field="window"
        )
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
        raise InvalidInput(f"{place} would take more than {MAX_LINE_BYTES // MIB} MiB; store it as `counts` instead")
    return fields
