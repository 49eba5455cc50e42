"""Lazy greedy selection, by gain or by gain per cost."""

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.problem import Choice, Meter, Problem

_SHORTLIST = 32
_FEW_PICKS, _MANY_PICKS = 3, 8  # from one shortlist, after which the next is longer or shorter
_PASSES_BETWEEN_SWEEPS = 2  # the work on shortlists, in passes over all rows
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
    """Extend `start` until nothing more fits, adds or is needed."""
    run = _Selection(problem, start, meter, per_cost)
    run.known[start if barred is None else [*start, barred]] = 0
    run.pick_from_shortlists()
    return Choice(run.chosen, run.reached.value, problem.cost(run.chosen))


class _Selection:
    def __init__(self, problem: Problem, start: list[int], meter: Meter, per_cost: bool) -> None:
        self._problem, self._meter, self._per_cost = problem, meter, per_cost
        self.chosen, self.reached, self._spent = list(start), problem.objective.reached(start), problem.cost(start)
        self.known = problem.objective.alone * problem.free  # for each row, at least its gain; 0 once it is out
        self._pool, self._work_since_sweep = problem.objective, 0
        meter.left -= 2 * CALL_WORK * len(problem.objective.parts)

    def pick_from_shortlists(self) -> None:
        """A gain only falls as the set grows, so a stale one is an upper bound.

        Only a shortlist of the leaders is kept fresh, all in one pass, and it is drawn again when its best falls behind
        the best stale gain outside.
        """
        stale, costs = self.known, self._problem.costs
        waiting, size = np.arange(len(stale)), _SHORTLIST
        while not self._done() and len(waiting := waiting[self._useful(stale[waiting], costs[waiting])]):
            rows, outside = waiting, -1
            size = _HURRIED_SHORTLIST if self._meter.spent else size
            if size < len(waiting):
                keys = self._ranks(stale[waiting], waiting)
                order = keys.argpartition(-size - 1)
                rows, outside = waiting[order[-size:]], int(keys[order[-size - 1]])
            self._meter.left -= 5 * len(waiting)
            picks = self._pick_among(rows, outside)
            if picks < _FEW_PICKS:
                size *= 2
            elif picks >= _MANY_PICKS:
                size = max(size // 2, _SHORTLIST)
            if outside >= 0 and not self._meter.spent and not self._done():
                self._sweep_if_due()

    def _pick_among(self, rows: IndexArray, outside: int) -> int:
        """How many it picked. Once the meter is spent, a shortlist serves for some picks whatever waits outside."""
        meter, hurried = self._meter, self._meter.spent
        shortlist, costs, unpicked = self._pool.take(rows), self._problem.costs[rows], np.ones(len(rows))
        work, picks = shortlist.work, 0
        meter.left -= 2 * work
        while not self._done():
            meter.left -= work
            gains = shortlist.gains(self.reached) * unpicked
            keys = self._ranks(gains, rows)
            if not self._useful(gains[best := int(keys.argmax())], costs[best]):
                keys[~self._useful(gains, costs)] = -1
                best = int(keys.argmax())
            behind = keys[best] <= outside
            if keys[best] < 0 or (behind and not (hurried and picks < _HURRIED_PICKS)):
                break
            meter.cut_short |= bool(behind)
            shortlist.add(self.reached, best)
            self._record(int(rows[best]))
            unpicked[best] = 0
            picks += 1
            if meter.spent and len(rows) > _HURRIED_SHORTLIST:
                break
        self.known[rows] = gains * unpicked
        self._work_since_sweep += (picks + 3) * work
        return picks

    def _sweep_if_due(self) -> None:
        """Now and then all gains are renewed, and what is reached is dropped, so that later passes read less."""
        if self._work_since_sweep > _PASSES_BETWEEN_SWEEPS * self._pool.work:
            self._meter.left -= 2 * self._pool.work
            self._pool, self._work_since_sweep = self._pool.beyond(self.reached), 0
            np.copyto(self.known, self._pool.gains(self.reached), where=self.known > 0)

    def _ranks(self, gains: FloatArray, rows: IndexArray) -> IndexArray:
        if not self._per_cost:
            return ranks(gains, rows)
        if (target := self._problem.target) is not None:  # reach beyond it only breaks ties
            gains = np.minimum(gains, target - self.reached.value) + 1e-6 * gains
        return ranks(gains / self._problem.divisors[rows], rows)

    def _useful(self, gains: FloatArray, costs: FloatArray) -> BoolArray:
        least = max(self._problem.least_gain * self.reached.value, 1e-300)
        return (gains >= least) & (costs <= self._problem.ceiling - self._spent)

    def _record(self, row: int) -> None:
        self.chosen.append(row)
        self._spent += self._problem.costs[row]

    def _done(self) -> bool:
        return len(self.chosen) >= self._problem.k or self._problem.meets_target(self.reached.value)
