"""Whose spend follows demand.

Spend that rises with the demand that can be foreseen, from the calendar and the context, is taken to rise with the
rest of demand too. Its outcomes then tell less of what it caused.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.timeline.response import Response
from reachcurve.model.timeline.calendar import YEAR

_FORESEEABLE = "context", "season", "peaks", "month"
_FOLDS = 4
_RIDGE = 1.0
_CHANCE = 3.0  # standard errors of a correlation


def following(responses: Sequence[Response], until: float, period: float) -> FloatArray:
    """For each source, from 0 to 1: how closely its spend goes with the outcome that other years foretell."""
    places, parts, width = responses[0].layout.places, [], max(round(YEAR / 2 / period), 5)
    columns = responses[0].layout.columns(*_FORESEEABLE)
    for response in responses:
        track = response.track
        if (past := (track.cascades >= 0) & (track.starts < until)).sum() > _FOLDS:
            rates = (sum_by(track.period_of, track.outcomes, len(past)) / track.windows / np.exp(track.log_sizes))[past]
            logs, features = np.log(rates + 0.1 * rates.mean() + 1e-300), response.features[past]
            values = np.column_stack([logs, features[:, places["demand"]], features[:, columns]])
            slow = uniform_filter1d(values, width, axis=0, mode="reflect")
            parts.append(np.column_stack([track.starts[past], values - slow]))
    n_sources = len(responses[0].layout.usual_doses)
    if not parts or not len(columns):
        return np.zeros(n_sources)
    dates, outcomes, spend, features = np.split(np.vstack(parts), [1, 2, 2 + n_sources], axis=1)
    folds = np.searchsorted(np.quantile(dates, np.arange(1, _FOLDS) / _FOLDS), dates[:, 0])
    foreseen = np.zeros(len(folds))
    for fold in range(_FOLDS):
        others = features[folds != fold]
        slopes = np.linalg.solve(
            others.T @ others + _RIDGE * np.eye(len(columns)), others.T @ outcomes[folds != fold, 0]
        )
        foreseen[folds == fold] = features[folds == fold] @ slopes
    correlations = foreseen @ spend / np.sqrt(foreseen @ foreseen * (spend**2).sum(axis=0) + 1e-300)
    # Neighbouring periods are alike, so they count as fewer (Bartlett).
    alike = sum(
        _persistence(foreseen[:, None], lag) * _persistence(spend, lag) for lag in range(1, min(width, len(folds)))
    )
    chance = _CHANCE**2 * (1 + 2 * np.maximum(alike, 0)) / len(folds)
    return np.asarray(np.sqrt(np.maximum(np.maximum(correlations, 0) ** 2 - chance, 0)))


def _persistence(values: FloatArray, lag: int) -> FloatArray:
    return np.asarray((values[lag:] * values[:-lag]).sum(axis=0) / ((values**2).sum(axis=0) + 1e-300))
