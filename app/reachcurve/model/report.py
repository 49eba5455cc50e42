"""What a fit used, tried, chose and reached."""

from __future__ import annotations

from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from reachcurve.notices import Arguments, Notice
from reachcurve.validation import about

OverlapOrigin = Literal["ids", "population", "combinations", "assumed"]
Measure = Literal["responses", "value"]
Verdict = Literal["good", "weak", "unusable"]
Split = Literal["cascades", "sets", "date"]

_UNUSABLE = {"no_events", "nothing_learned"}
_MUST_PASS = {"beats_simple_rules", "ranges_hold"}


@dataclass(frozen=True)
class DataUsed:
    cascades: int
    events: int | float  # a sum of counts may be a fraction
    events_past_horizon: int | float
    sources: int
    source_sets: int
    largest_set: int
    cascades_with_reached: int
    cascades_with_start: int
    smallest_set: int = field(default=1, kw_only=True)
    controls: int = field(default=0, kw_only=True)
    new_sources: int = field(default=0, kw_only=True)  # known by their attributes alone, and not among `sources`


@dataclass(frozen=True)
class CandidateScore:
    """One way to model the data. `share` is its part in the model, and `note` says why it had none to win."""

    name: str
    share: float
    held_out_error: float | None
    note: str | None = None
    held_out_deviance: float | None = None


@dataclass(frozen=True)
class Trial:
    """One bandwidth and cap in the cross-validation of `tcoverage`. A `weight_cap` of None is no cap."""

    bandwidth: float
    weight_cap: float | None
    held_out_loss: float
    explained_share: float


@dataclass(frozen=True)
class FeatureSettings:
    """The values that `tcoverage` ran with, whether given or chosen."""

    n_features: int
    bandwidth: float
    weight_cap: float | None
    total_weight: float
    explained_share: float
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class Baseline:
    """Responses in one unit of time with no campaign, and their 90% interval."""

    rate: float
    lower: float
    upper: float
    size: Annotated[float | None, about("Among how many people, if cascades have a size.")] = None


@dataclass(frozen=True)
class Amounts:
    """The amounts that a source was tried at. `elasticity` is d log(dose) / d log(amount) at the usual one."""

    source: str
    usual: float
    least: float
    most: float
    elasticity: float
    elasticity_lower: float
    elasticity_upper: float


@dataclass(frozen=True)
class AttributeEffect:
    """`ratio` is the expected reach of the tenth of sources that the attribute favours, over the tenth it does not."""

    name: str
    mattered: bool
    ratio: float


@dataclass(frozen=True)
class ContextEffect:
    """`ratio` is the outcome with that context over the outcome without, and has a 90% interval.

    A category is held against the average cascade, and a number at `high` against `low`: for a flag, 1 and 0.
    """

    name: str
    category: str | None
    low: float | None
    high: float | None
    ratio: float
    lower: float
    upper: float
    mattered: bool  # whether the interval leaves out 1


@dataclass(frozen=True)
class RegionEffect:
    """`ratio` is the region's level over the average one, and has a 90% interval."""

    region: str
    cascades: int
    ratio: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Period:
    """Cascades that began from `start` to `end`. `level` is what they brought, over what the model expects now."""

    start: str
    end: str
    cascades: int
    level: float
    lower: float
    upper: float


@dataclass(frozen=True)
class Drift:
    """Half-lives are in seconds, and None where old cascades count as much as new ones."""

    half_life_seconds: float | None  # of a cascade's weight in its sources' reach
    level_half_life_seconds: float | None  # of its weight in the level that all sources share
    periods: tuple[Period, ...]


@dataclass(frozen=True)
class TimelineSource:
    source: str
    from_data: Annotated[float, about("From 0 to 1: how much of its return the data tells, and not the prior.")]
    carry_over: Annotated[float, about("The share of its responses that comes in later periods.")]
    follows_demand: Annotated[bool, about("Whether its spend goes with the demand that can be foreseen.")]
    tested: Annotated[bool, about("Whether it has an experiment.")]


