"""Many cascades as columns, and the one validator that files, requests and the library's input all go through."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from functools import cached_property
from numbers import Real
from operator import attrgetter, is_not
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.cascade import FIELDS, Cascade
from reachcurve.context import Context, plain_context
from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_TIME
from reachcurve.notices import quote, quote_some
from reachcurve.time_units import EARLIEST_EPOCH

Column = NDArray[Any]

MOST_CASCADES, MOST_VALUES = 5_000, 250_000  # of a batch that is cut from a stream; a larger cascade is one alone
EPOCH_ADVICE = "looks like an epoch time. Give offsets from the cascade's start, or ISO 8601 times beside `start`"

_TYPES: dict[str, tuple[type, str]] = {
    "id": (str, "a string"),
    "time": (Real, "a number"),
    "quantity": (Real, "a number"),
    "date": (datetime, "a datetime"),
    "object": (Mapping, "a dict"),
}


class BadCascade(InvalidInput):
    """The cascade at `index` of a batch has `value` in its field `name`, under `key` if that has several values."""

    def __init__(self, index: int, name: str, key: int | str | None, value: object, cause: str) -> None:
        self.index, self.name, self.key, self.cause = index, name, key, cause
        self.place = name if key is None else f"{name}[{quote(key)}]"
        shown = f"{value:.15g}" if isinstance(value, float) else quote(value)
        super().__init__(f"{self.place} is {shown}{cause}", field=self.place if name == "events" else name)


@dataclass(frozen=True)
class CascadeBatch:
    """`batch[name]` is a flat array with a value for each cascade, event or source, as `FIELDS[name].per` says.

    Numbers are float64, and NaN where a cascade has none. All else is an array of objects, and None there.
    Cascade i has the events from `event_offsets[i]` up to `event_offsets[i + 1]`, and its sources likewise.
    """

    event_offsets: IndexArray
    source_offsets: IndexArray
    named: BoolArray  # whether a cascade records who responded, which one without events may do too
    columns: Mapping[str, Column]  # it may lack a field that no cascade has

    def __len__(self) -> int:
        return len(self.named)

    def __getitem__(self, name: str) -> Column:
        if name in self.columns:
            return self.columns[name]
        field = FIELDS[name]
        return np.full(self.offsets(field.per)[-1], np.nan if field.numeric else None)

    def __getstate__(self) -> dict[str, Any]:
        """Without what is cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __iter__(self) -> Iterator[Cascade]:
        return map(Cascade, *(self.nested(name, arrays=True) for name in FIELDS))

    @cached_property
    def cascade_of_event(self) -> IndexArray:
        return np.repeat(np.arange(len(self)), np.diff(self.event_offsets))

    @cached_property
    def cascade_of_source(self) -> IndexArray:
        return np.repeat(np.arange(len(self)), np.diff(self.source_offsets))

    def offsets(self, per: str) -> IndexArray:
        if per == "cascade":
            return np.arange(len(self) + 1)
        return self.event_offsets if per == "event" else self.source_offsets

    def filled(self, name: str) -> BoolArray:
        """For each value of a column, whether it is there."""
        if FIELDS[name].numeric:
            return np.asarray(~np.isnan(self[name]))
        return np.fromiter(map(is_not, self[name].tolist(), itertools.repeat(None)), bool)

    def n_filled(self, name: str) -> IndexArray:
        """For each cascade, how many values it has in a column."""
        if name not in self.columns:
            return np.zeros(len(self), np.int64)
        return np.diff(_offsets(self.filled(name))[self.offsets(FIELDS[name].per)])

    def has(self, name: str) -> BoolArray:
        """For each cascade, whether it has an optional field."""
        return self.named if name == "reached" else self.n_filled(name) > 0

    def start_seconds(self) -> FloatArray:
        """Since 1970, or NaN. A start without a zone is in UTC."""
        return np.array([np.nan if s is None else s.replace(tzinfo=s.tzinfo or UTC).timestamp() for s in self["start"]])

    def context(self) -> dict[str, Column]:
        """For each name, in order, an object for each cascade: a float, a bool, a str, or None where it has none."""
        given = [own or {} for own in self["context"].tolist()]
        return {name: _objects([own.get(name) for own in given]) for name in sorted(set().union(*given))}

    def nested(self, name: str, *, arrays: bool = False) -> list[Any]:
        """A field of each cascade as `Cascade` has it. Numbers for each event are lists, or with `arrays` views."""
        field, required = FIELDS[name], name in ("sources", "events")
        if not required and not self.has(name).any():
            return [None] * len(self)
        values = self[name] if arrays and field.numeric and field.per == "event" else self[name].tolist()
        if field.per != "cascade":
            values = [values[begin:end] for begin, end in itertools.pairwise(self.offsets(field.per).tolist())]
        if required:
            return list(values)
        if field.per == "source":
            pairs = map(zip, self.nested("sources"), values)
            values = [{id: value for id, value in own if value == value and value is not None} for own in pairs]
        return [value if has else None for value, has in zip(values, self.has(name).tolist(), strict=True)]

    def take(self, cascades: IndexArray) -> "CascadeBatch":
        """These cascades, in this order."""
        sizes = {per: np.diff(self.offsets(per))[cascades] for per in ("cascade", "event", "source")}
        rows = {per: concatenated_ranges(self.offsets(per)[cascades], size) for per, size in sizes.items()}
        columns = {name: column[rows[FIELDS[name].per]] for name, column in self.columns.items()}
        return CascadeBatch(_offsets(sizes["event"]), _offsets(sizes["source"]), self.named[cascades], columns)

    def with_events(self, events: IndexArray) -> "CascadeBatch":
        """With these events alone, which must be in the order of their cascades."""
        taken = {name: column[events] for name, column in self.columns.items() if FIELDS[name].per == "event"}
        sizes = np.bincount(self.cascade_of_event[events], minlength=len(self))
        return replace(self, event_offsets=_offsets(sizes), columns={**self.columns, **taken})

    @classmethod
    def concatenate(cls, parts: Sequence["CascadeBatch"]) -> "CascadeBatch":
        parts = parts or [cls.of([])]
        names = [name for name in FIELDS if any(name in part.columns for part in parts)]
        return cls(
            _offsets(np.concatenate([np.diff(part.event_offsets) for part in parts])),
            _offsets(np.concatenate([np.diff(part.source_offsets) for part in parts])),
            np.concatenate([part.named for part in parts]),
            {name: np.concatenate([part[name] for part in parts]) for name in names},
        )

    @classmethod
    def of(
        cls, cascades: Iterable[Cascade], *, first: int = 1, ids: Sequence[str] = (), running: bool = False
    ) -> "CascadeBatch":
        """Checked, as one batch. An error names the cascade by its id, or by its number counted from `first`."""
        given = list(cascades)

        def place(index: int) -> str:
            return f"cascade {quote(ids[index]) if ids else first + index}"

        for index, cascade in enumerate(given):
            if not isinstance(cascade, Cascade):
                raise InvalidInput(f"{place(index)}: it is {quote(cascade)}; give a reachcurve.Cascade")
        try:
            fields = {name: list(map(attrgetter(name), given)) for name in FIELDS}
            return cls.from_nested(fields).checked(running=running)
        except BadCascade as error:
            raise InvalidInput(f"{place(error.index)}: {error}", field=error.field) from None

    @classmethod
    def from_nested(cls, nested: Mapping[str, Sequence[Any]]) -> "CascadeBatch":
        """The inverse of `nested`, for all fields. Only types and lengths are checked."""
        _check_types("sources", _flat("sources", nested["sources"])[0], _offsets(list(map(len, nested["sources"]))))
        sources = [own if len(own) < 2 else dict.fromkeys(own) for own in nested["sources"]]
        ids, sizes = _flat("sources", sources)
        times, n_events = _flat("events", nested["events"])
        columns = {"sources": _objects(ids), "events": _column("events", times, _offsets(n_events))}
        named = np.zeros(len(sources), bool)
        for name, given in nested.items():
            if name in columns or not (has := np.array([own is not None for own in given], bool)).any():
                continue
            if FIELDS[name].per == "cascade":
                columns[name] = _column(name, given, np.arange(len(given) + 1))
            elif FIELDS[name].per == "source":
                columns[name] = _column(name, _by_source(name, given, sources), _offsets(sizes))
            else:
                columns[name] = _by_event(name, given, has, n_events)
                named = has if name == "reached" else named
        return cls(_offsets(n_events), _offsets(sizes), named, columns)

    def checked(
        self, *, unit: str = "", running: bool = False, on_repeats: Callable[[IndexArray], object] | None = None
    ) -> "CascadeBatch":
        """In the one form that is stored and learned from: events in order, and each person once.

        With `running`, a source may be still to start. `on_repeats` gets the cascades that named someone twice.
        """
        self._check_ranges()
        for name in ("events",) if running else ("events", "delays"):
            self._check_within_window(name, unit)
        if "counts" in self.columns:
            self._check_periods()
        # Adding 0 turns -0.0 into 0.0, so that both have one digest.
        columns = {name: column + 0.0 if FIELDS[name].numeric else column for name, column in self.columns.items()}
        columns["window"] = np.where(np.isinf(self["window"]), np.nan, self["window"])
        if "context" in columns:
            columns["context"] = _objects(list(itertools.starmap(_plain_context, enumerate(columns["context"]))))
        named = self.named & ((self.n_filled("reached") > 0) | (np.diff(self.event_offsets) == 0))
        ordered = replace(self, columns=columns, named=named)._in_order()
        return ordered._each_person_once(on_repeats) if named.any() else ordered

    def with_period_amounts_summed(self) -> "CascadeBatch":
        """Checks `period_amounts`. Their sums are the amounts of sources that lack one."""
        if not (having := np.flatnonzero(self.has("period_amounts")).tolist()):
            return self
        spend, amounts, counted = self["period_amounts"].copy(), self["amounts"].copy(), self.has("counts")
        for index in having:
            begin, end = self.source_offsets[index : index + 2]
            places = dict(zip(self["sources"][begin:end].tolist(), range(begin, end), strict=True))
            n_periods = int(self.event_offsets[index + 1] - self.event_offsets[index]) if counted[index] else -1
            spend[index] = dict(spend[index]) or None
            for source, given in (spend[index] or {}).items():
                if (cause := _fault_in_periods(given, n_periods)) or source not in places:
                    cause = cause or f", but {quote(source)} is not among the cascade's sources"
                    raise BadCascade(index, "period_amounts", source, given, cause)
                spend[index][source], total = [number + 0.0 for number in map(float, given)], math.fsum(given)
                if np.isnan(amounts[at := places[source]]):
                    amounts[at] = float(f"{total:.15g}")
                elif not math.isclose(amounts[at], total):
                    cause = f", which adds up to {total:.15g}, but its amount is {amounts[at]:.15g}"
                    raise BadCascade(index, "period_amounts", source, given, cause)
        return replace(self, columns={**self.columns, "period_amounts": spend, "amounts": amounts})

    def refuse(self, name: str, wrong: BoolArray, cause: str | Callable[[int], str]) -> None:
        """Raises for the first wrong value of a column. `cause` may depend on that value's place."""
        if wrong.any():
            at, per = int(wrong.argmax()), FIELDS[name].per
            index, key = _locate(name, at, self.offsets(per))
            label = self["sources"][at] if per == "source" else key
            raise BadCascade(index, name, label, self[name][at], cause if isinstance(cause, str) else cause(at))

    def _check_ranges(self) -> None:
        for name in ("window", "size"):
            self.refuse(name, self[name] <= 0, "; give a number above 0")
        for name, column in self.columns.items():
            if FIELDS[name].numeric and name != "window":
                self.refuse(name, (column < 0) | (column > MAX_TIME), f"; give a number from 0 to {MAX_TIME:.0e}")

    def _check_within_window(self, name: str, unit: str) -> None:
        windows = self["window"][self.cascade_of_event if name == "events" else self.cascade_of_source]

        def cause(at: int) -> str:
            advice = "Widen `window` or `observed_until`, or drop the event"
            if name == "delays":
                advice = "A delay counts from the cascade's start; check it, or widen `window`"
            elif self[name][at] >= EARLIEST_EPOCH:
                advice = f"It {EPOCH_ADVICE}"
            return f", past the window of {windows[at]:g} {unit}".rstrip() + f". {advice}"

        self.refuse(name, self[name] > windows, cause)

    def _check_periods(self) -> None:
        if (both := self.named & self.has("counts")).any():
            index = int(both.argmax())
            cause = ", but it has both `counts` and `reached`. A period's count has no single responder; give one"
            raise BadCascade(index, "counts", None, self.nested("counts")[index], cause)
        ends, first = self["events"], np.diff(self.cascade_of_event, prepend=-1) > 0
        self.refuse(
            "events",
            self.filled("counts") & (ends <= np.where(first, 0, np.roll(ends, 1))),
            lambda at: (
                f", not after {'the start' if first[at] else f'the one before, which is {ends[at - 1]:.15g}'}. With "
                "`counts` each event is the end of a period, so they must rise from above 0: the first day ends at 1"
            ),
        )

    def _in_order(self) -> "CascadeBatch":
        """Ties go by name and value, so that the order of the input changes no digest."""
        times, cascade = self["events"], self.cascade_of_event
        same = cascade[1:] == cascade[:-1]
        if not (same & (times[1:] <= times[:-1])).any():
            return self
        order = np.argsort(cascade + 1j * times, kind="stable")  # by cascade, then time: twice as quick as lexsort
        ties = same & (np.diff(times[order]) == 0)
        places = np.flatnonzero(np.append(ties, False) | np.append(False, ties))
        tied = order[places]
        names = np.unique(_objects([name or "" for name in self["reached"][tied]]), return_inverse=True)[1]
        order[places] = tied[np.lexsort((self["values"][tied], names, times[tied], cascade[tied]))]
        return self.with_events(order)

    def _each_person_once(self, on_repeats: Callable[[IndexArray], object] | None) -> "CascadeBatch":
        """A person's later values are added to their first response, so that no revenue is lost."""
        cascade, names = self.cascade_of_event, self["reached"]
        # Equal hashes find the few events that may repeat a person, far sooner than a set of all names would.
        named = np.flatnonzero(self.filled("reached"))
        hashes = np.fromiter(map(hash, names[named].tolist()), np.int64, len(named)) ^ cascade[named]
        ordered = np.sort(hashes)
        suspects = named[np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])]
        people = zip(cascade[suspects].tolist(), names[suspects].tolist(), strict=True)
        first = np.arange(len(cascade))
        first[suspects] = list(map(dict[tuple[int, str], int]().setdefault, people, suspects.tolist()))
        if (is_first := first == np.arange(len(cascade))).all():
            return self
        if on_repeats:
            on_repeats(np.unique(cascade[~is_first]))
        summed = {"values": sum_by(first, self["values"], len(cascade))} if "values" in self.columns else {}
        return replace(self, columns={**self.columns, **summed}).with_events(np.flatnonzero(is_first))


