"""Tables in CSV and TSV. The separator is the one under which a row near the top is a header."""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import polars as pl

from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats.grid import FindHeader, Grid, Row
from reachcurve.formats.id_cells import TOTAL
from reachcurve.formats.reading import Findings
from reachcurve.formats.text import blocks, n_line_ends, with_line_feeds
from reachcurve.limits import MAX_COLUMNS, MAX_HEADER_ROW, MAX_ROW_BYTES, MAX_TABLE_ROWS, MIB
from reachcurve.notices import quote

_SEPARATORS = ",;\t|"
_MOST_SHORT_ROWS = 100  # more are no accident


class Delimited(Grid):
    def __init__(self, body: BinaryIO, encoding: str | None, find: FindHeader, findings: Findings) -> None:
        self._blocks, self._findings, top = blocks(body, encoding, MAX_ROW_BYTES), findings, ""
        for number, block in self._blocks:
            top += block
            if number + n_line_ends(block) > MAX_HEADER_ROW:
                break
        lines = list(itertools.islice(io.StringIO(top, newline=""), MAX_HEADER_ROW))
        found = {separator: find(_top_rows(lines, separator)) for separator in _SEPARATORS}
        self._separator = max(found, key=lambda separator: found[separator][0])
        super().__init__(found[self._separator][1], self._separator)
        self._n_cells, above = len(self.header[1]), max(self.header[0] - 1, 0)
        begin, end = (sum(map(len, lines[:n_lines])) for n_lines in (above, above + 1))
        # The header is a block of its own, as it may run over several lines.
        self._blocks = itertools.chain([(above + 1, top[begin:end]), (above + 2, top[end:])], self._blocks)

    def read(self) -> None:
        for number, block in self._blocks:
            if number + n_line_ends(block) - block.endswith(("\n", "\r")) > MAX_TABLE_ROWS:
                raise TooLarge(f"the table has more than {MAX_TABLE_ROWS:,} lines; split it between campaigns")
            if block and (number == self.header[0] or not self._add_regular(number, with_line_feeds(block))):
                self._add_any(number, block)

    def _add_regular(self, number: int, block: str) -> bool:
        """Polars reads lines that are each one whole row, with quotes only around cells. It numbers no others."""
        separator, lines = self._separator, pl.Series([block.removesuffix("\n")]).str.split("\n").explode()
        if '"' in block:
            cell = f'(?:[^"{re.escape(separator)}]*|"(?:[^"]|"")*")'
            if not lines.str.contains(f"^{cell}(?:{re.escape(separator)}{cell})*$").all():
                return False
            lines = lines.str.replace_all('"[^"]*"', "")
        if self.width < 2 or not (lines.str.count_matches(separator, literal=True) == self._n_cells - 1).all():
            return False
        text = f"{separator.join(map(str, range(self._n_cells)))}\n{block.removesuffix(chr(10))}\n"
        frame = pl.read_csv(text.encode(), separator=separator, infer_schema=False, columns=list(range(self.width)))
        self.add_columns(number + np.arange(len(lines)), frame.get_columns())
        return True

    def _add_any(self, first: int, block: str) -> None:
        """A cell in quotes may run on into the next blocks."""
        pending, number, size, line = deque(io.StringIO(block, newline="")), first, 0, ""

        def measured() -> Iterator[str]:
            nonlocal size, line
            while True:
                while not pending:
                    if (following := next(self._blocks, None)) is None:
                        raise InvalidInput(f"line {number} opens a quote that is never closed; is the file cut short?")
                    pending.extend(io.StringIO(following[1], newline=""))
                if (size := size + len(line := pending.popleft())) > MAX_ROW_BYTES:
                    raise TooLarge(
                        f"the row at line {number} is longer than {MAX_ROW_BYTES // MIB} MiB; check its quotes"
                    )
                yield line

        # Not strict, which would refuse a space after a closing quote.
        reader = csv.reader(measured(), delimiter=self._separator, skipinitialspace=True)
        try:
            while pending:
                cells = next(reader)
                if number == self.header[0]:
                    self._n_cells = len(cells)
                else:
                    self._add(number, cells, size, spans_lines=first + reader.line_num > number + 1)
                    self.unended_row = None if line.endswith(("\n", "\r")) else number
                number, size = first + reader.line_num, 0
        except csv.Error as error:
            raise InvalidInput(f"line {number} cannot be read as CSV: {error}. Look for a quote left open") from None

    def _add(self, number: int, cells: list[str], size: int, *, spans_lines: bool) -> None:
        width, separator = self._n_cells, self._separator
        if len(cells) > width and (overflow := "".join(cells[width:]).strip()):
            if not TOTAL.fullmatch(overflow):  # Google Analytics labels its row of totals beyond the last column
                raise InvalidInput(
                    f"line {number} has {len(cells):,} cells, but the header has {width}. "
                    f"Put quotes around a value that holds {quote(separator)}, or name every column"
                )
            cells = [overflow] * width
        elif len(cells) < width and any(map(str.strip, cells)) and len(self.short_rows) < _MOST_SHORT_ROWS:
            self.short_rows.append(number)
        if spans_lines and any("\n" in cell and cell.count(separator) >= width - 1 for cell in cells):
            message = "a cell in quotes runs over several lines. If those are rows, a stray quote hid them."
            self._findings.add("hidden_rows", f"line {number}", message)
        self.add_row(number, cells, size)


def _top_rows(top: list[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    reader, number = csv.reader(top, delimiter=separator, skipinitialspace=True), 1
    with suppress(csv.Error):  # under the right separator, it comes up again with its line
        for cells in reader:
            rows.append((number, [cell.strip() for cell in cells[:MAX_COLUMNS]]))
            number = reader.line_num + 1
    return rows
