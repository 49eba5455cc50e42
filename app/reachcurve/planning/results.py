"""What plans and splits report. It imports no NumPy, so that a client starts quickly."""

from dataclasses import dataclass
from typing import Annotated, Literal

from reachcurve.model.report import Measure
from reachcurve.notices import Notice
from reachcurve.validation import about

Unpriced = Literal["error", "exclude"]
Strategy = Literal["best", "greedy"]
StopReason = Literal["k", "no_gain", "no_candidates", "budget", "target", "target_unreachable"]
Reason = Literal[
    "included", "picked", "trial",
    "excluded", "not_a_candidate", "unproven", "unpriced", "no_room",
    "gave_way", "tied", "covered", "dear", "small",
]  # fmt: skip
Considered = Annotated[int, about("How many sources the bounds range over, those in the plan counted.")]
LeftOut = Annotated[int, about("How many of the model's sources they do not. One of those may do better.")]
Optimal = Annotated[bool, about("Proven best among those considered. False means not proven.")]


@dataclass(frozen=True)
class PlanCurve:
    """From 0 to the horizon or the deadline, whichever is later. `baseline` is None if the model learned none."""

    t: tuple[float, ...]
    influence: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    baseline: tuple[float, ...] | None = None
    outcome_lower: tuple[float, ...] | None = None  # as in `OutcomeRange`
    outcome_upper: tuple[float, ...] | None = None


@dataclass(frozen=True)
class OutcomeRange:
    """All that one run of the campaign brings: nine in ten runs end between `lower` and `upper`."""

    expected: float
    lower: float
    median: float
    upper: float
    includes_baseline: bool  # True whenever the model learned one


@dataclass(frozen=True)
class Outlook:
    t: float
    measure: Measure
    influence: Annotated[float, about("What the sources are expected to add to the baseline by `t`.")]
    lower: Annotated[float, about("With `upper`, a 90% interval for `influence`.")]
    upper: float
    baseline: Annotated[float | None, about("What comes by `t` with no campaign, if that was learned.")]
    outcome: Annotated[OutcomeRange | None, about("How one run may turn out. Null with a schedule, or format 1.")]
    curve: PlanCurve
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class Seed:
    source: str
    gain: float  # over the seeds before it
    alone: float
    loss_if_dropped: float  # with all the other seeds kept
    cost: float | None
    cascades: int  # in which the model saw it
    included: bool  # named by the user rather than picked
    amount: float | None = None  # as given, or else its usual one; None if none was ever recorded
    delay: float = 0.0
    trial: Annotated[bool, about("Picked for what it would teach, and not for this round alone.")] = False


@dataclass(frozen=True)
class Breakdown(Outlook):
    """The gains of `seeds` sum to `influence`."""

    seeds: Annotated[tuple[Seed, ...], about("Each gain is over the seeds before it.")]
    cost: Annotated[float | None, about("Without `costs`, the number of seeds. Null if a seed has no cost.")]


@dataclass(frozen=True)
class Trials:
    """What learning costs in this round, against the best plan for this round alone."""

    rounds: int
    sources: Annotated[tuple[str, ...], about("The trials. There are none if none would pay.")]
    instead_of: Annotated[tuple[str, ...], about("The picks of that plan which made way.")]
    reach_forgone: Annotated[float, about("How much less this plan is expected to bring.")]
    cost_without: Annotated[float | None, about("The cost of that plan. Under a target, trials may raise the cost.")]
    message: Annotated[str, about("All of this in words.")]


@dataclass(frozen=True)
class Neighbour:
    """A source whose audience overlaps that of the one asked about."""

    source: str
    shared: Annotated[float, about("What both would reach: their two reaches alone, less their reach together.")]
    share: Annotated[float, about("`shared`, as a share of the reach of the source asked about.")]
    own_share: Annotated[float, about("`shared`, as a share of this source's reach.")]
    cascades: int


@dataclass(frozen=True)
class Neighbours:
    t: float
    measure: Measure
    source: str
    influence: Annotated[float, about("Its reach alone. `lower` and `upper` are a 90% interval for it.")]
    lower: float
    upper: float
    learned: Annotated[bool, about("Whether the data shows whom it overlaps. If not, `sources` is empty.")]
    sources: Annotated[tuple[Neighbour, ...], about("Those that share most first.")]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class Alternative:
    """Another plan within the same limits, by how it differs from the best one."""

    added: tuple[str, ...]
    dropped: tuple[str, ...]
    influence: float
    cost: float | None
    optimal: Optimal


@dataclass(frozen=True)
class Explanation:
    """Losses and the alternative are against the best plan for this round alone."""

    source: str
    in_plan: bool
    reason: Reason
    message: Annotated[str, about("All of this in words.")]
    cascades: int
    cost: float | None
    alone: Annotated[float, about("Its reach alone. `lower` and `upper` are a 90% interval for it.")]
    lower: float
    upper: float
    gain: Annotated[float, about("What it adds, or would add, to the plan's other sources.")]
    overlap_learned: Annotated[bool, about("Whether the data shows whom it overlaps. If not, `gain` assumes it.")]
    covered_by: Annotated[tuple[Neighbour, ...], about("The picks that the data shows to share most of its audience.")]
    loss_if_included: Annotated[float | None, about("What the best plan with it loses. Null if none is allowed.")]
    loss_if_excluded: Annotated[float | None, about("What the best plan without it loses.")]
    alternative: Annotated[Alternative | None, about("The best plan with it or, if the best has it, without it.")]


