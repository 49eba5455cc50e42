"""Splits of a budget, and each source's response to its amount."""

from typing import Annotated

from pydantic import Field

from reachcurve.limits import MAX_SOURCES
from reachcurve.model.terms import Unknown
from reachcurve.notices import Notice
from reachcurve.planning.limits import DEFAULT_RESPONSE_POINTS, MAX_RESPONSE_POINTS
from reachcurve.planning.results import OtherSplit, ResponseCurve, Share
from reachcurve.schemas.fields import IdList, Strict, When
from reachcurve.schemas.plans import CandidatesRequest, OutlookAnswer
from reachcurve.schemas.queries import Amount, AmountById, FromModel


class SourceLimits(Strict):
    """In the source's own unit."""

    min: Amount | None = Field(None, description="It runs at this amount at least. Default: 0.")
    max: Amount | None = Field(None, description="Default: the largest amount tried.")
    smallest: Amount | None = Field(None, description="Nothing, or at least this. Default: what `smallest_spend` buys.")


class AllocationRequest(CandidatesRequest):
    budget: Amount | None = Field(None, description="The most to spend.")
    target: Amount | None = Field(None, description="The reach to attain at the least cost.")
    limits: Annotated[dict[str, SourceLimits], Field(max_length=MAX_SOURCES, fail_fast=True)] | None = None
    prices: AmountById | None = Field(None, description="The cost of one unit of each source. Default: 1.")
    smallest_spend: Amount = Field(0, description="Each source gets nothing, or at least this much money.")
    own: AmountById | None = Field(None, description="Amounts to compare with. Their cost is the default budget.")


class AllocationAnswer(OutlookAnswer):
    amounts: dict[str, float] = Field(description="For each candidate, in its own unit.")
    marginal: dict[str, float | None] = Field(description="The gain from one more unit of money. Null if unbounded.")
    shares: list[Share] = Field(description="Each candidate's amount, cost and limits, the dearest first.")
    cost: float
    budget_left: float | None
    upper_bound: float = Field(description="No allowed split of the budget, or at a target of `cost`, reaches more.")
    share_of_best: float
    cost_lower_bound: float | None = Field(description="If the target is met: no allowed split meets it for less.")
    optimal: bool = Field(description="Proven best among those considered, under this model. False means not proven.")
    usual: OtherSplit = Field(description="The same money, in proportion to the usual amounts.")
    own: OtherSplit | None


class ResponsesRequest(Strict):
    sources: IdList | None = None
    t: When | None = None
    points: int = Field(DEFAULT_RESPONSE_POINTS, ge=2, le=MAX_RESPONSE_POINTS)
    unknown: Unknown = "error"


class ResponsesAnswer(FromModel):
    t: float
    curves: list[ResponseCurve]
    warnings: list[Notice]
