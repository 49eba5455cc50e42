"""One audience that all sources draw on, in which some people respond to everything more readily than others.

With gamma-distributed readiness, a set whose sources' hazards add up to h reaches

    size * (1 - (1 + h / (evenness * size))^-evenness)

which is size * h / (size + h) at evenness 1, and tends to independent, equally likely people as evenness grows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import gammainc, gammaincinv

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.counts import Counts

EVEN = 1e6
FULL = 1 - 1e-6  # the largest chance: hazards stay finite
_EM_ROUNDS = 100
_CHUNK = 16_384
_QUANTILES = np.array([0, 0.015, 0.05, 0.12, 0.24, 0.4, 0.6, 0.78, 0.9, 0.97, 1])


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

    def steps(self, doses: sparse.csr_array, curves: FloatArray) -> Iterator[tuple[slice, FloatArray]]:
        """What each set of `doses` adds in each bin, from its members' `curves` alone; some sets at a time."""
        hazards = self.hazard(curves)
        for start in range(0, doses.shape[0], _CHUNK):
            part = slice(start, start + _CHUNK)
            yield part, np.maximum(np.diff(self.reach(doses[part] @ hazards), axis=1, prepend=0), 0)

    def segments(self, reach: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Sizes of a few classes of readiness, and each source's chances in them, which add up to its `reach`."""
        if self.evenness >= EVEN:
            return np.array([self.size]), np.minimum(reach / self.size, FULL)[:, None]
        shares = np.diff(_QUANTILES)
        readiness = np.diff(gammainc(self.evenness + 1, gammaincinv(self.evenness, _QUANTILES))) / shares
        return self.size * shares, chances_for(reach, self.size * shares, readiness)


def equal_shares(counts: Counts) -> FloatArray:
    """Each source's mean size, if a set's events are shared equally among its sources. Shape (n_rows,)."""
    events, cascades = counts.totals()
    shared = counts.members.T @ (events / np.maximum(np.diff(counts.members.indptr), 1))
    return np.asarray(shared / np.maximum(counts.members.T @ cascades, 1e-9))


def poisson_hazards(counts: Counts, crowd: Crowd, prior_events: float) -> FloatArray:
    """The sources' hazards by Poisson EM, under an exponential prior worth `prior_events` around the average source.

    Each step shares a set's events among its sources in proportion to their hazards.
    """
    events, cascades = counts.totals()
    by_source, hazards = counts.members.T.tocsr(), equal_shares(counts)
    typical = max(float(hazards[np.diff(by_source.indptr) > 0].mean()), 1e-9)
    hazards = hazards + 1e-3 * typical
    for _ in range(_EM_ROUNDS):
        total = counts.members @ hazards + 1e-100
        slope = crowd.slope(total)
        credit = hazards * (by_source @ (events * slope / crowd.reach(total)))
        hazards = (credit + prior_events) / (by_source @ (cascades * slope) + prior_events / typical)
    return hazards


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
