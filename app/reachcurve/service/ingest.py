"""Uploads. All of one is checked and spooled to disk first, so that a slow client never holds a lock."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sqlalchemy import Connection

from reachcurve.errors import Conflict, InvalidInput
from reachcurve.formats.reading import Placed, Reading
from reachcurve.formats.records import CascadeRecord, as_record
from reachcurve.limits import MIB
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import Preview
from reachcurve.service import idempotency
from reachcurve.service.lookup import existing_dataset, no_such_cascade
from reachcurve.service.preview import Tally
from reachcurve.service.revision import Revision, totals_of
from reachcurve.service.spool import spooled
from reachcurve.storage import cascades, datasets, layouts
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset

Batches = Iterator[list[CascadeRecord]]

_BATCH_CASCADES = 5000
_BATCH_BYTES = 4 * MIB


@dataclass(frozen=True)
class Upload:
    dataset: str
    reading: Reading = field(default_factory=Reading)
    replace: bool = False
    idempotency_key: str | None = None
    new_dataset: bool = False  # refuse a data set that exists


def ingest(database: Database, upload: Upload, given: Iterable[Placed]) -> UploadResult:
    """Store all of the cascades, or none."""
    with _spooled(_records(database, upload, given), upload.replace) as (batches, fingerprint):
        key = upload.idempotency_key
        with database.write() as connection:
            dataset, created = datasets.lock_or_create(connection, upload.dataset, upload.reading.unit)
            if first := idempotency.first_answer(connection, dataset.id, key, fingerprint, UploadResult):
                return first
            result = _store(connection, dataset, created, upload, batches)
            return idempotency.remember(connection, dataset.id, key, fingerprint, result)


def dry_run(database: Database, upload: Upload, given: Iterable[Placed]) -> Preview:
    """The same steps, rolled back, so that the counts and the refusals are those of the upload itself."""
    tally = Tally()
    records = tally.counted(_records(database, upload, given))
    with _spooled(records, upload.replace) as (batches, _), database.write() as connection:
        dataset, created = datasets.lock_or_create(connection, upload.dataset, upload.reading.unit)
        result = _store(connection, dataset, created, upload, batches)
        connection.rollback()
    return tally.preview(result, upload.reading)


def put_cascade(database: Database, upload: Upload, id: str, given: Iterable[Placed]) -> UploadResult:
    """Create or replace the one cascade with this id."""
    found = [cascade for _, cascade in given]
    if len(found) != 1:
        raise InvalidInput(f"the body holds {len(found):,} cascades; give exactly one, or use POST /cascades")
    if found[0].id not in (None, id):
        raise InvalidInput(f"id is {quote(found[0].id)} in the body but {quote(id)} in the address; make them equal")
    return ingest(database, upload, [("the cascade", found[0].model_copy(update={"id": id}))])


def delete_cascade(database: Database, name: str, id: str) -> None:
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        found = cascades.current(connection, dataset.id, [id])
        if not found:
            raise no_such_cascade(name, id)
        revision = Revision(connection, dataset)
        revision.remove([found[id]])
        revision.finish()


def delete_dataset(database: Database, name: str) -> None:
    with database.write() as connection:
        datasets.remove(connection, existing_dataset(connection, name, lock=True))


def _records(database: Database, upload: Upload, given: Iterable[Placed]) -> Iterator[CascadeRecord]:
    with database.read() as connection:
        existing = datasets.find(connection, upload.dataset)
        upload.reading.remembered = layouts.find(connection, existing.id) if existing else ()
    if existing and upload.new_dataset and upload.idempotency_key is None:  # with a key, this may be a retry
        raise _name_taken(upload.dataset)
    if existing and not existing.unit_is_open:
        upload.reading.dataset_unit = existing.time_unit
    return upload.reading.records(given)


def _name_taken(name: str) -> Conflict:
    message = f"the name {quote(name)} is taken; choose another, or add to that data set instead"
    return Conflict(message, code="name_taken", field="dataset")


def _store(connection: Connection, dataset: Dataset, created: bool, upload: Upload, batches: Batches) -> UploadResult:
    if upload.new_dataset and not created:
        raise _name_taken(dataset.name)
    unit, findings = upload.reading.unit, upload.reading.findings
    if dataset.unit_is_open:
        datasets.change(connection, dataset, time_unit=unit, unit_is_open=False)
    elif dataset.time_unit != unit:
        raise Conflict(f"data set {quote(dataset.name)} was just created in {dataset.time_unit}; send again")
    revision = Revision(connection, dataset)
    revision.store(batches, replace=upload.replace, findings=findings)
    after = revision.finish()
    if remembered := upload.reading.to_remember():
        layouts.remember(connection, dataset.id, remembered)
    assumed = dataset.unit_is_open and upload.reading.unit_assumed
    return UploadResult(
        dataset=dataset.name,
        time_unit=unit,
        accepted=revision.added,
        replaced=revision.replaced,
        duplicates=revision.duplicates,
        total=after.cascades,
        before=totals_of(dataset),
        after=after,
        layout=upload.reading.layout,
        rows=upload.reading.rows,
        unused_columns=upload.reading.table.other_columns if upload.reading.table else None,
        warnings=[*findings.notices(), *revision.losses(), *([_unit_assumed(unit)] if assumed else [])],
    )


@contextmanager
def _spooled(records: Iterable[CascadeRecord], replace: bool) -> Iterator[tuple[Batches, bytes]]:
    """The records in batches, read back from disk, and a fingerprint of them all."""
    fingerprint = hashlib.blake2b(b"replace" if replace else b"refuse", digest_size=16)

    def plain(batch: list[CascadeRecord]) -> list[tuple[object, ...]]:
        fingerprint.update(b"".join([record.digest + f"{record.id or ''}\0".encode() for record in batch]))
        return list(map(tuple, batch))

    with spooled(map(plain, _batches(records))) as stored:
        yield (list(map(as_record, rows)) for rows in stored), fingerprint.digest()


def _batches(records: Iterable[CascadeRecord]) -> Batches:
    batch: list[CascadeRecord] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.events) * (1 if record.reached is None else 10) + 64 * len(record.sources)  # an id as text
        if len(batch) == _BATCH_CASCADES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unit_assumed(unit: TimeUnit) -> Notice:
    return Notice(
        "time_unit_assumed",
        f"No time_unit was given, so this data set counts in {unit}. If that is wrong, delete the data set and "
        "upload again with ?time_unit=seconds, minutes, days or years.",
    )
