"""/seeds"""

from collections.abc import Callable
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from anyio.lowlevel import RunVar
from fastapi import Body, Query

from reachcurve.api import guards, plan_examples
from reachcurve.api.context import Dataset, ModelVersion, Use
from reachcurve.api.examples import example
from reachcurve.api.parameters import UnknownPolicy, checked, split_ids
from reachcurve.api.plan_parameters import (
    Budget,
    Candidates,
    CostPairs,
    Count,
    Deadline,
    Excluded,
    Included,
    OneId,
    Search,
    offer,
)
from reachcurve.planning.evaluation import DEFAULT_ADDITIONS
from reachcurve.planning.frontier import DEFAULT_POINTS
from reachcurve.planning.limits import PLANS_AT_ONCE
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.schemas.plans import (
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.service import plans

Answer = TypeVar("Answer")

router = guards.router("Plans")

_plan_threads: RunVar[CapacityLimiter] = RunVar("plan_threads")


async def _in_turn(plan: Callable[[], Answer]) -> Answer:
    """Plans have a few threads of their own, so that a crowd of them leaves the common pool to other routes."""
    if (threads := _plan_threads.get(None)) is None:
        _plan_threads.set(threads := CapacityLimiter(PLANS_AT_ONCE))
    return await to_thread.run_sync(plan, limiter=threads)


@router.get("/seeds")
async def seeds(
    use: Use,
    k: Count = None,
    t: Deadline = None,
    budget: Budget = None,
    target: Annotated[float | None, Query(description="The reach to attain at the least cost.")] = None,
    cost: CostPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    include: Included = [],
    exclude: Excluded = [],
    strategy: Search = "best",
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> SeedsAnswer:
    """The sources that reach most by the deadline within `k` and `budget`, or the cheapest that reach `target`."""
    fields = {**offer(candidates, candidate, exclude, cost), "include": split_ids(include), "unknown": unknown}
    request = checked(SeedsRequest, k=k, t=t, budget=budget, target=target, strategy=strategy, **fields)
    return await seeds_from_a_body(use, request, dataset, model)


@router.post("/seeds")
async def seeds_from_a_body(
    use: Use,
    request: Annotated[SeedsRequest, Body(openapi_examples=plan_examples.SEEDS)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> SeedsAnswer:
    """The same as GET, with room for long lists of candidates and costs."""
    return await _in_turn(lambda: plans.seeds(use.registry.load(dataset, model), request))


@router.get("/seeds/frontier")
async def frontier(
    use: Use,
    k: Count = None,
    t: Deadline = None,
    budget: Budget = None,
    points: Annotated[int, Query(description="The most steps.")] = DEFAULT_POINTS,
    cost: CostPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    include: Included = [],
    exclude: Excluded = [],
    strategy: Search = "best",
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> FrontierAnswer:
    """The best plan at even steps up to `budget`, or without one up to `k`: where more stops paying."""
    fields = {**offer(candidates, candidate, exclude, cost), "include": split_ids(include), "unknown": unknown}
    request = checked(FrontierRequest, k=k, t=t, budget=budget, points=points, strategy=strategy, **fields)
    return await frontier_from_a_body(use, request, dataset, model)


@router.post("/seeds/frontier")
async def frontier_from_a_body(
    use: Use,
    request: Annotated[FrontierRequest, Body(openapi_examples=plan_examples.FRONTIER)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> FrontierAnswer:
    """The same as GET, with room for long lists of candidates and costs."""
    return await _in_turn(lambda: plans.frontier(use.registry.load(dataset, model), request))


@router.get("/seeds/evaluate")
async def evaluate(
    use: Use,
    sources: Annotated[
        list[str], Query(description="The plan: ids between commas.", openapi_examples=example(["newsletter,podcast"]))
    ] = [],
    source: OneId = [],
    t: Deadline = None,
    target: Annotated[float | None, Query(description="A reach whose time is wanted.")] = None,
    additions: Annotated[int, Query(description="How many next picks to suggest.")] = DEFAULT_ADDITIONS,
    cost: CostPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    exclude: Excluded = [],
    unknown: UnknownPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> EvaluationAnswer:
    """Your own plan: what each source brings, how they overlap, what to add next, and when it reaches `target`."""
    fields = {**offer(candidates, candidate, exclude, cost), "sources": [*split_ids(sources), *source]}
    request = checked(EvaluationRequest, t=t, target=target, additions=additions, unknown=unknown, **fields)
    return await evaluate_from_a_body(use, request, dataset, model)


@router.post("/seeds/evaluate")
async def evaluate_from_a_body(
    use: Use,
    request: Annotated[EvaluationRequest, Body(openapi_examples=plan_examples.EVALUATION)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
) -> EvaluationAnswer:
    """The same as GET, with room for long lists of sources and costs."""
    return await _in_turn(lambda: plans.evaluation(use.registry.load(dataset, model), request))
