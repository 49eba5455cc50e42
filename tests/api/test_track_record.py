"""Backtests as jobs, and the accuracy of a version."""

import csv
import io

import pytest

from reachcurve import backtest
from reachcurve.service import accuracy, backtests, jobs
from tests.support.api import codes, ok, refused
from tests.track_record.support import QUICK, as_json, daily, day

SETTINGS = {"method": QUICK.method, "max_iterations": QUICK.max_iterations}
on_sqlite = pytest.mark.parametrize("dialect", ["sqlite"])


@pytest.fixture
def dated(api):
    api.upload(as_json(daily(12)), time_unit="days")
    return api


def submit(api, **settings):
    return ok(api.post("/backtest", json=SETTINGS | {"cuts": 1} | settings), 202)


def replayed(api, **settings):
    job = api.wait(submit(api, **settings))
    assert job["state"] == "succeeded", job
    return job, ok(api.get(f"/backtest/{job['id']}"))


def table(api, path, **params):
    response = api.get(path, params={"format": "csv", **params})
    assert response.headers["content-type"].startswith("text/csv"), response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_backtest_is_a_job_that_makes_no_version_and_is_listed_apart(dated):
    assert "POST /backtest" in refused(dated.get("/backtest"), 404)
    response = dated.post("/backtest", json=SETTINGS | {"cuts": ["2025-01-09", "2025-01-07T01:00+01:00"], "top": 0.5})
    job = ok(response, 202)
    assert (response.headers["location"], job["kind"]) == (f"/jobs/{job['id']}", "backtest")
    assert "queued" in refused(dated.get(f"/backtest/{job['id']}"), 409)
    dated.upload(as_json(daily(3, first=20)))
    job, result = dated.wait(job), ok(dated.get(f"/backtest/{job['id']}"))
    same = backtest(daily(12), QUICK, time_unit="days", cuts=[day(6), day(8)], top=0.5)
    assert result["score"]["deviance"] == job["backtest"]["deviance"] == same.score.deviance
    assert result["score"]["picks"]["promised"] == same.score.picks.promised
    assert (job["state"], job["progress"], job["model_version"], dated.versions()) == ("succeeded", 1, None, [])
    assert codes(job) == codes(result) != []
    assert (result["settings"]["top"], result["settings"]["method"], result["time_unit"]) == (0.5, "segments", "days")
    assert ok(dated.get("/backtest")) == result
    assert (ok(dated.get("/jobs"))["jobs"], ok(dated.get("/jobs?kind=backtest"))["jobs"]) == ([], [job])
    assert "not a backtest" in refused(dated.get(f"/backtest/{dated.submit()['id']}"), 404)


@on_sqlite
def test_each_table_holds_the_figures_of_the_json_and_keeps_ids_as_text(dated):
    dated.upload({"id": "=1+1", "sources": ["@a"], "events": [1] * 90, "window": 10, "start": "2025-01-20"})
    _, result = replayed(dated)
    whole, cut = table(dated, "/backtest")
    assert (whole["cut"], cut["cut"], cut["trained_on"]) == ("all", day(6).isoformat(), "6")
    assert float(whole["deviance"]) == result["score"]["deviance"]
    for rival in result["score"]["rivals"]:
        assert float(whole[f"{rival['name']}_absolute_error"]) == rival["absolute_error"]
    assert ("few_forecasts" in whole["warnings"], cut["warnings"]) == (True, "")
    worst = table(dated, "/backtest", table="misses")[0]
    assert (worst["cascade"], worst["sources"], worst["observed"]) == ("'=1+1", "'@a", "90.0")
    assert len(table(dated, "/backtest", table="forecasts")) == 7
    assert float(table(dated, "/backtest", table="picks")[0]["promised"]) == result["score"]["picks"]["promised"]
    assert "format=csv" in refused(dated.get("/backtest?table=picks"), 422)


