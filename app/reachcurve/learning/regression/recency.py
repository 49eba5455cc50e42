"""How much less an old cascade tells of its sources: its weight is 2^(-age / half-life).

The level follows what all sources share. The weights let their ranking change. The half-life is chosen by forecasting
later cascades from earlier ones, with a shrunk mean for each source standing in for the model.
"""

from datetime import timedelta
from itertools import pairwise

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.learning.regression.readings import Readings
from reachcurve.learning.regression.tweedie import USUAL_POWER, Tweedie
from reachcurve.learning.rules import ShrunkMean
from reachcurve.learning.settings import HalfLife

_FEWEST_CASCADES = 40  # with dates, for later ones to bear anything out
_CUTS = 0.4, 0.55, 0.7, 0.85, 1.0  # as shares of the dated cascades
_MEMORIES = 1 / 2, 1 / 4, 1 / 8, 1 / 16  # the half-lives tried span these shares of the latest cascades
_MARGIN = 2.0  # standard errors of the gain in deviance, by which weights must win
_LEAST_WEIGHT = 1e-6


def recency(starts: FloatArray, half_life: float, now: float | None = None) -> FloatArray:
    """A cascade without a date counts as one of today."""
    if half_life == np.inf or np.isnan(starts).all():
        return np.ones(len(starts))
    ages = np.fmax((np.nanmax(starts) if now is None else now) - starts, 0)
    return np.asarray(np.maximum(0.5 ** (ages / half_life), _LEAST_WEIGHT))


def choose_half_life(readings: Readings, trust: FloatArray, given: HalfLife) -> float:
    """In seconds: the longest that is within a standard error of the best, if it beats equal weights."""
    table, sizes = readings.data.table, readings.data.sizes
    dates = table.starts[np.isfinite(table.starts)]
    if given is not None or len(dates) < _FEWEST_CASCADES:
        return given.total_seconds() if isinstance(given, timedelta) else np.inf
    design, reach = table.design, readings.of_all(readings.fit.coverage.reach, 0.0)
    usual = np.where(design.widths > 0, design.members @ reach / np.maximum(design.widths, 1), np.inf)
    exposure, shrunk = readings.expected[:, -1] / usual[table.set_of], ShrunkMean(design, table.set_of, sizes)
    strength, cuts = shrunk.strength(exposure * (trust == 1)), np.quantile(dates, _CUTS, method="nearest")

    def losses(half_life: float) -> FloatArray:
        found = []
        for cut, end in pairwise(cuts):
            weights = trust * recency(table.starts, half_life, cut)
            means = shrunk.means(exposure * (table.starts <= cut), strength, weights)
            expected = exposure * shrunk.of_cascades(means) + 1e-3 * sizes.mean()
            later = (table.starts > cut) & (table.starts <= end) & (exposure > 0)
            found.append(trust[later] * Tweedie(1.0, USUAL_POWER).half_deviance(sizes[later], expected[later]))
        return np.concatenate(found)

    def beats(one: FloatArray, other: FloatArray, errors: float) -> bool:
        gains = other - one
        return bool(gains.mean() > max(errors * gains.std() / np.sqrt(len(gains)), 1e-3 * equal.mean() + 1e-9))

    spans = dates.max() - np.quantile(dates, 1 - np.array(_MEMORIES), method="nearest")
    if len(equal := losses(np.inf)) < 2 or not (tried := {float(span): losses(span) for span in spans if span}):
        return np.inf
    best = min(tried.values(), key=np.mean)
    kept = [span for span, loss in tried.items() if beats(loss, equal, _MARGIN) and not beats(best, loss, 1)]
    return max(kept, default=np.inf)
