"""/influence"""

from typing import Annotated

from fastapi import Body, Query, Response
from fastapi.concurrency import run_in_threadpool

from reachcurve.api import examples, guards
from reachcurve.api.context import Dataset, ModelVersion, TextId, Use
from reachcurve.api.examples import example
from reachcurve.api.parameters import OR_CSV, AnswerFormat, UnknownPolicy, formatted, split_ids
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetRequest,
)
from reachcurve.service import queries

router = guards.router("Curves")

INLINE_SOURCES = 32  # a curve of so few takes less time than a hand-over to a thread


def set_request(sources: list[str], source: list[str], t: list[str], unknown: str) -> SetRequest:
    times = [time for given in t for time in given.split(",")] or None
    return checked(SetRequest, sources=[*split_ids(sources), *source], t=times, unknown=unknown)


@router.get("/influence", response_model=InfluenceAnswer, responses=OR_CSV)
async def influence(
    use: Use,
    sources: Annotated[
        list[str], Query(description="Ids between commas.", openapi_examples=example(["newsletter,podcast"]))
    ] = [],
    source: Annotated[list[TextId], Query(description="One id, commas and all. May be repeated.")] = [],
    t: Annotated[
        list[str],
        Query(
            description="Times between commas, such as 1.5 or 36h. Default: the whole curve.",
            openapi_examples=example(["1,12,48"]),
        ),
    ] = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> InfluenceAnswer | Response:
    """The expected number of events at or before each time, if this set is activated at time 0."""
    request = set_request(sources, source, t, unknown)
    served = use.registry.cached(dataset, model)
    if served and len(request.sources) <= INLINE_SOURCES:
        return formatted(queries.influence(served, request), format, "curve")
    return await run_in_threadpool(
        lambda: formatted(queries.influence(use.registry.load(dataset, model), request), format, "curve")
    )


@router.post("/influence", response_model=InfluenceBatch, responses=OR_CSV)
def influence_of_many_sets(
    use: Use,
    request: Annotated[InfluenceRequest, Body(openapi_examples=example(examples.INFLUENCE))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> InfluenceBatch | Response:
    """One result for each set, all from the same version."""
    return formatted(queries.influence_batch(use.registry.load(dataset, model), request), format, "curves")
