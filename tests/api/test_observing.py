"""Metrics, logs and request ids."""

import json
import logging

import pytest
from fastapi.testclient import TestClient

from reachcurve.logs import JsonLines
from reachcurve.service import browse, status
from tests.support.api import TINY_JOB, ok, refused
from tests.support.servers import eventually

ONE_DATABASE = pytest.mark.parametrize("dialect", ["sqlite"])


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO, "reachcurve")
    caplog.handler.setFormatter(JsonLines())
    return lambda message: [line for line in map(json.loads, caplog.text.splitlines()) if line["message"] == message]


def test_metrics_count_requests_and_what_is_stored(trained):
    assert trained.metric("reachcurve_oldest_queued_job_seconds") == 0
    trained.submit()
    for sources in ("a", "b", "nobody"):
        trained.get("/influence", params={"sources": sources})
    curves = {"method": "GET", "route": "/influence"}
    assert trained.metric("reachcurve_http_requests_total", **curves, status="200") == 2
    assert trained.metric("reachcurve_http_requests_total", **curves, status="422") == 1
    assert trained.metric("reachcurve_http_request_duration_seconds_count", **curves) == 3
    assert [trained.metric("reachcurve_jobs", state=state) for state in ("queued", "succeeded", "failed")] == [1, 1, 0]
    assert 0 < trained.metric("reachcurve_oldest_queued_job_seconds") < 600
    names = ("cascades", "datasets", "model_versions", "cached_models", "database_up", "http_requests_in_flight")
    assert [trained.metric(f"reachcurve_{name}") for name in names] == [20, 1, 1, 1, 1, 1]


@ONE_DATABASE
def test_callers_cannot_add_series(api):
    def series_after(word):
        for method, path in ((word, "/jobs"), ("GET", f"/{word}"), ("GET", f"/jobs/{word}?dataset={word}")):
            api.client.request(method, path)
        return {line.rpartition(" ")[0] for line in api.get("/metrics").text.splitlines() if line[0] != "#"}

    series_after("FIRST")
    assert series_after("SECOND") == series_after("THIRD")


@ONE_DATABASE
def test_a_request_id_follows_a_job_from_the_request_to_its_runner(api, logged):
    api.upload({"sources": ["a"], "events": [1]})
    response = api.post("/train", json=TINY_JOB, headers={"X-Request-ID": "trace-7"})
    api.run_jobs()
    assert response.headers["X-Request-ID"] == "trace-7"
    for message in ("job queued", "job started", "job finished"):
        assert [(line["request_id"], line["job_id"]) for line in logged(message)] == [
            ("trace-7", response.json()["id"])
        ]
    line = logged("request")[-1]
    assert [line[key] for key in ("request_id", "method", "route", "status")] == ["trace-7", "POST", "/train", 202]
    assert "job_id" not in line


@ONE_DATABASE
def test_every_answer_has_its_own_id_and_an_unusable_one_is_replaced(api, logged):
    given = [{}, {}, {"X-Request-ID": 'a "b"'}, {"X-Request-ID": "x" * 129}, {"Host": "other.example"}]
    ids = [api.get("/datasets", headers=headers).headers["X-Request-ID"] for headers in given]
    ok(api.get("/healthz"))
    assert [line["request_id"] for line in logged("request")] == ids
    assert (len(set(ids)), set(map(len, ids))) == (5, {16})


@ONE_DATABASE
def test_an_unexpected_error_names_its_id_and_is_counted(api, monkeypatch):
    monkeypatch.setattr(browse, "list_datasets", lambda *_: 1 / 0)
    response = TestClient(api.client.app, raise_server_exceptions=False).get("/datasets")
    assert refused(response, 500).endswith(f"under {response.headers['X-Request-ID']}")
    assert api.metric("reachcurve_http_requests_total", status="500") == 1


def test_metrics_follow_the_version_in_use_and_its_forecasts_of_later_cascades(trained, open_api, monkeypatch):
    def of_default(name, **labels):
        return api.metric(f"reachcurve_version_{name}", dataset="default", **labels)

    (api := open_api(api_keys="read:k")).client.headers["Authorization"] = "Bearer k"
    verdict = ok(api.get("/models/1"))["verdict"]
    assert (of_default("in_use"), of_default("verdict", verdict=verdict), of_default("verdict")) == (1, 1, 1)
    assert of_default("age_seconds") > 0
    assert of_default("predicted_over_observed") is None

    trained.upload([{"sources": ["a"], "events": [1, 1, 2, 2, 3, 3, 4, 4], "window": 10}] * 5)
    assert eventually(lambda: of_default("predicted_over_observed")) == pytest.approx(0.5, rel=0.03)
    assert of_default("scored_cascades") == 5
    trained.train(**TINY_JOB)
    assert (of_default("in_use"), of_default("predicted_over_observed")) == (2, None)

    trained.upload({"sources": ["a"], "events": [1]}, dataset="newer")
    trained.train("newer", **TINY_JOB)
    assert api.metric("reachcurve_version_in_use") == 3
    monkeypatch.setattr(status, "MAX_METRIC_DATASETS", 1)
    assert api.metric("reachcurve_version_in_use") == 2
