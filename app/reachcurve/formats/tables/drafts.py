"""Each cascade's rows, with their cells read as the layout says."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, time
from functools import cached_property, lru_cache
from typing import TypeVar

from reachcurve.errors import InvalidInput
from reachcurve.formats.id_cells import NOBODY, read_id, read_ids
from reachcurve.formats.reading import Reading
from reachcurve.formats.spellings import Cell, read_quantity
from reachcurve.formats.tables.clock import Clock, Point
from reachcurve.formats.tables.rows import Part, Rows
from reachcurve.formats.tables.totals import BEFORE_START, UNTIMED, Draft, Span
from reachcurve.formats.times import elapsed
from reachcurve.limits import MAX_QUANTITY
from reachcurve.schemas.fields import TimeUnit

Result = TypeVar("Result")

_CACHED = 1 << 12


class Drafts:
    def __init__(self, rows: Rows, reading: Reading, stated: TimeUnit | None) -> None:
        layout = self._layout = reading.options
        self.rows, self.clock, self.reading = rows, Clock(reading, stated), reading
        self.by_periods = bool(layout.count_column and layout.time_column) and layout.period != "ends"
        self._until = reading.observed("observed_until")
        self._quantities = [name for name in (layout.count_column, layout.value_column, *layout.amounts()) if name]
        self._sources, self._quantity = lru_cache(_CACHED)(self._read_sources), lru_cache(_CACHED)(self._read_quantity)
        self._period = lru_cache(_CACHED)(self._period_since)

    def parts(self) -> Iterator[tuple[str, Part]]:
        return self.rows.grouped(self._keys)

    def draft(self, id: str, part: Part) -> Draft:
        layout = self._layout
        sources: list[tuple[str, ...]] = [()] * len(part.numbers)
        if layout.source_column:
            sources = [ids or () for ids in part.read(layout.source_column, self._sources)]
            if part.cells[layout.source_column].count("") == len(sources):
                # Such as a campaign that the table of campaigns lacks, which then has no start either.
                return Draft(id, part, None, None, sources, [UNTIMED] * len(sources), {})
        draft = Draft(id, part, None, None, sources, (), {})
        for name in self._quantities:
            draft.numbers[name] = part.read(name, self._quantity)
        if layout.cuts():
            draft.start, end = self._cut(self.clock.points(next(part.slices()))[0])
            draft.window = self.clock.offset(end, draft.start)
        else:
            draft.start = self._start(draft)
            draft.window = self.window(part, draft.start)
        pieces = part.slices() if len(part.numbers) > _CACHED else [part]  # a million exact decimals would be large
        draft.spans = [span for piece in pieces for span in self._spans(draft, piece)]
        return draft

    def _cut(self, point: Point | None) -> tuple[Point, Point]:
        assert point is not None
        return self.clock.cut(self._begin(point), self.extent[0])

    def window(self, part: Part, start: Point | None) -> float | None:
        layout = self._layout
        if column := layout.window_column:
            window = _single(part, column, "window", lambda cell: self.clock.length(cell, column, start))
            if window is not None:
                return window
        ends = []
        if layout.end_column:
            ends = [*part.distinct(layout.end_column, lambda cell: self.clock.end(cell, start)).values()]
        if self._until and (date := self.clock.date(start)) and (date.tzinfo is None) == (self._until.tzinfo is None):
            until = elapsed(date, self._until, self.reading.unit, "observed_until")
            return min(until, max(ends, default=until)) if until > 0 else None
        return max(ends, default=None)

    @cached_property
    def extent(self) -> tuple[Point, Point]:
        """From the beginning of the table's first period to the end of its last. A single response's is its day."""
        found: list[Point] = []
        for part in self.rows.parts():
            for point in set(self.clock.points(part)):
                found += self.clock.period(point) if point is not None else ()
            found = [min(found, key=_order), max(found, key=_order)] if found else []
        if not found:
            raise InvalidInput("the time column is empty; name another with time_column")
        return found[0], found[1]

    def _keys(self, part: Part) -> Iterable[str]:
        column = self._layout.cascade_column
        ids = map(part.distinct(column, read_id).__getitem__, part.cells[column]) if column else itertools.repeat("")
        if not self._layout.cuts():
            return ids
        points = self.clock.points(part)
        if None in points:
            raise part.refusal(points.index(None), str(self._layout.time_column), "with cascade_period it needs a time")
        starts = {point: self._cut(point)[0] for point in set(points)}
        labels = {point: f"{s:%Y-%m-%d}" if isinstance(s, datetime) else f"{s:.15g}" for point, s in starts.items()}
        return [f"{id} {labels[point]}".lstrip() for id, point in zip(ids, points, strict=False)]

    def _begin(self, point: Point) -> Point:
        return self.clock.period(point)[0] if self.by_periods else point

    def _start(self, draft: Draft) -> Point | None:
        layout, part = self._layout, draft.part
        if not layout.start_column:
            return None
        if self.clock.from_first_row:
            points = self.clock.points(part)
            timed = [at for at, point in enumerate(points) if point is not None]
            if layout.amounts():  # some exports list a campaign, with zeros, on the days before it began
                timed = [at for at in timed if any(numbers[at] for numbers in draft.numbers.values())] or timed
            return min(
                (self._begin(point) for at in timed if (point := points[at]) is not None), key=_order, default=None
            )
        if layout.delay_column != layout.start_column and not layout.start_clock_column:
            return _single(part, layout.start_column, "start", self.clock.start)
        starts = self.clock.points(part, starts=True)
        first = min((start for start in starts if start is not None), key=_order, default=None)
        for at, start in enumerate(starts):
            if layout.delay_column != layout.start_column and start not in (None, first):
                raise _differs(part, at, layout.start_column, "start")
        return first

    def _spans(self, draft: Draft, part: Part) -> list[Span]:
        if not self._layout.time_column:  # a row holds all of its cascade's responses
            return [(0.0, draft.window) if draft.window else UNTIMED] * len(part.numbers)
        if not self.by_periods and (offsets := self.clock.plain_offsets(part)):
            return list(zip(offsets, offsets, strict=True))
        spans: list[Span] = []
        offset, start, points = self.clock.offset, draft.start, self.clock.points(part)
        try:
            for point in points:
                if point is None:
                    spans.append(UNTIMED)
                elif self.by_periods:
                    spans.append(self._period(point, start))
                elif (when := offset(point, start)) >= 0:
                    spans.append((when, when))
                else:
                    spans.append((0.0, 0.0) if _is_the_day_of(point, start) else BEFORE_START)
        except InvalidInput as error:
            raise part.refusal(len(spans), self._layout.time_column, error) from None
        return spans

    def _period_since(self, point: Point, start: Point | None) -> Span:
        begin, end = (self.clock.offset(edge, start) for edge in self.clock.period(point))
        return (max(begin, 0.0), end) if end > 0 else BEFORE_START

    def _read_sources(self, cell: Cell) -> tuple[str, ...]:
        if cell == NOBODY:
            return ()
        controls = self._layout.control_sources or ()
        return tuple(id for id in read_ids(cell, self._layout.list_separator or "|") if id not in controls)

    def _read_quantity(self, cell: Cell) -> float:
        if not 0 <= (number := read_quantity(cell, self._layout.decimal)) <= MAX_QUANTITY:
            raise InvalidInput(f"give a number from 0 to {MAX_QUANTITY:.0e}")
        return number


def _single(part: Part, column: str, role: str, read: Callable[[Cell], Result]) -> Result | None:
    """The value that a cascade has on one of its rows, or on all."""
    found = None
    for cell, value in part.distinct(column, read).items():
        if found is not None and value != found:
            raise _differs(part, part.cells[column].index(cell), column, role)
        found = value
    return found


def _differs(part: Part, at: int, column: str, role: str) -> InvalidInput:
    late = ". If it is the first day of the row's source, name it with delay_column too" if role == "start" else ""
    return InvalidInput(
        f"{part.described(at, column)}, but an earlier row of its cascade has another {role}. Give each "
        f"cascade its own id and one {role}, or pass an empty {role}_column to leave that column out{late}",
        field=f"{role}_column",
    )


def _is_the_day_of(point: Point, start: Point | None) -> bool:
    """A response that has only a date may have come on the day of the start, and after it."""
    both = isinstance(point, datetime) and isinstance(start, datetime)
    return both and point == datetime.combine(start, time(), point.tzinfo)  # type: ignore[arg-type, union-attr]


def _order(point: Point) -> tuple[bool, bool, Point]:
    """Points of different kinds do not compare. They are refused later, with their row."""
    return isinstance(point, datetime), getattr(point, "tzinfo", None) is not None, point
