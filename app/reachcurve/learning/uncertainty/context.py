"""The fitted context and regions as a model serves and reports them, and what they leave unsure of the sources."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.context import ContextFit
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.model.context import ratio_interval
from reachcurve.model.factors import Factors
from reachcurve.model.intervals import Intervals, SharedErrors
from reachcurve.model.report import ContextEffect, RegionEffect
from reachcurve.notices import Notice

_MOST_SHARED = 32  # directions in which the coefficients' errors go together
_CLEAR, _NOTABLE = 3.5, 0.25  # standard errors, and the distance of an elasticity from 1


def with_context(intervals: Intervals, fit: ContextFit, marginals: Marginals) -> tuple[Intervals, Factors]:
    """A source's reach in the usual context is off by as much as the factor of those that it ran in, the other way."""
    table, circumstances = marginals.data.table, marginals.data.table.circumstances
    variances, axes = (each[..., -_MOST_SHARED:] for each in np.linalg.eigh(fit.covariance))
    shared = axes[:, variances > 1e-12] * np.sqrt(variances[variances > 1e-12])
    own = np.maximum(np.diag(fit.covariance) - (shared**2).sum(axis=1), 0)
    runs = table.design.members[table.set_of].multiply(table.weights[:, None]).T.tocsr()
    ran_in = (runs @ circumstances.matrix()).multiply(1 / (runs.sum(axis=1)[:, None] + 1e-300)).tocsr()
    errors, n_rows = -(ran_in @ shared), len(intervals.alone)
    before = intervals.shared or SharedErrors(np.zeros((n_rows, 0)), np.zeros((n_rows, 0)), np.zeros(n_rows))
    after = SharedErrors(np.hstack([before.level, errors]), np.hstack([before.slope, 0 * errors]), before.own_slope)
    deviations = np.hypot(intervals.deviations, intervals.alone * np.sqrt(ran_in.power(2) @ own)[:, None])
    factors = Factors(circumstances.columns, circumstances.region_columns, fit.coefficients, shared, own, fit.spreads)
    return replace(intervals, deviations=deviations, shared=after), factors


def reported(fit: ContextFit, table: CascadeTable) -> tuple[tuple[ContextEffect, ...], tuple[RegionEffect, ...]]:
    circumstances, n = table.circumstances, len(table.circumstances.columns.names)
    ids, counts = circumstances.region_ids, np.bincount(circumstances.regions, minlength=len(circumstances.region_ids))
    named = [(id, int(count)) for id, count in zip(ids, counts, strict=True) if id is not None]
    regions = zip(named, fit.coefficients[n:].tolist(), np.diag(fit.bounding)[n:].tolist(), strict=True)
    return (
        circumstances.columns.effects(fit.coefficients[:n], fit.bounding[:n, :n]),
        tuple(RegionEffect(*region, *ratio_interval(log, variance)) for region, log, variance in regions),
    )


def size_warnings(marginals: Marginals) -> Iterator[Notice]:
    """If the cascades of one set do not grow in proportion to their size, by a score test on their elasticity."""
    table, expected = marginals.data.table, marginals.fitting.readings.expected[:, -1]
    if table.usual_sizes is None:
        return

    def of_own_set(values: FloatArray) -> FloatArray:
        sums = (sum_by(table.set_of, table.weights * each, table.n_sets) for each in (values, expected))
        return np.asarray((next(sums) / (next(sums) + 1e-300))[table.set_of])

    logs, fitted = np.log(marginals.given.table.levels), expected * of_own_set(marginals.data.sizes)
    logs -= of_own_set(expected * logs)
    scores = table.weights * logs * (marginals.data.sizes - fitted)
    gap = float(scores.sum() / (table.weights @ (logs**2 * fitted) + 1e-9))
    if abs(gap) > _NOTABLE and abs(scores.sum()) > _CLEAR * np.linalg.norm(scores):
        yield Notice(
            "size_not_proportional",
            f"Cascades of the same sources grow far {'less' if gap < 0 else 'more'} than in proportion to their size, "
            "which the model takes for granted. If it is no count of those who were reached, give it as context.",
        )
