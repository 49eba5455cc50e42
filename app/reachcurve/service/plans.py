"""Plans from a model in memory. A request's fields are the planner's arguments."""

from typing import Any

from reachcurve.formats.times import in_unit
from reachcurve.planning import evaluate_plan, plan_frontier, select_seeds
from reachcurve.schemas.plans import (
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    OfferRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.service.queries import curve_work, origin
from reachcurve.service.registry import Served

_LEAST_COST = 1_000_000  # the smallest search takes some milliseconds


def seeds(served: Served, request: SeedsRequest) -> SeedsAnswer:
    return SeedsAnswer(**origin(served), **vars(select_seeds(served.model, **_arguments(served, request))))


def frontier(served: Served, request: FrontierRequest) -> FrontierAnswer:
    return FrontierAnswer(**origin(served), **vars(plan_frontier(served.model, **_arguments(served, request))))


def evaluation(served: Served, request: EvaluationRequest) -> EvaluationAnswer:
    return EvaluationAnswer(**origin(served), **vars(evaluate_plan(served.model, **_arguments(served, request))))


def cost(served: Served, request: OfferRequest) -> int:
    """Roughly, in numbers read: one pass prepares the model, and each pick reads the candidates again."""
    ids = served.model.source_ids
    offered = len(ids if request.candidates is None else request.candidates)
    picks = getattr(request, "k", None) or offered
    return _LEAST_COST + curve_work(served.model, ids[:1], 1) * (len(ids) + picks * offered)


def _arguments(served: Served, request: OfferRequest) -> dict[str, Any]:
    return {**vars(request), "t": None if request.t is None else in_unit(request.t, served.time_unit)}
