"""How much cascades vary around what is expected of them, in size and in timing."""

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.regression.grid import level_posteriors
from reachcurve.learning.regression.observations import Observations
from reachcurve.learning.regression.tweedie import USUAL_POWER, Tweedie

_ENOUGH_REPEATS = 10.0  # with so many, the residuals of the sets count half
_MOST_SETS = 5_000
_ROUNDS = 3
_MOST_FOLLOWED = 0.6  # a row whose timing the fit follows more closely shows little of its noise


def size_dispersion(
    set_of: IndexArray, sizes: FloatArray, exposure: FloatArray, weights: FloatArray, fitted: FloatArray, spare: float
) -> Tweedie:
    """From how the repeats of a set differ and, the fewer those are, from how the sets miss their `fitted` sizes.

    A set's miss holds the model's own error too. `exposure` is in whole cascades, and `spare` is the share of the
    sets that the fit leaves free to miss.
    """

    def by_set(values: FloatArray) -> FloatArray:
        return sum_by(set_of, weights * (exposure > 1e-6) * values, len(fitted))

    cascades, exposures, exposure = by_set(np.ones(1)), by_set(exposure) + 1e-12, np.maximum(exposure, 1e-6)
    means, own = by_set(sizes) / exposures, np.minimum(by_set(weights) / (cascades + 1e-12), 1)
    within, freedom = by_set((sizes - means[set_of] * exposure) ** 2 / exposure), np.maximum(cascades - own, 0)
    repeats = float(freedom[means > 0].sum())
    if repeats + spare * own.sum() < 0.5:
        return _without_repeats(means, exposures)
    share = (spare > 0) / (1 + (repeats / _ENOUGH_REPEATS) ** 2)
    missed = fitted, share * exposures * (means - fitted) ** 2, share * spare * own
    found = Tweedie.fit(*map(np.append, missed, (means, within, freedom * (means > 0))))
    if repeats < 0.5:
        return found
    # A set's mean over a few cascades is itself ruled by the largest of them. Measured against it the variance
    # would seem small, so it is measured against the levels that the set may truly have.
    sets = np.flatnonzero(cascades > 0)
    sets = sets[:: len(sets) // _MOST_SETS + 1]
    missed = missed[0][sets], missed[1][sets], missed[2][sets]
    for _ in range(_ROUNDS if freedom[sets] @ means[sets] else 0):
        levels, posteriors = level_posteriors(means[sets], exposures[sets], found)
        found = Tweedie.fit(*map(np.append, missed, (levels, within[sets] @ posteriors, freedom[sets] @ posteriors)))
    return found


def _without_repeats(means: FloatArray, exposures: FloatArray) -> Tweedie:
    """Nothing tells luck from merit, so half of the variance between sets is put down to each."""
    mean = max(float(np.average(means, weights=exposures)), 1e-9)
    between = np.average((means - mean) ** 2, weights=exposures) / 2
    scale = between / max(np.average(means**USUAL_POWER, weights=exposures), 1e-9)
    return Tweedie(max(float(scale), mean ** (1 - USUAL_POWER)), USUAL_POWER)


def timing_dispersion(seen: Observations, rates: FloatArray, leverages: FloatArray) -> Tweedie | None:
    """From how cascades miss their shares between the checkpoints, or from how whole rows do if that shows more.

    Those spans are long, as a miss that runs through many short periods is lost among their degrees of freedom. None
    if no cascade shows its timing.
    """
    rows, row_of, n_rows = seen.rows, seen.rows.table.set_of, len(seen.totals)
    came, expected = (np.diff(sums, axis=1, prepend=0) for sums in (rows.arrived, rows.by_cascade(rates)))
    weights = seen.weights * (rows.resolved.all(axis=1) & (rows.arrived[:, -1] > 0) & expected.any(axis=1))
    expected *= (rows.arrived[:, -1] / (expected.sum(axis=1) + 1e-300))[:, None]
    means = sum_by(row_of, seen.weights * rows.arrived[:, -1], n_rows) / sum_by(row_of, seen.weights + 1e-12, n_rows)
    by_row = sparse.csr_array((weights, (row_of, np.arange(len(row_of)))), (n_rows, len(row_of)))
    followed = np.minimum(leverages * seen.cascades, 1)
    shown = np.where(followed < _MOST_FOLLOWED, 1.0, 0.0)
    found = (
        _pearson(came, expected, means[row_of], weights, 1 - leverages[row_of]),
        _pearson(np.asarray(by_row @ came), np.asarray(by_row @ expected), means, shown, 1 - followed),
    )
    return max(filter(None, found), key=lambda law: float(law.variance(means.mean())), default=None)


def _pearson(
    came: FloatArray, expected: FloatArray, means: FloatArray, weights: FloatArray, free: FloatArray
) -> Tweedie | None:
    """`free` is the share of each one's miss that the fit cannot follow."""
    chosen = np.flatnonzero(weights * came.sum(axis=1))
    chosen = chosen[:: len(chosen) // (4 * _MOST_SETS) + 1]
    came, expected, sizes = came[chosen], expected[chosen], came[chosen].sum(axis=1, keepdims=True)
    # A span in which hardly anything is expected adds no freedom, and one event there must not rule the sum.
    variances = expected + 0.01 * np.minimum(sizes, 10)
    freedom = (expected * (1 - expected / sizes) / variances).sum(axis=1) * (weights * free)[chosen]
    squares = ((came - expected) ** 2 / variances).sum(axis=1) * weights[chosen]
    return Tweedie.fit(means[chosen], means[chosen] * squares, np.maximum(freedom, 0)) if freedom.sum() > 1e-3 else None
