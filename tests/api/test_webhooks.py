"""What is announced, and that it arrives whatever the receiver does meanwhile."""

import json
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError
from sqlalchemy import select

from reachcurve import InvalidInput
from reachcurve.api import webhooks
from reachcurve.service import runner
from reachcurve.service.jobs import sweep
from reachcurve.settings import Settings
from reachcurve.storage import jobs, tables
from tests.support.api import TINY_JOB, ok
from tests.support.receiver import Receiver, new_secret
from tests.support.servers import eventually

CASCADES = [
    {"sources": ["ann"], "events": [1, 2], "reached": ["bob", "cy"], "start": f"2025-01-{n:02}"} for n in range(1, 21)
]
one_database = pytest.mark.parametrize("dialect", ["sqlite"])


@pytest.fixture
def receiver():
    with closing(Receiver()) as receiver:
        yield receiver


@pytest.fixture
def hooked(receiver, monkeypatch):
    """The receiver knows only the second secret, as when one is being changed."""
    monkeypatch.setattr(webhooks, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(webhooks, "FIRST_PAUSE_SECONDS", 0.01)
    return {"webhook_url": receiver.url, "webhook_secret": f"{new_secret()}, {receiver.secret}"}


@pytest.fixture
def api(hooked, open_api):
    (api := open_api(**hooked)).upload(CASCADES, time_unit="hours")
    return api


def waiting(database):
    with database.read() as connection:
        return connection.execute(select(tables.webhooks)).all()


@pytest.fixture
def heard(receiver, database):
    def take():
        eventually(lambda: not waiting(database))
        messages, receiver.messages = receiver.messages, {}
        return [(message["type"], message["data"]) for message in messages.values()]

    return take


def cancelled_job(api):
    return ok(api.post(f"/jobs/{api.submit(**TINY_JOB)['id']}/cancel"))


def test_ended_jobs_and_promotions_are_announced_once_and_in_order(api, heard):
    job, model = api.train(**TINY_JOB), ok(api.get("/models/1"))
    ended = {"id": job["id"], "kind": "training", "state": "succeeded", "model_version": 1, "retraining": None}
    promoted = {"id": model["id"], "version": 1, "previous_version": None, "job_id": job["id"]}
    assert heard() == [
        ("job.succeeded", {**ended, "dataset": "default"}),
        ("model.promoted", {**promoted, "dataset": "default", "verdict": model["verdict"]}),
    ]
    api.train(**TINY_JOB, promote=False)
    for _ in range(2):
        ok(api.post("/models/2/promote"))
    ok(api.post(f"/jobs/{cancelled_job(api)['id']}/cancel"))
    api.wait(ok(api.post("/backtest", json={"cuts": 1, **TINY_JOB}), 202))
    types, data = zip(*heard(), strict=True)
    assert types == ("job.succeeded", "model.promoted", "job.cancelled", "job.succeeded")
    assert (data[1]["previous_version"], data[3]["kind"]) == (1, "backtest")


def test_a_success_that_is_rolled_back_is_not_announced_and_a_failure_quotes_nobody(api, heard, monkeypatch):
    def fail(*_):
        raise runner.TooLarge("'bob' is at fault")

    monkeypatch.setattr(runner, "announce_promotion", fail)
    assert "bob" in api.wait(api.submit(**TINY_JOB))["error"]
    ((type, data),) = heard()
    assert (type, "bob" in json.dumps(data)) == ("job.failed", False)


def test_a_job_that_the_sweep_gives_up_is_announced_but_not_one_that_it_queues_again(
    api, heard, database, settings, hooked
):
    job, own = api.submit(**TINY_JOB), settings.model_copy(update={"max_attempts": 2, **hooked})
    for expected in [[], ["job.failed"]]:
        with database.write() as connection:
            jobs.claim(connection, job["id"], timedelta(0))
        sweep(database, own)
        assert [type for type, _ in heard()] == expected


@one_database
def test_a_silent_receiver_delays_no_job_and_gets_all_even_of_a_deleted_data_set(api, heard, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "TIMEOUT_SECONDS", 0.1)
    with receiver.frozen():
        api.train(**TINY_JOB)
        eventually(lambda: len(receiver.missed) > len(set(receiver.missed)))
        api.train(**TINY_JOB)
        api.delete("/datasets/default")
        assert api.metric("reachcurve_undelivered_webhooks") == 4
    assert len(heard()) == 4


def test_retries_are_bounded_however_many_processes_send(api, heard, receiver, open_api, hooked, monkeypatch, caplog):
    monkeypatch.setattr(webhooks, "MOST_ATTEMPTS", 4)
    open_api(**hooked)
    for status, attempts in [(500, 4), (307, 4), (410, 1)]:
        with receiver.answering(status, {"Location": receiver.url}):
            cancelled_job(api)
            assert (heard(), len(receiver.missed), len(set(receiver.missed))) == ([], attempts, 1)
    logged = str([vars(record) for record in caplog.records if record.name.startswith("reachcurve")])
    assert ("given up" in logged, "t0ken" in logged) == (True, False)


@one_database
def test_a_receiver_may_ask_for_a_pause_of_up_to_an_hour(api, receiver, database):
    with receiver.answering(429, {"Retry-After": "9" * 400}):
        cancelled_job(api)
        (message,) = eventually(lambda: [each for each in waiting(database) if each.failures])
    assert timedelta(minutes=50) < message.due_at - datetime.now(UTC) <= timedelta(hours=1)


@one_database
def test_a_proxy_is_not_asked_for_this_machine_and_a_broken_one_is_told_at_the_start(
    open_api, hooked, heard, monkeypatch
):
    monkeypatch.setenv("HTTP_PROXY", "nonsense://127.0.0.1:1")
    (api := open_api(**hooked)).upload(CASCADES)
    cancelled_job(api)
    assert len(heard()) == 1
    with pytest.raises(InvalidInput, match="HTTP_PROXY"):
        webhooks.client_for("http://receiver.invalid/")  # which sends nothing


@one_database
def test_nothing_is_stored_without_an_address(open_api, database):
    (api := open_api()).upload(CASCADES)
    cancelled_job(api)
    assert waiting(database) == []


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"webhook_url": "http://127.0.0.1:1/"}, "needs REACHCURVE_WEBHOOK_SECRET"),
        ({"webhook_url": "127.0.0.1:1/hunter2", "webhook_secret": new_secret()}, "must be an address"),
        *(
            ({"webhook_secret": secret}, "in base64")
            for secret in ["hunter2", "whsec_hunter2=", "é", f"{new_secret()},"]
        ),
    ],
)
def test_settings_that_cannot_work_are_refused_without_being_shown(given, complaint):
    with pytest.raises(ValidationError, match=complaint) as refusal:
        Settings(**given)
    assert "hunter2" not in str(refusal.value)
