"""A table's cells as columns of text, whatever file they came from, in chunks that can be gone through again."""

import io
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import numpy as np
import polars as pl

from reachcurve.arrays import BoolArray, IndexArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.spellings import Cell, Kind, kind_of, typed
from reachcurve.formats.spool import Spool
from reachcurve.limits import MAX_COLUMNS, MIB
from reachcurve.notices import quote

Result = TypeVar("Result")
Row = tuple[int, Sequence[str]]  # its number in the file, and its cells
Found = tuple[tuple[int, int], Row]  # the row most like a header, after its score
FindHeader = Callable[[Sequence[Row]], Found]

ROW = "row"  # the column of the rows' numbers
HELD_BYTES = 64 * MIB  # of a table in memory; the rest of it waits on disk

_CHUNK_BYTES = 16 * MIB
_CELL_BYTES = 16  # in memory, beside its text
_PYTHON_BYTES = 256 * 1024  # of rows that are still Python objects
_LONGEST_NAME = 300
_SAMPLE_ROWS = 1000


def size_of(frame: pl.DataFrame) -> int:
    return int(frame.estimated_size()) + _CELL_BYTES * frame.height * frame.width


class Frames:
    """A list of data frames that only grows. It holds the first `held` bytes of them, and writes the rest to disk."""

    def __init__(self, held: int) -> None:
        self._room, self._spool = held, Spool[bytes]()
        self._items: list[pl.DataFrame | int] = []

    def __len__(self) -> int:
        return len(self._items)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(self.get, range(len(self)))

    def append(self, frame: pl.DataFrame) -> None:
        self._room -= size_of(frame)
        self._items.append(frame if self._room >= 0 else len(self._spool))
        if self._room < 0:
            frame.write_ipc(packed := io.BytesIO(), compression="lz4")
            self._spool.append(packed.getvalue())

    def get(self, at: int, columns: list[str] | None = None) -> pl.DataFrame:
        """With `columns`, it may lack the others."""
        item = self._items[at]
        return pl.read_ipc(io.BytesIO(self._spool[item]), columns=columns) if isinstance(item, int) else item

    def close(self) -> None:
        self._items.clear()
        self._spool.close()


class Grid:
    """The rows below a header. Its frames have the column `ROW`, and one named by its position for each other."""

    def __init__(self, header: Row, separator: str | None = None, sheet: str | None = None) -> None:
        self.header, self.separator, self.sheet = header, separator, sheet
        self.width, self.n_rows = min(len(header[1]), MAX_COLUMNS), 0
        self.sheets: Sequence[str] = ()
        self.short_rows: list[int] = []  # the first of those that lack their last cells
        self.unended_row: int | None = None  # the last one, if it has no line end
        self._frames, self._widths = Frames(HELD_BYTES), list[int]()
        self._pending: list[pl.DataFrame] = []
        self._rows: list[Row] = []
        self._pending_bytes = self._row_bytes = 0

    def add_row(self, number: int, cells: Sequence[str], n_characters: int) -> None:
        self._rows.append((number, cells))
        self._row_bytes += n_characters + self.width
        if self._row_bytes > _PYTHON_BYTES:
            self._add_rows()

    def add_columns(self, numbers: Sequence[int] | IndexArray, columns: Sequence[pl.Series]) -> None:
        self._add_rows()
        # Spaces around a cell of a text file mean nothing. In other files they mark a typed cell.
        cells = {str(at): c.str.strip_chars() if self.separator else c for at, c in enumerate(columns[: self.width])}
        self._pending.append(frame := pl.DataFrame({ROW: pl.Series(numbers, dtype=pl.Int64), **cells}))
        self.n_rows, self._pending_bytes = self.n_rows + frame.height, self._pending_bytes + size_of(frame)
        if self._pending_bytes > _CHUNK_BYTES:
            self.finish()

    def finish(self) -> None:
        self._add_rows()
        if self._pending:
            self._frames.append(frame := pl.concat(self._pending, how="diagonal", rechunk=True))
            self._widths.append(frame.width - 1)
            self._pending, self._pending_bytes = [], 0

    def chunks(self, positions: Sequence[int], n_rows: int | None = None) -> Iterator[pl.DataFrame]:
        """Frames with those of these columns that any of their rows has. With `n_rows`, no more are needed."""
        for at, width in enumerate(self._widths):
            yield self._frames.get(at, [ROW, *(str(position) for position in set(positions) if position < width)])

    def close(self) -> None:
        self._frames.close()

    def _add_rows(self) -> None:
        if self._rows:
            (numbers, rows), self._rows, self._row_bytes = zip(*self._rows, strict=True), [], 0
            columns = itertools.islice(itertools.zip_longest(*rows, fillvalue=""), self.width)
            self.add_columns(numbers, [pl.Series(cells, dtype=pl.String) for cells in columns])


