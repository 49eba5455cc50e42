"""Durations in queries, answers as CSV, and cost tables."""

import csv
import io

import openpyxl
import pytest

from reachcurve.formats.kinds import XLSX
from tests.support.api import codes, ok, refused

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])  # nothing here depends on the database


def rows(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "text/csv; charset=utf-8"), response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_duration_is_converted_to_the_unit_of_the_model(trained):
    assert trained.influence(["a"], "36h,1w,2") == trained.influence(["a"], "1.5,7,2")
    assert ok(trained.post("/influence", json={"sets": [["a"]], "t": ["1d 12h", 2]}))["t"] == [1.5, 2]
    assert ok(trained.post("/influence", json={"sets": [["a"]], "t": "7 days"}))["t"] == [7]
    for route, fields in [("", {"k": 1}), ("/frontier", {"k": 2}), ("/evaluate", {"sources": ["a"]})]:
        expected = ok(trained.post(f"/seeds{route}", json={**fields, "t": 1.5}))
        assert ok(trained.post(f"/seeds{route}", json={**fields, "t": "36h"})) == expected
        assert ok(trained.get(f"/seeds{route}", params={**fields, "t": "36h"})) == expected
    for bad in ("3M", "-1d", "soon", "1e99y", "nan", "7 d x"):
        assert bad in refused(trained.get("/seeds", params={"k": 1, "t": bad}), 422)
        assert bad in refused(trained.post("/influence", json={"sets": [], "t": [bad]}), 422)


def test_csv_has_the_numbers_and_warnings_of_json(trained):
    curve, table = trained.influence(["a", "b"], "1,20"), rows(trained.get("/influence?sources=a,b&t=1,20&format=csv"))
    for name in ("t", "influence", "lower", "upper"):
        assert [float(row[name]) for row in table] == curve[name]
    assert (table[1]["sources"], table[1]["time_unit"], table[1]["model_version"]) == ("a|b", "days", "1")
    assert curve["warnings"][0]["message"] in table[0]["warnings"]

    body = {"sets": [["a"], ["=1+1"]], "t": 1, "unknown": "ignore"}
    known, formula = rows(trained.post("/influence?format=csv", json=body))
    assert (known["warnings"], formula["set"], formula["sources"]) == ("", "2", "'=1+1")
    assert formula["warnings"].startswith("[unknown_sources]")

    for route in ("/seeds?k=2", "/seeds/evaluate?sources=b,a"):
        plan, table = ok(trained.get(route)), rows(trained.get(f"{route}&format=csv"))
        assert [(row["source"], float(row["gain"])) for row in table] == [
            (s["source"], s["gain"]) for s in plan["seeds"]
        ]
        assert float(table[0]["plan_lower"]) == plan["lower"] < plan["upper"] == float(table[0]["plan_upper"])
        assert float(table[0]["outcome_upper"]) == plan["outcome"]["upper"]
        assert float(table[-1]["running_total"]) == pytest.approx(plan["influence"])
    points = ok(trained.get("/seeds/frontier?k=2"))["points"]
    table = rows(trained.post("/seeds/frontier?format=csv", json={"k": 2}))
    assert [(row["sources"], float(row["upper"])) for row in table] == [
        ("a", points[0]["upper"]),
        ("a|b", points[1]["upper"]),
    ]

    (empty,) = rows(trained.get("/seeds?budget=1&cost=a:5&cost=b:2&format=csv"))
    assert (empty["source"], empty["warnings"][:20]) == ("", "[nothing_affordable]")


def test_a_cost_table_is_read_and_nothing_is_stored(api):
    def send(content, kind="text/plain", **params):
        return api.post("/costs", content=content, headers={"Content-Type": kind}, params=params)

    answer = ok(send("007\t$1,200.50\nb, c\t3\n"))
    assert (answer["costs"], answer["warnings"], answer["rows"]["read"]) == ({"007": 1200.5, "b, c": 3}, [], 2)
    assert codes(ok(send("Channel;Price (EUR)\na;1,5\nb;\n", "text/csv"))) == ["no_cost"]
    question = send("a\t1,200").json()
    assert (question["status"], question["parameter"], question["choices"]) == (422, "decimal", ["point", "comma"])
    assert ok(send("a\t1,200", decimal="point"))["costs"] == {"a": 1200}
    assert "no such encoding" in refused(send("a,1", encoding="klingon"), 422)
    refused(send("{}", "application/json"), 415)

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in (["Prices 2025"], [], ["Notes", "Source", "Cost"], ["new", 17, 2.5]):
        book.active.append(row)
    book.save(saved)
    assert ok(send(saved.getvalue(), XLSX))["costs"] == {"17": 2.5}
    assert ok(api.get("/datasets"))["datasets"] == []
