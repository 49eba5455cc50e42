"""The Laplace approximation to the regression's posterior: precision = J' J / noise + the priors' precision.

J is the Jacobian of the rows' sizes, over their standard errors, by each source's log(hazard), by a relative change of
its log(dose), by such a change for all sources, and by log(baseline).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.regression.priors import PRIORS
from reachcurve.learning.regression.readings import Readings

_SLOPE, _COMMON_SLOPE = 0.25, 0.4  # relative deviations of log(dose): what the priors on its shape amount to
_MOST_CORRELATED = 64  # with more sources, only their common errors are kept as correlated


@dataclass(frozen=True)
class Errors:
    """Of the sources that ran. That of log(reach) at the dose d is (level + log(d) * slope) . z, plus their own."""

    variances: FloatArray  # (n,): of log(reach), in all
    level: FloatArray  # (n, n_factors), like the next
    slope: FloatArray
    own_slope: FloatArray  # (n,)
    new_slope: float  # that of a source which never ran
    baseline: float  # the standard deviation of its logarithm
    n_parameters: float  # how many the data determines: the trace of the hat matrix


def laplace_errors(readings: Readings, noise: float = 1.0) -> Errors:
    """A lower `noise` narrows what the data shows, and leaves what only the priors bound."""
    fit, design, n = readings.fit, readings.fit.seen.rows.design, len(readings.ran)
    by_level = readings.elasticities * np.sqrt(readings.of_rows / noise)[design.sets]
    levels, slopes = (
        design.weighted(by)[:, design.ran] for by in (by_level, by_level * np.log(fit.dose.entries + 1e-300))
    )
    common = np.column_stack([slopes.sum(axis=1), readings.baseline_shares * np.sqrt(readings.of_rows / noise)])
    jacobian = sparse.hstack([levels, slopes, sparse.csr_array(common)], "csr")
    priors = [
        fit.coverage.prior_shape * readings.kept**2,
        np.full(n, _SLOPE**-2),
        np.array([_COMMON_SLOPE, PRIORS.baseline]) ** -2,
    ]
    precisions = np.concatenate(priors)
    if n > _MOST_CORRELATED:
        variances = 1 / (jacobian.multiply(jacobian).sum(axis=0) + precisions)
        variances[:n] = 1 / ((1 / readings.variances - precisions[:n]) / noise + precisions[:n])
        factors, own_slope = np.repeat([0, np.sqrt(variances[-2])], n)[:, None], np.sqrt(variances[n:-2])
    else:
        covariance = np.linalg.inv((jacobian.T @ jacobian).toarray() + np.diag(precisions))
        summed = np.column_stack([np.eye(2 * n), np.repeat([0, 1], n), np.zeros(2 * n)])
        variances, own_slope = np.diag(covariance), np.zeros(n)
        factors = np.linalg.cholesky(summed @ covariance @ summed.T + 1e-12 * np.diag(variances[:-2]))
    return Errors(
        variances[:n] * readings.kept**2,
        factors[:n] * readings.kept[:, None],
        factors[n:],
        own_slope,
        float(np.sqrt(_SLOPE**2 + variances[-2])),
        float(np.sqrt(variances[-1])),
        float((1 - variances * precisions).sum()),
    )
