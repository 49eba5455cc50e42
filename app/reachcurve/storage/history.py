"""The only changes to past revisions: erasing and pruning. Both need the data set's exclusive lock."""

from collections.abc import Callable, Collection, Iterable
from typing import Any

from sqlalchemy import JSON, ColumnElement, Connection, Table, delete, select, update

from reachcurve.storage.cascades import make_whole
from reachcurve.storage.database import now
from reachcurve.storage.jobs import UNFINISHED
from reachcurve.storage.tables import cascades, jobs, models, source_attributes


def erase_cascades(connection: Connection, dataset_id: int, ids: Collection[str]) -> list[tuple[str, int]]:
    """Returns the id of each row that went, and the revision that had added it."""
    c = cascades.c
    gone = delete(cascades).where(c.dataset_id == dataset_id, c.id.in_(ids)).returning(c.id, c.added_in)
    return [(id, revision) for id, revision in connection.execute(gone)]


def erase_attributes(connection: Connection, dataset_id: int, ids: Collection[str]) -> list[tuple[str, int]]:
    c = source_attributes.c
    gone = delete(source_attributes).where(c.dataset_id == dataset_id, c.source.in_(ids))
    return [(id, revision) for id, revision in connection.execute(gone.returning(c.source, c.added_in))]


def described_sources(connection: Connection, dataset_id: int) -> Iterable[str]:
    """Those that have attributes in any revision."""
    c = source_attributes.c
    return connection.scalars(select(c.source).where(c.dataset_id == dataset_id))


def restart_jobs(connection: Connection, dataset_id: int) -> list[str]:
    """Take running jobs from their runners, which hold what is being erased. Returns their ids.

    Queued jobs are locked too, so that none is claimed, and reads the data, before this transaction ends.
    """
    mine = jobs.c.dataset_id == dataset_id
    connection.execute(select(jobs.c.id).where(mine, UNFINISHED).with_for_update())
    running = update(jobs).where(mine, jobs.c.state == "running")
    return list(
        connection.scalars(running.values(state="queued", progress=0, due_at=now(connection)).returning(jobs.c.id))
    )


def redact_jobs(connection: Connection, dataset_id: int, redact: Callable[[Any], Any]) -> None:
    """Pass each job's error, and all that it holds as JSON, through `redact`."""
    columns = [jobs.c.error, *(column for column in jobs.c if isinstance(column.type, JSON))]
    for id, *held in connection.execute(select(jobs.c.id, *columns).where(jobs.c.dataset_id == dataset_id)).all():
        pairs = zip(columns, held, map(redact, held), strict=True)
        if changed := {column: new for column, old, new in pairs if new != old}:
            connection.execute(update(jobs).where(jobs.c.id == id).values(changed))


def prune_cascades(connection: Connection, dataset_id: int) -> int:
    c = cascades.c
    going = set(connection.scalars(select(c.serial).where(*_unneeded(cascades, dataset_id))))
    sharing = connection.execute(select(c.serial, c.successor).where(c.dataset_id == dataset_id, c.shared > 0))
    make_whole(
        connection, dataset_id, [serial for serial, later in sharing.all() if later in going and serial not in going]
    )
    return connection.execute(delete(cascades).where(*_unneeded(cascades, dataset_id))).rowcount


def prune_attributes(connection: Connection, dataset_id: int) -> int:
    return connection.execute(delete(source_attributes).where(*_unneeded(source_attributes, dataset_id))).rowcount


def _unneeded(table: Table, dataset_id: int) -> list[ColumnElement[bool]]:
    """The rows that are neither current, nor in the revision of a version or of an unfinished job."""
    c = table.c

    def readers(of: Table, *also: ColumnElement[bool]) -> ColumnElement[bool]:
        reads_it = of.c.dataset_id == dataset_id, of.c.revision >= c.added_in, of.c.revision < c.removed_in
        return select(of.c.id).where(*reads_it, *also).exists()

    return [c.dataset_id == dataset_id, c.removed_in.is_not(None), ~readers(models), ~readers(jobs, UNFINISHED)]
