"""One fault a round: start a job and uploads, strike, and time the recovery."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from benchmarks.chaos import audit
from benchmarks.chaos.clients import Clients, Ledger
from benchmarks.chaos.faults import Fault, Scene
from benchmarks.chaos.stacks import Embedded
from tests.support.api import LONG_JOB, TINY_JOB, shop_cascades
from tests.support.servers import eventually

RECOVERY_SECONDS = 60
DELIVERY_SECONDS = 180


@dataclass(frozen=True)
class Round:
    fault: str
    recovery_seconds: float  # without the wait behind the struck job
    queue_recovery_seconds: float  # with it: until every job that was queued since the fault has started
    slowest_answer_seconds: float
    job_restarted: bool


@dataclass
class Outcome:
    ledger: Ledger
    rounds: list[Round] = field(default_factory=list)
    stored: dict[str, audit.Stored] = field(default_factory=dict)
    violations: list[str] = field(default_factory=list)


def run(stack: Embedded, faults: Sequence[Fault], seed: int, show: Callable[[Round], None] = lambda _: None) -> Outcome:
    """The seed fixes the order of the faults and the delays. Where each lands is still up to the scheduler."""
    rng, clients = random.Random(seed), Clients(stack)
    outcome = Outcome(clients.ledger)
    stack.start()
    stack.api.upload(shop_cascades())
    clients.wait(clients.submit("default", TINY_JOB))
    for number, fault in enumerate(rng.sample(faults, len(faults)), 1):
        try:
            outcome.rounds.append(done := _round(stack, clients, fault, f"round-{number}", random.Random(rng.random())))
        except Exception as error:  # the stack may be in any state now, so later rounds would say nothing
            outcome.violations.append(f"round {number}, {fault.__name__}: {error!r}")
            return outcome
        show(done)
        if (seconds := done.queue_recovery_seconds) > RECOVERY_SECONDS:
            outcome.violations.append(f"round {number}, {done.fault}: recovery took {seconds:.0f} s")
    eventually(lambda: stack.api.metric("reachcurve_undelivered_webhooks") == 0, DELIVERY_SECONDS)
    clients.ledger.announcements = stack.receiver.messages
    outcome.stored = audit.read_everything(stack.api)
    outcome.violations += audit.violations(clients.ledger, outcome.stored)
    return outcome


def _round(stack: Embedded, clients: Clients, fault: Fault, dataset: str, rng: random.Random) -> Round:
    clients.upload(clients.plan_upload(dataset, 10, rng), repeat=True)
    job = clients.wait(clients.submit("default", LONG_JOB), until=lambda job: job["state"] == "running")
    struck = threading.Event()

    def keep_uploading(own: random.Random, repeat: bool) -> None:
        for _ in range(4):
            clients.upload(clients.plan_upload(dataset, own.randint(1, 600), own), repeat=repeat)
            if struck.is_set():
                return

    with ThreadPoolExecutor(2) as pool:
        uploaders = [pool.submit(keep_uploading, random.Random(rng.random()), repeat) for repeat in (True, False)]
        time.sleep(rng.uniform(0, 0.2))
        try:
            fault(scene := Scene(stack, clients, rng, dataset, job))
        finally:
            struck.set()
        for uploader in uploaders:
            uploader.result()

    # Recovered: an upload is taken, the struck job is over or on a new attempt, and a spare worker takes later jobs.
    clients.upload(clients.plan_upload(dataset, 1, rng), repeat=True)
    scene.queue_a_job()
    clients.wait(job, until=lambda now: now["attempts"] > job["attempts"])
    under_way = time.monotonic() - scene.since
    for later in scene.later_jobs:
        clients.wait(later, until=lambda now: now["attempts"] > 0)
    queue_recovery = time.monotonic() - scene.since
    recovery = queue_recovery if stack.workers else under_way  # the embedded runner first finishes the struck job

    ended, *_ = [clients.wait(each) for each in (job, *scene.later_jobs)]
    for process in (stack.server, *stack.workers):
        assert process.popen.poll() is None, f"{process.popen.args} exited by itself"
    slowest_answer = max(scene.answer_seconds, default=0)
    return Round(fault.__name__, recovery, queue_recovery, slowest_answer, ended["attempts"] > job["attempts"])
