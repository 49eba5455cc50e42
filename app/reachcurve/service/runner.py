"""Running one job: claim it, hold its lease, and commit the weights together with its success."""

import io
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import Connection

from reachcurve.errors import ReachcurveError, TooLarge
from reachcurve.learning.weights_file import save_model
from reachcurve.limits import MAX_WEIGHTS_BYTES, MIB
from reachcurve.service.training import Trained, train
from reachcurve.settings import Settings
from reachcurve.storage import datasets, jobs, models
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.jobs import Job

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 0.25  # also how fresh progress is, and how soon a cancelled job stops


class _Stopped(Exception):
    """The job is no longer this runner's, or the runner is shutting down."""


def run_job(database: Database, settings: Settings, id: str, shutting_down: Callable[[], bool] = lambda: False) -> None:
    """Safe to call any number of times for one job: only a call that claims it does anything."""
    lease = timedelta(seconds=settings.lease_seconds)
    with database.write() as connection:
        job = jobs.claim(connection, id, lease)
    if job is None:
        return
    logger.info("job %s: attempt %d started", id, job.attempt)
    try:
        with _heartbeat(database, job, lease, shutting_down) as on_progress:
            trained = train(database, job, on_progress)
            npz = _packed(trained)
            _persist(database, lease, lambda connection: _store(connection, job, trained, npz))
    except _Stopped:
        logger.info("job %s: attempt %d stopped", id, job.attempt)
        with database.write() as connection:
            jobs.release(connection, job)
    except UNAVAILABLE:
        raise  # not the job's fault: its lease runs out, and the sweeper gives it another attempt
    except Exception as error:
        logger.exception("job %s failed", id)
        message = _explain(error)
        _persist(database, lease, lambda connection: jobs.fail(connection, job, message))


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
            except UNAVAILABLE:
                logger.warning("job %s: the database did not take a heartbeat", job.id)

    def on_progress(share: float) -> None:
        nonlocal progress
        progress = share
        if lost.is_set() or shutting_down():
            raise _Stopped

    thread = threading.Thread(target=beat, name="heartbeat")
    thread.start()
    try:
        yield on_progress
    finally:
        done.set()
        thread.join()


def _packed(trained: Trained) -> bytes:
    file = io.BytesIO()
    save_model(trained.model, file)
    if file.tell() > MAX_WEIGHTS_BYTES:
        raise TooLarge(f"the weights take more than {MAX_WEIGHTS_BYTES // MIB} MiB; lower n_features")
    return file.getvalue()


def _store(connection: Connection, job: Job, trained: Trained, npz: bytes) -> None:
    dataset = datasets.find(connection, job.dataset, lock=True)
    if dataset is None or not jobs.succeed(connection, job, version := dataset.last_version + 1):
        return
    models.add(connection, job, version, trained.fingerprint, asdict(trained.model.report), npz)
    promotion = {"promoted_version": version} if job.settings["promote"] else {}
    datasets.change(connection, dataset, last_version=version, **promotion)
    logger.info("job %s: made version %d", job.id, version)


def _persist(database: Database, patience: timedelta, write: Callable[[Connection], None]) -> None:
    """Ride out a database restart. A commit that landed unseen is harmless: each write needs the job still held."""
    deadline = time.monotonic() + patience.total_seconds()
    while True:
        try:
            with database.write() as connection:
                return write(connection)
        except UNAVAILABLE:
            if time.monotonic() > deadline:
                raise
            time.sleep(_HEARTBEAT_SECONDS)


def _explain(error: Exception) -> str:
    if isinstance(error, ReachcurveError):
        return str(error)
    if isinstance(error, MemoryError):
        return "the job ran out of memory; lower n_features, or give the worker more"
    return f"training failed with an unexpected {type(error).__name__}; the worker's log has the details"
