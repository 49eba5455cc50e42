"""From cascades, taken one at a time, to a table."""

import itertools
import math
from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.cascade import Attributes, Cascade
from reachcurve.cascade_checks import UNLISTED, Run, checked_responses, checked_run
from reachcurve.errors import InvalidInput
from reachcurve.learning.data.attributes import checked_attributes, encode
from reachcurve.learning.data.design import Design
from reachcurve.learning.data.table import CascadeTable, Events
from reachcurve.model.background import seconds
from reachcurve.model.dose import DoseResponse
from reachcurve.model.report import Measure


def read_table(
    cascades: Iterable[Cascade], attributes: Attributes | None = None, measure: Measure = "responses"
) -> CascadeTable:
    attributes = checked_attributes(attributes)
    columns = _Columns(keep_values=measure == "value")
    for number, cascade in enumerate(cascades, 1):
        try:
            columns.add(cascade)
        except InvalidInput as error:
            raise InvalidInput(f"cascade {number}: {error}") from None
    runs = sorted(columns.runs)
    if not any(run.sources for run in runs):
        raise InvalidInput("there are no cascades with a source to learn from: give at least one", code="no_sources")
    set_of = np.argsort([columns.runs[run] for run in runs])[np.asarray(columns.run_of)]
    windows, starts, named = np.asarray(columns.windows), np.asarray(columns.starts), np.asarray(columns.named, bool)
    person_ids = sorted(id for id in columns.people if id is not None)
    events = columns.events(person_ids)
    _check_times(events, windows)
    events, worth, unvalued = _valued(events) if measure == "value" else (events, 1.0, 0.0)

    order = np.lexsort((*_fingerprints(events, len(set_of)), named, starts, windows, set_of))
    events = replace(events, cascade_of=np.argsort(order)[events.cascade_of])
    source_ids = tuple(sorted({source for run in runs for source in run.sources}.union(attributes)))
    design, amounts = _design(runs, source_ids, np.bincount(set_of))
    return CascadeTable(
        source_ids,
        person_ids,
        design,
        events.take(np.lexsort((events.cascade_of, events.times))),
        set_of[order],
        windows[order],
        named[order],
        starts[order],
        np.ones(len(order)),
        np.ones(len(order)),
        amounts,
        encode(attributes, source_ids),
        worth,
        unvalued,
    )


class _Columns:
    """Compact arrays that grow by a cascade at a time. Counts, values and people are kept only where given."""

    def __init__(self, keep_values: bool) -> None:
        self.runs: dict[Run, int] = {}
        self.people: defaultdict[str | None, int] = defaultdict(itertools.count().__next__)
        self.run_of, self._sizes, self._who = array("q"), array("q"), array("i")
        self.named, self._counted, self._valued = array("b"), array("b"), array("b")
        self.windows, self.starts = array("d"), array("d")
        self._times, self._counts, self._values = array("d"), array("d"), array("d")
        self._keep_values = keep_values

    def add(self, cascade: Cascade) -> None:
        self.run_of.append(self.runs.setdefault(checked_run(cascade), len(self.runs)))
        times, reached, counts, values = checked_responses(cascade)
        self._times.frombytes(times.tobytes())
        self._sizes.append(len(times))
        self.windows.append(math.inf if cascade.window is None else cascade.window)
        self.starts.append(seconds(cascade.start))
        self.named.append(reached is not None)
        self._counted.append(counts is not None)
        self._valued.append(values is not None)
        if reached is not None:
            self._who.extend(map(self.people.__getitem__, reached))
        if counts is not None:
            self._counts.frombytes(counts.tobytes())
        if values is not None and self._keep_values:
            self._values.frombytes(values.tobytes())

    def events(self, person_ids: list[str]) -> Events:
        """In the order of the input. If values are kept, they are the weights, and NaN where there are none."""
        times, cascade_of = np.asarray(self._times), np.repeat(np.arange(len(self._sizes)), self._sizes)
        ranks, people = np.full(len(self.people), -1, dtype=np.int32), np.full(len(times), -1, dtype=np.int32)
        ranks[[self.people[id] for id in person_ids]] = np.arange(len(person_ids))
        people[np.asarray(self.named, bool)[cascade_of]] = ranks[np.asarray(self._who)]
        begins = counts = weights = None
        if len(self._counts):
            is_period, counts = np.asarray(self._counted, bool)[cascade_of], np.ones(len(times))
            counts[is_period] = self._counts
            begins = np.where(is_period, np.where(np.diff(cascade_of, prepend=-1) > 0, 0, np.roll(times, 1)), times)
        if self._keep_values:
            weights = np.full(len(times), np.nan)
            weights[np.asarray(self._valued, bool)[cascade_of]] = self._values
        return Events(times, cascade_of, people, begins, counts, counts if weights is None else weights)


