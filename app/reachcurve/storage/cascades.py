"""Cascades: bulk writes, and reads of any revision."""

import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import compress, count, repeat
from typing import Any, NamedTuple, cast

import numpy as np
import psycopg
from psycopg.types.string import BytesBinaryDumper
from pydantic_core import from_json, to_json
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Text,
    and_,
    bindparam,
    exc,
    func,
    select,
    update,
)

from reachcurve.cascade import Cascade
from reachcurve.formats.records import Records, decode
from reachcurve.limits import MAX_PAGE, MAX_PAGE_BYTES
from reachcurve.schemas.cascades import OPTIONAL_FIELDS
from reachcurve.storage import tails
from reachcurve.storage.database import is_postgresql
from reachcurve.storage.tables import COLUMN_OF, byte_length, cascades, in_revision

_WRITTEN = [column for column in cascades.c if column.name not in ("removed_in", "shared", "successor")]
_BINARY_TYPES = {BigInteger: "int8", Integer: "int4", Double: "float8", LargeBinary: "bytea", Text: "text"}
_FIELDS = {name: cascades.c[column] for name, column in COLUMN_OF.items()}
_SOMETIMES = {name: _FIELDS[name] for name in OPTIONAL_FIELDS}
_BYTES_OF_AN_EVENT = 40  # roughly, with its name and its value
_HAS = ", ".join(f"{column.name} IS NOT NULL" for column in _SOMETIMES.values())

# One probe for each id. Asking for a range in order leaves only the index of ids to answer, under `by_index`.
_CURRENT = f"""
    SELECT found.* FROM unnest(%b::text[]) AS wanted (id), LATERAL (
        SELECT id, serial, added_in, digest, sources, n_events, total_count, n_unnamed, {_HAS} FROM cascades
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
    total_count: float | None
    named: int
    fields: list[str]  # the optional ones that it has


class State(NamedTuple):
    """Where a row stands in its cascade's history. tails.py says what it may share."""

    serial: int
    added_in: int
    shared: int | None
    successor: int


@dataclass(frozen=True)
class Stored(Records):
    """Cascades as they were read back, in the order of their serials."""

    ids: Sequence[str]
    serials: Sequence[int]
    stored_digests: Sequence[bytes]
    states: Sequence[State]

    def rows(self) -> Iterator[tuple[int, str, Cascade]]:
        return zip(self.serials, self.ids, self.batch, strict=True)


def last_serial(connection: Connection, dataset_id: int) -> int:
    c = cascades.c
    query = select(c.serial).where(c.dataset_id == dataset_id).order_by(c.serial.desc()).limit(1)
    with by_index(connection):
        return connection.scalar(query) or 0


def add(
    connection: Connection,
    dataset_id: int,
    revision: int,
    after: int,
    records: Records,
    meanwhile: Callable[[], object] = lambda: None,
) -> None:
    """With the serials that follow `after`. `meanwhile` runs once all is sent, as PostgreSQL is still busy then."""
    place = {"dataset_id": repeat(dataset_id), "serial": count(after + 1), "added_in": repeat(revision)}
    columns = {**place, **_contents(records)}
    used = [column for column in _WRITTEN if column.name in place or columns[column.name].count(None) < len(records)]
    names, rows = ", ".join(column.name for column in used), zip(*(columns[c.name] for c in used), strict=False)
    if is_postgresql(connection):
        driver = cast(psycopg.Connection[Any], connection.connection.driver_connection)
        with driver.cursor() as cursor:
            cursor.adapters.register_dumper(bytes, BytesBinaryDumper)  # compiled, unlike the default for bytea
            with cursor.copy(f"COPY cascades ({names}) FROM STDIN (FORMAT BINARY)") as copy:
                copy.set_types([_BINARY_TYPES[type(column.type)] for column in used])
                for row in rows:
                    copy.write_row(row)
                meanwhile()
    else:
        connection.exec_driver_sql(f"INSERT INTO cascades ({names}) VALUES ({', '.join('?' * len(used))})", list(rows))


