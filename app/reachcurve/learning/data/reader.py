"""From a stream of cascades to a table."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.batch import CascadeBatch, batches
from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.learning.data.attributes import checked_attributes, encode
from reachcurve.learning.data.circumstances import CircumstanceReader, Circumstances
from reachcurve.learning.data.design import Design, mixed
from reachcurve.learning.data.table import CascadeTable, Events
from reachcurve.limits import MAX_TIMELINE_COUNTS
from reachcurve.model.dose import DoseResponse
from reachcurve.model.observed import watched_until
from reachcurve.model.report import Measure
from reachcurve.notices import advise

Columns = dict[str, np.ndarray]

_FEWEST_SIZES = 5  # fewer distinct whole counts may share a divisor by chance
_FINEST_UNIT = 1e-6  # of the mean count


def read_table(
    cascades: Iterable[Cascade | CascadeBatch], attributes: Attributes | None = None, measure: Measure = "responses"
) -> CascadeTable:
    attributes = checked_attributes(attributes)
    period_amounts: dict[int, Any] = {}
    columns, source_numbers, person_numbers, circumstances = _gathered(_noting(cascades, period_amounts), measure)
    if not source_numbers:
        raise InvalidInput("there are no cascades with a source to learn from: give at least one", code="no_sources")
    source_ids, person_ids = tuple(sorted({*source_numbers, *attributes})), sorted(filter(None, person_numbers))
    columns["sources"] = _ranks(source_numbers, source_ids)[columns["sources"]]
    people = _ranks(person_numbers, person_ids).astype(np.int32)[columns.pop("people")]
    design, set_of, amounts = _design(columns, len(source_ids) + 1)
    events, worth, unit, unvalued = _events(columns, people, measure)
    windows, starts, named = columns["windows"], columns["starts"], columns["named"]
    contents = *circumstances.sort_keys(), *_fingerprints(events, len(set_of))
    order = np.lexsort((*contents, named, starts, windows, set_of))
    events = replace(events, cascade_of=np.argsort(order)[events.cascade_of])
    return CascadeTable(
        source_ids=source_ids,
        person_ids=person_ids,
        design=design,
        events=events.take(np.lexsort((events.cascade_of, events.times))),
        numbers=order + 1,
        set_of=set_of[order],
        windows=windows[order],
        named=named[order],
        starts=starts[order],
        weights=np.ones(len(order)),
        levels=np.ones(len(order)),
        circumstances=circumstances.take(order),
        amounts=amounts,
        period_amounts=period_amounts,
        covariates=encode(attributes, source_ids),
        worth=worth,
        unit=unit,
        unvalued=unvalued,
    )


def _noting(cascades: Iterable[Cascade | CascadeBatch], period_amounts: dict[int, Any]) -> Iterator[CascadeBatch]:
    """Notes the `period_amounts` of cascades with several counts, by their numbers, while they are few."""
    first, n_events = 1, 0
    for batch in batches(cascades):
        if (n_events := n_events + len(batch["events"])) <= MAX_TIMELINE_COUNTS:
            places = np.flatnonzero(batch.has("period_amounts") & (np.diff(batch.event_offsets) > 1))
            period_amounts.update(zip((first + places).tolist(), batch["period_amounts"][places], strict=True))
        first += len(batch)
        yield batch


def _gathered(
    cascades: Iterable[CascadeBatch], measure: Measure
) -> tuple[Columns, dict[str, int], dict[str | None, int], Circumstances]:
    """Columns of numbers alone, with the numbers that stand for the sources and for the people."""
    sources: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    people: defaultdict[str | None, int] = defaultdict(itertools.count(1).__next__, {None: 0})
    parts: defaultdict[str, list[np.ndarray]] = defaultdict(list)
    circumstances = CircumstanceReader()
    for batch in cascades:
        circumstances.add(batch)
        ran, n_events = batch["amounts"] != 0, len(batch["events"])
        who = map(people.__getitem__, batch["reached"]) if batch.named.any() else None
        own = {
            "widths": np.bincount(batch.cascade_of_source[ran], minlength=len(batch)),
            "sources": np.fromiter(map(sources.__getitem__, batch["sources"][ran]), np.int64),
            "amounts": batch["amounts"][ran],
            "delays": np.nan_to_num(batch["delays"][ran]),
            "windows": np.nan_to_num(watched_until(batch), nan=np.inf),
            "starts": batch.start_seconds(),
            "named": batch.named,
            "sizes": np.diff(batch.event_offsets),
            "times": batch["events"],
            "people": np.zeros(n_events, np.int32) if who is None else np.fromiter(who, np.int32),
        }
        for name in ("counts", "values")[: 1 + (measure == "value")]:  # kept only where they were given
            own[f"has_{name}"], own[name] = batch.has(name), batch[name][batch.filled(name)]
        for name, column in own.items():
            parts[name].append(column)
    return {name: np.concatenate(parts.pop(name)) for name in list(parts)}, sources, people, circumstances.finished()


def _ranks(numbers: dict[str, int] | dict[str | None, int], ordered: Iterable[str]) -> IndexArray:
    """For each number, the place of its id in `ordered`; -1 for no id."""
    place = {id: rank for rank, id in enumerate(ordered)}
    return np.array([place.get(id, -1) for id in numbers], dtype=np.int64)  # type: ignore[arg-type]


def _design(columns: Columns, n_rows: int) -> tuple[Design, IndexArray, DoseResponse | None]:
    """The distinct sets, each cascade's set, and the amounts that were tried."""
    widths = columns["widths"]
    order = np.lexsort((columns["sources"], np.repeat(np.arange(len(widths)), widths)))
    sources, amounts, delays = (columns[name][order] for name in ("sources", "amounts", "delays"))
    tried, relative = None, np.ones(len(sources))
    if (listed := ~np.isnan(amounts)).any():
        tried = DoseResponse.tried(sources[listed], amounts[listed], n_rows)
        relative[listed] = (amounts / tried.usual[sources])[listed]
    members = sparse.csr_array((np.ones(len(sources)), sources, np.append(0, widths.cumsum())), (len(widths), n_rows))
    each = Design(members, None if (relative == 1).all() else relative, delays if delays.any() else None)
    # Delays enter by their rank, so that the unit of time leaves no trace in the order of the sets.
    timed = each.keys + each.summed(mixed(sources, np.unique(delays, return_inverse=True)[1]) * (delays > 0))
    _, firsts, set_of = np.unique(timed, return_index=True, return_inverse=True)
    return each.take(firsts), set_of, tried


