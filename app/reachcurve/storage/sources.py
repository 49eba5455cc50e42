"""How many current cascades each source has."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, func, select

from reachcurve.storage.database import is_postgresql
from reachcurve.storage.tables import sources

_INSERT = "INSERT INTO sources (dataset_id, source, folded, cascades) "
_ADD_ROW = _INSERT + "VALUES (?, ?, ?, ?)"
_ADD_COLUMNS = _INSERT + "SELECT %s, * FROM unnest(%b::text[], %b::text[], %b::int8[])"  # far quicker than by rows
_SUMMED = " ON CONFLICT (dataset_id, source) DO UPDATE SET cascades = sources.cascades + excluded.cascades"


def adjust(connection: Connection, dataset_id: int, changes: Mapping[str, int]) -> int:
    """Add `changes` to the counts, and return the number of sources that remain."""
    rows = [(source, source.casefold(), change) for source, change in changes.items() if change]
    if rows and is_postgresql(connection):
        connection.exec_driver_sql(_ADD_COLUMNS + _SUMMED, (dataset_id, *map(list, zip(*rows, strict=True))))
    elif rows:
        connection.exec_driver_sql(_ADD_ROW + _SUMMED, [(dataset_id, *row) for row in rows])
    mine = sources.c.dataset_id == dataset_id
    if any(change < 0 for change in changes.values()):
        connection.execute(delete(sources).where(mine, sources.c.cascades == 0))
    return connection.execute(select(func.count()).where(mine)).scalar_one()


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
