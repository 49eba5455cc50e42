"""A whole data set as a stream, from one revision, with no transaction open while the client reads."""

from collections.abc import Iterator
from typing import Literal

from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.service.lookup import check_revision_is_kept, existing_dataset, existing_version, listed_dataset
from reachcurve.storage import attributes, cascades
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

ExportFormat = Literal["ndjson", "csv", "parquet"]

_PAGE_ROWS = 2000


def export_cascades(database: Database, name: str, version: int | None, format: ExportFormat) -> Iterator[bytes]:
    """What is missing is refused here, before the first byte of an answer."""
    from reachcurve.formats import export  # Polars is slow to import

    write = {"ndjson": export.to_ndjson, "csv": export.to_csv, "parquet": export.to_parquet}[format]
    if (found := _revision(database, name, version)) is None:
        return write((), None, ())
    dataset, revision = found
    with database.read() as connection:
        in_use = () if format == "ndjson" else cascades.fields_in_use(connection, dataset.id, revision)
    return write(_cascades(database, dataset, revision), dataset.time_unit, in_use)


def export_attributes(database: Database, name: str, version: int | None, format: ExportFormat) -> Iterator[bytes]:
    from reachcurve.formats import export

    found = _revision(database, name, version)
    described = (lambda: _attributes(database, *found)) if found else tuple
    if format == "ndjson":
        return export.attributes_to_ndjson(described())
    write = export.attributes_to_parquet if format == "parquet" else export.attributes_to_csv
    return write(described(), sorted({name for _, values in described() for name in values}))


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


def _cascades(database: Database, dataset: Dataset, revision: int) -> Iterator[cascades.Stored]:
    after, more = 0, True
    while more:
        with database.read() as connection:
            rows, more = cascades.page_within(connection, dataset.id, revision, after, _PAGE_ROWS, MAX_PAGE_BYTES)
            check_revision_is_kept(connection, dataset, revision)  # breaks the stream, so a part is not taken for all
        yield rows
        after = rows.serials[-1] if rows else after
