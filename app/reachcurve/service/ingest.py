"""Uploads. All of one is checked and spooled to disk first, so that a slow client never holds a lock."""

import hashlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO

from reachcurve.errors import Conflict, InvalidInput
from reachcurve.formats.json_cascades import Placed
from reachcurve.formats.records import CascadeRecord, Findings, Normaliser
from reachcurve.limits import MIB
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.fields import TimeUnit
from reachcurve.service.lookup import existing_dataset, no_such_cascade
from reachcurve.service.revision import Revision
from reachcurve.storage import cascades, datasets, uploads
from reachcurve.storage.database import Database

_DEFAULT_UNIT: TimeUnit = "hours"
_BATCH_CASCADES = 5000
_BATCH_BYTES = 4 * MIB


@dataclass(frozen=True)
class Upload:
    dataset: str
    time_unit: TimeUnit | None = None
    observed_until: datetime | None = None
    replace: bool = False
    idempotency_key: str | None = None


def ingest(database: Database, upload: Upload, given: Iterable[Placed]) -> UploadResult:
    """Store all of the cascades, or none."""
    with database.read() as connection:
        existing = datasets.find(connection, upload.dataset)
    unit = existing.time_unit if existing else upload.time_unit or _DEFAULT_UNIT
    findings = Findings()
    normaliser = Normaliser(upload.time_unit or unit, unit, upload.observed_until, findings)

    with tempfile.SpooledTemporaryFile(max_size=_BATCH_BYTES) as spool:
        fingerprint = hashlib.blake2b(b"replace" if upload.replace else b"refuse", digest_size=16)
        n_batches = 0
        for batch in _batches(normaliser.record(place, cascade) for place, cascade in given):
            fingerprint.update(b"".join(record.digest + f"{record.id or ''}\0".encode() for record in batch))
            pickle.dump(batch, spool)
            n_batches += 1
        if n_batches == 0:
            raise InvalidInput('the upload holds no cascade; one looks like {"sources": ["a"], "events": [0.5, 2]}')

        with database.write() as connection:
            dataset = datasets.lock_or_create(connection, upload.dataset, unit)
            if dataset.time_unit != unit:
                raise Conflict(f"data set {quote(dataset.name)} was just created in {dataset.time_unit}; send again")
            key = upload.idempotency_key
            if key is not None and (first := uploads.find(connection, dataset.id, key)):
                return _first_answer(key, fingerprint.digest(), *first)

            revision = Revision(connection, dataset)
            for batch in _unspool(spool, n_batches):
                revision.store(batch, replace=upload.replace, findings=findings)
            result = UploadResult(
                dataset=dataset.name,
                time_unit=unit,
                accepted=revision.added,
                replaced=revision.replaced,
                duplicates=revision.duplicates,
                total=revision.finish(),
                warnings=findings.notices(),
            )
            if dataset.revision == 0 and upload.time_unit is None:
                result.warnings.append(_unit_assumed(unit))
            if key is not None:
                uploads.add(connection, dataset.id, key, fingerprint.digest(), result.model_dump(mode="json"))
            return result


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


def _batches(records: Iterable[CascadeRecord]) -> Iterator[list[CascadeRecord]]:
    batch: list[CascadeRecord] = []
    size = 0
    for record in records:
        batch.append(record)
        size += len(record.events) + 8 * len(record.sources)
        if len(batch) == _BATCH_CASCADES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _unspool(spool: IO[bytes], n_batches: int) -> Iterator[list[CascadeRecord]]:
    spool.seek(0)
    return (pickle.load(spool) for _ in range(n_batches))


def _first_answer(key: str, fingerprint: bytes, first_fingerprint: bytes, answer: object) -> UploadResult:
    if fingerprint != first_fingerprint:
        raise InvalidInput(f"Idempotency-Key {quote(key)} was used for another upload; give each upload its own key")
    return UploadResult.model_validate(answer)


def _unit_assumed(unit: TimeUnit) -> Notice:
    return Notice(
        "time_unit_assumed",
        f"No time_unit was given, so this data set counts in {unit}. If that is wrong, delete the data set and "
        "upload again with ?time_unit=seconds, minutes, days or years.",
    )
