""".xlsx: typed cells, sheets, formulas and limits."""

import io
import re
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest

from reachcurve.errors import TooLarge
from reachcurve.formats import workbook
from reachcurve.limits import MIB

NAME = "book.xlsx"
HEADER = ["Cascade", "Source", "Time"]
SHEET = "xl/worksheets/sheet1.xml"


def book(*rows, formats=None, hidden=(), **sheets):
    made = openpyxl.Workbook()
    made.remove(made.active)
    for title, content in (sheets or {"Data": rows}).items():
        sheet = made.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in content:
            sheet.append(row)
        for cell, shown in (formats or {}).items():
            sheet[cell].number_format = shown
    made.save(saved := io.BytesIO())
    return saved.getvalue()


def edited(content, part, edit):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(saved := io.BytesIO(), "w", 8) as new:
        for name in old.namelist():
            new.writestr(name, edit(old.read(name)) if name == part else old.read(name))
    return saved.getvalue()


def test_numeric_ids_are_the_text_that_the_sheet_shows(files):
    rows = [[1, 7, 0.5], [1, "7", "2"], [], [1, 7, 0], [1, 123456789012345, None], [1, 2.5, None], [1, True, None]]
    content = book(["Spring"], [], [None, *HEADER], *([None, *row] for row in rows), formats={"C7": "000"})
    assert files.cascades(content, NAME) == [(["7", "007", "123456789012345", "2.5", "TRUE"], [0, 0.5, 2])]
    assert "rounded this id" in files.refusal(book(HEADER, ["x", 9007199254740993, 1]), NAME)


def test_date_and_duration_cells(files):
    start = datetime(2025, 3, 4, 9)
    content = book(
        [*HEADER, "Start", "Window"],
        ["x", "a", start + timedelta(minutes=20), start, timedelta(days=3)],
        ["x", "a", timedelta(hours=36), start],
    )
    assert files.cascades(content, NAME, time_unit="minutes") == [(["a"], [20, 2160], 4320, "2025-03-04T09:00:00")]


def test_a_clock_cell_is_a_duration_only_if_said_or_past_a_day(files):
    content = book(HEADER, ["x", "a", time(1, 30)])
    assert "time of day" in files.refusal(content, NAME)
    assert files.events(content, NAME, times="offsets") == [1.5]
    long = book(HEADER, ["x", "a", 0.25], ["x", "a", 1.5], ["x", "a", 70], formats={f"C{n}": "h:mm" for n in (2, 3, 4)})
    assert files.events(long, NAME) == [6, 36, 1680]


def test_the_sheet_with_the_columns_is_taken(files):
    first, second = [HEADER, ["x", "a", 1]], [HEADER, ["x", "a", 2]]
    assert files.events(book(Notes=[["read", "me", "first", "please"]], Data=first), NAME) == [1]
    assert files.events(book(New=first, Old=second, hidden=["Old"]), NAME) == [1]
    both = book(March=first, April=second)
    assert "'March', 'April'; name one with sheet" in files.refusal(both, NAME)
    assert files.events(both, NAME, sheet="april") == [2]
    assert "no sheet 'May'" in files.refusal(both, NAME, sheet="May")


def test_a_formula_gives_its_saved_result_and_is_never_taken_for_empty(files):
    content = book([*HEADER, "Note"], ["x", "a", 1, "=1+1"], ["x", "a", 2], ["x", "a", "=C2*3"])
    assert "row 4 has a formula without a saved result" in files.refusal(content, NAME)
    calculated = edited(content, SHEET, lambda xml: re.sub(rb"(C2\*3</f>)<v ?/>", rb"\1<v>3</v>", xml))
    assert files.events(calculated, NAME) == [1, 2, 3]


def test_a_wrong_stated_size_loses_no_rows(files):
    content = edited(book(HEADER, ["x", "a", 1], ["x", "a", 2]), SHEET, lambda xml: xml.replace(b"A1:C3", b"A1:C2"))
    assert files.events(content, NAME) == [1, 2]


def test_a_damaged_workbook_is_explained(files):
    whole = book(HEADER, ["x", "a", 1])
    for content in (b"", b"cascade,source,time", whole[:-30], edited(whole, SHEET, lambda xml: xml[:-200])):
        assert "cannot be read as an .xlsx" in files.refusal(content, NAME)
    assert "format=xlsx" in files.refusal(whole, "book.csv")


@pytest.mark.parametrize(
    ("part", "edit", "cause"),
    [
        (SHEET, lambda xml: xml + b" " * (17 * MIB), "inflates to more than 16 MiB"),
        ("xl/styles.xml", lambda xml: xml + b" " * (9 * MIB), "MiB of styles"),
        (SHEET, lambda xml: xml.replace(b"</row>", b"</row>" + b"<row><c/></row>" * 300_000), "500,000 cells"),
        (SHEET, lambda xml: xml.replace(b"</row>", b'<c r="A1"><v>1</v></c>' * 150_000 + b"</row>"), "a row of more"),
        (SHEET, lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000000"'), "1,000 rows"),
    ],
)
def test_workbooks_past_a_limit_are_refused(files, monkeypatch, part, edit, cause):
    monkeypatch.setattr(workbook, "MAX_XLSX_INFLATED_BYTES", 16 * MIB)
    monkeypatch.setattr(workbook, "MAX_XLSX_CELLS", 500_000)
    monkeypatch.setattr(workbook, "MAX_XLSX_ROWS", 1000)
    assert cause in files.refusal(edited(book(HEADER, ["x", "a", 1]), part, edit), NAME, kind=TooLarge)
