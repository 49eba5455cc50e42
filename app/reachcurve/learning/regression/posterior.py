"""The second stage: from the posterior's mode to its mean, under the prior that the grid learns.

It is done by each checkpoint in time, because early counts are often much surer than late ones. Doses, delays, levels
and the baseline stay as the regression fitted them. The surer a source is, the less of this it needs: past what the
grid can resolve, the mode stands.
"""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.regression.crowd import NEARLY_ALL, Crowd
from reachcurve.learning.regression.evidence import Evidence
from reachcurve.learning.regression.grid import STEP, source_posteriors
from reachcurve.learning.regression.readings import Readings

_SURE, _UNSURE = 0.4 * STEP, 0.8 * STEP  # the deviations of log(reach) between which the grid takes over from the mode
_SUREST_SET = STEP / 2  # no combined set counts as surer than this, or a few draws could not find its splits
_MOST_PROPAGATED = 20_000  # members of combined sets
_WIDEST_PROPAGATED = 100  # a few draws cannot find the rare splits that would explain a wider set


def grid_shares(readings: Readings) -> FloatArray:
    """For each source that ran, how far the grid can resolve it, from 0 to 1."""
    information = readings.fit.seen.rows.by_source(readings.of_entries) / readings.kept**2
    return np.asarray(np.clip(((information + 1e-9) ** -0.5 - _SURE) / (_UNSURE - _SURE), 0, 1))


def posterior_means(
    given: Evidence,
    crowd: Crowd,
    prior_means: FloatArray,
    modes: FloatArray,
    variances: FloatArray,
    shares: FloatArray,
    rng: np.random.Generator,
) -> tuple[FloatArray, FloatArray]:
    """Each row's reach, and its relative variance. The last three arrays are for the sources that ran."""
    ran = given.design.ran
    cascades, told = _gridded(given, shares, rng)
    offsets, known = prior_means / prior_means[ran].mean(), np.where(told > 0, np.nan, modes)
    levels, posterior = source_posteriors(replace(given, cascades=cascades), crowd, offsets[ran], known, rng)
    first, second = (posterior @ np.column_stack([levels, levels**2])).T
    shares = shares * told**2
    reach, relative = np.empty(len(offsets)), np.full(len(offsets), second.mean() / first.mean() ** 2 - 1)
    reach[:], relative[ran] = 1, variances + shares * (second / first**2 - 1 - variances)
    reach[ran] = np.minimum(
        modes * (offsets[ran] * first / modes) ** shares, np.maximum(modes, NEARLY_ALL * crowd.size)
    )
    relative = np.maximum(relative, 1e-12)
    reach = benchmarked(reach, relative, given, crowd)
    unseen = np.setdiff1d(np.arange(len(reach)), ran)
    reach[unseen] = np.minimum(offsets[unseen] * (reach / offsets)[ran].mean(), NEARLY_ALL * crowd.size)
    return reach, relative


def _gridded(given: Evidence, shares: FloatArray, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
    """How many of each set's cascades go to the grid, and the share of each source's evidence that does."""
    design, means = given.design, np.maximum(given.sizes, 1e-9)
    owners, sharpness = np.searchsorted(design.ran, design.sources), means**2 / given.dispersion.variance(means)
    used = (sum_by(design.sets, shares[owners], len(means)) > 0) & (design.widths <= _WIDEST_PROPAGATED)
    combined = rng.permutation(np.flatnonzero(used & (design.widths > 1)))
    used[combined[np.cumsum(design.widths[combined]) > _MOST_PROPAGATED]] = False
    cascades = used * np.minimum(given.cascades, np.where(design.widths > 1, _SUREST_SET, _SURE / 2) ** -2 / sharpness)
    weights = given.exposures * (given.cascades / np.maximum(design.widths, 1) ** 2)[design.sets]
    gridded, every = (sum_by(owners, weights * part, len(shares)) for part in (used[design.sets], 1))
    return cascades, (shares > 0) * gridded / (every + 1e-300)


def benchmarked(reach: FloatArray, relative_variances: FloatArray, given: Evidence, crowd: Crowd) -> FloatArray:
    """The nearest estimates whose predicted total is the observed one.

    Shrinking takes more from the rare large cascades than it gives to the rest. This gives it back: a source's
    logarithm moves in proportion to its relative variance times its cascades, so what is surely known stays.
    """
    members, hazards = given.design.weighted(given.exposures), crowd.hazard(reach)
    pull = relative_variances * (members.T @ (given.cascades * crowd.slope(members @ hazards)))
    pull = np.minimum(pull / max(float(pull.max()), 1e-300) + 1e-3, 1)
    counted = given.cascades * (given.design.widths > 0)

    def excess(step: float) -> float:
        return float(counted @ (crowd.reach(members @ (hazards * np.exp(step * pull))) + given.offsets - given.sizes))

    step = brentq(excess, -30, 30, xtol=1e-9) if excess(-30) < 0 < excess(30) else 0.0
    return crowd.reach(hazards * np.exp(step * pull))
