"""How much the cascades of one set differ in size: variance = scale * mean^power, as in a Tweedie distribution.

Cascades feed on themselves, so their sizes vary far more than Poisson counts do.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from reachcurve.arrays import FloatArray

USUAL_POWER = 1.5  # midway between Poisson and gamma
_POWER_DEVIATION = 0.1  # of its normal prior
_POISSON_REPEATS = 1.0  # imagined ones, so that a few cascades that happen to agree do not prove there is no variance
KURTOSIS = 5.0  # sizes have heavy tails, so a repeat tells about this much less of the variance than a normal one


@dataclass(frozen=True)
class Tweedie:
    scale: float
    power: float

    @classmethod
    def fit(cls, means: FloatArray, squares: FloatArray, freedom: FloatArray) -> "Tweedie":
        """A gamma regression of sums of squared residuals, which have those degrees of freedom, on the means.

        Means at which events are rare say little, and weigh little.
        """
        means, freedom = np.maximum(means, 1e-9), freedom + 1e-12
        weight = (means / (means + min(np.average(means, weights=freedom), 1))) ** 2
        squares, freedom = weight * squares, weight * freedom
        typical = float(np.exp(np.average(np.log(means), weights=freedom)))

        def scale(power: float) -> float:
            total = (squares / means**power).sum() + _POISSON_REPEATS * typical ** (1 - power)
            return float(total / (freedom.sum() + _POISSON_REPEATS))

        def loss(power: float) -> float:
            surprise = ((power - USUAL_POWER) / _POWER_DEVIATION) ** 2
            return float(freedom.sum() / KURTOSIS * np.log(scale(power) * typical**power) + surprise)

        power = round(float(minimize_scalar(loss, bounds=(1.05, 1.9), method="bounded").x), 3)
        return cls(scale(power), power)

    def variance(self, mean: FloatArray) -> FloatArray:
        return self.scale * mean**self.power

    def half_deviance(self, observed: FloatArray, mean: FloatArray) -> FloatArray:
        """The integral of (m - observed) / variance(m) from observed to mean: one cascade's negative log-likelihood."""
        low, high = 1 - self.power, 2 - self.power
        return np.asarray((mean**low * (mean / high - observed / low) + observed**high / (low * high)) / self.scale)