def batches(cascades: CascadeBatch | Iterable[Cascade | CascadeBatch]) -> Iterator[CascadeBatch]:
    """A stream of any length as checked batches of bounded size. A batch in it is taken to be checked already."""
    first, held, size = 1, list[Cascade](), 0
    for item in [cascades] if isinstance(cascades, CascadeBatch) else cascades:
        if not isinstance(item, CascadeBatch):
            held.append(item)
            size += sum(_length(getattr(item, name, None)) for name in ("events", "sources"))
        if held and (isinstance(item, CascadeBatch) or len(held) == MOST_CASCADES or size >= MOST_VALUES):
            yield CascadeBatch.of(held, first=first)
            first, held, size = first + len(held), [], 0
        if isinstance(item, CascadeBatch):
            yield item
            first += len(item)
    if held:
        yield CascadeBatch.of(held, first=first)


def _plain_context(index: int, given: Any) -> Context | None:
    try:
        return plain_context(given or {}) or None
    except ValueError as error:
        raise BadCascade(index, "context", None, given, f": {error}") from None


def _fault_in_periods(given: Any, n_periods: int) -> str | None:
    if _length(given) != n_periods or isinstance(given, Mapping) or n_periods < 0:
        return "; give a list with a number for each of the cascade's counts"
    numbers = all(kind is not bool and issubclass(kind, Real) for kind in set(map(type, given)))
    in_range = numbers and min(given, default=0) >= 0 and sum(given) <= MAX_TIME  # a NaN fails in the sum
    return None if in_range else "; give numbers of at least 0"


