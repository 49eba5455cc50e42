"""The Celery worker and its one task. A child may be forked or, as on macOS, spawned, so it inherits nothing."""

import logging
import os
import signal
import sys
import time
from contextlib import suppress
from functools import cache

import billiard
from celery import Task, shared_task, signals

from reachcurve import logs
from reachcurve.queues.celery import TASK, celery_app
from reachcurve.service.runner import run_queued
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database

logger = logging.getLogger("reachcurve.worker")

_DRAIN = signal.SIGUSR2  # from the worker to its children, which get no other sign of a shutdown
_CHILD_START_SECONDS = 120  # a spawned one imports NumPy and SciPy first


class _Child:
    def __init__(self) -> None:
        self.settings = Settings()
        self.database = Database(self.settings)  # here, as connections must not cross a fork
        self.hand_back_at: float | None = None
        signal.signal(_DRAIN, self._drain)

    def _drain(self, *_: object) -> None:
        self.hand_back_at = self.hand_back_at or time.monotonic() + self.settings.drain_seconds


_child = cache(_Child)


def _run(task: Task) -> None:
    child = _child()
    try:
        run_queued(child.database, child.settings, lambda: child.hand_back_at, task.app.conf.worker_concurrency)
    except UNAVAILABLE as error:
        logger.warning("the database is unavailable; the sweeper will try again: %s", str(error).partition("\n")[0])


shared_task(name=TASK, bind=True)(_run)
signals.setup_logging.connect(lambda **_: logs.configure(Settings().log_level), weak=False)
signals.worker_process_init.connect(lambda **_: _child(), weak=False)


def run_worker(settings: Settings, concurrency: int) -> None:
    app = celery_app(settings)
    app.conf.update(imports=[__name__], worker_concurrency=concurrency, worker_proc_alive_timeout=_CHILD_START_SECONDS)
    asked_to_stop = False

    def drain(**_: object) -> None:
        nonlocal asked_to_stop
        asked_to_stop = True
        for child in billiard.active_children():
            with suppress(ProcessLookupError):
                os.kill(child.pid, _DRAIN)

    signals.worker_shutting_down.connect(drain, weak=False)
    signals.worker_ready.connect(lambda **_: logger.info("worker ready"), weak=False)
    try:
        app.worker_main(["--quiet", "worker", "--without-mingle", "--without-gossip"])
    except SystemExit as end:
        if end.code:
            raise
    if not asked_to_stop:  # Celery exits with 0 after some errors, and a supervisor would not start it again
        sys.exit("reachcurve: the worker stopped after an error; the log above has it")
