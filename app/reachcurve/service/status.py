"""The whole service in a few numbers."""

import tempfile
from dataclasses import dataclass
from typing import get_args

from reachcurve.schemas.training import JobState
from reachcurve.storage import datasets, jobs, models
from reachcurve.storage.database import ROOM_BYTES, Database
from reachcurve.storage.refusals import Refused
from reachcurve.storage.schema import check_schema


@dataclass(frozen=True)
class Status:
    jobs: dict[str, int]
    longest_wait: float
    lost_attempts: int
    datasets: int
    cascades: int
    versions: int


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
        return Status(
            jobs=dict.fromkeys(get_args(JobState), 0) | jobs.count_by_state(connection),
            longest_wait=jobs.longest_wait(connection).total_seconds(),
            lost_attempts=jobs.count_lost_attempts(connection),
            datasets=len(stored),
            cascades=sum(dataset.cascades for dataset in stored),
            versions=models.count(connection),
        )
