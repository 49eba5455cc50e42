"""Data sets. Whoever changes a data set's cascades or versions first takes its row lock."""

from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction

from sqlalchemy import Connection, delete, select, update

from reachcurve.schemas.fields import TimeUnit
from reachcurve.storage.database import now, upsert
from reachcurve.storage.tables import cascades, datasets


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    time_unit: TimeUnit
    revision: int
    cascades: int
    events: int  # of the cascades without counts
    sources: int
    arrivals: int
    last_version: int
    promoted_version: int | None
    created_at: datetime
    counted_events: Fraction
    named_events: int
    unit_is_open: bool
    pruned_before: int
    cascades_with: dict[str, int]
    attribute_kinds: dict[str, dict[str, int]]

    @property
    def responses(self) -> float:
        return float(self.events + self.counted_events)


def find(
    connection: Connection, name: str, *, lock: bool = False, hold: bool = False, exclusive: bool = False
) -> Dataset | None:
    """`lock` waits for other writers and keeps them out; `hold` only keeps the data set from being deleted.

    `exclusive` is a lock that also keeps out those who hold, and so new jobs.
    """
    query = select(datasets).where(datasets.c.name == name)
    if lock or hold or exclusive:
        query = query.with_for_update(key_share=not exclusive, read=hold)
    row = connection.execute(query).first()
    return Dataset(*row) if row else None


def lock_or_create(connection: Connection, name: str, time_unit: TimeUnit) -> tuple[Dataset, bool]:
    """Also tells whether this call made it. A new one's unit stays open until a cascade is stored."""
    created = False
    while (dataset := find(connection, name, lock=True)) is None:
        empty = dict.fromkeys(("revision", "cascades", "events", "sources", "arrivals", "last_version"), 0)
        new = upsert(connection, datasets).values(name=name, time_unit=time_unit, created_at=now(connection), **empty)
        new = new.values(unit_is_open=True).on_conflict_do_nothing()
        created = connection.scalar(new.returning(datasets.c.id)) is not None
    return dataset, created


def list_all(connection: Connection) -> list[Dataset]:
    return [Dataset(*row) for row in connection.execute(select(datasets).order_by(datasets.c.name))]


def change(connection: Connection, dataset: Dataset, **values: object) -> None:
    connection.execute(update(datasets).where(datasets.c.id == dataset.id).values(**values))


def remove(connection: Connection, dataset: Dataset) -> None:
    """With all its cascades, jobs and models."""
    connection.execute(delete(cascades).where(cascades.c.dataset_id == dataset.id))
    connection.execute(delete(datasets).where(datasets.c.id == dataset.id))
