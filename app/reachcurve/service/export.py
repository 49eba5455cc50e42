"""A whole data set as a stream, from one revision, with no transaction open while the client reads."""

from collections.abc import Iterator

from reachcurve.errors import NotFound
from reachcurve.notices import quote
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit
from reachcurve.service.browse import shown
from reachcurve.service.lookup import existing_dataset, existing_version, listed_dataset
from reachcurve.storage import cascades, datasets
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

_PAGE_CASCADES = 2000
_PAGE_EVENTS = 2_000_000


def all_cascades(database: Database, name: str, version: int | None) -> tuple[Iterator[CascadeOut], TimeUnit | None]:
    """What is missing is refused here, before the first byte of an answer."""
    with database.read() as connection:
        dataset = listed_dataset(connection, name) if version is None else existing_dataset(connection, name)
        if dataset is None:
            return iter(()), None
        revision = (dataset if version is None else existing_version(connection, dataset, version)).revision
        largest = cascades.largest(connection, dataset.id, revision)
    return _pages(database, dataset, revision, min(_PAGE_CASCADES, _PAGE_EVENTS // (largest + 1))), dataset.time_unit


def _pages(database: Database, dataset: Dataset, revision: int, size: int) -> Iterator[CascadeOut]:
    after = 0
    while True:
        with database.read() as connection:
            rows = cascades.page(connection, dataset.id, revision, after, size)
            if not rows:
                still = datasets.find(connection, dataset.name)
                if still is None or still.id != dataset.id:  # breaks the stream, so that a part is not taken for all
                    raise NotFound(f"data set {quote(dataset.name)} was deleted during its export")
                return
        yield from map(shown, rows)
        after = rows[-1].serial
