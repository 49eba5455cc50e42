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

_CELLS = 2_000_000  # in one temporary array


@dataclass(frozen=True, eq=False)
class FeatureCoverage:
    """f(S, t) = sum over features w of weights[w] * F(t, earliest jump bin of w among the sources in S).

    A source may also cover each feature by chance, with a multiple of the hazard of the average source; one that never
    ran has only that. Features have no return on an amount: a dose is 0 or 1.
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
        """The jumps are sorted once. With delays, some of them are then compared at every time."""
        return (5 + n_times // 64) * int(self._lengths[rows].sum()) + self.arrived.size + n_times

    def alone(self, edges: IndexArray) -> FloatArray:
        entries = self.weights[self.jump_features], self.jump_bins, np.append(self.starts, self.starts[-1])
        covered = sparse.csr_array(entries, shape=(self.n_rows, len(self.arrived))) @ self.arrived[:, edges]
        missed = (1 - self._typical_share[edges]) ** self._by_chance[:, None]
        return np.asarray(covered * missed + self.audience * (1 - missed))

    def topped_up(self, reach: FloatArray) -> Self:
        """With each row covering by chance what its own features lack of `reach` (n_rows,) at the horizon."""
        covered = replace(self, by_chance=np.zeros(self.n_rows)).alone(np.array([-1]))[:, 0]
        missed = np.clip((self.audience - reach) / np.maximum(self.audience - covered, 1e-300), 1e-6, 1)
        # No multiple is 0, so that the average source is the same before and after.
        average = replace(self, by_chance=np.ones(self.n_rows))._typical_share[-1]
        return replace(self, by_chance=np.maximum(np.log(missed) / np.log1p(-average), 1e-12))

    def curve(self, activation: Activation, times: FloatArray) -> FloatArray:
        activation = activation.running()
        rows, n_bins = activation.rows, len(self.arrived)
        jumps = concatenated_ranges(self.starts[rows], self._lengths[rows])
        if activation.delays is None:
            positions, by_chance = self.axis.position(times)[None], self._by_chance[rows].sum(keepdims=True)
            features, bins = np.divmod(np.sort(self.jump_features[jumps] * n_bins + self.jump_bins[jumps]), n_bins)
            earliest = np.diff(features, prepend=-1) > 0
            jumping = sum_by(bins[earliest], self.weights[features[earliest]], n_bins)
            covered = np.interp(positions[0], self.axis.edges, jumping @ self.arrived)
        else:
            delays, wave = np.unique(activation.delays, return_inverse=True)
            positions = self.axis.position(times - delays[:, None])
            by_chance = sum_by(wave, self._by_chance[rows], len(delays))
            covered = self._covered_in_waves(jumps, np.repeat(wave, self._lengths[rows]), times - delays[:, None])
        if not by_chance.any():
            return np.asarray(covered)
        missed = np.exp(by_chance @ np.log1p(-np.interp(positions, self.axis.edges, self._typical_share)))
        return np.asarray(covered * missed + self.audience * (1 - missed))

    def _covered_in_waves(self, jumps: IndexArray, wave: IndexArray, own_times: FloatArray) -> FloatArray:
        """A wave is the sources of one delay. `own_times` has shape (n_waves, n_times), the earliest wave first."""
        n_waves, n_bins, covered = len(own_times), len(self.arrived), np.zeros(own_times.shape[1])
        keys = np.sort((self.jump_features[jumps] * n_waves + wave) * n_bins + self.jump_bins[jumps])
        features, kinds = np.divmod(keys, n_waves * n_bins)
        # A jump can only count if its bin is before those of all the feature's earlier waves.
        record = np.diff(np.minimum.accumulate(kinds % n_bins - features * n_bins), prepend=n_bins) < 0
        features, (kinds, kind) = features[record], np.unique(kinds[record], return_inverse=True)
        firsts = np.flatnonzero(np.diff(features, prepend=-1))
        lengths, weights = np.diff(firsts, append=len(features)), self.weights[features[firsts]]
        single = sum_by(kind[firsts], weights * (lengths == 1), len(kinds))
        for some in np.array_split(np.arange(len(covered)), 1 + len(features) * len(covered) // _CELLS):
            edge, into = (part[kinds // n_bins] for part in self.axis.locate(own_times[:, some]))
            before, after = (self.arrived[kinds[:, None] % n_bins, each] for each in (edge, edge + 1))
            values = before + into * (after - before)
            covered[some] = single @ values
            for length in np.unique(lengths[lengths > 1]).tolist():
                rivals = kind[firsts[lengths == length] + np.arange(length)[:, None]]
                covered[some] += weights[lengths == length] @ values[rivals].max(axis=0)
        return covered

    def at(self, time: float, activation: Activation) -> tuple[FeaturesAt]:
        rows = activation.rows
        times = np.broadcast_to(activation.own_times(np.array([time])), (len(rows), 1))[:, 0]
        runs = np.ones(len(rows)) if activation.doses is None else np.sign(activation.doses)
        jumps = concatenated_ranges(self.starts[rows], lengths := self._lengths[rows])
        distinct, time_of = np.unique(times, return_inverse=True)
        bins, into = self.axis.locate(distinct)
        arrived = (self.arrived[:, bins] + into * (self.arrived[:, bins + 1] - self.arrived[:, bins])).T
        features, cells = self.jump_features[jumps], np.repeat(len(self.arrived) * time_of, lengths)
        values = self.weights[features] * arrived.ravel().take(cells + self.jump_bins[jumps])
        if activation.doses is not None:
            values *= np.repeat(runs, lengths)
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
        n_sources = np.count_nonzero((self._by_chance == 0) | (self._lengths > 0))
        share = jumping @ self.arrived / max(n_sources * self.audience, 1e-300)
        return np.minimum(np.maximum.accumulate(share), 1 - 1e-12)
