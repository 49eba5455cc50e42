"""Data sets' own rules for retraining, and what has happened to each since it was last trained."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, delete, func, select

from reachcurve.storage.database import upsert
from reachcurve.storage.jobs import UNFINISHED
from reachcurve.storage.tables import datasets, jobs, retraining_rules


@dataclass(frozen=True)
class Standing:
    """Since the data set's last training job was queued, or else since it was made."""

    dataset: str
    rule: dict[str, Any] | None
    trained_at: datetime | None
    new_cascades: int
    changed: bool


_TRAINING = jobs.c.kind == "training"
_last = jobs.alias("last")
_LAST_SERIAL = select(func.max(jobs.c.serial)).where(jobs.c.dataset_id == datasets.c.id, _TRAINING).correlate(datasets)
_CHANGED = datasets.c.revision > func.coalesce(_last.c.revision, 0)
_STANDINGS: Select[*tuple[Any, ...]] = select(
    datasets.c.name,
    retraining_rules.c.rule,
    _last.c.created_at,
    datasets.c.arrivals - func.coalesce(_last.c.arrivals, 0),
    _CHANGED,
).select_from(datasets.outerjoin(retraining_rules).outerjoin(_last, _last.c.serial == _LAST_SERIAL.scalar_subquery()))


def standing(connection: Connection, dataset_id: int) -> Standing:
    return Standing(*connection.execute(_STANDINGS.where(datasets.c.id == dataset_id)).one())


def candidates(connection: Connection, *, ruled_only: bool) -> list[Standing]:
    """The data sets that serve a model, have changed, and have no unfinished training job."""
    busy = select(jobs.c.dataset_id).where(UNFINISHED, _TRAINING)
    query = _STANDINGS.where(datasets.c.promoted_version.is_not(None), datasets.c.cascades > 0, _CHANGED)
    if ruled_only:
        query = query.where(retraining_rules.c.dataset_id.is_not(None))
    return [
        Standing(*row) for row in connection.execute(query.where(datasets.c.id.not_in(busy)).order_by(datasets.c.id))
    ]


def put(connection: Connection, dataset_id: int, rule: dict[str, Any]) -> None:
    new = upsert(connection, retraining_rules).values(dataset_id=dataset_id, rule=rule)
    connection.execute(new.on_conflict_do_update(index_elements=["dataset_id"], set_={"rule": rule}))


def remove(connection: Connection, dataset_id: int) -> None:
    connection.execute(delete(retraining_rules).where(retraining_rules.c.dataset_id == dataset_id))
