"""Files by their name, gzip, and exports read back."""

import csv
import gzip
import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reachcurve.cascade import FIELDS
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.formats import json_files, text
from reachcurve.formats.export import to_csv, to_ndjson, to_parquet
from reachcurve.formats.files import read, read_file
from reachcurve.formats.kinds import FORMATS, File, file_kind
from reachcurve.formats.plain_lines import plain_records
from reachcurve.formats.reading import Reading
from reachcurve.formats.spreadsheet import protect, unprotect, write_csv
from reachcurve.limits import MIB

LINE = '{"id": "x", "sources": ["a"], "events": [36], "time_unit": "hours"}\n'
TRICKY = ["null", "[]", '["a"]', "[1, 2]", "Total", "#N/A", "#NOT CALCULATED", "1.5E+15", "cascade", "'=1", "\ufeff"]
TRICKY += ["NA", "(not set)", "{a,b}", "[3]", "Total: all", "1.5e+18", "a > b", "control"]
NUMBERS = st.sampled_from([0.0, 1.0, 1.234]) | st.floats(0, 1e12)
IDS = st.sampled_from(TRICKY) | st.text("a7|,;\"'=@- \t\r\n\\[]é\x85", min_size=1, max_size=4)
TIMES = st.sampled_from([1.234, 1957.0, 45728.0, 20250330.0, 1743298200000.0]) | st.floats(0, 1e18)


@st.composite
def cascades(draw):
    events = sorted(draw(st.lists(TIMES, max_size=3, unique=True)))
    sources = draw(st.lists(IDS, max_size=3, unique=True))
    window = draw(st.sampled_from([None, max([*events, 1.234])]))
    beside = st.none() | st.lists(NUMBERS, min_size=len(events), max_size=len(events))
    names = st.lists(IDS | st.none(), min_size=len(events), max_size=len(events), unique=True)
    counts = None if 0 in events else draw(beside)
    return {
        "sources": sources,
        "events": events,
        "window": window,
        "start": draw(st.sampled_from([None, "2025-03-04T00:00:00", "0001-01-01T00:30:00.000001+01:00"])),
        "reached": None if counts is not None else draw(st.none() | names),
        "counts": counts,
        "values": draw(beside),
        "amounts": {id: draw(NUMBERS) for id in sources if draw(st.booleans())},
        "delays": {id: draw(st.sampled_from([0.0, 1.234])) for id in sources if draw(st.booleans())},
    }


def records(format, content):
    (found,) = read(File(io.BytesIO(content), format), Reading())
    return found


@pytest.mark.parametrize(("format", "write"), [("csv", to_csv), ("parquet", to_parquet)])
@settings(max_examples=30, deadline=None)
@given(stored=st.dictionaries(IDS, cascades(), min_size=1, max_size=3))
def test_an_export_reads_back_unchanged(format, write, stored):
    sent = "".join(json.dumps({"id": id, "time_unit": "days", **fields}) + "\n" for id, fields in stored.items())
    given = records("ndjson", sent.encode())
    in_use = [name for name in FIELDS if given.batch.has(name).any()]
    for kind, writer in ((format, write), ("ndjson", to_ndjson)):
        again = records(kind, b"".join(writer([given], "days", in_use)))
        assert (again.fields(), again.digests) == (given.fields(), given.digests)


def test_a_formula_stays_text_and_a_number_stays_a_number():
    texts = ["=1+1", "+1", "-1", "@a", "\t=1", " =1", "'=1", "'s", "a=1"]
    content = b"".join(write_csv(["=name"], [[cell] for cell in (*texts, -0.1, None)])).decode("utf-8-sig")
    cells = [cell for (cell,) in csv.reader(io.StringIO(content))]
    assert cells == ["'=name", "'=1+1", "'+1", "'-1", "'@a", "'\t=1", "' =1", "''=1", "'s", "a=1", "-0.1", ""]
    assert [unprotect(protect(cell)) for cell in texts] == texts


