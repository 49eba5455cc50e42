"""Running one job: claim it, hold its lease, and commit what it made together with its success."""

import io
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import asdict, replace
from datetime import timedelta

from sqlalchemy import Connection
from tenacity import Retrying, retry_if_exception_type, stop_after_delay, wait_fixed

from reachcurve import logs
from reachcurve.errors import ReachcurveError, TooLarge
from reachcurve.limits import MAX_WEIGHTS_BYTES, MIB
from reachcurve.model.weights_file import save_model
from reachcurve.notices import Notice
from reachcurve.schemas.training import Retraining
from reachcurve.service import backtests, memory, retraining
from reachcurve.service.announcements import announce_end, announce_promotion
from reachcurve.service.jobs import sweep
from reachcurve.service.training import Trained, train
from reachcurve.settings import Settings
from reachcurve.storage import datasets, jobs, models
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.jobs import Job
from reachcurve.track_record.results import Backtest

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25  # also how fresh progress is, and how soon a cancelled job stops
_NOT_PROMOTED = Notice(
    "not_promoted",
    "This version learned nothing, so the one in use was kept. Mend the cause that the other warning names, "
    "and train again.",
)


class _Stopped(Exception):
    """The job is no longer this runner's, or the runner is shutting down."""


def run_queued(database: Database, settings: Settings, stopping: Callable[[], float | None], sharers: int = 1) -> None:
    """Run jobs, oldest first, until none is queued or `stopping` gives the time.monotonic() to hand back by.

    For a process that does nothing else, as its memory is capped during a job. `sharers` such run side by side.
    """

    def out_of_time() -> bool:
        deadline = stopping()
        return deadline is not None and time.monotonic() >= deadline

    while stopping() is None:
        sweep(database, settings)
        with database.read() as connection:
            id = jobs.oldest_queued(connection)
        if id is None:
            return
        run_job(database, settings, id, out_of_time, memory.allowance(settings.job_memory_mib, sharers))


def run_job(
    database: Database,
    settings: Settings,
    id: str,
    shutting_down: Callable[[], bool] = lambda: False,
    memory_bytes: int | None = None,
) -> None:
    """Safe to call any number of times for one job: only a call that claims it does anything."""
    with database.write() as connection:
        job = jobs.claim(connection, id, timedelta(seconds=settings.lease_seconds))
    if job is not None:
        copy_context().run(_attempt, database, settings, job, shutting_down, memory_bytes)


def _attempt(
    database: Database, settings: Settings, job: Job, shutting_down: Callable[[], bool], memory_bytes: int | None
) -> None:
    logs.request_id.set(job.request_id)
    logs.job_id.set(job.id)
    logger.info("job started", extra=logs.fields(dataset=job.dataset, attempt=job.attempt, memory_bytes=memory_bytes))
    lease, started = timedelta(seconds=settings.lease_seconds), time.monotonic()
    try:
        with _heartbeat(database, job, lease, shutting_down) as on_progress:
            with nullcontext(on_progress) if memory_bytes is None else memory.capped(memory_bytes, on_progress) as step:
                store = _work(database, settings, job, step)
            _persist(database, lease, store)
    except (_Stopped, SystemExit) as stop:
        logger.info("job stopped: it was cancelled, or is handed back")
        with database.write() as connection:
            jobs.release(connection, job)
        if isinstance(stop, SystemExit):  # how Celery's child takes a SIGTERM of its own
            raise
    except UNAVAILABLE:
        raise  # not the job's fault: its lease runs out, and the sweeper gives it another attempt
    except Exception as error:
        message = _explain(error)
        if isinstance(error, ReachcurveError):  # its message may quote ids, which could not be erased from a log
            logger.error("job failed: %s", error.code)
        else:
            logger.error("job failed: %s", message, exc_info=True)
        _persist(database, lease, lambda connection: _store_failure(connection, settings, job, message))
    else:
        logger.info("job finished", extra=logs.fields(seconds=round(time.monotonic() - started, 3)))


