"""Proposing how a table's numbers, dates and units are written."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import numpy as np
import polars as pl

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.calendars import Look, Span, calendar_of
from reachcurve.formats.grid import Part
from reachcurve.formats.spellings import Cell, Evidence, Length, is_quantity, without_percent
from reachcurve.formats.tables.cells import plain_numbers, split_clock
from reachcurve.formats.tables.clock import UNITS
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.rows import Rows
from reachcurve.formats.tables.vocabulary import hint, hinted, names_offsets, unit_in
from reachcurve.formats.times import SECONDS, UNIT_WORDS, looks_like_epoch
from reachcurve.notices import advise, quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.layout import Ambiguous, EpochUnit

_FIRST_CELLS = 100


@dataclass
class _Survey:
    """What a column of times holds."""

    numbers: Span = field(default_factory=Span)
    date: str = ""  # the first of its kind
    clock: str = ""
    past_a_day: bool = False
    zoned: set[bool] = field(default_factory=set)

    def add(self, part: Part, column: str, evidence: Evidence, *, point_is_usual: bool) -> None:
        def observe(cell: Cell) -> None:
            value = evidence.observe(cell, point_is_usual=point_is_usual)
            if isinstance(value, datetime):
                self.date = self.date or str(cell)
                self.zoned.add(value.tzinfo is not None)
            elif isinstance(value, Length):
                self.clock = self.clock or (str(cell) if value.like_a_clock else "")
                self.past_a_day |= value.seconds >= SECONDS["days"]
            else:
                numbers.append(float(value))

        numbers: list[float] = []
        self.numbers.add(observe_column(part, column, evidence, observe))
        self.numbers.add(np.array(numbers))


def observe_column(part: Part, column: str, evidence: Evidence, observe: Callable[[Cell], object]) -> FloatArray:
    """Shows `observe` the cells that have something to teach: one time of each day, and no plain number.

    Returns the plain numbers. The first cells go first, as they often show which are plain.
    """
    plain = []
    for rows in (part.frame[:_FIRST_CELLS], part.frame[_FIRST_CELLS:]):
        piece = Part(part.table, rows)
        plain.append(plain_numbers(piece.cells(column), evidence.decimal))
        if piece := piece.filter(plain[-1].is_null() & (piece.cells(column) != "")):
            piece.filter(split_clock(piece.cells(column))[0].is_first_distinct()).distinct(column, observe)
    return pl.concat(plain).drop_nulls().to_numpy()


class Times:
    """Goes through every cell once, and then proposes how numbers and times are written."""

    def __init__(self, proposal: Proposal, rows: Rows) -> None:
        self._proposal, options = proposal, proposal.options
        timed = (
            options.time_column,
            options.start_column,
            options.window_column,
            options.end_column,
            options.delay_column,
        )
        self._surveys = {name: _Survey() for name in timed if name}
        self._time = self._surveys.get(options.time_column or "", _Survey())
        self._quantities = [name for name in (options.count_column, options.value_column, *options.amounts()) if name]
        self._figures = list(filter(Contents(proposal.table).holds_numbers, options.circumstances()))
        self.stated_unit: TimeUnit | None = None
        self._evidence = Evidence(options.decimal, options.date_order)
        self._names_offsets = bool(options.unit_column) or names_offsets(options.time_column or "")
        for part in rows.parts():
            self._observe(part)

    def propose(self) -> None:
        proposal = self._proposal
        self._units()
        self._start()
        for cell, question in self._evidence.doubts():
            columns, chunks = [*self._surveys, *self._quantities, *self._figures], proposal.table.chunks
            name = next(name for name in columns if any(cell in part.cells(name) for part in chunks([name])))
            if question.code == "decimal" and proposal.table.separator(name) == ";":
                question.choices.reverse()  # semicolons are used where the comma is the decimal mark
            proposal.ask_again(question, proposal.table.first(name, cell), name)
        for parameter, left in (("decimal", self._evidence.marks), ("date_order", self._evidence.orders)):
            if not proposal.has(parameter) and len(left) < (2 if parameter == "decimal" else 3):
                proposal.settle(**{parameter: left[0]})
        self._calendars()
        self._check_kinds()

    def _observe(self, part: Part) -> None:
        options, separator = self._proposal.options, self._proposal.table.separator
        # Where semicolons separate, a point is as often between thousands. Money seldom has three decimals.
        for name, survey in self._surveys.items():
            survey.add(part, name, self._evidence, point_is_usual=separator(name) != ";")
        for name in (*self._quantities, *self._figures):
            observe_column(part, name, self._evidence, partial(self._observe_number, name))
        if options.unit_column:
            part.distinct(options.unit_column, self._same_unit)

    def _observe_number(self, column: str, cell: Cell) -> None:
        if column not in self._figures or is_quantity(without_percent(cell)):
            usual = self._proposal.table.separator(column) == "," or self._proposal.exported
            self._evidence.observe_quantity(cell, column, point_is_usual=usual, or_percent=column in self._figures)

    def _same_unit(self, cell: Cell) -> None:
        unit, multiple = UNIT_WORDS.get(str(cell).lower(), (None, 0))
        if unit is None or multiple != 1 or self.stated_unit not in (None, unit):
            raise InvalidInput("a table has one unit on all rows: seconds, minutes, hours, days or years")
        self.stated_unit = unit

    def _units(self) -> None:
        proposal, options = self._proposal, self._proposal.options
        numeric = [name for name, survey in self._surveys.items() if survey.numbers]
        lengths = [
            name for name in (options.time_column, options.window_column, options.delay_column) if name in numeric
        ]
        in_names = {name: unit for name in lengths if name and (unit := unit_in(name))}
        if units := in_names | (options.units or {}):
            proposal.settle(units=units)
        named, multiple = UNITS.get(units.get(options.time_column or ""), (None, 1))
        said = self.stated_unit or options.time_unit
        if named and said not in (None, named) and multiple == 1 and options.time_column not in (options.units or ()):
            cause = f"column {quote(options.time_column)} says {named}, but the unit was given as {said}"
            advice = "Pass {}, which a data set in another unit converts, or rename the column"
            proposal.ask(
                "time_unit", "time_unit", [named], advise(cause, advice, f"time_unit={named}"), options.time_column
            )
        self._unit_is_said = bool(named or said)
        self._unit = named or said or proposal.reading.unit

    def _start(self) -> None:
        """Times that are dates need something to count from."""
        proposal, options = self._proposal, self._proposal.options
        column, look = options.time_column, self._look_of_offsets()
        plain = self._names_offsets or options.times == "offsets"
        likely = look in ("digits", "epoch") or (
            look and (options.count_column or hint(column or "", "time") in (0, 1))
        )
        dated = self._time.date or (likely and not plain)
        needed = column and (dated or options.times == "absolute")
        if not options.cascade_column and not options.cuts():
            cause = "no column names a campaign, so the sources seem to be always on"
            worded = advise(cause, "Each week, day or month can count as one: say which with {}", "cascade_period")
            proposal.ask(
                "cascade_period", "cascade_period", ["week", "day", "month"], worded
            )  # as sales follow the week
        if not column or not needed or options.node_column or options.start_column or proposal.options.cuts():
            return
        free = proposal.free()
        dates = [name for name in free if proposal.table.kind(name) == "date"]
        others = [] if proposal.has("start_column") else [*hinted(dates, "start"), column, *dates]
        advice = "Name its column with {}, or pass {} to start each campaign at its first row"
        terms = ["start_column", f"start_column={column}"]
        if not options.count_column:
            advice += ", or {} if the earliest rows are its sources"
            terms.append(f"node_column={options.source_column}")
        if look:
            advice += ". Pass {} if these numbers, which look like dates, do count from the start"
            terms.append("times=offsets")
        worded = advise(f"column {quote(column)} holds dates, but a date needs its campaign's start", advice, *terms)
        proposal.ask("no_start", "start_column", others or [column], worded, column)
        if (start := str(proposal.options.start_column)) not in self._surveys:
            self._surveys[start] = survey = _Survey()
            for part in proposal.table.chunks([start]):
                survey.add(part, start, self._evidence, point_is_usual=True)

    def _calendars(self) -> None:
        proposal, options = self._proposal, self._proposal.options
        column, given = options.time_column or "", options.epoch_unit
        starts = [name for name in (options.start_column, options.end_column) if name and name != column]
        start = self._surveys[starts[0]] if starts and starts[0] == options.start_column else _Survey()
        of_start = None
        if numeric := [name for name in starts if self._surveys[name].numbers]:
            of_start = self._calendar(numeric[0], options.start_epoch_unit or given)
        absolute = bool(options.node_column or options.start_column == column or options.cuts())
        if not absolute and (absolute := self._shares_the_clock(start, of_start)):
            proposal.settle(times="absolute")
        of_time = None
        if absolute and options.times != "offsets" and self._time.numbers:
            of_time = self._calendar(column, proposal.options.epoch_unit)
        if of_time or of_start:
            proposal.settle(epoch_unit=of_time or ("none" if absolute and self._time.numbers else of_start))
        if numeric and (of_start or "none") != (proposal.options.epoch_unit or "none"):
            proposal.settle(start_epoch_unit=of_start or "none")
        self._of = {column: of_time, **dict.fromkeys(starts, of_start)}
        for survey, calendar in ((self._time, of_time), (start, of_start)):
            survey.zoned |= {calendar.endswith("seconds")} if calendar else set()
        if len(start.zoned) == len(self._time.zoned) == 1 and start.zoned != self._time.zoned and not options.time_zone:
            cause = f"of the columns {quote(starts[0])} and {quote(column)}, only one has a time zone"
            worded = advise(cause, "Give the other's with {}: UTC, or a name such as Europe/Berlin", "time_zone")
            proposal.ask("time_zone", "time_zone", ["UTC"], worded, column)

    def _calendar(self, name: str, given: EpochUnit | None) -> EpochUnit | None:
        proposal, numbers = self._proposal, self._surveys[name].numbers
        unit = (proposal.options.units or {}).get(name) or unit_in(name)
        if unit == "milliseconds" and not given and looks_like_epoch(numbers.low):
            return "milliseconds"
        place, findings = f"column {quote(name)}", proposal.reading.findings
        try:
            return calendar_of(numbers, place, given, UNITS.get(unit, [self._unit])[0], self._unit_is_said, findings)
        except Ambiguous as doubt:
            if not any(question.parameter == doubt.parameter for question in proposal.questions):
                proposal.ask_again(doubt.questions[0], column=name)
        answer = proposal.options.epoch_unit
        return "years" if numbers.look() == "years" else None if answer == "none" else answer

    def _shares_the_clock(self, start: _Survey, dated: EpochUnit | None) -> bool:
        """Whether numeric times beside sources are points in time, not offsets."""
        proposal, options, times = self._proposal, self._proposal.options, self._time.numbers
        if options.times is None and times and not self._names_offsets:
            look, column = self._look_of_offsets(), f"column {quote(options.time_column)}"
            if look and (dated or start.date) and (look == "years") == (dated == "years"):
                return True
            if start.numbers and start.numbers.high != 0 and (not dated or times.low >= start.numbers.low):
                cause = f"column {quote(options.start_column)} and {column} both hold numbers"
                advice = "Pass {} if they are on one clock, or {} if times count from the start"
                worded = advise(cause, advice, "times=absolute", "times=offsets")
                proposal.ask("times", "times", ["absolute", "offsets"], worded, options.time_column)
            elif look:
                cause = f"{times.described(column, look)}, but the table has no such start to count from"
                advice = (
                    "Name one with {}; or pass {} if the earliest rows of a campaign are its sources; "
                    "or {} if these do count from the start"
                )
                worded = advise(cause, advice, "start_column", f"node_column={options.source_column}", "times=offsets")
                choices = ["offsets"] if options.start_column else ["offsets", "absolute"]
                proposal.ask("times", "times", choices, worded, options.time_column)
        return proposal.options.times == "absolute"

    def _look_of_offsets(self) -> Look | None:
        times, start = self._time.numbers, self._surveys.get(self._proposal.options.start_column or "", _Survey())
        look = times.look()
        if look == "epoch":  # a stray one gets a warning
            return look if looks_like_epoch(times.low) else None
        if self._proposal.options.epoch_unit == "none":
            return None
        ordinary = look == "years" or (look == "excel" and not (start.date or start.numbers))  # 1,800 or 43,200
        return None if ordinary and self._unit in ("seconds", "minutes") else look

    def _check_kinds(self) -> None:
        proposal, options, column = self._proposal, self._proposal.options, self._proposal.options.time_column or ""
        if self._time.clock and not (self._time.past_a_day or options.times == "offsets" or self._names_offsets):
            cause = f"{proposal.table.first(column, self._time.clock)}, which may be a time of day or a duration"
            advice = "Name the column of its dates with {}, or pass {} to read it as a time since the start"
            proposal.ask("times", "times", ["offsets"], advise(cause, advice, "time_column", "times=offsets"), column)
        for name in filter(None, (column, options.start_column)):
            survey, settled = self._surveys[name], name == column and options.times == "offsets"
            if survey.clock and name != column:
                cause = f"{proposal.table.first(name, survey.clock)}, a time without a date"
                worded = advise(cause, "Name the dates with {}, and this with {}", "start_column", "start_clock_column")
                raise InvalidInput(*worded, field="start_column")
            if survey.date and survey.numbers and not self._of.get(name) and not settled:
                first = proposal.table.first(name, survey.date)
                cause = f"{first}, a date, but the column also holds numbers such as {survey.numbers.high:.15g}"
                advice = "Write all one way; or pass {} or {} to say what the numbers are"
                raise InvalidInput(*advise(cause, advice, "times=offsets", "epoch_unit"))
