"""CSV and TSV: shapes, columns, ids, and the ways in which people save them."""

import random

import pytest

from reachcurve.errors import TooLarge
from reachcurve.formats import delimited, grid, text
from reachcurve.formats.tables import rows as grouping
from reachcurve.limits import MAX_ROW_BYTES

CLEAN = "cascade,source,time,window\nx,007|é,0.5,2000\ny,7,,48\nx,NA,1200.25,\nx,007,3,2000\n"
CASCADES = [(["007", "é", "NA"], [0.5, 3, 1200.25], 2000), (["7"], [], 48)]
SEMICOLONS = CLEAN.replace(",", ";")
BODY = CLEAN.partition("\n")[2]
SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR and no last line end": CLEAN.replace("\n", "\r").rstrip(),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": "sep=;\n" + SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1200", "1.200").replace("2000", "2.000"),
    "thousands commas": CLEAN.replace("1200.25", '"1,200.25"').replace("2000", '"2,000"'),
    "thousands spaces": CLEAN.replace("1200", "1\u202f200"),
    "exponents and wide digits": CLEAN.replace("0.5", "5E-01").replace(",3,", ",\uff13,"),
    "spaces": CLEAN.replace(",", " , ").replace("|", " | "),
    "quotes and spaces": "".join('"' + line.replace(",", '" , "') + '"\n' for line in CLEAN.splitlines()),
    "empty rows": CLEAN.replace("\n", "\n\n , ,,\n"),
    "a title": 'Spring; all channels, by time\nSource:,"our\nshop"\n\n' + CLEAN,
    "other names": "Campaign ID,CHANNEL,Delay (h),Observation-Window\n" + BODY,
    "extra columns": "".join(f"{n},{line},note,\n" for n, line in enumerate(CLEAN.splitlines())),
    "a repeated header": CLEAN.replace("x,NA", "\ufeffcascade,source,time,window\nx,NA"),
    "short rows": CLEAN.replace("25,\n", "25\n"),
    "durations": CLEAN.replace("0.5", "30m").replace(",3,", ",0 days 03:00:00,").replace("48", "2d"),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_every_way_of_saving_gives_the_same_cascades(files, content):
    assert files.cascades(content) == CASCADES


def test_another_encoding_is_asked_for(files):
    for encoding in ("cp1252", "utf-16-le"):
        assert "encoding=" in files.refusal(CLEAN.encode(encoding))
        assert files.cascades(CLEAN.encode(encoding), encoding=encoding) == CASCADES
    assert files.refusal(CLEAN.encode("cp1252")).startswith("line 2 ")
    assert "not utf-16" in files.refusal(CLEAN, encoding="utf-16")


def test_the_earliest_nodes_are_the_sources(files):
    table = "user,post,t\nc,x,10.3\nb,x,10.1\nz,y,4\na,x,10.1\nc,x,12\na,x,11\nnever,x,\n"
    assert files.cascades(table) == [(["a", "b"], [0.2], ["c"]), (["z"], [], [])]
    assert files.warnings(table) == ["repeated_responses", "no_time"]


def test_responders_are_read_and_a_cascade_without_events_reached_nobody(files):
    table = "cascade,source,time,reached\nx,a,2,u\nx,a,1,v\nx,a,,ignored it\ny,b,,\n"
    assert files.cascades(table) == [(["a"], [1, 2], ["v", "u"]), (["b"], [], [])]
    assert files.cascades(table + "x,a,3,\n")[0] == (["a"], [1, 2, 3], ["v", "u", None])
    assert files.cascades(table, reached_column="") == [(["a"], [1, 2]), (["b"], [])]