@dataclass(frozen=True)
class TimelineFit:
    """`trend`, `season` and `week` are the highest level over the lowest that each gives: 1 where there is none."""

    start: str
    end: str
    period: Annotated[float, about("The usual length of one.")]
    regions: tuple[str, ...]
    missing_periods: int
    share_of_sources: Annotated[float, about("Of the outcome. The rest is the baseline.")]
    trend: float
    season: float
    week: Annotated[float | None, about("Null unless there are counts for each day.")]
    sources: tuple[TimelineSource, ...]
    test_next: Annotated[str, about("The source whose contribution is most in doubt, so most worth a lift test.")]


@dataclass(frozen=True)
class Fitted:
    overlap_from: OverlapOrigin
    audience: float  # the most that any set can reach
    candidates: tuple[CandidateScore, ...]
    tcoverage: FeatureSettings | None
    predicted_over_observed: float | None = None  # over its own cascades, each at its own window and date
    baseline: Baseline | None = None
    amounts: tuple[Amounts, ...] = ()
    attributes: tuple[AttributeEffect, ...] = ()
    drift: Drift | None = None
    context: tuple[ContextEffect, ...] = ()
    regions: tuple[RegionEffect, ...] = ()
    timeline: TimelineFit | None = None
    no_timeline: Annotated[str | None, about("Why dated cascades were taken for campaigns.")] = None


@dataclass(frozen=True)
class Errors:
    """Mean absolute error of a set's curve against its held-out cascades, whose own noise is part of it."""

    sets: int
    error: float
    baseline_error: float  # of the sum of each source's mean curve
    relative_error: float | None  # below 1 beats the baseline


@dataclass(frozen=True)
class HeldOut(Errors):
    """Versions with the same `split_id` were scored on the same cascades."""

    split: Split
    split_id: str
    cascades: int
    combined: Errors | None  # the sets of several sources among them, or else unions of cascades with `reached`
    deviance: float | None = None  # Poisson, the mean over cascades, each at its own window
    predicted_over_observed: float | None = None
    baseline_deviance: float | None = None  # of a shrunk mean for each source, like the next
    baseline_predicted_over_observed: float | None = None
    absolute_error: Annotated[float | None, about("The mean miss of one campaign at its end.")] = None
    baseline_absolute_error: float | None = None


@dataclass(frozen=True)
class Check:
    """One attempt to refute the model."""

    name: str
    outcome: Literal["passed", "failed", "untested"]
    message: str
    figure: Annotated[float | None, about("The number that decided it.")] = None
    arguments: Arguments = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class UnusualCascade:
    """A cascade that the fit distrusted."""

    cascade: Annotated[str, about("Its id or, in the library, its place in the input, from 1.")]
    sources: Annotated[tuple[str, ...], about("The first few.")]
    start: str | None
    observed: float
    expected: Annotated[float, about("What the other cascades lead one to expect of it.")]
    cause: Literal["large", "small", "amounts"]
    message: str


@dataclass(frozen=True)
class Convergence:
    """Of the part that came off worst. Only `tcoverage` is convex, so only its `gap` is a proven bound."""

    converged: bool
    gap: float
    tolerance: float
    iterations: int


@dataclass(frozen=True)
class Report:
    method: str
    horizon: float
    data: DataUsed
    fitted: Fitted
    held_out: HeldOut | None
    convergence: Convergence
    warnings: tuple[Notice, ...]
    time_unit: str | None = None
    measure: Measure = "responses"
    checks: tuple[Check, ...] = ()
    unusual_cascades: tuple[UnusualCascade, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """`good` is earned: no check failed, and those on simple rules and on ranges passed."""
        if any(warning.code in _UNUSABLE for warning in self.warnings):
            return "unusable"
        passed = {check.name for check in self.checks if check.outcome == "passed"}
        return "good" if passed >= _MUST_PASS and all(check.outcome != "failed" for check in self.checks) else "weak"

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Report:
        report: Report = _from_json(cls, stored)
        return report


def _from_json(kind: Any, stored: Any) -> Any:
    """The inverse of `asdict`. A field that an older report lacks gets its default."""
    if get_origin(kind) is tuple:
        return tuple(_from_json(get_args(kind)[0], item) for item in stored)
    if not isinstance(stored, dict) or get_origin(kind) is dict:
        return stored
    inner: Any = next(filter(is_dataclass, (kind, *get_args(kind))))
    hints = _hints(inner)
    return inner(**{f.name: _from_json(hints[f.name], stored[f.name]) for f in fields(inner) if f.name in stored})


_hints = cache(get_type_hints)
