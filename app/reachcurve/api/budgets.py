"""/allocation"""

from typing import Annotated

from fastapi import Body, Query, Response

from reachcurve.api import guards, plan_examples, work
from reachcurve.api.context import Dataset, ModelVersion, Use
from reachcurve.api.parameters import OR_CSV, AnswerFormat, OneId, UnknownPolicy, split_ids
from reachcurve.api.plan_parameters import Deadline
from reachcurve.planning.limits import DEFAULT_RESPONSE_POINTS
from reachcurve.schemas.budgets import AllocationAnswer, AllocationRequest, ResponsesAnswer, ResponsesRequest
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.service import plans

router = guards.router("Budgets")


@router.post("/allocation", response_model=AllocationAnswer, responses=OR_CSV)
async def allocation(
    use: Use,
    request: Annotated[AllocationRequest, Body(openapi_examples=plan_examples.ALLOCATION)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The split of `budget` among the sources that reaches most by the deadline, or the cheapest that reaches `target`.

    Spend that follows demand looks more effective than it is: the model sees what came with spend, not what it caused.
    """
    return await work.answer(use, plans.allocation, plans.allocation_cost, request, dataset, model, format, "split")


@router.get("/allocation/responses", response_model=ResponsesAnswer, responses=OR_CSV)
async def responses(
    use: Use,
    sources: Annotated[list[str], Query(description="Ids between commas. Default: all with recorded amounts.")] = [],
    source: OneId = [],
    t: Deadline = None,
    points: Annotated[
        int, Query(description="Amounts on each curve, beside the three marks.")
    ] = DEFAULT_RESPONSE_POINTS,
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """What each source alone brings by the deadline at each amount, with the range of amounts that was tried."""
    named = [*split_ids(sources), *source] if sources or source else None
    request = checked(ResponsesRequest, sources=named, t=t, points=points, unknown=unknown)
    return await work.answer(use, plans.responses, plans.responses_cost, request, dataset, model, format, "responses")