@contextmanager
def _heartbeat(
    database: Database, job: Job, lease: timedelta, shutting_down: Callable[[], bool]
) -> Iterator[Callable[[float], None]]:
    """Renews the lease from a thread, so that one long numerical step cannot lose it. Yields the progress callback."""
    done, lost = threading.Event(), threading.Event()
    progress = 0.0

    def beat() -> None:
        while not done.wait(_HEARTBEAT_SECONDS) and not lost.is_set():
            try:
                with database.write() as connection:
                    if not jobs.renew(connection, job, lease, round(progress, 3)):
                        lost.set()
            except MemoryError:
                continue  # the job is at its cap, and about to say so
            except Exception as error:  # whatever it was, a heartbeat that stops would cost the job its lease
                logger.warning("the database did not take a heartbeat: %s", str(error).partition("\n")[0])

    def on_progress(share: float) -> None:
        nonlocal progress
        progress = share
        if lost.is_set() or shutting_down():
            raise _Stopped

    thread = threading.Thread(target=copy_context().run, args=(beat,), name="heartbeat")
    thread.start()
    try:
        yield on_progress
    finally:
        done.set()
        thread.join()


def _work(
    database: Database, settings: Settings, job: Job, on_progress: Callable[[float], None]
) -> Callable[[Connection], None]:
    """Returns the write that makes the job succeed."""
    if job.kind == "backtest":
        result = backtests.run(database, job, on_progress)
        return lambda connection: _store_backtest(connection, settings, job, result)
    trial, trained = _fit(database, job, on_progress)
    npz = _packed(trained)
    return lambda connection: _store(connection, settings, job, trial, trained, npz)


def _fit(database: Database, job: Job, on_progress: Callable[[float], None]) -> tuple[Retraining | None, Trained]:
    if job.retraining is None:
        return None, train(database, job, on_progress)
    trial = retraining.trial(database, job, lambda share: on_progress(share / 2))
    return trial, train(database, job, lambda share: on_progress((1 + share) / 2))


def _packed(trained: Trained) -> bytes:
    file = io.BytesIO()
    save_model(trained.model, file)
    if file.tell() > MAX_WEIGHTS_BYTES:
        raise TooLarge(f"the weights take more than {MAX_WEIGHTS_BYTES // MIB} MiB; lower n_features")
    return file.getvalue()


def _store(
    connection: Connection, settings: Settings, job: Job, trial: Retraining | None, trained: Trained, npz: bytes
) -> None:
    if (dataset := datasets.find(connection, job.dataset, lock=True)) is None:
        return
    version = dataset.last_version + 1
    trial = trial and retraining.decided(connection, dataset, trial, trained.model.report.verdict)
    if not jobs.succeed(connection, job, model_version=version, retraining=trial and trial.model_dump()):
        return
    report = trained.model.report
    promote = job.settings["promote"] if trial is None else trial.outcome == "promoted"
    if promote and dataset.promoted_version is not None and report.verdict == "unusable":
        promote, report = False, replace(report, warnings=(*report.warnings, _NOT_PROMOTED))
    models.add(connection, job, version, trained.fingerprint, asdict(report), npz)
    promoted = version if promote else dataset.promoted_version
    datasets.change(connection, dataset, last_version=version, promoted_version=promoted)
    announce_end(connection, settings, job.id)
    if promote:
        announce_promotion(connection, settings, dataset, version)
    if settings.keep_versions is not None:
        models.keep_newest(connection, dataset.id, settings.keep_versions, promoted)


def _store_backtest(connection: Connection, settings: Settings, job: Job, result: Backtest) -> None:
    if backtests.store(connection, job, result):
        announce_end(connection, settings, job.id)


def _store_failure(connection: Connection, settings: Settings, job: Job, error: str) -> None:
    if jobs.fail(connection, job, error):
        announce_end(connection, settings, job.id)


def _persist(database: Database, patience: timedelta, write: Callable[[Connection], None]) -> None:
    """Ride out a database restart. A commit that landed unseen is harmless: each write needs the job still held."""
    retrying = Retrying(
        retry=retry_if_exception_type(UNAVAILABLE),
        wait=wait_fixed(_HEARTBEAT_SECONDS),
        stop=stop_after_delay(patience),
        reraise=True,
    )
    for attempt in retrying:
        with attempt, database.write() as connection:
            write(connection)


def _explain(error: Exception) -> str:
    if isinstance(error, ReachcurveError):
        return str(error)
    if isinstance(error, MemoryError):
        return f"the job ran out of memory; {memory.ADVICE}"
    return f"the job failed with an unexpected {type(error).__name__}; the worker's log has the details"
