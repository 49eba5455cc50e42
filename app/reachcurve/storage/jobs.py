"""The job row, which is the truth about a job. Every change of state is one conditional UPDATE."""

import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, insert, select, update

from reachcurve import logs
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.training import JobKind, JobState
from reachcurve.storage.database import now, take_lock
from reachcurve.storage.datasets import Dataset
from reachcurve.storage.tables import datasets, jobs, models


@dataclass(frozen=True)
class Job:
    serial: int
    id: str
    dataset_id: int
    revision: int
    settings: dict[str, Any]
    arrivals: int
    retraining: dict[str, Any] | None
    state: JobState
    progress: float
    attempt: int
    lost_attempts: int
    request_id: str | None
    due_at: datetime
    model_version: int | None
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    kind: JobKind
    backtest: dict[str, Any] | None
    dataset: str
    time_unit: TimeUnit
    report: dict[str, Any] | None


_QUEUE_LOCK = 0x7175657565  # any fixed number
UNFINISHED = jobs.c.state.in_(["queued", "running"])
_LIGHT_COLUMNS = [column for column in jobs.c if column is not jobs.c.result]
_JOBS: Select[*tuple[Any, ...]] = select(
    *_LIGHT_COLUMNS, datasets.c.name, datasets.c.time_unit, models.c.report
).select_from(jobs.join(datasets).outerjoin(models, models.c.job_id == jobs.c.id))


def add(
    connection: Connection,
    dataset: Dataset,
    settings: dict[str, Any],
    wake_again: timedelta,
    retraining: dict[str, Any] | None = None,
    backtest: dict[str, Any] | None = None,
) -> Job:
    id, moment = str(uuid.uuid4()), now(connection)
    new = insert(jobs).values(id=id, dataset_id=dataset.id, revision=dataset.revision, settings=settings)
    new = new.values(
        arrivals=dataset.arrivals, retraining=retraining, lost_attempts=0, request_id=logs.request_id.get()
    )
    new = new.values(kind="training" if backtest is None else "backtest", backtest=backtest)
    connection.execute(new.values(state="queued", progress=0, attempt=0, created_at=moment, due_at=moment + wake_again))
    return Job(*connection.execute(_JOBS.where(jobs.c.id == id)).one())


def find(connection: Connection, id: str) -> Job | None:
    row = connection.execute(_JOBS.where(jobs.c.id == id)).first()
    return Job(*row) if row else None


def result(connection: Connection, id: str) -> dict[str, Any] | None:
    found: dict[str, Any] | None = connection.scalar(select(jobs.c.result).where(jobs.c.id == id))
    return found


def page(
    connection: Connection, dataset_id: int, kind: JobKind, state: JobState | None, before: int | None, limit: int
) -> list[Job]:
    """Newest first."""
    query = _JOBS.where(jobs.c.dataset_id == dataset_id, jobs.c.kind == kind)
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


def count_by_state(connection: Connection) -> dict[str, int]:
    return dict(connection.execute(select(jobs.c.state, func.count()).group_by(jobs.c.state)).all())


def count_queued(connection: Connection) -> int:
    """Other callers wait for this transaction, so that two cannot both take the last place."""
    take_lock(connection, _QUEUE_LOCK)
    return connection.execute(select(func.count()).where(jobs.c.state == "queued")).scalar_one()


def count_lost_attempts(connection: Connection) -> int:
    return connection.scalar(select(func.sum(jobs.c.lost_attempts))) or 0


def longest_wait(connection: Connection) -> timedelta:
    """The age of the oldest queued job."""
    created: datetime | None = connection.scalar(select(func.min(jobs.c.created_at)).where(jobs.c.state == "queued"))
    return now(connection) - created if created else timedelta(0)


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


def succeed(connection: Connection, job: Job, **made: object) -> bool:
    """`made` has the columns that tell what the job made."""
    return _change(connection, _held_by(job), state="succeeded", progress=1, finished_at=now(connection), **made)


def fail(connection: Connection, job: Job, error: str) -> bool:
    return _change(connection, _held_by(job), state="failed", error=error, finished_at=now(connection))


def cancel(connection: Connection, id: str) -> bool:
    return _change(connection, and_(jobs.c.id == id, UNFINISHED), state="cancelled", finished_at=now(connection))


def any_due(connection: Connection) -> bool:
    due = select(jobs.c.id).where(UNFINISHED, jobs.c.due_at <= now(connection))
    return connection.scalar(due.limit(1)) is not None


def expire_leases(connection: Connection, max_attempts: int, error: str) -> list[str]:
    """Requeue the jobs whose lease ran out, or fail them if that has happened too often. Returns their ids."""
    moment, lost = now(connection), jobs.c.lost_attempts + 1
    expired = update(jobs).where(jobs.c.state == "running", jobs.c.due_at <= moment).values(lost_attempts=lost)
    failed = expired.where(lost >= max_attempts).values(state="failed", error=error, finished_at=moment)
    requeued = expired.where(lost < max_attempts).values(state="queued", progress=0)
    return [id for change in (failed, requeued) for id in connection.scalars(change.returning(jobs.c.id))]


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