def test_what_cannot_be_replayed_is_refused_at_submission(dated):
    for body in (
        {"cuts": 51},
        {"cuts": []},
        {"cuts": ["2025-01-05"] * 51},
        {"cuts": ["soon"]},
        {"cuts": ["2025-01-01"]},
        {"cuts": ["2026-01-01"]},
        {"observed_until": "2025-01-02"},
        {"top": 2},
        {"half_life": "soon"},
        {"promote": True},
    ):
        assert ok(dated.post("/backtest", json=body), 422)["field"] == next(iter(body))
    dated.upload([{"sources": ["a"], "events": [1]}] * 9, dataset="undated")
    assert ok(dated.post("/backtest?dataset=undated"), 422)["code"] == "needs_dates"
    assert ok(dated.get("/jobs?kind=backtest"))["jobs"] == []


@on_sqlite
def test_a_backtest_that_is_cancelled_while_it_runs_stores_nothing(dated, monkeypatch):
    job, run = submit(dated), backtests.run

    def cancel_at_the_end(*arguments):
        result = run(*arguments)
        ok(dated.post(f"/jobs/{job['id']}/cancel"))
        return result

    monkeypatch.setattr(backtests, "run", cancel_at_the_end)
    assert dated.wait(job)["backtest"]["deviance"] is None
    assert "cancelled" in refused(dated.get(f"/backtest/{job['id']}"), 409)


@on_sqlite
def test_a_backtest_does_not_put_off_retraining(dated, database, settings):
    dated.train(**SETTINGS)
    dated.upload(as_json(daily(20, first=12)))
    submit(dated)
    assert len(jobs.sweep(database, settings.model_copy(update={"retrain_every": 20}))) == 1


def test_erasure_reaches_results_even_after_pruning_and_tells_cascades_from_sources(dated):
    dated.upload({"id": "b", "sources": ["ann"], "events": [1], "window": 10, "start": "2025-01-20"})
    _, before = replayed(dated)
    assert dated.delete("/cascades/b").is_success
    ok(dated.post("/prune", json={}))
    erased = ok(dated.post("/erase", json={"cascades": ["b"], "responders": ["ann", "c7"]}))
    assert (erased["erased_cascades"], erased["erased_responders"], erased["not_found"]) == (1, 1, ["c7"])
    response = dated.get("/backtest")
    assert '"ann"' not in response.text
    assert '"cascade":"b"' not in response.text
    assert ok(response)["forecasts"][:-1] == before["forecasts"][:-1]
    assert ok(response)["score"]["deviance"] == before["score"]["deviance"]


def test_a_version_is_scored_on_new_ids_as_they_stand_now(dated, monkeypatch):
    dated.train(**SETTINGS)
    assert codes(ok(dated.get("/models/1/accuracy"))) == ["nothing_to_score"]
    assert "nothing_to_score" in table(dated, "/models/1/accuracy")[0]["warnings"]
    dated.upload([{"id": id, "sources": ["a"], "events": [1, 2], "window": 3} for id in ("new", "gone", "newer")])
    for id in ("c11", "new"):
        ok(dated.post(f"/cascades/{id}/events", json={"events": [11], "window": 12}))
    dated.delete("/cascades/gone")
    found = ok(dated.get("/models/1/accuracy"))
    scored = [(each["cascade"], each["t"], each["observed"]) for each in found["forecasts"]]
    assert scored == [("newer", 3, 2), ("new", 12, 3)]
    assert found["score"]["predicted"] == pytest.approx(sum(dated.influence(["a"], "3,12")["influence"]))
    assert (found["model_version"], len(found["score"]["rivals"])) == (1, 3)
    (row,) = table(dated, "/models/1/accuracy")
    assert (float(row["deviance"]), row["model_version"]) == (found["score"]["deviance"], "1")
    monkeypatch.setattr(accuracy, "MAX_SCORED", 1)
    monkeypatch.setattr(accuracy, "MAX_RIVAL_CASCADES", 11)
    limited = ok(dated.get("/models/1/accuracy"))
    assert (limited["score"]["observed"], limited["score"]["rivals"]) == (3, [])
    assert codes(limited)[-2:] == ["latest_scored", "no_rivals_trained"]
    refused(dated.get("/models/2/accuracy"), 404)
