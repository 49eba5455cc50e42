"""The whole service in a few numbers."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from threading import Lock
from typing import get_args

from cachetools import LRUCache, cached
from sqlalchemy import Connection

from reachcurve.limits import MAX_METRIC_DATASETS
from reachcurve.model.report import Report, Verdict
from reachcurve.schemas.training import JobState
from reachcurve.storage import datasets, jobs, models, webhooks
from reachcurve.storage.database import ROOM_BYTES, Database, now
from reachcurve.storage.refusals import Refused
from reachcurve.storage.schema import check_schema


@dataclass(frozen=True)
class InUse:
    """A data set's promoted version."""

    dataset: str
    version: int
    model_id: str
    verdict: Verdict
    age: float
    later_revision: int | None  # the data set's, if it has changed since


@dataclass(frozen=True)
class Status:
    in_use: list[InUse]  # of the oldest data sets
    jobs: dict[str, int]
    longest_wait: float
    lost_attempts: int
    datasets: int
    cascades: int
    versions: int
    webhooks: int


def check_ready(database: Database) -> None:
    """Raises what would keep a request from being served."""
    check_writable(database)  # first, as SQLite cannot even be read on a read-only disk
    check_schema(database)


def check_writable(database: Database) -> None:
    database.check_writable()
    try:
        with tempfile.TemporaryFile() as spool:
            spool.write(bytes(ROOM_BYTES))
    except OSError:
        raise no_temporary_room() from None


def no_temporary_room() -> Refused:
    detail = "the server's temporary folder has no room, so nothing was stored; free some, or set TMPDIR to another"
    return Refused(detail, code="disk_full")


def read_status(database: Database) -> Status:
    check_schema(database)
    with database.read() as connection:
        stored = datasets.list_all(connection)
        promoted = sorted((each for each in stored if each.promoted_version), key=lambda each: each.id)
        return Status(
            in_use=list(_in_use(connection, promoted[:MAX_METRIC_DATASETS])),
            jobs=dict.fromkeys(get_args(JobState), 0) | jobs.count_by_state(connection),
            longest_wait=jobs.longest_wait(connection).total_seconds(),
            lost_attempts=jobs.count_lost_attempts(connection),
            datasets=len(stored),
            cascades=sum(dataset.cascades for dataset in stored),
            versions=models.count(connection),
            webhooks=webhooks.count(connection),
        )


def _in_use(connection: Connection, promoted: list[datasets.Dataset]) -> Iterator[InUse]:
    moment = now(connection)
    for dataset in promoted:
        if found := models.find(connection, dataset.id, dataset.promoted_version or 0):
            later = dataset.revision if dataset.revision > found.revision else None
            age = (moment - found.created_at).total_seconds()
            yield InUse(dataset.name, found.version, found.id, _verdict(found), age, later)


@cached(LRUCache(2 * MAX_METRIC_DATASETS), key=lambda version: version.id, lock=Lock())
def _verdict(version: models.Version) -> Verdict:
    return Report.from_dict(version.report).verdict
