"""Each candidate's share of the model: the weighted average with the least Tweedie deviance on held-out sets."""

import itertools

import numpy as np
from scipy.special import ndtr, stdtrit

from reachcurve.arrays import FloatArray
from reachcurve.learning.candidates.interface import Candidate
from reachcurve.learning.regression.marginals import Marginals
from reachcurve.learning.selection.cross_validation import CrossValidation

_STEPS = 10  # shares are tenths,
_LEAST_STEPS = 2  # and a candidate that earns less than this would only slow the queries
_MARGIN = 1.0  # standard errors, by which a blend must beat the preferred candidate
_TRIFLE = 2e-3  # a gain that does not pay for one more part
_HEDGE = 0.05  # nor does this share of the whole gain: the folds' rough fits gain that much from any second part
_MANY_CASCADES = 30
_MOST_FLAT = 0.8  # of a blend may stay flat past the horizon


def is_blind(candidate: Candidate, candidates: list[Candidate], validation: CrossValidation) -> bool:
    """Whether it ignores who responded, while no held-out campaign could show what that costs."""
    shows_overlap = (validation.is_combined & validation.is_real).any() and not validation.data.ties
    return candidates[0].uses_ids and not candidate.uses_ids and not shows_overlap


def stack(candidates: list[Candidate], validation: CrossValidation, marginals: Marginals) -> FloatArray:
    """The shares of `validation.names`. From the first alone, shares move for as long as that clearly gains."""
    n_sets, n = int(validation.is_real.sum()), len(validation.names)
    most = np.ones(n)
    most[: len(candidates)] = [0 if is_blind(each, candidates, validation) else each.most_share for each in candidates]
    first = best = _STEPS * np.eye(n)[0]
    if n == 1 or n_sets < 2:
        return np.asarray(first / _STEPS)
    deviances = _Deviances(validation, marginals)
    usual, record = deviances(first / _STEPS), _TRIFLE
    is_few = len(validation.observed.sizes) < _MANY_CASCADES
    while True:
        start = best
        for (giver, taker), steps in itertools.product(itertools.permutations(np.eye(n), 2), (1, 2, 5, _STEPS)):
            blend = start + min(steps, start @ giver) * (taker - giver)
            allowed = (blend <= most * _STEPS).all() and blend @ (most < 1) <= _MOST_FLAT * _STEPS
            if start @ giver and allowed and blend[blend > 0].min() >= _LEAST_STEPS:
                gains = usual - deviances(blend / _STEPS)
                overlaps = blend[
                    1 : len(candidates)
                ]  # a rule adds no part to the model, so among many cascades it needs no margin
                more_parts = np.count_nonzero(overlaps) - (overlaps.sum() == _STEPS)
                net = gains.mean() - more_parts * (_TRIFLE + _HEDGE * abs(gains.mean()))
                margin = (
                    (overlaps.any() or is_few)
                    * stdtrit(n_sets - 1, ndtr(_MARGIN))
                    * gains.std(ddof=1)
                    / np.sqrt(n_sets)
                )
                if net > max(record, margin):
                    best, record = blend, net
        if best is start:
            return np.asarray(best / _STEPS)


class _Deviances:
    """Of each held-out set, over the times of its curve. A set counts less where its sources are poorly known."""

    def __init__(self, validation: CrossValidation, marginals: Marginals) -> None:
        real, self._dispersion = validation.is_real, marginals.evidence.dispersion
        self._predicted, watched = validation.predicted.curves[:, real], validation.watched[real]
        sets = np.concatenate([fold.test.sets for fold in validation.folds])
        final = self._predicted.mean(axis=0)[:, -1:] + 1e-9
        unsure = (validation.data.table.design.members[sets] @ marginals.variances[:, -1])[:, None]
        unsure *= np.concatenate([fold.test.scales for fold in validation.folds])[real, None] ** 2
        self._weights = (watched > 0) / (1 / np.maximum(watched, 1) + unsure / self._dispersion.variance(final))
        self._shift = 0.1 * final  # so that the first few events of a curve do not decide
        self._observed = validation.observed.curves[real] + self._shift

    def __call__(self, shares: FloatArray) -> FloatArray:
        curves = np.tensordot(shares, self._predicted, 1) + self._shift
        return np.asarray((self._weights * self._dispersion.half_deviance(self._observed, curves)).mean(axis=1))
