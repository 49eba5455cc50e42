"""Jobs as users see them, and the sweep that finds the ones whose runner or wake-up was lost."""

import logging
from datetime import timedelta

from pydantic import TypeAdapter

from reachcurve import logs
from reachcurve.errors import Busy, Conflict, InvalidInput
from reachcurve.learning.settings import check_half_life, check_population
from reachcurve.notices import advise, quote
from reachcurve.schemas.training import (
    BacktestRequest,
    JobKind,
    JobOut,
    JobPage,
    JobState,
    LearnerSettings,
    ReplaySettings,
    TrainSettings,
)
from reachcurve.service import backtests, rules
from reachcurve.service.announcements import announce_end
from reachcurve.service.lookup import Serial, existing_job, listed_dataset, one_page, read_cursor
from reachcurve.service.memory import ADVICE
from reachcurve.service.training import learner_for
from reachcurve.settings import Settings
from reachcurve.storage import cascades, datasets, jobs
from reachcurve.storage.database import Database

logger = logging.getLogger(__name__)

_SERIAL: TypeAdapter[int] = TypeAdapter(Serial)


def submit_backtest(database: Database, settings: Settings, name: str, request: BacktestRequest) -> JobOut:
    training = TrainSettings(**request.model_dump(include=set(LearnerSettings.model_fields)), promote=False)
    return submit(database, settings, name, training, request)


def submit(
    database: Database, settings: Settings, name: str, request: TrainSettings, replay: ReplaySettings | None = None
) -> JobOut:
    """Commit a job on the data set's current revision. Waking a runner is up to the caller, afterwards."""
    with database.write() as connection:
        dataset = datasets.find(connection, name, hold=True)
        if dataset is None or dataset.cascades == 0:
            advice = "check {}, or use {} first", "dataset", "POST /cascades"
            raise Conflict(*advise(f"data set {quote(name)} has no cascades", *advice, dataset=name))
        if replay is not None:
            backtests.check(connection, dataset, replay)
        learner = learner_for(request, dataset.time_unit)
        # A baseline may exceed the population, and only the fit knows whether it learns one.
        no_baseline = not (request.baseline or any(map(dataset.cascades_with.get, ("controls", "counts"))))
        if request.population is not None and request.measure == "responses" and no_baseline:
            check_population(request.population, cascades.largest(connection, dataset.id, dataset.revision))
        if request.holdout == "date":
            _check_dated(*cascades.starts(connection, dataset.id, dataset.revision))
        if isinstance(learner.half_life, timedelta):
            check_half_life(dataset.cascades - cascades.starts(connection, dataset.id, dataset.revision)[0])
        if (queued := jobs.count_queued(connection)) >= settings.max_queued_jobs:
            cause = f"{queued:,} jobs are queued, and REACHCURVE_MAX_QUEUED_JOBS allows no more"
            raise Busy(*advise(cause, "wait for some to start, or use {}", "POST /jobs/{id}/cancel", count=queued))
        backtest = None if replay is None else replay.model_dump(include=set(ReplaySettings.model_fields))
        asked = request.model_dump() | {"horizon": learner.horizon}
        job = jobs.add(connection, dataset, asked, settings.wake_again, backtest=backtest)
    logger.info("job queued", extra=logs.fields(job_id=job.id, dataset=name))
    return _shown(job)


def _check_dated(undated: int, starts_differ: bool) -> None:
    if undated or not starts_differ:
        fault = f"{undated:,} cascade(s) have no start" if undated else "all cascades have one start"
        facts = advise(f"cascades cannot be held out by date, as {fault}", "leave {} out", "holdout", undated=undated)
        raise InvalidInput(*facts, code="needs_dates", field="holdout")


def get_job(database: Database, id: str, name: str | None) -> JobOut:
    with database.read() as connection:
        return _shown(existing_job(connection, id, name))


def list_jobs(
    database: Database, name: str, kind: JobKind, state: JobState | None, cursor: str | None, limit: int
) -> JobPage:
    before = read_cursor(cursor, _SERIAL)
    with database.read() as connection:
        dataset = listed_dataset(connection, name)
        rows = jobs.page(connection, dataset.id, kind, state, before, limit + 1) if dataset else []
    rows, next_cursor = one_page(rows, limit, lambda job: job.serial)
    return JobPage(jobs=[_shown(job) for job in rows], next_cursor=next_cursor)


def cancel(database: Database, settings: Settings, id: str, name: str | None) -> JobOut:
    """Final at once: the runner stops at its next heartbeat, and cannot store a model even if it gets to the end."""
    with database.write() as connection:
        if jobs.cancel(connection, id):
            announce_end(connection, settings, id)
        job = existing_job(connection, id, name)
    if job.state != "cancelled":
        raise Conflict(f"job {quote(id)} has already {job.state}, so there is nothing to cancel", {"state": job.state})
    return _shown(job)


def sweep(database: Database, settings: Settings) -> list[str]:
    """Mend what was lost, and queue the retraining that is due. Returns the jobs that need a wake-up."""
    return _recover(database, settings) + rules.queue_due(database, settings)


def _recover(database: Database, settings: Settings) -> list[str]:
    """Requeue or fail jobs whose lease ran out. Returns the queued jobs whose wake-up is overdue."""
    with database.read() as connection:
        if not jobs.any_due(connection):
            return []
    error = (
        f"the process running this job died or lost the database on each of {settings.max_attempts} attempts. "
        "Unless the worker's log shows that the database was down, full or ended statements, "
        f"it may have run out of memory: {ADVICE}"
    )
    with database.write() as connection:
        for id in jobs.expire_leases(connection, settings.max_attempts, error):
            logger.warning(
                "the job's lease ran out: its runner died or lost the database", extra=logs.fields(job_id=id)
            )
            announce_end(connection, settings, id)
        return jobs.take_waiting(connection, settings.wake_again)


def _shown(job: jobs.Job) -> JobOut:
    report = job.report or {"horizon": job.settings["horizon"], "warnings": (job.backtest or {}).get("warnings", [])}
    extra = {"attempts": job.attempt, "horizon": report["horizon"], "warnings": report["warnings"]}
    return JobOut.model_validate({**vars(job), **extra})
