"""What a fit can be told, and the checks on it."""

import math
from dataclasses import dataclass
from datetime import timedelta
from numbers import Integral, Real
from typing import Literal, get_args

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_FEATURES, MAX_ITERATIONS, MAX_POPULATION, MAX_TIME, MIN_BANDWIDTH
from reachcurve.model.report import Measure
from reachcurve.notices import quote

Method = Literal["auto", "segments", "tcoverage"]
Holdout = Literal["random", "date"]
HalfLife = timedelta | Literal["none"] | None

DEFAULT_ITERATIONS = 5000


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    method: Method = "auto"
    horizon: float | None = None
    population: float | None = None
    holdout: Holdout = "random"
    n_features: int | None = None
    bandwidth: float | None = None
    max_iterations: int = DEFAULT_ITERATIONS
    random_state: int = 0
    measure: Measure = "responses"
    baseline: bool | None = None
    half_life: HalfLife = None

    def __post_init__(self) -> None:
        for name, literal in (("method", Method), ("holdout", Holdout), ("measure", Measure)):
            if not isinstance(value := getattr(self, name), str) or value not in get_args(literal):
                raise InvalidInput(f"{name} is {quote(value)}; give one of {', '.join(get_args(literal))}", field=name)
        if not isinstance(self.baseline, bool | None):
            raise InvalidInput(f"baseline is {quote(self.baseline)}; give True or False", field="baseline")
        if not (
            self.half_life > timedelta(0) if isinstance(self.half_life, timedelta) else self.half_life in (None, "none")
        ):
            wanted = "give a timedelta above 0, such as timedelta(days=90), or 'none'"
            raise InvalidInput(f"half_life is {quote(self.half_life)}; {wanted}", field="half_life")
        for name, kind, low, high in (
            ("horizon", Real, math.ulp(0), MAX_TIME),
            ("population", Real, 1, MAX_POPULATION),
            ("n_features", Integral, 1, MAX_FEATURES),
            ("bandwidth", Real, MIN_BANDWIDTH, 1),
            ("max_iterations", Integral, 1, MAX_ITERATIONS),
            ("random_state", Integral, 0, math.inf),
        ):
            value = getattr(self, name)
            if value is None and getattr(FitSettings, name) is None:
                continue
            if isinstance(value, bool) or not (isinstance(value, kind) and low <= value <= high):  # type: ignore[operator]
                number = "a whole number" if kind is Integral else "a number"
                start = "above 0" if name == "horizon" else f"from {low:g}"
                raise InvalidInput(f"{name} is {quote(value)}; give {number} {start} up to {high:,}", field=name)
        if self.method == "segments" and (self.n_features or self.bandwidth):
            raise InvalidInput("n_features and bandwidth belong to tcoverage; leave them out, or change the method")


def check_half_life(dated_cascades: int) -> None:
    if not dated_cascades:
        message = "half_life needs cascades with a `start`, and none has one; give it, or leave half_life out"
        raise InvalidInput(message, code="needs_dates", field="half_life")


def check_population(population: float | None, largest_cascade: float) -> None:
    if population is not None and population < largest_cascade:
        raise InvalidInput(
            f"population is {population:,.0f}, but one cascade alone has {largest_cascade:,.0f} events; "
            "give the number of all who could respond, or leave it out",
            code="population_too_small",
            field="population",
        )
