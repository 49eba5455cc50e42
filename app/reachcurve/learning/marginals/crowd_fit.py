"""The posterior mode of the sources' hazards, and of the crowd's size, under gamma priors on their reach."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.descent import descend
from reachcurve.learning.likelihood import Likelihood, State, by_curves, gamma_prior
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.model.report import Convergence

_LEAST_DENSITY = 0.01


@dataclass(frozen=True)
class CrowdProblem:
    """f(S, t) = crowd.reach(sum over s of dose_s * hazard_s * G_s(t - delay_s)).

    A point holds the density, the logarithms of the hazards, and the likelihood's own. The density is the size of
    `crowd` over the fitted size, so overlap grows in proportion to it, and its prior is normal around 1.
    """

    likelihood: Likelihood
    crowd: Crowd
    prior_mean: FloatArray
    prior_shape: FloatArray
    density_deviation: float

    def start(self, reach: FloatArray) -> FloatArray:
        return np.concatenate([[1.0], np.log(self.crowd.hazard(reach)), self.likelihood.start])

    def unpack(self, point: FloatArray) -> tuple[Crowd, FloatArray, State]:
        crowd, n = replace(self.crowd, size=self.crowd.size / float(point[0])), len(self.prior_mean)
        return crowd, np.exp(np.clip(point[1 : n + 1], -100, 100)), self.likelihood.at(point[n + 1 :])

    def curves(self, point: FloatArray) -> FloatArray:
        crowd, hazards, state = self.unpack(point)
        return crowd.reach(state.doses @ (hazards[self.likelihood.source_of, None] * state.arrived))

    def loss(self, point: FloatArray) -> tuple[float, FloatArray]:
        crowd, hazards, state = self.unpack(point)
        whole = hazards[self.likelihood.source_of, None]
        launched = whole * state.arrived
        sums = state.doses @ launched
        curves, slopes, alone, own_slopes = (
            crowd.reach(sums),
            crowd.slope(sums),
            crowd.reach(hazards),
            crowd.slope(hazards),
        )
        value, by_steps = self.likelihood.loss(state, curves)
        prior, by_alone = gamma_prior(alone, self.prior_mean, self.prior_shape)
        moved = (point[0] - 1) / self.density_deviation

        by_reach = by_curves(by_steps)
        by_launched = state.doses.T @ (by_reach * slopes)
        by_logs = sum_by(self.likelihood.source_of, (by_launched * launched).sum(axis=1), len(hazards))
        by_log_size = (by_reach * (curves - sums * slopes)).sum() + by_alone @ (alone - hazards * own_slopes)
        by_density = moved / self.density_deviation - by_log_size / point[0]
        shared = self.likelihood.gradient(state, by_steps, by_launched * whole, launched, by_reach * slopes)
        gradient = np.concatenate([[by_density], by_logs + by_alone * own_slopes * hazards, shared])
        return value + prior + moved**2 / 2, gradient

    def solve(
        self, start: FloatArray, largest: float | None, max_iterations: int, on_step: Callable[[], None]
    ) -> tuple[FloatArray, Convergence]:
        """The crowd's size may move, up to `largest`; without that it stays."""

        def loss(point: FloatArray) -> tuple[float, FloatArray]:
            on_step()
            return self.loss(point)

        information, n = self.likelihood.information(), len(self.prior_mean)
        fullest = (
            max(float(self.curves(start).max(initial=0)), float(self.prior_mean.max(initial=1e-9))) / self.crowd.size
        )
        of_density = 0.02 * information.sum() * min(fullest, 1) ** 2 + self.density_deviation**-2
        scale = np.concatenate([[of_density], information + self.prior_shape]) ** -0.5
        within = (1.0, 1.0)
        if largest:
            within = float(np.clip(self.crowd.size / largest, _LEAST_DENSITY, 1)), max(1 / fullest, 1.5, start[0])
        return descend(loss, start, np.append(scale, self.likelihood.scale(start[n + 1 :])), max_iterations, within)
