"""Plans."""

from pydantic import Field

from reachcurve.limits import MAX_SEEDS
from reachcurve.planning.limits import DEFAULT_ADDITIONS, DEFAULT_POINTS, MAX_ADDITIONS, MAX_FRONTIER_POINTS
from reachcurve.planning.results import Evaluation, Frontier, Plan, Strategy, Unpriced
from reachcurve.schemas.fields import IdList, Strict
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


class LimitsRequest(OfferRequest):
    k: int | None = Field(None, ge=1, le=MAX_SEEDS, description="The most sources, included ones counted.")
    budget: Amount | None = Field(None, description="The most to spend. Needs a cost for each candidate.")
    include: IdList = Field([], description="Always in the plan, whether candidates or not.")
    strategy: Strategy = Field("best", description="`greedy` is plain lazy greedy selection, with a looser bound.")


class SeedsRequest(LimitsRequest):
    """The sources that reach most by the deadline within `k` and `budget`, or the cheapest that reach `target`."""

    target: Amount | None = Field(None, description="The reach to attain at the least cost.")


class FrontierRequest(LimitsRequest):
    """The best plan at even steps up to `budget`, or without one up to `k`: where more stops paying."""

    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_FRONTIER_POINTS, description="The most steps.")


class EvaluationRequest(OfferRequest):
    """Your own plan: what each source brings, how they overlap, what to add next, and when it reaches `target`."""

    sources: IdList = Field(description="The plan. Gains are counted in this order.")
    target: Amount | None = Field(None, description="A reach whose time is wanted.")
    additions: int = Field(DEFAULT_ADDITIONS, ge=0, le=MAX_ADDITIONS, description="How many next picks to suggest.")


class SeedsAnswer(FromModel, Plan):
    """A plan that meets a target has `cost_lower_bound`; any other has `upper_bound` and `share_of_best`."""


class FrontierAnswer(FromModel, Frontier):
    """Each point is a plan of its own: a larger one need not contain a smaller one."""


class EvaluationAnswer(FromModel, Evaluation):
    """A given plan, against the best of the same cost or size."""
