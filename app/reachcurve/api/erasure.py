"""/erase and /prune"""

from typing import Annotated

from fastapi import Body, Query

from reachcurve.api import guards
from reachcurve.api.context import Dataset, Use
from reachcurve.api.examples import example
from reachcurve.schemas.erasure import Erasure, ErasureResult, Pruning, PruningResult
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.service import erasure

router = guards.router("Erasure")

# The examples are dry runs: one click must not delete.
DryRun = Annotated[bool, Query(description="Tell what would go, and change nothing.", openapi_examples=example(True))]


@router.post("/erase")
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


@router.post("/prune")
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
