"""One convex problem: features drawn from some cascades, ready to be fitted at any bandwidth and cap."""

from collections.abc import Callable

import numpy as np

from reachcurve.learning.data.counts import Counts
from reachcurve.learning.tcoverage.features import sample_features
from reachcurve.learning.tcoverage.likelihood import Likelihood, set_jumps
from reachcurve.learning.tcoverage.profiles import Population, Profiles, with_stand_ins
from reachcurve.learning.tcoverage.solver import Solution, minimise, multiplicative_step

_WARM_UP_STEPS = 15


class Problem:
    def __init__(self, counts: Counts, population: Population, n_features: int, rng: np.random.Generator) -> None:
        profiles = Profiles.of(counts, population)
        self.features = sample_features(profiles, counts.edges, population.crowd.size, n_features, rng)
        self._counts = with_stand_ins(counts, profiles)
        self._jumps = set_jumps(self._counts.members, self.features, counts.edges)

    def likelihood(self, bandwidth: float) -> Likelihood:
        return Likelihood(self._counts, self._jumps, bandwidth)

    def solve(
        self, likelihood: Likelihood, cap: float, tolerance: float, max_iterations: int, on_step: Callable[[], None]
    ) -> Solution:
        weights = self.features.prior_weights
        for _ in range(_WARM_UP_STEPS):
            on_step()
            weights = multiplicative_step(likelihood, weights, cap)
        return minimise(likelihood, weights, cap, tolerance=tolerance, max_iterations=max_iterations, on_step=on_step)
