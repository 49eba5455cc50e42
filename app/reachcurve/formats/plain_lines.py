"""Lines of NDJSON that Polars reads straight into columns, several times sooner than as Python objects.

Polars converts what does not fit a type and skips unknown fields, so it gets only lines of which a pattern shows that
they have neither. All others, and so every error of syntax or type, are left to `CascadeIn`.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from reachcurve.batch import MOST_CASCADES, CascadeBatch
from reachcurve.cascade import FIELDS
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.formats.times import parse_time
from reachcurve.time_units import SECONDS

_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-ce-fA-CE-F][0-9a-fA-F]{3})*"'
_NUMBER = r"(?:0|[1-9][0-9]{0,14})(?:\.[0-9]{1,25})?(?:e-[0-9]{1,2})?"
_FLAT = {name: f for name, f in FIELDS.items() if name == "sources" or (f.per != "source" and f.kind != "object")}
_BESIDE_EVENTS = [name for name, field in _FLAT.items() if field.per == "event" and name != "events"]


def _pattern_and_type(name: str) -> tuple[str, Any]:
    field = _FLAT[name]
    one, kind = (_NUMBER, pl.Float64) if field.numeric else (_TEXT, pl.String)
    if field.per == "cascade":
        return one, kind
    one = f"(?:{one}|null)" if name in _BESIDE_EVENTS and not field.numeric else one
    return rf"\[(?:{one}(?:, ?{one})*)?\]", pl.List(kind)


_MEMBERS = {"id": (_TEXT, pl.String), "time_unit": (f'"(?:{"|".join(SECONDS)})"', pl.String)}
_MEMBERS |= {name: _pattern_and_type(name) for name in _FLAT}
_MEMBER = "|".join(f'"{name}": ?{pattern}' for name, (pattern, _) in _MEMBERS.items())
_LINE = rf"^\{{(?:{_MEMBER})(?:, ?(?:{_MEMBER}))*\}}\r?$"


def plain_records(first: int, block: str, reading: Reading) -> Iterator[Records] | None:
    """Of whole lines, from number `first`. None unless all are plain, and in the data set's unit."""
    lines = pl.Series([block.removesuffix("\n")]).str.split("\n").explode()
    if not lines.str.contains(_LINE).all():
        return None
    frame = pl.read_ndjson(block.encode(), schema={name: kind for name, (_, kind) in _MEMBERS.items()})
    n_events = pl.col("events").list.len()
    sound = frame.select(
        pl.col("sources", "events").is_not_null(),
        *(pl.col(name).list.len().eq(n_events).fill_null(True) for name in _BESIDE_EVENTS),
        no_field_twice=pl.sum_horizontal(pl.all().is_not_null()) == lines.str.count_matches('":', literal=True),
    )
    if not all(column.all() for column in sound):
        return None
    if {reading.number_unit(unit) for unit in frame["time_unit"].unique(maintain_order=True)} != {reading.unit}:
        return None
    try:
        starts = {text: parse_time(text, "start") for text in frame["start"].drop_nulls().unique()}
    except InvalidInput:
        return None
    return (
        reading.checked(
            partial(_batch, part, starts),
            part["id"].to_list(),
            [f"line {number}" for number in range(at, at + part.height)],
        )
        for at, part in zip(
            range(first, first + frame.height, MOST_CASCADES), frame.iter_slices(MOST_CASCADES), strict=True
        )
    )


def _batch(frame: pl.DataFrame, starts: dict[str, Any]) -> CascadeBatch:
    frame = frame.with_columns(pl.col("sources").list.unique(maintain_order=True))
    n_events, n_sources = (frame[name].list.len().to_numpy().astype(np.int64) for name in ("events", "sources"))
    columns = {}
    for name, field in _FLAT.items():
        has, values = frame[name].is_not_null().to_numpy(), frame[name].drop_nulls()
        if name in _BESIDE_EVENTS and has.any():
            columns[name] = np.full(n_events.sum(), np.nan if field.numeric else None)
            columns[name][np.repeat(has, n_events)] = values.explode().to_numpy()
        elif field.kind == "date" and has.any():
            columns[name] = np.fromiter(map(starts.get, frame[name].to_list()), object)
        elif has.any():
            columns[name] = (frame[name] if field.per == "cascade" else values.explode()).to_numpy()
    offsets = (np.append(0, np.cumsum(sizes)) for sizes in (n_events, n_sources))
    return CascadeBatch(next(offsets), next(offsets), frame["reached"].is_not_null().to_numpy(), columns)
