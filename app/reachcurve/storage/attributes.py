"""The attributes of sources, in any revision."""

from collections.abc import Collection, Mapping

from pydantic_core import from_json, to_json
from sqlalchemy import ColumnElement, Connection, bindparam, func, insert, select, update

from reachcurve.storage.cascades import by_index
from reachcurve.storage.tables import in_revision, source_attributes

Values = dict[str, float | str | bool | None]

_c = source_attributes.c


def snapshot(connection: Connection, dataset_id: int, revision: int) -> dict[str, Values]:
    """Every source that was described in that revision, by id. An unknown value is absent, so some may have none."""
    return _read(connection, in_revision(source_attributes, dataset_id, revision))


def page(connection: Connection, dataset_id: int, revision: int, after: str, limit: int) -> dict[str, Values]:
    with by_index(connection):
        return _read(connection, in_revision(source_attributes, dataset_id, revision) & (_c.source > after), limit)


def current(connection: Connection, dataset_id: int, ids: Collection[str]) -> dict[str, Values]:
    return _read(connection, _current(dataset_id) & _c.source.in_(ids))


def count(connection: Connection, dataset_id: int) -> int:
    return connection.execute(select(func.count()).where(_current(dataset_id))).scalar_one()


def add(connection: Connection, dataset_id: int, revision: int, described: Mapping[str, Values]) -> None:
    """Under the data set's lock, and after `retire` for those that had attributes."""
    if described:
        rows = [{"source": id, "attributes": to_json(values).decode()} for id, values in described.items()]
        connection.execute(insert(source_attributes).values(dataset_id=dataset_id, added_in=revision), rows)


def retire(connection: Connection, dataset_id: int, revision: int, ids: Collection[str]) -> None:
    if ids:
        one = update(source_attributes).where(_current(dataset_id), _c.source == bindparam("old"))
        with by_index(connection):
            connection.execute(one.values(removed_in=revision), [{"old": id} for id in ids])


def _current(dataset_id: int) -> ColumnElement[bool]:
    return (_c.dataset_id == dataset_id) & _c.removed_in.is_(None)


def _read(connection: Connection, wanted: ColumnElement[bool], limit: int | None = None) -> dict[str, Values]:
    rows = connection.execute(select(_c.source, _c.attributes).where(wanted).order_by(_c.source).limit(limit))
    return {id: from_json(values) for id, values in rows}
