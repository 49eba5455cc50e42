"""A whole data set as a stream, from one revision, with no transaction open while the client reads."""

from collections.abc import Iterator
from typing import Literal

from reachcurve.formats.export import to_csv, to_ndjson
from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.service.browse import shown
from reachcurve.service.lookup import check_revision_is_kept, existing_dataset, existing_version, listed_dataset
from reachcurve.storage import cascades
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

ExportFormat = Literal["ndjson", "csv"]

_PAGE_ROWS = 2000


def export_cascades(database: Database, name: str, version: int | None, format: ExportFormat) -> Iterator[bytes]:
    """What is missing is refused here, before the first byte of an answer."""
    with database.read() as connection:
        dataset = listed_dataset(connection, name) if version is None else existing_dataset(connection, name)
        if dataset is None:
            return to_csv((), None) if format == "csv" else iter(())
        revision = (dataset if version is None else existing_version(connection, dataset, version)).revision
        rows = _cascades(database, dataset, revision)
        if format == "ndjson":
            return to_ndjson(rows, dataset.time_unit)
        return to_csv(rows, dataset.time_unit, cascades.fields_in_use(connection, dataset.id, revision))


def _cascades(database: Database, dataset: Dataset, revision: int) -> Iterator[CascadeOut]:
    after, more = 0, True
    while more:
        with database.read() as connection:
            rows, more = cascades.page_within(connection, dataset.id, revision, after, _PAGE_ROWS, MAX_PAGE_BYTES)
            check_revision_is_kept(connection, dataset, revision)  # breaks the stream, so a part is not taken for all
        for row in rows:
            yield shown(row)
            after = row.serial
