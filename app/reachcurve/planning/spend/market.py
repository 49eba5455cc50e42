"""A problem of splitting money, on row numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.model.dose import DoseResponse
from reachcurve.planning.spend.reach import Reach


@dataclass(frozen=True, eq=False)
class Market:
    """Each source runs at an amount from `low` to `high`, which is 0 or at least `smallest`. Arrays: (n_sources,).

    A `low` above 0 is at least `smallest`, and so is a `high` above 0.
    """

    reach: Reach
    response: DoseResponse
    rows: IndexArray  # of the model
    prices: FloatArray
    low: FloatArray
    high: FloatArray
    smallest: FloatArray

    def doses(self, amounts: FloatArray) -> FloatArray:
        return self.response.dose(self.rows, amounts)

    def value(self, amounts: FloatArray) -> float:
        return self.reach.at(self.doses(amounts))[0]

    def cost(self, amounts: FloatArray) -> float:
        return float(self.prices @ amounts)

    def marginal(self, amounts: FloatArray) -> FloatArray:
        """The gain per unit of money in each source; infinite where it is unbounded."""
        gradient = self.reach.gradient(self.reach.at(self.doses(amounts))[1])
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            return np.where(gradient > 0, gradient * self.response.slope(self.rows, amounts) / self.prices, 0.0)

    def without_choices_that_money_does_not_decide(self) -> Market:
        """A source that reaches nobody by the deadline gets its least, and one that is free of charge its most."""
        useful = self.reach.gradient(self.reach.people) > 0
        high = np.where(useful, self.high, self.low)
        return replace(self, low=np.where(self.prices == 0, high, self.low), high=high)

    def decided(self, on: BoolArray | bool = False, off: BoolArray | bool = False) -> Market:
        """With some sources bound to run, and others not to."""
        low = np.where(on, np.maximum(self.low, self.smallest), self.low)
        return replace(self, low=low, high=np.where(off, 0.0, self.high))


@dataclass(frozen=True, eq=False)
class Split:
    amounts: FloatArray
    value: float
    cost: float
    bound: float  # the most that the budget can reach or, under a target, the least that the target can cost
