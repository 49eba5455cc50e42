"""The calibration: a quantile regression of held-out outcomes' scores under the gamma law, drawn toward no change."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import gammainc, ndtr, ndtri, stdtrit

from reachcurve.arrays import FloatArray
from reachcurve.learning.outcomes.trials import Trials
from reachcurve.model.outcomes import FITTED_SCORES, MOST_SCORE, Calibration, Law

_SHIFT_DEVIATION = 0.3  # of the normal prior of a score's shift,
_SLOPE_DEVIATION = 0.35  # and of its change over one standard deviation of a trait
_CASCADES_FOR_SLOPES = 100  # with so many that prior is half as wide: a few cascades would fit their own noise
_PRIOR_CASCADES = 2  # what the priors of the spread are worth
_SMOOTHING = 0.05  # of the pinball loss's corner, in scores


def fit_calibration(
    law: Law, trials: Trials, whole: bool, least_outcome: float, rng: np.random.Generator
) -> Calibration:
    mean, relative = law.moments(trials.at)
    traits, weights, levels = law.traits(trials.at, mean, relative), trials.weights, ndtr(FITTED_SCORES)
    # A variance learned from few cascades may be too small, as Student's law allows for.
    n_cascades = len(np.unique(trials.cascades))
    usual = stdtrit(n_cascades / 2 + _PRIOR_CASCADES, levels)
    coefficients = np.outer(np.eye(traits.shape[1])[0], usual)
    if len(traits) == 0:
        return Calibration(np.ones(traits.shape[1]), np.ones(traits.shape[1]), coefficients)
    least, most = np.quantile(traits, [0.005, 0.995], axis=0)
    traits = np.clip(traits, least, most)
    centre = np.average(traits, axis=0, weights=weights)
    centre[0] = 0
    # A trait that hardly varies must not be blown up into one that does.
    scale = np.maximum(np.sqrt(np.average((traits - centre) ** 2, axis=0, weights=weights)), 0.1)
    priors = np.full(len(scale), _SLOPE_DEVIATION * n_cascades / (n_cascades + _CASCADES_FOR_SLOPES))
    priors[0] = _SHIFT_DEVIATION
    scores = _scores(trials.outcomes, mean, relative, whole, least_outcome, rng)
    slopes = _regress(scores[:, None] - usual, (traits - centre) / scale, weights, priors**-2) / scale[:, None]
    slopes[0] -= centre @ slopes
    return Calibration(least, most, coefficients + slopes)


def _scores(
    outcomes: FloatArray, mean: FloatArray, relative: FloatArray, whole: bool, least: float, rng: np.random.Generator
) -> FloatArray:
    """Randomised quantile residuals (Dunn and Smyth): standard normal if the law is right, also for whole numbers."""
    half, none = 0.5 * whole, outcomes < least
    ends = np.where(none, 0, outcomes - half), np.where(none, least, outcomes + half)
    low, high = (gammainc(1 / relative, end / mean / relative) for end in ends)
    return np.asarray(np.clip(ndtri(low + rng.random(len(low)) * (high - low)), -MOST_SCORE, MOST_SCORE))


def _regress(residuals: FloatArray, x: FloatArray, weights: FloatArray, precision: FloatArray) -> FloatArray:
    """(n_traits, n_levels). The pinball loss is scaled so that its curvature is its information, as a likelihood's."""
    levels, density = ndtr(FITTED_SCORES), np.exp(-(FITTED_SCORES**2) / 2) / np.sqrt(2 * np.pi)
    factor, gram = density / (levels * (1 - levels)), (x.T * weights) @ x
    hessians = (factor * density)[:, None, None] * gram + np.diag(precision)
    whiten = np.linalg.inv(np.linalg.cholesky(hessians))

    def coefficients(point: FloatArray) -> FloatArray:
        return np.asarray(np.einsum("lji,lj->il", whiten, point.reshape(len(levels), -1)))

    def loss(point: FloatArray) -> tuple[float, FloatArray]:
        gaps = residuals - x @ (beta := coefficients(point))
        pull = np.clip(gaps * (0.25 / _SMOOTHING), -0.5, 0.5)  # Huber's corner
        value = weights @ (gaps * (levels - 0.5 + pull) - 2 * _SMOOTHING * pull * pull) @ factor
        gradient = precision[:, None] * beta - (x.T * weights) @ (levels - 0.5 + pull) * factor
        return float(value + (precision @ beta**2).sum() / 2), np.einsum("lji,il->lj", whiten, gradient).ravel()

    options = {"maxiter": 40, "gtol": 0.05}  # in standard errors
    start = np.zeros(len(levels) * len(precision))
    return coefficients(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)  # type: ignore[call-overload]
