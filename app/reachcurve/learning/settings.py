"""What a fit can be told. Each field is also a keyword of `Learner`, a field of POST /train and a flag."""

from dataclasses import dataclass, fields
from datetime import timedelta
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, PlainValidator, create_model

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_FEATURES, MAX_ITERATIONS, MAX_POPULATION, MAX_TIME, MIN_BANDWIDTH
from reachcurve.model.report import Measure
from reachcurve.notices import advise
from reachcurve.validation import about, validated

Method = Literal["auto", "segments", "tcoverage"]
Holdout = Literal["auto", "random", "date"]
HalfLife = timedelta | Literal["none"] | None

HALF_LIFE = "The age at which a cascade counts half, such as 90d, or `none`. Default: as later cascades bear out."
HORIZON = "Later events are left out. Default: the longest window if all cascades have one, else the latest event."


def _half_life(given: object) -> object:
    if given > timedelta(0) if isinstance(given, timedelta) else given in (None, "none"):
        return given
    raise ValueError("give a timedelta above 0, such as timedelta(days=90), or 'none'")


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    method: Annotated[
        Method,
        about("`auto` and `segments` blend what does best on held-out cascades. `tcoverage` is the paper's method."),
    ] = "auto"
    measure: Annotated[Measure, about("Whether to count responses, or to add up their values.")] = "responses"
    baseline: Annotated[bool | None, about("Learn what comes with no campaign. Default: if there are controls.")] = None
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
        validated(_Rules, plain, strict=True)  # `plain` has NumPy's numbers as Python's
        if self.method == "segments" and (self.n_features or self.bandwidth):
            advice = "leave out {} and {}, or change {}"
            cause = "only tcoverage has features and a bandwidth"
            raise InvalidInput(*advise(cause, advice, "n_features", "bandwidth", "method"), code="not_of_this_method")


_TYPES: dict[str, Any] = {field.name: field.type for field in fields(FitSettings)}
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
