"""Periods that stand out at the same time of most years, and that the season missed.

The season's peaks lie on a fixed grid, so a sharp one between its points would be distrusted every year as an accident.
"""

from collections.abc import Iterator

import numpy as np

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.model.timeline.calendar import DAY, NEAR, apart_in_the_year

_CLEAR = 4.0  # standard deviations of the misses
_LEAST_MISS = 0.1  # in the logarithm
_DEVIATIONS_IN_A_MEDIAN = 1.4826
_MOST = 24


def missed_holidays(fit: Fit) -> tuple[float, ...]:
    """The middle of each in some year. There are none if the fit's own peaks have them all."""
    period = fit.history.calendar.period
    if "season" not in fit.layout.places or period < DAY * (1 - NEAR):
        return ()
    (dates, peaks), (_, misses) = _misses(fit, "peaks"), _misses(fit)
    found = list[float]()
    for middle in _recurring(dates, peaks, period):
        if len(found) < _MOST and (np.abs(apart_in_the_year(np.array(found), middle)) > period / 2).all():
            found.append(middle)
    missed = (np.abs(apart_in_the_year(dates[misses != 0, None], np.array(found))) < period / 2).sum()
    return tuple(found) if missed > 1 else ()


def _misses(fit: Fit, *without: str) -> tuple[FloatArray, FloatArray]:
    """Each period's middle and, if it is clear, its miss in all regions: that of a level with no passing spells."""
    history, rows = fit.history, []
    for region, (track, response) in enumerate(zip(history.tracks, fit.responses, strict=True)):
        weights = fit.lasting(region)
        weights[fit.layout.columns("swings", "region swings", *without)] = 0
        sums = (sum_by(track.period_of, each, 0) for each in (track.outcomes, response.expected(weights).cells))
        rows.append(np.column_stack([track.middles, *sums])[track.cascades >= 0])
    middles, observed, expected = np.vstack(rows).T
    _, firsts, period = np.unique((middles - history.start) // history.calendar.period, True, True)
    misses = np.log(sum_by(period, observed, 0) / sum_by(period, expected, 0) + 1e-9)
    limit = max(_CLEAR * _DEVIATIONS_IN_A_MEDIAN * float(np.median(np.abs(misses))), _LEAST_MISS)
    return middles[firsts], np.where(np.abs(misses) > limit, misses, 0)


def _recurring(dates: FloatArray, misses: FloatArray, period: float) -> Iterator[float]:
    for at in np.argsort(-np.abs(misses))[: np.count_nonzero(misses)]:
        apart, alike = apart_in_the_year(dates, dates[at]), misses * misses[at] > 0
        near = apart[alike & (np.abs(apart) < period / 2)]
        middle = (near.min() + near.max()) / 2
        years = alike[np.abs(apart - middle) < period / 2]
        if years.sum() > max(len(years) / 2, 1):
            yield float(dates[at] + middle)
