"""The Laplace approximation to the posterior of a joint fit: precision = J' J / noise + the priors' precision.

J is the Jacobian of the sets' sizes, over their standard errors, by each source's log(hazard), by a relative change of
its log(dose), by such a change for all sources, and by log(baseline).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.likelihood import BASELINE_DEVIATION
from reachcurve.learning.marginals.crowd_fit import CrowdProblem
from reachcurve.model.intervals import SharedErrors

SLOPE_DEVIATION, COMMON_SLOPE_DEVIATION = 0.25, 0.4  # relative, of log(dose): what the priors on its shape amount to
_MOST_DENSE, _MOST_FACTORS = 400, 64  # with more sources, their errors are taken as independent


@dataclass(frozen=True)
class Errors:
    own: FloatArray  # (n_rows,): the relative variance of each row's reach, beside what is shared
    shared: SharedErrors
    baseline: float  # the standard deviation of its logarithm
    n_parameters: float  # how many the data determines: the trace of the hat matrix

    def level_variances(self) -> FloatArray:
        return np.asarray(self.own + (self.shared.level**2).sum(axis=1))


@dataclass(frozen=True)
class Laplace:
    jacobian: sparse.csr_array  # (n_sets, 2 * n + 2), for the n sources that ran
    priors: FloatArray  # (2 * n + 2,): standard deviations
    to_reach: FloatArray  # (n,): d log(reach) / d log(hazard)
    ran: IndexArray
    n_rows: int

    @classmethod
    def of(cls, problem: CrowdProblem, point: FloatArray, variances: FloatArray, n_rows: int) -> Laplace:
        """`variances` has that of one cascade of each set."""
        likelihood, (crowd, hazards, state) = problem.likelihood, problem.unpack(point)
        periods, design = likelihood.periods, likelihood.periods.design
        launched = hazards[likelihood.source_of, None] * state.arrived
        ending = -np.diff(periods.exposure, axis=1, append=0) * crowd.slope(state.doses @ launched)
        by_hazard = state.entries * np.einsum("ep,ep->e", ending[design.sets], launched[design.launches[2]])
        by_slope = by_hazard * np.log(state.entries + 1e-300)
        levels, slopes = (design.weighted(entries)[:, design.ran] for entries in (by_hazard, by_slope))
        common = np.column_stack([slopes.sum(axis=1), state.baseline * periods.exposure @ periods.durations])
        jacobian = sparse.hstack([levels, slopes, sparse.csr_array(common)], "csr")
        jacobian = sparse.diags_array((periods.cascades * variances) ** -0.5) @ jacobian
        priors = [
            problem.prior_shape**-0.5,
            np.full(len(hazards), SLOPE_DEVIATION),
            np.array([COMMON_SLOPE_DEVIATION, BASELINE_DEVIATION]),
        ]
        to_reach = hazards * crowd.slope(hazards) / crowd.reach(hazards)
        return cls(sparse.csr_array(jacobian), np.concatenate(priors), to_reach, design.ran, n_rows)

    def errors(self, noise: float = 1.0) -> Errors:
        """A lower `noise` narrows what the data shows, and leaves what only the priors bound."""
        jacobian, n = self.jacobian, len(self.ran)
        if n > _MOST_DENSE:
            deviations = (jacobian.multiply(jacobian).sum(axis=0) / noise + self.priors**-2) ** -0.5
            own, factors = deviations[: 2 * n] ** 2, np.repeat([0, deviations[-2]], n)[:, None]
        else:
            covariance = np.linalg.inv((jacobian.T @ jacobian).toarray() / noise + np.diag(self.priors**-2))
            summed = np.column_stack([np.eye(2 * n), np.repeat([0, 1], n), np.zeros(2 * n)])
            values, vectors = np.linalg.eigh(of_sources := summed @ covariance @ summed.T)
            factors = (vectors * np.sqrt(np.maximum(values, 0)))[:, -_MOST_FACTORS:]
            own, deviations = np.maximum(np.diag(of_sources) - (factors**2).sum(axis=1), 0), np.diag(covariance) ** 0.5
        variances, own_slope = np.full(
            (2, self.n_rows), [[self.priors[0] ** 2], [np.hypot(SLOPE_DEVIATION, deviations[-2])]]
        )
        level, slope = np.zeros((2, self.n_rows, factors.shape[1]))
        variances[self.ran], own_slope[self.ran] = own[:n] * self.to_reach**2, np.sqrt(own[n:])
        level[self.ran], slope[self.ran] = factors[:n] * self.to_reach[:, None], factors[n:]
        return Errors(
            variances,
            SharedErrors(level, slope, own_slope),
            float(deviations[-1]),
            float((1 - (deviations / self.priors) ** 2).sum()),
        )
