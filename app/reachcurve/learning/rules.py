"""What someone with a spreadsheet would forecast: the simple rules that a model must beat, and may borrow from.

Each is a multiple of the average campaign's curve, which lets cascades of any window count in full.
"""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.learning.data.design import Design
from reachcurve.model.terms import RivalName

_CASCADES = 0.1, 50.0  # the least and most that the average is worth beside a source's own cascades
_RECENT = 0.25  # of the cascades
_POWERS = np.linspace(0, 1, 11)
_RATE_ROUNDS = 100
_PRIOR_SHARE = 0.1  # of an average cascade, so that no rate is 0


def simple_rules(
    design: Design, set_of: IndexArray, sizes: FloatArray, exposure: FloatArray, starts: FloatArray, known: BoolArray
) -> dict[RivalName, FloatArray]:
    """Every cascade's size by each rule, as learned from the `known` ones. A control has no exposure."""
    sizes, watched = sizes * known * (exposure > 0), exposure * known
    average = sizes.sum() / max(watched.sum(), 1e-300)
    found: dict[RivalName, FloatArray] = {"average": average * exposure}
    if (dated := np.isfinite(starts) & known).any():
        recent = known & (starts >= np.quantile(starts[dated], 1 - _RECENT, method="lower"))
        prior = _PRIOR_SHARE * sizes.sum() / known.sum() + 1e-300
        found["recent_average"] = average * exposure * (sizes @ recent + prior) / (average * watched @ recent + prior)
    # A set's size grows by the power of its width that fits best: 1 where sources add up, 0 where they do not.
    logs, shrunk = np.log(np.maximum(design.widths, 1))[set_of], ShrunkMean(design, set_of, sizes)
    power = max(_POWERS, key=lambda p: p * sizes @ logs - sizes.sum() * np.log(watched @ np.exp(p * logs) + 1e-300))
    scale = np.exp(power * logs)
    means = shrunk.means(watched * scale, shrunk.strength(watched * scale))
    found["shrunk_mean"] = exposure * scale * shrunk.of_cascades(means)
    if design.amounts is not None:
        rates = rates_for_amounts(design, set_of, sizes, watched)
        found["rate"] = exposure * (design.weighted(design.amounts) @ rates)[set_of]
    return found


def rates_for_amounts(design: Design, set_of: IndexArray, sizes: FloatArray, exposure: FloatArray) -> FloatArray:
    """Each source's outcome at its usual amount, if outcomes add up and are in proportion to amounts (Poisson EM)."""
    amounts, events = design.weighted(design.amounts), sum_by(set_of, sizes, len(design.widths))
    by_source = amounts.T.tocsr()
    spent = by_source @ sum_by(set_of, exposure, len(events))
    pooled, prior = events.sum() / max(spent.sum(), 1e-300) + 1e-300, _PRIOR_SHARE * exposure.max() + 1e-300
    rates = np.full(len(spent), pooled)
    for _ in range(_RATE_ROUNDS):
        rates = (rates * (by_source @ (events / (amounts @ rates + 1e-200))) + prior * pooled) / (spent + prior)
    return rates


@dataclass(frozen=True)
class ShrunkMean:
    """A source's mean is (its events + k * the average) / (its exposure + k), and a set has the mean of its sources'.

    k is Bühlmann's credibility constant: the variance within a source over that between sources.
    """

    design: Design
    set_of: IndexArray
    sizes: FloatArray

    def strength(self, exposure: FloatArray) -> float:
        """k. A cascade of exposure 0 is left out, here as in `means`."""
        events, exposures = self._by_source(self.sizes * (exposure > 0)), self._by_source(exposure)
        squares = self._by_source(np.divide(self.sizes**2, exposure, out=np.zeros(len(exposure)), where=exposure > 0))
        seen, total = exposures > 0, exposures.sum()
        entries = self.design.widths[self.set_of] @ (exposure > 0)
        if not total or entries == seen.sum() or seen.sum() == 1:
            return float(total / max(entries, 1)) or 1.0
        explained = (events[seen] ** 2 / exposures[seen]).sum()
        within = (squares.sum() - explained) / (entries - seen.sum())
        between = (explained - events.sum() ** 2 / total - (seen.sum() - 1) * within) / (
            total - exposures @ exposures / total
        )
        return float(np.clip(within / max(between, 1e-200), *(np.array(_CASCADES) * total / entries)))

    def means(self, exposure: FloatArray, strength: float, weights: FloatArray | float = 1.0) -> FloatArray:
        """Each source's, for one unit of exposure."""
        events, exposures = self._by_source(weights * self.sizes * (exposure > 0)), self._by_source(weights * exposure)
        return np.asarray((events + strength * events.sum() / max(exposures.sum(), 1e-300)) / (exposures + strength))

    def of_cascades(self, means: FloatArray) -> FloatArray:
        return np.asarray((self.design.members @ means / np.maximum(self.design.widths, 1))[self.set_of])

    def _by_source(self, values: FloatArray) -> FloatArray:
        widths = self.design.widths
        return np.asarray(self.design.members.T @ (sum_by(self.set_of, values, len(widths)) / np.maximum(widths, 1)))
