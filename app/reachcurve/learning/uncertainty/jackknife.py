"""Variances from how far the fits that lacked a fold are from the whole one: (N_FOLDS - 1) * mean squared distance."""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.candidates.interface import Fit
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.selection.folds import N_FOLDS
from reachcurve.model.component import Activation

UNLINKED_DEVIATION = 0.6  # of the logarithm of overlap, where nothing shows it
_PROBES, _LARGEST_PROBE = 40, 10
_LEAST_NOISE = 0.05
_SETS_A_PARAMETER = 3  # with fewer, a fold changes what the data can show, and not only its noise


def noise_of_sizes(data: Binned, marginals: Marginals, fit: Fit, others: list[Fit]) -> float | None:
    """The multiple of the noise under which the Laplace approximation gives the sets that ran these variances.

    That approximation sees only the sets' sizes, and takes the crowd's misfit for noise. The fit does better.
    None where there is no such approximation, or the folds cannot tell.
    """
    design, evidence, end = data.table.design, marginals.evidence, data.axis.bin_ends[-1:]
    n_parameters = marginals.laplace.errors().n_parameters if marginals.laplace else 0.0
    if not others or not n_parameters or data.table.n_sets < _SETS_A_PARAMETER * n_parameters:
        return None
    sets = np.random.default_rng(0).permutation(data.table.n_sets)[: 2 * _PROBES]

    def sizes(fit: Fit) -> FloatArray:
        doses = fit.effects.doses(design)
        added = [fit.component.curve(design.activation(set, doses), end)[0] for set in sets.tolist()]
        return np.asarray(np.array(added) + fit.effects.baseline * end)

    ours, theirs = sizes(fit), np.array([sizes(other) for other in others])
    centre = theirs.mean(axis=0) if len(others) == N_FOLDS else ours
    variances = (N_FOLDS - 1) * ((theirs - centre) ** 2).mean(axis=0)
    leverages = variances * evidence.cascades[sets] / evidence.dispersion.variance(ours + 1e-9)
    return float(np.clip(leverages.mean() * data.table.n_sets / n_parameters, _LEAST_NOISE, 1))


def overlap_deviation(fit: Fit, others: list[Fit], ran: IndexArray, model_error: float) -> float:
    """Of the logarithm of the overlap's strength: by random sets, and by one fold."""
    if not others or len(ran) < 2:
        return UNLINKED_DEVIATION
    function, other = fit.component, others[0].component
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
    return float(min(np.sqrt((N_FOLDS - 1) * moved / max(lost, 1e-12) + model_error**2), 1))


def _products(reach: FloatArray) -> float:
    return float(reach.sum() ** 2 - reach @ reach)
