"""/influence"""

from typing import Annotated

from fastapi import Body, Query, Response

from reachcurve.api import examples, guards, work
from reachcurve.api.context import Dataset, ModelVersion, Use
from reachcurve.api.examples import example
from reachcurve.api.parameters import (
    OR_CSV,
    AmountPairs,
    AnswerFormat,
    DelayPairs,
    OneId,
    UnknownPolicy,
    amounts_and_delays,
    split_ids,
)
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetRequest,
)
from reachcurve.service import queries

router = guards.router("Curves")


@router.get("/influence", response_model=InfluenceAnswer, responses=OR_CSV)
async def influence(
    use: Use,
    sources: Annotated[
        list[str], Query(description="Ids between commas.", openapi_examples=example(["newsletter,podcast"]))
    ] = [],
    source: OneId = [],
    t: Annotated[
        list[str],
        Query(
            description="Times between commas, such as 1.5 or 36h. Default: the whole curve.",
            openapi_examples=example(["1,12,48"]),
        ),
    ] = [],
    amount: AmountPairs = [],
    delay: DelayPairs = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """What this set is expected to bring at or before each time, beyond what comes with no campaign."""
    times = [time for given in t for time in given.split(",")] or None
    fields = amounts_and_delays(amount, delay)
    request = checked(SetRequest, sources=[*split_ids(sources), *source], t=times, unknown=unknown, **fields)
    return await work.answer(use, queries.influence, queries.influence_cost, request, dataset, model, format, "curve")


@router.post("/influence", response_model=InfluenceBatch, responses=OR_CSV)
async def influence_of_many_sets(
    use: Use,
    request: Annotated[InfluenceRequest, Body(openapi_examples=example(examples.INFLUENCE))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """One result for each set, all from the same version."""
    return await work.answer(
        use, queries.influence_batch, queries.batch_cost, request, dataset, model, format, "curves"
    )
