"""Splits of a budget, and each source's response to its amount."""

from typing import Annotated

from pydantic import Field

from reachcurve.limits import MAX_SOURCES
from reachcurve.planning.limits import DEFAULT_RESPONSE_POINTS, MAX_RESPONSE_POINTS
from reachcurve.planning.results import Allocation, ResponseCurves
from reachcurve.schemas.fields import IdList, Strict
from reachcurve.schemas.plans import CandidatesRequest
from reachcurve.schemas.queries import Amount, AmountById, Deadline, FromModel, UnknownPolicy


class SourceLimits(Strict):
    """In the source's own unit."""

    min: Amount | None = Field(None, description="It runs at this amount at least. Default: 0.")
    max: Amount | None = Field(None, description="Default: the largest amount tried.")
    smallest: Amount | None = Field(None, description="Nothing, or at least this. Default: what `smallest_spend` buys.")


class AllocationRequest(CandidatesRequest):
    """The split of `budget` among the sources that reaches most by the deadline, or the cheapest that reaches `target`.

    Spend that follows demand looks more effective than it is: the model sees what came with spend, not what it caused.
    """

    budget: Amount | None = Field(None, description="The most to spend.")
    target: Amount | None = Field(None, description="The reach to attain at the least cost.")
    limits: Annotated[dict[str, SourceLimits], Field(max_length=MAX_SOURCES, fail_fast=True)] | None = None
    prices: AmountById | None = Field(None, description="The cost of one unit of each source. Default: 1.")
    smallest_spend: Amount = Field(0, description="Each source gets nothing, or at least this much money.")
    own: AmountById | None = Field(None, description="Amounts to compare with. Their cost is the default budget.")


class AllocationAnswer(FromModel, Allocation):
    """A split of a budget, beside the usual one and any of your own."""


class ResponsesRequest(Strict):
    """What each source alone brings by the deadline at each amount, with the range of amounts that was tried."""

    sources: IdList | None = Field(None, description="Default: all with recorded amounts.")
    t: Deadline = None
    points: int = Field(
        DEFAULT_RESPONSE_POINTS, ge=2, le=MAX_RESPONSE_POINTS, description="Amounts on each curve, beside three marks."
    )
    unknown: UnknownPolicy = "error"


class ResponsesAnswer(FromModel, ResponseCurves):
    """A curve for each source."""
