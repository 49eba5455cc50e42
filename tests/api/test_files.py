"""Files through the API: media types, gzip, the dry run and export."""

import gzip
import json

import pytest

from reachcurve.errors import NotFound
from reachcurve.formats import export as writers
from reachcurve.formats.readers import XLSX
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
    for format in ("csv", "ndjson"):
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
    monkeypatch.setattr(writers, "_CHUNK", 1)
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
