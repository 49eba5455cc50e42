"""Tables in .xlsx workbooks, streamed from their XML so that memory does not grow with a sheet.

openpyxl keeps every element that is not a row, and python-calamine holds a sheet as one dense grid, so a workbook of a
few kilobytes takes either of them gigabytes. The latter also drops error cells and number formats.
"""

import errno
import itertools
import posixpath
import re
import shutil
import tempfile
import zipfile
from array import array
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import time
from typing import IO, Any, BinaryIO
from xml.parsers import expat

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format, is_timedelta_format
from openpyxl.utils.cell import column_index_from_string
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601
from openpyxl.utils.escape import unescape

from reachcurve.errors import InvalidInput, ReachcurveError, TooLarge
from reachcurve.formats.grid import FindHeader, Grid, Row
from reachcurve.formats.id_cells import NOT_CALCULATED
from reachcurve.formats.spellings import EXACT_AS_A_FLOAT, MERGED, TYPED, spelled
from reachcurve.limits import (
    MAX_COLUMNS,
    MAX_HEADER_ROW,
    MAX_ROW_BYTES,
    MAX_XLSX_CELLS,
    MAX_XLSX_INFLATED_BYTES,
    MAX_XLSX_MERGED_RANGES,
    MAX_XLSX_OTHER_ELEMENTS,
    MAX_XLSX_ROWS,
    MAX_XLSX_SETTINGS_BYTES,
    MIB,
)
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.layout import Ambiguous

Event = tuple[str, dict[str, str] | str]  # an element's name, with its attributes as it opens or its text as it closes

