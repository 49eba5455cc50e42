"""The marginals where every source ran at one amount from the start, so that reach and timing can be fitted in turn.

The reach is estimated by the horizon and by a few earlier checkpoints, each with its own dispersion and prior: early
counts are often far surer than late ones. In between, a curve follows the source's timing.
"""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.descent import worst
from reachcurve.learning.likelihood import Effects
from reachcurve.learning.marginals.crowd import Crowd, equal_shares
from reachcurve.learning.marginals.dispersion import Sizes
from reachcurve.learning.marginals.marginals import Marginals, checkpoints_of
from reachcurve.learning.marginals.prior import fit_prior_means
from reachcurve.learning.marginals.reach import Evidence, fit_reach
from reachcurve.learning.marginals.timing import expected_events, fit_timing, timing_strength
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.learning.tweedie import Tweedie

_LEAST_GROWTH = 0.05  # between two checkpoints, as a share of what the timing alone gives


def fit_in_stages(data: Binned, settings: FitSettings, progress: Progress) -> Marginals:
    counts, checkpoints, rng = data.counts, checkpoints_of(data), np.random.default_rng(settings.random_state)
    watching, at_horizon, timed, *earlier = progress.split(1, 3, 1, *[1.5] * (len(checkpoints) - 1))
    dispersion = (final_sizes := Sizes(data, checkpoints[-1])).dispersion(rng)
    strength = timing_strength(data.halves(rng), dispersion)
    watched = _whole_cascades(counts, checkpoints, dispersion, strength, watching)

    def evidence_by(index: int, of_cascades: Sizes, dispersion: Tweedie | None = None) -> Evidence:
        sizes = counts.events[:, : checkpoints[index]].sum(axis=1) / np.maximum(watched[:, index], 1e-9)
        sizes, dispersion = np.minimum(sizes, settings.population or np.inf), dispersion or of_cascades.dispersion(rng)
        return Evidence(data.table.design, sizes, watched[:, index], dispersion, of_cascades.inflation(dispersion))

    evidence = evidence_by(-1, final_sizes, dispersion)
    prior = fit_prior_means(data.table, counts.members, evidence.sizes, evidence.cascades, dispersion, rng)
    last = fit_reach(evidence, prior.means, settings, rng, at_horizon)
    smooth, timing_events = fit_timing(counts, last.mean, last.audience.crowd, dispersion, strength, timed)
    found = [
        fit_reach(evidence_by(i, Sizes(data, edge)), prior.means, settings, rng, part, last.audience)
        for i, (edge, part) in enumerate(zip(checkpoints[:-1], earlier, strict=True))
    ] + [last]

    bins = _bent(last.mean[:, None] * smooth, checkpoints, np.column_stack([each.mean for each in found]))
    reach = bins.sum(axis=1)
    return Marginals(
        reach,
        Effects.of_timing(bins / reach[:, None]),
        last.audience,
        checkpoints,
        np.column_stack([each.variance for each in found]),
        last.prior_shape,
        smooth,
        timing_events,
        evidence,
        dispersion,
        prior.effects,
        worst(each.convergence for each in found),
    )


def _bent(bins: FloatArray, checkpoints: IndexArray, reached: FloatArray) -> FloatArray:
    """Events in each bin, scaled stretch by stretch to meet `reached`, which is first made to rise."""
    rising = (np.maximum.accumulate(reached, axis=1) + np.minimum.accumulate(reached[:, ::-1], axis=1)[:, ::-1]) / 2
    lengths = np.diff(checkpoints, prepend=0)
    smooth = np.add.reduceat(bins, checkpoints - lengths, axis=1)
    factors = np.maximum(np.diff(rising, axis=1, prepend=0) / smooth, _LEAST_GROWTH)
    return np.asarray(bins * np.repeat(factors, lengths, axis=1))


def _whole_cascades(
    counts: Counts, checkpoints: IndexArray, dispersion: Tweedie, strength: float, progress: Progress
) -> FloatArray:
    """How many whole cascades each set's exposure amounts to, by each checkpoint.

    A short window holds more of a quick source's events than of a slow one's, so this takes a first fit of the timing.
    """
    if (counts.exposure[:, -1] == counts.exposure[:, 0]).all():
        return np.tile(counts.exposure[:, :1], len(checkpoints))
    reach = equal_shares(counts)
    reach += 1e-3 * reach.mean()
    crowd = Crowd(1e6 * float(reach.sum()))
    timing, _ = fit_timing(counts, reach, crowd, dispersion, strength, progress)
    return np.vstack(
        [
            (np.cumsum(counts.exposure[part] * expected, axis=1) / np.cumsum(expected, axis=1))[:, checkpoints - 1]
            for part, expected in expected_events(counts.members, reach, timing, crowd)
        ]
    )
