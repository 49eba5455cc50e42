"""Plans and splits of a budget from a model in memory. A request's fields are the planner's arguments."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from reachcurve.formats.times import in_unit
from reachcurve.model.model import Model
from reachcurve.planning import limits
from reachcurve.planning.evaluation import evaluate_plan
from reachcurve.planning.frontier import plan_frontier
from reachcurve.planning.overlap import find_overlap
from reachcurve.planning.plan import select_seeds
from reachcurve.planning.spend.allocation import allocate_budget
from reachcurve.planning.spend.responses import response_curves
from reachcurve.schemas import operations
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.operations import Answered, Asked, Operation
from reachcurve.schemas.plans import (
    AllocationRequest,
    CandidatesRequest,
    FrontierRequest,
    OfferRequest,
    OverlapRequest,
    ResponsesRequest,
    SeedsRequest,
)
from reachcurve.service.queries import delays_in, origin
from reachcurve.service.registry import Served

# Costs are in numbers read.
_LEAST_COST = 1_000_000  # the smallest search takes some milliseconds
_CURVE_COST = 20_000  # what Python spends on one curve
_ITEM_COST = 500  # and on each candidate
_SOLVER_PASSES = 100  # over the candidates, in one convex problem
_SOLVES_FOR_A_TARGET = 8


def _served(
    planner: Callable[..., object], operation: Operation[Asked, Answered]
) -> Callable[[Served, Asked], Answered]:
    def answer(served: Served, request: Asked) -> Answered:
        found = planner(served.model, **arguments(request, served.time_unit))
        return operation.answer(**origin(served) | vars(found))

    return answer


seeds = _served(select_seeds, operations.SEEDS)
frontier = _served(plan_frontier, operations.FRONTIER)
evaluation = _served(evaluate_plan, operations.EVALUATE)
overlap = _served(find_overlap, operations.OVERLAP)
allocation = _served(allocate_budget, operations.ALLOCATE)
responses = _served(response_curves, operations.RESPONSES)


def arguments(request: BaseModel, time_unit: TimeUnit) -> dict[str, Any]:
    """With times in the model's unit."""
    given = request.model_dump(exclude={"t", "delays"})
    if (t := getattr(request, "t", None)) is not None:
        given["t"] = in_unit(t, time_unit)
    if delays := getattr(request, "delays", None):
        given["delays"] = delays_in(delays, time_unit)
    return given


def cost(served: Served, request: OfferRequest) -> int:
    """One pass prepares the model. Among few candidates every subset is tried, and among more the stages run."""
    model, offered = served.model, _offered(served.model, request)
    one_source = _pass_over_one(model)
    if offered <= limits.EXACT_CANDIDATES:
        search = (1 << offered) * (20 + one_source // 20)
    elif getattr(request, "strategy", "best") == "greedy":
        search = one_source * offered * min(getattr(request, "k", None) or offered, offered)
    else:
        search = limits.SWAP_WORK
    searches = 3 if isinstance(request, FrontierRequest) else 1
    if isinstance(request, SeedsRequest):
        searches += len(request.explain) + 2 * (request.rounds > 1)
    return (_LEAST_COST + search) * searches + one_source * len(model.source_ids)


def overlap_cost(served: Served, request: OverlapRequest) -> int:
    return _CURVE_COST + _ITEM_COST * request.top + 3 * _pass_over_one(served.model) * len(served.model.source_ids)


def allocation_cost(served: Served, request: AllocationRequest) -> int:
    """Smallest amounts may need a search over which sources run, and a schedule may be long."""
    scheduled = (timeline := served.model.timeline) and (request.end or request.region or len(timeline.regions) > 1)
    if scheduled or request.smallest_spend or any(each.smallest for each in (request.limits or {}).values()):
        return limits.SPLIT_WORK
    solve = _LEAST_COST + _offered(served.model, request) * (_ITEM_COST + _SOLVER_PASSES * _pass_over_one(served.model))
    return solve * (1 if request.target is None else _SOLVES_FOR_A_TARGET)


def responses_cost(served: Served, request: ResponsesRequest) -> int:
    model = served.model
    named = len(model.source_ids if request.sources is None else request.sources)
    curves = min(named, limits.MAX_RESPONSE_SOURCES) * request.points
    return _ITEM_COST * named + curves * (_CURVE_COST + _pass_over_one(model))


def _offered(model: Model, request: CandidatesRequest) -> int:
    return len(model.source_ids if request.candidates is None else request.candidates)


def _pass_over_one(model: Model) -> int:
    """Judged by a few sources from all over the list."""
    sample = model.source_ids[:: len(model.source_ids) // 8 + 1]
    return model.work(sample, 0) // max(len(sample), 1) + 1
