"""/forecast"""

from typing import Annotated

from fastapi import Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from reachcurve.api import guards, work
from reachcurve.api.bodies import JSON
from reachcurve.api.context import Dataset, ModelVersion, TextId, Use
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
from reachcurve.schemas.forecasts import (
    ForecastAnswer,
    ForecastBatch,
    ForecastQuestion,
    ForecastRequest,
    NewCampaignRequest,
)
from reachcurve.service import browse, forecasts
from reachcurve.service.lookup import no_such_cascade

router = guards.router("Forecasts")

_RUNNING = {"sources": ["newsletter", "podcast"], "window": 2, "events": [0.3, 0.8, 1.7]}
_EXAMPLE = {"cascades": [{"sources": ["newsletter"]}, _RUNNING], "t": [12, 48], "target": 5}

CascadeId = Annotated[TextId, Path(openapi_examples=example("spring-1"))]  # one that no other example deletes
Times = Annotated[list[str], Query(description="From the start, between commas: 1.5 or 36h. Default: all along.")]
Levels = Annotated[list[str], Query(description="Levels between commas. Default: 0.05,0.25,0.5,0.75,0.95.")]
Target = Annotated[float | None, Query(description="An outcome whose chance is wanted.")]


@router.post("/forecast", response_model=ForecastBatch, responses=OR_CSV)
async def forecast_many(
    use: Use,
    request: Annotated[ForecastRequest, Body(openapi_examples=example(_EXAMPLE))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """How single campaigns will turn out, new or running, with the baseline. Nothing is stored."""
    return await work.answer(use, forecasts.batch, forecasts.batch_cost, request, dataset, model, format, "forecasts")


@router.get("/forecast", response_model=ForecastAnswer, responses=OR_CSV)
async def forecast(
    use: Use,
    sources: Annotated[
        list[str], Query(description="Ids between commas.", openapi_examples=example(["newsletter,podcast"]))
    ] = [],
    source: OneId = [],
    t: Times = [],
    quantiles: Levels = [],
    target: Target = None,
    amount: AmountPairs = [],
    delay: DelayPairs = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """How one new campaign will turn out, with the baseline."""
    fields = amounts_and_delays(amount, delay) | _split(t=t, quantiles=quantiles)
    ids = [*split_ids(sources), *source]
    request = checked(NewCampaignRequest, sources=ids, target=target, unknown=unknown, **fields)
    compute, cost = forecasts.new_campaign, forecasts.new_campaign_cost
    return await work.answer(use, compute, cost, request, dataset, model, format, "forecast")


@router.get("/cascades/{id:text}/forecast", response_model=ForecastAnswer, responses=OR_CSV)
@guards.heavy
async def forecast_stored(
    request: Request,
    use: Use,
    id: CascadeId,
    t: Times = [],
    quantiles: Levels = [],
    target: Target = None,
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """How a stored cascade will turn out, from its responses up to its window."""
    question = checked(ForecastQuestion, target=target, unknown=unknown, **_split(t=t, quantiles=quantiles))
    record = await run_in_threadpool(forecasts.find_record, use.database, dataset, id)
    if record is None or not request.scope["raw_path"].endswith(b"/forecast"):
        # The address is also that of a cascade whose id ends in /forecast.
        if await run_in_threadpool(forecasts.find_record, use.database, dataset, f"{id}/forecast") is None:
            raise no_such_cascade(dataset, f"{id}/forecast" if record else id)
        cascade = await run_in_threadpool(browse.get_cascade, use.database, dataset, f"{id}/forecast")
        return Response(cascade.model_dump_json(), media_type=JSON)
    stored = forecasts.StoredRequest(record, question)
    return await work.answer(use, forecasts.stored, forecasts.stored_cost, stored, dataset, model, format, "forecast")


def _split(**lists: list[str]) -> dict[str, object]:
    return {name: ",".join(parts).split(",") for name, parts in lists.items() if parts}
