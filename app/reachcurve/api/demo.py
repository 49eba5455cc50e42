"""/demo"""

from typing import Annotated

from fastapi import Query

from reachcurve.api import guards
from reachcurve.api.context import Use
from reachcurve.api.examples import example
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.service import demo

router = guards.router("Data sets")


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
