"""Files through the API: media types, gzip, the dry run and export."""

import gzip
import json

import pytest

from reachcurve.errors import NotFound
from reachcurve.formats.kinds import XLSX
from reachcurve.service import export
from tests.formats.test_workbooks import book
from tests.support.api import codes, ok, refused

TABLE = "Campaign;Channel;Note;Time\nx;a|b;;0,5\ny;a;;\nx;a;late;36\n"
AWKWARD = [
    {"id": "=1+1", "sources": ["a|b", " c ", "@d", "'e"], "events": [0.1 + 0.2, 1e-320], "reached": ["-u", 'q"\r\n,']},
    {"id": "a,\nb", "sources": ["007", "7"], "events": [], "window": 1 / 3, "start": "2025-03-30T00:30:00+01:00"},
    {"id": "nobody", "sources": ["東京"], "events": [], "reached": []},
    {"sources": [f"source {n}" for n in range(300)], "events": [1957, 1743298200000]},
]


def send(api, content, kind="text/csv", headers=None, **params):
    return api.post("/cascades", content=content, headers={"Content-Type": kind, **(headers or {})}, params=params)


def test_every_kind_of_body_stores_the_same_in_the_unit_of_the_data_set(api):
    api.upload([{"id": "x", "sources": ["a", "b"], "events": [30, 2160]}], time_unit="minutes")
    sheet = book(["cascade", "source", "time"], ["x", "a|b", 0.5], ["x", "a", 36])
    for content, kind, more in [
        (TABLE, "text/csv; charset=utf-8", {}),
        (TABLE.replace(";", "\t"), "text/tab-separated-values", {}),
        (TABLE.encode("utf-16"), "application/vnd.ms-excel", {"format": "csv", "encoding": "utf-16"}),
        (gzip.compress(TABLE.encode()), "text/csv", {"headers": {"Content-Encoding": "gzip"}}),
        (sheet, XLSX, {}),
    ]:
        assert ok(send(api, content, kind, time_unit="hours", **more), 201)["duplicates"] >= 1
    ok(send(api, "m\tr\t1500000000\t2\tr:0 r/u:90", "text/plain", format="deephawkes"), 201)
    ok(send(api, "r,7 u,9", "text/plain", format="forest"), 201)
    assert [cascade["events"] for cascade in api.stored()] == [[30, 2160], [], [1.5], [2]]


def test_a_dry_run_tells_what_was_understood_and_stores_nothing(api):
    preview = ok(send(api, "Spring\n" + TABLE, dry_run=True, headers={"Idempotency-Key": "k"}))
    assert ok(api.get("/datasets"))["datasets"] == []
    assert (preview["format"], preview["time_unit"], codes(preview)) == ("csv", "hours", ["time_unit_assumed"])
    assert preview["table"] == {
        "shape": "sources",
        "columns": {"cascade": "Campaign", "source": "Channel", "time": "Time"},
        "other_columns": ["Note"],
        "header_row": 2,
        "sheet": None,
        "other_sheets": [],
    }
    assert [preview[key] for key in ("cascades", "events", "sources", "duplicates", "latest_event")] == [2, 2, 2, 0, 36]
    assert [(c["id"], c["sources"], c["events"]) for c in preview["first_cascades"]] == [
        ("x", ["a", "b"], [0.5, 36]),
        ("y", ["a"], []),
    ]

    ok(send(api, TABLE, headers={"Idempotency-Key": "k"}), 201)
    before = api.stored(), ok(api.get("/datasets/default")), ok(api.get("/sources"))
    changed = TABLE + "y;c;;1\nz;c;;2\n"
    assert "on_conflict=replace" in refused(send(api, changed, dry_run=True), 409)
    preview = ok(send(api, changed, dry_run=True, on_conflict="replace"))
    assert [preview[key] for key in ("accepted", "replaced", "duplicates", "total")] == [2, 1, 1, 3]
    assert (api.stored(), ok(api.get("/datasets/default")), ok(api.get("/sources"))) == before


