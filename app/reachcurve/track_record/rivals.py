"""What someone with a spreadsheet would forecast from the same cascades.

Each rival is a multiple of the average campaign's curve, which lets cascades of any window count in full.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.cascade import Cascade
from reachcurve.cascade_checks import UNLISTED, Run, checked_run
from reachcurve.learning.data.design import Design
from reachcurve.learning.shrunk_mean import ShrunkMean
from reachcurve.model.background import seconds
from reachcurve.model.comparison import has_outcome, observed_by
from reachcurve.model.model import Model
from reachcurve.track_record.results import RivalName

_RECENT = 0.25  # of the cascades
_POWERS = np.linspace(0, 1, 11)
_RATE_ROUNDS = 200
_WIDEST_RATIO = 1e12  # of an amount to its source's mean, so that every figure stays finite
_PRIOR_SHARE = 0.1  # of an average cascade, so that no source's rate is 0


@dataclass(frozen=True)
class Rivals:
    times: FloatArray
    average: FloatArray  # the average campaign's outcome by each of `times`
    runs: list[Run]  # of the earlier campaigns, like the next three
    starts: FloatArray
    windows: FloatArray
    sizes: FloatArray

    @classmethod
    def of(cls, model: Model, earlier: Iterable[Cascade]) -> "Rivals | None":
        """The model lends its measure and the times at which to take the curve, and nothing else."""
        times = model.times(None)
        steps, watched = np.zeros(len(times)), np.zeros(len(times))
        runs, rows, gaps = [], [], np.maximum(np.diff(times, prepend=-1), 1e-300)
        for cascade in earlier:
            if (run := checked_run(cascade)).sources and has_outcome(cascade, model.measure):
                window = min(cascade.window or np.inf, model.horizon)
                curve = observed_by(cascade, np.minimum(times, window), model.measure)
                steps += np.diff(curve, prepend=0)
                watched += np.clip(1 + (window - times) / gaps, 0, 1)
                runs.append(run)
                rows.append((seconds(cascade.start), window, curve[-1]))
        if not steps.any():
            return None
        return cls(times, np.cumsum(steps / np.maximum(watched, 1e-300)), runs, *np.array(rows).T)

    def forecast(self, runs: Sequence[Run], times: FloatArray) -> dict[RivalName, FloatArray]:
        """For each later campaign, its outcome by its own time."""
        n = len(self.runs)
        usual = np.interp(np.append(self.windows, times), self.times, self.average)
        sizes, is_earlier = np.append(self.sizes, np.zeros(len(runs))), np.arange(len(usual)) < n
        design, amounts = _design([*self.runs, *runs])
        found: dict[RivalName, FloatArray] = {"average": usual}
        if (dated := np.isfinite(self.starts)).any():
            recent = self.starts >= np.quantile(self.starts[dated], 1 - _RECENT, method="lower")
            prior = _PRIOR_SHARE * self.sizes.mean()
            found["recent_average"] = usual * (self.sizes[recent].sum() + prior) / (usual[:n][recent].sum() + prior)
        found["shrunk_mean"] = _shrunk_mean(design, sizes, usual, usual * is_earlier)
        if (amounts[design.sets < n] != UNLISTED).any():
            found["rate"] = usual * _rates(design, amounts, sizes, usual * is_earlier)
        return {name: expected[n:] for name, expected in found.items()}


def _design(runs: Sequence[Run]) -> tuple[Design, FloatArray]:
    """A set for each run, and the amount of each entry."""
    ids, columns = np.unique(np.array([id for run in runs for id in run.sources], dtype=object), return_inverse=True)
    ends = np.cumsum([0, *(len(run.sources) for run in runs)])
    amounts = np.array([amount for run in runs for amount in run.amounts or [UNLISTED] * len(run.sources)])
    return Design(sparse.csr_array((np.ones(len(columns)), columns, ends), shape=(len(runs), len(ids)))), amounts


def _shrunk_mean(design: Design, sizes: FloatArray, usual: FloatArray, watched: FloatArray) -> FloatArray:
    """A set's size grows by the power of its width that fits best: 1 where sources add up, 0 where they do not."""
    logs = np.log(design.widths)
    power = max(_POWERS, key=lambda p: p * sizes @ logs - sizes.sum() * np.log(watched @ np.exp(p * logs)))
    shrunk, scale = ShrunkMean(design, np.arange(len(sizes)), sizes), np.exp(power * logs)
    return np.asarray(usual * scale * shrunk.rates(watched * scale, shrunk.strength(watched * scale)))


def _rates(design: Design, amounts: FloatArray, sizes: FloatArray, watched: FloatArray) -> FloatArray:
    """The sum over a set's sources of rate * amount, in average campaigns. Rates come from a Poisson fit, by EM."""
    n_sources, sources = design.members.shape[1], design.sources
    listed = amounts != UNLISTED
    known = listed & (watched[design.sets] > 0)
    tried = sum_by(sources, known * 1.0, n_sources)
    means = sum_by(sources, amounts * known, n_sources) / np.maximum(tried, 1)
    is_measured = listed & (tried[sources] > 0)
    floor = np.maximum(means[sources], amounts / _WIDEST_RATIO)
    doses = design.weighted(
        np.maximum(np.divide(amounts, floor, out=np.ones(len(amounts)), where=is_measured), 1 / _WIDEST_RATIO)
    )
    exposure, prior = doses.T @ watched, _PRIOR_SHARE * sizes.sum() / max((watched > 0).sum(), 1)
    pooled = sizes.sum() / exposure.sum()
    rates = np.full(n_sources, pooled)
    for _ in range(_RATE_ROUNDS):
        credited = rates * (doses.T @ (sizes / (doses @ rates)))
        rates = (credited + prior * pooled) / (exposure + prior)
    return np.asarray(doses @ rates)
