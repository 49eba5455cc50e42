"""Model versions: listing, promotion (which is also rollback), download and deletion."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from reachcurve.errors import Conflict, NotFound
from reachcurve.notices import advise, quote
from reachcurve.schemas.training import ModelOut, ModelPage
from reachcurve.service.announcements import announce_promotion
from reachcurve.service.lookup import existing_dataset, existing_version, listed_dataset, one_page, read_cursor
from reachcurve.settings import Settings
from reachcurve.storage import datasets, models
from reachcurve.storage.database import Database

_VERSION: TypeAdapter[int] = TypeAdapter(Annotated[int, Field(ge=0, lt=2**31, strict=True)])


def list_models(database: Database, name: str, cursor: str | None, limit: int) -> ModelPage:
    before = read_cursor(cursor, _VERSION)
    with database.read() as connection:
        dataset = listed_dataset(connection, name)
        if dataset is None:
            return ModelPage(models=[], next_cursor=None)
        rows, next_cursor = one_page(models.page(connection, dataset.id, before, limit + 1), limit, lambda m: m.version)
    shown = [_shown(name, row, row.version == dataset.promoted_version) for row in rows]
    return ModelPage(models=shown, next_cursor=next_cursor)


def get_model(database: Database, name: str, version: int) -> ModelOut:
    with database.read() as connection:
        dataset = existing_dataset(connection, name)
        return _shown(name, existing_version(connection, dataset, version), version == dataset.promoted_version)


def promote(database: Database, settings: Settings, name: str, version: int) -> ModelOut:
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        found = existing_version(connection, dataset, version)
        datasets.change(connection, dataset, promoted_version=version)
        announce_promotion(connection, settings, dataset, version)
    return _shown(name, found, True)


def delete(database: Database, name: str, version: int) -> None:
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        found = existing_version(connection, dataset, version)
        if version == dataset.promoted_version:
            cause = f"version {version} is the one that data set {quote(name)} serves"
            raise Conflict(f"{cause}; promote another first", {"version": version})
        models.remove(connection, found)


def get_weights(database: Database, name: str, version: int) -> bytes:
    with database.read() as connection:
        found = existing_version(connection, existing_dataset(connection, name), version)
    return read_weights(database, found.id)


def read_weights(database: Database, model_id: str) -> bytes:
    with database.read() as connection:
        npz = models.weights(connection, model_id)
    if npz is None:
        raise NotFound(*advise("the model version has just been deleted", "{} lists the others", "GET /models"))
    return npz


def _shown(dataset: str, row: models.Version, promoted: bool) -> ModelOut:
    data = {**row.report["data"], "revision": row.revision, "fingerprint": row.fingerprint}
    return ModelOut.model_validate({**vars(row), **row.report, "data": data, "dataset": dataset, "promoted": promoted})
