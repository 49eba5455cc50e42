"""An earlier state of a cascade keeps only the events from which on it differs from the state that followed it.

Its row then has the number of events that are `shared`, and the serial of its `successor`. Current rows are whole, so
only earlier revisions pay for this. Values are those of `Records.encoded`.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from pydantic_core import from_json, to_json

from reachcurve.cascade import FIELDS

Row = Mapping[str, Any]

BY_EVENT = [*(name for name, field in FIELDS.items() if field.per == "event"), "period_amounts"]
_FEWEST_SHARED = 8  # fewer are not worth a look-up


def shared_events(earlier: Row, later: Row) -> int:
    """How many events both begin with. It never parts events of one time, whose order an erasure may change."""
    old, new = _columns(earlier), _columns(later)
    times = old[("events",)]
    shared = min(len(times), len(new[("events",)])) if old.keys() <= new.keys() else 0
    for name, column in old.items():
        if shared and (differs := column[:shared] != new[name][:shared]).any():
            shared = int(differs.argmax())
    for column in (times, new[("events",)]):
        if shared < len(column):
            shared = min(shared, int(np.searchsorted(column, column[shared])))
    return shared if shared >= _FEWEST_SHARED else 0


def tail(row: Row, shared: int) -> dict[str, Any]:
    return {name: _encoded(_part(row[name], slice(shared, None))) for name in BY_EVENT}


def whole(row: Row, row_at: Callable[[int], Row]) -> Row:
    if not row["shared"]:
        return row
    parts = {name: _part(row[name], slice(None)) for name in BY_EVENT}
    lacking, later = row["shared"], row
    while lacking:
        later = row_at(later["successor"])
        if (begin := later["shared"] or 0) < lacking:
            count, lacking = lacking - begin, begin
            parts = {name: _joined(_part(later[name], slice(count)), rest, count) for name, rest in parts.items()}
    return {**row, "shared": None, **{name: _encoded(part) for name, part in parts.items()}}


def _columns(row: Row) -> dict[tuple[str, ...], np.ndarray[Any, Any]]:
    columns: dict[tuple[str, ...], np.ndarray[Any, Any]] = {}
    for name in BY_EVENT:
        if isinstance(part := _part(row[name], slice(None)), dict):
            columns |= {(name, source): np.array(amounts) for source, amounts in part.items()}
        elif part is not None:
            columns[name,] = np.array(part, object) if isinstance(part, list) else part
    return columns


def _part(value: bytes | str | None, events: slice) -> Any:
    if not isinstance(value, str):
        return value if value is None else np.frombuffer(value, "<f8")[events]
    held = from_json(value)
    return {source: amounts[events] for source, amounts in held.items()} if isinstance(held, dict) else held[events]


def _joined(head: Any, rest: Any, count: int) -> Any:
    if isinstance(rest, dict):
        return {source: head[source] + amounts for source, amounts in rest.items()}
    if isinstance(rest, list):
        return (head or [None] * count) + rest  # an erasure may have taken the later state's last name
    return rest if rest is None else np.concatenate([head, rest])


def _encoded(part: Any) -> bytes | str | None:
    return part.tobytes() if isinstance(part, np.ndarray) else None if part is None else to_json(part).decode()
