import csv

import pytest

from reachcurve.api.examples import BODIES, CASCADES
from tests.support.api import JSON, codes, ok, refused


def test_seeds_agree_with_influence(trained):
    plan = ok(trained.get("/seeds?k=5&t=10"))
    assert [seed["source"] for seed in plan["seeds"]] == ["a", "b"]
    assert (plan["model_version"], plan["t"], plan["stop_reason"]) == (1, 10, "no_candidates")
    assert sum(seed["gain"] for seed in plan["seeds"]) == pytest.approx(plan["influence"], rel=1e-12)
    assert [plan["influence"]] == trained.influence(["a", "b"], 10)["influence"]
    assert ok(trained.post("/seeds", json={"k": 5})) == plan
    only_b = ok(trained.post("/seeds", json={"k": 1, "t": 2, "candidates": ["b"]}))
    assert (only_b["seeds"][0]["source"], only_b["stop_reason"]) == ("b", "k")
    assert ok(trained.get("/seeds?k=1&t=2&candidates=b")) == only_b


def test_get_and_post_give_the_same_plans(trained):
    offer = {"costs": {"a": 5, "b": 1.5}, "t": 10}
    answers = []
    for route, query, body in [
        ("/seeds", "budget=4", {"budget": 4}),
        ("/seeds", "target=3&include=b&strategy=greedy", {"target": 3, "include": ["b"], "strategy": "greedy"}),
        ("/seeds", "target=3&exclude=a", {"target": 3, "exclude": ["a"]}),
        ("/seeds/frontier", "budget=6.5&points=2", {"budget": 6.5, "points": 2}),
        ("/seeds/evaluate", "sources=a&target=3.5", {"sources": ["a"], "target": 3.5}),
    ]:
        answers.append(ok(trained.post(route, json={**offer, **body})))
        assert ok(trained.get(f"{route}?{query}&cost=a:5&cost=b:1.5&t=10")) == answers[-1]
        assert (answers[-1]["model_version"], answers[-1]["time_unit"]) == (1, "days")
    budget, target, unreachable, frontier, own = answers
    assert (budget["cost"], budget["budget_left"], budget["stop_reason"], budget["optimal"]) == (
        1.5,
        2.5,
        "budget",
        True,
    )
    assert (target["cost"], target["stop_reason"], target["upper_bound"]) == (6.5, "target", None)
    assert unreachable["stop_reason"] == codes(unreachable)[0] == "target_unreachable"
    assert [(point["limit"], point["sources"]) for point in frontier["points"]] == [(3.25, ["b"]), (6.5, ["a", "b"])]
    assert (own["additions"][0]["source"], own["overlap"]["sources"]) == ("b", ["a"])
    assert 3 < own["time_to_target"] <= 4


def test_conflicts_and_bad_numbers_are_refused_by_name(trained):
    for body, cause in [
        ("{}", "k is required"),
        ('{"k": 1, "include": ["a"], "exclude": ["a"]}', "include and exclude both hold 'a'"),
        ('{"k": 1, "include": ["a", "b"]}', "k is 1"),
        ('{"budget": 1, "costs": {"a": 2, "b": 1}, "include": ["a"]}', "the budget is 1"),
        ('{"budget": 1, "costs": {"a": 2}}', "no entry for 'b'"),
        ('{"budget": 1, "costs": {"a": -2}}', "costs.a is -2"),
        ('{"budget": 1, "costs": {"a": "2"}}', "costs.a is '2'"),
        ('{"budget": 1e999}', "budget is inf"),
        ('{"k": 1, "exclude": ["A"]}', "exclude: the model never saw 'A'"),
        ('{"k": 1, "strategy": "magic"}', "'greedy'"),
    ]:
        for route in ("/seeds", "/seeds/frontier"):
            assert cause in refused(trained.post(route, content=body, headers=JSON), 422), body
    for address, cause in [
        ("/seeds?k=1&cost=5", "like cost=radio:2"),
        ("/seeds?k=1&cost=a:1&cost=a:2", "two values"),
        ("/seeds?k=1&cost=a:1,5", "costs.a is '1,5'"),
        ("/seeds?target=nan", "target is 'nan'"),
        ("/seeds/frontier?k=2&target=3", "unknown query parameter 'target'"),
        ("/seeds/frontier?k=2&points=101", "points is 101"),
        ("/seeds/evaluate?sources=a&additions=-1", "additions is -1"),
    ]:
        assert cause in refused(trained.get(address), 422), address


def test_every_example_works_and_an_id_may_hold_a_colon(api):
    api.upload(
        [*({**cascade, "amounts": None} for cascade in CASCADES), {"sources": ["ad:7, b"], "events": [1], "window": 48}]
    )
    api.train(method="tcoverage", n_features=64, population=5000)
    shown = {
        "": BODIES["seeds_from_a_body"],
        "/frontier": BODIES["frontier_from_a_body"],
        "/evaluate": BODIES["evaluate_from_a_body"],
    }
    for route, examples in shown.items():
        for example in examples.values():
            answer = ok(api.post(f"/seeds{route}", json=example["value"]))
            assert answer.get("seeds") or answer["points"][-1]["sources"]
    plan = ok(api.get("/seeds", params={"budget": 2, "candidate": "ad:7, b", "cost": "ad:7, b:2"}))
    assert (plan["seeds"][0]["source"], plan["cost"]) == ("ad:7, b", 2)


def test_explanations_trials_and_overlap_come_as_json_and_as_csv(api):
    people = {"a": "pqrs", "=b": "pqr", "c": "xy"}
    api.upload([{"sources": [s], "events": [1] * len(p), "reached": list(p)} for s, p in people.items()] * 10)
    api.train()
    plan = ok(api.get("/seeds?k=2&explain==b,a&rounds=5&min_cascades=10"))
    assert plan == ok(api.post("/seeds", json={"k": 2, "explain": ["=b", "a"], "rounds": 5, "min_cascades": 10}))
    assert ([each["reason"] for each in plan["explanations"]], plan["trials"]["sources"]) == (["covered", "picked"], [])
    rows = _rows(api.get("/seeds?k=2&explain==b,a&rounds=5&format=csv"))
    said = [(row["rank"], row["source"], bool(row["gain"]), row["reason"], row["trial"]) for row in rows]
    assert said == [
        ("1", "a", True, "picked", "False"),
        ("2", "c", True, "", "False"),
        ("", "'=b", False, "covered", ""),
    ]

    first = ok(api.get("/overlap?source==b"))["sources"][0]
    assert first == plan["explanations"][0]["covered_by"][0]
    assert (first["source"], first["share"]) == ("a", pytest.approx(1, abs=0.1))
    (row,) = _rows(api.get("/overlap?source==b&top=1&format=csv"))
    assert (row["source"], row["asked_source"], float(row["shared"])) == ("a", "'=b", first["shared"])
    for query, cause in [("", "source is required"), ("source=A", "knows 'a'"), ("source=a&top=0", "top is 0")]:
        assert cause in refused(api.get(f"/overlap?{query}"), 422)


def _rows(response):
    return list(csv.DictReader(response.content.decode("utf-8-sig").splitlines()))