@dataclass(frozen=True)
class Plan(Breakdown):
    stop_reason: StopReason
    budget_left: float | None
    upper_bound: Annotated[float | None, about("No allowed plan reaches more under this model.")]
    share_of_best: Annotated[float | None, about("`influence / upper_bound`: at least this share of the best.")]
    cost_lower_bound: Annotated[float | None, about("If the target is met: no plan meets it for less.")]
    optimal: Optimal
    considered: Considered
    left_out: LeftOut
    trials: Annotated[Trials | None, about("Null unless `rounds` is above 1.")] = None
    explanations: Annotated[tuple[Explanation, ...], about("One for each source in `explain`.")] = ()


@dataclass(frozen=True)
class FrontierPoint:
    limit: float  # the k or the budget
    sources: tuple[str, ...]
    influence: float
    lower: float
    upper: float
    cost: float | None
    upper_bound: float
    share_of_best: float
    optimal: bool


@dataclass(frozen=True)
class Frontier:
    t: float
    measure: Measure
    by: Annotated[Literal["k", "budget"], about("What each point's `limit` is.")]
    points: tuple[FrontierPoint, ...]
    warnings: tuple[Notice, ...]
    considered: Considered
    left_out: LeftOut


@dataclass(frozen=True)
class Overlap:
    """`shared[i][j]` is f({i}) + f({j}) - f({i, j}): what both would reach. The diagonal is each one's own reach."""

    sources: tuple[str, ...]
    shared: tuple[tuple[float, ...], ...]
    learned: Annotated[tuple[bool, ...], about("For each source: whether the data shows whom it overlaps.")] = ()


@dataclass(frozen=True)
class Addition:
    source: str
    gain: float  # if it alone joins the plan
    cost: float | None
    cascades: int


@dataclass(frozen=True)
class Evaluation(Breakdown):
    upper_bound: Annotated[float, about("No plan of this cost, or without costs of this size, reaches more.")]
    share_of_best: float
    compared_by: Annotated[Literal["cost", "count"], about("What the plans behind `upper_bound` share.")]
    optimal: Annotated[bool, about("Proven best among those considered. False if there was no rival.")]
    considered: Considered
    left_out: LeftOut
    overlap: Overlap
    additions: Annotated[tuple[Addition, ...], about("Alternatives for the next pick, the best first.")]
    time_to_target: Annotated[float | None, about("When the reach first meets `target`, if it does.")]


@dataclass(frozen=True)
class Share:
    """One source's part in a split. Amounts are in the source's own unit."""

    source: str
    amount: float
    cost: float
    at_limit: Literal["min", "max", "smallest"] | None
    usual: float
    least_tried: float
    most_tried: float


@dataclass(frozen=True)
class PeriodSplit:
    """What to spend in one region from `start` up to `end`."""

    start: str
    end: str
    region: str | None
    amounts: dict[str, float]


@dataclass(frozen=True)
class OtherSplit:
    """A split to compare with, at the same deadline, prices and delays."""

    amounts: dict[str, float]
    cost: float
    influence: float
    lower: float
    upper: float
    warnings: tuple[Notice, ...]
    gain: Annotated[float, about("What the best split is expected to bring more than this one.")]
    gain_lower: Annotated[float, about("With `gain_upper`, a 90% interval for `gain`.")]
    gain_upper: float
    schedule: tuple[PeriodSplit, ...] | None


@dataclass(frozen=True)
class Allocation(Outlook):
    amounts: Annotated[dict[str, float], about("For each candidate, in its own unit.")]
    marginal: Annotated[dict[str, float | None], about("Gain from one more unit of money; null if unbounded.")]
    shares: Annotated[tuple[Share, ...], about("Each candidate's amount, cost and limits, the dearest first.")]
    cost: float
    budget_left: float | None
    upper_bound: Annotated[float, about("No allowed split of the budget, or at a target of `cost`, reaches more.")]
    share_of_best: float
    cost_lower_bound: Annotated[float | None, about("If the target is met: no split meets it for less.")]
    optimal: Optimal
    considered: Considered
    left_out: LeftOut
    usual: Annotated[OtherSplit, about("The same money, in proportion to the usual amounts.")]
    own: OtherSplit | None
    schedule: Annotated[tuple[PeriodSplit, ...] | None, about("With dates or regions, the amounts of each period.")]


@dataclass(frozen=True)
class ResponseCurve:
    """What the source alone adds by the deadline at each of `amounts`, with the 90% interval."""

    source: str
    usual: float
    least_tried: float
    most_tried: float
    amounts: tuple[float, ...]
    influence: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class ResponseCurves:
    t: float
    measure: Measure
    curves: tuple[ResponseCurve, ...]
    warnings: tuple[Notice, ...]
