"""Uploads. All of one is checked and spooled to disk first, so that a slow client never holds a lock."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sqlalchemy import Connection

from reachcurve.context import Variety
from reachcurve.errors import Conflict, InvalidInput
from reachcurve.formats.reading import Reading
from reachcurve.formats.records import Records
from reachcurve.formats.spool import spooled
from reachcurve.notices import Notice, advise, quote
from reachcurve.schemas.cascades import OnConflict, UploadResult
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import Preview
from reachcurve.service import idempotency
from reachcurve.service.lookup import existing_dataset, no_such_cascade
from reachcurve.service.preview import Tally
from reachcurve.service.revision import Revision, totals_of
from reachcurve.storage import cascades, datasets, layouts
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset


@dataclass(frozen=True)
class Upload:
    dataset: str
    reading: Reading = field(default_factory=Reading)
    on_conflict: OnConflict = "error"
    idempotency_key: str | None = None
    new_dataset: bool = False  # refuse a data set that exists


def ingest(database: Database, upload: Upload, given: Iterable[Records]) -> UploadResult:
    """Store all of the cascades, or none. `given` must be lazy: how it is read depends on the data set."""
    _prepare(database, upload)
    key = upload.idempotency_key
    with spooled(given) as batches:
        fingerprint = b"" if key is None else _fingerprint(batches, upload.on_conflict)
        with database.write() as connection:
            dataset, created = datasets.lock_or_create(connection, upload.dataset, upload.reading.unit)
            if first := idempotency.first_answer(connection, dataset.id, key, fingerprint, UploadResult):
                return first
            result = _store(connection, dataset, created, upload, batches)
            return idempotency.remember(connection, dataset.id, key, fingerprint, result)


def dry_run(database: Database, upload: Upload, given: Iterable[Records]) -> Preview:
    """The same steps, rolled back, so that the counts and the refusals are those of the upload itself."""
    _prepare(database, upload)
    tally = Tally()
    with spooled(tally.counted(given)) as batches, database.write() as connection:
        dataset, created = datasets.lock_or_create(connection, upload.dataset, upload.reading.unit)
        result = _store(connection, dataset, created, upload, batches)
        connection.rollback()
    return tally.preview(result, upload.reading)


def put_cascade(database: Database, upload: Upload, id: str, given: Iterable[Records]) -> UploadResult:
    """Create or replace the one cascade with this id."""

    def the_one() -> Iterator[Records]:
        found = list(given)
        if (count := sum(map(len, found))) != 1:
            raise InvalidInput(
                *advise(f"the body holds {count:,} cascades", "give exactly one, or use {}", "POST /cascades")
            )
        if (named := found[0].ids[0]) not in (None, id):
            raise InvalidInput(f"id is {quote(named)} in the body but {quote(id)} in the address; make them equal")
        yield Records(found[0].batch, [id], ["the cascade"])

    return ingest(database, upload, the_one())


def delete_cascade(database: Database, name: str, id: str) -> None:
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        found = cascades.current(connection, dataset.id, [id])
        if not found:
            raise no_such_cascade(name, id)
        revision = Revision(connection, dataset)
        revision.remove([found[id]])
        revision.finish()


def _prepare(database: Database, upload: Upload) -> None:
    """Tells the reader the data set's unit and layouts."""
    with database.read() as connection:
        existing = datasets.find(connection, upload.dataset)
        upload.reading.remembered = layouts.find(connection, existing.id) if existing else ()
    if existing and upload.new_dataset and upload.idempotency_key is None:  # with a key, this may be a retry
        raise _name_taken(upload.dataset)
    if existing and not existing.unit_is_open:
        upload.reading.dataset_unit = existing.time_unit


def _name_taken(name: str) -> Conflict:
    message = f"the name {quote(name)} is taken; choose another, or add to that data set instead"
    return Conflict(message, code="name_taken", field="dataset")


def _store(
    connection: Connection, dataset: Dataset, created: bool, upload: Upload, batches: Iterable[Records]
) -> UploadResult:
    if upload.new_dataset and not created:
        raise _name_taken(dataset.name)
    unit, findings = upload.reading.unit, upload.reading.findings
    if dataset.unit_is_open:
        datasets.change(connection, dataset, time_unit=unit, unit_is_open=False)
    elif dataset.time_unit != unit:
        raise Conflict(f"data set {quote(dataset.name)} was just created in {dataset.time_unit}; send again")
    revision = Revision(connection, dataset)
    revision.store(batches, upload.on_conflict, upload.reading)
    if revision.added and upload.reading.variety:
        Variety("the data set would have").add(*cascades.contexts_and_regions(connection, dataset.id))
    after = revision.finish()
    if remembered := upload.reading.to_remember():
        layouts.remember(connection, dataset.id, remembered)
    sums = revision.changes.sums() if revision.replaced else (None, None)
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
        replaced_before=sums[0],
        replaced_after=sums[1],
        layout=upload.reading.layout,
        rows=upload.reading.rows,
        unused_columns=upload.reading.table.other_columns if upload.reading.table else None,
        warnings=[*findings.notices(), *revision.changes.losses(), *([_unit_assumed(unit)] if assumed else [])],
    )


def _fingerprint(batches: Iterable[Records], on_conflict: OnConflict) -> bytes:
    hashed = hashlib.blake2b(b"refuse" if on_conflict == "error" else on_conflict.encode(), digest_size=16)
    for records in batches:
        pairs = zip(records.digests, records.ids, strict=True)
        hashed.update(b"".join([digest + f"{id or ''}\0".encode() for digest, id in pairs]))
    return hashed.digest()


def _unit_assumed(unit: TimeUnit) -> Notice:
    cause = f"No unit was given, so this data set counts in {unit}"
    advice = "If that is wrong, delete the data set and upload again with {}: seconds, minutes, days or years."
    return Notice("time_unit_assumed", *advise(cause, advice, "time_unit", unit=unit))
