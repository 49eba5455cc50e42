"""PostgreSQL, Redis, Celery workers and API processes, all real. test_chaos.py has the faults."""

import json
import os
import signal
import time
from contextlib import closing

from redis import Redis

from reachcurve.queues.celery import CeleryQueue
from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from tests.support.api import TINY_JOB, ok, shop_cascades
from tests.support.servers import eventually
from tests.track_record.support import as_json, daily


def test_every_api_follows_a_worker_whose_log_names_the_request(stack):
    worker, second = stack.start("reachcurve", "worker"), stack.start("reachcurve", "serve", "--port", "0")
    (_, api), other = stack.serve(), stack.connect(second)
    api.upload(shop_cascades())
    job = api.wait(ok(api.post("/train", json=TINY_JOB, headers={"X-Request-ID": "trace-7"}), 202))
    (line,) = eventually(lambda: worker.logged("job finished"))
    assert (line["request_id"], line["job_id"]) == ("trace-7", job["id"])

    first = other.influence(["flyer"], 5)
    cancelled = api.start_long_job(n_features=200_000)
    ok(other.post(f"/jobs/{cancelled['id']}/cancel"))
    api.train()
    assert api.influence(["flyer"], 5)["model_version"] == 2
    time.sleep(1)
    assert other.influence(["flyer"], 5)["model_version"] == 2
    ok(api.post("/models/1/promote"))
    time.sleep(1)
    assert other.influence(["flyer"], 5) == first

    ok(api.put("/retraining", json={"after_cascades": 100}))
    api.upload(shop_cascades(100, seed=1))
    eventually(lambda: len(api.versions()) == 3)
    (retrained,) = [job["retraining"] for job in ok(other.get("/jobs"))["jobs"] if job["retraining"]]
    assert (retrained["against_version"], retrained["held_out_cascades"]) == (1, 80)

    api.upload(as_json(daily(8)), dataset="dated", time_unit="days")
    replay = api.wait(ok(api.post("/backtest?dataset=dated", json=TINY_JOB | {"cuts": 1}), 202))
    assert ok(other.get(f"/backtest/{replay['id']}"))["score"]["cascades"] == 4
    assert all(json.loads(line)["level"] != "error" for line in worker.output.splitlines())


def test_a_worker_hands_back_a_job_that_outlasts_its_drain(stack):
    stack.environment |= {"REACHCURVE_DRAIN_SECONDS": "0", "REACHCURVE_MAX_ATTEMPTS": "1"}
    worker, (_, api) = stack.start("reachcurve", "worker"), stack.serve(side_processes=0)
    job = api.start_long_job(n_features=100_000)
    assert worker.stop() == 0
    assert api.job(job)["state"] == "queued"

    worker = stack.worker()
    api.wait(job, until=lambda job: job["progress"] > 0)
    os.killpg(worker.popen.pid, signal.SIGTERM)  # as a service manager may: the child gets it too
    assert worker.popen.wait(60) == 0
    assert (api.job(job)["state"], api.job(job)["attempts"]) == ("queued", 2)


def test_wake_ups_do_not_pile_up_while_no_worker_listens(redis):
    settings = Settings(database_url="postgresql://", broker_url=redis.url, lease_seconds=86_400)
    with closing(CeleryQueue(Database(settings), settings)) as queue, Redis.from_url(redis.url) as client:
        for number in range(120):
            queue._publish(str(number))
        assert client.llen("reachcurve") == 100


def test_a_server_does_not_start_on_a_database_that_was_not_migrated(postgres, launcher):
    launcher.environment["REACHCURVE_DATABASE_URL"] = postgres.new_database()
    code, output = launcher.run("reachcurve", "serve", "--port", "0")
    assert code == 1
    assert "run `reachcurve migrate`" in output