def test_a_refusal_carries_the_parameter_and_its_choices(api):
    answer = send(api, "law,node,time\nx,a,1")
    assert "cascade_column" in refused(answer, 422)
    assert (answer.json()["parameter"], answer.json()["choices"]) == ("cascade_column", ["law", "node", "time"])
    answer = send(api, "cascade,node,time\nx,a,03/04/2025")
    assert "line 2, column 'time'" in refused(answer, 422)
    assert (answer.json()["parameter"], answer.json()["choices"]) == ("date_order", ["dmy", "mdy"])
    for params in ({"encoding": "rot13"}, {"encoding": "a\0"}, {"date_order": "myd"}, {"sheet": "Data"}):
        assert next(iter(params)) in refused(send(api, TABLE, **params), 422)
    assert "line 5" in refused(send(api, TABLE + "z;a;;soon"), 422)
    assert ok(api.get("/datasets"))["datasets"] == []


def test_an_export_loads_back_unchanged(api):
    api.upload(AWKWARD, time_unit="days")
    for format in ("csv", "ndjson", "parquet"):
        answer = api.get("/cascades", params={"format": format})
        assert answer.headers["content-disposition"].endswith(f"default.{format}")
        kind = answer.headers["content-type"]
        again = ok(send(api, answer.content, kind), 201)
        assert (again["accepted"], again["duplicates"]) == (0, len(AWKWARD))
        assert ok(send(api, answer.content, kind, dataset=format), 201)["time_unit"] == "days"
        assert api.stored(dataset=format) == api.stored()
    assert "\n'=1+1," in api.get("/cascades?format=csv").text


def test_an_export_shows_one_revision(trained, database, monkeypatch):
    monkeypatch.setattr(export, "_PAGE_ROWS", 3)
    before = trained.stored()
    stream = export.export_cascades(database, "default", None, "ndjson")
    first = next(stream)
    trained.delete(f"/cascades/{before[-1]['id']}")
    trained.upload({"sources": ["new"], "events": []})
    assert [json.loads(line)["id"] for line in b"".join([first, *stream]).splitlines()] == [c["id"] for c in before]
    of_model = trained.get("/cascades?format=ndjson&model=1").text.splitlines()
    assert [json.loads(line)["id"] for line in of_model] == [cascade["id"] for cascade in before]
    refused(trained.get("/cascades?format=csv&model=2"), 404)
    assert "leave out" in refused(trained.get("/cascades?format=csv&limit=5"), 422)

    stream = export.export_cascades(database, "default", None, "ndjson")
    trained.delete("/datasets/default")
    with pytest.raises(NotFound, match="was deleted"):
        list(stream)
    assert trained.get("/cascades?format=ndjson").content == b""


def daily(campaign, first, more=""):
    rows = [f"0{first + n}/03/2025,{campaign},café,{10 + n},{7 - n}{more and ',3'}\n" for n in range(2)]
    return "".join([f"Date,Campaign,Channel,Spend,Orders{more}\n", *rows]).encode("cp1252")


def test_a_data_set_remembers_its_layout_and_asks_only_about_a_new_column(api):
    asked = send(api, daily("x", 1), encoding="cp1252", dry_run=True)
    refused(asked, 422)
    problem = asked.json()
    assert [q["parameter"] for q in problem["questions"]] == [
        "count_column",
        "amount_column",
        "start_column",
        "date_order",
    ]
    assert (problem["parameter"], problem["choices"]) == ("count_column", ["Orders", ""])
    assert problem["glimpse"]["first_rows"][0] == ["01/03/2025", "x", "café", "10", "7"]
    assert problem["glimpse"]["roles"]["Orders"] == ["count_column"]
    layout = json.dumps(problem["layout"])
    preview = ok(send(api, daily("x", 1), layout=layout, dry_run=True))
    (shown,) = preview["first_cascades"]
    assert (preview["events"], shown["counts"], shown["amounts"]) == (13, [7, 6], {"café": 21})
    assert ok(api.get("/layouts")) == {"layouts": []}

    first = ok(send(api, daily("x", 1), layout=layout), 201)
    assert (first["rows"], first["unused_columns"]) == ({"total": 2, "read": 2, "left_out": []}, [])
    assert ok(api.get("/layouts"))["layouts"][0]["layout"] == first["layout"] == problem["layout"]
    ok(send(api, daily("y", 8)), 201)
    stored = ok(api.get("/cascades/y"))
    assert (stored["start"], stored["counts"], stored["amounts"]) == ("2025-03-08T00:00:00", [7, 6], {"café": 21})
    assert [q["parameter"] for q in send(api, daily("z", 1, ",Revenue")).json()["questions"]] == ["value_column"]
    assert send(api, daily("y", 8), dataset="other").json()["parameter"] == "encoding"
    assert api.delete("/layouts").status_code == 204
    assert send(api, daily("y", 8)).json()["parameter"] == "encoding"


