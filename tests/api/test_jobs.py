"""The job row is the truth: claims, leases, cancellation and the sweep."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import exc

from reachcurve import Learner
from reachcurve.learning.tcoverage import likelihood
from reachcurve.service import runner
from reachcurve.service.jobs import sweep
from reachcurve.service.runner import run_job
from reachcurve.storage import jobs, models
from tests.support.api import ok, refused
from tests.support.servers import eventually


@pytest.fixture
def job(api):
    api.upload([{"sources": ["a"], "events": [1, 2]}] * 4)
    return api.submit(n_features=16)


@pytest.fixture
def during_training(monkeypatch):
    """Run `action(on_progress)` once, after the real fit and before its result is stored."""
    real = Learner.fit

    def arrange(action):
        def fit(learner, cascades, on_progress, **keywords):
            monkeypatch.setattr(Learner, "fit", real)
            model = real(learner, cascades, on_progress, **keywords)
            action(on_progress)
            return model

        monkeypatch.setattr(Learner, "fit", fit)

    return arrange


def claim_and_die(database, job):
    with database.write() as connection:
        assert jobs.claim(connection, job["id"], timedelta(0))


def test_a_message_delivered_many_times_makes_one_version(api, job, database, settings):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: run_job(database, settings, job["id"]), range(4)))
    run_job(database, settings, job["id"])
    run_job(database, settings, "a job that never was")
    assert (api.versions(), api.job(job)["attempts"]) == ([1], 1)


def test_jobs_that_finish_together_get_consecutive_versions(api, job, database, settings):
    ids = [job["id"], *(api.submit(n_features=16)["id"] for _ in range(3))]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda id: run_job(database, settings, id), ids))
    assert api.versions() == [4, 3, 2, 1]


def test_a_cancelled_job_never_starts_and_a_finished_one_cannot_be_cancelled(api, job):
    assert ok(api.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"
    assert ok(api.post(f"/jobs/{job['id']}/cancel"))["state"] == "cancelled"
    assert (api.wait(job)["attempts"], api.versions()) == (0, [])
    assert "already succeeded" in refused(api.post(f"/jobs/{api.train(n_features=16)['id']}/cancel"), 409)


def test_a_job_is_not_cancelled_through_another_data_set(api, job):
    refused(api.post(f"/jobs/{job['id']}/cancel?dataset=other"), 404)
    assert ok(api.get(f"/jobs/{job['id']}?dataset=default"))["state"] == "queued"


def test_a_running_job_shows_progress_and_stops_when_cancelled(api, job, during_training):
    def work_until_stopped(on_progress):
        on_progress(0.5)
        eventually(lambda: api.job(job)["progress"] == 0.5)
        api.post(f"/jobs/{job['id']}/cancel")
        try:
            eventually(lambda: on_progress(0.5))
        except runner._Stopped:
            stopped.append(True)
            raise

    stopped = []
    during_training(work_until_stopped)
    assert (api.wait(job)["state"], api.versions(), stopped) == ("cancelled", [], [True])


def test_a_job_cancelled_at_the_last_moment_stores_nothing(api, job, during_training):
    during_training(lambda _: api.post(f"/jobs/{job['id']}/cancel"))
    assert (api.wait(job)["state"], api.versions()) == ("cancelled", [])


def test_a_job_does_not_land_in_a_new_data_set_of_the_same_name(api, job, during_training):
    during_training(lambda _: (api.delete("/datasets/default"), api.upload({"sources": ["z"], "events": []})))
    api.run_jobs()
    assert api.versions() == []


def test_a_runner_that_lost_its_lease_cannot_finish_the_next_attempt(api, job, database, during_training):
    def taken_over(_):
        with database.write() as connection:
            jobs.release(connection, jobs.find(connection, job["id"]))
            jobs.claim(connection, job["id"], timedelta(hours=1))

    during_training(taken_over)
    api.run_jobs()
    assert (api.job(job)["state"], api.job(job)["attempts"], api.versions()) == ("running", 2, [])


def test_heartbeats_lengthen_the_lease_while_a_fit_reports_nothing(api, job, database, settings, during_training):
    def outlast(_):
        def lease_end():
            with database.read() as connection:
                return jobs.find(connection, job["id"]).due_at

        first = lease_end()
        eventually(lambda: lease_end() > first)

    during_training(outlast)
    run_job(database, settings, job["id"])
    assert (api.job(job)["state"], api.job(job)["attempts"]) == ("succeeded", 1)


def test_the_sweep_requeues_a_dead_runners_job_up_to_the_attempt_cap(api, job, database, settings):
    assert sweep(database, settings) == []
    for _ in range(settings.max_attempts - 1):
        claim_and_die(database, job)
        assert sweep(database, settings) == [job["id"]]
        assert sweep(database, settings) == []
    claim_and_die(database, job)
    assert sweep(database, settings) == []
    assert api.job(job)["state"] == "failed"
    assert "each of 3 attempts" in api.job(job)["error"]


def test_a_runner_that_is_shutting_down_hands_its_job_back(api, job, database, settings):
    run_job(database, settings, job["id"], shutting_down=lambda: True)
    assert api.job(job)["state"] == "queued"
    assert api.wait(job)["state"] == "succeeded"


def test_weights_and_success_commit_together(api, job, monkeypatch):
    real = models.add
    monkeypatch.setattr(models, "add", lambda *arguments: (real(*arguments), 1 / 0))
    failed = api.wait(job)
    assert (failed["state"], failed["model_version"], api.versions()) == ("failed", None, [])
    assert "ZeroDivisionError" in failed["error"]
    monkeypatch.undo()
    assert api.train(n_features=16)["model_version"] == 1


def test_the_final_write_is_tried_again_when_the_database_drops_it(api, job, monkeypatch):
    real = models.add

    def drop_once(*_):
        monkeypatch.setattr(models, "add", real)
        raise exc.OperationalError("INSERT", None, ConnectionError())

    monkeypatch.setattr(models, "add", drop_once)
    assert (api.wait(job)["attempts"], api.versions()) == (1, [1])


def test_a_job_that_cannot_be_done_fails_with_advice(api, job, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(likelihood, "MAX_JUMPS", 5)
    assert "set n_features below" in api.wait(job)["error"]
