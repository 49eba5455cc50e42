"""How much a set's cascades differ in size: variance = scale * mean^power, the law of a Tweedie distribution.

Cascades feed on themselves, so their sizes are far noisier than Poisson counts. Without this law, one lucky cascade
would pass for firm evidence.
"""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray


@dataclass(frozen=True)
class Noise:
    scale: float
    power: float

    def variance(self, mean: FloatArray) -> FloatArray:
        return self.scale * mean**self.power

    def misfit(self, observed: FloatArray, mean: FloatArray) -> FloatArray:
        """Half the deviance of one cascade: its negative log-likelihood, less that at mean = observed."""
        low, high = 1 - self.power, 2 - self.power
        return np.asarray((mean**low * (mean / high - observed / low) + observed**high / (low * high)) / self.scale)
