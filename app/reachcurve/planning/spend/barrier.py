"""A primal-dual interior-point method. It maximises a concave f(x) with 0 <= x <= widths, and some sums of x fixed.

Each sum has a price, and a variable is charged the prices of the sums that it is in. Any x and any prices give the
certificate

    best <= f(x) + sum over i of max((f'[i] - charge[i]) * (width[i] - x[i]), (charge[i] - f'[i]) * x[i]).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.problem import SAME_COST, Meter

GAP = 1e-7  # of the reach
AT_A_LIMIT = 1e-4  # of a width: the method never reaches a limit, it only comes close

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_TO_THE_EDGE = 0.995  # of the way, in one step
_LEAST_CENTRING = 0.03

# Solves (diag(stiffness) - Hessian) step + change of the charges = residual, for a step that keeps the sums.
# It takes the stiffness and the residual, and gives the step and the change of the prices.
NewtonStep = Callable[[FloatArray, FloatArray], tuple[FloatArray, FloatArray]]


class Concave(Protocol):
    work: int  # of one step, in numbers read

    def reach(self, x: FloatArray) -> tuple[float, FloatArray]:
        """f(x), and the people whom x misses."""

    def linearised(self, x: FloatArray, missed: FloatArray) -> tuple[FloatArray, NewtonStep]:
        """With the gradient."""

    def first_prices(self, x: FloatArray, gradient: FloatArray) -> FloatArray: ...

    def charges(self, prices: FloatArray) -> FloatArray: ...


@dataclass(frozen=True, eq=False)
class Summit:
    x: FloatArray
    value: float
    bound: float
    prices: FloatArray  # that prove the bound


def ascend(problem: Concave, x: FloatArray, widths: FloatArray, meter: Meter) -> Summit:
    """From an x that has the right sums, and is at no limit."""
    n, room = len(x), np.concatenate([x, widths - x])  # to the lower limits, and to the upper ones
    (value, missed), bound, length = problem.reach(x), np.inf, 0.5
    for step in range(_MOST_STEPS):
        meter.left -= problem.work + 20 * CALL_WORK
        gradient, newton_step = problem.linearised(x, missed)
        if step == 0:
            prices = proof = problem.first_prices(x, gradient)
        excess = gradient - problem.charges(prices)
        if value + (gap := float(np.maximum(excess * room[n:], -excess * x).sum())) < bound:
            bound, proof = value + gap, prices
        if bound - value <= GAP * value:
            break
        if step == 0:
            duals = min(gap, value) / n / 2 / room  # the prices of the limits
        # The barrier's weight falls fast after a full step, and little after a short one.
        weight = max((1 - length) ** 2, _LEAST_CENTRING) * max(float(duals @ room), (bound - value) / 100) / (2 * n)
        pushes, stiffness = weight / room, duals / room
        residual = excess + pushes[:n] - pushes[n:]
        change, price_changes = newton_step(stiffness[:n] + stiffness[n:], residual)
        changes = np.concatenate([change, -change])
        length, promised = _longest(room, changes), float(residual @ change)
        for _ in range(_MOST_HALVINGS):
            moved = room + length * changes
            found = problem.reach(moved[:n])
            if found[0] - value + weight * np.log(moved / room).sum() >= 1e-4 * length * promised - 1e-14 * value:
                break
            length /= 2
        else:
            break  # rounding allows no more progress; the bound holds all the same
        dual_changes = pushes - duals - stiffness * changes
        duals = duals + _longest(duals, dual_changes) * dual_changes
        room, x, (value, missed), prices = moved, moved[:n], found, np.maximum(prices + price_changes, prices / 10)
    return Summit(x, value, bound, proof)


def _longest(positive: FloatArray, changes: FloatArray) -> float:
    """The share of a step, up to all of it, that keeps them positive."""
    return _TO_THE_EDGE / max(-float((changes / positive).min()), _TO_THE_EDGE)


def nearer_limits(x: FloatArray, widths: FloatArray) -> FloatArray:
    return np.where(x < widths / 2, 0.0, widths)


def onto_limits(x: FloatArray, widths: FloatArray, total: float, harmless: BoolArray) -> FloatArray:
    """Put what is next to a limit on it, where that is `harmless`. The others make up the difference in the total."""
    limits = nearer_limits(x, widths)
    near = harmless & (np.abs(x - limits) < AT_A_LIMIT * np.minimum(widths, total))
    for moved in (np.where(near, limits, x), x):
        room, left = np.minimum(moved, widths - moved), total - float(moved.sum())
        if (all_room := float(room.sum())) > abs(left) + SAME_COST * total:
            return np.asarray(moved + (left - 1e-14 * total) / all_room * room)  # under the total despite rounding
        if abs(left) <= SAME_COST * total:
            return moved
    return x * min(total / float(x.sum()), 1)
