"""Reading what is stored: data sets, cascades and sources."""

from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.schemas.cascades import CascadeOut, CascadePage, DatasetList, DatasetOut
from reachcurve.schemas.fields import Id
from reachcurve.schemas.sources import SourceOut, SourcePage
from reachcurve.service.lookup import (
    Serial,
    check_revision_is_kept,
    existing_dataset,
    existing_version,
    listed_dataset,
    no_such_cascade,
    one_page,
    read_cursor,
    write_cursor,
)
from reachcurve.service.registry import Registry
from reachcurve.storage import attributes, cascades, datasets, sources
from reachcurve.storage.database import Database

_REVISION_AND_SERIAL = TypeAdapter(tuple[Serial, Serial])
_VERSION_AND_RANK = TypeAdapter(tuple[Annotated[int, Field(ge=1, lt=2**31, strict=True)], Serial])
_SOURCE: TypeAdapter[str] = TypeAdapter(Id)


def list_datasets(database: Database) -> DatasetList:
    with database.read() as connection:
        return DatasetList(datasets=[_described(dataset) for dataset in datasets.list_all(connection)])


def get_dataset(database: Database, name: str) -> DatasetOut:
    with database.read() as connection:
        return _described(existing_dataset(connection, name))


def _described(dataset: datasets.Dataset) -> DatasetOut:
    derived = {"events": dataset.responses, "controls": dataset.cascades_with.get("controls", 0)}
    return DatasetOut(**vars(dataset) | derived, attributes=list(dataset.attribute_kinds))


def get_cascade(database: Database, name: str, id: str) -> CascadeOut:
    with database.read() as connection:
        found = cascades.find(connection, existing_dataset(connection, name).id, id)
    if found is None:
        raise no_such_cascade(name, id)
    return shown(found)[0]


def list_cascades(
    database: Database,
    name: str,
    version: int | None,
    cursor: str | None,
    limit: int,
    window_below: float | None = None,
) -> CascadePage:
    """The current cascades, or those that made a model version. All pages show the revision of the first."""
    position = read_cursor(cursor, _REVISION_AND_SERIAL)
    with database.read() as connection:
        dataset = listed_dataset(connection, name) if version is None else existing_dataset(connection, name)
        if dataset is None:
            return CascadePage(time_unit=None, cascades=[], next_cursor=None)
        listed = dataset if version is None else existing_version(connection, dataset, version)
        revision, after = position or (listed.revision, 0)
        rows, more = cascades.page_within(connection, dataset.id, revision, after, limit, MAX_PAGE_BYTES, window_below)
        check_revision_is_kept(connection, dataset, revision)
    next_cursor = write_cursor((revision, rows.serials[-1])) if more and rows else None
    return CascadePage(time_unit=dataset.time_unit, cascades=shown(rows), next_cursor=next_cursor)


def list_sources(
    database: Database, registry: Registry, name: str, version: int | None, search: str, cursor: str | None, limit: int
) -> SourcePage:
    after = read_cursor(cursor, _SOURCE) or ""
    with database.read() as connection:
        dataset = listed_dataset(connection, name)
        rows = sources.search(connection, dataset.id, search, after, limit + 1) if dataset else []
        described = attributes.current(connection, dataset.id, [id for id, _ in rows]) if dataset else {}
    rows, next_cursor = one_page(rows, limit, lambda row: row[0])
    version = version or (dataset.promoted_version if dataset else None)
    model = None if version is None else registry.load(name, version).model

    def reach(source: str) -> float | None:
        return float(model.solo_reach[model.index_of[source]]) if model and source in model.index_of else None

    return SourcePage(
        model_version=version,
        time_unit=dataset.time_unit if dataset else None,
        t=model.horizon if model else None,
        sources=[SourceOut(source=id, cascades=n, reach=reach(id), attributes=described.get(id, {})) for id, n in rows],
        next_cursor=next_cursor,
    )


def rank_sources(
    database: Database, registry: Registry, name: str, version: int | None, search: str, cursor: str | None, limit: int
) -> SourcePage:
    """The model's sources by reach. All pages show the version of the first."""
    version, start = read_cursor(cursor, _VERSION_AND_RANK) or (version, 0)
    served = registry.load(name, version)
    model, text = served.model, search.casefold()
    ids, reach = model.source_ids, model.solo_reach
    ranked = [row for row in np.argsort(-reach[: len(ids)], kind="stable").tolist() if text in ids[row].casefold()]
    # Or a weak source whose id is part of many others could not be found by typing it.
    ranked.sort(key=lambda row: (ids[row] != search, ids[row].casefold() != text))
    rows, next_cursor = one_page(
        ranked[start : start + limit + 1], limit, lambda _: (served.model_version, start + limit)
    )
    reach_of = {ids[row]: reach[row] for row in rows}
    with database.read() as connection:
        dataset = existing_dataset(connection, name)
        counts = sources.counts(connection, dataset.id, list(reach_of))
        described = attributes.current(connection, dataset.id, list(reach_of))
    return SourcePage(
        model_version=served.model_version,
        time_unit=served.time_unit,
        t=model.horizon,
        sources=[
            SourceOut(source=id, cascades=counts.get(id, 0), reach=alone, attributes=described.get(id, {}))
            for id, alone in reach_of.items()
        ],
        next_cursor=next_cursor,
    )


def shown(rows: cascades.Stored) -> list[CascadeOut]:
    return [CascadeOut(**fields) for fields in rows.fields()]
