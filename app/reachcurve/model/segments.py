"""A coverage function of an audience in segments, which each source reaches independently.

    f(S, t) = sum over people of 1 - product over s in S of (1 - chance[s, person] * G_s(u))^(dose_s (1 + stretch_s(u)))

u = t - delay_s is the time since the source began. G_s rises from 0 to 1 at the horizon, and stretch_s rises from 0
after it. A person has the chances of their segment, except that a fan has higher ones for some sources.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse
from scipy.special import xlog1py

from reachcurve.arrays import FloatArray, IndexArray, concatenated_ranges, sum_by
from reachcurve.model.component import Activation
from reachcurve.model.snapshot import SegmentsAt, Snapshot
from reachcurve.model.time_axis import TimeAxis

_CELLS = 2_000_000  # in one temporary array
_RISES_UNTIL = 1.5  # horizons; a growing rate holds from then on


@dataclass(frozen=True, eq=False)
class Fans:
    sizes: FloatArray  # (n_fans,): how many people alike each stands for
    segment_of: IndexArray
    starts: IndexArray  # the fans of row s are at starts[s]:starts[s + 1] of the next two
    index: IndexArray
    chances: FloatArray  # at least the segment's

    @classmethod
    def none(cls, n_rows: int) -> Fans:
        empty = np.zeros(0, dtype=np.int64)
        return cls(np.zeros(0), empty, np.zeros(n_rows + 1, dtype=np.int64), empty, np.zeros(0))

    @property
    def rows(self) -> IndexArray:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def entries(self, rows: IndexArray) -> tuple[IndexArray, IndexArray]:
        """Where the fans of these rows are in `index` and `chances`, and the place in `rows` that each belongs to."""
        lengths = self.starts[rows + 1] - self.starts[rows]
        return concatenated_ranges(self.starts[rows], lengths), np.repeat(np.arange(len(rows)), lengths)


@dataclass(frozen=True, eq=False)
class Extension:
    horizon: float
    rate: FloatArray  # (n_rows,): the growth of a source's hazards in one horizon, as a share of them, at the horizon
    trend: FloatArray  # (n_rows,): the rate goes on as (t / horizon)^trend

    def stretch(self, sources: IndexArray, times: FloatArray) -> FloatArray:
        later, trend = np.clip(times / self.horizon, 1, 1e12), self.trend[sources, None]
        bend = np.where(trend > 0, np.minimum(later, _RISES_UNTIL), later)
        return np.asarray(self.rate[sources, None] * (power_integral(1.0, bend, trend) + bend**trend * (later - bend)))


def by_dose(chances: FloatArray) -> FloatArray:
    """The derivative of 1 - (1 - chance)^dose at a dose of 1."""
    return np.asarray(-xlog1py(1 - chances, -chances))


def power_integral(start: float, end: FloatArray | float, trend: FloatArray) -> FloatArray:
    return np.asarray((end ** (trend + 1) - start ** (trend + 1)) / (trend + 1))


@dataclass(frozen=True, eq=False)
class SegmentCoverage:
    kind: ClassVar[str] = "segments"

    axis: TimeAxis
    sizes: FloatArray  # (n_segments,), fans included
    chances: FloatArray  # (n_rows, n_segments), below 1. The last row is a typical source.
    arrived: FloatArray  # G at the bins' edges, (n_rows, n_bins + 1); linear in between, on the warped axis
    fans: Fans
    extension: Extension | None = None

    def curve(self, activation: Activation, times: FloatArray) -> FloatArray:
        sources = activation.rows
        fans = self._count_fans(sources)
        step = max(_CELLS // (len(sources) * len(self.sizes) + fans + 1), 1)
        if step < len(times):
            return np.concatenate([self.curve(activation, times[i : i + step]) for i in range(0, len(times), step)])
        arrived, power = self._clock(activation, times)
        logs = np.log1p(self._negated_chances.take(sources, 0) * arrived[:, None])  # (sources, segments, times)
        log_missed = np.add.reduce(logs if power is None else logs * power[:, None])
        reach = -self.sizes.dot(np.expm1(log_missed))
        if fans:
            reach += self._fans_beyond_their_segment(sources, arrived, power, logs, log_missed)
        return np.asarray(reach)

    def at(self, time: float, activation: Activation) -> Snapshot:
        sources, fans = activation.rows, self.fans
        arrived, power = self._clock(activation, np.array([time]))
        power = np.ones_like(arrived) if power is None else power
        entries, rows = fans.entries(sources)
        shared, index = -np.log1p(-self.chances[sources] * arrived) * power, fans.index[entries]
        own = -np.log1p(-fans.chances[entries] * arrived[rows, 0]) * power[rows, 0]
        own = np.maximum(own - shared[rows, fans.segment_of[index]], 0)
        starts = np.searchsorted(rows, np.arange(len(sources) + 1))
        matrix = sparse.csr_array((own, index, starts), shape=(len(sources), len(fans.sizes)))
        return (SegmentsAt(self._rest, shared, fans.sizes, fans.segment_of, matrix),)

    def work(self, rows: IndexArray, n_times: int) -> int:
        return len(rows) * len(self.sizes) * n_times + self._count_fans(rows) * (8 + n_times // 3)

    def _count_fans(self, rows: IndexArray) -> int:
        return int((self.fans.starts[rows + 1] - self.fans.starts[rows]).sum()) if len(self.fans.sizes) else 0

    def summed(self, per_person: Callable[[FloatArray], FloatArray] = np.asarray) -> FloatArray:
        """For each row: a function of its chance, summed over all people. By default that is its reach alone."""
        fans, rows, of_segments = self.fans, self.fans.rows, per_person(self.chances)
        extra = per_person(fans.chances) - of_segments[rows, fans.segment_of[fans.index]]
        return of_segments @ self.sizes + sum_by(rows, fans.sizes[fans.index] * extra, len(self.chances))

    @property
    def n_rows(self) -> int:
        return len(self.chances)

    @property
    def audience(self) -> float:
        return float(self.sizes.sum())

    @property
    def extends(self) -> bool:
        return self.extension is not None

    def alone(self, edges: IndexArray) -> FloatArray:
        return self.summed()[:, None] * self.arrived[:, edges]

    def scaled(self, share: float, growth: float = 1.0) -> SegmentCoverage:
        fans = replace(self.fans, sizes=share * self.fans.sizes)
        extension = self.extension and replace(self.extension, rate=growth * self.extension.rate)
        return replace(self, sizes=share * self.sizes, fans=fans, extension=extension)

    def thinned(self, shares: FloatArray) -> SegmentCoverage:
        """With each row's chances multiplied by its share. Past the horizon, its curve keeps its relative slope."""
        fans = replace(self.fans, chances=self.fans.chances * shares[self.fans.rows])
        found = replace(self, chances=self.chances * shares[:, None], fans=fans)
        kept = (shares * self.summed(by_dose) + 1e-300) / (found.summed(by_dose) + 1e-300)
        return replace(found, extension=self.extension and replace(self.extension, rate=kept * self.extension.rate))

    @cached_property
    def _negated_chances(self) -> FloatArray:
        return -self.chances[:, :, None]

    @cached_property
    def _rest(self) -> FloatArray:
        return np.maximum(self.sizes - sum_by(self.fans.segment_of, self.fans.sizes, len(self.sizes)), 0)

    def _clock(self, activation: Activation, times: FloatArray) -> tuple[FloatArray, FloatArray | None]:
        """G, of shape (sources, times), and dose * (1 + stretch) unless that is all 1."""
        own_times, rows = activation.own_times(times), self.arrived.take(activation.rows, 0)
        bins, into = self.axis.locate(own_times)
        if activation.delays is None:
            before, after = rows.take(bins, 1), rows[:, 1:].take(bins, 1)
        else:
            before, after = np.take_along_axis(rows, bins, 1), np.take_along_axis(rows, bins + 1, 1)
        power = None if activation.doses is None else activation.doses[:, None]
        if self.extension is not None and times[times.argmax()] > self.extension.horizon:
            power = (1 + self.extension.stretch(activation.rows, own_times)) * (1 if power is None else power)
        return before + into * (after - before), power

    def _fans_beyond_their_segment(
        self,
        sources: IndexArray,
        arrived: FloatArray,
        power: FloatArray | None,
        logs: FloatArray,
        log_missed: FloatArray,
    ) -> FloatArray:
        """A source has few distinct chances. Each one's logarithms are taken once, and a sparse product adds them."""
        fans, (entries, rows) = self.fans, self.fans.entries(sources)
        index = fans.index[entries]
        segments, chances = fans.segment_of[index], fans.chances[entries]
        distinct, kind = np.unique(rows * len(self.sizes) + segments + chances, return_inverse=True)
        one = np.empty(len(distinct), dtype=np.int64)
        one[kind] = np.arange(len(kind))
        extra = np.log1p(chances[one, None] * -arrived[rows[one]]) - logs[rows[one], segments[one]]
        order = index.argsort()
        firsts = np.flatnonzero(np.diff(index[order], prepend=-1))
        kinds = sparse.csr_array((np.ones(len(kind)), kind[order], np.append(firsts, len(kind))))
        reached = kinds @ (extra if power is None else extra * power[rows[one]])
        np.subtract(1, np.exp(reached, out=reached), out=reached)
        sizes = np.zeros((len(self.sizes), len(firsts)))
        sizes[segments[order[firsts]], np.arange(len(firsts))] = fans.sizes[index[order[firsts]]]
        return np.asarray((np.exp(log_missed) * (sizes @ reached)).sum(axis=0))
