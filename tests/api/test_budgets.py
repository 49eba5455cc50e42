"""Amounts, delays and splits of a budget over HTTP, on a model built by hand."""

import csv
import io
from dataclasses import replace

import pytest

from reachcurve import Learner
from reachcurve.api.examples import BODIES
from reachcurve.model.report import Baseline
from tests.support.api import ok, refused
from tests.support.spend import spend_model

# Nothing saturates: by day 10 mail brings 2 * sqrt(amount), and radio and search sqrt(amount).
_ROOTS = spend_model(["mail", "radio", "search"], [1e9], [[2e-8], [1e-8], [1e-8]], [100] * 3, [0.5] * 3, [0] * 3)
MODEL = replace(_ROOTS, baseline=Baseline(3, 2, 4), report=replace(_ROOTS.report, measure="value"))

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])


def serve(api, model, monkeypatch):
    monkeypatch.setattr(Learner, "fit", lambda *_, **__: model)
    api.upload({"sources": ["mail"], "events": [1]}, time_unit="days")
    api.train()


@pytest.fixture
def shop(api, monkeypatch):
    serve(api, MODEL, monkeypatch)
    return api


def about(expected):
    return pytest.approx(expected, rel=1e-4)


def table(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_curves_take_amounts_and_delays_and_show_the_baseline(shop):
    one = ok(shop.get("/influence?sources=mail,radio&t=5,10&amount=mail:225&delay=radio:120h"))
    assert (one["influence"], one["measure"]) == (about([15, 35]), "value")
    assert (one["baseline"], one["baseline_lower"], one["baseline_upper"]) == ([15, 30], [10, 20], [20, 40])
    sets = [{"sources": ["mail", "radio"], "amounts": {"mail": 225}, "delays": {"radio": "5d"}}, ["radio"], []]
    many = ok(shop.post("/influence", json={"sets": sets, "t": [5, 10]}))
    assert [result["influence"] for result in many["results"]] == [one["influence"], about([5, 10]), [0, 0]]
    assert many["baseline"] == ok(shop.post("/influence", json={"sets": [], "t": [5, 10]}))["baseline"] == [15, 30]
    (row,) = table(shop.get("/influence?sources=mail&t=10&format=csv"))
    assert (float(row["baseline"]), row["measure"]) == (30, "value")


def test_a_bad_amount_or_delay_is_refused_by_its_place(shop):
    for given, cause in [
        ({"sources": ["mail"], "amounts": {"mail": -1}}, "sets[1].amounts.mail is -1"),
        ({"sources": ["mail"], "amounts": {"mail": "1"}}, "sets[1].amounts.mail is '1'"),
        ({"sources": ["mail"], "amounts": {"radio": 1}}, "sets[1]: amounts names 'radio'"),
        ({"sources": ["mail"], "delays": {"mail": "2 moons"}}, "sets[1]: delays['mail'] is '2 moons'"),
        ({"sources": ["mail"], "spend": {}}, "unknown field 'spend'"),
        ({}, "sets[1].sources is required"),
        ("mail", "sets[1] is 'mail'"),
    ]:
        assert cause in refused(shop.post("/influence", json={"sets": [[], given]}), 422)
    assert "like amount=radio:2" in refused(shop.get("/influence?sources=mail&amount=5"), 422)
    assert "two values" in refused(shop.get("/seeds?k=1&delay=mail:1&delay=mail:2"), 422)


def test_plans_take_amounts_and_delays_by_get_and_post(shop):
    body = {"amounts": {"radio": 225}, "delays": {"mail": "5d"}}
    for route, query, fields in [
        ("/seeds", "k=2", {"k": 2}),
        ("/seeds/frontier", "k=2", {"k": 2}),
        ("/seeds/evaluate", "sources=radio,mail", {"sources": ["radio", "mail"]}),
    ]:
        answer = ok(shop.post(route, json=body | fields))
        assert ok(shop.get(f"{route}?{query}&amount=radio:225&delay=mail:5d")) == answer
        assert (answer.get("points", [answer])[-1]["influence"], answer["measure"]) == (about(25), "value")
    rows = table(shop.post("/seeds/evaluate?format=csv", json=body | fields))
    assert [(row["amount"], row["delay"], row["plan_baseline"]) for row in rows] == [
        ("225.0", "0.0", "30.0"),
        ("100.0", "5.0", "30.0"),
    ]


def test_a_split_agrees_with_influence_and_comes_as_csv(shop):
    body = {"budget": 250, "t": "10d", "exclude": ["search"], "limits": {"mail": {"max": 150}}, "own": {"search": 100}}
    split = ok(shop.post("/allocation", json=body))
    assert (split["amounts"], split["baseline"], split["optimal"]) == (about({"mail": 150, "radio": 100}), 30, True)
    asked = {"sets": [{"sources": ["mail", "radio"], "amounts": split["amounts"]}], "t": 10}
    assert ok(shop.post("/influence", json=asked))["results"][0]["influence"] == [split["influence"]]
    rows = table(shop.post("/allocation?format=csv", json=body))
    assert [(row["source"], row["at_limit"]) for row in rows] == [("mail", "max"), ("radio", ""), ("search", "")]
    numbers = [[float(row[name]) for name in ("amount", "usual_amount", "own_amount", "own_influence")] for row in rows]
    assert numbers == [about([150, 125, 0, 10]), about([100, 125, 0, 10]), about([0, 0, 100, 10])]
    assert ok(shop.post("/allocation", json={"budget": 0}))["marginal"]["mail"] is None
    (nothing,) = table(shop.post("/allocation?format=csv", json={"budget": 5, "candidates": []}))
    assert "budget_unspent" in nothing["warnings"]


def test_a_bad_split_is_refused_with_a_code_and_a_field(shop):
    for body, code, field in [
        ({"budget": 5, "limits": {"mail": {"min": 9}}}, "mins_over_budget", "budget"),
        ({"budget": 5, "limits": {"mail": {"min": 2, "max": 1}}}, "min_above_max", "limits"),
        ({"budget": 5, "prices": {"Mail": 2}}, "unknown_source", "prices"),
    ]:
        response = shop.post("/allocation", json=body)
        assert (response.status_code, response.json()["code"], response.json()["field"]) == (422, code, field)


def test_response_curves_as_json_and_csv(shop):
    curves = ok(shop.get("/allocation/responses?points=3"))["curves"]
    assert [curve["source"] for curve in curves] == ["mail", "radio", "search"]
    assert curves[1]["influence"] == about([amount**0.5 for amount in curves[1]["amounts"]])
    rows = table(shop.get("/allocation/responses?sources=radio&points=3&format=csv"))
    assert [row["tried"] for row in rows] == ["False", "True", "True", "True", "True", "False"]
    assert "points is 101" in refused(shop.get("/allocation/responses?points=101"), 422)


def test_every_example_is_a_valid_request(api, monkeypatch):
    model = spend_model(["newsletter", "podcast"], [50], [[0.1], [0.2]], [300, 450], [0.5] * 2, [0] * 2)
    serve(api, model, monkeypatch)
    for example in BODIES["allocation"].values():
        assert ok(api.post("/allocation", json=example["value"]))["cost"] > 0
