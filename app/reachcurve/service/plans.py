"""Plans and splits of a budget from a model in memory. A request's fields are the planner's arguments."""

from typing import Any

from pydantic import BaseModel

from reachcurve.formats.times import in_unit
from reachcurve.model.model import Model
from reachcurve.planning import limits
from reachcurve.planning.evaluation import evaluate_plan
from reachcurve.planning.frontier import plan_frontier
from reachcurve.planning.plan import select_seeds
from reachcurve.planning.spend.allocation import allocate_budget
from reachcurve.planning.spend.responses import response_curves
from reachcurve.schemas.budgets import AllocationAnswer, AllocationRequest, ResponsesAnswer, ResponsesRequest
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.plans import (
    CandidatesRequest,
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    OfferRequest,
    SeedsAnswer,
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


def seeds(served: Served, request: SeedsRequest) -> SeedsAnswer:
    return SeedsAnswer(**origin(served) | vars(select_seeds(served.model, **arguments(request, served.time_unit))))


def frontier(served: Served, request: FrontierRequest) -> FrontierAnswer:
    found = plan_frontier(served.model, **arguments(request, served.time_unit))
    return FrontierAnswer(**origin(served) | vars(found))


def evaluation(served: Served, request: EvaluationRequest) -> EvaluationAnswer:
    found = evaluate_plan(served.model, **arguments(request, served.time_unit))
    return EvaluationAnswer(**origin(served) | vars(found))


def allocation(served: Served, request: AllocationRequest) -> AllocationAnswer:
    found = allocate_budget(served.model, **arguments(request, served.time_unit))
    return AllocationAnswer(**origin(served) | vars(found))


def responses(served: Served, request: ResponsesRequest) -> ResponsesAnswer:
    found = response_curves(served.model, **arguments(request, served.time_unit))
    return ResponsesAnswer(**origin(served) | vars(found))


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
    return (_LEAST_COST + search) * (3 if isinstance(request, FrontierRequest) else 1) + one_source * len(
        model.source_ids
    )


def allocation_cost(served: Served, request: AllocationRequest) -> int:
    """Smallest amounts may need a search over which sources run."""
    if request.smallest_spend or any(each.smallest for each in (request.limits or {}).values()):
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
