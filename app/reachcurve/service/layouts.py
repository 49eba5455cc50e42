"""Looking at the layouts that a data set remembers, and forgetting them."""

from reachcurve.schemas.layout import LayoutList
from reachcurve.service.lookup import existing_dataset, listed_dataset
from reachcurve.storage import layouts
from reachcurve.storage.database import Database


def list_layouts(database: Database, name: str) -> LayoutList:
    with database.read() as connection:
        dataset = listed_dataset(connection, name)
        return LayoutList(layouts=layouts.find(connection, dataset.id) if dataset else [])


def forget_layouts(database: Database, name: str) -> None:
    with database.write() as connection:
        layouts.forget(connection, existing_dataset(connection, name, lock=True).id)