_AS_CSV = "save the sheet as CSV, which is streamed"
_SHOWS_A_DATE = re.compile(r"(?i)[dy]|mmm")
_MERGED = re.compile(rb"""mergeCell\s[^>]*?ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_CALCULATED = re.compile(rb"(?:[/:]f>|[<:]f [^<>]*/>)\s*<(?:\w+:)?v>(?!0<)[^<]")  # a formula's result other than 0
_NUMBER = re.compile(rf"[1-9]\d{{0,14}}|{TYPED}[\d.]+")
# Formats that the standard leaves to each East Asian edition.
_REGIONAL_FORMATS = {**dict.fromkeys([*range(27, 37), *range(50, 59)], "date"), 32: "clock", 33: "clock"}
_READ_AT_ONCE = 16 * 1024
_ELEMENTS_OF_A_CELL = 16  # room for a formula, or for text in several styles
_MOST_NAMES = 10_000  # different ones, of elements and attributes: the parser keeps each
_DEEPEST = 100


@contextmanager
def open_workbook(body: BinaryIO, asked: str | None, find: FindHeader, skip: str | None = None) -> Iterator[Grid]:
    """`skip` is a sheet that holds another table."""
    with tempfile.TemporaryFile() as file, ExitStack() as stack:
        shutil.copyfileobj(body, file)  # a zip file is read from its end
        with _as_input_error():
            archive = stack.enter_context(zipfile.ZipFile(file))
            book = _Book(archive, stack.enter_context(tempfile.SpooledTemporaryFile(32 * MIB)))
        sheet, header = _choose_sheet(book, asked, find, (skip or "").strip().casefold())
        grid = stack.enter_context(closing(Grid(header, sheet=sheet)))
        grid.sheets = list(book.sheets)
        for row in itertools.dropwhile(lambda row: row[0] <= header[0], stack.enter_context(closing(book.rows(sheet)))):
            grid.add_row(*row)
        yield grid


def _choose_sheet(book: "_Book", asked: str | None, find: FindHeader, skip: str) -> tuple[str, Row]:
    names = [name for name in book.sheets if name not in book.hidden and name.strip().casefold() != skip]
    if asked is not None:
        alike = [name for name in book.sheets if name.strip().casefold() == asked.strip().casefold()]
        names = [asked] if asked in alike else alike
    if not names:
        lacking = "no visible sheet for the table" if asked is None else f"no sheet {quote(asked)}"
        message = f"there is {lacking}; the workbook has {quote_some([*book.sheets], 20)}"
        raise Ambiguous.about("sheet", [*book.sheets], (message, {}))
    found = {}
    for name in names:
        with closing(book.rows(name)) as rows:
            found[name] = find([row[:2] for row in itertools.takewhile(lambda row: row[0] <= MAX_HEADER_ROW, rows)])
    most = max(score[0] for score, _ in found.values())
    tied = [name for name, (score, _) in found.items() if score[0] == most and (most or score[1] >= 3)] or names[:1]
    if len(tied) > 1:
        cause = f"the table could be on the sheets {quote_some(tied, 20)}"
        raise Ambiguous.about("sheet", tied, advise(cause, "name one with {}", "sheet"))
    return tied[0], found[tied[0]][1]


class _Book:
    def __init__(self, archive: zipfile.ZipFile, texts: IO[bytes]) -> None:
        self._archive, self._texts = archive, texts
        self._names = {name.lower(): name for name in archive.namelist()}  # letter case does not count in them
        if sum(part.file_size for part in archive.infolist()) > MAX_XLSX_INFLATED_BYTES:  # zipfile holds each to it
            raise TooLarge(f"the workbook inflates to more than {MAX_XLSX_INFLATED_BYTES // MIB} MiB; {_AS_CSV}")
        self.sheets: dict[str, str] = {}  # each one's part
        self.hidden: set[str] = set()
        self._epoch, self._to_recalculate = WINDOWS_EPOCH, False
        self._merged: dict[str, dict[int, list[tuple[int, int]]]] = {}  # by part and first row: column and last row
        self._calculated: set[str] = set()
        self._counted = dict.fromkeys(("cells", "texts", "merged"), 0)
        self._ends = array("Q", [0])  # of each shared text
        self._formats: list[str] = []
        main = next(part for kind, part in self._related("").values() if kind == "officeDocument")
        related = self._related(main)
        for name, given in self._settings(main):
            if name == "sheet" and (found := related.get(given.get("id", ""))) and found[0] == "worksheet":
                self.sheets[given["name"]] = found[1]
                self.hidden.update([given["name"]] if given.get("state", "visible") != "visible" else [])
            self._epoch = MAC_EPOCH if given.get("date1904") in ("1", "true") else self._epoch
            self._to_recalculate |= given.get("fullCalcOnLoad") in ("1", "true")
        if len(set(self.sheets.values())) < len(self.sheets):
            raise ValueError("two sheets share their cells")
        parts = {kind: part for kind, part in related.values() if part in archive.NameToInfo}
        for part in (*self.sheets.values(), *filter(None, [parts.get("sharedStrings")])):
            self._scan(part)
        if "styles" in parts:
            self._read_formats(parts["styles"])
        if "sharedStrings" in parts:
            self._read_texts(parts["sharedStrings"])

    def rows(self, sheet: str) -> Generator[tuple[int, list[str], int]]:
        """A value that is merged over several rows stands on each of them."""
        part, n_cells, n_characters = self.sheets[sheet], 0, 0
        merged: dict[int, tuple[int, int, str]] = {}  # by column: its first and last row, and its cell
        with _as_input_error():
            for number, cells in self._rows(part):
                for column, last in self._merged[part].get(number, ()):
                    value = cells[column] if column < len(cells) else ""
                    is_number = _NUMBER.fullmatch(value)
                    merged[column] = (number, last, f"{MERGED}{value.strip()}" if is_number else value)
                for column, (first, last, value) in list(merged.items()):
                    if number > last:
                        del merged[column]
                    elif number > first:
                        cells += [""] * (column + 1 - len(cells))
                        cells[column] = value
                size = sum(map(len, cells))
                n_cells, n_characters = n_cells + len(cells), n_characters + size
                if number > MAX_XLSX_ROWS or n_cells > MAX_XLSX_CELLS:
                    raise _too_many_cells()
                if n_characters > MAX_XLSX_INFLATED_BYTES:
                    raise TooLarge(f"a sheet has more than {MAX_XLSX_INFLATED_BYTES // MIB} MiB of text; {_AS_CSV}")
                yield number, cells, size

    def _rows(self, part: str) -> Iterator[tuple[int, list[str]]]:
        stale = self._to_recalculate and part not in self._calculated  # XlsxWriter saves 0 for every formula
        number = column = size = 0
        cells: list[str] = []
        cell: dict[str, str] = {}
        text, formula, sounds = "", False, False
        for name, given in self._events(part):
            if isinstance(given, dict):
                if name == "c":
                    cell, text, formula = given, "", False
                    column = column_index_from_string(given["r"].rstrip("0123456789")) if "r" in given else column + 1
                elif name == "row":
                    number, column, size, cells = int(float(given.get("r", number + 1))), 0, 0, []
                formula, sounds = formula or name == "f", name == "rPh" or (sounds and name == "t")
            elif name in ("v", "t") and not sounds:
                text, size = text + given, size + len(given)
                if size > MAX_ROW_BYTES:
                    raise _row_too_long()
            elif name == "c" and column <= MAX_COLUMNS:
                unknown = formula and ((not text and cell.get("t") != "str") or (stale and text == "0"))
                cells += [""] * (column - len(cells))
                cells[column - 1] = value = NOT_CALCULATED if unknown else self._value(cell, text)
                if cell.get("t") == "s" and (size := size + len(value)) > MAX_ROW_BYTES:
                    raise _row_too_long()
            elif name == "row":
                yield number, cells
            elif name == "sheetData":
                return

    def _value(self, cell: dict[str, str], text: str) -> str:
        kind = cell.get("t", "n")
        if not text:
            return ""
        if kind == "s":
            begin = self._texts.seek(self._ends[int(text)])
            return self._texts.read(self._ends[int(text) + 1] - begin).decode()
        if kind == "b":
            return "FALSE" if text in ("0", "false") else "TRUE"
        if kind not in ("n", "d"):
            return _unescaped(text)
        style = int(cell.get("s", 0))
        shown = self._formats[style] if style < len(self._formats) else ""
        if kind == "d":
            value: Any = from_ISO8601(text)
        else:
            number = int(text) if text.lstrip("-").isdecimal() else float(text)
            if shown.startswith("0") and isinstance(number, int) and number >= 0:
                return str(number).zfill(len(shown))  # 007
            if shown == "percent":  # as it is shown, and as the sheet's CSV has it
                return spelled(float(f"{100 * number:.15g}"))
            if shown not in ("date", "clock", "duration"):  # a sheet keeps only 15 digits, so a longer id is no text
                return spelled(number if abs(number) < EXACT_AS_A_FLOAT else float(number))
            try:
                value = from_excel(number, self._epoch, shown == "duration")
            except (OverflowError, ValueError):
                return "#VALUE!"
            if isinstance(value, time) or (shown == "clock" and value.year < 1905):
                # As in the sheet's CSV: it may be a duration or a time of day.
                seconds = round(number * 86_400, 3)
                return f"{seconds // 3600:.0f}:{seconds % 3600 // 60:02.0f}:{seconds % 60:06.3f}"
        return spelled(value)

    def _read_formats(self, part: str) -> None:
        """Each style as `date`, `clock`, `duration`, `percent`, the zeros that it pads to, or nothing."""
        kinds, section = {str(id): _kind_of_format(code) for id, code in BUILTIN_FORMATS.items()}, ""
        kinds |= {str(id): kind for id, kind in _REGIONAL_FORMATS.items()}
        for name, given in self._settings(part):
            section = name if name in ("numFmts", "cellStyleXfs", "cellXfs", "cellStyles", "dxfs") else section
            if name == "numFmt" and section == "numFmts":
                kinds[given["numFmtId"]] = _kind_of_format(given["formatCode"][:255])
            elif name == "xf" and section == "cellXfs":
                self._formats.append(kinds.get(given.get("numFmtId", "0"), ""))

    def _read_texts(self, part: str) -> None:
        text, sounds = "", False
        for name, given in self._events(part):
            if isinstance(given, dict):
                sounds = name == "rPh" or (sounds and name == "t")  # how Japanese text is pronounced
            elif name == "t" and not sounds and len(text := text + given) > MAX_ROW_BYTES:
                raise _row_too_long()
            elif name == "si":
                self._ends.append(self._ends[-1] + self._texts.write(_unescaped(text).encode()))
                text = ""

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the name of each part that this one refers to."""
        folder, name = posixpath.split(part)
        return {
            given["Id"]: (given["Type"].rpartition("/")[2], self._part(folder, target))
            for _, given in self._settings(self._part(folder, "_rels", f"{name}.rels"))
            if (target := given.get("Target"))
        }

    def _part(self, *path: str) -> str:
        name = posixpath.normpath(posixpath.join("/", *path))[1:]
        return self._names.get(name.lower(), name)

    def _settings(self, part: str) -> Iterator[tuple[str, dict[str, str]]]:
        if self._archive.getinfo(part).file_size > MAX_XLSX_SETTINGS_BYTES:
            raise TooLarge(f"the workbook has more than {MAX_XLSX_SETTINGS_BYTES // MIB} MiB of styles; {_AS_CSV}")
        for name, given in self._events(part):
            if isinstance(given, dict):
                yield name, {key.rpartition(":")[2]: value for key, value in given.items()}

    def _scan(self, part: str) -> None:
        """Counting bytes is many times quicker than parsing, so a part past a limit is refused at once."""
        counted, others, rest = self._counted, 0, b""
        merged = self._merged[part] = {}
        with self._archive.open(part) as xml:
            while chunk := xml.read(MIB):
                cells = sum(map(chunk.count, (b"<c ", b"<c>", b"<c/", b":c ", b":c>")))
                texts = chunk.count(b"<si") + chunk.count(b":si>") // 2
                others += (
                    chunk.count(b"<") - chunk.count(b"</") - chunk.count(b"row") - _ELEMENTS_OF_A_CELL * (cells + texts)
                )
                for kind, found in (("cells", cells), ("texts", texts), ("merged", chunk.count(b"mergeCell "))):
                    counted[kind] += found
                if max(counted["cells"], counted["texts"]) > MAX_XLSX_CELLS:
                    raise _too_many_cells()
                if len(chunk) == MIB and (b"<" not in chunk or (cells and b"row>" not in chunk)):
                    raise _row_too_long()
                if counted["merged"] > MAX_XLSX_MERGED_RANGES or others > MAX_XLSX_OTHER_ELEMENTS:
                    raise TooLarge(f"the workbook has too many merged ranges, or other things than cells; {_AS_CSV}")
                whole, opening, tail = (rest + chunk).rpartition(b"<row" if b"<row" in chunk else b"<")
                rest = opening + tail
                self._note(part, whole, merged)
        self._note(part, rest, merged)

    def _note(self, part: str, xml: bytes, merged: dict[int, list[tuple[int, int]]]) -> None:
        for letters, first, last in _MERGED.findall(xml):
            if first != last and (column := column_index_from_string(letters.decode())) <= MAX_COLUMNS:
                merged.setdefault(int(first), []).append((column - 1, int(last)))
        if self._to_recalculate and b"f>" in xml and _CALCULATED.search(xml):
            self._calculated.add(part)

    def _events(self, part: str) -> Iterator[Event]:
        """Names lose their prefix, and namespaces are not looked at: the strict kind of workbook has others."""
        events: list[Event] = []
        pieces: list[str] = []
        depth = 0

        def opened(name: str, given: dict[str, str]) -> None:
            nonlocal depth
            depth += 1
            pieces.clear()
            events.append((name.rpartition(":")[2], given))

        def closed(name: str) -> None:
            nonlocal depth
            depth -= 1
            events.append((name.rpartition(":")[2], "".join(pieces)))
            pieces.clear()

        def refuse(*_: object) -> None:
            raise ValueError("its XML is not a workbook's")

        parser = expat.ParserCreate(intern=(names := dict[str, str]()))
        parser.buffer_text, parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = True, pieces.append, refuse
        parser.StartElementHandler, parser.EndElementHandler = opened, closed
        with self._archive.open(part) as xml:
            while True:
                parser.Parse(chunk := xml.read(_READ_AT_ONCE), not chunk)
                if depth > _DEEPEST or len(names) > _MOST_NAMES:
                    refuse()
                if max(sum(map(len, pieces)), xml.tell() - parser.CurrentByteIndex) > 2 * MAX_ROW_BYTES:
                    raise _row_too_long()
                yield from events
                events.clear()
                if not chunk:
                    return


def _unescaped(text: str) -> str:
    """Control characters are saved as `_x000D_`. So may be each half of a character, which UTF-16 joins."""
    plain = unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text
    return plain.strip()


def _kind_of_format(code: str) -> str:
    if is_timedelta_format(code):
        return "duration"
    if is_date_format(code):
        return "date" if _SHOWS_A_DATE.search(re.sub(r'\[.*?\]|".*?"', "", code)) else "clock"
    if "%" in re.sub(r'".*?"|\\.', "", code):
        return "percent"
    return code if re.fullmatch("00+", code) else ""


def _too_many_cells() -> TooLarge:
    return TooLarge(f"the workbook has more than {MAX_XLSX_ROWS:,} rows or {MAX_XLSX_CELLS:,} cells; {_AS_CSV}")


def _row_too_long() -> TooLarge:
    return TooLarge(f"the workbook has a row of more than {MAX_ROW_BYTES // MIB} MiB; {_AS_CSV}")


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except (ReachcurveError, MemoryError):
        raise
    except Exception as error:  # a damaged zip file or its XML raises errors of almost any kind
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise InvalidInput(
            f"the file cannot be read as an .xlsx workbook ({quote(str(error))}). "
            "If it is an .xls or .ods file, or has a password, save it as a plain .xlsx or as CSV"
        ) from None