def _events(columns: Columns, people: np.ndarray, measure: Measure) -> tuple[Events, float, float, float]:
    """With the worth of a fitted response, the count that stands for one, and the responses without a value."""
    times, cascade_of = columns.pop("times"), np.repeat(np.arange(len(columns["sizes"])), columns["sizes"])
    begins, counts, unit = None, None, 1.0
    if len(columns["counts"]):
        is_period, counts = columns["has_counts"][cascade_of], np.ones(len(times))
        counts[is_period] = columns["counts"]
        begins = np.where(is_period, np.where(np.diff(cascade_of, prepend=-1) > 0, 0, np.roll(times, 1)), times)
        unit = _unit(counts)
    events = Events(times, cascade_of, people, begins, counts, None if counts is None else counts / unit)
    if measure == "responses":
        return events, unit, unit, 0.0
    if not len(columns["values"]):
        cause = "the measure is 'value', but no cascade has values"
        raise InvalidInput(
            *advise(cause, "upload them, or pass {}", "measure=responses"), code="no_values", field="measure"
        )
    valued, responses = columns["has_values"][cascade_of], np.ones(len(times)) if counts is None else counts / unit
    worth = math.fsum(columns["values"]) / (math.fsum(responses[valued]) or len(times)) or 1.0
    unvalued, responses[valued] = unit * float(responses[~valued].sum()), columns["values"] / worth
    return replace(events, weights=responses), worth, unit, unvalued


def _unit(counts: FloatArray) -> float:
    """The largest number that divides all counts, which is one response in whatever unit they are given."""
    sizes = np.unique(counts[counts > 0])
    if len(sizes) == 0 or (len(sizes) < _FEWEST_SIZES and not (sizes % 1).any()):
        return 1.0
    unit, finest = float(sizes[0]), _FINEST_UNIT * float(counts[counts > 0].mean())
    while unit > finest:  # Euclid's algorithm, on numbers that were rounded
        steps = np.diff(sizes, prepend=0)
        rests = np.abs(steps - unit * np.round(steps / unit))
        if (rests <= 1e-4 * unit).all():
            return float(sizes[-1] / np.round(sizes[-1] / unit))
        unit = float(rests[rests > 1e-4 * unit].min())
    return finest


def _fingerprints(events: Events, n_cascades: int) -> list[FloatArray]:
    """Sums of whole numbers, which are exact, and the same in any order and any unit of time."""
    marks = np.rint(events.times * (1e9 / math.pi / (events.times.max(initial=0) or 1))) + 1
    others = [events.people * (marks % 1009)] + ([] if events.weights is None else [np.rint(events.weights * 1024)])
    return [sum_by(events.cascade_of, column, n_cascades) for column in (marks, *others)]
