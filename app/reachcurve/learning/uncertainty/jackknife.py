"""Variances from how far the fits that lacked a fold are from the whole one.

A fit on the share k of the cascades lies at a squared distance of (1 - k) / k times the whole fit's variance.
"""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.selection.cross_validation import Mixture
from reachcurve.model.component import Activation

Refits = list[tuple[Mixture, float]]  # each with the factor from its squared distance to that variance

UNLINKED_DEVIATION = 0.6  # of the logarithm of overlap, where nothing shows it
_PROBES, _LARGEST_PROBE = 40, 10
_LEAST_NOISE = 0.05
_SETS_A_PARAMETER = 3  # with fewer, a fold changes what the data can show, and not only its noise


def noise_of_sizes(marginals: Marginals, n_parameters: float, whole: Mixture, refits: Refits) -> float:
    """The multiple of the noise under which the Laplace approximation gives the sets that ran these variances.

    That approximation sees only the sets' sizes, and takes the crowd's misfit for noise. The fit may do better.
    """
    design, evidence, end = marginals.data.table.design, marginals.evidence, marginals.data.axis.bin_ends[-1:]
    if not refits or not 0 < _SETS_A_PARAMETER * n_parameters <= len(design.widths):
        return 1.0
    sets = np.arange(min(_PROBES, len(design.widths)))  # in the order of their hashes

    def sizes(fit: Mixture) -> FloatArray:
        doses = fit.effects.doses(design)
        added = [fit.function.curve(design.activation(set, doses), end)[0] for set in sets.tolist()]
        return np.asarray(np.array(added) + fit.effects.baseline * end)

    ours = sizes(whole)
    variances = np.mean([factor * (sizes(fit) - ours) ** 2 for fit, factor in refits], axis=0)
    leverages = variances * evidence.cascades[sets] / evidence.dispersion.variance(ours + 1e-9)
    return float(np.clip(leverages.mean() * len(design.widths) / n_parameters, _LEAST_NOISE, 1))


def overlap_deviation(whole: Mixture, refits: Refits, ran: IndexArray, model_error: float) -> float:
    """Of the logarithm of the overlap's strength: by random sets, and by one fold."""
    if not refits or len(ran) < 2:
        return UNLINKED_DEVIATION
    function, other, factor = whole.function, refits[0][0].function, refits[0][1]
    rng, end = np.random.default_rng(0), function.axis.bin_ends[-1:]
    ours, theirs = (each.alone(np.array([len(each.axis.bin_ends)]))[:, 0] for each in (function, other))
    lost, moved = 0.0, 0.0
    for size in rng.integers(2, min(_LARGEST_PROBE, len(ran)) + 1, _PROBES):
        sources = rng.choice(ran, size, replace=False)
        overlap, other_overlap = ours[sources].sum() - function.curve(Activation(sources), end)[0], 0.0
        # Overlap grows with the products of the sources' reach, whose own variance is counted elsewhere.
        if (other_products := _products(theirs[sources])) > 0:
            other_overlap = theirs[sources].sum() - other.curve(Activation(sources), end)[0]
            other_overlap *= _products(ours[sources]) / other_products
        kept = 1 - overlap / max(ours[sources].sum(), 1e-300)
        lost, moved = lost + (kept * overlap) ** 2, moved + (overlap - other_overlap) ** 2
    return float(min(np.sqrt(factor * moved / max(lost, 1e-12) + model_error**2), 1))


def _products(reach: FloatArray) -> float:
    return float(reach.sum() ** 2 - reach @ reach)
