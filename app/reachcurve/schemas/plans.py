"""Plans."""

from typing import Literal

from pydantic import Field

from reachcurve.limits import MAX_SEEDS
from reachcurve.model.terms import Unknown
from reachcurve.notices import Notice
from reachcurve.planning.limits import DEFAULT_ADDITIONS, DEFAULT_POINTS, MAX_ADDITIONS, MAX_FRONTIER_POINTS
from reachcurve.planning.results import (
    Addition,
    FrontierPoint,
    OutcomeRange,
    Overlap,
    PlanCurve,
    Seed,
    StopReason,
    Strategy,
    Unpriced,
)
from reachcurve.schemas.fields import IdList, Strict, When
from reachcurve.schemas.queries import Amount, AmountById, FromModel, TimeById


class CandidatesRequest(Strict):
    t: When | None = Field(None, description="The deadline: a number, or such as 7d. Default: the model's horizon.")
    candidates: IdList | None = Field(None, description="Default: every source that the model knows.")
    exclude: IdList = Field([], description="Never picked.")
    unknown: Unknown = Field("error", description="What to do with a source that the model never saw.")
    delays: TimeById | None = Field(None, description="When each source would begin, such as 2d. Default: at 0.")


class OfferRequest(CandidatesRequest):
    costs: AmountById | None = Field(None, description="The price of each source. Default: each counts 1.")
    amounts: AmountById | None = Field(None, description="How much of each source would run. Default: its usual.")
    unpriced: Unpriced = Field("error", description="`exclude` leaves out candidates that need a cost and have none.")


class LimitsRequest(OfferRequest):
    k: int | None = Field(None, ge=1, le=MAX_SEEDS, description="The most sources, included ones counted.")
    budget: Amount | None = Field(None, description="The most to spend. Needs a cost for each candidate.")
    include: IdList = Field([], description="Always in the plan, whether candidates or not.")
    strategy: Strategy = Field("best", description="`greedy` is plain lazy greedy selection, with a looser bound.")


class SeedsRequest(LimitsRequest):
    target: Amount | None = Field(None, description="The reach to attain at the least cost.")


class FrontierRequest(LimitsRequest):
    points: int = Field(DEFAULT_POINTS, ge=1, le=MAX_FRONTIER_POINTS, description="The most steps.")


class EvaluationRequest(OfferRequest):
    sources: IdList = Field(description="The plan. Gains are counted in this order.")
    target: Amount | None = Field(None, description="A reach whose time is wanted.")
    additions: int = Field(DEFAULT_ADDITIONS, ge=0, le=MAX_ADDITIONS, description="How many next picks to suggest.")


class AmongCandidates(FromModel):
    considered: int = Field(description="How many sources the bounds range over, those in the plan counted.")
    left_out: int = Field(description="How many of the model's sources they do not. One of those may do better.")


class OutlookAnswer(AmongCandidates):
    t: float
    influence: float = Field(description="What the sources are expected to add to the baseline at or before `t`.")
    lower: float = Field(description="With `upper`, a 90% interval for `influence`.")
    upper: float
    baseline: float | None = Field(description="What comes by `t` with no campaign. Null if none was learned.")
    outcome: OutcomeRange | None = Field(
        None, description="How one run may turn out by `t`, with the baseline. Null for weights of format 1."
    )
    warnings: list[Notice]
    curve: PlanCurve


class BreakdownAnswer(OutlookAnswer):
    seeds: list[Seed] = Field(description="Each gain is over the seeds before it; the gains sum to `influence`.")
    cost: float | None = Field(description="Without `costs`, the number of seeds. Null if a seed has no cost.")


class SeedsAnswer(BreakdownAnswer):
    stop_reason: StopReason
    budget_left: float | None
    upper_bound: float | None = Field(description="No allowed plan reaches more under this model. Null at a target.")
    share_of_best: float | None = Field(description="`influence / upper_bound`: at least this share of the best.")
    cost_lower_bound: float | None = Field(description="If the target is met: no plan meets it for less.")
    optimal: bool = Field(description="Proven best among those considered, under this model. False means not proven.")


class FrontierAnswer(AmongCandidates):
    t: float
    by: Literal["k", "budget"] = Field(description="What each point's `limit` is.")
    points: list[FrontierPoint]
    warnings: list[Notice]


class EvaluationAnswer(BreakdownAnswer):
    upper_bound: float = Field(description="No plan of this cost, or without costs of this size, reaches more.")
    share_of_best: float
    compared_by: Literal["cost", "count"] = Field(description="What the plans behind `upper_bound` have in common.")
    optimal: bool = Field(description="Proven best among those considered. False if there was no rival.")
    overlap: Overlap
    additions: list[Addition] = Field(description="Alternatives for the next pick, the best first.")
    time_to_target: float | None = Field(description="When the reach first meets `target`. Null if it does not.")
