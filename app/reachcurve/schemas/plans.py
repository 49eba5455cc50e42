"""Plans, splits of a budget, and each source's response to its amount."""

from typing import Annotated

from pydantic import Field

from reachcurve.limits import MAX_SEEDS, MAX_SOURCES
from reachcurve.planning.limits import (
    DEFAULT_ADDITIONS,
    DEFAULT_NEIGHBOURS,
    DEFAULT_POINTS,
    DEFAULT_RESPONSE_POINTS,
    MAX_ADDITIONS,
    MAX_EXPLAINED,
    MAX_FRONTIER_POINTS,
    MAX_MIN_CASCADES,
    MAX_NEIGHBOURS,
    MAX_RESPONSE_POINTS,
    MAX_ROUNDS,
)
from reachcurve.planning.results import (
    Allocation,
    Evaluation,
    Frontier,
    Neighbours,
    Plan,
    ResponseCurves,
    Strategy,
    Unpriced,
)
from reachcurve.schemas.fields import Date, Id, IdList, Strict
from reachcurve.schemas.queries import Amount, AmountById, Amounts, Deadline, Delays, FromModel, UnknownPolicy


class CandidatesRequest(Strict):
    t: Deadline = None
    candidates: IdList | None = Field(None, description="The sources to pick among. Default: all that the model knows.")
    exclude: IdList = Field([], description="Never picked.")
    unknown: UnknownPolicy = "error"
    delays: Delays = None


class OfferRequest(CandidatesRequest):
    costs: AmountById | None = Field(None, description="The price of each source. Default: each counts 1.")
    amounts: Amounts = None
    unpriced: Unpriced = Field("error", description="`exclude` leaves out candidates that need a cost and have none.")
    min_cascades: int = Field(0, ge=0, le=MAX_MIN_CASCADES, description="Candidates need so many past cascades.")


class LimitsRequest(OfferRequest):
    k: int | None = Field(None, ge=1, le=MAX_SEEDS, description="The most sources, included ones counted.")
    budget: Amount | None = Field(None, description="The most to spend. Needs a cost for each candidate.")
    include: IdList = Field([], description="Always in the plan, whether candidates or not.")
    strategy: Strategy = Field("best", description="`greedy` is plain lazy greedy selection, with a looser bound.")


class SeedsRequest(LimitsRequest):
    """The sources that reach most by the deadline within `k` and `budget`, or the cheapest that reach `target`."""

    target: Amount | None = Field(None, description="The reach to attain at the least cost.")
    rounds: int = Field(
        1, ge=1, le=MAX_ROUNDS, description="How often you will plan and retrain. With more, some picks may be trials."
    )
    explain: IdList = Field([], max_length=MAX_EXPLAINED, description="Say why each of these was picked, or was not.")


class FrontierRequest(LimitsRequest):
    """The best plan at even steps up to `budget`, or without one up to `k`: where more stops paying."""

    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_FRONTIER_POINTS, description="The most steps.")


class EvaluationRequest(OfferRequest):
    """Your own plan: what each source brings, how they overlap, what to add next, and when it reaches `target`."""

    sources: IdList = Field(description="The plan. Gains are counted in this order.")
    target: Amount | None = Field(None, description="A reach whose time is wanted.")
    additions: int = Field(DEFAULT_ADDITIONS, ge=0, le=MAX_ADDITIONS, description="How many next picks to suggest.")


class OverlapRequest(Strict):
    """The sources whose audiences overlap most with this one's, among all that the model knows."""

    source: Id = Field(description="The source to ask about.")
    t: Deadline = None
    top: int = Field(DEFAULT_NEIGHBOURS, ge=1, le=MAX_NEIGHBOURS, description="The most sources to list.")


class OverlapAnswer(FromModel, Neighbours):
    """Only sources whose overlap the data shows are listed."""


class SeedsAnswer(FromModel, Plan):
    """A plan that meets a target has `cost_lower_bound`; any other has `upper_bound` and `share_of_best`."""


class FrontierAnswer(FromModel, Frontier):
    """Each point is a plan of its own: a larger one need not contain a smaller one."""


class EvaluationAnswer(FromModel, Evaluation):
    """A given plan, against the best of the same cost or size."""


class SourceLimits(Strict):
    """In the source's own unit. With dates, they limit its total."""

    min: Amount | None = Field(None, description="It runs at this amount at least. Default: 0.")
    max: Amount | None = Field(None, description="Default: the largest amount tried, in every period.")
    smallest: Amount | None = Field(None, description="Nothing, or at least this. Default: what `smallest_spend` buys.")


class AllocationRequest(CandidatesRequest):
    """The split of `budget` among the sources that reaches most by the deadline, or the cheapest that reaches `target`.

    Spend that follows demand looks more effective than it is: the model sees what came with spend, not what it caused.
    """

    budget: Amount | None = Field(None, description="The most to spend in one period or, with dates, in all.")
    start: Date | None = Field(None, description="On a timeline, the budget's first date. Default: the data's end.")
    end: Date | None = Field(None, description="The first date after it. Amounts and limits are then totals.")
    region: Id | None = Field(None, description="On a timeline, spend only in this region. Default: in all.")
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