def _contents(records: Records) -> dict[str, Any]:
    """A list of values for each column that says what the cascades are."""
    batch, sizes = records.batch, np.diff(records.batch.event_offsets)
    return {COLUMN_OF[name]: values for name, values in records.encoded.items()} | {
        "id": list(records.ids),
        "digest": records.digests,
        "n_events": sizes.tolist(),
        "total_count": np.where(batch.has("counts"), records.responses, np.array(None)).tolist(),
        "n_unnamed": np.where(batch.named, sizes - batch.n_filled("reached"), np.array(None)).tolist(),
    }


def rewrite(connection: Connection, dataset_id: int, serial: int, record: Records) -> None:
    """Change a row to this one cascade in all the revisions that have it."""
    contents = {name: value for name, (value,) in _contents(record).items()}
    _change(connection, dataset_id, [{"its": serial, **contents}])


def rename_in_tail(connection: Connection, dataset_id: int, serial: int, fields: dict[str, Any]) -> None:
    """Change the fields that may hold names, in a row that shares its first events."""
    lists = {name: fields[name] for name in ("sources", "reached", "amounts", "delays", "period_amounts", "context")}
    texts = {name: None if value is None else to_json(value).decode() for name, value in lists.items()}
    _change(connection, dataset_id, [{"its": serial, "id": fields["id"], "region": fields["region"], **texts}])


def scramble_digests(connection: Connection, dataset_id: int, serials: Iterable[int]) -> None:
    """Of earlier states, which no upload is compared with."""
    _change(connection, dataset_id, [{"its": serial, "digest": secrets.token_bytes(16)} for serial in serials])


def keep_tails(
    connection: Connection, dataset_id: int, earlier: Stored, later: Records, serials: Sequence[int]
) -> None:
    """Let each of the `earlier` rows share its first events with the `later` cascade in its place, of that serial."""
    changes = []
    for at, (serial, successor) in enumerate(zip(earlier.serials, serials, strict=True)):
        if shared := tails.shared_events(row := _row(earlier, at), _row(later, at)):
            changes.append(
                {"its": serial, "shared": shared, "successor": successor, **_by_column(tails.tail(row, shared))}
            )
    _change(connection, dataset_id, changes)


def make_whole(connection: Connection, dataset_id: int, serials: Collection[int]) -> None:
    """For rows whose successors are about to go."""
    for page in by_serials(connection, dataset_id, serials):
        own = (_by_column(tails.tail(_row(page, at), 0)) for at in range(len(page)))
        changes = [
            {"its": serial, "shared": None, "successor": None, **row}
            for serial, row in zip(page.serials, own, strict=True)
        ]
        _change(connection, dataset_id, changes)


def add_period_amounts(connection: Connection, dataset_id: int, serials: Sequence[int], records: Records) -> None:
    """To rows that were stored without. No digest and no model depends on them."""
    pairs = zip(serials, records.encoded["period_amounts"], strict=True)
    _change(connection, dataset_id, [{"its": serial, "period_amounts": amounts} for serial, amounts in pairs])


def _change(connection: Connection, dataset_id: int, changes: list[dict[str, Any]]) -> None:
    """Each holds `its` serial, and the new values."""
    if changes:
        c = cascades.c
        with by_index(connection):  # one at a time: given a list, PostgreSQL may read the whole data set instead
            connection.execute(
                update(cascades).where(c.dataset_id == dataset_id, c.serial == bindparam("its")), changes
            )


def _row(records: Records, at: int) -> dict[str, Any]:
    return {name: records.encoded[name][at] for name in tails.BY_EVENT}


def _by_column(fields: dict[str, Any]) -> dict[str, Any]:
    return {COLUMN_OF[name]: value for name, value in fields.items()}


def by_serials(connection: Connection, dataset_id: int, serials: Collection[int]) -> Iterator[Stored]:
    """In pages of bounded size, by rising serial."""
    c, waiting = cascades.c, sorted(serials)
    while waiting:
        wanted = and_(c.dataset_id == dataset_id, c.serial.in_(waiting[:MAX_PAGE]))
        page, _ = _read_within(connection, wanted, MAX_PAGE, MAX_PAGE_BYTES)
        yield page
        waiting = waiting[len(page) :]