def row_as_header(rows: Sequence[Row], number: int) -> Found:
    """The header that `header_row` names. With 0 there is none, and the columns go by their numbers."""
    if number == 0:
        # Under the right separator the rows are equally wide, so the narrowest one tells it.
        widths = [len(cells) for _, cells in rows if any(cells)] or [0]
        return (0, min(widths)), (0, [str(at + 1) for at in range(max(widths))])
    cells = next((cells for at, cells in rows if at == number), [])
    return (0, sum(map(bool, cells))), (number, cells)


def place_of(noun: str, number: int) -> str:
    return f"{noun} {abs(number)}{' of the campaigns' if number < 0 else ''}"


class Table:
    """A second grid, of campaigns, adds its columns to the first's and its rows below them, with negative numbers."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self._grids = grid, [grid]
        self.names = _names_of(grid)
        self.joined: list[str] = []  # the second grid's names
        self.joined_on: dict[str, str] = {}  # a column of the first grid, and the second's column that continues it
        self.headless = not grid.header[0] and bool(grid.separator or grid.sheet)  # its columns go by their numbers
        self.noun = "line" if grid.separator else "row"
        self.sample, self.kind = cache(self._sample), cache(self._kind)

    @property
    def n_rows(self) -> int:
        return sum(grid.n_rows for grid in self._grids)

    def join(self, grid: Grid) -> None:
        self.joined = [f"campaigns.{name}" if name and name in self.names else name for name in _names_of(grid)]
        self.names, self._grids = self.names + self.joined, [self.grid, grid]
        if not grid.n_rows:
            raise InvalidInput("the table of campaigns has a header, but no rows below it")

    def chunks(self, names: Sequence[str]) -> Iterator["Part"]:
        for name in names:
            if self.names.count(name) > 1:
                raise InvalidInput(f"there is more than one column named {quote(name)}; rename or remove one")
        for grid in self._grids:
            renamed = {} if grid is self.grid else self.joined_on
            yield from self._chunks_of(grid, {name: self.names.index(renamed.get(name, name)) for name in names})

    def first_rows(self, count: int) -> list[list[str]]:
        rows: list[list[str]] = []
        for grid in self._grids:
            for part in itertools.islice(self._chunks_of(grid, {str(at): at for at in range(len(self.names))}, 100), 1):
                filled = ([cell.strip() for cell in row] for row in part.frame.drop(ROW).head(100).rows() if any(row))
                rows += itertools.islice(filled, count // len(self._grids))
        return rows

    def separator(self, name: str) -> str | None:
        return self._grids[name in self.joined].separator

    def place(self, number: int) -> str:
        return place_of(self.noun, number)

    def first(self, name: str, cell: str) -> str:
        """Describes the first place where a column has this cell."""
        found = ((part, at) for part in self.chunks([name]) for at in (part.cells(name) == cell).arg_true())
        part, at = next(found)
        return part.described(at, name)

    def _sample(self, name: str) -> list[Cell]:
        return list(map(typed, self.top(name, _SAMPLE_ROWS).to_list()))

    def top(self, name: str, n_rows: int) -> pl.Series:
        """The first cells of a column, as they stand."""
        parts = self._chunks_of(self._grids[name in self.joined], {name: self.names.index(name)}, n_rows)
        return next(parts).cells(name)[:n_rows]

    def _kind(self, name: str) -> Kind | None:
        return kind_of(self.sample(name))

    def _chunks_of(self, grid: Grid, positions: dict[str, int], n_rows: int | None = None) -> Iterator["Part"]:
        shift, sign = (0, 1) if grid is self.grid else (self.grid.width, -1)
        own = {name: at - shift for name, at in positions.items() if 0 <= at - shift < grid.width}
        for frame in grid.chunks(list(own.values()), n_rows):
            blank = pl.repeat("", frame.height, eager=True)
            found = {Part.key(name): frame.get_column(str(own.get(name)), default=blank) for name in positions}
            cells = {key: cells.fill_null("") if cells.has_nulls() else cells for key, cells in found.items()}
            yield Part(self, pl.DataFrame({ROW: sign * frame[ROW], **cells}))


@dataclass(frozen=True)
class Part:
    """Some rows of a table. A cell is empty as "", and null where its text means that it has no value."""

    table: Table
    frame: pl.DataFrame

    @staticmethod
    def key(name: str) -> str:
        """A column's name in the frame, where Polars would take some names for patterns."""
        return f"={name}"

    def __len__(self) -> int:
        return self.frame.height

    @property
    def numbers(self) -> IndexArray:
        return self.frame[ROW].to_numpy()

    def cells(self, column: str) -> pl.Series:
        cells = self.frame[self.key(column)]
        return cells.fill_null("") if cells.has_nulls() else cells

    def filter(self, wanted: pl.Series | BoolArray) -> "Part":
        return self if wanted.all() else replace(self, frame=self.frame.filter(wanted))

    def distinct(
        self, column: str, read: Callable[[Cell], Result], cells: pl.Series | None = None
    ) -> tuple[list[Result | None], IndexArray]:
        """Reads each different cell once: the results, None for an empty one, and for each row which is its own.

        `cells` stand in for the column's, so that rows which need no reading can be blank or alike.
        """
        texts, codes = factorized(self.cells(column) if cells is None else cells)
        found: list[Result | None] = []
        try:
            for text in texts.to_list():
                found.append(read(typed(text)) if text else None)
        except InvalidInput as error:
            raise self.refusal(int(np.argmax(codes == len(found))), column, error) from None
        return found, codes

    def read(self, column: str, read: Callable[[Cell], Any], kind: Any, plain: pl.Series | None = None) -> pl.Series:
        """Each cell, or null where it is empty. `plain` has the values that are known without reading."""
        cells = self.cells(column)
        if plain is not None and (plain.is_not_null() | (cells == "")).all():
            return plain
        found, codes = self.distinct(column, read, cells if plain is None else where(plain.is_null(), cells, ""))
        values = pl.Series(found, dtype=kind).gather(codes)
        return values if plain is None else plain.fill_null(values)

    def described(self, at: int, column: str) -> str:
        cell = self.frame[Part.key(column)][at]
        shown = "marked as missing" if cell is None else quote(cell.strip()) if cell else "empty"
        return f"{self.table.place(self.frame[ROW][at])}, column {quote(column)} is {shown}"

    def refusal(self, at: int, column: str, cause: object) -> InvalidInput:
        arguments = getattr(cause, "arguments", {})
        described = self.described(at, column)
        own = {"cause": f"{described}: {arguments['cause']}"} if "cause" in arguments else {}
        return InvalidInput(f"{described}: {cause}", arguments | own | {"column": column}, code="bad_cell")


def where(wanted: pl.Series, cells: pl.Series, otherwise: str | None = None) -> pl.Series:
    """Unlike `Series.set`, this copies no text."""
    return pl.select(pl.when(wanted).then(cells).otherwise(pl.lit(otherwise, pl.String))).to_series()


def factorized(values: pl.Series) -> tuple[pl.Series, IndexArray]:
    """The different values in the order in which they first come, and for each value its place among them."""
    first = values.to_frame("value").with_row_index().select(pl.col("index").first().over("value"))["index"].to_numpy()
    is_first = first == np.arange(len(first))
    return values.filter(is_first), (np.cumsum(is_first) - 1)[first]


def _names_of(grid: Grid) -> list[str]:
    names = [cell.strip()[:_LONGEST_NAME] for cell in grid.header[1][:MAX_COLUMNS]]
    if not any(names):
        raise InvalidInput("the table is empty; it needs a header such as campaign,source,time and rows below it")
    return names
