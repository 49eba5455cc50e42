"""Limits on queued jobs and on work in progress."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest

from reachcurve.api import admission
from reachcurve.model.model import Model
from reachcurve.service import queries
from reachcurve.service.jobs import sweep
from reachcurve.service.runner import run_job
from reachcurve.storage import datasets, jobs
from tests.support.api import TINY_JOB, ok, refused
from tests.support.servers import eventually

ONE_DATABASE = pytest.mark.parametrize("dialect", ["sqlite"])
SETS = {"sets": [["b"]], "t": 1}


def test_callers_at_once_cannot_overfill_the_queue(open_api):
    api = open_api(max_queued_jobs=3)
    for name in "ab":
        api.upload({"sources": ["a"], "events": [1]}, dataset=name)
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda name: api.post(f"/train?dataset={name}", json=TINY_JOB), "ab" * 6))
    answers.sort(key=lambda answer: answer.status_code)
    assert [answer.status_code for answer in answers] == [202] * 3 + [429] * 9
    assert "REACHCURVE_MAX_QUEUED_JOBS" in refused(answers[-1], 429)
    assert answers[-1].headers["Retry-After"]
    ok(api.post(f"/jobs/{answers[0].json()['id']}/cancel"))
    api.submit("a")


def test_handing_a_job_back_uses_up_no_attempt(api, database, settings):
    api.upload({"sources": ["a"], "events": [1]})
    job = api.submit(**TINY_JOB)
    for _ in range(settings.max_attempts):
        run_job(database, settings, job["id"], shutting_down=lambda: True)
    with database.write() as connection:
        jobs.claim(connection, job["id"], timedelta(0))
    assert sweep(database, settings) == [job["id"]]
    assert (api.wait(job)["state"], api.metric("reachcurve_lost_attempts")) == ("succeeded", 1)


@pytest.fixture
def held(monkeypatch):
    """The curve of b at t = 1 is a long query, and stands still until `release` is set."""
    real, running, release = Model.influence, [], threading.Event()

    def influence(model, sources, t=None, *arguments, **keywords):
        if list(sources) == ["b"] and np.array_equal(t, [1]):
            running.append(True)
            release.wait(90)
        return real(model, sources, t, *arguments, **keywords)

    monkeypatch.setattr(Model, "influence", influence)
    monkeypatch.setattr(Model, "work", lambda _, sources, times: 10**9 if times and sources != ["a"] else 1)
    return running, release


@ONE_DATABASE
def test_costly_queries_take_turns_and_the_rest_are_refused_while_cheap_ones_go_on(trained, open_api, held):
    api, (running, release) = open_api(max_running_queries=2, max_waiting_queries=1), held
    with ThreadPoolExecutor(3) as pool:
        admitted = [pool.submit(api.post, "/influence", json=SETS) for _ in range(3)]
        try:
            eventually(lambda: len(running) >= 2 and api.metric("reachcurve_http_requests_in_flight") == 4)
            assert "busy with queries" in refused(api.post("/influence", json=SETS), 429)
            assert "busy with queries" in refused(api.get(f"/influence?sources=a&t={'1,' * 2000}1"), 429)
            assert ok(api.get("/seeds?k=1"))["seeds"][0]["source"] == "a"
            assert (api.influence(["a"], 1)["model_version"], len(running)) == (1, 2)
        finally:
            release.set()
    assert [answer.result().status_code for answer in admitted] == [200] * 3
    for _ in range(4):  # errors give their turn back too
        refused(api.post("/influence", json={"sets": [["z"]]}), 422)
    ok(api.post("/influence", json=SETS))


@ONE_DATABASE
def test_a_query_does_not_wait_for_ever(trained, open_api, held, monkeypatch):
    monkeypatch.setattr(admission, "QUERY_WAIT_SECONDS", 0.05)
    api, (running, release) = open_api(max_running_queries=1, max_waiting_queries=1), held
    with ThreadPoolExecutor(1) as pool:
        pool.submit(api.post, "/influence", json=SETS)
        eventually(lambda: running)
        answer = api.post("/influence", json=SETS)
        release.set()
    refused(answer, 429)
    ok(api.post("/influence", json=SETS))


@ONE_DATABASE
def test_the_cost_decides_where_a_query_runs_and_not_its_route(trained, monkeypatch):
    trained.influence(["a"], 1)  # which loads the model
    real, places = queries.origin, []

    def origin(served):
        places.append("in turn" if admission.admitted.get() else "at once")
        return real(served)

    monkeypatch.setattr(queries, "origin", origin)
    ok(trained.post("/influence", json=SETS))
    ok(trained.get("/influence?sources=a"))
    ok(trained.post("/influence", json={"sets": [["a"]] * 100}))
    monkeypatch.setattr(Model, "work", lambda *_: 10**9)  # as for sources with many named responders
    ok(trained.get("/influence?sources=a"))
    assert places == ["at once", "at once", "in turn", "in turn"]


def test_writes_that_wait_for_a_lock_leave_room_for_reads(trained, database, dialect):
    crowd = 45  # more than the API has threads or connections
    trained.upload({"sources": ["a"], "events": [1]}, dataset="other")
    with ThreadPoolExecutor(2 * crowd) as pool:
        with database.write() as connection:
            datasets.find(connection, "default", lock=True)
            promotions = [pool.submit(trained.post, "/models/1/promote") for _ in range(crowd)]
            uploads = [pool.submit(trained.upload, {"sources": ["a"], "events": [1]}) for _ in range(20)]
            eventually(lambda: trained.metric("reachcurve_http_requests_in_flight") == crowd + len(uploads) + 1)
            ok(trained.post("/costs", content="a,5", headers={"Content-Type": "text/csv"}))
            for path in ("/readyz", "/models", "/influence?sources=a", "/cascades"):
                ok(trained.get(path))
            if dialect == "postgresql":  # SQLite has one writer for all data sets
                trained.submit("other", **TINY_JOB)
            assert not any(promotion.done() for promotion in promotions)
        assert {promotion.result().status_code for promotion in promotions} == {200}
        assert max(upload.result()["total"] for upload in uploads) == 40


@ONE_DATABASE
def test_a_batch_that_is_streamed_is_the_same_json(trained):
    asked = {"sets": [["a"], [], ["a", "b"]], "t": [1, 2]}
    whole = trained.post("/influence", json=asked)
    streamed = trained.post("/influence", json=asked | {"sets": asked["sets"] * 500})  # several pieces
    assert ("Content-Length" in whole.headers, "Content-Length" in streamed.headers) == (True, False)
    assert ok(streamed) == ok(whole) | {"results": ok(whole)["results"] * 500}
    assert ok(trained.post("/influence", json={"sets": []}))["results"] == []


def test_a_holdout_by_date_is_refused_at_once_unless_starts_differ(api):
    def refusal():
        answer = api.post("/train", json={"holdout": "date"})
        assert answer.json()["field"] == "holdout"
        return refused(answer, 422)

    api.upload({"id": "one", "sources": ["a"], "events": [1], "start": "2025-03-01"})
    assert "one start" in refusal()
    api.upload({"id": "two", "sources": ["a"], "events": [1]})
    assert "1 cascade(s) have no start" in refusal()
    api.upload({"id": "two", "sources": ["a"], "events": [1], "start": "2025-03-02"}, on_conflict="replace")
    api.submit(holdout="date")


@ONE_DATABASE
def test_a_model_that_another_process_deleted_leaves_memory(trained, open_api):
    other = open_api()
    trained.train(**TINY_JOB)
    for version in (1, 2):
        other.influence(["a"], 1, model=version)
    trained.delete("/models/1")
    other.client.app.state.services.registry.drop_deleted()
    assert other.metric("reachcurve_cached_models") == 1
