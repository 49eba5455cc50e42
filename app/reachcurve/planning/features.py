"""Planning on a `FeaturesAt`: each feature counts with the most that any chosen source covers of it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.model.snapshot import FeaturesAt
from reachcurve.planning.part import Layout, subset_sums

_MOMENTUM = 0.6


@dataclass
class Covered:
    have: FloatArray  # (n_features,)
    uncovered: float  # the total less the sum of `have`
    missed: float  # exp(-hazard): the chance to escape the typical sources


@dataclass(frozen=True, eq=False)
class FeaturePart:
    total: float
    n_features: int
    layout: Layout
    values: FloatArray
    hazard: FloatArray

    @classmethod
    def of(cls, part: FeaturesAt) -> FeaturePart:
        values = np.asarray(part.covered.data, dtype=np.float64)
        return cls(part.total, part.covered.shape[1], Layout.of(part.covered), values, part.hazard)

    @property
    def work(self) -> int:
        return len(self.values) + 2 * len(self.hazard) + self.n_features // 4

    @property
    def nbytes(self) -> int:
        return 2 * self.values.nbytes + 5 * self.hazard.nbytes

    def take(self, rows: IndexArray) -> FeaturePart:
        layout, entries = self.layout.take(rows)
        return FeaturePart(self.total, self.n_features, layout, self.values.take(entries), self.hazard[rows])

    def compact(self) -> FeaturePart:
        layout, used = self.layout.compact()
        return FeaturePart(self.total, len(used), layout, self.values, self.hazard)

    def beyond(self, state: Covered) -> FeaturePart:
        kept = (self.values > state.have.take(self.layout.columns)).nonzero()[0]
        layout = Layout(kept.searchsorted(self.layout.starts), self.layout.columns.take(kept))
        return FeaturePart(self.total, self.n_features, layout, self.values.take(kept), self.hazard)

    def of_all(self) -> tuple[Covered, float]:
        have = self.layout.column_maxima(self.values, self.n_features)
        covered, hazard = float(have.sum()), float(self.hazard.sum())
        uncovered = max(self.total - covered, 0.0)
        return Covered(have, uncovered, math.exp(-hazard)), covered - uncovered * math.expm1(-hazard)

    def add(self, state: Covered, row: int) -> float:
        span = self.layout.span(row)
        features = self.layout.columns[span]
        before = state.have.take(features)
        state.have[features] = after = np.maximum(before, self.values[span])
        fresh, hazard = float((after - before).sum()), float(self.hazard[row])
        state.uncovered = max(state.uncovered - fresh, 0.0)
        gain = state.missed * (fresh - state.uncovered * math.expm1(-hazard))
        state.missed *= math.exp(-hazard)
        return gain

    def gains(self, state: Covered) -> FloatArray:
        fresh = self.above(state.have)
        if np.count_nonzero(self.hazard):
            fresh -= np.maximum(state.uncovered - fresh, 0) * np.expm1(-self.hazard)
        return fresh if state.missed == 1 else fresh * state.missed

    def above(self, levels: FloatArray) -> FloatArray:
        """How much each row covers beyond a level for each feature."""
        beneath = levels.take(self.layout.columns)
        excess = np.maximum(self.values, beneath)  # against an array it is three times as fast as against 0
        excess -= beneath
        return self.layout.row_sums(excess)

    def losses(self) -> FloatArray:
        state, features = self.of_all()[0], self.layout.columns
        leads = self.values == state.have[features]
        leads &= np.bincount(features[leads], minlength=self.n_features)[features] == 1
        own = self.above(self.layout.column_maxima(self.values * ~leads, self.n_features))
        others = np.maximum(self.hazard.sum() - self.hazard, 0)
        return np.asarray(np.exp(-others) * (own - state.uncovered * np.expm1(-self.hazard)))

    def subset_gains(self, state: Covered) -> FloatArray:
        """Cut each feature into layers, each covered by some mask of rows. A subset gains the layers that it meets."""
        n_rows = len(self.hazard)
        excess = np.maximum(self.values - state.have[self.layout.columns], 0)
        order = np.lexsort((-excess, self.layout.columns))
        features, excess, bits = self.layout.columns[order], excess[order], 1 << self.layout.rows()[order]
        running = np.cumsum(bits)
        masks = running - (running - bits)[np.searchsorted(features, features)]
        below = np.zeros(len(excess))
        below[:-1] = excess[1:] * (features[1:] == features[:-1])
        within = sum_by(masks, excess - below, 1 << n_rows)
        for row in range(n_rows):  # now the sum over all masks within each one
            halves = within.reshape(-1, 2, 1 << row)
            halves[:, 1] += halves[:, 0]
        fresh = within[-1] - within[::-1]
        by_chance = np.maximum(state.uncovered - fresh, 0) * -np.expm1(-subset_sums(self.hazard))
        return np.asarray(state.missed * (fresh + by_chance))

    def envelope(self, state: Covered) -> FeatureEnvelope:
        return FeatureEnvelope(self, state.have / 2)


class FeatureEnvelope:
    """At any level, a maximum is at most the level plus all excesses over it. The best levels give the LP bound."""

    def __init__(self, part: FeaturePart, levels: FloatArray) -> None:
        self._part, self._levels = part, levels
        self._heights = part.layout.column_maxima(part.values, part.n_features)
        self._drift = np.zeros(part.n_features)
        self._by_chance = -part.total * np.expm1(-part.hazard)

    def cut(self) -> tuple[float, FloatArray]:
        return float(self._levels.sum()), self._part.above(self._levels) + self._by_chance

    def lower_at(self, rows: IndexArray, shares: FloatArray, step: float) -> None:
        plan = self._part.take(rows)
        features = plan.layout.columns
        exceeding = np.repeat(shares, plan.layout.lengths) * (plan.values >= self._levels[features])
        slope = np.minimum(sum_by(features, exceeding, plan.n_features) - 1, 3)
        self._drift += (1 - _MOMENTUM) * (slope - self._drift)
        self._levels = np.clip(self._levels + step * self._heights * self._drift, 0, self._heights)
