"""Cascades: bulk writes, and reads of any revision."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, cast

import psycopg
from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, and_, bindparam, exc, func, insert, null, or_, select, update

from reachcurve.formats.records import CascadeRecord
from reachcurve.storage.database import is_postgresql
from reachcurve.storage.tables import cascades

_COPIED = {
    "dataset_id": "int8",
    "serial": "int8",
    "added_in": "int8",
    "id": "text",
    "sources": "text",
    "events": "bytea",
    "n_events": "int4",
    "watched_for": "float8",
    "start": "text",
    "reached": "text",
    "digest": "bytea",
}

# One probe for each id. Asking for a range in order leaves only the index of ids to answer, under `_by_index`.
_CURRENT = """
    SELECT found.* FROM unnest(%b::text[]) AS wanted (id), LATERAL (
        SELECT id, serial, added_in, digest, sources, n_events FROM cascades
        WHERE dataset_id = %s AND id BETWEEN wanted.id AND wanted.id AND removed_in IS NULL ORDER BY id LIMIT 1
    ) AS found
"""


class Current(NamedTuple):
    """Enough of a stored cascade to compare it with a new one, and to take it out of the totals."""

    serial: int
    added_in: int
    digest: bytes
    sources: list[str]
    n_events: int


class Stored(NamedTuple):
    serial: int
    id: str
    sources: list[str]
    events: bytes
    window: float | None
    start: str | None
    reached: list[str] | None
    digest: bytes


def add(connection: Connection, dataset_id: int, revision: int, records: Sequence[CascadeRecord]) -> None:
    """Under the data set's lock."""
    if not records:
        return
    c = cascades.c
    with _by_index(connection):
        last = connection.scalar(select(c.serial).where(c.dataset_id == dataset_id).order_by(c.serial.desc()).limit(1))
    rows = (  # made one at a time, while PostgreSQL stores the ones before
        (
            dataset_id,
            serial,
            revision,
            id,
            to_json(sources).decode(),
            events,
            len(events) // 8,
            window,
            start,
            None if reached is None else to_json(reached).decode(),
            digest,
        )
        for serial, (_, id, sources, events, window, start, reached, digest) in enumerate(records, (last or 0) + 1)
    )
    if is_postgresql(connection):
        driver = cast(psycopg.Connection[Any], connection.connection.driver_connection)
        statement = f"COPY cascades ({', '.join(_COPIED)}) FROM STDIN (FORMAT BINARY)"
        with driver.cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(list(_COPIED.values()))
            for row in rows:
                copy.write_row(row)
    else:
        connection.execute(insert(cascades), [dict(zip(_COPIED, row, strict=True)) for row in rows])


def add_if_all_new(connection: Connection, dataset_id: int, revision: int, records: Sequence[CascadeRecord]) -> bool:
    """Stores nothing if an id is taken or repeated. The index must check that anyway, so it saves a look-up."""
    try:
        with connection.begin_nested():
            add(connection, dataset_id, revision, records)
    except (exc.IntegrityError, psycopg.errors.UniqueViolation):
        return False
    return True


def current(connection: Connection, dataset_id: int, ids: Collection[str]) -> dict[str, Current]:
    if not ids:
        return {}
    rows: Iterable[Sequence[Any]]
    if is_postgresql(connection):
        with _by_index(connection):
            rows = connection.exec_driver_sql(_CURRENT, (list(ids), dataset_id)).all()
    else:
        c = cascades.c
        query = select(c.id, c.serial, c.added_in, c.digest, c.sources, c.n_events)
        rows = connection.execute(query.where(c.dataset_id == dataset_id, c.removed_in.is_(None), c.id.in_(ids)))
    return {
        id: Current(serial, added_in, digest, from_json(sources), n_events)
        for id, serial, added_in, digest, sources, n_events in rows
    }


def retire(connection: Connection, dataset_id: int, serials: Collection[int], revision: int) -> None:
    if serials:
        c = cascades.c
        one = update(cascades).where(c.dataset_id == dataset_id, c.serial == bindparam("old"))
        with _by_index(connection):  # one at a time: given a list, PostgreSQL may read the whole data set instead
            connection.execute(one.values(removed_in=revision), [{"old": serial} for serial in serials])


def find(connection: Connection, dataset_id: int, id: str) -> Stored | None:
    c = cascades.c
    found = _read(connection, and_(c.dataset_id == dataset_id, c.removed_in.is_(None), c.id == id), 1, True)
    return found[0] if found else None


def page(
    connection: Connection, dataset_id: int, revision: int, after: int, limit: int, *, with_reached: bool = True
) -> list[Stored]:
    """The cascades of one revision that follow serial `after`."""
    wanted = and_(_in_revision(dataset_id, revision), cascades.c.serial > after)
    with _by_index(connection):
        return _read(connection, wanted, limit, with_reached)


def new_between(connection: Connection, dataset_id: int, earlier: int, later: int) -> list[int]:
    """The serials of the later revision's cascades whose ids the earlier one lacks, rising."""
    c = cascades.c
    known = set(connection.scalars(select(c.id).where(_in_revision(dataset_id, earlier), c.removed_in.is_not(None))))
    added = select(c.serial, c.id).where(_in_revision(dataset_id, later), c.added_in > earlier)
    return sorted(serial for serial, id in connection.execute(added) if id not in known)


def largest(connection: Connection, dataset_id: int, revision: int) -> int:
    return connection.scalar(select(func.max(cascades.c.n_events)).where(_in_revision(dataset_id, revision))) or 0


@contextmanager
def _by_index(connection: Connection) -> Iterator[None]:
    """Keep PostgreSQL to an index that gives the order asked for.

    It has no statistics on the rows of a running or recent upload, so it takes the data set for tiny, and would read
    all of it for every batch.
    """
    if not is_postgresql(connection):
        yield
        return
    switch = "SELECT set_config('enable_sort', %(to)s, true), set_config('enable_seqscan', %(to)s, true)"
    connection.exec_driver_sql(switch, {"to": "off"})
    yield
    connection.exec_driver_sql(switch, {"to": "on"})


def _in_revision(dataset_id: int, revision: int) -> ColumnElement[bool]:
    c = cascades.c
    still_there = or_(c.removed_in.is_(None), c.removed_in > revision)
    return and_(c.dataset_id == dataset_id, c.added_in <= revision, still_there)


def _read(connection: Connection, wanted: ColumnElement[bool], limit: int, with_reached: bool) -> list[Stored]:
    c = cascades.c
    people = c.reached if with_reached else null()
    query = select(c.serial, c.id, c.sources, c.events, c.watched_for, c.start, people, c.digest)
    return [
        Stored(serial, id, from_json(sources), events, window, start, reached and from_json(reached), digest)
        for serial, id, sources, events, window, start, reached, digest in connection.execute(
            query.where(wanted).order_by(c.serial).limit(limit)
        )
    ]
