"""A coverage function of features: imagined people, each with the time at which every source reaches them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.model.component import Activation
from reachcurve.model.snapshot import FeaturesAt
from reachcurve.model.time_axis import TimeAxis


@dataclass(frozen=True, eq=False)
class FeatureCoverage:
    """f(S, t) = sum over features w of weights[w] * F(t, earliest jump bin of w among the sources in S).

    A source that never ran has no features of its own. It covers each by chance, with a multiple of the hazard of the
    average source. Features have no return on an amount: a dose is 0 or 1.
    """

    kind: ClassVar[str] = "features"
    extends: ClassVar[bool] = False

    axis: TimeAxis
    arrived: FloatArray  # F at the bins' edges, (n_bins, n_bins + 1); linear in between, on the warped axis
    weights: FloatArray  # (n_features,)
    starts: IndexArray  # the jumps of source s are at starts[s]:starts[s + 1] of the next two
    jump_features: IndexArray
    jump_bins: IndexArray
    by_chance: FloatArray | None = None  # (n_rows,): that multiple. Default: 1 for the typical source, else 0

    @property
    def n_rows(self) -> int:
        return len(self.starts)

    @property
    def audience(self) -> float:
        return float(self.weights.sum())

    def scaled(self, share: float, growth: float = 1.0) -> Self:
        return replace(self, weights=share * self.weights)

    def work(self, rows: IndexArray, n_times: int) -> int:
        return 8 * int(self._lengths[rows].sum()) + self.arrived.size + n_times

    def alone(self, edges: IndexArray) -> FloatArray:
        entries = self.weights[self.jump_features], self.jump_bins, np.append(self.starts, self.starts[-1])
        jumping = sparse.csr_array(entries, shape=(self.n_rows, len(self.arrived)))
        by_chance = 1 - (1 - self._typical_share[edges]) ** self._by_chance[:, None]
        return np.asarray(jumping @ self.arrived[:, edges] + self.audience * by_chance)

    def curve(self, activation: Activation, times: FloatArray) -> FloatArray:
        activation = activation.running()
        rows, n_bins = activation.rows, len(self.arrived)
        if activation.delays is not None:
            return np.array([self.at(time, activation)[0].reach() for time in times.tolist()])
        jumps, positions = concatenated_ranges(self.starts[rows], self._lengths[rows]), self.axis.position(times)
        features, bins = np.divmod(np.sort(self.jump_features[jumps] * n_bins + self.jump_bins[jumps]), n_bins)
        earliest = np.diff(features, prepend=-1) > 0
        jumping = sum_by(bins[earliest], self.weights[features[earliest]], n_bins)
        covered = np.interp(positions, self.axis.edges, jumping @ self.arrived)
        if not (by_chance := self._by_chance[rows].sum()):
            return covered
        missed = (1 - np.interp(positions, self.axis.edges, self._typical_share)) ** by_chance
        return np.asarray(covered * missed + self.audience * (1 - missed))

    def at(self, time: float, activation: Activation) -> tuple[FeaturesAt]:
        rows = activation.rows
        times = np.broadcast_to(activation.own_times(np.array([time])), (len(rows), 1))[:, 0]
        runs = np.ones(len(rows)) if activation.doses is None else np.sign(activation.doses)
        jumps = concatenated_ranges(self.starts[rows], lengths := self._lengths[rows])
        bins, into = self.axis.locate(np.repeat(times, lengths))
        before, after = (self.arrived[self.jump_bins[jumps], edge] for edge in (bins, bins + 1))
        features = self.jump_features[jumps]
        values = np.repeat(runs, lengths) * self.weights[features] * (before + into * (after - before))
        covered = sparse.csr_array((values, features, np.append(0, lengths.cumsum())), (len(rows), len(self.weights)))
        typical = -np.log1p(-np.interp(self.axis.position(times), self.axis.edges, self._typical_share))
        return (FeaturesAt(self.audience, covered, runs * self._by_chance[rows] * typical),)

    @cached_property
    def _lengths(self) -> IndexArray:
        return np.diff(self.starts, append=self.starts[-1])

    @cached_property
    def _by_chance(self) -> FloatArray:
        return np.append(np.zeros(self.n_rows - 1), 1.0) if self.by_chance is None else self.by_chance

    @cached_property
    def _typical_share(self) -> FloatArray:
        """The share of all weight that the average source covers, at the bins' edges."""
        jumping = sum_by(self.jump_bins, self.weights[self.jump_features], len(self.arrived))
        share = jumping @ self.arrived / max((self._by_chance == 0).sum() * self.audience, 1e-300)
        return np.minimum(np.maximum.accumulate(share), 1 - 1e-12)
