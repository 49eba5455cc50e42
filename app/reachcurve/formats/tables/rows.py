"""The rows of a table that hold data, brought together by cascade, and the account of those that do not."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from reachcurve.errors import InvalidInput
from reachcurve.formats.grid import Chunk, Table
from reachcurve.formats.grouping import Groups
from reachcurve.formats.id_cells import NOT_CALCULATED, TOTAL
from reachcurve.formats.reading import Findings
from reachcurve.formats.spellings import Cell
from reachcurve.notices import quote
from reachcurve.schemas.layout import Layout, LeftOut, RowCounts

Result = TypeVar("Result")

_ROWS_AT_ONCE = 20_000
_WARNINGS = {
    "total": ("total_row", "it looks like a row of totals, and was left out."),
    "no_time": ("no_time", "it has no time, and was left out."),
    "no_cost": ("no_cost", "it has no cost, and was left out. Write 0 if the source is free."),
    "after_gap": ("after_gap", "it comes after a day that is missing and unknown, so it was left out."),
    "partial_period": ("partial_period", "the table holds only a part of its week or month, so it was left out."),
}


class Ledger:
    """The rows that were left out. A fault drops its row too, and must then be allowed by the layout."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._counts: Counter[str] = Counter()
        self._first: dict[str, int] = {}
        self._findings: Findings | None = None
        self.faults: dict[str, str] = {}  # the first of each kind

    def leave_out(self, reason: str, numbers: Sequence[int], fault: Callable[[], str] | None = None) -> None:
        if numbers:
            self._counts[reason] += len(numbers)
            self._first[reason] = min(self._first.get(reason, numbers[0]), *numbers, key=abs)
            self._warn(reason, numbers[0], len(numbers))
            if fault and reason not in self.faults:
                self.faults[reason] = fault()

    def continued(self, findings: Findings) -> "Ledger":
        """A copy that warns of the rows left out so far, and of those to come."""
        other = Ledger(self._table)
        other._counts, other._first, other.faults = self._counts.copy(), self._first.copy(), self.faults.copy()
        other._findings = findings
        for reason in sorted(self._first, key=self._first.__getitem__):
            other._warn(reason, self._first[reason], self._counts[reason])
        return other

    def close(self) -> RowCounts:
        faults = "; ".join(f"{text} ({self._counts[why]:,} in all)" for why, text in self.faults.items())
        if faults and self._findings:
            self._findings.add("rows_left_out", "rows were left out", f"{faults}.")
        left_out = [LeftOut(reason=why, rows=n, first_row=abs(self._first[why])) for why, n in self._counts.items()]
        return RowCounts(total=self._table.n_rows, read=self._table.n_rows - self._counts.total(), left_out=left_out)

    def _warn(self, reason: str, first: int, count: int) -> None:
        if self._findings and reason in _WARNINGS:
            code, message = _WARNINGS[reason]
            for _ in range(count):
                self._findings.add(code, self._table.place(first), message)


@dataclass(slots=True)
class Part:
    """Some rows of a table, by column."""

    table: Table
    numbers: Sequence[int]
    cells: dict[str, Sequence[Cell]]

    def read(self, column: str, read: Callable[[Cell], Result]) -> list[Result | None]:
        """Each cell, or None where it is empty."""
        found: list[Result | None] = []
        try:
            for cell in self.cells[column]:
                found.append(None if cell == "" else read(cell))
        except InvalidInput as error:
            raise self.refusal(len(found), column, error) from None
        return found

    def distinct(self, column: str, read: Callable[[Cell], Result]) -> dict[Cell, Result]:
        """Each different cell that is not empty."""
        found = {}
        try:
            for cell in dict.fromkeys(self.cells[column]):
                if cell != "":
                    found[cell] = read(cell)
        except InvalidInput as error:
            raise self.refusal(self.cells[column].index(cell), column, error) from None
        return found

    def described(self, at: int, column: str) -> str:
        return self.table.described(self.numbers[at], column, self.cells[column][at])

    def refusal(self, at: int, column: str, cause: object) -> InvalidInput:
        return InvalidInput(f"{self.described(at, column)}: {cause}", code="bad_cell")

    def slices(self) -> Iterator["Part"]:
        for at in range(0, len(self.numbers), _ROWS_AT_ONCE):
            rows = slice(at, at + _ROWS_AT_ONCE)
            yield Part(self.table, self.numbers[rows], {name: cells[rows] for name, cells in self.cells.items()})

    def without(self, places: Iterable[int]) -> "Part":
        keep = [True] * len(self.numbers)
        for at in places:
            keep[at] = False
        numbers = list(itertools.compress(self.numbers, keep))
        return Part(
            self.table, numbers, {name: [*itertools.compress(cells, keep)] for name, cells in self.cells.items()}
        )


