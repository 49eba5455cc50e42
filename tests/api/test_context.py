"""A cascade's context, region and size are kept by every way in and out."""

import pytest

from tests.support.api import ok, refused

WEEK = {
    **{"id": "w1", "sources": ["tv"], "amounts": {"tv": 1200}, "events": [7], "counts": [84], "window": 7},
    **{"start": "2025-03-03T00:00:00", "region": "=north, east", "size": 120_000},
    "context": {"price": 4.5, "holiday": True, "weather": "wet", "code": "007", "flag": "true"},
}
PLAIN = {"id": "plain", "sources": ["tv"], "events": [1]}
OWN = ("context", "region", "size")


def own_fields(api, id="w1", **params):
    stored = ok(api.get(f"/cascades/{id}", params=params))
    return {name: stored[name] for name in OWN}


@pytest.mark.parametrize("format", ["ndjson", "csv", "parquet"])
def test_every_export_loads_back(api, format):
    api.upload([WEEK, PLAIN])
    export = api.get("/cascades", params={"format": format})
    headers = {"Content-Type": export.headers["Content-Type"]}
    assert ok(api.post("/cascades", content=export.content, headers=headers), 201)["duplicates"] == 2
    assert own_fields(api) == {name: WEEK[name] for name in OWN}
    assert own_fields(api, "plain") == dict.fromkeys(OWN)


def test_only_what_a_cascade_says_makes_it_another(api):
    api.upload([WEEK | {"context": {"a": 1, "b": "x"}}, PLAIN])
    same = WEEK | {"context": {"b": "x", "a": 1.0, "c": None}}
    assert api.upload([same, PLAIN | {"context": {}}])["duplicates"] == 2
    for change in ({"context": {"a": True, "b": "x"}}, {"region": "south"}, {"size": 5}):
        refused(api.post("/cascades", json=[same | change]), 409)


@pytest.mark.parametrize("wrong", [{"size": 0}, {"region": ""}, {"context": {"a": [1]}}, {"context": {"": 1}}])
def test_a_wrong_value_is_refused_by_its_name(api, wrong):
    assert next(iter(wrong)) in refused(api.post("/cascades", json=[WEEK | wrong]), 422)
