"""Limits on queued jobs and on work in progress."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from reachcurve.api import admission, work
from reachcurve.service import queries
from reachcurve.service.jobs import sweep
from reachcurve.service.runner import run_job
from reachcurve.storage import jobs
from tests.support.api import TINY_JOB, ok, refused
from tests.support.servers import eventually

ONE_DATABASE = pytest.mark.parametrize("dialect", ["sqlite"])
SETS = {"sets": [["a"]], "t": 1}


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
    """POST /influence is a long query, and stands still until `release` is set."""
    real, running, release = queries.influence_batch, [], threading.Event()

    def batch(*arguments):
        running.append(True)
        release.wait(90)
        return real(*arguments)

    monkeypatch.setattr(queries, "influence_batch", batch)
    monkeypatch.setattr(queries, "batch_cost", lambda *_: work.SHORT_COST + 1)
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
