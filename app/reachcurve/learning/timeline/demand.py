"""Whose spend follows demand.

Spend that rises with the demand that can be foreseen, from the calendar and the context, is taken to rise with the
rest of demand too. Its outcomes then tell less of what it caused.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from reachcurve.arrays import BoolArray, FloatArray, sum_by
from reachcurve.learning.timeline.response import Response
from reachcurve.model.timeline.calendar import YEAR

_FORESEEABLE = "context", "season", "peaks", "holidays", "month"
_FOLDS, _RIDGE = 4, 1.0
_CLEAR, _FAINT = 3.0, 1.3  # standard errors of a correlation
_ALWAYS = 0.9  # of the periods


@dataclass(frozen=True)
class Following:
    """Arrays: (n_sources,)."""

    correlations: FloatArray  # of the spend with the outcome that other years foretell
    errors: FloatArray
    running: FloatArray  # the share of the periods in which it ran

    @classmethod
    def of(cls, responses: Sequence[Response], until: float, period: float) -> Following:
        layout, width, parts, ran = responses[0].layout, max(round(YEAR / 2 / period), 5), [], []
        columns, n_sources = layout.columns(*_FORESEEABLE), len(layout.usual_doses)
        for response in responses:
            track = response.track
            if (past := (track.cascades >= 0) & (track.starts < until)).sum() > _FOLDS:
                rates = (sum_by(track.period_of, track.outcomes, 0) / track.windows / np.exp(track.log_sizes))[past]
                logs, features = np.log(rates + 0.1 * rates.mean() + 1e-300), response.features[past]
                values = np.column_stack([logs, features[:, layout.places["demand"]], features[:, columns]])
                parts.append(np.column_stack([track.starts[past], values - uniform_filter1d(values, width, axis=0)]))
                ran.append(track.amounts[past] > 0)
        if not parts or not len(columns):
            return cls(np.zeros(n_sources), np.ones(n_sources), np.ones(n_sources))
        dates, outcomes, spend, features = np.split(np.vstack(parts), [1, 2, 2 + n_sources], axis=1)
        foreseen = _foreseen(dates[:, 0], outcomes[:, 0], features)
        correlations = foreseen @ spend / np.sqrt(foreseen @ foreseen * (spend**2).sum(axis=0) + 1e-300)
        # Neighbouring periods are alike, so they count as fewer (Bartlett).
        lags = range(1, min(width, len(foreseen)))
        alike = sum(_persistence(foreseen[:, None], lag) * _persistence(spend, lag) for lag in lags)
        return cls(correlations, np.sqrt((1 + 2 * np.maximum(alike, 0)) / len(foreseen)), np.vstack(ran).mean(axis=0))

    @property
    def strengths(self) -> FloatArray:
        """From 0 to 1. A source's pauses show what it causes, however its amounts were set."""
        clear = np.sqrt(np.maximum(np.maximum(self.correlations, 0) ** 2 - (_CLEAR * self.errors) ** 2, 0))
        return np.asarray(clear * self.running**2)

    def possible(self, shares: FloatArray) -> BoolArray:
        """The sources that never pause, and go faintly with foreseen demand or seem to bring most of the outcome."""
        return ((self.correlations > _FAINT * self.errors) | (shares > 0.5)) & (self.running > _ALWAYS)


def _foreseen(dates: FloatArray, outcomes: FloatArray, features: FloatArray) -> FloatArray:
    """By a ridge regression on the other stretches of time."""
    folds, found = np.searchsorted(np.quantile(dates, np.arange(1, _FOLDS) / _FOLDS), dates), np.zeros(len(dates))
    for own in folds == np.c_[:_FOLDS]:
        gram = features[~own].T @ features[~own] + _RIDGE * np.eye(features.shape[1])
        found[own] = features[own] @ np.linalg.solve(gram, outcomes[~own] @ features[~own])
    return found


def _persistence(values: FloatArray, lag: int) -> FloatArray:
    return np.asarray((values[lag:] * values[:-lag]).sum(axis=0) / ((values**2).sum(axis=0) + 1e-300))
