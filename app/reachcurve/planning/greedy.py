"""Lazy greedy selection, by gain or by gain per cost."""

import numpy as np

from reachcurve.learning.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.problem import Choice, Meter, Problem

_SHORTLIST = 32
_HURRIED_SHORTLIST, _HURRIED_PICKS = 256, 32
_ROW_BITS = 24
_LAST_ROW = (1 << _ROW_BITS) - 1


def ranks(scores: FloatArray, rows: IndexArray) -> IndexArray:
    """Integers in the order of the scores (at least 0). Where those agree to 8 digits, the lower row ranks higher."""
    return ((scores.view(np.int64) + (1 << _ROW_BITS - 1)) | _LAST_ROW) - rows


def leaders(scores: FloatArray, allowed: BoolArray, count: int) -> IndexArray:
    """The allowed rows with the highest scores, the best first."""
    rows = allowed.nonzero()[0]
    keys = -ranks(scores[rows], rows)
    best = np.argpartition(keys, count)[:count] if count < len(rows) else np.arange(len(rows))
    return rows[best[np.argsort(keys[best])]]


def cost_aware_greedy(problem: Problem, start: list[int], meter: Meter, barred: int | None = None) -> Choice:
    """Gain per cost alone can be arbitrarily bad; the better of it and plain gain has (1 - 1/e) / 2 of the best."""
    rules = (False, True) if problem.priced else (False,)
    return problem.best_of(*(greedy(problem, start, meter, per_cost=rule, barred=barred) for rule in rules))


def greedy(
    problem: Problem, start: list[int], meter: Meter, *, per_cost: bool = False, barred: int | None = None
) -> Choice:
    """Extend `start` until nothing more fits, adds or is needed.

    A gain only falls as the set grows, so a stale one is an upper bound. Only a shortlist of the leaders is kept
    fresh, all in one pass, and it is drawn again when its best falls behind the best stale gain outside. Once the
    meter is spent, a shortlist serves for some picks whatever waits outside.
    """
    objective, target = problem.objective, problem.target
    chosen, reached, spent = list(start), objective.reached(start), problem.cost(start)
    meter.left -= 2 * CALL_WORK * len(objective.parts)

    def rank(gains: FloatArray, rows: IndexArray) -> IndexArray:
        if per_cost and target is not None:  # reach beyond the target only breaks ties
            gains = np.minimum(gains, target - reached.value) + 1e-6 * gains
        return ranks(gains / problem.divisors[rows] if per_cost else gains, rows)

    def useful(gains: FloatArray, costs: FloatArray) -> BoolArray:
        return (gains >= max(problem.least_gain * reached.value, 1e-300)) & (costs <= problem.ceiling - spent)

    def done() -> bool:
        return len(chosen) >= problem.k or problem.meets_target(reached.value)

    stale = objective.alone * problem.free
    stale[start if barred is None else [*start, barred]] = 0
    waiting, size = np.arange(len(stale)), _SHORTLIST
    while not done() and len(waiting := waiting[useful(stale[waiting], problem.costs[waiting])]):
        hurried = meter.spent and len(waiting) > _HURRIED_SHORTLIST
        size = _HURRIED_SHORTLIST if meter.spent else size
        rows, outside = waiting, -1
        if size < len(waiting):
            keys = rank(stale[waiting], waiting)
            order = np.argpartition(keys, -size - 1)
            rows, outside = waiting[order[-size:]], int(keys[order[-size - 1]])
        shortlist, costs, picks = objective.take(rows), problem.costs[rows], 0
        work = shortlist.work
        meter.left -= 2 * work + 5 * len(waiting)
        while not done():
            meter.left -= work
            gains = shortlist.gains(reached)
            keys = np.where(useful(gains, costs), rank(gains, rows), -1)
            best = int(keys.argmax())
            if keys[best] <= outside:
                if not hurried or keys[best] < 0 or picks >= _HURRIED_PICKS:
                    stale[rows] = np.where(keys < 0, 0, gains)
                    break
                meter.cut_short = True
            shortlist.add(reached, best)
            chosen.append(int(rows[best]))
            spent += costs[best]
            costs[best] = np.nan  # fits no budget, not even an endless one
            picks += 1
        size = 2 * size if picks < 2 else max(size // 2, _SHORTLIST)
    return Choice(chosen, reached.value, problem.cost(chosen))
