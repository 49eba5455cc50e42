"""The sources that have current cascades or attributes, and how many cascades each has."""

from collections.abc import Collection, Mapping, Sequence

from pydantic_core import to_json
from sqlalchemy import Connection, case, delete, func, select

from reachcurve.storage.database import is_postgresql
from reachcurve.storage.tables import source_attributes, sources

_INSERT = "INSERT INTO sources (dataset_id, source, folded, cascades) "
_ADD_ROW = _INSERT + "VALUES (?, ?, ?, ?)"
# Far quicker than by rows, and than as arrays, which the driver writes in Python.
_ADD_JSON = _INSERT + "SELECT %s, one->>0, one->>1, (one->>2)::int8 FROM json_array_elements(%s::json) AS one"
_SUMMED = " ON CONFLICT (dataset_id, source) DO UPDATE SET cascades = sources.cascades + excluded.cascades"


def adjust(connection: Connection, dataset_id: int, changes: Mapping[str, int]) -> int:
    """Add `changes` to the counts, and return the number of sources that are in a cascade."""
    _add(connection, dataset_id, [(source, source.casefold(), change) for source, change in changes.items() if change])
    if any(change < 0 for change in changes.values()):
        drop_unused(connection, dataset_id)
    ran = select(func.count()).where(sources.c.dataset_id == dataset_id, sources.c.cascades > 0)
    return connection.execute(ran).scalar_one()


def make_known(connection: Connection, dataset_id: int, ids: Collection[str]) -> None:
    _add(connection, dataset_id, [(source, source.casefold(), 0) for source in ids])


def drop_unused(connection: Connection, dataset_id: int) -> None:
    c, a = sources.c, source_attributes.c
    described = select(a.source).where(a.dataset_id == dataset_id, a.source == c.source, a.removed_in.is_(None))
    connection.execute(delete(sources).where(c.dataset_id == dataset_id, c.cascades == 0, ~described.exists()))


def twin_by_case(connection: Connection, dataset_id: int) -> tuple[str, str] | None:
    """A source without cascades, and one with cascades whose id differs from it only in letter case."""
    c = sources.c
    new, ran = func.min(case((c.cascades == 0, c.source))), func.min(case((c.cascades > 0, c.source)))
    query = select(new, ran).where(c.dataset_id == dataset_id).group_by(c.folded)
    row = connection.execute(query.having(new.is_not(None), ran.is_not(None)).order_by(new).limit(1)).first()
    return (row[0], row[1]) if row else None


def _add(connection: Connection, dataset_id: int, rows: list[tuple[str, str, int]]) -> None:
    if rows and is_postgresql(connection):
        connection.exec_driver_sql(_ADD_JSON + _SUMMED, (dataset_id, to_json(rows).decode()))
    elif rows:
        connection.exec_driver_sql(_ADD_ROW + _SUMMED, [(dataset_id, *row) for row in rows])


def search(connection: Connection, dataset_id: int, text: str, after: str, limit: int) -> list[tuple[str, int]]:
    """Sources whose id holds `text` in any letter case, in the order of their ids."""
    c = sources.c
    query = select(c.source, c.cascades).where(
        c.dataset_id == dataset_id, c.source > after, c.folded.contains(text.casefold(), autoescape=True)
    )
    return [(source, count) for source, count in connection.execute(query.order_by(c.source).limit(limit))]


def counts(connection: Connection, dataset_id: int, ids: Sequence[str]) -> dict[str, int]:
    c = sources.c
    query = select(c.source, c.cascades).where(c.dataset_id == dataset_id, c.source.in_(ids))
    return dict(connection.execute(query).all())
