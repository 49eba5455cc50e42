"""How far to trust each cascade, so that no single one decides a source's reach, its return on spend, or the drift.

A cascade is compared with what the *other* cascades of its sources lead one to expect. It loses weight only if it
misses that by far more than the data's own tail makes likely: where hits are common, a hit is evidence.
"""

import numpy as np
from scipy import sparse
from scipy.special import kl_div

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.regression.tweedie import Tweedie

DISTRUSTED = 0.5  # a cascade with less trust is named in the report

_FEWEST_CASCADES = 8
_SUSPECTS = 0.03  # the share of the cascades that may be odd at once, beside two more
_BEYOND = 8.0  # times the surprise of the largest that is no suspect: for normal noise, six standard deviations
_POISSON_SURPRISE = 12.0  # nats: a miss that counting alone could give is never odd
_ODD_MISS = 0.15  # of the bar: a cascade with an odd amount must be about as expected, or it would decide the return
LEAST = 1e-6


def judge(
    table: CascadeTable, sizes: FloatArray, expected: FloatArray, weights: FloatArray, power: float, first: bool
) -> tuple[FloatArray, FloatArray]:
    """Each cascade's trust, from 0 to 1, and what the others lead one to expect of it.

    `expected` is of a fit with these `weights`. At `first` a hit still makes its source's other cascades look like
    flops, so only hits are judged.
    """
    n, widths = table.n_cascades, table.widths()
    if n < _FEWEST_CASCADES:
        return np.ones(n), expected
    shares = sparse.hstack([table.design.members, sparse.csr_array(table.design.widths[:, None] == 0)], "csr")
    shares = sparse.diags_array(1 / np.maximum(table.design.widths, 1)) @ shares  # the controls are one more source

    def of_others(values: FloatArray) -> FloatArray:
        together = shares @ (shares.T @ sum_by(table.set_of, weights * values, table.n_sets))
        return np.asarray(np.maximum(together[table.set_of] * np.maximum(widths, 1) - weights * values, 0))

    due = of_others(expected)
    means = np.maximum(expected * (of_others(sizes) + 1) / (due + 1), 1e-9)
    known = due / (due + expected + 1e-300)  # the share of the miss that is not the others' own error
    surprises = known * Tweedie(1.0, power).half_deviance(sizes, means)
    suspects = int(_SUSPECTS * n) + 2
    usual = np.partition(surprises, -suspects - 1)[-suspects - 1]
    # The more cascades there are, the farther the largest honest miss lies out.
    bar = max(_BEYOND * (1 + 20 / n), np.sqrt(suspects)) * usual
    ratios = np.minimum(surprises / max(bar, 1e-300), known * kl_div(sizes, means) / _POISSON_SURPRISE)
    ratios = np.where(table.odd_amounts & (ratios > _ODD_MISS), np.inf, ratios)
    judged = (sizes > means) | (not first)
    return np.maximum(np.clip(np.where(judged, ratios, 1), 1, 1e6) ** -3, LEAST), means
