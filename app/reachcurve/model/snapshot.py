"""A model at one time: a submodular function of the set alone, which is all that planning needs.

It is a sum of parts. Each part has one row for each source, and a last row for a typical source. `take` picks rows,
and a row taken twice stands for two independent sources.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray


@dataclass(frozen=True, eq=False)
class FeaturesAt:
    """f(S) = total - (total - sum over features w of max over s of covered[s, w]) * exp(-sum over s of hazard[s])"""

    total: float
    covered: sparse.csr_array  # (n_rows, n_features)
    hazard: FloatArray  # (n_rows,): zero but for sources that never ran, which have no features of their own

    def take(self, rows: IndexArray) -> Self:
        return replace(self, covered=self.covered[rows], hazard=self.hazard[rows])

    def reach(self) -> float:
        """f of the set of all rows."""
        covered = np.zeros(self.covered.shape[1])
        np.maximum.at(covered, self.covered.indices, self.covered.data)
        return float(covered.sum() - (self.total - covered.sum()) * np.expm1(-self.hazard.sum()))


@dataclass(frozen=True, eq=False)
class SegmentsAt:
    """f(S) = sum over segments k of rest[k] * (1 - exp(-sum over s of shared[s, k]))
    + sum over fans p of sizes[p] * (1 - exp(-sum over s of (shared[s, segment_of[p]] + own[s, p])))

    A fan is one person, or several alike, whom some sources reach more often than the rest of their segment.
    """

    rest: FloatArray  # (n_segments,): people of the segment who are no fan
    shared: FloatArray  # (n_rows, n_segments): finite hazards
    sizes: FloatArray  # (n_fans,)
    segment_of: IndexArray  # (n_fans,)
    own: sparse.csr_array  # (n_rows, n_fans): finite hazards, at least 0

    def take(self, rows: IndexArray) -> Self:
        return replace(self, shared=self.shared[rows], own=self.own[rows])


Snapshot = tuple[FeaturesAt | SegmentsAt, ...]