class Rows:
    """The columns that a layout uses, with its marks for no value emptied, and without the rows that are not data."""

    def __init__(self, table: Table, layout: Layout, ledger: Ledger | None = None) -> None:
        self.table, self._layout = table, layout
        self._ids = [name for name in (layout.cascade_column, layout.source_column, layout.node_column) if name]
        self._columns = layout.model_copy(update={"join_column": None}).columns()
        self._groups: Groups | None = None
        self.ledger = ledger or Ledger(table)  # whole once `parts` has been gone through

    def parts(self) -> Iterator[Part]:
        """In the order of the file."""
        ledger, last = Ledger(self.table), None
        label = next(name for name in self.table.names if name)  # where a row of totals says that it is one
        labelled = [] if label in self._columns or self.table.names.count(label) > 1 else [label]
        for numbers, columns in self.table.chunks([*self._columns, *labelled]):
            part = self._sifted((numbers, columns), ledger)
            if part.numbers:
                last = part
                yield part
        self.ledger = ledger
        if last and (column := self._layout.cascade_column) and not self._layout.unit_column:
            *before, id = last.cells[column][-2:]
            if _is_total(id) and id not in before:
                raise InvalidInput(f"{self.table.place(last.numbers[-1])} looks like a row of totals; remove it")

    def grouped(self, keys: Callable[[Part], Iterable[str]]) -> Iterator[tuple[str, Part]]:
        """The rows of each key. They are brought together once, so a later call's `keys` must give the same."""
        if self._groups is None:
            self._groups = Groups()
            for part in self.parts():
                size = sum(sum(map(len, map(str, cells))) for cells in part.cells.values())
                self._groups.add(keys(part), [part.numbers, *part.cells.values()], size)
        for key, columns in self._groups:
            part = Part(self.table, columns[0], dict(zip(self._columns, columns[1:], strict=True)))
            columns.clear()
            yield key, part

    def close(self) -> None:
        if self._groups is not None:
            self._groups.close()

    def _sifted(self, chunk: Chunk, ledger: Ledger) -> Part:
        (numbers, columns), layout = chunk, self._layout
        part = Part(self.table, numbers, dict(zip(self._columns, columns, strict=False)))
        key = layout.cascade_column or layout.time_column or self._ids[0]
        odd: set[Cell] = {"", key, *(layout.no_id or ()), *(layout.no_value or ())}
        suspects = {at for at, cell in enumerate(part.cells[key]) if cell in odd}
        for name in {*self._ids, *([layout.time_column] if layout.time_column else ())}:
            if labels := {c for c in set(part.cells[name]) if isinstance(c, str) and c[:1] > "9" and _is_total(c)}:
                suspects.update(at for at, cell in enumerate(part.cells[name]) if cell in labels)
        if (cut := self.table.grid.short_last_row) in numbers:
            suspects.add(numbers.index(cut))
        for name, cells in part.cells.items():
            if NOT_CALCULATED in cells:
                raise not_calculated(self.table.place(numbers[cells.index(NOT_CALCULATED)]))
            marks = set((layout.no_id if name in self._ids else layout.no_value) or ())
            if marks and not marks.isdisjoint(cells):
                part.cells[name] = ["" if cell in marks else cell for cell in cells]
        dropped = [at for at in sorted(suspects) if self._left_out(part, at, [cells[at] for cells in columns], ledger)]
        return part.without(dropped) if dropped else part

    def _left_out(self, part: Part, at: int, given: list[Cell], ledger: Ledger) -> bool:
        layout, number = self._layout, part.numbers[at]
        row, place = {name: cells[at] for name, cells in part.cells.items()}, self.table.place(number)
        if given[: len(self._columns)] == self._columns:  # joined files repeat their header
            ledger.leave_out("repeated_header", [number])
        elif self._is_total(row, given):
            ledger.leave_out("total", [number])
        elif all(cell == "" for cell in row.values()):
            ledger.leave_out("empty", [number])
        elif number == self.table.grid.short_last_row and self.table.is_cut_short(with_a_line_end=False):
            ledger.leave_out("cut_short", [number], lambda: f"{place} lacks its last cells, as if the file were cut")
        elif layout.cascade_column and row[layout.cascade_column] == "":
            column = quote(layout.cascade_column)
            ledger.leave_out("no_cascade", [number], lambda: f"{place} has no value in column {column}")
        elif not layout.cascade_column and row.get(layout.time_column or "") == "":
            ledger.leave_out("no_time", [number])
        else:
            return False
        return True

    def _is_total(self, row: dict[str, Cell], given: list[Cell]) -> bool:
        """A campaign may be named Total, so among single responses a row must also lack an id or a time."""
        layout = self._layout
        labels = [str(cell) for cell in given if _is_total(cell)]
        if not labels or layout.unit_column:
            return False
        lacking = any(row[name] == "" for name in self._ids) or _is_total(row.get(layout.time_column or "", ""))
        return lacking or bool(layout.count_column) or ": " in labels[0]


def not_calculated(place: str) -> InvalidInput:
    return InvalidInput(
        f"{place} has a formula without a saved result; open the workbook in a spreadsheet, recalculate it and save it",
        code="not_calculated",
    )


def _is_total(cell: Cell) -> bool:
    return isinstance(cell, str) and TOTAL.fullmatch(cell) is not None
