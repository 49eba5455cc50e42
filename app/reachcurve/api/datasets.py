"""/datasets, /demo, /erase and /prune"""

from typing import Annotated

from fastapi import Body, Path, Query

from reachcurve.api import guards
from reachcurve.api.context import Dataset, Use
from reachcurve.api.examples import example
from reachcurve.schemas.cascades import DatasetList, DatasetOut, UploadResult
from reachcurve.schemas.erasure import Erasure, ErasureResult, Pruning, PruningResult
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.service import browse, demo, erasure

router, erasing = guards.router("Data sets"), guards.router("Erasure")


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
    erasure.delete_dataset(use.database, name)
    use.registry.evict(name)


@router.delete("/datasets", status_code=204)
@guards.heavy
def delete_dataset_by_parameter(use: Use, dataset: Dataset) -> None:
    """The same for any name. Browsers and most clients drop the names `.` and `..` from a path."""
    delete_dataset(use, dataset)


@router.post("/demo", status_code=201)
@guards.heavy
def load_demo(
    use: Use,
    dataset: Annotated[
        DatasetName, Query(description="The data set.", openapi_examples=example("demo"))
    ] = DEFAULT_DATASET,
    kind: Annotated[
        demo.Kind, Query(description="`spend` has daily orders and revenue, spend and controls, to split budgets on.")
    ] = "responders",
) -> UploadResult:
    """Store simulated campaigns of a shop, to try things on. A data set that holds other cascades is a 409."""
    return demo.load(use.database, dataset, kind)


# The examples are dry runs: one click must not delete.
DryRun = Annotated[bool, Query(description="Tell what would go, and change nothing.", openapi_examples=example(True))]


@erasing.post("/erase")
@guards.heavy
def erase(
    use: Use,
    asked: Annotated[Erasure, Body(openapi_examples=example({"responders": ["customer-17"]}))],
    dataset: Dataset = DEFAULT_DATASET,
    dry_run: DryRun = False,
) -> ErasureResult:
    """Erase cascades or responders from every revision and every version of a data set, for good.

    The ids go in the body, so that no log of addresses has them.
    """
    result = erasure.erase(use.database, dataset, asked, dry_run=dry_run)
    if not dry_run:
        use.registry.evict(dataset)
    return result


@erasing.post("/prune")
@guards.heavy
def prune(
    use: Use,
    asked: Annotated[Pruning | None, Body(openapi_examples=example({"keep_versions": 3}))] = None,
    dataset: Dataset = DEFAULT_DATASET,
    dry_run: DryRun = False,
) -> PruningResult:
    """Delete the earlier states of cascades and attributes that no version needs, and old versions if asked."""
    result = erasure.prune(use.database, dataset, asked or Pruning(), dry_run=dry_run)
    if not dry_run:
        use.registry.evict(dataset)
    return result
