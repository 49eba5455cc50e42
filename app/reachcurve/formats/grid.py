"""A table's cells, whatever file they came from, kept on disk by column so that they can be gone through again."""

import itertools
import pickle
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from reachcurve.errors import InvalidInput
from reachcurve.formats.spellings import Cell, Kind, kind_of
from reachcurve.limits import MAX_COLUMNS, MIB
from reachcurve.notices import quote

Row = tuple[int, Sequence[Cell]]  # its number in the file, and its cells
Found = tuple[tuple[int, int], Row]  # the row most like a header, after its score
FindHeader = Callable[[Sequence[Row]], Found]
Chunk = tuple[Sequence[int], list[Sequence[Cell]]]  # the numbers of some rows, and their cells by column

_CHUNK_BYTES = 4 * MIB
_CELL_BYTES = 60  # in memory, beside its text
_LONGEST_NAME = 300
_SAMPLE_ROWS = 1000


@dataclass
class Grid:
    """A table as a file gives it, to be gone through once."""

    header: Row
    below: Iterator[tuple[int, Sequence[Cell], int]]  # each row's number, its cells, and the length of their text
    separator: str | None = None
    sheet: str | None = None
    sheets: Sequence[str] = ()
    short_last_row: int | None = None  # once `below` has ended: the last row, if it alone lacks cells
    ends_in_a_line_end: bool = True


def row_as_header(rows: Sequence[Row], number: int) -> Found:
    """The header that `header_row` names. With 0 there is none, and the columns go by their numbers."""
    if number == 0:
        # Under the right separator the rows are equally wide, so the narrowest one tells it.
        widths = [len(cells) for _, cells in rows if any(cell != "" for cell in cells)] or [0]
        return (0, min(widths)), (0, [str(at + 1) for at in range(max(widths))])
    cells = next((cells for at, cells in rows if at == number), [])
    return (0, sum(cell != "" for cell in cells)), (number, cells)


class Table:
    """A second grid, of campaigns, adds its columns to the first's and its rows below them, with negative numbers."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.names: list[str] = []
        self.joined: list[str] = []  # the second grid's names
        self.joined_on: dict[str, str] = {}  # a column of the first grid, and the second's column that continues it
        self._joined_separator: str | None = None
        self.n_rows = 0
        self.headless = not grid.header[0] and bool(grid.separator or grid.sheet)  # its columns go by their numbers
        self.kind = cache(self._kind)
        self._spool = tempfile.SpooledTemporaryFile(_CHUNK_BYTES)  # noqa: SIM115 (see `close`)
        self._chunks: list[tuple[int, bool, bool]] = []  # each one's place, whether it is joined, and whether text

    def add(self, grid: Grid) -> None:
        joined = grid is not self.grid
        names = [str(cell)[:_LONGEST_NAME] for cell in grid.header[1][:MAX_COLUMNS]]
        if not any(names):
            raise InvalidInput("the table is empty; it needs a header such as cascade,source,time and rows below it")
        if joined:
            self._joined_separator = grid.separator
            self.joined = names = [f"campaigns.{name}" if name and name in self.names else name for name in names]
        self.names = self.names + names
        before, size = self.n_rows, 0
        numbers: list[int] = []
        rows: list[Sequence[Cell]] = []
        for number, cells, length in grid.below:
            numbers.append(-number if joined else number)
            rows.append(cells)
            if (size := size + length + _CELL_BYTES * len(names)) > _CHUNK_BYTES:
                self._write(grid, numbers, rows, len(names))
                numbers, rows, size = [], [], 0
        if rows:
            self._write(grid, numbers, rows, len(names))
        if self.n_rows == before and joined:
            raise InvalidInput("the table of campaigns has a header, but no rows below it")

    def close(self) -> None:
        self._spool.close()

    def chunks(self, names: Sequence[str], *, joined: bool | None = None) -> Iterator[Chunk]:
        """With `joined`, only the rows of the second grid, or of the first."""
        for name in names:
            if self.names.count(name) > 1:
                raise InvalidInput(f"there is more than one column named {quote(name)}; rename or remove one")
        return self._chunks_of(names, joined)

    def sample(self, name: str) -> Sequence[Cell]:
        """The first cells of a column."""
        return next(self._chunks_of([name], name in self.joined), ((), [()]))[1][0][:_SAMPLE_ROWS]

    def texts(self, name: str) -> Iterator[set[str]]:
        """All the text in a column, some rows at a time."""
        for _, (cells,) in self.chunks([name]):
            yield {cell for cell in set(cells) if isinstance(cell, str)}

    def first_rows(self, count: int) -> list[list[Cell]]:
        rows: list[list[Cell]] = []
        for joined in sorted({joined for _, joined, _ in self._chunks}):
            _, columns = next(self._chunks_of(range(len(self.names)), joined))
            filled = (list(row) for row in zip(*columns, strict=True) if any(cell != "" for cell in row))
            rows += itertools.islice(filled, count // 2 if self.joined else count)
        return rows

    def is_cut_short(self, *, with_a_line_end: bool) -> bool:
        """Whether the last row alone lacks cells. A row typed by hand may too, but not where all others are full."""
        if self.grid.short_last_row is None or self.grid.ends_in_a_line_end != with_a_line_end:
            return False
        return self.sample(self.names[len(self.names) - len(self.joined) - 1]).count("") <= 1

    def separator(self, name: str) -> str | None:
        return self._joined_separator if name in self.joined else self.grid.separator

    def place(self, number: int) -> str:
        return f"{'line' if self.grid.separator else 'row'} {abs(number)}{' of the campaigns' if number < 0 else ''}"

    def described(self, number: int, name: str, cell: Cell) -> str:
        return f"{self.place(number)}, column {quote(name)} is {'empty' if cell == '' else quote(str(cell))}"

    def first(self, name: str, cell: Cell) -> str:
        """Describes the first place where a column has this cell."""
        number = next(numbers[cells.index(cell)] for numbers, (cells,) in self.chunks([name]) if cell in cells)
        return self.described(number, name, cell)

    def _kind(self, name: str) -> Kind | None:
        return kind_of(self.sample(name))

    def _write(self, grid: Grid, numbers: list[int], rows: list[Sequence[Cell]], width: int) -> None:
        self.n_rows += len(rows)
        self._chunks.append((self._spool.seek(0, 2), grid is not self.grid, grid.separator is not None))
        columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), width)
        pickle.dump((numbers, [pickle.dumps(cells) for cells in columns]), self._spool)

    def _chunks_of(self, columns: Sequence[str | int], only: bool | None) -> Iterator[Chunk]:
        for place, joined, is_text in self._chunks:
            if only not in (None, joined):
                continue
            self._spool.seek(place)
            numbers, packed = pickle.load(self._spool)
            found: list[Sequence[Cell]] = []
            for column in columns:
                if isinstance(column, str):
                    column = self.names.index(self.joined_on.get(column, column) if joined else column)
                at = column - (len(self.names) - len(self.joined) if joined else 0)
                cells = pickle.loads(packed[at]) if 0 <= at < len(packed) else [""] * len(numbers)
                found.append(list(map(str.strip, cells)) if is_text else cells)
            yield numbers, found