def test_what_is_remembered_outranks_neither_a_file_nor_a_parameter(api):
    header = "cascade,source,user,start,time\n"
    api.upload({"id": "first", "sources": ["a"], "events": []}, time_unit="hours")
    given = {"date_order": "dmy", "time_unit": "minutes", "reached_column": "user"}
    ok(send(api, header + "x,a,u,03/04/2025,30", **given), 201)
    ok(send(api, header + "y,a,u,03/14/2025,30"), 201)
    ok(send(api, header + "z,a,u,2025-03-14,30", reached_column="", layout='{"time_unit": "days"}'), 201)
    for id in ("v", "w"):
        ok(send(api, header + f"{id},a,u,2025-03-14,1"), 201)
    assert [(c["start"][:10], c["events"], c["reached"]) for c in api.stored()[1:]] == [
        ("2025-04-03", [0.5], ["u"]),
        ("2025-03-14", [30], ["u"]),
        ("2025-03-14", [720], None),
        *[("2025-03-14", [24], None)] * 2,
    ]


def test_a_chosen_period_is_remembered_though_it_was_never_asked_about(api):
    header = "campaign,channel,day,orders\n"
    ok(send(api, header + "x,a,1,5\nx,a,3,2", count_column="orders", period="ends"), 201)
    ok(send(api, header + "y,a,2,5\ny,a,3,2"), 201)
    assert [cascade["events"] for cascade in api.stored()] == [[1, 3], [2, 3]]


def test_a_bad_cell_comes_with_the_layout_that_met_it(api):
    problem = send(api, TABLE + "z;a;;soon").json()
    assert (problem["code"], problem["layout"]["time_column"], problem["glimpse"]["header"][0]) == (
        "bad_cell",
        "Time",
        "Campaign",
    )
    assert "questions" not in problem
    for layout in ("{", "[]", '{"time_colum": "Time"}', '{"count_from": 2}'):
        refused(send(api, TABLE, layout=layout), 422)


def test_two_tables_come_as_one_form(api):
    responses = ("r.csv.gz", gzip.compress(b"campaign,time\nx,2\n"))
    files = {"responses": responses, "campaigns": ("c.xlsx", book(["campaign", "channel"], ["x", "a"], ["y", "b"]))}
    assert ok(api.post("/cascades", files=files), 201)["rows"]["read"] == 3
    assert [(c["sources"], c["events"]) for c in api.stored()] == [(["a"], [2]), (["b"], [])]
    assert "two files" in refused(api.post("/cascades", files={"other": responses}), 422)
    assert "responses" in refused(api.post("/cascades", files={"campaigns": responses}), 422)
    assert "form" in refused(send(api, "--a\r\nbroken", "multipart/form-data; boundary=a"), 422)


def test_attributes_come_as_a_table(api):
    def post(content, kind="text/csv", **params):
        return api.post("/sources", content=content, headers={"Content-Type": kind}, params=params)

    asked = post("who,followers\nann,1200\n")
    assert (asked.status_code, asked.json()["choices"][0]) == (422, "who")
    stored = ok(post("who,followers,note\nann,1200,hi\n", source_column="who", attribute_columns="followers"), 201)
    assert (stored["attributes"], stored["unused_columns"], stored["rows"]["read"]) == (["followers"], ["note"], 1)
    exported = api.get("/sources?format=parquet")
    assert ok(post(exported.content, exported.headers["content-type"]), 201)["duplicates"] == 1
    assert "only to a table" in refused(post("[]", "application/json", sheet="a"), 422)
