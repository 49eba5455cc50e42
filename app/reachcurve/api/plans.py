"""/seeds"""

from typing import Annotated

from fastapi import Body, Query

from reachcurve.api import examples, guards
from reachcurve.api.context import Dataset, ModelVersion, TextId, Use
from reachcurve.api.examples import example
from reachcurve.api.parameters import UnknownPolicy, checked, split_ids
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.plans import SeedsAnswer, SeedsRequest
from reachcurve.service import plans

router = guards.router("Plans")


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
    pool = [*split_ids(candidates), *candidate] if candidates or candidate else None
    request = checked(SeedsRequest, k=k, t=t, candidates=pool, unknown=unknown)
    return plans.seeds(use.registry.load(dataset, model), request)


@router.post("/seeds")
def seeds_from_a_body(
    use: Use,
    request: Annotated[SeedsRequest, Body(openapi_examples=example(examples.SEEDS))],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> SeedsAnswer:
    """The same as GET, with room for a long list of candidates."""
    return plans.seeds(use.registry.load(dataset, model), request)
