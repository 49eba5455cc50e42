"""/datasets"""

from typing import Annotated

from fastapi import Path

from reachcurve.api import guards
from reachcurve.api.context import Dataset, Use
from reachcurve.api.examples import example
from reachcurve.schemas.cascades import DatasetList, DatasetOut
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.service import browse, erasure, ingest

router = guards.router("Data sets")


@router.get("/datasets")
def list_datasets(use: Use) -> DatasetList:
    return browse.list_datasets(use.database)


@router.get("/datasets/{name:text}")
def get_dataset(use: Use, name: Annotated[DatasetName, Path(openapi_examples=example(DEFAULT_DATASET))]) -> DatasetOut:
    return browse.get_dataset(use.database, name)


@router.delete("/datasets/{name:text}", status_code=204)
@guards.heavy
def delete_dataset(use: Use, name: DatasetName) -> None:
    """Delete its cascades, jobs and models for good."""
    ingest.delete_dataset(use.database, name)
    use.registry.evict(name)
    erasure.compact_if_empty(use.database)


@router.delete("/datasets", status_code=204)
@guards.heavy
def delete_dataset_by_parameter(use: Use, dataset: Dataset) -> None:
    """The same for any name. Browsers and most clients drop the names `.` and `..` from a path."""
    delete_dataset(use, dataset)
