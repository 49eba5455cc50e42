"""Appending to a running cascade, under retries and races."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from reachcurve.storage import cascades, datasets
from tests.api.test_upload import content
from tests.support.api import codes, ok, refused

RUNNING = {"id": "a/b", "sources": ["mail"], "events": [1, 2], "window": 2, "amounts": {"mail": 5}}

on_one_database = pytest.mark.parametrize("dialect", ["sqlite"])


def append(api, key=None, params=None, **addition):
    headers = {"Idempotency-Key": key} if key else {}
    return api.post("/cascades/a%2Fb/events", json=addition, params=params, headers=headers)


def outcome(response):
    return [ok(response)[name] for name in ("added", "duplicates", "events", "window")]


def test_a_version_keeps_what_it_was_trained_on_and_the_cascade_is_not_new(api, database):
    api.upload(RUNNING, time_unit="days")
    api.train()
    assert outcome(append(api, events=[72, 12], window=96, time_unit="hours", reached=["p", None])) == [2, 0, 4, 4]
    longer = {**RUNNING, "events": [0.5, 1, 2, 3], "window": 4, "reached": [None, None, None, "p"]}
    assert (content(api.stored()), content(api.stored(model=1))) == ([longer], [RUNNING])
    assert api.upload(longer)["duplicates"] == 1
    api.upload({"id": "new", "sources": ["mail"], "events": []})
    with database.read() as connection:
        dataset = datasets.find(connection, "default")
        assert cascades.new_between(connection, dataset.id, 1, 3) == [
            *cascades.find(connection, dataset.id, "new").serials
        ]
    assert (dataset.arrivals, dataset.cascades, dataset.events, dataset.named_events) == (2, 2, 4, 1)


@on_one_database
def test_a_retry_adds_nothing_with_a_key_or_without(api):
    api.upload(RUNNING)
    assert outcome(append(api, events=[3, 3], window=3)) == [2, 0, 4, 3]
    assert outcome(append(api, window=5)) == [0, 0, 4, 5]
    revision = ok(api.get("/datasets/default"))["revision"]
    late = append(api, events=[3, 3], window=3)
    assert (outcome(late), codes(late.json())) == ([0, 2, 4, 5], ["taken_for_repeat"])
    assert ok(api.get("/datasets/default"))["revision"] == revision
    assert outcome(append(api, "k", events=[3])) == outcome(append(api, "k", events=[3])) == [1, 0, 5, 5]
    assert "another upload" in refused(append(api, "k", events=[4]), 422)
    assert api.stored()[0]["events"] == [1, 2, 3, 3, 3]


def test_racing_appends_each_land_once(open_api):
    apis = [open_api(), open_api()]
    apis[0].upload(RUNNING)
    keyed = [{"key": f"k{n}", "events": [2], "window": 2 + n} for n in range(4)]
    keyless = [{"events": [3 + n], "window": 3 + n} for n in range(4)]
    with ThreadPoolExecutor(8) as pool:
        sent = [pool.submit(append, api, **addition) for addition in keyed + keyless for api in apis]
    assert {response.result().status_code for response in sent} == {200}
    assert content(apis[0].stored()) == [{**RUNNING, "events": [1, 2, 2, 2, 2, 2, 3, 4, 5, 6], "window": 6}]
    assert ok(apis[0].get("/datasets/default"))["events"] == 10


@on_one_database
def test_counts_take_only_later_periods(api):
    api.upload({**RUNNING, "events": [], "start": "2025-03-01"}, time_unit="days")
    assert outcome(append(api, events=[1, 2], counts=[10, 0.5], values=[7, 8])) == [10.5, 0, 10.5, 2]
    more = {"events": [2, "2025-03-04"], "counts": [0.5, 3], "values": [8, 9]}
    assert outcome(append(api, "k", {"observed_until": "2025-03-05"}, **more)) == [3, 0.5, 13.5, 4]
    for addition, cause in [
        ({"events": [3], "counts": [4], "values": [9]}, "Only later periods"),
        ({"events": [2.5], "counts": [1], "values": [1]}, "Only later periods"),
        ({"events": [4], "values": [1]}, "stored with `counts`"),
        ({"events": [4], "counts": [1]}, "stored with `values`"),
    ]:
        assert cause in refused(append(api, **addition), 409)
    assert [api.stored()[0][name] for name in ("events", "counts", "values")] == [[1, 2, 3], [10, 0.5, 3], [7, 8, 9]]


@on_one_database
def test_a_person_counts_once_and_their_later_value_needs_a_key(api):
    api.upload({**RUNNING, "reached": ["p", "q"], "values": [10, 20]})
    again = {"events": [2], "reached": ["p"], "values": [5]}
    assert "Idempotency-Key" in refused(append(api, **again), 409)
    for _ in range(2):
        answer = append(api, "k", **again)
        assert (outcome(answer), codes(answer.json())) == ([0, 0, 2, 2], ["repeated_responses"])
    assert api.stored()[0]["values"] == [15, 20]


@on_one_database
def test_a_bad_addition_changes_nothing(api):
    api.upload({**RUNNING, "id": "other"})
    assert "no cascade 'a/b'" in refused(append(api, events=[1]), 404)
    api.upload(RUNNING)
    assert "at 3 is past the window of 2" in refused(append(api, events=[3]), 422)
    assert "has no `values`" in refused(append(api, events=[1], values=[1]), 409)
    assert "2 ids for 1 events" in refused(append(api, events=[1], reached=["p", "q"]), 422)
    assert "unknown field 'sources'" in refused(append(api, sources=["x"]), 422)
    assert content(api.stored())[1] == RUNNING
