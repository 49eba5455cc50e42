"""A whole data set as a stream, from one revision, with no transaction open while the client reads."""

from collections.abc import Iterator
from typing import Literal

from reachcurve.formats.export import (
    attributes_to_csv,
    attributes_to_ndjson,
    attributes_to_parquet,
    to_csv,
    to_ndjson,
    to_parquet,
)
from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.service.browse import shown
from reachcurve.service.lookup import check_revision_is_kept, existing_dataset, existing_version, listed_dataset
from reachcurve.storage import attributes, cascades
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

ExportFormat = Literal["ndjson", "csv", "parquet"]

_TABLES = {"csv": to_csv, "parquet": to_parquet}
_PAGE_ROWS = 2000


def export_cascades(database: Database, name: str, version: int | None, format: ExportFormat) -> Iterator[bytes]:
    """What is missing is refused here, before the first byte of an answer."""
    if (found := _revision(database, name, version)) is None:
        return iter(()) if format == "ndjson" else _TABLES[format]((), None, ())
    dataset, revision = found
    rows = _cascades(database, dataset, revision)
    if format == "ndjson":
        return to_ndjson(rows, dataset.time_unit)
    with database.read() as connection:
        return _TABLES[format](rows, dataset.time_unit, cascades.fields_in_use(connection, dataset.id, revision))


def export_attributes(database: Database, name: str, version: int | None, format: ExportFormat) -> Iterator[bytes]:
    write = attributes_to_parquet if format == "parquet" else attributes_to_csv
    if (found := _revision(database, name, version)) is None:
        return iter(()) if format == "ndjson" else write((), ())
    if format == "ndjson":
        return attributes_to_ndjson(_attributes(database, *found))
    names = {name for _, values in _attributes(database, *found) for name in values}
    return write(_attributes(database, *found), sorted(names))


def _revision(database: Database, name: str, version: int | None) -> tuple[Dataset, int] | None:
    with database.read() as connection:
        dataset = listed_dataset(connection, name) if version is None else existing_dataset(connection, name)
        if dataset is None:
            return None
        return dataset, (dataset if version is None else existing_version(connection, dataset, version)).revision


def _attributes(database: Database, dataset: Dataset, revision: int) -> Iterator[tuple[str, attributes.Values]]:
    after: str | None = ""
    while after is not None:
        with database.read() as connection:
            described = attributes.page(connection, dataset.id, revision, after, _PAGE_ROWS)
            check_revision_is_kept(connection, dataset, revision)
        yield from described.items()
        after = next(reversed(described), None)


def _cascades(database: Database, dataset: Dataset, revision: int) -> Iterator[CascadeOut]:
    after, more = 0, True
    while more:
        with database.read() as connection:
            rows, more = cascades.page_within(connection, dataset.id, revision, after, _PAGE_ROWS, MAX_PAGE_BYTES)
            check_revision_is_kept(connection, dataset, revision)  # breaks the stream, so a part is not taken for all
        yield from shown(rows)
        after = rows.serials[-1] if rows else after
