"""How many current cascades each source has."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, func, select

from reachcurve.storage.database import upsert
from reachcurve.storage.tables import sources


def adjust(connection: Connection, dataset_id: int, changes: Mapping[str, int]) -> int:
    """Add `changes` to the counts, and return the number of sources that remain."""
    rows = [
        {"dataset_id": dataset_id, "source": source, "folded": source.casefold(), "cascades": change}
        for source, change in changes.items()
        if change
    ]
    if rows:
        insert = upsert(connection, sources)
        summed = {"cascades": sources.c.cascades + insert.excluded.cascades}
        connection.execute(insert.on_conflict_do_update(index_elements=["dataset_id", "source"], set_=summed), rows)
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