def current(connection: Connection, dataset_id: int, ids: Collection[str]) -> dict[str, Current]:
    if not ids:
        return {}
    rows: Iterable[Sequence[Any]]
    if is_postgresql(connection):
        with by_index(connection):
            rows = connection.exec_driver_sql(_CURRENT, (list(ids), dataset_id)).all()
    else:
        c = cascades.c
        query = select(c.id, c.serial, c.added_in, c.digest, c.sources, c.n_events, c.total_count)
        query = query.add_columns(c.n_unnamed, *(column.is_not(None) for column in _SOMETIMES.values()))
        rows = connection.execute(query.where(c.dataset_id == dataset_id, c.removed_in.is_(None), c.id.in_(ids)))
    found = {}
    for id, serial, added_in, digest, sources, n_events, total_count, n_unnamed, *has in rows:
        fields = list(compress(_SOMETIMES, has))
        named = n_events - (n_unnamed or 0) if "reached" in fields else 0
        found[id] = Current(serial, added_in, digest, from_json(sources), n_events, total_count, named, fields)
    return found


def retire(connection: Connection, dataset_id: int, serials: Collection[int], revision: int) -> None:
    _change(connection, dataset_id, [{"its": serial, "removed_in": revision} for serial in serials])


def find(connection: Connection, dataset_id: int, id: str) -> Stored | None:
    c = cascades.c
    found = _read(connection, and_(c.dataset_id == dataset_id, c.removed_in.is_(None), c.id == id), 1)
    return found or None


def page_within(
    connection: Connection,
    dataset_id: int,
    revision: int,
    after: int,
    limit: int,
    most_bytes: int,
    window_below: float | None = None,
) -> tuple[Stored, bool]:
    """The cascades of one revision that follow serial `after` and fit `most_bytes`, or one; and whether more follow."""
    wanted = _following(dataset_id, revision, after)
    if window_below is not None:
        wanted &= cascades.c.watched_for < window_below
    return _read_within(connection, wanted, limit, most_bytes)


def ever_stored(
    connection: Connection, dataset_id: int, ids: Collection[str] | None = None
) -> Iterator[tuple[State, dict[str, Any]]]:
    """The rows of all revisions, or those with these ids, with their fields. Each has only the events that it holds."""
    c, after, more = cascades.c, 0, True
    while more:
        wanted = and_(c.dataset_id == dataset_id, c.serial > after, *([] if ids is None else [c.id.in_(ids)]))
        page, more = _read_within(connection, wanted, MAX_PAGE, MAX_PAGE_BYTES, whole=False)
        yield from zip(page.states, page.fields(), strict=True)
        after = page.serials[-1] if page else after


def _read_within(
    connection: Connection, wanted: ColumnElement[bool], limit: int, most_bytes: int, *, whole: bool = True
) -> tuple[Stored, bool]:
    c = cascades.c
    size = byte_length(connection, c.id, *(column for column in _FIELDS.values() if type(column.type) is not Double))
    size += func.coalesce(c.shared, 0) * (_BYTES_OF_AN_EVENT if whole else 0)
    taken, room, more = 0, most_bytes, False
    with by_index(connection):
        with connection.scalars(select(size).where(wanted).order_by(c.serial).limit(limit + 1)) as sizes:
            for n_bytes in sizes:
                room -= n_bytes
                if more := taken == limit or (taken > 0 and room < 0):
                    break
                taken += 1
        return _read(connection, wanted, taken, whole=whole), more


def fields_in_use(connection: Connection, dataset_id: int, revision: int) -> list[str]:
    """The optional fields that any cascade of the revision has."""
    query = select(*map(func.count, _SOMETIMES.values())).where(in_revision(cascades, dataset_id, revision))
    return list(compress(_SOMETIMES, connection.execute(query).one()))


