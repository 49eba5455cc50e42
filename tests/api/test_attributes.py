"""The attributes of sources: merged, revised, listed and exported."""

import gzip
import json

import pytest

from reachcurve.limits import MAX_ATTRIBUTES
from reachcurve.service import attributes as service
from reachcurve.storage import attributes, datasets
from tests.support.api import JSON, NDJSON, TINY_JOB, codes, ok, refused

on_one_database = pytest.mark.parametrize("dialect", ["sqlite"])


def post(api, described, **params):
    sources = [{"id": id, "attributes": values} for id, values in described.items()]
    return api.post("/sources", json={"sources": sources}, params=params)


def listed(api, **params):
    return {s["source"]: (s["cascades"], s["attributes"]) for s in ok(api.get("/sources", params=params))["sources"]}


def counted(answer):
    return [answer[key] for key in ("accepted", "replaced", "duplicates", "total")]


def test_attributes_are_merged_or_replaced_and_each_revision_stays(api, database):
    first = {"a": {"followers": 1200, "topic": "food", "verified": True}, "東京": {"topic": None}}
    assert counted(ok(post(api, first, dry_run=True))) == [2, 0, 0, 2]
    assert ok(api.get("/datasets"))["datasets"] == []
    assert counted(ok(post(api, first), 201)) == [2, 0, 0, 2]
    assert counted(ok(post(api, first), 201)) == [0, 0, 2, 2]
    merged = ok(post(api, {"a": {"topic": None, "price": 9.5, "verified": 1}}), 201)
    assert (counted(merged), merged["attributes"]) == ([1, 1, 0, 2], ["followers", "price", "verified"])
    assert ok(post(api, {"a": {"price": 3}}, replace=True), 201)["attributes"] == ["price"]
    with database.read() as connection:
        dataset = datasets.find(connection, "default")
        history = [attributes.snapshot(connection, dataset.id, revision) for revision in range(dataset.revision + 1)]
    assert history == [
        {},
        {"a": first["a"], "東京": {}},
        {"a": {"followers": 1200, "price": 9.5, "verified": 1}, "東京": {}},
        {"a": {"price": 3}, "東京": {}},
    ]
    assert [type(revision["a"]["verified"]) for revision in history[1:3]] == [bool, float]


def test_attributes_that_match_no_source_are_named(api):
    assert ok(post(api, {"early": {"x": 1}}), 201)["warnings"] == []  # there is no cascade to match yet
    api.upload({"sources": ["a"], "events": [1]}, time_unit="days")
    (warning,) = ok(post(api, {"b": {"x": 1}, "c": {"x": 2}}), 201)["warnings"]
    assert (warning["code"], warning["arguments"]) == ("unmatched_sources", {"sources": ["b", "c"], "count": 2})
    assert ok(post(api, {"a": {"x": 1}, "d": {"x": 2}}), 201)["warnings"] == []


def test_a_source_is_listed_while_it_has_cascades_or_attributes(api):
    ok(post(api, {"a": {"x": 1}, "new": {"x": 2}}), 201)
    answer = api.upload({"id": "c", "sources": ["a", "b"], "events": [1]}, time_unit="days")
    assert answer["time_unit"] == "days"  # the first cascades still set the unit
    assert listed(api) == {"a": (1, {"x": 1}), "b": (1, {}), "new": (0, {"x": 2})}
    dataset = ok(api.get("/datasets/default"))
    assert (dataset["sources"], dataset["attributes"], dataset["time_unit"]) == (2, ["x"], "days")
    assert api.delete("/cascades/c").status_code == api.delete("/sources/new").status_code == 204
    assert listed(api) == {"a": (0, {"x": 1})}
    assert "no attributes of 'new'" in refused(api.delete("/sources/new"), 404)


