"""Each source's own curve, as far as its cascades show it: what features are drawn from."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.regression.crowd import Crowd

_EM_ROUNDS = 100


@dataclass(frozen=True)
class Population:
    """What the sampler assumes: equally likely people, whom each source reaches independently."""

    crowd: Crowd
    is_given: bool
    dispersion: float  # variance over mean of a typical cascade's size; at least 1

    def hazards(self, counts: Counts) -> FloatArray:
        """By Poisson EM, under an exponential prior worth `dispersion` events around the average source.

        Each step shares a set's events among its sources in proportion to their hazards.
        """
        (events, cascades), by_source, crowd = counts.totals(), counts.members.T.tocsr(), self.crowd
        shared = by_source @ (events / np.maximum(np.diff(counts.members.indptr), 1))
        hazards = shared / np.maximum(by_source @ cascades, 1e-9)
        typical = max(float(hazards[np.diff(by_source.indptr) > 0].mean()), 1e-9)
        hazards = hazards + 1e-3 * typical
        for _ in range(_EM_ROUNDS):
            total = counts.members @ hazards + 1e-100
            slope = crowd.slope(total)
            credit = hazards * (by_source @ (events * slope / crowd.reach(total)))
            hazards = (credit + self.dispersion) / (by_source @ (cascades * slope) + self.dispersion / typical)
        return np.asarray(hazards)


@dataclass(frozen=True)
class Profiles:
    reach: FloatArray  # (n_sources,): events of the source alone, drawn toward the average source
    timing: FloatArray  # (n_sources, n_bins): rows sum to 1
    pace: FloatArray  # (n_sources,): its share of events per whole cascade watched, as observed
    exposure: FloatArray  # (n_sources, n_bins)

    @classmethod
    def of(cls, counts: Counts, population: Population) -> Profiles:
        levels = population.hazards(counts)
        # Events are shared among a set's sources. Crediting each with all of them inflates members of large sets.
        credit = levels[:, None] * (counts.members.T @ (counts.events / (counts.members @ levels)[:, None]))
        exposure = counts.members.T @ counts.exposure
        pace = credit.sum(axis=1) / np.maximum(exposure @ counts.widths, 1e-9)
        # Time that a cascade did not watch is filled with the typical timing, at the source's own pace.
        unwatched = exposure.max(axis=1, keepdims=True) - exposure
        timing = credit + (pace[:, None] * unwatched + population.dispersion) * counts.widths
        return cls(population.crowd.reach(levels), timing / timing.sum(axis=1, keepdims=True), pace, exposure)


def with_stand_ins(counts: Counts, profiles: Profiles) -> Counts:
    """Add one imagined cascade for each source, over the time that none of its real ones watched.

    The likelihood is blind there, so a fit could put zero or the whole audience. The stand-in says that the source
    goes on at its own pace with the typical timing. Without short windows nothing is added.
    """
    missing = np.clip(1 - profiles.exposure, 0, 1)
    sources = np.flatnonzero(missing.any(axis=1))
    alone = sparse.eye_array(len(missing), format="csr")[sources]
    return Counts(
        sparse.csr_array(sparse.vstack([counts.members, alone], format="csr")),
        counts.edges,
        np.vstack([counts.events, missing[sources] * counts.widths * profiles.pace[sources, None]]),
        np.vstack([counts.exposure, missing[sources]]),
    )
