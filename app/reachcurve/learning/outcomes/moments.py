"""The mean and the variance of what is still to come, fitted in turn, as in a double generalised linear model.

The pace solves the quasi-likelihood equations, so that it is right on average whatever the law's shape. The spread
maximises the likelihood of a gamma law in which an outcome of none is any value below the least one.
"""

from collections.abc import Callable
from dataclasses import astuple, replace
from typing import TypeVar

import numpy as np
from scipy.special import digamma, gammainc, gammaln

from reachcurve.arrays import FloatArray
from reachcurve.learning.outcomes.trials import Trials
from reachcurve.learning.progress import Progress
from reachcurve.model.outcomes import TINY, Law, Pace, Spread

Part = TypeVar("Part", Pace, Spread)
RowLoss = Callable[[FloatArray], tuple[FloatArray, FloatArray, FloatArray]]  # values, slopes and curvatures

# Normal priors. Their means are Poisson counts at a level that is off by half, of which most lasts to the end.
USUAL_PACE = Pace(0.5, 0.0, -1.5, -5.0, 0.8, 0.0, 0.0, 0.0)
_PACE_DEVIATIONS = Pace(0.7, 1.5, 1.5, 2.0, 0.3, 0.3, 0.3, 0.3)
USUAL_SPREAD = Spread(0.0, 0.0, 0.0, 0.0, -2.5, 0.0, 0.0, 0.0, -1.5, 0.0, 1.0)
_SPREAD_DEVIATIONS = Spread(2.0, 1.0, 1.0, 0.4, 3.0, 1.0, 1.0, 0.4, 3.0, 0.5, 0.3)

_MOST_ROUNDS = 6
_MOST_STEPS = 20
_LONGEST_STEP = 3.0
_ENOUGH_GAIN = 0.05, 3e-4  # nats: in all, and for each cascade
_DIFFERENCE = 1e-5
_LARGE_SHAPE = 1e4  # from here on, Stirling's formula is more exact than the difference of large numbers


def fit_moments(law: Law, trials: Trials, unrounded: FloatArray, least: float, progress: Progress) -> Law:
    """An outcome below `least` is none."""
    running = trials.take(trials.at.so_far + trials.at.due_so_far > TINY)
    law = _fit_spread(law, trials, unrounded, least)
    for round in range(_MOST_ROUNDS if len(running.outcomes) else 0):
        progress(round / _MOST_ROUNDS)
        if (paced := _fit_pace(law, running)).pace == law.pace:
            break
        law = _fit_spread(paced, trials, unrounded, least)
    return law


def _fit_pace(law: Law, trials: Trials) -> Law:
    at, outcomes = trials.at, trials.outcomes
    noise, relative = law.spread.parts(at, law.size(at), law.pace.unknown(at))
    offset = noise / relative

    def quasi_deviance(log_pace: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        mean = at.ahead * np.exp(log_pace)
        own = outcomes * np.log(np.maximum(outcomes, 1e-300) / mean)
        loss = (own + (outcomes + offset) * np.log1p((mean - outcomes) / (outcomes + offset))) / noise
        return loss, (mean - outcomes) / (noise + relative * mean), mean / (noise + relative * mean)

    pace = _newton(law.pace, USUAL_PACE, _PACE_DEVIATIONS, lambda pace: pace.log(at), quasi_deviance, trials.weights)
    return replace(law, pace=pace)


def _fit_spread(law: Law, trials: Trials, unrounded: FloatArray, least: float) -> Law:
    at, none = trials.at, unrounded < least
    mean, size, unknown = law.moments(at)[0], law.size(at), law.pace.unknown(at)
    ratio = np.maximum(unrounded, least) / mean
    deviance = ratio - 1 - np.log(ratio)

    def log_relative(spread: Spread) -> FloatArray:
        noise, relative = spread.parts(at, size, unknown)
        return np.asarray(np.log(noise / mean + relative))

    def surprise(logs: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
        loss, slope, curvature = (np.empty(len(logs)) for _ in range(3))
        shape = np.exp(-logs[~none])
        scaled, small = shape * deviance[~none], np.minimum(shape, _LARGE_SHAPE)
        loss[~none] = scaled + gammaln(small) - small * np.log(small) + small - np.log(shape / small) / 2
        slope[~none] = small * (np.log(small) - digamma(small)) - scaled
        curvature[~none] = scaled / 2 + 0.3  # between the observed and the expected information
        shapes = np.exp(-logs[none]), np.exp(-logs[none] - _DIFFERENCE)
        loss[none], moved = (_surprise_of_none(shape, ratio[none], deviance[none]) for shape in shapes)
        slope[none] = (moved - loss[none]) / _DIFFERENCE
        curvature[none] = np.abs(slope[none])
        return loss, slope, curvature

    spread = _newton(law.spread, USUAL_SPREAD, _SPREAD_DEVIATIONS, log_relative, surprise, trials.weights)
    return replace(law, spread=spread)


def _surprise_of_none(shape: FloatArray, ratio: FloatArray, deviance: FloatArray) -> FloatArray:
    """Where the chance is too small for a float, Chernoff's bound stands in."""
    chance = gammainc(shape, shape * ratio)
    return np.where(chance > 1e-300, -np.log(np.maximum(chance, 1e-300)), np.maximum(shape * deviance, 690))


def _newton(
    start: Part,
    usual: Part,
    deviations: Part,
    predictor: Callable[[Part], FloatArray],
    row_loss: RowLoss,
    weights: FloatArray,
) -> Part:
    """Gauss-Newton steps on the negative log-posterior, each halved until it gains."""
    kind, centre, precision = type(start), np.array(astuple(usual)), np.array(astuple(deviations)) ** -2

    def evaluate(point: FloatArray) -> tuple[float, FloatArray, FloatArray, FloatArray]:
        predicted = predictor(kind(*point.tolist()))
        losses, slopes, curvatures = row_loss(predicted)
        return float(weights @ losses + precision @ (point - centre) ** 2 / 2), predicted, slopes, curvatures

    point = np.array(astuple(start))
    loss, predicted, slopes, curvatures = evaluate(point)
    for _ in range(_MOST_STEPS):
        moved = point + _DIFFERENCE * np.eye(len(point))
        jacobian = (np.array([predictor(kind(*each)) for each in moved.tolist()]) - predicted) / _DIFFERENCE
        gradient = jacobian @ (weights * slopes) + precision * (point - centre)
        hessian = (jacobian * (weights * curvatures)) @ jacobian.T + np.diag(precision)
        step = -np.linalg.solve(hessian + 1e-10 * np.diag(np.diag(hessian)), gradient)
        if -gradient @ step / 2 < _ENOUGH_GAIN[0] + _ENOUGH_GAIN[1] * weights.sum():
            break
        step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
        for length in 0.5 ** np.arange(6):
            if (found := evaluate(point + length * step))[0] < loss:
                point, (loss, predicted, slopes, curvatures) = point + length * step, found
                break
        else:
            break
    return kind(*point.tolist())
