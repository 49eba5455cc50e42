"""Random features: imagined members of the audience, each with the time at which every source would reach it."""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.tcoverage.kernel import arrival_shares
from reachcurve.learning.tcoverage.profiles import Profiles
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True)
class Features:
    """The finite jump times, source by source: those of source s are at starts[s]:starts[s + 1]."""

    starts: IndexArray
    index: IndexArray  # which feature
    positions: FloatArray  # when, on the warped axis
    prior_weights: FloatArray  # (count,): how many people each feature stands for, before the fit

    @property
    def count(self) -> int:
        return len(self.prior_weights)

    def bins(self, edges: FloatArray) -> IndexArray:
        return np.clip(np.searchsorted(edges, self.positions) - 1, 0, len(edges) - 2)

    def coverage(
        self, axis: TimeAxis, bandwidth: float, weights: FloatArray, ran: IndexArray, reach: FloatArray
    ) -> FeatureCoverage:
        """The features belong to the rows that `ran`. The others cover them by chance, in proportion to `reach`."""
        lengths, by_chance = np.zeros(len(reach) - 1, dtype=np.int64), reach / reach[ran].mean()
        lengths[ran], by_chance[ran] = np.diff(self.starts), 0
        starts, arrived = np.append(0, np.cumsum(lengths)), arrival_shares(axis.edges, bandwidth)
        return FeatureCoverage(axis, arrived, weights, starts, self.index, self.bins(axis.edges), by_chance)


def sample_features(
    profiles: Profiles, edges: FloatArray, audience: float, count: int, rng: np.random.Generator
) -> Features:
    """Source s reaches a feature with probability reach[s] / audience, at a time drawn from its own timing.

    Left to chance alone, a small source in a large audience gets no feature and is predicted to reach nobody. So
    each feature is dealt to one source that surely reaches it, and its prior weight undoes that favour
    (importance sampling).
    """
    reach = profiles.reach
    sources = np.arange(len(reach))
    roots = np.concatenate([[0.0], np.cumsum(np.sqrt(reach))])
    dealt = 1 + np.diff(np.round(roots / roots[-1] * max(count - len(reach), 0))).astype(np.int64)
    sure = np.repeat(sources, dealt) * count + np.arange(dealt.sum()) % count

    # Drawing -count * log(1 - p) times with replacement hits each feature with probability p.
    draws = (-count * np.log1p(-np.minimum(reach / audience, 0.999)) + rng.random(len(reach))).astype(np.int64)
    by_chance = np.repeat(sources, draws) * count + rng.integers(count, size=draws.sum())
    pairs = np.sort(np.concatenate([sure, by_chance]))
    source_of, index = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], count)
    index = index[np.argsort(source_of + rng.random(len(index)) / 2)]

    # Evenly spaced quantiles of the source's timing, in that random order, follow it better than free draws.
    lengths = np.bincount(source_of)
    starts = np.concatenate([[0], np.cumsum(lengths)])
    quantiles = (np.arange(len(index)) - starts[source_of] + rng.random(len(reach))[source_of]) / lengths[source_of]
    cumulative = np.pad(np.cumsum(profiles.timing, axis=1), ((0, 0), (1, 0))) + 2 * sources[:, None]
    positions = np.interp(quantiles + 2 * source_of, cumulative.ravel(), np.tile(edges, len(reach)))
    return Features(starts, index, positions, 1 / sum_by(index, (dealt / reach)[source_of], count))
