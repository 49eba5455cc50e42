"""Each fault strikes, checks what must hold meanwhile, and restarts what a supervisor would."""

import os
import random
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from redis import Redis

from benchmarks.chaos.clients import Clients
from benchmarks.chaos.stacks import FullStack
from reachcurve.queues.celery import TASK, celery_app
from reachcurve.settings import Settings
from tests.support.api import LONG_JOB, TINY_JOB, lines, ok, refused
from tests.support.processes import begin_upload
from tests.support.servers import eventually, frozen

QUICK_SECONDS = 8  # for an answer while a server is down; a frozen one takes four to tell from a slow one
_PAST_REDIS_TIMEOUT_SECONDS = 2.5


@dataclass
class Scene:
    stack: FullStack
    clients: Clients
    rng: random.Random
    dataset: str  # where this round's uploads go
    job: dict  # the one that is running
    answer_seconds: list[float] = field(default_factory=list)
    later_jobs: list[dict] = field(default_factory=list)
    since: float = field(default_factory=time.monotonic)  # recovery counts from the fault, or from an outage's end

    def quickly(self, method: str, path: str, **given: object):
        started = time.monotonic()
        response = self.stack.api.client.request(method, path, **given)
        self.answer_seconds.append(seconds := time.monotonic() - started)
        assert seconds < QUICK_SECONDS, f"{method} {path} took {seconds:.1f} s"
        return response

    def queue_a_job(self) -> None:
        self.later_jobs.append(self.clients.submit(self.dataset, TINY_JOB))


def api_killed(scene: Scene) -> None:
    scene.stack.server.kill()
    scene.stack.start_api()


def api_terminated(scene: Scene) -> None:
    server, upload = scene.stack.server, scene.clients.plan_upload(scene.dataset, 100, scene.rng)
    body = lines(upload.cascades)
    with begin_upload(scene.stack.api, len(body), body[:100], scene.dataset) as connection:
        ok(scene.stack.api.get("/healthz"))  # by now the server has read what was sent before
        server.popen.terminate()
        eventually(lambda: scene.clients.once("GET", "/healthz") is None)
        connection.sendall(body[100:].encode())
        assert connection.recv(12) == b"HTTP/1.1 201", "the upload in flight was not drained"
    upload.outcome = "acknowledged"
    assert server.popen.wait(60) == 0, "the server did not exit cleanly"
    scene.stack.start_api()


def client_hangs_up(scene: Scene) -> None:
    upload = scene.clients.plan_upload(scene.dataset, 6000, scene.rng)  # more than one batch
    upload.outcome = "abandoned"
    whole_lines = lines(upload.cascades[: scene.rng.randrange(4000, upload.size)])
    with begin_upload(scene.stack.api, len(lines(upload.cascades)), whole_lines, scene.dataset):
        time.sleep(scene.rng.uniform(0, 0.3))


def child_killed(scene: Scene) -> None:
    os.kill(scene.stack.runner_of(scene.job)[1], signal.SIGKILL)


def side_killed(scene: Scene) -> None:
    os.kill(scene.stack.server.sides()[0], signal.SIGKILL)


def job_dies_every_time(scene: Scene) -> None:
    job = scene.clients.submit("default", LONG_JOB | {"n_features": 200_000}, should_be="failed")
    for attempt in range(1, Settings.model_fields["max_attempts"].default + 1):
        job = scene.clients.wait(job, until=lambda job, attempt=attempt: job["attempts"] == attempt)
        os.kill(scene.stack.runner_of(job)[1], signal.SIGKILL)
    scene.since = time.monotonic()
    job = scene.clients.wait(job)
    assert job["attempts"] == attempt, job
    assert "died" in job["error"], job


def receiver_down(scene: Scene) -> None:
    with scene.stack.receiver.answering(503):
        _jobs_end_unheard(scene)


def receiver_frozen(scene: Scene) -> None:
    with scene.stack.receiver.frozen():
        _jobs_end_unheard(scene)


def _jobs_end_unheard(scene: Scene) -> None:
    scene.queue_a_job()
    scene.clients.wait(scene.later_jobs[-1])
    eventually(lambda: scene.stack.receiver.missed)
    assert scene.stack.api.metric("reachcurve_undelivered_webhooks") > 0
    scene.since = time.monotonic()


def worker_killed(scene: Scene) -> None:
    worker, _ = scene.stack.runner_of(scene.job)
    worker.stop(signal.SIGKILL)  # not its child, which must not live on as a second runner
    scene.stack.replace(worker)


