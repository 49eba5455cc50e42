"""What plans and splits report. It imports no NumPy, so that a client starts quickly."""

from dataclasses import dataclass
from typing import Literal

from reachcurve.model.report import Measure
from reachcurve.notices import Notice

Unpriced = Literal["error", "exclude"]
Strategy = Literal["best", "greedy"]
StopReason = Literal["k", "no_gain", "no_candidates", "budget", "target", "target_unreachable"]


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
    """`influence` is what the campaign is expected to add to `baseline` by `t`, with its 90% interval.

    `outcome` is how one run may turn out, which is far less sure. It is None for weights of format 1.
    """

    t: float
    measure: Measure
    influence: float
    lower: float
    upper: float
    baseline: float | None
    outcome: OutcomeRange | None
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


@dataclass(frozen=True)
class Breakdown(Outlook):
    """The gains of `seeds` sum to `influence`."""

    seeds: tuple[Seed, ...]
    cost: float | None


@dataclass(frozen=True)
class Plan(Breakdown):
    """A plan that meets a target has `cost_lower_bound`; any other has `upper_bound` and `share_of_best`."""

    stop_reason: StopReason
    budget_left: float | None
    upper_bound: float | None
    share_of_best: float | None
    cost_lower_bound: float | None
    optimal: bool  # proven
    considered: int  # the sources that the bounds range over
    left_out: int  # the model's other sources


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
    """Each point is a plan of its own: a larger one need not contain a smaller one."""

    t: float
    measure: Measure
    by: Literal["k", "budget"]
    points: tuple[FrontierPoint, ...]
    warnings: tuple[Notice, ...]
    considered: int  # the sources that the bounds range over
    left_out: int  # the model's other sources


@dataclass(frozen=True)
class Overlap:
    """`shared[i][j]` is f({i}) + f({j}) - f({i, j}): what both would reach. The diagonal is each one's own reach."""

    sources: tuple[str, ...]
    shared: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class Addition:
    source: str
    gain: float  # if it alone joins the plan
    cost: float | None
    cascades: int


@dataclass(frozen=True)
class Evaluation(Breakdown):
    """`upper_bound` holds for plans of the same cost, or of the same size unless all candidates have costs."""

    upper_bound: float
    share_of_best: float
    compared_by: Literal["cost", "count"]
    optimal: bool  # proven, against at least one rival if the model knows any
    considered: int  # the sources that the bound ranges over
    left_out: int  # the model's other sources
    overlap: Overlap
    additions: tuple[Addition, ...]
    time_to_target: float | None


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
class OtherSplit:
    """A split to compare with, at the same deadline, prices and delays."""

    amounts: dict[str, float]
    cost: float
    influence: float
    lower: float
    upper: float
    warnings: tuple[Notice, ...]


@dataclass(frozen=True)
class Allocation(Outlook):
    """`upper_bound` holds for the budget or, where a target is met, for the cost of this split."""

    amounts: dict[str, float]
    marginal: dict[str, float | None]  # the gain per further unit of money; None where it is unbounded
    shares: tuple[Share, ...]  # the dearest first
    cost: float
    budget_left: float | None
    upper_bound: float
    share_of_best: float
    cost_lower_bound: float | None  # if a target is met
    optimal: bool  # proven, to within SPLIT_TOLERANCE of the reach or SPLIT_COST_TOLERANCE of the cost
    considered: int  # the sources that the bounds range over
    left_out: int  # the model's other sources
    usual: OtherSplit  # the same money, in proportion to the usual amounts
    own: OtherSplit | None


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
