"""PostgreSQL, Redis, Celery workers and API processes, all real."""

import os
import signal
import time
from contextlib import closing

from reachcurve.queues.celery import TASK, celery_app
from reachcurve.settings import Settings
from tests.support.api import ok, refused, shop_cascades
from tests.support.servers import Postgres

SMALL = {"sources": ["a"], "events": [1, 2]}


def test_two_workers_make_one_version_of_a_repeated_message_and_every_api_follows(stack, redis):
    workers = [stack.worker(), stack.worker()]
    (_, api), (_, other) = stack.serve(), stack.serve()
    api.upload(shop_cascades())
    job = api.submit(n_features=4096)
    with celery_app(Settings(database_url="postgresql://", broker_url=redis.url)) as celery:
        for _ in range(3):
            celery.send_task(TASK)
    api.wait(job)
    assert sum(worker.output.count("job started") for worker in workers) == 1
    assert (api.job(job)["attempts"], api.versions()) == (1, [1])

    first = other.influence(["flyer"], 5)
    api.train(n_features=64)
    assert api.influence(["flyer"], 5)["model_version"] == 2
    time.sleep(1)
    assert other.influence(["flyer"], 5)["model_version"] == 2
    ok(api.post("/models/1/promote"))
    time.sleep(1)
    assert other.influence(["flyer"], 5) == first


def test_a_job_outlives_its_workers_child_and_then_the_worker(stack):
    worker, (_, api) = stack.worker(), stack.serve()
    job = api.start_long_job()
    os.kill(*worker.children(), signal.SIGKILL)
    api.wait(job, until=lambda job: job["attempts"] == 2)
    worker.kill()
    stack.worker()
    assert (api.wait(job)["state"], api.job(job)["attempts"], api.versions()) == ("succeeded", 3, [1])


def test_a_job_that_dies_on_its_last_attempt_fails_with_a_reason(stack):
    stack.environment["REACHCURVE_MAX_ATTEMPTS"] = "1"
    worker, (_, api) = stack.worker(), stack.serve()
    job = api.start_long_job()
    os.kill(*worker.children(), signal.SIGKILL)
    assert "died" in api.wait(job)["error"]

    cancelled = api.start_long_job(n_features=500_000)
    ok(api.post(f"/jobs/{cancelled['id']}/cancel"))
    assert api.train(n_features=64)["model_version"] == 1


def test_redis_lost_during_a_job_with_a_backlog_loses_nothing(stack, redis):
    worker, (_, api) = stack.worker(), stack.serve()
    jobs = [api.start_long_job(), api.submit(n_features=64)]
    redis.close()
    jobs.append(api.submit(n_features=64))
    redis.start()
    assert [api.wait(job)["state"] for job in jobs] == ["succeeded"] * 3
    assert worker.popen.poll() is None

    redis.process.send_signal(signal.SIGSTOP)
    while_frozen = api.submit(n_features=64)
    assert api.influence(["flyer"], 5)["model_version"] == 3
    redis.process.send_signal(signal.SIGCONT)
    assert api.wait(while_frozen)["model_version"] == 4


def test_postgresql_down_is_a_503_and_coming_back_needs_no_restart(launcher):
    with closing(Postgres()) as own:
        launcher.environment["REACHCURVE_DATABASE_URL"] = own.new_database()
        code, output = launcher.run("reachcurve", "serve", "--port", "0")
        assert code == 1
        assert "run `reachcurve migrate`" in output
        assert launcher.run("reachcurve", "migrate")[0] == 0
        _, api = launcher.serve()
        job = api.start_long_job()

        own.stop()
        ok(api.get("/healthz"))
        for response in (api.get("/readyz"), api.post("/cascades", json=SMALL), api.get("/influence?sources=a")):
            assert "database is unavailable" in refused(response, 503)
        own.start()
        ok(api.get("/readyz"))
        assert (api.wait(job)["state"], api.versions()) == ("succeeded", [1])
