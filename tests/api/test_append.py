"""Appending to a running cascade, under retries and races."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select

from reachcurve.storage import cascades, datasets, tables
from tests.api.test_upload import content
from tests.support.api import TINY_JOB, codes, ok, refused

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
        ({"events": [4], "values": [1]}, "stored with counts"),
        ({"events": [4], "counts": [1]}, "stored with values"),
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
    assert "has no values" in refused(append(api, events=[1], values=[1]), 409)
    assert "2 ids for 1 events" in refused(append(api, events=[1], reached=["p", "q"]), 422)
    assert "unknown field 'sources'" in refused(append(api, sources=["x"]), 422)
    assert content(api.stored())[1] == RUNNING


DAYS = {"id": "a/b", "sources": ["mail"], "events": [1, 2], "counts": [5, 3], "period_amounts": {"mail": [10, 20]}}


@on_one_database
def test_appended_days_carry_their_spend_once(api):
    api.upload(DAYS, time_unit="days")
    for _ in range(2):
        ok(append(api, events=[2, 3], counts=[3, 4], period_amounts={"mail": [20, 0.1], "radio": [0, 7]}))
    for _ in range(2):
        ok(append(api, events=[4], counts=[1], amounts={"mail": 0.2}))
    (stored,) = api.stored()
    assert (stored["amounts"], stored["delays"]) == ({"mail": 30.3, "radio": 7}, {"radio": 2})
    assert stored["period_amounts"] == {"mail": [10, 20, 0.1, 0.2], "radio": [0, 0, 7, 0]}
    assert "may be stored already" in refused(append(api, events=[4, 5], counts=[1, 1], amounts={"mail": 9}), 409)


@on_one_database
def test_a_day_that_skips_one_is_refused_unless_it_names_the_state_that_it_extends(api):
    api.upload(DAYS, time_unit="days")
    assert "pass after=2 if" in refused(append(api, events=[4], counts=[9]), 409)
    assert outcome(append(api, events=[4], counts=[9], after=2)) == [9, 0, 17, None]


def test_of_two_appends_to_one_state_only_the_first_is_stored(open_api):
    apis = [open_api(), open_api()]
    apis[0].upload(RUNNING, time_unit="days")
    with ThreadPoolExecutor(2) as pool:
        sent = [pool.submit(append, api, f"k{n}", events=[3], window=3, after=2) for n, api in enumerate(apis)]
    first, second = sorted((response.result() for response in sent), key=lambda response: response.status_code)
    assert (outcome(first), ok(second, 409)["arguments"]) == ([1, 0, 3, 3], {"stored_until": 3})
    retry = append(apis[0], first.request.headers["Idempotency-Key"], events=[3], window=3, after=2)
    assert outcome(retry) == outcome(first)


def test_storage_grows_with_what_was_added_and_every_version_keeps_its_state(api, database):
    def add(step):
        names = [f"p{step}-{n}" for n in range(10)]
        ok(append(api, events=[step + n // 5 / 2 for n in range(10)], reached=names, values=list(range(10))))

    api.upload({"id": "a/b", "sources": ["mail"], "events": []}, time_unit="days")
    states = []
    for step in range(40):
        add(step)
        if step in (9, 19):
            api.train(**TINY_JOB)
            states.append(api.stored())
    with database.read() as connection:
        assert connection.scalar(select(func.sum(func.length(tables.cascades.c.events)))) < 2 * 8 * 400
    assert [api.stored(model=version) for version in (1, 2)] == states

    ok(api.post("/erase", json={"responders": ["p3-4", "p15-0"]}))
    for (state,) in states:
        rows = zip(state["events"], state["reached"], state["values"], strict=True)
        rows = sorted((time, "" if name in ("p3-4", "p15-0") else name, value) for time, name, value in rows)
        state["reached"], state["values"] = [name or None for _, name, _ in rows], [value for *_, value in rows]
    assert [api.stored(model=version) for version in (1, 2)] == states
    assert ok(api.post("/prune"))["deleted_cascades"] == 38
    add(40)
    assert [api.stored(model=version) for version in (1, 2)] == states
