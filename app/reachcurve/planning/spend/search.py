"""From a market to the best split of a budget, or the cheapest way to a target, each with its certificate."""

import heapq
from collections.abc import Callable
from dataclasses import replace
from itertools import count

import numpy as np

from reachcurve.arrays import BoolArray
from reachcurve.planning import limits
from reachcurve.planning.problem import SAME_COST, Meter
from reachcurve.planning.spend.market import Market, Split

_MOST_BUDGETS = 60  # tried on the way to a target
_OVERSHOOT = limits.SPLIT_TOLERANCE / 2  # of a target; more than the convex solver's own gap


def best_split(market: Market, budget: float) -> Split:
    """The budget must cover the least amounts."""
    meter = Meter(limits.SPLIT_WORK)

    def relaxed(node: Market) -> Split | None:
        if (spare := budget * (1 + SAME_COST) - node.cost(node.low)) < 0:
            return None
        too_dear = node.prices * (node.smallest - node.low) > spare
        return node.decided(off=too_dear).relaxed(budget, meter)

    def rounded(node: Market, split: Split) -> BoolArray:
        """The sources that come closest to their smallest amounts, for as long as those fit."""
        shares = np.divide(split.amounts, node.smallest, out=np.full(len(node.low), np.inf), where=node.smallest > 0)
        order = np.argsort(-shares, kind="stable")
        costs = node.prices * np.maximum(node.smallest - node.low, 0)
        on = np.zeros(len(shares), dtype=bool)
        on[order] = np.cumsum(costs[order]) <= (budget - node.cost(node.low)) * (1 + SAME_COST)
        return np.asarray(on & (shares >= min(0.5, shares.max())) & (shares > 0))

    return _branch_and_bound(market, relaxed, rounded, meter, minimise_cost=False)


def cheapest_split(market: Market, target: float) -> Split:
    """The target must be within reach of the largest amounts."""
    meter = Meter(limits.SPLIT_WORK)
    return _branch_and_bound(
        market,
        lambda node: _cheapest_relaxed(node, target, meter),
        lambda _, split: split.amounts > 0,
        meter,
        minimise_cost=True,
    )


def _cheapest_relaxed(market: Market, target: float, meter: Meter) -> Split | None:
    """Newton's method on the budget, within a bracket. The best reach rises with the budget, so each try bounds it."""
    least = too_little = market.cost(market.low)
    if (value := market.value(market.low)) >= target:
        return Split(market.low, value, least, least)
    enough = Split(market.high, market.value(market.high), market.cost(market.high), least)
    if enough.value < target:
        return None
    bound = least
    budget = min(least + market.cost(market.usual), (least + enough.cost) / 2)
    for _ in range(_MOST_BUDGETS):
        tried = market.relaxed(budget, meter)
        if 0 < tried.price < np.inf:
            bound = max(bound, budget + min((target - tried.bound) / tried.price, budget - least))
        if tried.value >= target:
            enough = tried
        else:
            too_little = budget
        if target <= tried.value <= target * (1 + _OVERSHOOT) or enough.cost <= max(bound, too_little) * (
            1 + SAME_COST
        ):
            break
        budget += (target * (1 + _OVERSHOOT / 10) - tried.value) / tried.price if tried.price > 0 else np.inf
        if not too_little < budget < enough.cost:
            budget = too_little + (enough.cost - too_little) / (10 if too_little == least else 2)
    return Split(enough.amounts, enough.value, enough.cost, min(bound, enough.cost))


def _branch_and_bound(
    market: Market,
    relaxed: Callable[[Market], Split | None],
    rounded: Callable[[Market, Split], BoolArray],
    meter: Meter,
    minimise_cost: bool,
) -> Split:
    """Decides which sources run at all, where a relaxed split gives one less than its smallest amount.

    The node with the best bound goes first. Each is also rounded to an allowed split, so the search may stop anywhere.
    """
    sign, order = (1 if minimise_cost else -1), count()
    tolerance = (limits.SPLIT_COST_TOLERANCE if minimise_cost else limits.SPLIT_TOLERANCE) / 2
    allowed: list[Split] = []
    tried: set[bytes] = set()
    waiting: list[tuple[float, int, Market, int]] = []
    settled = np.inf  # the best bound of the nodes that need no branching

    def score(split: Split) -> float:
        return split.cost if minimise_cost else -split.value

    def visit(node: Market) -> None:
        nonlocal settled
        if (split := relaxed(node)) is None:
            return
        short = np.minimum(split.amounts, node.smallest - split.amounts) * node.prices
        if short.max(initial=0) <= 0:
            allowed.append(split)
            settled = min(settled, sign * split.bound)
            return
        heapq.heappush(waiting, (sign * split.bound, next(order), node, int(short.argmax())))
        on = rounded(node, split) | (node.low > 0) | (node.smallest == 0)
        if (key := on.tobytes()) not in tried:
            tried.add(key)
            if (whole := relaxed(node.decided(on, ~on))) is not None:
                allowed.append(whole)

    visit(market)
    best = min(allowed, key=score)
    while waiting and not meter.spent and waiting[0][0] < score(best) - tolerance * abs(score(best)):
        _, _, node, source = heapq.heappop(waiting)
        one = np.arange(len(node.low)) == source
        allowed[:] = [best]
        visit(node.decided(on=one))
        visit(node.decided(off=one))
        best = min(allowed, key=score)
    return replace(best, bound=sign * min(settled, waiting[0][0] if waiting else np.inf, score(best)))
