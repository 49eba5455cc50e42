"""A caller's `Cascade`, checked and in one form. The service has checked its own before it stored them."""

import math
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from numbers import Real
from typing import NamedTuple

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_TIME
from reachcurve.notices import quote

UNLISTED = -1.0  # for an amount that was not given


class Run(NamedTuple):
    """The sources that ran, sorted. Amounts and delays are in their order, or empty if none was given."""

    sources: tuple[str, ...]
    amounts: tuple[float, ...] = ()
    delays: tuple[float, ...] = ()


class Responses(NamedTuple):
    times: FloatArray
    reached: Sequence[str | None] | None
    counts: FloatArray | None
    values: FloatArray | None


def checked_run(cascade: Cascade) -> Run:
    if not isinstance(cascade, Cascade):
        raise InvalidInput(f"it is {quote(cascade)}; give a reachcurve.Cascade")
    sources, window = cascade.sources, cascade.window
    if isinstance(sources, str) or not hasattr(sources, "__len__") or not all(isinstance(s, str) for s in sources):
        raise InvalidInput(f"sources is {quote(sources)}; give a list of strings")
    if window is not None and not (isinstance(window, float | Real) and float(window) > 0):
        raise InvalidInput(f"window is {quote(window)}; give a number above 0")
    if cascade.start is not None and not isinstance(cascade.start, datetime):
        raise InvalidInput(f"start is {quote(cascade.start)}; give a datetime")
    if cascade.amounts is None and cascade.delays is None:
        return Run(tuple(sorted(set(sources))))
    given = set(sources)
    amounts = {} if cascade.amounts is None else checked_per_source(cascade.amounts, given, "amounts")
    delays = {} if cascade.delays is None else checked_per_source(cascade.delays, given, "delays")
    for source, delay in delays.items():
        if delay > (window or math.inf):
            raise InvalidInput(f"delays has {delay:g} for {quote(source)}, which is past the window of {window:g}")
    ran = tuple(sorted(source for source in given if amounts.get(source) != 0))
    return Run(
        ran,
        tuple(float(amounts.get(source, UNLISTED)) for source in ran) if any(amounts.values()) else (),
        tuple(float(delays.get(source, 0)) for source in ran) if any(map(delays.get, ran)) else (),
    )


def checked_responses(cascade: Cascade) -> Responses:
    """With `reached`, a person counts once, at their first response. The range of the times is left to the caller."""
    times, reached = _numbers(cascade.events, "events"), cascade.reached
    counts = None if cascade.counts is None else _for_each_event(cascade.counts, times, "counts")
    values = None if cascade.values is None else _for_each_event(cascade.values, times, "values")
    if counts is not None and reached is not None:
        raise InvalidInput("counts cannot go with reached, which names one responder for each event")
    if counts is not None and not (np.diff(times, prepend=0) > 0).all():
        raise InvalidInput(f"events is {quote(times.tolist())}; with counts, they must rise strictly from above 0")
    if reached is None:
        return Responses(times, None, counts, values)
    if isinstance(reached, str) or not hasattr(reached, "__len__") or len(reached) != len(times):
        raise InvalidInput(f"reached is {quote(reached)}; give one string, or None, for each event")
    if not all(id is None or isinstance(id, str) for id in reached):
        raise InvalidInput(f"reached is {quote(reached)}; an id is a string, or None")
    if len(set(reached)) == len(times) or not np.isfinite(times).all():
        return Responses(times, reached, None, values)
    order, people = np.argsort(times, kind="stable").tolist(), list(reached)
    firsts: dict[str, int] = {}
    first_of = [event if (id := people[event]) is None else firsts.setdefault(id, event) for event in order]
    kept, place = np.unique(first_of, return_inverse=True)
    values = None if values is None else sum_by(place, values[order], len(kept))
    return Responses(times[kept], [people[event] for event in kept.tolist()], None, values)


def checked_per_source(given: object, sources: Collection[str], name: str) -> Mapping[str, float]:
    """`amounts` or `delays`: numbers from 0, for sources of the set."""
    if not isinstance(given, Mapping):
        raise InvalidInput(f"{name} is {quote(given)}; give a number for each source, by its id", field=name)
    for source, value in given.items():
        if source not in sources:
            raise InvalidInput(f"{name} names {quote(source)}, which is not one of the sources", field=name)
        if isinstance(value, bool) or not isinstance(value, float | Real) or not 0 <= value <= MAX_TIME:  # type: ignore[operator]
            wanted = f"give a number from 0 to {MAX_TIME:.0e}"
            raise InvalidInput(f"{name} has {quote(value)} for {quote(source)}; {wanted}", field=name)
    return given


def _numbers(given: object, name: str) -> FloatArray:
    try:
        numbers = np.asarray(given)
    except ValueError:  # lists of unequal lengths
        numbers = np.asarray(None)
    if numbers.ndim != 1 or numbers.dtype.kind not in "fiu":
        raise InvalidInput(f"{name} is {quote(given)}; give a list of numbers")
    return numbers.astype(np.float64, copy=False)


def _for_each_event(given: object, times: FloatArray, name: str) -> FloatArray:
    numbers = _numbers(given, name)
    if len(numbers) != len(times):
        raise InvalidInput(f"{name} has {len(numbers):,} number(s) for {len(times):,} event(s); give one for each")
    if not (valid := (numbers >= 0) & (numbers <= MAX_TIME)).all():
        raise InvalidInput(f"{name} holds {numbers[valid.argmin()]:g}; give numbers from 0 to {MAX_TIME:.0e}")
    return numbers
