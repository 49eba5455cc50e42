"""From the rows of a table to cascades, in either shape: `cascade, source, time` or `cascade, node, time`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from datetime import datetime
from operator import itemgetter
from typing import BinaryIO, TypeVar

from reachcurve.errors import InvalidInput
from reachcurve.formats.columns import Grid, Row, best_row, read_header
from reachcurve.formats.delimited import open_delimited
from reachcurve.formats.grouping import Groups
from reachcurve.formats.id_cells import NOBODY, NOT_CALCULATED, NOT_RECORDED, TOTAL, read_id, read_ids
from reachcurve.formats.near_misses import NearMisses
from reachcurve.formats.nodes import first_times, split_at_start
from reachcurve.formats.reading import Ambiguous, Placed, Reading, placed
from reachcurve.formats.spellings import Cell, Spellings, Value
from reachcurve.formats.table_times import Point, Survey, TableTimes
from reachcurve.formats.times import UNIT_WORDS
from reachcurve.formats.workbook import open_workbook
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import TableFound

Result = TypeVar("Result")

_TIMED = ("time", "start", "window")


def read_delimited(body: BinaryIO, reading: Reading) -> Iterator[Placed]:
    options = reading.options
    with open_delimited(body, options.encoding, lambda rows: best_row(rows, options), reading.findings) as grid:
        yield from Table(grid, reading).cascades(grid.below)


def read_workbook(body: BinaryIO, reading: Reading) -> Iterator[Placed]:
    with open_workbook(body, reading.options.sheet, lambda rows: best_row(rows, reading.options)) as grid:
        yield from Table(grid, reading).cascades(grid.below)


class Table:
    """Rows are gone through twice: in the file's order to learn how it is written, then cascade by cascade."""

    _times: TableTimes  # after the first time through

    def __init__(self, grid: Grid, reading: Reading) -> None:
        header = read_header(grid.header, reading.options)
        self._header, self._reading, self._row_word = header, reading, grid.row_word
        self._at = {role: at for at, role in enumerate(header.index)}  # in a row cut down to the columns in use
        # Where semicolons separate, a point is as often between thousands.
        self._spellings = Spellings(reading.options, point_is_usual=grid.separator != ";")
        self._surveys = {role: Survey() for role in _TIMED}
        self._stated_unit: TimeUnit | None = None
        self._names_responders = False
        self._ids, self._sources = NearMisses("cascade", reading.findings), NearMisses("source", reading.findings)
        reading.layout = TableFound(
            shape="nodes" if "node" in header.index else "sources",
            columns={role: header.name(role) for role in header.index},
            other_columns=header.unused(),
            header_row=header.row,
            sheet=grid.sheet,
            other_sheets=[name for name in grid.sheets if name != grid.sheet],
        )

    def cascades(self, rows: Iterable[Row]) -> Iterator[Placed]:
        with closing(Groups[Row]()) as groups:
            self._gather(rows, groups)
            self._times = TableTimes(self._header, self._reading, self._surveys, self._stated_unit)
            n_cascades = n_rows = 0
            for id, group in groups:
                n_cascades, n_rows = n_cascades + 1, n_rows + len(group)
                self._ids.add([id])
                place = f"cascade {quote(id)} at {self._row_word} {group[0][0]}"
                fields = self._of_nodes(place, group) if "node" in self._at else self._of_sources(place, group)
                if fields is not None:
                    yield placed(place, {"id": id, "time_unit": self._reading.unit, **fields})
        self._check_the_whole(n_cascades, n_rows)

    def _gather(self, rows: Iterable[Row], groups: Groups[Row]) -> None:
        in_use, width = itemgetter(*self._header.index.values()), len(self._header.names)
        names, timed = in_use(self._header.names), [role for role in _TIMED if role in self._at]
        last: Row = (0, [""] * len(names))
        id, alone, any_time = "", False, False
        for number, cells in rows:
            row: Row = (number, in_use(cells if len(cells) >= width else [*cells, *[""] * width]))
            if row[1] == names or all(cell == "" for cell in row[1]):  # joined files repeat their header
                continue
            if NOT_CALCULATED in row[1]:
                raise InvalidInput(
                    f"row {number} has a formula without a saved result; open the workbook in a spreadsheet and save it"
                )
            alone = not id or self._cell(row, "cascade") != self._cell(last, "cascade")
            if alone and not (id := self._read(row, "cascade", read_id)):
                raise InvalidInput(
                    f"{self._row_word} {number} has nothing in column {quote(self._header.name('cascade'))}. Name the "
                    "cascade on every row, without merged cells, and remove rows of totals, units or notes"
                )
            for role in timed:
                if (cell := self._cell(row, role)) != "" and cell != self._cell(last, role):
                    self._observe(row, role)
            if "time_unit" in self._at and self._cell(row, "time_unit") not in ("", self._stated_unit):
                self._stated_unit = self._read(row, "time_unit", self._same_unit)
            if not self._names_responders and self._cell(row, "time") != "":
                self._names_responders, any_time = self._cell(row, "reached") != "", True
            groups.add(id, row, sum(len(cell) for cell in row[1] if isinstance(cell, str)))
            last = row
        if not id:
            raise InvalidInput(f"the table has a header at {self._row_word} {self._header.row}, but no rows below it")
        if "node" in self._at and not any_time:
            raise InvalidInput(f"column {quote(self._header.name('time'))} is empty; name another with time_column")
        if alone and TOTAL.fullmatch(str(self._cell(last, "cascade"))):
            raise InvalidInput(f"{self._row_word} {last[0]} looks like a row of totals; remove it")

    def _observe(self, row: Row, role: str) -> None:
        value, survey = self._read(row, role, self._spellings.observe), self._surveys[role]
        survey.add(value, lambda: self._described(row, role))

    def _same_unit(self, cell: Cell) -> TimeUnit:
        unit, multiple = UNIT_WORDS.get(str(cell).lower(), (None, 0))
        if unit is None or multiple != 1 or self._stated_unit not in (None, unit):
            raise InvalidInput("a table has one unit on all rows: seconds, minutes, hours, days or years")
        return unit

    def _of_sources(self, place: str, rows: list[Row]) -> dict[str, object]:
        sources = list(
            dict.fromkeys(id for row in self._distinct(rows, "source") for id in self._read(row, "source", read_ids))
        )
        if not sources:
            raise InvalidInput(
                f"{place} has nothing in column {quote(self._header.name('source'))}. "
                "Name its sources, or remove the row if it is a total or a note"
            )
        self._sources.add(sources)
        start = self._single(rows, "start", lambda value: self._times.point(value, "start"))

        def offset(cell: Cell) -> float:
            return self._times.offset(self._times.point(self._spellings.read(cell), "time"), start)

        timed = [row for row in rows if self._cell(row, "time") != ""]
        return {
            "sources": sources,
            "events": [self._read(row, "time", offset) for row in timed],
            "reached": self._reached(rows, timed) if "reached" in self._at else None,
            **self._start_and_window(rows, start),
        }

    def _reached(self, rows: list[Row], timed: list[Row]) -> list[str] | None:
        if not timed:
            mark = self._cell(rows[0], "reached")
            return [] if mark == NOBODY or (self._names_responders and mark != NOT_RECORDED) else None
        reached = [self._read(row, "reached", read_id) for row in timed]
        if any(reached) and not all(reached):
            raise Ambiguous(
                f"{self._described(timed[reached.index('')], 'reached')}, but other events of its cascade name who "
                "responded. Fill it in, or pass an empty reached_column to leave that column out",
                "reached_column",
                [""],
            )
        return reached if reached[0] else None

    def _of_nodes(self, place: str, rows: list[Row]) -> dict[str, object] | None:
        acts: list[tuple[str, Point]] = []
        kinds = set()
        for row in rows:
            if not (node := self._read(row, "node", read_id)):
                raise InvalidInput(f"{self._described(row, 'node')}. Fill it in, or remove the row if it is a total")
            if self._cell(row, "time") == "":
                self._reading.findings.add("no_time", f"{self._row_word} {row[0]}", "it has no time, and was left out.")
                continue
            when = self._read(row, "time", lambda cell: self._times.point(self._spellings.read(cell), "time"))
            kinds.add(when.tzinfo is None if isinstance(when, datetime) else None)
            if len(kinds) > 1:
                raise InvalidInput(
                    f"{self._described(row, 'time')}, unlike earlier times of its cascade. "
                    "Write all as numbers, all as dates with a time zone, or all as dates without"
                )
            acts.append((node, when))
        if not acts:
            return None
        start, sources, later = split_at_start(first_times(acts, place, self._reading.findings))
        self._sources.add(sources)
        events = [self._times.offset(when, start) for when in later.values()]
        return {"sources": sources, "events": events, "reached": list(later), **self._start_and_window(rows, start)}

    def _start_and_window(self, rows: list[Row], start: Point | None) -> dict[str, object]:
        window = self._single(rows, "window", lambda value: self._times.window(value, start))
        return {"start": self._times.date(start), "window": window}

    def _single(self, rows: list[Row], role: str, meaning: Callable[[Value], Result]) -> Result | None:
        """The value that a cascade has on one of its rows, or on all."""
        found = None
        for row in self._distinct(rows, role):
            value = self._read(row, role, lambda cell: meaning(self._spellings.read(cell)))
            if found is not None and value != found:
                raise InvalidInput(
                    f"{self._described(row, role)}, but an earlier row of its cascade has another {role}. Give each "
                    f"cascade its own id and one {role}, or pass an empty {role}_column to leave that column out"
                )
            found = value
        return found

    def _distinct(self, rows: list[Row], role: str) -> Iterable[Row]:
        """The first row with each value."""
        first: dict[Cell, Row] = {}
        if (at := self._at.get(role)) is not None:
            for row in rows:
                first.setdefault(row[1][at], row)
        first.pop("", None)
        return first.values()

    def _check_the_whole(self, n_cascades: int, n_rows: int) -> None:
        findings, named = self._reading.findings, self._header.name("cascade")
        guessed = named.casefold() == "id" and self._reading.options.cascade_column is None
        if guessed and n_cascades == n_rows > 1 and (others := self._header.unused()):
            raise Ambiguous(
                f"column {quote(named)} differs on every row, so it may number rows rather than cascades; "
                f"name the right one with cascade_column. The others are {quote_some(others, 30)}",
                "cascade_column",
                [*others, named],
            )
        self._ids.warn()
        self._sources.warn()
        if "source" in self._at and "reached" not in self._at and self._reading.options.reached_column is None:
            for name in self._header.unused("node"):
                message = f"it was not used. If it says who responded, pass reached_column={name}."
                findings.add("unused_column", f"column {quote(name)}", message)

    def _cell(self, row: Row, role: str) -> Cell:
        return row[1][self._at[role]] if role in self._at else ""

    def _read(self, row: Row, role: str, read: Callable[[Cell], Result]) -> Result:
        try:
            return read(row[1][self._at[role]])
        except InvalidInput as error:
            error.args = (f"{self._described(row, role)}: {error}",)
            raise

    def _described(self, row: Row, role: str) -> str:
        cell = self._cell(row, role)
        shown = "empty" if cell == "" else quote(str(cell))
        return f"{self._row_word} {row[0]}, column {quote(self._header.name(role))} is {shown}"