def _check_times(events: Events, windows: FloatArray) -> None:
    valid = np.isfinite(events.times) & (events.times >= 0) & (events.times <= windows[events.cascade_of])
    if not valid.all():
        index = int(np.argmin(valid))
        raise InvalidInput(
            f"cascade {events.cascade_of[index] + 1}: event at {events.times[index]:g}; "
            "a time must be finite, at least 0 and within the cascade's window"
        )


def _valued(events: Events) -> tuple[Events, float, float]:
    """Values over a response's mean value, so that the currency leaves no trace; that mean; responses without."""
    values, counts = np.asarray(events.weights), np.ones(len(events.times)) if events.counts is None else events.counts
    missing = np.isnan(values)
    if missing.all():
        message = "measure is 'value', but no cascade has `values`; upload them, or train on responses"
        raise InvalidInput(message, code="no_values", field="measure")
    worth = math.fsum(values[~missing]) / (math.fsum(counts[~missing]) or len(values)) or 1.0
    return replace(events, weights=np.where(missing, counts, values / worth)), worth, float(counts[missing].sum())


def _fingerprints(events: Events, n_cascades: int) -> list[FloatArray]:
    """Sums of whole numbers, which are exact, and the same in any order and any unit of time."""
    marks = np.rint(events.times * (1e9 / math.pi / (events.times.max(initial=0) or 1))) + 1
    others = [events.people * (marks % 1009)] + ([] if events.weights is None else [np.rint(events.weights * 1024)])
    return [sum_by(events.cascade_of, column, n_cascades) for column in (marks, *others)]


def _design(runs: list[Run], source_ids: tuple[str, ...], repeats: np.ndarray) -> tuple[Design, DoseResponse | None]:
    row_of = {source: row for row, source in enumerate(source_ids)}
    sources = np.array([row_of[source] for run in runs for source in run.sources])
    widths, n_rows = [len(run.sources) for run in runs], len(source_ids) + 1
    members = sparse.csr_array((np.ones(len(sources)), sources, np.cumsum([0, *widths])), shape=(len(runs), n_rows))
    delays = None
    if any(run.delays for run in runs):
        delays = np.array([delay for run in runs for delay in run.delays or [0.0] * len(run.sources)])
    if not any(run.amounts for run in runs):
        return Design(members, None, delays), None

    amounts = np.array([amount for run in runs for amount in run.amounts or [UNLISTED] * len(run.sources)])
    listed = np.repeat(np.arange(len(amounts)), np.repeat(repeats, widths) * (amounts != UNLISTED))
    listed = listed[np.lexsort((amounts[listed], sources[listed]))]
    rows, firsts, counts = np.unique(sources[listed], return_index=True, return_counts=True)
    tried, ordered = np.full((3, n_rows), np.nan), amounts[listed]
    medians = (ordered[firsts + (counts - 1) // 2] + ordered[firsts + counts // 2]) / 2
    tried[:, rows] = medians, ordered[firsts], ordered[firsts + counts - 1]
    relative = np.where(amounts == UNLISTED, 1.0, amounts / tried[0, sources])
    found = replace(DoseResponse.unknown(n_rows), usual=tried[0], least=tried[1], most=tried[2])
    return Design(members, None if (relative == 1).all() else relative, delays), found
