"""The Celery app and its one task."""

import logging
import multiprocessing
import time
from functools import cache

from celery import signals

from reachcurve import logs
from reachcurve.queues.celery import TASK, celery_app
from reachcurve.service.runner import run_queued
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database

logger = logging.getLogger("reachcurve.worker")


def run_worker(settings: Settings, concurrency: int) -> None:
    app = celery_app(settings)
    hand_back_at = multiprocessing.RawValue("d", 0.0)  # shared with the children, which get no signal

    @cache
    def database() -> Database:
        return Database(settings)  # on first use, so in the child: connections must not cross a fork

    def run() -> None:
        try:
            run_queued(database(), settings, lambda: hand_back_at.value or None, concurrency)
        except UNAVAILABLE as error:
            logger.warning("the database is unavailable; the sweeper will try again: %s", str(error).partition("\n")[0])

    def drain(**_: object) -> None:
        hand_back_at.value = hand_back_at.value or time.monotonic() + settings.drain_seconds

    app.task(name=TASK, shared=False)(run)
    signals.worker_shutting_down.connect(drain, weak=False)
    signals.setup_logging.connect(lambda **_: logs.configure(settings.log_level), weak=False)
    signals.worker_ready.connect(lambda **_: logger.info("worker ready"), weak=False)
    app.worker_main(["--quiet", "worker", f"--concurrency={concurrency}", "--without-mingle", "--without-gossip"])
