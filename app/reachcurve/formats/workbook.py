"""Tables in .xlsx workbooks."""

import itertools
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date, datetime, time, timedelta
from typing import IO, Any, BinaryIO

import openpyxl
from openpyxl.utils.datetime import to_excel

from reachcurve.errors import InvalidInput, ReachcurveError, TooLarge
from reachcurve.formats.columns import FindHeader, Grid, Row
from reachcurve.formats.id_cells import NOT_CALCULATED
from reachcurve.formats.reading import Ambiguous
from reachcurve.formats.spellings import Cell
from reachcurve.limits import (
    MAX_COLUMNS,
    MAX_HEADER_ROW,
    MAX_XLSX_CELLS,
    MAX_XLSX_INFLATED_BYTES,
    MAX_XLSX_ROWS,
    MAX_XLSX_SETTINGS_BYTES,
    MIB,
)
from reachcurve.notices import quote, quote_some

_AS_CSV = "save the sheet as CSV, which is streamed"
_READ_WHOLE = re.compile(r"(?i)(styles|workbook|content_types\]|theme\d*|core|custom)\.xml$|\.rels$")
_SHOWS_A_DATE = re.compile(r"(?i)[dy]|mmm")


@contextmanager
def open_workbook(body: BinaryIO, asked: str | None, find: FindHeader) -> Iterator[Grid]:
    # openpyxl warns of styles and extensions that it drops, none of which hold values.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with tempfile.TemporaryFile() as file, ExitStack() as stack:
        shutil.copyfileobj(body, file)  # a zip file is read from its end
        with _as_input_error():
            _check_size(file)
            book = _Book(file, stack)
        sheet, header = _choose_sheet(book, asked, find)
        rows = stack.enter_context(closing(book.rows(sheet)))
        yield Grid(header, itertools.islice(rows, header[0], None), sheet=sheet, sheets=book.names())


def _choose_sheet(book: "_Book", asked: str | None, find: FindHeader) -> tuple[str, Row]:
    names = book.names(hidden=False)
    if asked is not None:
        alike = [name for name in book.names() if name.strip().casefold() == asked.strip().casefold()]
        names = [asked] if asked in alike else alike
    if not names:
        message = f"there is no sheet {quote(asked)}; the workbook has {quote_some(book.names(), 20)}"
        raise Ambiguous(message, "sheet", book.names())
    found = {}
    for name in names:
        with closing(book.rows(name)) as rows:
            found[name] = find(list(itertools.islice(rows, MAX_HEADER_ROW)))
    most = max(score[0] for score, _ in found.values())
    tied = [name for name, (score, _) in found.items() if score[0] == most and (most or score[1] >= 3)] or names[:1]
    if len(tied) > 1:
        raise Ambiguous(f"the table could be on the sheets {quote_some(tied, 20)}; name one with sheet", "sheet", tied)
    return tied[0], found[tied[0]][1]


class _Book:
    """openpyxl gives either formulas or their saved results. It takes both to tell no result from an empty cell."""

    def __init__(self, file: IO[bytes], stack: ExitStack) -> None:
        self._file, self._stack = file, stack
        self._formulas = self._open(results=False)
        self._results: Any = None

    def names(self, *, hidden: bool = True) -> list[str]:
        return [sheet.title for sheet in self._formulas.worksheets if hidden or sheet.sheet_state == "visible"]

    def rows(self, name: str) -> Generator[Row]:
        results, cells = None, 0
        with _as_input_error():
            for number, row in _numbered(self._formulas, name):
                cells += len(row)
                if number > MAX_XLSX_ROWS or cells > MAX_XLSX_CELLS:
                    raise _too_many_cells()
                if not any(cell.data_type == "f" for cell in row):
                    yield number, [self._value(cell) for cell in row[:MAX_COLUMNS]]
                    continue
                self._results = self._results or self._open(results=True)
                results = results or _numbered(self._results, name)
                saved = next(found for at, found in results if at == number)
                yield number, [self._result(*pair) for pair in zip(row[:MAX_COLUMNS], saved, strict=False)]

    def _open(self, *, results: bool) -> Any:
        book = openpyxl.load_workbook(self._file, read_only=True, data_only=results, keep_links=False)
        return self._stack.enter_context(closing(book))

    def _result(self, cell: Any, saved: Any) -> Cell:
        missing = cell.data_type == "f" and saved.value is None and saved.data_type == "n"
        return NOT_CALCULATED if missing else self._value(saved)

    def _value(self, cell: Any) -> Cell:
        value = cell.value
        if value is None or isinstance(value, str):
            return (value or "").strip()
        if isinstance(value, bool):
            return str(value).upper()
        if isinstance(value, int) and value >= 0 and re.fullmatch("00+", shown := cell.number_format):
            return str(value).zfill(len(shown))  # 7 shown as 007
        if isinstance(value, time) or (isinstance(value, datetime) and value.year < 1905 and _shows_a_clock(cell)):
            # As in the sheet's CSV: it may be a duration or a time of day.
            seconds = round(to_excel(value, self._formulas.epoch) * 86_400, 3)  # type: ignore[no-untyped-call]
            return f"{seconds // 3600:.0f}:{seconds % 3600 // 60:02.0f}:{seconds % 60:06.3f}"
        if isinstance(value, int | float | datetime | timedelta):
            return value
        return datetime.combine(value, time()) if isinstance(value, date) else str(value)


def _shows_a_clock(cell: Any) -> bool:
    return not _SHOWS_A_DATE.search(re.sub(r'\[.*?\]|".*?"', "", cell.number_format))


def _numbered(book: Any, name: str) -> Iterator[tuple[int, Any]]:
    book[name].reset_dimensions()  # some programs state a wrong size, at which the rows would silently end
    return enumerate(book[name].iter_rows(), 1)


def _check_size(file: IO[bytes]) -> None:
    """Before any XML is parsed. zipfile never inflates a part past the size that it states."""
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > MAX_XLSX_INFLATED_BYTES:
            raise TooLarge(f"the workbook inflates to more than {MAX_XLSX_INFLATED_BYTES // MIB} MiB; {_AS_CSV}")
        if sum(part.file_size for part in parts if _READ_WHOLE.search(part.filename)) > MAX_XLSX_SETTINGS_BYTES:
            raise TooLarge(f"the workbook has more than {MAX_XLSX_SETTINGS_BYTES // MIB} MiB of styles; {_AS_CSV}")
        cells = texts = 0
        for part in parts:
            if "worksheets/" not in part.filename and "sharedStrings" not in part.filename:
                continue
            with archive.open(part) as xml:
                while chunk := xml.read(MIB):
                    found = sum(map(chunk.count, (b"<c ", b"<c>", b"<c/", b":c ")))
                    cells, texts = cells + found, texts + chunk.count(b"<si")
                    if max(cells, texts) > MAX_XLSX_CELLS:
                        raise _too_many_cells()
                    if found and len(chunk) == MIB and b"row>" not in chunk:  # a row is held whole
                        raise TooLarge(f"the workbook has a row of more than 1 MiB; {_AS_CSV}")


def _too_many_cells() -> TooLarge:
    return TooLarge(f"the workbook has more than {MAX_XLSX_ROWS:,} rows or {MAX_XLSX_CELLS:,} cells; {_AS_CSV}")


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (ReachcurveError, MemoryError):
        raise
    except Exception as error:  # a damaged workbook makes openpyxl raise errors of almost any kind
        raise InvalidInput(
            f"the file cannot be read as an .xlsx workbook ({quote(str(error))}). "
            "If it is an .xls or .ods file, or has a password, save it as a plain .xlsx or as CSV"
        ) from None