def new_between(connection: Connection, dataset_id: int, earlier: int, later: int) -> list[int]:
    """The serials of the later revision's cascades whose ids the earlier one lacks, rising.

    A cascade that was replaced or appended to since is not among them: a version of the earlier revision saw it.
    """
    c = cascades.c
    changed = select(c.id).where(in_revision(cascades, dataset_id, earlier), c.removed_in.is_not(None))
    known = set(connection.scalars(changed))
    added = select(c.serial, c.id).where(in_revision(cascades, dataset_id, later), c.added_in > earlier)
    return sorted(serial for serial, id in connection.execute(added) if id not in known)


def starts(connection: Connection, dataset_id: int, revision: int) -> tuple[int, bool]:
    """How many cascades have no start, and whether the others' differ."""
    start = cascades.c.start
    query = select(func.count() - func.count(start), func.min(start) != func.max(start))
    undated, differ = connection.execute(query.where(in_revision(cascades, dataset_id, revision))).one()
    return undated, bool(differ)


def distinct_starts(connection: Connection, dataset_id: int, revision: int) -> list[str]:
    """In no order. As their zones may differ, the text does not sort by date."""
    dated = in_revision(cascades, dataset_id, revision), cascades.c.start.is_not(None)
    return list(connection.scalars(select(cascades.c.start).where(*dated).distinct()))


def contexts_and_regions(
    connection: Connection, dataset_id: int, *, ever: bool = False
) -> tuple[Iterator[Any], list[str | None]]:
    """The different ones of the current cascades or, with `ever`, of all revisions."""
    c = cascades.c
    wanted = c.dataset_id == dataset_id, *([] if ever else [c.removed_in.is_(None)])
    contexts, regions = (
        connection.scalars(select(own).where(*wanted).distinct()).all() for own in (c.context, c.region)
    )
    return map(from_json, filter(None, contexts)), list(regions)


def largest(connection: Connection, dataset_id: int, revision: int) -> int:
    """The most responses of one cascade, without the fraction that counts may have."""
    responses = func.coalesce(cascades.c.total_count, cascades.c.n_events)
    return int(connection.scalar(select(func.max(responses)).where(in_revision(cascades, dataset_id, revision))) or 0)


@contextmanager
def by_index(connection: Connection) -> Iterator[None]:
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


def _following(dataset_id: int, revision: int, after: int) -> ColumnElement[bool]:
    return and_(in_revision(cascades, dataset_id, revision), cascades.c.serial > after)


def _read(connection: Connection, wanted: ColumnElement[bool], limit: int, *, whole: bool = True) -> Stored:
    c = cascades.c
    query = select(c.dataset_id, c.serial, c.id, c.digest, c.added_in, c.shared, c.successor)
    query = query.add_columns(*(column.label(name) for name, column in _FIELDS.items()))
    rows: Sequence[Sequence[Any]] = connection.execute(query.where(wanted).order_by(c.serial).limit(limit)).all()
    names = list(query.selected_columns.keys())
    columns = dict(zip(names, list(zip(*rows, strict=True)) or [()] * len(names), strict=True))
    if whole and any(columns["shared"]):
        known: dict[int, tails.Row] = {
            row["serial"]: row for row in (dict(zip(names, row, strict=True)) for row in rows)
        }

        def row_at(serial: int) -> tails.Row:
            if serial not in known:
                its = query.where(c.dataset_id == columns["dataset_id"][0], c.serial == serial)
                known[serial] = connection.execute(its).one()._asdict()
            return known[serial]

        try:
            for serial in reversed(columns["serial"]):  # each then needs only its successor
                known[serial] = tails.whole(known[serial], row_at)
        except exc.NoResultFound:  # it has just been pruned, which made its forerunner whole
            return _read(connection, wanted, limit)
        columns |= {name: tuple(known[serial][name] for serial in columns["serial"]) for name in tails.BY_EVENT}
    batch = decode({name: columns[name] for name in _FIELDS})
    states = list(map(State, *(columns[name] for name in State._fields)))
    return Stored(batch, columns["id"], [""] * len(rows), columns["serial"], columns["digest"], states)
