"""The job row, which is the truth about a job. Every change of state is one conditional UPDATE."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, insert, select, update

from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.training import JobState
from reachcurve.storage.database import now
from reachcurve.storage.datasets import Dataset
from reachcurve.storage.tables import datasets, jobs, models


@dataclass(frozen=True)
class Job:
    serial: int
    id: str
    dataset_id: int
    revision: int
    settings: dict[str, Any]
    state: JobState
    progress: float
    attempt: int
    due_at: datetime
    model_version: int | None
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    dataset: str
    time_unit: TimeUnit
    report: dict[str, Any] | None


_JOBS = select(jobs, datasets.c.name, datasets.c.time_unit, models.c.report).select_from(
    jobs.join(datasets).outerjoin(models, models.c.job_id == jobs.c.id)
)


def add(connection: Connection, dataset: Dataset, settings: dict[str, Any], wake_again: timedelta) -> Job:
    id, moment = str(uuid.uuid4()), now(connection)
    new = insert(jobs).values(id=id, dataset_id=dataset.id, revision=dataset.revision, settings=settings)
    connection.execute(new.values(state="queued", progress=0, attempt=0, created_at=moment, due_at=moment + wake_again))
    return Job(*connection.execute(_JOBS.where(jobs.c.id == id)).one())


def find(connection: Connection, id: str) -> Job | None:
    row = connection.execute(_JOBS.where(jobs.c.id == id)).first()
    return Job(*row) if row else None


def page(connection: Connection, dataset_id: int, state: JobState | None, before: int | None, limit: int) -> list[Job]:
    """Newest first."""
    query = _JOBS.where(jobs.c.dataset_id == dataset_id)
    if state is not None:
        query = query.where(jobs.c.state == state)
    if before is not None:
        query = query.where(jobs.c.serial < before)
    return [Job(*row) for row in connection.execute(query.order_by(jobs.c.serial.desc()).limit(limit))]


def oldest_queued(connection: Connection) -> str | None:
    id: str | None = connection.scalar(
        select(jobs.c.id).where(jobs.c.state == "queued").order_by(jobs.c.serial).limit(1)
    )
    return id


def claim(connection: Connection, id: str, lease: timedelta) -> Job | None:
    """The job under a new attempt number, or None if another delivery got here first."""
    moment = now(connection)
    values = {"state": "running", "attempt": jobs.c.attempt + 1, "started_at": moment, "due_at": moment + lease}
    claimed = _change(connection, and_(jobs.c.id == id, jobs.c.state == "queued"), **values)
    return find(connection, id) if claimed else None


def renew(connection: Connection, job: Job, lease: timedelta, progress: float) -> bool:
    return _change(connection, _held_by(job), due_at=now(connection) + lease, progress=progress)


def release(connection: Connection, job: Job) -> None:
    _change(connection, _held_by(job), state="queued", progress=0, due_at=now(connection))


def succeed(connection: Connection, job: Job, model_version: int) -> bool:
    values = {"state": "succeeded", "progress": 1, "model_version": model_version, "finished_at": now(connection)}
    return _change(connection, _held_by(job), **values)


def fail(connection: Connection, job: Job, error: str) -> None:
    _change(connection, _held_by(job), state="failed", error=error, finished_at=now(connection))


def cancel(connection: Connection, id: str) -> None:
    unfinished = and_(jobs.c.id == id, jobs.c.state.in_(["queued", "running"]))
    _change(connection, unfinished, state="cancelled", finished_at=now(connection))


def any_due(connection: Connection) -> bool:
    due = select(jobs.c.id).where(jobs.c.state.in_(["queued", "running"]), jobs.c.due_at <= now(connection))
    return connection.scalar(due.limit(1)) is not None


def expire_leases(connection: Connection, max_attempts: int, error: str) -> None:
    moment = now(connection)
    expired = and_(jobs.c.state == "running", jobs.c.due_at <= moment)
    _change(connection, and_(expired, jobs.c.attempt >= max_attempts), state="failed", error=error, finished_at=moment)
    _change(connection, and_(expired, jobs.c.attempt < max_attempts), state="queued", progress=0)


def take_waiting(connection: Connection, wake_again: timedelta) -> list[str]:
    """Queued jobs whose wake-up is overdue, oldest first. They will not be due again for `wake_again`."""
    moment = now(connection)
    waiting = update(jobs).where(jobs.c.state == "queued", jobs.c.due_at <= moment).values(due_at=moment + wake_again)
    return [id for _, id in sorted(map(tuple, connection.execute(waiting.returning(jobs.c.serial, jobs.c.id))))]


def _held_by(job: Job) -> ColumnElement[bool]:
    """False once the job was cancelled, deleted, or given to another attempt."""
    return and_(jobs.c.id == job.id, jobs.c.state == "running", jobs.c.attempt == job.attempt)


def _change(connection: Connection, condition: ColumnElement[bool], **values: object) -> bool:
    return connection.execute(update(jobs).where(condition).values(**values)).rowcount > 0