def test_the_name_tells_the_format():
    assert file_kind("my files/Spring.CSV") == ("csv", "text/csv", False)
    assert file_kind("all.jsonl.gz") == ("ndjson", "application/x-ndjson", True)
    assert file_kind("blogs.netinf.txt") == file_kind("blogs.csv", "netinf") == ("netinf", "text/plain", False)
    for name in ("blogs.txt", "old.xls"):
        with pytest.raises(InvalidInput, match="give format"):
            file_kind(name)


def test_a_file_is_read_as_an_upload_is(files, tmp_path):
    assert files.cascades(gzip.compress(LINE.encode() * 2), "a.ndjson.gz", time_unit="days") == [(["a"], [1.5])]
    assert "line 2: id 'x' came earlier" in files.refusal(LINE + LINE.replace("36", "1"), "a.ndjson")
    assert "sheet does not apply" in files.refusal(LINE, "a.ndjson", sheet="Data")
    assert files.warnings('{"sources": ["a"], "events": []}', "a.json", time_unit=None) == ["time_unit_assumed"]
    with pytest.raises(InvalidInput, match="No such file"):
        read_file(tmp_path / "missing.csv")


def test_gzip_past_a_limit_is_refused_before_any_is_parsed(files, monkeypatch):
    packed = gzip.compress(b"not JSON\n" * MIB)
    monkeypatch.setattr(text, "MAX_JSON_UPLOAD_BYTES", 2 * MIB)
    assert "more than 200 times" in files.refusal(packed, "a.ndjson.gz", kind=TooLarge)
    monkeypatch.setitem(FORMATS, "ndjson", FORMATS["ndjson"]._replace(limit=MIB))
    assert "more than 1 MiB" in files.refusal(packed, "a.ndjson.gz", kind=TooLarge)


def outcome(content):
    reading = Reading()
    try:
        found = list(read(File(io.BytesIO(content), "ndjson"), reading))
    except InvalidInput as error:
        return str(error).partition(":")[0]
    return [(r.fields(), r.digests, list(r.places)) for r in found], reading.findings.notices(), reading.unit


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(cascades(), min_size=1, max_size=3), st.sampled_from([None, "days"]), st.booleans())
def test_plain_lines_give_in_columns_what_they_give_one_by_one(listed, unit, as_ascii):
    flat = [{name: value for name, value in fields.items() if value or value == []} for fields in listed]
    flat = [
        fields | {"sources": fields["sources"] * 2, "amounts": None, "delays": None, "time_unit": unit}
        for fields in flat
    ]
    lines = [json.dumps({k: v for k, v in fields.items() if v is not None}, ensure_ascii=as_ascii) for fields in flat]
    content = "".join(f"{line}\n" for line in lines).encode()
    expected = outcome(content)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_files, "_WORTH_IMPORTING_POLARS", 0)
        assert outcome(content) == expected


@pytest.mark.parametrize(
    ("members", "is_plain"),
    [
        ('"events": [2, 0.30000000000000004, 1e-7], "reached": ["\\u00e9", null, "a"], "values": [1, 2, 3]', True),
        ('"id": "x", "events": [], "reached": [], "start": "2025-03-01T10:00Z", "window": 7', True),
        ('"events": [9], "window": 7', True),
        ('"events": [1], "id": ""', True),
        ('"events": [1], "reached": ["\\u0000"]', True),
        ('"events": ["1"]', False),
        ('"events": [true]', False),
        ('"events": [null]', False),
        ('"events": [1], "events": [2]', False),
        ('"events": [1], "windw": 2', False),
        ('"events": [1], "counts": []', False),
        ('"events": [1], "start": "soon"', False),
        ('"events": [1], "time_unit": "days"', False),
        ('"window": 1', False),
    ],
)
def test_only_plain_lines_are_read_as_columns(monkeypatch, members, is_plain):
    block = f'{{"sources": ["b"], "events": [3]}}\n{{"sources": ["a", "a"], {members}}}\n'
    assert (plain_records(1, block, Reading()) is not None) == is_plain
    expected = outcome(block.encode())
    monkeypatch.setattr(json_files, "_WORTH_IMPORTING_POLARS", 0)
    assert outcome(block.encode()) == expected
