"""The certificate. A cut is a linear function above the reach; the best plan under a cut bounds the best plan."""

import math
from dataclasses import dataclass

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.packing import MONEY_STEPS, Packing, cover, pack, round_down, round_up, worth_by_money
from reachcurve.planning.problem import Choice, Meter, Problem

_ROUNDS = 120
_FIRST_STEP, _LAST_STEP = 0.4, 0.01


@dataclass(frozen=True)
class Cut:
    """f(pinned + S) <= base + sum over s in S of worth[s], for open rows."""

    base: float
    worth: FloatArray


class Certificate:
    """`bound` is the most that an allowed plan can reach or, under a target, the least that meeting it can cost."""

    def __init__(self, problem: Problem, choice: Choice) -> None:
        """Starts with what submodularity gives at once: a set adds at most the sum of what its members add."""
        self._problem, objective = problem, problem.objective
        self._paid = problem.cost(problem.pinned)
        self._places, self._money = room(problem, problem.ceiling)
        self._score = math.inf  # the lower, the tighter
        pinned = objective.reached(problem.pinned)
        self.cut = Cut(pinned.value, (objective.gains(pinned) if problem.pinned else objective.alone) * problem.open)
        self._consider(self.cut)
        reached = objective.reached(choice.rows)
        self._consider(Cut(reached.value, objective.gains(reached) * problem.open))

    @property
    def bound(self) -> float:
        if self._problem.target is None:
            return self._score
        return self._paid + round_up(-self._score, self._problem.cost_step)

    def proves(self, choice: Choice) -> bool:
        return self._problem.attains(choice, self.bound)

    def tighten(self, choice: Choice, meter: Meter) -> None:
        """Subgradient descent over the parts' envelopes. Every cut on the way holds, so it may stop anywhere."""
        problem, objective = self._problem, self._problem.objective
        work = 4 * objective.work + 10 * len(problem.costs) + 4 * CALL_WORK
        if meter.left >= work / 4:  # the first cut is worth some overtime
            self._descend(choice, int(np.clip(meter.left // work, 1, _ROUNDS)))
        if problem.priced and not self.proves(choice):
            self._take_rows_whole(choice)
        if problem.target is None and meter.left >= 2 * work and not self.proves(choice):
            self._score = min(self._score, most_reach(problem))

    def _descend(self, choice: Choice, rounds: int) -> None:
        problem, objective = self._problem, self._problem.objective
        states = objective.reached(choice.rows).states
        envelopes = [part.envelope(state) for part, state in zip(objective.parts, states, strict=True)]
        for done, step in enumerate(np.geomspace(_FIRST_STEP, _LAST_STEP, rounds), 1):
            bases, worths = zip(*(envelope.cut() for envelope in envelopes), strict=True)
            worth = np.sum(worths, axis=0)
            best = self._consider(Cut(sum(bases) + float(worth[problem.pinned].sum()), worth * problem.open))
            if done == rounds or self.proves(choice):
                return
            rows = np.concatenate([np.array(problem.pinned, dtype=np.int64), best.rows])
            for envelope in envelopes:
                envelope.lower_at(rows, np.concatenate([np.ones(len(problem.pinned)), best.shares]), step)

    def _take_rows_whole(self, choice: Choice) -> None:
        problem = self._problem
        money = self._money if problem.target is None else choice.cost - self._paid
        if not 0 < money < math.inf:
            return
        reach = self.cut.base + worth_by_money(self.cut.worth, problem.costs, money)
        if problem.target is None:
            self._score = min(self._score, float(reach[-1]))
        else:
            too_little = int(np.searchsorted(reach, problem.target * (1 - 1e-12))) - 1
            self._score = min(self._score, -too_little * money / MONEY_STEPS)

    def _consider(self, cut: Cut) -> Packing:
        problem = self._problem
        if problem.target is None:
            best = pack(cut.worth, problem.costs, self._places, self._money)
            score = cut.base + best.value
        else:
            best = cover(cut.worth, problem.costs, problem.target * (1 - 1e-12) - cut.base)
            score = -best.value
        if score < self._score:
            self._score, self.cut = score, cut
        return best


def room(problem: Problem, ceiling: float) -> tuple[int, float]:
    """The most picks, and the most money, that a plan costing at most `ceiling` can use beside the pinned rows."""
    places = problem.k - len(problem.pinned)
    if ceiling == math.inf:
        return places, ceiling
    money = max(ceiling - problem.cost(problem.pinned), 0.0)
    affordable = np.searchsorted(np.cumsum(np.sort(problem.costs[problem.open])), money, side="right")
    return min(places, int(affordable)), round_down(money, problem.cost_step)


def most_reach(problem: Problem) -> float:
    """With every open row at once."""
    return problem.objective.reached([*problem.pinned, *np.flatnonzero(problem.open).tolist()]).value
