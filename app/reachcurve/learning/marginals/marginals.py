"""Each source's curve alone, with how sure it is. Every learned-feature model, and every interval, starts here.

The reach is estimated by the horizon and by a few earlier checkpoints, each with its own noise and prior: early
counts are often far surer than late ones. In between, a curve follows the source's timing.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.descent import worst
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.marginals.dispersion import find_noise
from reachcurve.learning.marginals.reach import Evidence, Levels, fit_levels
from reachcurve.learning.marginals.timing import expected_events, fit_timing, timing_strength
from reachcurve.learning.marginals.tweedie import Noise
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model.report import Convergence

_CHECKPOINTS = np.array([0.1, 0.3, 0.6, 1.0])  # on the warped axis
_LEAST_GROWTH = 0.05  # between two checkpoints, as a share of what the timing alone gives


@dataclass(frozen=True)
class SourceCurves:
    """Arrays over sources have a last row for a typical source."""

    reach: FloatArray  # by the horizon
    timing: FloatArray  # (n_sources + 1, n_bins): rows sum to 1
    checkpoints: IndexArray  # edges; the last is the horizon
    variances: FloatArray  # (n_sources + 1, n_checkpoints)
    smooth_timing: FloatArray  # before it was bent to meet the checkpoints
    timing_events: FloatArray  # how many events the timing is worth
    levels: Levels  # by the horizon, like the next
    evidence: Evidence
    convergence: Convergence

    @classmethod
    def fit(cls, data: Binned, settings: FitSettings, rng: np.random.Generator, progress: Progress) -> SourceCurves:
        counts, population = data.counts, settings.population
        checkpoints = np.unique(1 + np.abs(counts.edges[1:] - _CHECKPOINTS[:, None]).argmin(axis=1))
        checkpoints = np.union1d(checkpoints, len(counts.widths))
        watching, at_horizon, timed, *earlier = progress.split(1, 3, 1, *[1.5] * (len(checkpoints) - 1))
        noise = find_noise(data, checkpoints[-1], rng)
        strength = timing_strength(data.halves(rng), noise)
        watched = _whole_cascades(counts, checkpoints, noise, strength, watching)

        def evidence_by(index: int, noise: Noise) -> Evidence:
            sizes = counts.events[:, : checkpoints[index]].sum(axis=1) / np.maximum(watched[:, index], 1e-9)
            return Evidence(counts.members, np.minimum(sizes, population or np.inf), watched[:, index], noise)

        evidence = evidence_by(-1, noise)
        levels = fit_levels(evidence, settings, rng, at_horizon)
        promise = levels.reach + levels.variance / levels.reach
        smooth, timing_events = fit_timing(
            counts, levels.reach, promise, levels.saturation.crowd, noise, strength, timed
        )
        found = [
            fit_levels(evidence_by(i, find_noise(data, checkpoints[i], rng)), settings, rng, part, levels.saturation)
            for i, part in enumerate(earlier)
        ] + [levels]

        reached = np.column_stack([level.reach for level in found])
        bins = _bent(levels.reach[:, None] * smooth, checkpoints, reached)
        reach = bins.sum(axis=1)
        variances = np.column_stack([level.variance for level in found])
        return cls(
            reach,
            bins / reach[:, None],
            checkpoints,
            variances,
            smooth,
            timing_events,
            levels,
            evidence,
            worst([level.convergence for level in found]),
        )

    @property
    def arrived(self) -> FloatArray:
        return cumulative(self.timing)


def cumulative(timing: FloatArray) -> FloatArray:
    """G[s, e]: the share of its events that a source has brought by edge e."""
    return np.minimum(np.pad(np.cumsum(timing, axis=1), ((0, 0), (1, 0))), 1)


def _bent(bins: FloatArray, checkpoints: IndexArray, reached: FloatArray) -> FloatArray:
    """Events in each bin, scaled stretch by stretch to meet `reached`, which is first made to rise."""
    rising = (np.maximum.accumulate(reached, axis=1) + np.minimum.accumulate(reached[:, ::-1], axis=1)[:, ::-1]) / 2
    lengths = np.diff(checkpoints, prepend=0)
    smooth = np.add.reduceat(bins, checkpoints - lengths, axis=1)
    factors = np.maximum(np.diff(rising, axis=1, prepend=0) / smooth, _LEAST_GROWTH)
    return np.asarray(bins * np.repeat(factors, lengths, axis=1))


def _whole_cascades(
    counts: Counts, checkpoints: IndexArray, noise: Noise, strength: float, progress: Progress
) -> FloatArray:
    """How many whole cascades each set's watching amounts to, by each checkpoint.

    A short window holds more of a quick source's events than of a slow one's, so this takes a first fit of the timing.
    """
    if (counts.exposure[:, -1] == counts.exposure[:, 0]).all():
        return np.tile(counts.exposure[:, :1], len(checkpoints))
    events, cascades = counts.totals()
    members = counts.members
    shares = members.T @ (events / np.diff(members.indptr)) / np.maximum(members.T @ cascades, 1e-9)
    reach = np.append(shares, shares.mean()) + 1e-3 * shares.mean()
    crowd = Crowd(1e6 * float(reach.sum()))
    timing, _ = fit_timing(counts, reach, reach, crowd, noise, strength, progress)
    return np.vstack(
        [
            (np.cumsum(counts.exposure[part] * expected, axis=1) / np.cumsum(expected, axis=1))[:, checkpoints - 1]
            for part, expected in expected_events(members, reach[:-1], timing[:-1], crowd)
        ]
    )
