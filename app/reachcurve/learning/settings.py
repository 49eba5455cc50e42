"""What a fit can be told, and the checks on it."""

import math
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_FEATURES, MAX_ITERATIONS, MAX_POPULATION, MAX_TIME, MIN_BANDWIDTH
from reachcurve.notices import quote

Method = Literal["auto", "segments", "tcoverage"]
Holdout = Literal["random", "date"]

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

    def __post_init__(self) -> None:
        for name, choices in (("method", get_args(Method)), ("holdout", get_args(Holdout))):
            if getattr(self, name) not in choices:
                raise InvalidInput(f"{name} is {quote(getattr(self, name))}; give one of {', '.join(choices)}")
        for name, kind, low, high in (
            ("horizon", Real, math.ulp(0), MAX_TIME),
            ("population", Real, 1, MAX_POPULATION),
            ("n_features", Integral, 1, MAX_FEATURES),
            ("bandwidth", Real, MIN_BANDWIDTH, 1),
            ("max_iterations", Integral, 1, MAX_ITERATIONS),
            ("random_state", Integral, 0, math.inf),
        ):
            value = getattr(self, name)
            if value is not None and not (isinstance(value, kind) and low <= float(value) <= high):
                number = "a whole number" if kind is Integral else "a number"
                start = "above 0" if name == "horizon" else f"from {low:g}"
                raise InvalidInput(f"{name} is {quote(value)}; give {number} {start} up to {high:,}")
        if self.method == "segments" and (self.n_features or self.bandwidth):
            raise InvalidInput("n_features and bandwidth belong to tcoverage; leave them out, or change the method")


def check_population(population: float | None, largest_cascade: int) -> None:
    if population is not None and population < largest_cascade:
        raise InvalidInput(
            f"population is {population:,.0f}, but one cascade alone has {largest_cascade:,} events; "
            "give the number of all who could respond, or leave it out",
            field="population",
        )
