"""`wait` on a job."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import TINY_JOB, ok, refused
from tests.support.servers import eventually


@pytest.fixture
def job(api):
    api.upload({"sources": ["a"], "events": [1]})
    return api.submit(**TINY_JOB)


def test_more_requests_than_there_are_threads_or_connections_wait_for_the_end(api, job):
    crowd = 45
    with ThreadPoolExecutor(crowd) as pool:
        waiting = [pool.submit(api.get, f"/jobs/{job['id']}?wait=60") for _ in range(crowd)]
        eventually(lambda: api.metric("reachcurve_http_requests_in_flight") == crowd + 1)
        assert api.job(job)["state"] == "queued"
        assert not any(each.done() for each in waiting)
        api.run_jobs()
        assert {ok(each.result())["state"] for each in waiting} == {"succeeded"}
    assert api.influence(["a"], 1)["model_version"] == 1


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_a_wait_ends_with_its_time_a_cancellation_or_a_deletion(api, job):
    address = f"/jobs/{job['id']}"
    assert ok(api.get(address, params={"wait": 0.01}))["state"] == "queued"
    for wrong in (61, -1, "nan"):
        assert "wait is" in refused(api.get(address, params={"wait": wrong}), 422)
    refused(api.get(address, params={"wait": 60, "dataset": "other"}), 404)

    def waited(job, act):
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(api.get, f"/jobs/{job['id']}?wait=60")
            eventually(lambda: api.metric("reachcurve_http_requests_in_flight") == 2)
            act()
        return waiting.result()

    assert ok(waited(job, lambda: api.post(f"{address}/cancel")))["state"] == "cancelled"
    refused(waited(api.submit(), lambda: api.delete("/datasets/default")), 404)
