"""Seed sets from a model in memory."""

from reachcurve.planning import select_seeds
from reachcurve.schemas.plans import SeedsAnswer, SeedsRequest
from reachcurve.service.queries import origin
from reachcurve.service.registry import Served


def seeds(served: Served, request: SeedsRequest) -> SeedsAnswer:
    plan = select_seeds(served.model, request.k, request.t, candidates=request.candidates, unknown=request.unknown)
    return SeedsAnswer(**origin(served), **vars(plan))