def _offsets(sizes: Sequence[int] | Column) -> IndexArray:
    return np.append(0, np.cumsum(sizes, dtype=np.int64))


def _objects(values: Sequence[object] | Column) -> Column:
    return np.fromiter(values, object, len(values))


def _length(given: Any) -> int:
    """-1 for what is no list."""
    try:
        return -1 if isinstance(given, str | bytes) else len(given)
    except TypeError:
        return -1


def _locate(name: str, at: int, offsets: IndexArray) -> tuple[int, int | None]:
    index = int(np.searchsorted(offsets, at, side="right")) - 1
    return index, None if FIELDS[name].per == "cascade" else at - int(offsets[index])


def _flat(name: str, lists: Sequence[Any]) -> tuple[Any, list[int]]:
    """The lists end to end, and their lengths."""
    types = set(map(type, lists))
    sizes = list(map(len if types <= {list, tuple, dict} else _length, lists))
    if -1 in sizes:
        wanted = "numbers" if FIELDS[name].numeric else "strings"
        raise BadCascade(sizes.index(-1), name, None, lists[sizes.index(-1)], f"; give a list of {wanted}")
    if types == {np.ndarray} and all(own.ndim == 1 and own.dtype.kind in "fiu" for own in lists):
        return np.concatenate(lists), sizes
    return list(itertools.chain.from_iterable(lists)), sizes


