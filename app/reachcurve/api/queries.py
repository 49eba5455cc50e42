"""/influence and /seeds"""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Body, Query
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ValidationError

from reachcurve.api import examples, guards
from reachcurve.api.context import Dataset, ModelVersion, TextId, Use
from reachcurve.api.examples import example
from reachcurve.errors import InvalidInput
from reachcurve.learning.model import Unknown
from reachcurve.schemas.fields import DEFAULT_DATASET, describe
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SeedsAnswer,
    SeedsRequest,
    SetRequest,
)
from reachcurve.service import queries

router = guards.router("Queries")

Shape = TypeVar("Shape", bound=BaseModel)
UnknownPolicy = Annotated[Unknown, Query(description="What to do with a source that the model never saw.")]

_INLINE_SOURCES = 32  # a curve of so few takes less time than a hand-over to a thread


@router.get("/influence")
async def influence(
    use: Use,
    sources: Annotated[
        list[str], Query(description="Ids between commas.", openapi_examples=example(["newsletter,podcast"]))
    ] = [],
    source: Annotated[list[TextId], Query(description="One id, commas and all. May be repeated.")] = [],
    t: Annotated[
        list[str],
        Query(description="Times between commas. Default: the whole curve.", openapi_examples=example(["1,12,48"])),
    ] = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> InfluenceAnswer:
    """The expected number of events at or before each time, if this set is activated at time 0."""
    times = [time for given in t for time in given.split(",")] or None
    request = _checked(SetRequest, sources=[*_split(sources), *source], t=times, unknown=unknown)
    served = use.registry.cached(dataset, model)
    if served and len(request.sources) <= _INLINE_SOURCES:
        return queries.influence(served, request)
    return await run_in_threadpool(lambda: queries.influence(use.registry.load(dataset, model), request))


@router.post("/influence")
def influence_of_many_sets(
    use: Use,
    request: Annotated[InfluenceRequest, Body(openapi_examples=example(examples.INFLUENCE))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> InfluenceBatch:
    """One result for each set, all from the same version."""
    return queries.influence_batch(use.registry.load(dataset, model), request)


@router.get("/seeds")
def seeds(
    use: Use,
    k: Annotated[int, Query(description="The most sources to pick.", openapi_examples=example(2))],
    t: Annotated[float | None, Query(description="The deadline. Default: the model's horizon.")] = None,
    candidates: Annotated[list[str], Query(description="Ids between commas. Default: all sources.")] = [],
    candidate: Annotated[list[TextId], Query(description="One id, commas and all. May be repeated.")] = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> SeedsAnswer:
    """The sources that reach most by the deadline, picked by lazy greedy selection."""
    pool = [*_split(candidates), *candidate] if candidates or candidate else None
    request = _checked(SeedsRequest, k=k, t=t, candidates=pool, unknown=unknown)
    return queries.seeds(use.registry.load(dataset, model), request)


@router.post("/seeds")
def seeds_from_a_body(
    use: Use,
    request: Annotated[SeedsRequest, Body(openapi_examples=example(examples.SEEDS))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> SeedsAnswer:
    """The same as GET, with room for a long list of candidates."""
    return queries.seeds(use.registry.load(dataset, model), request)


def _split(lists: Sequence[str]) -> list[str]:
    return [id for given in lists for id in given.split(",") if id]


def _checked(shape: type[Shape], **parameters: object) -> Shape:
    """Hold query parameters to the rules of the matching body, except that numbers come as text."""
    try:
        return shape.model_validate(parameters, strict=False)
    except ValidationError as error:
        raise InvalidInput(describe(error.errors(include_url=False))) from None
