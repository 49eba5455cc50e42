"""The layouts that a data set remembers, one for each header. Whoever changes them holds the data set's lock."""

from sqlalchemy import Connection, delete, insert, select

from reachcurve.limits import MAX_LAYOUTS
from reachcurve.schemas.layout import Remembered
from reachcurve.storage.tables import layouts


def find(connection: Connection, dataset_id: int) -> list[Remembered]:
    """The latest first."""
    stored = connection.scalar(select(layouts.c.remembered).where(layouts.c.dataset_id == dataset_id))
    return [Remembered.model_validate(item) for item in stored or ()]


def remember(connection: Connection, dataset_id: int, latest: Remembered) -> None:
    others = [known for known in find(connection, dataset_id) if set(known.header) != set(latest.header)]
    keep_only(connection, dataset_id, [latest, *others][:MAX_LAYOUTS])


def keep_only(connection: Connection, dataset_id: int, kept: list[Remembered]) -> None:
    forget(connection, dataset_id)
    if kept:
        stored = [known.model_dump(mode="json") for known in kept]
        connection.execute(insert(layouts).values(dataset_id=dataset_id, remembered=stored))


def forget(connection: Connection, dataset_id: int) -> None:
    connection.execute(delete(layouts).where(layouts.c.dataset_id == dataset_id))
