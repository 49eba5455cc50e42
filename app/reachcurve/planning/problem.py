"""A planning problem on row numbers. Rows are in the order of their ids, so the lower row wins a tie."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.planning.limits import NEGLIGIBLE_GAIN
from reachcurve.planning.objective import Objective, Rows

SAME_REACH = 1e-9  # relative: closer values differ by rounding alone
SAME_COST = 1e-12


@dataclass(frozen=True)
class Choice:
    """The pinned rows first, then the picked ones."""

    rows: list[int]
    value: float
    cost: float


@dataclass(frozen=True, eq=False)
class Problem:
    """Reach most within `k` and `budget`. With a target: reach it at least cost, within the same."""

    objective: Objective
    costs: FloatArray
    free: BoolArray  # may be picked
    pinned: list[int]
    k: int
    budget: float = math.inf
    target: float | None = None
    tables: dict[bytes, FloatArray] = field(default_factory=dict)  # exact search's, which variants of a problem share

    @cached_property
    def ceiling(self) -> float:
        """The budget, with room for rounding: 0.1 and 0.2 fit 0.3."""
        return self.budget * (1 + SAME_COST)

    @cached_property
    def open(self) -> BoolArray:
        """Free rows that could be part of some allowed plan, and add to it."""
        fits = (self.costs <= self.ceiling - self.cost(self.pinned)) & (len(self.pinned) < self.k)
        return np.asarray(self.free & fits & (self.objective.alone > 0))

    @cached_property
    def priced(self) -> bool:
        costs = self.costs[self.free]
        return bool(len(costs) and costs.min() < costs.max())

    @cached_property
    def divisors(self) -> FloatArray:
        """Costs to divide by: what is free of charge comes first, in the order of its gain."""
        return np.maximum(self.costs, 1e-15 * float(self.costs.min(where=self.costs > 0, initial=1.0)))

    @cached_property
    def cost_step(self) -> float:
        """What the cost of any picks is a multiple of, or 0 if prices are not whole cents."""
        costs = self.costs[self.free]
        cents = np.round(costs * 100)
        if cents.max(initial=0) > 1e11 or (cents / 100 != costs).any():
            return 0.0
        return float(np.gcd.reduce(cents.astype(np.int64))) / 100

    @property
    def least_gain(self) -> float:
        """As a share of the reach so far. A target may need every last bit."""
        return NEGLIGIBLE_GAIN if self.target is None else 1e-13

    def cost(self, rows: Rows) -> float:
        return math.fsum(self.costs[rows])

    def choice(self, rows: list[int]) -> Choice:
        return Choice(rows, self.objective.reached(rows).value, self.cost(rows))

    def meets_target(self, value: float) -> bool:
        return self.target is not None and value >= self.target

    def attains(self, choice: Choice, bound: float) -> bool:
        """The bound is on the reach or, under a target, on the cost."""
        if self.target is None:
            return bool(choice.value >= bound * (1 - SAME_REACH))
        return bool(choice.cost <= bound * (1 + SAME_COST))

    def prefers(self, new: Choice, old: Choice) -> bool:
        reaches_more = new.value > old.value * (1 + SAME_REACH)
        cheaper = new.cost < old.cost * (1 - SAME_COST)
        if self.meets_target(old.value):
            no_dearer = new.cost <= old.cost * (1 + SAME_COST)
            return self.meets_target(new.value) and (cheaper or (no_dearer and reaches_more))
        return reaches_more or self.meets_target(new.value) or (cheaper and new.value >= old.value * (1 - 1e-13))

    def best_of(self, first: Choice, *others: Choice) -> Choice:
        for other in others:
            first = other if self.prefers(other, first) else first
        return first

    def holding(self, rows: list[int]) -> Problem:
        """The same, with these rows pinned too."""
        return replace(self, free=without(self.free, rows), pinned=[*self.pinned, *rows], tables={})

    def gains_beside(self, rows: Rows) -> FloatArray:
        """What each free row would add to these, or 0 if that is not worth adding."""
        gains = self.objective.gains(reached := self.objective.reached(rows))
        return np.asarray(gains * (without(self.free, rows) & (gains >= self.least_gain * reached.value)))

    def within(self, *row_sets: Rows) -> tuple[Problem, IndexArray]:
        """A small problem of the pinned rows and these, and the row here of each of its rows."""
        rows = np.unique(np.concatenate([np.asarray(part, dtype=np.int64) for part in (self.pinned, *row_sets)]))
        objective, pinned = self.objective.take(rows).compact(), np.searchsorted(rows, self.pinned).tolist()
        small = replace(
            self, objective=objective, costs=self.costs[rows], free=self.free[rows], pinned=pinned, tables={}
        )
        return small, rows


def without(allowed: BoolArray, rows: Rows) -> BoolArray:
    left = allowed.copy()
    left[rows] = False
    return left


@dataclass
class Meter:
    """The work that a stage has left."""

    left: float
    cut_short: bool = False

    @property
    def spent(self) -> bool:
        return self.left <= 0