def test_columns_are_named_by_parameter(files):
    table = "Our report\nwho,Law Name,when,time\na,x,1,9\nb,x,3,9\n"
    assert "'who', 'Law Name', 'when', 'time'" in files.refusal(table)
    named = {"cascade_column": "law name", "time_column": "when"}
    assert "node_column" in files.refusal(table, **named)
    assert files.cascades(table, **named, node_column="who") == [(["a"], [2], ["b"])]
    assert files.cascades(table, **named, source_column="who") == [(["a", "b"], [1, 3])]
    assert "no column is named 'w'" in files.refusal(table, **named, source_column="who", window_column="w")
    assert "does not go with" in files.refusal(table, **named, source_column="who", node_column="who")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("cascade,source,time\n", "no rows"),
        ("cascade,source,date,timestamp\nx,a,1,2", "name one with time_column"),
        ("cascade,source,time,Time,time\nx,a,1,2,3", "more than one column"),
        ("campaign,channel,user,time\nx,a,u,1", "source_column=channel"),
        ("cascade,source,node,time\nx,a,u,1", "node_column=node"),
        ("id,law,user,time\n1,x,a,1\n2,x,b,2", "may number rows"),
        ("cascade,node,time\nx,a,", "'time' is empty"),
        (CLEAN + ",a,1,", "line 6 has no value in column 'cascade'"),
        (CLEAN + "z,,1,", "has no value in column 'source'"),
        (CLEAN + "Total,14,1,", "line 6 looks like a row of totals"),
        (CLEAN + "x,a,1,5,2000", "line 6 has 5 cells"),
        (CLEAN + 'x,"a,1,\nx,a,2,\n', "line 6 opens a quote"),
        (CLEAN + "x,a,1,47", "line 6, column 'window' is '47', but an earlier row"),
        (CLEAN + "y,a,49,", "past the window"),
        (CLEAN + "x,#N/A,1,", "spreadsheet's error"),
        (CLEAN + "x,1.23457E+15,1,", "rounded this id"),
        (CLEAN + 'x,"[""a"", [""b""], ""c""]",1,', "a|b"),
        (CLEAN + "x,a\0,1,", "NUL"),
        *[(f"{CLEAN}x,a,{cell},", f"line 6, column 'time' is '{cell}'") for cell in ("NaN", "inf", "1e999", "-1")],
        *[(f"{CLEAN}x,a,{cell},", "not a number") for cell in ("n/a", "true", "about 3", "1_0", "2²", "3M", "may")],
    ],
)
def test_what_cannot_be_read_is_named(files, content, cause):
    assert cause in files.refusal(content)


def test_ids_stay_text(files):
    ids = ["007", "7", "7.0", "NA", "Soap, Salt & Co", "東京", "9007199254740993", "'s-Hertogenbosch", "[x]", "a\\b"]
    table = "cascade,source,time\n" + "".join(f'"{id}","{id}",1\n' for id in ids)
    assert files.cascades(table) == [([id], [1]) for id in ids]


def test_values_like_column_names_are_not_taken_for_the_header(files):
    sources = ["a", "post", "user", "time", "b"]
    assert files.cascades(f"cascade,source,time\nx,{'|'.join(sources)},1") == [(sources, [1])]


def test_likely_slips_bring_warnings(files):
    assert files.warnings('cascade,source,time\nx,Mail,1\ny,mail,1\nz,"mail, tv",1') == [
        "similar_ids",
        "joined_sources",
    ]
    assert files.warnings("cascade,source,user,time\nx,a,u,1") == ["unused_column"]
    assert files.warnings("cascade,node,time\n12,a,1\n12.0,b,2\nNaN,c,3") == ["similar_ids", "missing_value_id"]
    assert files.warnings('cascade,source,time,note\nx,a,1,"5 in\nx,a,2,\nx,a,3,7 in"') == ["hidden_rows"]
    assert files.warnings('cascade,source,time,note\nx,a,1,"Dear all,\nhello"') == []
    assert files.warnings(CLEAN) == []


def test_rows_in_any_order_come_together_however_little_is_held(files, monkeypatch):
    rows = [(f"c{n % 37}", n) for n in range(500)]
    random.Random(0).shuffle(rows)
    expected = {}
    for id, time in rows:
        expected.setdefault(id, []).append(time)
    for module in (grid, grouping):
        monkeypatch.setattr(module, "HELD_BYTES", 10_000)
    table = "cascade,source,time\n" + "".join(f"{id},{id},{time}\n" for id, time in rows)
    assert files.cascades(table) == [([id], sorted(times)) for id, times in expected.items()]


def test_tables_past_a_limit_are_refused(files, monkeypatch):
    assert "line 6 is longer" in files.refusal(CLEAN + "," * (MAX_ROW_BYTES + 1), kind=TooLarge)
    assert "row at line 6" in files.refusal(CLEAN + ('"' + "x" * 999 + '\n",') * 1100, kind=TooLarge)
    monkeypatch.setattr(grouping, "_MOST_ROWS", 2)
    assert "campaign 'x' has more than 2 rows" in files.refusal(CLEAN, kind=TooLarge)
    monkeypatch.setattr(delimited, "MAX_TABLE_ROWS", 4)
    assert "more than 4 lines" in files.refusal(CLEAN, kind=TooLarge)


def test_a_quoted_cell_may_run_across_the_blocks_in_which_a_file_is_read(files, monkeypatch):
    content = 'cascade,source,time,"a\r\nnote"\r\n' + 'x,a,1,plain\r\nx,"b,",2,"say ""é""\r\n\r\nso"\r\n' * 60
    monkeypatch.setattr(text, "MIB", 7)
    assert files.cascades(content) == [(["a", "b,"], [1] * 60 + [2] * 60)]
    assert files.refusal(content + "x,a,soon,").startswith("line 243, column 'time'")
