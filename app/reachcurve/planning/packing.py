"""Linear problems in which a share of a source may be taken. No whole plan does better, so they give bounds."""

import math
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray

_BISECTIONS = 12
_WHOLE_ROWS, _WHOLE_SHARE = 200, 1 / 40
MONEY_STEPS = 8000


@dataclass(frozen=True)
class Packing:
    """Forcing a row in lowers `value` by at least `place_price + money_price * cost - worth`."""

    value: float
    rows: IndexArray
    shares: FloatArray
    place_price: float = 0.0
    money_price: float = 0.0
    passes: int = 1


def pack(worth: FloatArray, costs: FloatArray, k: int, budget: float) -> Packing:
    """A bound on the worth of at most k rows within the budget."""
    by_count = _top(worth, k)
    if costs[by_count.rows].sum() <= budget:
        return by_count
    rows = _by_worth_per_cost(worth, costs)
    rows, shares = _fill(rows, costs[rows], budget)
    price = float(worth[rows[-1]] / costs[rows[-1]])
    best = Packing(float(worth[rows] @ shares), rows, shares, money_price=price, passes=2)
    if shares.sum() <= k:
        return best
    low, high = 0.0, price  # both limits bind: any price of money gives a bound
    for _ in range(_BISECTIONS):
        top = _top(worth - price * costs, k)
        if (value := top.value + price * budget) < best.value:
            best = Packing(value, top.rows, top.shares, top.place_price, price, _BISECTIONS)
        low, high = (price, high) if costs[top.rows].sum() > budget else (low, price)
        price = (low + high) / 2
    return best if best.value < by_count.value else by_count


def cover(worth: FloatArray, costs: FloatArray, need: float) -> Packing:
    """A bound on the cost of rows that are worth `need` together."""
    rows = _by_worth_per_cost(worth, costs)
    if need <= 0 or not len(rows):
        return Packing(0.0, rows[:0], np.zeros(0))
    rows, shares = _fill(rows, worth[rows], need)
    return Packing(float(costs[rows] @ shares), rows, shares)


def worth_by_money(worth: FloatArray, costs: FloatArray, money: float) -> FloatArray:
    """Bounds at even steps from 0 to `money`, with the dearer rows taken whole: a share of one can be a large gap."""
    rows, unit = _by_worth_per_cost(worth * (costs <= money), costs), money / MONEY_STEPS
    dear = costs[rows] >= _WHOLE_SHARE * money
    dear &= np.cumsum(dear) <= _WHOLE_ROWS
    gratis, divisible = rows[costs[rows] == 0], rows[~dear & (costs[rows] > 0)]
    spent, bought = (np.concatenate([[0], np.cumsum(values[divisible])]) for values in (costs, worth))
    best = worth[gratis].sum() + np.interp(np.arange(MONEY_STEPS + 1) * unit, spent, bought)
    for row in rows[dear]:
        steps = int(costs[row] / unit * (1 - 1e-9))  # rounded down, so that all that fits still does
        best[steps:] = np.maximum(best[steps:], best[:-steps] + worth[row])
    return np.asarray(best)


def _top(worth: FloatArray, k: int) -> Packing:
    rows = np.flatnonzero(worth > 0)
    price = 0.0
    if k < len(rows):
        order = rows[np.argpartition(-worth[rows], k)]
        rows, price = order[:k], float(worth[order[k]])
    return Packing(float(worth[rows].sum()), rows, np.ones(len(rows)), price)


def _by_worth_per_cost(worth: FloatArray, costs: FloatArray) -> IndexArray:
    rows = np.flatnonzero(worth > 1e-200)
    return rows[np.argsort(costs[rows] / worth[rows])]


def _fill(rows: IndexArray, sizes: FloatArray, room: float) -> tuple[IndexArray, FloatArray]:
    ends = np.cumsum(sizes)
    whole = int(np.searchsorted(ends, room, side="right"))
    shares = np.ones(min(whole + 1, len(rows)))
    if whole < len(rows):
        shares[-1] = (room - (ends[whole - 1] if whole else 0.0)) / sizes[whole]
    return rows[: whole + 1], shares


def round_down(amount: float, step: float) -> float:
    """To a multiple of the step, if there is one. In doubt, the larger."""
    return (
        min(math.floor(amount / step + 1e-6) * step * (1 + 1e-12), amount) if step and amount < 1e9 * step else amount
    )


def round_up(amount: float, step: float) -> float:
    """To a multiple of the step, if there is one. In doubt, the smaller."""
    return math.ceil(amount / step * (1 - 1e-9) - 1e-6) * step if step else amount