def test_an_export_holds_the_attributes_of_now_or_of_a_version(api):
    described = {"=a": {"code": "007", "n": -1.5, "on": False}, "b": {"code": "food"}, "c": {}}
    ok(post(api, described), 201)
    api.upload([{"sources": ["b"], "events": [1]}] * 2)
    api.train(**TINY_JOB)
    ok(post(api, {"b": {"late": 1}}), 201)
    then = api.get("/sources", params={"format": "ndjson", "model": 1})
    assert {line["id"]: line["attributes"] for line in map(json.loads, then.text.splitlines())} == described
    table = api.get("/sources", params={"format": "csv", "model": 1}).content.decode("utf-8-sig")
    assert table.splitlines() == ["source,code,n,on", '\'=a,"[""007""]",-1.5,false', "b,food,,", "c,,,"]
    now = api.get("/sources", params={"format": "ndjson"}).content
    assert counted(ok(api.post("/sources?replace=true", content=now, headers=NDJSON), 201)) == [0, 0, 3, 3]
    now, csv = api.get("/sources", params={"format": "csv"}).content, {"Content-Type": "text/csv"}
    assert counted(ok(api.post("/sources?replace=true", content=now, headers=csv), 201)) == [0, 0, 3, 3]
    assert listed(api, order="reach")["b"] == (2, {"code": "food", "late": 1})


@on_one_database
def test_likely_slips_get_a_warning(api):
    api.upload({"sources": ["mail"], "events": [1]})
    answer = ok(post(api, {"Mail": {"followers": 1200}, "b": {"followers": "1.2k"}}), 201)
    assert codes(answer) == ["mixed_attribute", "similar_ids", "unmatched_sources"]
    texts = {"c": {"n": "1200", "topic": "food"}, "d": {"topic": "Food "}}
    assert codes(ok(post(api, texts, dataset="texts"), 201)) == ["number_as_text", "similar_values"]
    assert codes(ok(post(api, {"e": {"code": "007", "topic": "food"}}, dataset="texts"), 201)) == []
    assert codes(ok(post(api, {"f": {"Topic": "toys"}}, dataset="texts"), 201)) == ["similar_attributes"]
    assert codes(ok(post(api, {"f": {"Topic": None, "topic": "toys"}}, dataset="texts"), 201)) == []


@on_one_database
def test_bad_attributes_are_named_and_nothing_is_stored(api, monkeypatch):
    monkeypatch.setattr(service, "MAX_DESCRIBED_SOURCES", 3)
    ok(post(api, {"a": {f"n{n}": n for n in range(MAX_ATTRIBUTES)}}), 201)
    before = listed(api)
    for described, cause in [
        ({"b": {"n1": 1}, "c": {"n1": [1]}}, "source 2: attributes.n1 is [1]"),
        ({"b": {"n1": "x" * 201}}, "(in source 'b')"),
        ({"b": {"n1": "\0"}}, "no NUL"),
        ({"b": {" n1": 1}}, "start or end with a space"),
        ({"b": {"one more": 1}}, "'one more' would pass that"),
        ({id: {} for id in "bcd"}, "at most 3 sources"),
        ({}, "holds no source"),
    ]:
        assert cause in refused(post(api, described), 422)
    for body, cause in [
        ('[{"id": "b", "attributes": {"n1": NaN}}]', "attributes.n1 is nan"),
        ('[{"id": "b", "attributes": {"n1": 1}}, {"id": "b", "attributes": {"n1": 2}}]', "'b' comes twice"),
        ('{"id": "b", "followers": 3}', "unknown field 'followers'"),
    ]:
        assert cause in refused(api.post("/sources", content=body, headers=JSON), 422)
    assert listed(api) == before


def test_attributes_and_costs_may_be_compressed(api):
    packed = {"content": gzip.compress(b"source,cost\na,5\n")}
    headers = {"Content-Type": "text/csv", "Content-Encoding": "gzip"}
    assert ok(api.post("/sources", headers=headers, **packed), 201)["attributes"] == ["cost"]
    assert ok(api.post("/costs", headers=headers, **packed))["costs"] == {"a": 5}
