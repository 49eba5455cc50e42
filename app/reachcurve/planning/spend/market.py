"""A problem of splitting money, on row numbers: the reach as a smooth, concave function of doses, and its terms."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from reachcurve.arrays import BoolArray, FloatArray, IndexArray, sum_by
from reachcurve.model.snapshot import SegmentsAt, Snapshot
from reachcurve.planning.problem import Meter


@dataclass(frozen=True, eq=False)
class Reach:
    """f(doses) = sum over groups j of people[j] * (1 - exp(-sum over sources s of doses[s] * hazard[s, j]))

    The groups are the segments and then the fans, as in `SegmentsAt`.
    """

    people: FloatArray  # (n_segments + n_fans,)
    shared: FloatArray  # (n_sources, n_segments)
    own: sparse.csr_array | None  # (n_sources, n_fans)
    segment_of: IndexArray  # (n_fans,)

    @classmethod
    def of(cls, snapshot: Snapshot) -> Reach:
        """From the sources at their usual amounts. The parts' segments and fans are laid side by side."""
        parts = [part for part in snapshot if isinstance(part, SegmentsAt)]
        assert len(parts) == len(snapshot), "a model that knows amounts has only segments"
        firsts = np.cumsum([0, *(len(part.rest) for part in parts)])
        segment_of = np.concatenate([part.segment_of + first for part, first in zip(parts, firsts, strict=False)])
        people = np.concatenate([*(part.rest for part in parts), *(part.sizes for part in parts)])
        own = sparse.hstack([part.own for part in parts], format="csr") if len(segment_of) else None
        return cls(people, np.hstack([part.shared for part in parts]), own, segment_of)

    @property
    def work(self) -> int:
        """The cost of one step of the solver, in numbers read."""
        n_sources, n_segments = self.shared.shape
        of_fans = 0 if self.own is None else 20 * (self.own.nnz + len(self.segment_of))
        return int(n_sources * (100 + n_segments * (4 + n_segments // 8)) + of_fans)

    def at(self, doses: FloatArray) -> tuple[float, FloatArray]:
        """The reach, and the people of each group whom it misses."""
        exposure = -self.exposure(doses)
        return -float(self.people @ np.expm1(exposure)), self.people * np.exp(exposure)

    def exposure(self, doses: FloatArray) -> FloatArray:
        """Of each group."""
        of_segments = doses @ self.shared
        if self.own is None:
            return of_segments
        return np.concatenate([of_segments, of_segments[self.segment_of] + self._own_by_fan @ doses])

    def exposures(self) -> FloatArray:
        """Of each group to each source, shape (n_sources, n_groups)."""
        return self.shared if self.own is None else np.hstack([self.shared, self.shared[:, self.segment_of] + self.own])

    def gradient(self, missed: FloatArray) -> FloatArray:
        """Of the reach in the doses. The Hessian times v is -gradient(missed * exposure(v))."""
        gradient = self.shared @ self.by_segment(missed)
        return gradient if self.own is None else gradient + self.own @ missed[self.shared.shape[1] :]

    def by_segment(self, of_groups: FloatArray) -> FloatArray:
        """With each fan counted in its segment."""
        if self.own is None:
            return of_groups
        n_segments = self.shared.shape[1]
        return of_groups[:n_segments] + sum_by(self.segment_of, of_groups[n_segments:], n_segments)

    def own_curvature(self, missed: FloatArray) -> FloatArray:
        """What each source's fans add to the diagonal of minus the Hessian."""
        return np.asarray(self._own_squared @ missed[self.shared.shape[1] :])

    @cached_property
    def _own_by_fan(self) -> sparse.csr_array:
        assert self.own is not None
        return self.own.T.tocsr()

    @cached_property
    def _own_squared(self) -> sparse.csr_array:
        assert self.own is not None
        return self.own.power(2)


@dataclass(frozen=True, eq=False)
class Split:
    amounts: FloatArray
    value: float
    cost: float
    bound: float  # the most that the budget can reach or, under a target, the least that the target can cost


@dataclass(frozen=True, eq=False)
class Relaxed(Split):
    """No budget b that leaves up to twice as much spare reaches more than bound + price * (b - this budget)."""

    price: float  # of money, in reach


@dataclass(frozen=True, eq=False)
class Market(ABC):
    """Each source runs at an amount from `low` to `high`, which is 0 or at least `smallest`. Arrays: (n_sources,).

    A `low` above 0 is at least `smallest`, and so is a `high` above 0. Over several periods, amounts are totals.
    """

    prices: FloatArray
    low: FloatArray
    high: FloatArray
    smallest: FloatArray
    usual: FloatArray

    @property
    @abstractmethod
    def useful(self) -> BoolArray:
        """Whether a source reaches anyone by the deadline."""

    @abstractmethod
    def value(self, amounts: FloatArray) -> float: ...

    @abstractmethod
    def scheduled(self, amounts: FloatArray) -> FloatArray:
        """The best use of these amounts, shape (n_periods, n_sources)."""

    @abstractmethod
    def marginal(self, schedule: FloatArray) -> FloatArray:
        """The gain per unit of money in each source; infinite where it is unbounded."""

    @abstractmethod
    def relaxed(self, budget: float, meter: Meter) -> Relaxed:
        """The best split if amounts may be below their smallest. The budget must cover the least amounts."""

    def cost(self, amounts: FloatArray) -> float:
        return float(self.prices @ amounts)

    def without_choices_that_money_does_not_decide(self) -> Market:
        """A source that reaches nobody by the deadline gets its least, and one that is free of charge its most."""
        high = np.where(self.useful, self.high, self.low)
        return replace(self, low=np.where(self.prices == 0, high, self.low), high=high)

    def decided(self, on: BoolArray | bool = False, off: BoolArray | bool = False) -> Market:
        """With some sources bound to run, and others not to."""
        low = np.where(on, np.maximum(self.low, self.smallest), self.low)
        return replace(self, low=low, high=np.where(off, 0.0, self.high))


def scaled_to(money: float, usual: FloatArray, low: FloatArray, high: FloatArray, prices: FloatArray) -> FloatArray:
    """One multiple of the usual amounts, held between `low` and `high`, that costs this money."""
    if not (ran := usual > 0).any():
        return low
    bends = np.concatenate([low[ran], high[ran]]) / np.tile(usual[ran], 2)
    order, rates = np.argsort(bends), np.concatenate([(prices * usual)[ran], -(prices * usual)[ran]])
    bends, rising = bends[order], np.maximum(np.cumsum(rates[order]), 0)
    spent = low @ prices + np.append(0, np.cumsum(rising[:-1] * np.diff(bends)))
    return np.asarray(np.clip(np.interp(money, spent, bends) * usual, low, high))
