"""One audience that all sources draw on, in which some people respond to everything more readily than others.

With gamma-distributed readiness, a set whose sources' hazards add up to h reaches

    size * (1 - (1 + h / (evenness * size))^-evenness)

which is size * h / (size + h) at evenness 1, and tends to independent, equally likely people as evenness grows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, gammainc, gammaincinv, log_expit

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.regression.blocks import Doses, Pair, Term, gamma_prior
from reachcurve.learning.regression.priors import PRIORS

EVEN = 1e6
FULL = 1 - 1e-6  # the largest chance: hazards stay finite
NEARLY_ALL = 0.99  # of the crowd: the most that an estimate starts at
_QUANTILES = np.array([0, 0.05, 0.2, 0.4, 0.6, 0.76, 0.88, 0.95, 0.985, 0.997, 1])


@dataclass(frozen=True)
class Crowd:
    size: float
    evenness: float = EVEN

    @property
    def even_size(self) -> float:
        """The number of equally ready people among whom two small sources overlap as they do here."""
        return self.size / (1 + 1 / self.evenness) if self.evenness < EVEN else self.size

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


@dataclass(frozen=True)
class CrowdCoverage:
    """f(S, t) = crowd.reach(sum over s of dose_s * hazard_s * G_s(t - delay_s)), with a gamma prior on each reach.

    The crowd's density, 1 / size, lies between two bounds. If those are equal, the crowd is fixed and even.
    """

    logs: FloatArray  # of the hazards of the sources that ran
    prior_mean: FloatArray
    prior_shape: float
    owners: IndexArray  # the source of each launch
    sizes: tuple[float, float]  # the least and the largest
    logits: FloatArray  # of the density between its bounds, and of the unevenness
    scales: FloatArray
    occam: float = 0.0  # nats for each unit of 1 / even_size: a fuller crowd leaves the hazards more room to fit

    @classmethod
    def of(cls, reach: FloatArray, owners: IndexArray, sizes: tuple[float, float]) -> CrowdCoverage:
        logits = np.array([-1.0, PRIORS.unevenness[0]])
        found = cls(reach, reach, 1.0, owners, sizes, logits, np.ones(len(reach) + 2))
        return replace(found, logs=np.log(found.crowd.hazard(np.minimum(reach, NEARLY_ALL * found.crowd.size))))

    @property
    def size(self) -> int:
        return len(self.scales)

    @property
    def is_free(self) -> bool:
        return self.sizes[0] < self.sizes[1]

    @cached_property
    def crowd(self) -> Crowd:
        if not self.is_free:
            return Crowd(self.sizes[1])
        dense, uneven = expit(self.logits).tolist()
        evenness = 1 / max(PRIORS.most_unevenness * uneven, 10 / EVEN)
        return Crowd(1 / (dense / self.sizes[0] + (1 - dense) / self.sizes[1]), evenness)

    @cached_property
    def hazards(self) -> FloatArray:
        return np.exp(np.clip(self.logs, -100, 100))

    @cached_property
    def reach(self) -> FloatArray:
        return self.crowd.reach(self.hazards)

    def moved(self, steps: FloatArray) -> CrowdCoverage:
        moves = steps * self.scales
        return replace(self, logs=self.logs + moves[2:], logits=self.logits + moves[:2])

    def informed(self, of_sources: FloatArray, of_rows: FloatArray, sums: FloatArray) -> CrowdCoverage:
        """With steps for so much information on each source's reach, and on the sizes of rows with those hazards."""
        kept = self.hazards * self.crowd.slope(self.hazards) / self.reach
        of_crowd = (
            of_rows @ np.square(self._by_logits(sums, self.crowd.reach(sums)) / (self.crowd.reach(sums) + 1e-100)).T
        )
        own = of_sources + self.prior_shape * kept**2
        return replace(self, scales=np.append(self.is_free * (of_crowd + 0.4) ** -0.5, (own + 0.01) ** -0.5))

    def term(self, arrived: FloatArray, watched: FloatArray, doses: Doses) -> Term:
        crowd, whole = self.crowd, self.hazards[self.owners, None]
        launched = whole * arrived
        sums = doses @ launched
        curves = crowd.reach(sums)
        penalty, by_alone = gamma_prior(self.reach, self.prior_mean / watched, self.prior_shape)
        uneven = (self.logits[1] - PRIORS.unevenness[0]) / PRIORS.unevenness[1]
        penalty += uneven**2 / 2 - log_expit(self.logits[0]) - log_expit(-self.logits[0])
        penalty -= (occam := self.occam / crowd.even_size)

        def pullback(by_curves: FloatArray) -> tuple[FloatArray, Pair, Pair]:
            by_sums = by_curves * (crowd.size - curves) / (crowd.size + sums / crowd.evenness)
            by_launched = doses.T @ by_sums
            by_logs = sum_by(self.owners, np.einsum("lp,lp->l", by_launched, launched), len(self.logs))
            by_logs += by_alone * crowd.slope(self.hazards) * self.hazards
            by_logits = np.array([2 * expit(self.logits[0]) - 1, uneven / PRIORS.unevenness[1]])
            if self.is_free:
                by_logits -= occam * self._by_overlap
                by_logits += self._by_logits(sums.ravel(), curves.ravel()) @ by_curves.ravel()
                by_logits += self._by_logits(self.hazards, self.reach) @ by_alone
            return (
                np.append(by_logits, by_logs) * self.scales,
                (by_launched * whole, by_alone * self.reach),
                (launched, by_sums),
            )

        return Term(curves, float(penalty), pullback)

    @cached_property
    def _by_overlap(self) -> FloatArray:
        """The derivatives of log(1 / even_size) by the logits."""
        crowd, (dense, uneven) = self.crowd, expit(self.logits).tolist()
        thinning = dense * (1 - dense) * crowd.size * (1 / self.sizes[0] - 1 / self.sizes[1])
        return np.array([thinning, (1 - uneven) / (1 + crowd.evenness)])

    def _by_logits(self, sums: FloatArray, reach: FloatArray) -> FloatArray:
        """The derivatives of the reach of these hazards, shape (2, n)."""
        crowd = self.crowd
        left, ratio = crowd.evenness * (crowd.size - reach), sums / (crowd.evenness * crowd.size)
        bent = ratio / (1 + ratio)
        by_logs = left * bent - reach, left * (bent - np.log1p(ratio)) * (1 + crowd.evenness)
        return np.asarray(np.array(by_logs) * self._by_overlap[:, None])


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