def _check_types(name: str, values: Any, offsets: IndexArray) -> None:
    field = FIELDS[name]
    wanted, noun = _TYPES[field.kind]
    optional = name != "sources" and not (field.per == "event" and field.numeric)
    types = {values.dtype.type} if isinstance(values, np.ndarray) else set(map(type, values))
    if wrong := {t for t in types - ({type(None)} if optional else set()) if t is bool or not issubclass(t, wanted)}:
        at = next(at for at, value in enumerate(values) if type(value) in wrong)
        index, key = _locate(name, at, offsets)
        raise BadCascade(index, name, key, values[at], f"; give {noun}")


def _column(name: str, values: Any, offsets: IndexArray) -> Column:
    _check_types(name, values, offsets)
    if not FIELDS[name].numeric:
        return _objects(values)
    numbers = np.array(values, np.float64)
    for at in np.flatnonzero(np.isnan(numbers)).tolist():
        if values[at] is not None:
            index, key = _locate(name, at, offsets)
            raise BadCascade(index, name, key, numbers[at], "; give a finite number")
    return numbers


def _by_event(name: str, given: Sequence[Any], has: BoolArray, n_events: list[int]) -> Column:
    numeric = FIELDS[name].numeric
    nothing = np.empty(0) if numeric and isinstance(given[int(has.argmax())], np.ndarray) else ()
    values, sizes = _flat(name, [nothing if own is None else own for own in given])
    if (wrong := has & np.not_equal(sizes, n_events)).any():
        index, noun = int(wrong.argmax()), "number" if numeric else "id"
        cause = f": it has {sizes[index]:,} {noun}s for {n_events[index]:,} events; give one {noun} for each event"
        raise BadCascade(index, name, None, given[index], cause)
    column = np.full(sum(n_events), np.nan if numeric else None)
    column[np.repeat(has, n_events)] = _column(name, values, _offsets(sizes))
    return column


def _by_source(name: str, given: Sequence[Any], sources: Sequence[Any]) -> list[Any]:
    values: list[Any] = []
    for index, (own, ids) in enumerate(zip(given, sources, strict=True)):
        if own is not None and not isinstance(own, Mapping):
            raise BadCascade(index, name, None, own, "; give a number for each source, by its id")
        for id, value in (own or {}).items():
            if id not in ids:
                known = f"the cascade's sources, {quote_some(list(ids))}" if ids else "the sources: a control has none"
                cause = f", but {quote(id)} is not among {known}. Add it to `sources`, or remove it here"
                raise BadCascade(index, name, id, value, cause)
        values += map((own or {}).get, ids)
    return values
