"""A cascade's context, region and size are kept by every way in and out."""

import pytest

from reachcurve.limits import MAX_CATEGORIES
from tests.support.api import codes, ok, refused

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


def test_a_merge_and_an_append_keep_what_they_do_not_name(api):
    api.upload(WEEK, time_unit="days")
    restated = {name: value for name, value in WEEK.items() if name not in OWN} | {"context": {"price": 5}}
    api.upload(restated, on_conflict="merge")
    ok(api.post("/cascades/w1/events", json={"events": [14], "counts": [9], "window": 14}))
    assert own_fields(api) == {"context": WEEK["context"] | {"price": 5}, "region": WEEK["region"], "size": 120_000}
    assert "context_fell" in codes(api.upload(restated, on_conflict="replace"))


def test_the_limits_hold_for_a_whole_data_set(api):
    def topics(numbers):
        return [PLAIN | {"id": str(n), "context": {"topic": f"t{n}"}} for n in numbers]

    api.upload(topics(range(MAX_CATEGORIES)))
    assert "would have more than 200" in refused(api.post("/cascades", json=topics([-1])), 422)
    api.delete("/cascades/0")
    assert api.upload(topics([-1]))["total"] == MAX_CATEGORIES


def test_a_table_that_was_stored_without_its_context_stays_a_duplicate(api):
    def send(**params):
        table = "week,tv_spend,price,orders\n2025-03-03,9,4.5,7\n2025-03-10,8,5,6\n"
        return ok(api.post("/cascades", content=table, params=params, headers={"Content-Type": "text/csv"}), 201)

    send(
        count_column="orders", amount_columns="tv_spend", cascade_period="week", time_column="week", context_columns=""
    )
    assert send()["duplicates"] == 2
    assert send(context_columns="price", on_conflict="merge")["replaced"] == 2
    assert [cascade["context"] for cascade in api.stored()] == [{"price": 4.5}, {"price": 5}]


def test_forecasts_and_accuracy_use_a_campaigns_circumstances(api):
    def mailing(n):
        size, sale, region = 1000 * (1 + n % 3), n % 2 == 1, "ns"[n // 2 % 2]
        count = size / 20 * (1 + sale) * (1 + 2 * (region == "n")) + n % 5
        own = {"size": size, "context": {"sale": sale}, "region": region}
        return {"id": str(n), "sources": ["mail"], "events": [7], "counts": [count], "window": 7, **own}

    api.upload([mailing(n) for n in range(24)], time_unit="days")
    api.train()
    asked = {"sources": "mail", "t": 7, "context": "sale:true", "region": "n", "size": 5000}
    assert ok(api.get("/forecast", params=asked))["expected"] == pytest.approx([1500], rel=0.03)
    assert ok(api.get("/cascades/2/forecast"))["so_far"]["expected"] == pytest.approx(152, rel=0.03)
    api.upload([mailing(n) for n in range(24, 36)])
    assert ok(api.get("/models/1/accuracy"))["score"]["absolute_error"] < 5
