"""What a fit can be told. Each field is also a keyword of `Learner`, a field of POST /train and a flag."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ConfigDict, PlainValidator, create_model

from reachcurve.errors import InvalidInput
from reachcurve.limits import (
    MAX_EXPERIMENTS,
    MAX_FEATURES,
    MAX_ID_BYTES,
    MAX_ITERATIONS,
    MAX_POPULATION,
    MAX_TIME,
    MIN_BANDWIDTH,
)
from reachcurve.model.report import Measure
from reachcurve.notices import advise
from reachcurve.validation import about, validated

Method = Literal["auto", "segments", "tcoverage"]
Holdout = Literal["auto", "random", "date"]
HalfLife = timedelta | Literal["none"] | None

HALF_LIFE = "The age at which a cascade counts half, such as 90d, or `none`. Default: as later cascades bear out."
HORIZON = (
    "Later events are left out. Default: the longest window if all cascades have one, else the latest event. "
    "On a timeline it is only the default deadline, and covers the carry-over."
)
BASELINE = "Learn what comes with no campaign. Default: on a timeline, or if controls or delays show it."
TIMELINE = "Take the cascades for periods in a row. Default: if they are dated counts that mostly follow directly."


def _half_life(given: object) -> object:
    if given > timedelta(0) if isinstance(given, timedelta) else given in (None, "none"):
        return given
    raise ValueError("give a timedelta above 0, such as timedelta(days=90), or 'none'")


def _date(given: object) -> str:
    """As text, so that settings are stored as JSON."""
    try:
        text = given.isoformat() if isinstance(given, date) else given
        datetime.fromisoformat(text)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise ValueError("give a date in ISO 8601, such as 2025-03-03") from None
    return str(text)


Date = Annotated[str, BeforeValidator(_date)]


@dataclass(frozen=True)
class Experiment:
    """A lift test: from `start` up to `end`, the outcome was higher by `lift` than with the source off in that time."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False, revalidate_instances="always", strict=False)

    source: Annotated[str, about("Its id.", max_length=MAX_ID_BYTES)]
    start: Annotated[Date, about("A date in ISO 8601.")]
    end: Annotated[Date, about("The first date after the test.")]
    lift: Annotated[float, about("In the unit of the measure.", ge=-MAX_TIME, le=MAX_TIME)]
    standard_error: Annotated[float, about("Of the lift.", ge=1 / MAX_TIME, le=MAX_TIME)]
    region: Annotated[str | None, about("Default: all regions together.", max_length=MAX_ID_BYTES)] = None


def _in_order(experiment: Experiment) -> Experiment:
    start, end = (datetime.fromisoformat(each).replace(tzinfo=None) for each in (experiment.start, experiment.end))
    if end <= start:
        raise ValueError("its end must be after its start")
    return experiment


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    method: Annotated[
        Method,
        about("`auto` and `segments` blend what does best on held-out cascades. `tcoverage` is the paper's method."),
    ] = "auto"
    measure: Annotated[Measure, about("Whether to count responses, or to add up their values.")] = "responses"
    baseline: Annotated[bool | None, about(BASELINE)] = None
    timeline: Annotated[bool | None, about(TIMELINE)] = None
    experiments: Annotated[
        Sequence[Annotated[Experiment, AfterValidator(_in_order)]],
        about("Lift tests, which correct what a timeline's history cannot tell.", max_length=MAX_EXPERIMENTS),
    ] = ()
    half_life: Annotated[HalfLife, PlainValidator(_half_life), about(HALF_LIFE)] = None
    horizon: Annotated[float | None, about(HORIZON, gt=0, le=MAX_TIME)] = None
    population: Annotated[float | None, about("How many could respond at all.", ge=1, le=MAX_POPULATION)] = None
    holdout: Annotated[
        Holdout, about("`date` scores on later cascades, and needs starts. `auto` does so if enough have one.")
    ] = "auto"
    n_features: Annotated[
        int | None, about("Of `tcoverage`. Default: 8,192, or two a source if that is more.", ge=1, le=MAX_FEATURES)
    ] = None
    bandwidth: Annotated[
        float | None,
        about("Smoothing of `tcoverage`, as a share of its time axis. Default: learned.", ge=MIN_BANDWIDTH, le=1),
    ] = None
    max_iterations: Annotated[int, about("Of each solver.", ge=1, le=MAX_ITERATIONS)] = 5000
    random_state: Annotated[int, about("The seed of the fit's random choices.", ge=0, lt=2**63)] = 0

    def __post_init__(self) -> None:
        given = {name: getattr(self, name) for name in _Rules.model_fields}
        plain = {name: value.tolist() if hasattr(value, "tolist") else value for name, value in given.items()}
        tests = validated(_Rules, {"experiments": plain.pop("experiments")})  # they may be dicts
        object.__setattr__(self, "experiments", tuple(vars(tests)["experiments"]))
        validated(_Rules, plain, strict=True)  # `plain` has NumPy's numbers as Python's
        if self.method == "segments" and (self.n_features or self.bandwidth):
            advice = "leave out {} and {}, or change {}"
            cause = "only tcoverage has features and a bandwidth"
            raise InvalidInput(*advise(cause, advice, "n_features", "bandwidth", "method"), code="not_of_this_method")


_TYPES: dict[str, Any] = {field.name: (field.type, field.default) for field in fields(FitSettings)}
_Rules = create_model("FitSettings", __config__=ConfigDict(allow_inf_nan=False, defer_build=True), **_TYPES)


def check_half_life(dated_cascades: int) -> None:
    if not dated_cascades:
        cause = "a half-life needs cascades with a start, and none has one"
        raise InvalidInput(
            *advise(cause, "give it, or leave {} out", "half_life"), code="needs_dates", field="half_life"
        )


def check_population(population: float | None, largest_cascade: float) -> None:
    if population is not None and population < largest_cascade:
        cause = f"the population is {population:,.0f}, but one cascade alone has {largest_cascade:,.0f} events"
        advice = "give the number of all who could respond as {}, or leave it out"
        facts = advise(cause, advice, "population", population=float(population), largest=float(largest_cascade))
        raise InvalidInput(*facts, code="population_too_small", field="population")
