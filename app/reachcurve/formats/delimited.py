"""Tables in CSV and TSV. The separator is the one under which a row near the top is a header."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import BinaryIO

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.grid import FindHeader, Grid, Row
from reachcurve.formats.id_cells import TOTAL
from reachcurve.formats.reading import Findings
from reachcurve.formats.text import blocks
from reachcurve.limits import MAX_COLUMNS, MAX_HEADER_ROW, MAX_ROW_BYTES, MAX_TABLE_ROWS, MIB
from reachcurve.notices import quote

_SEPARATORS = ",;\t|"


@contextmanager
def open_delimited(body: BinaryIO, encoding: str | None, find: FindHeader, findings: Findings) -> Iterator[Grid]:
    with closing(
        line for _, block in blocks(body, encoding, MAX_ROW_BYTES) for line in io.StringIO(block, newline="")
    ) as text:
        top = list(itertools.islice(text, MAX_HEADER_ROW))
        found = {separator: find(_top_rows(top, separator)) for separator in _SEPARATORS}
        separator = max(found, key=lambda separator: found[separator][0])
        grid = Grid(found[separator][1], iter(()), separator)
        grid.below = _rows(itertools.chain(top[max(grid.header[0] - 1, 0) :], text), grid, findings)
        yield grid


def _top_rows(top: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    reader, number = csv.reader(top, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):  # under the right separator, it comes up again with its line
        for cells in reader:
            rows.append((number, [cell.strip() for cell in cells[:MAX_COLUMNS]]))
            number = reader.line_num + 1
    return rows


def _rows(text: Iterable[str], grid: Grid, findings: Findings) -> Iterator[tuple[int, list[str], int]]:
    """The rows below the header, from lines that begin with it."""
    header_row, separator = grid.header[0], grid.separator or ","
    number = first = header_row or 1
    size, width, ended, short_rows = 0, len(grid.header[1]), False, 0

    def measured() -> Iterator[str]:
        nonlocal size, ended
        line = ""
        for line in text:
            size += len(line)
            if size > MAX_ROW_BYTES:
                raise TooLarge(f"the row at line {number} is longer than {MAX_ROW_BYTES // MIB} MiB; check its quotes")
            yield line
        ended, grid.ends_in_a_line_end = True, line.endswith(("\n", "\r"))

    # Not strict, which would refuse a space after a closing quote.
    reader = csv.reader(measured(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if ended:
                raise InvalidInput(f"line {number} opens a quote that is never closed; is the file cut short?")
            if number > MAX_TABLE_ROWS:
                raise TooLarge(f"the table has more than {MAX_TABLE_ROWS:,} lines; split it between cascades")
            if number == header_row:
                width = len(cells)
            else:
                if len(cells) == width:
                    grid.short_last_row = None
                elif len(cells) > width:
                    cells = _without_overflow(cells, width, number, separator)
                elif any(map(str.strip, cells)):
                    short_rows += 1
                    grid.short_last_row = number if short_rows == 1 else None
                spans_lines = first + reader.line_num > number + 1
                if spans_lines and any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
                    message = "a cell in quotes runs over several lines. If those are rows, a stray quote hid them."
                    findings.add("hidden_rows", f"line {number}", message)
                yield number, cells, size
            number, size = first + reader.line_num, 0
    except csv.Error as error:
        raise InvalidInput(f"line {number} cannot be read as CSV: {error}. Look for a quote left open") from None


def _without_overflow(cells: list[str], width: int, number: int, separator: str) -> list[str]:
    overflow = "".join(cells[width:]).strip()
    if TOTAL.fullmatch(overflow):  # Google Analytics labels its row of totals beyond the last column
        return [overflow] * width
    if overflow:
        raise InvalidInput(
            f"line {number} has {len(cells):,} cells, but the header has {width}. "
            f"Put quotes around a value that holds {quote(separator)}, or name every column"
        )
    return cells[:width]
