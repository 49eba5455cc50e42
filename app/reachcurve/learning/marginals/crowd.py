"""One audience that all sources draw on, in which some people respond to everything more readily than others.

With gamma-distributed readiness, a set whose sources' hazards add up to h reaches

    size * (1 - (1 + h / (evenness * size))^-evenness)

which is size * h / (size + h) at evenness 1, and tends to independent, equally likely people as evenness grows.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammainc, gammaincinv

from reachcurve.arrays import FloatArray

EVEN = 1e6
FULL = 1 - 1e-6  # the largest chance: hazards stay finite
_QUANTILES = np.array([0, 0.015, 0.05, 0.12, 0.24, 0.4, 0.6, 0.78, 0.9, 0.97, 1])


@dataclass(frozen=True)
class Crowd:
    size: float
    evenness: float = EVEN

    def reach(self, hazard: FloatArray) -> FloatArray:
        return np.asarray(-self.size * np.expm1(-self.evenness * np.log1p(hazard / (self.evenness * self.size))))

    def slope(self, hazard: FloatArray) -> FloatArray:
        return np.exp(-(self.evenness + 1) * np.log1p(hazard / (self.evenness * self.size)))

    def hazard(self, reach: FloatArray) -> FloatArray:
        share = np.minimum(reach / self.size, FULL)
        return np.asarray(self.evenness * self.size * np.expm1(-np.log1p(-share) / self.evenness))

    def segments(self, reach: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Sizes of a few classes of readiness, and each source's chances in them, which add up to its `reach`."""
        if self.evenness >= EVEN:
            return np.array([self.size]), np.minimum(reach / self.size, FULL)[:, None]
        shares = np.diff(_QUANTILES)
        readiness = np.diff(gammainc(self.evenness + 1, gammaincinv(self.evenness, _QUANTILES))) / shares
        return self.size * shares, chances_for(reach, self.size * shares, readiness)


def chances_for(reach: FloatArray, sizes: FloatArray, readiness: FloatArray) -> FloatArray:
    """1 - exp(-h * readiness), with each source's h such that it reaches `reach` of `sizes`, its own or common ones."""
    wanted = np.minimum(reach, FULL * sizes.sum(axis=-1))
    hazard = np.zeros(len(reach))
    for _ in range(60):  # Newton's steps rise to the root, as the reach is concave
        chances = -np.expm1(-np.outer(hazard, readiness))
        short = np.maximum(wanted - (chances * sizes).sum(axis=1), 0)
        if (short <= 1e-9 * wanted).all():
            break
        hazard += short / np.maximum(((1 - chances) * sizes) @ readiness, 1e-300)
    return np.asarray(np.minimum(chances, FULL))
