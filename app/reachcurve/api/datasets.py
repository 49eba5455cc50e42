"""/datasets and /sources"""

from typing import Annotated, Literal

from fastapi import Path, Query

from reachcurve.api import guards
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, ModelVersion, Use
from reachcurve.api.examples import example
from reachcurve.limits import MAX_ID_BYTES
from reachcurve.schemas.cascades import DatasetList, DatasetOut, SourcePage
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.service import browse, ingest

router = guards.router("Data sets")


@router.get("/datasets")
def list_datasets(use: Use) -> DatasetList:
    return browse.list_datasets(use.database)


@router.get("/datasets/{name:text}")
def get_dataset(use: Use, name: Annotated[DatasetName, Path(openapi_examples=example(DEFAULT_DATASET))]) -> DatasetOut:
    return browse.get_dataset(use.database, name)


@router.delete("/datasets/{name:text}", status_code=204)
def delete_dataset(use: Use, name: DatasetName) -> None:
    """Delete its cascades, jobs and models for good."""
    ingest.delete_dataset(use.database, name)
    use.registry.evict(name)


@router.delete("/datasets", status_code=204)
def delete_dataset_by_parameter(use: Use, dataset: Dataset) -> None:
    """The same for any name. Browsers and most clients drop the names `.` and `..` from a path."""
    delete_dataset(use, dataset)


@router.get("/sources")
def list_sources(
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    search: Annotated[
        str, Query(max_length=MAX_ID_BYTES, pattern=r"^[^\x00]*$", description="Part of an id, in any letter case.")
    ] = "",
    order: Annotated[
        Literal["id", "reach"],
        Query(description="`reach` lists the model's sources: the one named `search`, then those that reach most."),
    ] = "id",
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE,
) -> SourcePage:
    """The data set's sources, each with its cascades and its reach alone under the model."""
    listed = browse.list_sources if order == "id" else browse.rank_sources
    return listed(use.database, use.registry, dataset, model, search, cursor, limit)
