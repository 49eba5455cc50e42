"""Model versions. What an id stands for never changes, so a version that an erasure rewrites gets a new one."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from reachcurve import __version__
from reachcurve.storage.database import now
from reachcurve.storage.jobs import Job
from reachcurve.storage.tables import model_weights, models


@dataclass(frozen=True)
class Version:
    id: str
    dataset_id: int
    version: int
    job_id: str
    revision: int
    fingerprint: str
    settings: dict[str, Any]
    report: dict[str, Any]
    reachcurve_version: str
    created_at: datetime


def add(connection: Connection, job: Job, version: int, fingerprint: str, report: dict[str, Any], npz: bytes) -> None:
    id = str(uuid.uuid4())
    row = Version(
        id,
        job.dataset_id,
        version,
        job.id,
        job.revision,
        fingerprint,
        job.settings,
        report,
        __version__,
        now(connection),
    )
    connection.execute(insert(models).values(vars(row)))
    connection.execute(insert(model_weights).values(model_id=id, npz=npz))


def find(connection: Connection, dataset_id: int, version: int) -> Version | None:
    query = select(models).where(models.c.dataset_id == dataset_id, models.c.version == version)
    row = connection.execute(query).first()
    return Version(*row) if row else None


def page(connection: Connection, dataset_id: int, before: int | None, limit: int) -> list[Version]:
    """Newest first."""
    query = select(models).where(models.c.dataset_id == dataset_id)
    if before is not None:
        query = query.where(models.c.version < before)
    return [Version(*row) for row in connection.execute(query.order_by(models.c.version.desc()).limit(limit))]


def revisions(connection: Connection, dataset_id: int) -> set[int]:
    return set(connection.scalars(select(models.c.revision).where(models.c.dataset_id == dataset_id)))


def weights(connection: Connection, model_id: str) -> bytes | None:
    npz: bytes | None = connection.scalar(select(model_weights.c.npz).where(model_weights.c.model_id == model_id))
    return npz


def still_stored(connection: Connection, model_ids: list[str]) -> set[str]:
    return set(connection.scalars(select(models.c.id).where(models.c.id.in_(model_ids))))


def count(connection: Connection) -> int:
    return connection.execute(select(func.count()).select_from(models)).scalar_one()


def remove(connection: Connection, version: Version) -> None:
    connection.execute(delete(models).where(models.c.id == version.id))


def change(connection: Connection, version: Version, **values: object) -> None:
    connection.execute(update(models).where(models.c.id == version.id).values(**values))


def replace(connection: Connection, version: Version, report: dict[str, Any], npz: bytes) -> None:
    connection.execute(delete(model_weights).where(model_weights.c.model_id == version.id))
    change(connection, version, id=(id := str(uuid.uuid4())), report=report)
    connection.execute(insert(model_weights).values(model_id=id, npz=npz))


def keep_newest(connection: Connection, dataset_id: int, how_many: int, promoted: int | None) -> list[int]:
    """The promoted version stays too. Returns those that went."""
    own = models.c.dataset_id == dataset_id
    newest = select(models.c.version).where(own).order_by(models.c.version.desc()).limit(how_many).correlate(None)
    old = delete(models).where(own, models.c.version.not_in(newest), models.c.version != promoted)
    return sorted(connection.scalars(old.returning(models.c.version)))
