"""Retraining: when a job is queued, what it is judged on, and what is then served."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from sqlalchemy import update

from reachcurve import Cascade, Learner
from reachcurve.service import jobs, retraining
from reachcurve.service.runner import run_job
from reachcurve.storage import tables
from reachcurve.track_record.comparison import compare
from tests.support.api import ok, refused

EVERY = 20


def batch(name, size, count=EVERY, source="a"):
    return [{"id": f"{name}{n}", "sources": [source], "events": np.linspace(1, 9, size).tolist()} for n in range(count)]


@pytest.fixture
def sweep(database, settings):
    return lambda **changes: jobs.sweep(database, settings.model_copy(update={"retrain_every": EVERY, **changes}))


@pytest.fixture
def served(api):
    api.upload(batch("old", 4))
    api.train(method="segments", population=1000)
    return api


@pytest.fixture
def finish(api, database, settings):
    def run(id):
        run_job(database, settings, id)
        job = api.job({"id": id})
        assert job["state"] == "succeeded", job
        return job["retraining"]

    return run


def serving(api):
    return api.influence(["a"], 9)["model_version"]


def test_a_model_that_foretells_the_new_cascades_better_is_promoted(served, sweep, finish):
    served.upload(batch("new", 12, EVERY - 1))
    served.upload(batch("old", 4) + batch("old", 5, 1), on_conflict="replace")
    assert sweep() == []
    served.upload({"sources": ["a"], "events": [*np.linspace(1, 9, 12), 50]})
    assert sweep(retrain_every=None) == []
    (id,) = sweep()
    assert served.job({"id": id})["retraining"]["outcome"] is None
    result = finish(id)
    assert (result["outcome"], result["against_version"], result["held_out_cascades"]) == ("promoted", 1, EVERY // 2)
    assert result["error"] < 0.8 * result["against_error"]
    assert result["deviance"] < 0.8 * result["against_deviance"]
    model = ok(served.get("/models/2"))
    assert (model["data"]["cascades"], model["horizon"], model["settings"]["population"]) == (2 * EVERY, 9, 1000)
    assert (serving(served), sweep()) == (2, [])
    assert served.job({"id": ok(served.get("/models/1"))["job_id"]})["retraining"] is None


def test_a_worse_model_is_stored_but_not_served(served, sweep, finish):
    served.upload(batch("old", 40) + batch("new", 4), on_conflict="replace")
    result = finish(*sweep())
    assert result["outcome"] == "worse"
    assert result["error"] > 10 * result["against_error"]
    assert (serving(served), served.versions(), sweep()) == (1, [2, 1], [])
    served.upload(batch("newer", 4))
    assert finish(*sweep())["held_out_cascades"] == EVERY


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_deviance_decides_where_the_squared_error_disagrees(served, sweep, finish):
    """Some responses more or less matter little to a large source, and much to a small one."""
    served.upload(batch("large", 400, source="b"))
    served.train(method="segments")
    served.upload(batch("large", 380, source="b") + batch("old", 10), on_conflict="replace")
    served.upload(batch("new", 10, EVERY // 2) + batch("new large", 400, EVERY // 2, source="b"))
    result = finish(*sweep())
    assert result["error"] > result["against_error"]
    assert result["deviance"] < result["against_deviance"]
    assert (result["outcome"], serving(served)) == ("promoted", 3)


def test_a_timeline_is_judged_on_its_latest_periods(api, sweep, finish):
    def weeks(first, end, source="a"):
        for n in range(first, end):
            spend, start = 100 + 40 * (n * 7 % 5), datetime(2024, 1, 1) + timedelta(weeks=n)
            count = (300 if n < 30 else 500) + 10 * spend**0.5 + n % 3
            week = {"events": [7], "counts": [count], "window": 7, "start": start.isoformat()}
            yield {"id": str(n), "sources": [source], "amounts": {source: spend}, **week}

    api.upload(list(weeks(0, 30)), time_unit="days")
    test = {"source": "a", "start": "2024-02-05", "end": "2024-02-12", "lift": 100, "standard_error": 20}
    api.train(experiments=[test], timeline=True)
    ok(api.post("/erase", json={"responders": ["a"]}))  # which gives the source another id, in its test too
    (renamed,) = api.stored()[0]["sources"]
    api.upload(list(weeks(30, 30 + EVERY, renamed))[::-1])
    record = ok(api.get("/models/1/accuracy"))
    assert (record["timeline"], record["score"]["rivals"][0]["name"]) == (True, "last_quarter")
    result = finish(*sweep())
    assert (result["outcome"], result["held_out_cascades"]) == ("promoted", EVERY // 2)
    assert result["error"] < 50 < 150 < result["against_error"]
    kept = ok(api.get("/models/2"))["settings"]
    assert (kept["timeline"], kept["experiments"]) == (True, [test | {"source": renamed, "region": None}])


def test_neither_fit_has_seen_the_cascades_that_judge_them(served, sweep, finish, monkeypatch):
    served.upload(batch("old", 5, source="edited"), on_conflict="replace")
    served.upload([{"sources": [f"new{n}"], "events": [1]} for n in range(EVERY)])
    judged = []

    def spy(models, cascades, horizon, *others):
        judged.extend(source for cascade in cascades for source in cascade.sources)
        assert [(set(judged) & set(model.source_ids), model.horizon) for model in models] == [(set(), horizon)] * 2
        assert models[0].report.data.cascades == 2 * EVERY - len(cascades)
        return compare(models, cascades, horizon, *others)

    monkeypatch.setattr(retraining, "compare", spy)
    finish(*sweep())
    assert [source[:3] for source in judged] == ["new"] * (EVERY // 2)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_promotion_by_hand_meanwhile_stands(served, sweep, finish, deleted):
    served.train(promote=False)
    served.upload(batch("new", 12))
    (id,) = sweep()
    ok(served.post("/models/2/promote"))
    if deleted:
        assert served.delete("/models/1").status_code == 204
    assert (finish(id)["outcome"], serving(served)) == ("superseded", 2)


def test_nothing_is_promoted_without_enough_to_judge_by(served, sweep, finish):
    served.upload(batch("new", 12))
    served.delete("/cascades/new0")
    assert (finish(*sweep())["outcome"], serving(served)) == ("too_few_cascades", 1)


def test_many_processes_queue_one_job_and_no_other_until_it_ends(served, sweep):
    served.upload(batch("never trained", 4), dataset="other")
    served.upload(batch("new", 12))
    assert sweep(max_queued_jobs=0) == []
    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        (id,) = [id for found in pool.map(lambda _: (together.wait(), sweep())[1], range(6)) for id in found]
    served.upload(batch("newer", 12))
    assert sweep() == []
    ok(served.post(f"/jobs/{id}/cancel"))
    (id,) = sweep()
    ok(served.post(f"/jobs/{id}/cancel"))
    assert sweep() == []


def test_a_data_sets_own_rule_outranks_the_servers(served, sweep, open_api):
    api = open_api(retrain_every=EVERY)
    served.upload(batch("new", 12, EVERY + 5))
    assert ok(api.put("/retraining", json={}))["own"]
    assert sweep() == []
    rule = ok(api.put("/retraining", json={"after_cascades": EVERY + 6}))
    assert (rule["new_cascades"], rule["changed"], rule["next_at"], sweep()) == (EVERY + 5, True, None, [])
    assert ok(served.get("/retraining")) == rule
    served.upload(batch("newer", 12, 1))
    assert len(sweep(retrain_every=None)) == 1
    assert api.delete("/retraining").status_code == 204
    rule = ok(api.get("/retraining"))
    assert (rule["own"], rule["after_cascades"], rule["new_cascades"], rule["changed"]) == (False, EVERY, 0, False)


def test_the_clock_retrains_only_data_that_has_changed(served, sweep, finish, database):
    def last_trained(**ago):
        with database.write() as connection:
            connection.execute(update(tables.jobs).values(created_at=(moment := datetime.now(UTC) - timedelta(**ago))))
        return moment

    ok(served.put("/retraining", json={"every": "1d"}))
    last_trained(days=2)
    assert sweep() == []
    served.upload(batch("old", 5, 1), on_conflict="replace")
    moment = last_trained(hours=23)
    assert (sweep(), datetime.fromisoformat(ok(served.get("/retraining"))["next_at"])) == ([], moment + timedelta(1))
    last_trained(hours=25)
    assert (finish(*sweep())["outcome"], serving(served)) == ("too_few_cascades", 1)
    last_trained(hours=25)
    assert sweep() == []


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_an_untested_version_is_promoted_if_the_rule_says_so_and_it_is_sound(served, sweep, finish):
    ok(served.put("/retraining", json={"after_cascades": 1, "promote_untested": True}))
    served.upload(batch("new", 4, 1))
    assert (finish(*sweep())["outcome"], serving(served)) == ("promoted", 2)
    served.upload(batch("old", 0) + batch("new", 0, 2), on_conflict="replace")
    assert (finish(*sweep())["outcome"], serving(served)) == ("worse", 2)


def test_a_rule_is_checked_and_goes_with_its_data_set(api):
    refused(api.put("/retraining", json={"every": "7d"}), 404)
    api.upload(batch("old", 4))
    for every in ["7", "", "0s", "1 month", "1e999d", "11y"]:
        assert "with its unit" in refused(api.put("/retraining", json={"every": every}), 422)
    assert "fewer than 20" in refused(api.put("/retraining", json={"after_cascades": 5}), 422)
    rule = ok(api.put("/retraining", json={"every": "7d"}))
    assert (rule["promoted_version"], rule["next_at"], rule["new_cascades"]) == (None, None, EVERY)
    api.delete("/datasets/default")
    api.upload(batch("old", 4))
    assert ok(api.get("/retraining"))["every"] is None


def test_errors_favour_the_mean_and_stop_at_each_window():
    def model(size):
        return Learner(horizon=8).fit([Cascade(["a"], [1] * size)] * 8 + [Cascade(["b"], [])])

    skewed = [Cascade(["a"], [1] * size) for size in (1, 1, 1, 17)]
    mean, median = compare([model(5), model(1)], skewed, 8).errors
    assert (mean, median) == pytest.approx((48**0.5, 8), rel=0.05)
    late = Learner(horizon=8).fit([Cascade(["a"], [1, 1, 7, 7, 7, 7])] * 8)
    assert compare([late], [Cascade(["a"], [1, 1], window=1)], 8).errors[0] < 0.5
