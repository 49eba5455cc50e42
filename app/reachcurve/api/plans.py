"""/seeds and /costs"""

from typing import Annotated, Any

from fastapi import Body, Query, Request, Response

from reachcurve.api import guards, plan_examples, work
from reachcurve.api.bodies import consume_in_thread, limited
from reachcurve.api.context import Dataset, ModelVersion, Use
from reachcurve.api.examples import example
from reachcurve.api.parameters import OR_CSV, AmountPairs, AnswerFormat, DelayPairs, OneId, UnknownPolicy, split_ids
from reachcurve.api.plan_parameters import (
    Budget,
    Candidates,
    CostPairs,
    Count,
    Deadline,
    Excluded,
    Included,
    Search,
    UnpricedPolicy,
    offer,
)
from reachcurve.api.uploads import refusal_of_a_file, table_format_of, takes_options
from reachcurve.formats.source_tables import read_cost_table
from reachcurve.limits import MAX_BODY_BYTES
from reachcurve.planning.limits import DEFAULT_ADDITIONS, DEFAULT_POINTS
from reachcurve.schemas.fields import DEFAULT_DATASET, checked
from reachcurve.schemas.files import CostOptions, CostTable
from reachcurve.schemas.layout import Ambiguous
from reachcurve.schemas.plans import (
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.service import plans

router = guards.router("Plans")

_COST_TABLE = {"text/csv": {"schema": {"type": "string"}, "example": "source,cost\nnewsletter,300\npodcast,450\n"}}


@router.get("/seeds", response_model=SeedsAnswer, responses=OR_CSV)
async def seeds(
    use: Use,
    k: Count = None,
    t: Deadline = None,
    budget: Budget = None,
    target: Annotated[float | None, Query(description="The reach to attain at the least cost.")] = None,
    cost: CostPairs = [],
    amount: AmountPairs = [],
    delay: DelayPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    include: Included = [],
    exclude: Excluded = [],
    strategy: Search = "best",
    unknown: UnknownPolicy = "error",
    unpriced: UnpricedPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The sources that reach most by the deadline within `k` and `budget`, or the cheapest that reach `target`."""
    fields = {
        **offer(candidates, candidate, exclude, cost, amount, delay),
        "include": split_ids(include),
        "unknown": unknown,
    }
    request = checked(
        SeedsRequest, k=k, t=t, budget=budget, target=target, strategy=strategy, unpriced=unpriced, **fields
    )
    return await seeds_from_a_body(use, request, dataset, model, format)


@router.post("/seeds", response_model=SeedsAnswer, responses=OR_CSV)
async def seeds_from_a_body(
    use: Use,
    request: Annotated[SeedsRequest, Body(openapi_examples=plan_examples.SEEDS)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The same as GET, with room for long lists of candidates and costs."""
    return await work.answer(use, plans.seeds, plans.cost, request, dataset, model, format, "plan")


@router.get("/seeds/frontier", response_model=FrontierAnswer, responses=OR_CSV)
async def frontier(
    use: Use,
    k: Count = None,
    t: Deadline = None,
    budget: Budget = None,
    points: Annotated[int, Query(description="The most steps.")] = DEFAULT_POINTS,
    cost: CostPairs = [],
    amount: AmountPairs = [],
    delay: DelayPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    include: Included = [],
    exclude: Excluded = [],
    strategy: Search = "best",
    unknown: UnknownPolicy = "error",
    unpriced: UnpricedPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The best plan at even steps up to `budget`, or without one up to `k`: where more stops paying."""
    fields = {
        **offer(candidates, candidate, exclude, cost, amount, delay),
        "include": split_ids(include),
        "unknown": unknown,
    }
    request = checked(
        FrontierRequest, k=k, t=t, budget=budget, points=points, strategy=strategy, unpriced=unpriced, **fields
    )
    return await frontier_from_a_body(use, request, dataset, model, format)


@router.post("/seeds/frontier", response_model=FrontierAnswer, responses=OR_CSV)
async def frontier_from_a_body(
    use: Use,
    request: Annotated[FrontierRequest, Body(openapi_examples=plan_examples.FRONTIER)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The same as GET, with room for long lists of candidates and costs."""
    return await work.answer(use, plans.frontier, plans.cost, request, dataset, model, format, "frontier")


@router.get("/seeds/evaluate", response_model=EvaluationAnswer, responses=OR_CSV)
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
    amount: AmountPairs = [],
    delay: DelayPairs = [],
    candidates: Candidates = [],
    candidate: OneId = [],
    exclude: Excluded = [],
    unknown: UnknownPolicy = "error",
    unpriced: UnpricedPolicy = "error",
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """Your own plan: what each source brings, how they overlap, what to add next, and when it reaches `target`."""
    fields = {**offer(candidates, candidate, exclude, cost, amount, delay), "sources": [*split_ids(sources), *source]}
    request = checked(
        EvaluationRequest, t=t, target=target, additions=additions, unknown=unknown, unpriced=unpriced, **fields
    )
    return await evaluate_from_a_body(use, request, dataset, model, format)


@router.post("/seeds/evaluate", response_model=EvaluationAnswer, responses=OR_CSV)
async def evaluate_from_a_body(
    use: Use,
    request: Annotated[EvaluationRequest, Body(openapi_examples=plan_examples.EVALUATION)],
    dataset: Dataset = DEFAULT_DATASET,
    model: ModelVersion = None,
    format: AnswerFormat = "json",
) -> Response:
    """The same as GET, with room for long lists of sources and costs."""
    return await work.answer(use, plans.evaluation, plans.cost, request, dataset, model, format, "evaluation")


@router.post(
    "/costs", response_model=CostTable, openapi_extra={"requestBody": {"required": True, "content": _COST_TABLE}}
)
@takes_options(CostOptions, *CostOptions.model_fields)
async def read_costs(request: Request, use: Use, **given: Any) -> CostTable | Response:
    """Turn a table of sources and prices (CSV, TSV, pasted text or .xlsx) into a plan's `costs`. Nothing is stored."""
    options = checked(CostOptions, **given | {"format": table_format_of(request, given["format"])})
    request = limited(request, MAX_BODY_BYTES, "keep only the columns of sources and costs")
    try:
        return await consume_in_thread(request, lambda body: read_cost_table(body, options), use.cost_threads)
    except Ambiguous as error:
        return refusal_of_a_file(error)