def worker_terminated(scene: Scene) -> None:
    worker, _ = scene.stack.runner_of(scene.job)
    assert worker.stop() == 0, "the worker did not exit cleanly"
    job = ok(scene.clients.insist("GET", f"/jobs/{scene.job['id']}"))
    assert (job["state"], job["attempts"]) != ("running", scene.job["attempts"]), "the job was left to its lease"
    scene.stack.replace(worker)


def workers_race_to_claim(scene: Scene) -> None:
    scene.clients.wait(scene.job)
    settings = Settings(database_url="postgresql://", broker_url=scene.stack.redis.url)
    first, second = scene.stack.workers
    with frozen(first.popen.pid), frozen(second.popen.pid), celery_app(settings) as celery:
        scene.queue_a_job()
        for _ in range(4):
            celery.send_task(TASK)
    assert scene.clients.wait(scene.later_jobs[-1])["attempts"] == 1, "both workers took the job"


def workers_race_to_finish(scene: Scene) -> None:
    """One stands still until the other has taken its job over, and then carries on."""
    with frozen(scene.stack.runner_of(scene.job)[1]):
        scene.clients.wait(scene.job, until=lambda job: job["attempts"] > scene.job["attempts"])


def redis_restarted(scene: Scene) -> None:
    scene.stack.redis.close()
    _service_goes_on(scene)
    time.sleep(scene.rng.uniform(0, 1))
    scene.stack.redis.start()
    scene.since = time.monotonic()


def redis_flushed(scene: Scene) -> None:
    for _ in range(3):  # more than there are workers, so that some wake-ups are still in Redis
        scene.queue_a_job()
    with Redis.from_url(scene.stack.redis.url) as redis:
        redis.flushall()


def redis_failed_over(scene: Scene) -> None:
    """It becomes the replica of a server that does not answer, so it refuses writes, and is then promoted again."""
    with socket.socket() as deaf, Redis.from_url(scene.stack.redis.url) as redis:
        deaf.bind(("127.0.0.1", 0))
        redis.replicaof(*deaf.getsockname())
        _service_goes_on(scene)
        time.sleep(scene.rng.uniform(1, 2))
        redis.replicaof("NO", "ONE")
    scene.since = time.monotonic()


def redis_frozen(scene: Scene) -> None:
    with frozen(scene.stack.redis.process.pid):
        _service_goes_on(scene)
        time.sleep(_PAST_REDIS_TIMEOUT_SECONDS + scene.rng.uniform(0, 1))
        _service_goes_on(scene)
    scene.since = time.monotonic()


def postgresql_restarted(scene: Scene) -> None:
    scene.stack.postgres.stop()
    try:
        _callers_get_503(scene)
    finally:
        scene.stack.postgres.start()
    scene.since = time.monotonic()


def postgresql_frozen(scene: Scene) -> None:
    with frozen(scene.stack.postgres.pid):
        _callers_get_503(scene)
    scene.since = time.monotonic()


def _service_goes_on(scene: Scene) -> None:
    ok(scene.quickly("GET", "/readyz"))
    assert ok(scene.quickly("GET", "/influence?sources=podcast&t=48"))["influence"][0] > 0
    assert ok(scene.quickly("GET", "/seeds?k=2"))["seeds"]
    job = ok(scene.quickly("POST", "/train", params={"dataset": scene.dataset}, json=TINY_JOB), 202)
    scene.clients.ledger.jobs[job["id"]] = "succeeded"
    scene.later_jobs.append(job)


def _callers_get_503(scene: Scene) -> None:
    time.sleep(0.5)  # until then a query may be answered from memory
    upload = {"json": {"sources": ["never stored"], "events": []}}
    asked = [("GET", "/readyz", {}), ("GET", "/influence?sources=podcast", {}), ("POST", "/cascades", upload)]
    for method, path, given in scene.rng.sample(asked, len(asked)):
        assert "database is unavailable" in refused(scene.quickly(method, path, **given), 503)
    ok(scene.quickly("GET", "/healthz"))
    assert scene.stack.api.metric("reachcurve_database_up") == 0


Fault = Callable[[Scene], None]

ON_EMBEDDED: list[Fault] = [
    *(api_killed, api_terminated, client_hangs_up, side_killed, child_killed, job_dies_every_time),
    *(receiver_down, receiver_frozen),
]
ON_FULL_STACK: list[Fault] = [
    *ON_EMBEDDED,
    *(worker_killed, worker_terminated, workers_race_to_claim, workers_race_to_finish),
    *(redis_restarted, redis_flushed, redis_failed_over, redis_frozen, postgresql_restarted, postgresql_frozen),
]
