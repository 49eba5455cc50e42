""".xlsx: typed cells, sheets, formulas and limits."""

import io
import re
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest

from reachcurve import read_sources
from reachcurve.errors import TooLarge
from reachcurve.formats import workbook
from reachcurve.limits import MIB
from tests.formats.conftest import described, left_out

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


def test_zeros_that_wait_to_be_calculated_are_not_results(files):
    content = book(HEADER, ["x", "a", "=1+1"], ["x", "a", "=1-1"])
    assert b'fullCalcOnLoad="1"' in zipfile.ZipFile(io.BytesIO(content)).read("xl/workbook.xml")
    zeros = edited(content, SHEET, lambda xml: re.sub(rb"<v ?/>", b"<v>0</v>", xml))
    assert "row 2 has a formula without a saved result" in files.refusal(zeros, NAME)
    assert files.events(edited(zeros, SHEET, lambda xml: xml.replace(b">0<", b">2<", 1)), NAME) == [0, 2]


def test_a_merged_value_stands_on_each_of_its_rows(files):
    content = book(HEADER, ["x", "a", 5], [None, "b", None], ["y", "b", None])
    ranges = b'</sheetData><mergeCells><mergeCell ref="A2:A3"/><mergeCell ref="C2:C3"/></mergeCells>'
    merged = edited(content, SHEET, lambda xml: xml.replace(b"</sheetData>", ranges))
    assert files.cascades(merged, NAME) == [(["a", "b"], [5, 5]), (["b"], [])]


@pytest.mark.parametrize(
    "change",
    [
        lambda name, xml: (
            name,
            xml.replace(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml"),
        ),
        lambda name, xml: (name.removeprefix("xl/"), xml.replace(b"xl/", b"")),
        lambda name, xml: (name.replace("sheet1", "Sheet1"), xml),
        lambda name, xml: (name, xml.replace(b">mail<", b">mail_x000D_\n<")),
        lambda name, xml: (
            name,
            re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml.replace(b"xmlns=", b"xmlns:x=")) if name == SHEET else xml,
        ),
    ],
    ids=["strict", "parts at the root", "capitals", "a line break", "prefixes"],
)
def test_other_programs_ways_to_write_the_xml(files, change):
    with (
        zipfile.ZipFile(io.BytesIO(book(HEADER, ["x", "mail", 1]))) as old,
        zipfile.ZipFile(saved := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            new.writestr(*change(name, old.read(name)))
    assert files.cascades(saved.getvalue(), NAME) == [(["mail"], [1])]


def test_a_workbook_saved_by_libreoffice_with_its_campaigns_on_another_sheet(files):
    """It has a merged title, a merged campaign, padded ids, formulas, dates, money, hours and a row of totals."""
    content = (Path(__file__).parent / "libreoffice.xlsx").read_bytes()
    contents = files.accepted(content, NAME, campaigns_sheet="Campaigns", time_unit="hours")
    assert described(contents) == {
        "007": {
            "sources": ["mail"],
            "events": [10.5, 33],
            "window": 72,
            "start": "2025-03-01",
            "values": [25, 1200.5],
            "amounts": {"mail": 300},
        },
        "012": {"sources": ["東京"], "events": [], "window": 48, "start": "2025-03-04", "amounts": {"東京": 80.25}},
    }
    assert left_out(contents) == {"total": 1}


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
        (SHEET, lambda xml: xml.replace(b"<sheetData", b"<a/>" * 1_100_000 + b"<sheetData"), "other things than cells"),
        (
            SHEET,
            lambda xml: xml.replace(b"</sheetData>", b"</sheetData>" + b'<mergeCell ref="E1:E2"/>' * 1001),
            "merged",
        ),
    ],
)
def test_workbooks_past_a_limit_are_refused(files, monkeypatch, part, edit, cause):
    monkeypatch.setattr(workbook, "MAX_XLSX_INFLATED_BYTES", 16 * MIB)
    monkeypatch.setattr(workbook, "MAX_XLSX_CELLS", 500_000)
    monkeypatch.setattr(workbook, "MAX_XLSX_ROWS", 1000)
    monkeypatch.setattr(workbook, "MAX_XLSX_MERGED_RANGES", 1000)
    assert cause in files.refusal(edited(book(HEADER, ["x", "a", 1]), part, edit), NAME, kind=TooLarge)


def test_a_merged_budget_is_spent_once(files):
    content = book(["campaign", "channel", "day", "orders", "spend"], ["x", "a", 0, 2, 300], ["x", "a", 1, 1])
    ranges = b'</sheetData><mergeCells><mergeCell ref="E2:E3"/></mergeCells>'
    merged = edited(content, SHEET, lambda xml: xml.replace(b"</sheetData>", ranges))
    assert files.accepted(merged, NAME).cascades[0].amounts == {"a": 300}


def test_numbers_are_read_as_their_format_shows_them(files, tmp_path):
    content = book(HEADER, ["x", "a", 0.25], ["x", "a", 1.5], formats={"C2": "h:mm", "C3": "h:mm"})
    regional = edited(content, "xl/styles.xml", lambda xml: xml.replace(b'numFmtId="20"', b'numFmtId="32"'))
    assert (regional != content, files.events(regional, NAME)) == (True, [6, 36])
    (tmp_path / NAME).write_bytes(book(["source", "rate"], ["a", 0.07], formats={"B2": "0.0%"}))
    assert read_sources(tmp_path / NAME).attributes == {"a": {"rate": 7}}
