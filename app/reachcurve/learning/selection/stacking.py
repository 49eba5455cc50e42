"""Each candidate's share of the model: the weighted average with the least Tweedie deviance on held-out sets."""

import itertools

import numpy as np
from scipy.special import ndtr, stdtrit

from reachcurve.arrays import FloatArray
from reachcurve.learning.candidates.interface import Candidate
from reachcurve.learning.marginals.marginals import Marginals
from reachcurve.learning.selection.cross_validation import CrossValidation

_STEPS = 10  # shares are tenths,
_LEAST_STEPS = 2  # and a candidate that earns less than this would only slow the queries
_MARGIN = 1.0  # standard errors, by which a blend must beat the preferred candidate
_TRIFLE = 2e-3  # a gain that does not pay for one more part
_MOST_FLAT = 0.8  # of a blend may stay flat past the horizon


def is_blind(candidate: Candidate, candidates: list[Candidate], validation: CrossValidation | None) -> bool:
    """Whether it ignores who responded, while no held-out set could show what that costs."""
    shows_overlap = validation is not None and (validation.is_combined & validation.is_real).any()
    return candidates[0].uses_ids and not candidate.uses_ids and not shows_overlap


def stack(candidates: list[Candidate], validation: CrossValidation | None, marginals: Marginals) -> FloatArray:
    """The blend with the least deviance, among those that clearly beat the first candidate."""
    steps = np.array(list(itertools.product([*range(_STEPS, _LEAST_STEPS - 1, -1), 0], repeat=len(candidates))))
    blends = steps[steps.sum(axis=1) == _STEPS] / _STEPS
    most = np.array([0 if is_blind(each, candidates, validation) else each.most_share for each in candidates])
    blends = blends[(blends <= most).all(axis=1) & (blends @ (most < 1) <= _MOST_FLAT + 1e-9)]
    if validation is None or len(blends) == 1 or (n := int(validation.is_real.sum())) < 2:
        return np.asarray(np.eye(len(candidates))[0])
    losses = _deviances(blends, validation, marginals)
    gains = losses[0] - losses
    net = gains.mean(axis=1) - _TRIFLE * ((blends > 0).sum(axis=1) - 1)
    is_clear = net > stdtrit(n - 1, ndtr(_MARGIN)) * gains.std(axis=1, ddof=1) / np.sqrt(n)
    return np.asarray(blends[np.argmax(net * is_clear)])


def _deviances(blends: FloatArray, validation: CrossValidation, marginals: Marginals) -> FloatArray:
    """(n_blends, n_sets), over the times of each set's curve. A set counts less where its sources are poorly known."""
    real, dispersion = validation.is_real, marginals.evidence.dispersion
    predicted, watched = validation.predicted.curves[:, real], validation.watched[real]
    sets = np.concatenate([test.sets for test in validation.tests])
    final = predicted.mean(axis=0)[:, -1:] + 1e-9
    unsure = (validation.data.table.design.members[sets] @ marginals.variances[:, -1])[:, None]
    weights = (watched > 0) / (1 / np.maximum(watched, 1) + unsure / dispersion.variance(final))
    shift = 0.1 * final  # so that the first few events of a curve do not decide
    observed = validation.observed.curves[real] + shift
    curves = (np.tensordot(blend, predicted, 1) + shift for blend in blends)
    return np.array([(weights * dispersion.half_deviance(observed, curve)).mean(axis=1) for curve in curves])
