"""Plans from a model in memory. A request's fields are the planner's arguments."""

from reachcurve.planning import evaluate_plan, plan_frontier, select_seeds
from reachcurve.schemas.plans import (
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.service.queries import origin
from reachcurve.service.registry import Served


def seeds(served: Served, request: SeedsRequest) -> SeedsAnswer:
    return SeedsAnswer(**origin(served), **vars(select_seeds(served.model, **vars(request))))


def frontier(served: Served, request: FrontierRequest) -> FrontierAnswer:
    return FrontierAnswer(**origin(served), **vars(plan_frontier(served.model, **vars(request))))


def evaluation(served: Served, request: EvaluationRequest) -> EvaluationAnswer:
    return EvaluationAnswer(**origin(served), **vars(evaluate_plan(served.model, **vars(request))))
