"""A shrunk mean for each source: the simple rival that a model must beat, and a quick stand-in for it.

size of a cascade = exposure * the mean over its sources of (events[s] + k * average) / (exposure[s] + k)

k is Bühlmann's credibility constant: the variance within a source over that between sources.
"""

from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.design import Design

_CASCADES = 0.1, 50.0  # the least and most that k is worth


@dataclass(frozen=True)
class ShrunkMean:
    """Arrays have an entry for each cascade. With exposure in proportion to a set's width, sources add up."""

    design: Design
    set_of: IndexArray
    sizes: FloatArray

    def strength(self, exposure: FloatArray) -> float:
        """k. A cascade of exposure 0 is left out, here as in `rates`."""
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
        return float(np.clip(within / max(between, 1e-300), *(np.array(_CASCADES) * total / entries)))

    def rates(self, exposure: FloatArray, strength: float, weights: FloatArray | float = 1.0) -> FloatArray:
        """For every cascade, its expected size for one unit of exposure."""
        events, exposures = self._by_source(weights * self.sizes * (exposure > 0)), self._by_source(weights * exposure)
        of_sources = (events + strength * events.sum() / max(exposures.sum(), 1e-300)) / (exposures + strength)
        return np.asarray((self.design.members @ of_sources / np.maximum(self.design.widths, 1))[self.set_of])

    def _by_source(self, values: FloatArray) -> FloatArray:
        widths = self.design.widths
        return np.asarray(self.design.members.T @ (sum_by(self.set_of, values, len(widths)) / np.maximum(widths, 1)))
