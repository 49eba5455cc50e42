"""From a problem to a plan and its certificate."""

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.planning import limits
from reachcurve.planning.bounds import Certificate, most_reach
from reachcurve.planning.exact import branch_and_bound, try_every_subset
from reachcurve.planning.greedy import cost_aware_greedy, greedy
from reachcurve.planning.problem import SAME_REACH, Choice, Meter, Problem, without
from reachcurve.planning.results import StopReason, Strategy
from reachcurve.planning.swaps import improve, prefer_first_twins


@dataclass(frozen=True)
class Solution:
    choice: Choice
    bound: float  # on the cost if the plan meets a target, else on the reach
    optimal: bool
    cut_short: bool  # greedy selection itself ran out of work
    unreachable: float | None = None  # the reach of all candidates together, if the target is beyond it

    def of(self, choice: Choice, problem: Problem) -> "Solution":
        """Another allowed plan, under the same bound."""
        if choice is self.choice:
            return self
        return replace(self, choice=choice, optimal=problem.attains(choice, self.bound))


def solve(problem: Problem, strategy: Strategy, effort: float = 1.0, known: Choice | None = None) -> Solution:
    """`effort` scales all work. `known` is an allowed plan, which the answer will be no worse than."""
    if problem.target is None:
        return _Search(problem, strategy, effort).run(known)
    without_target = _Search(replace(problem, target=None), strategy, effort)
    if (most := most_reach(replace(problem, k=len(problem.costs) + 1, budget=np.inf))) < problem.target:
        return replace(without_target.run(), unreachable=most)
    search = _Search(problem, strategy, effort)
    if problem.meets_target((first := search.first()).value):
        return search.finish(first)
    widest = without_target.run()  # k or the budget is in the way, unless a better plan gets round it
    if problem.meets_target(widest.choice.value):
        return search.finish(widest.choice)
    if problem.prefers(first, widest.choice):  # with small gains, which count only on the way to a target
        return replace(widest, choice=search.tidied(first), cut_short=search.cut_short)
    return widest


def stop_reason(problem: Problem, solution: Solution) -> StopReason:
    rows = solution.choice.rows
    if solution.unreachable is not None:
        return "target_unreachable"
    if problem.meets_target(solution.choice.value):
        return "target"
    if len(rows) >= problem.k:
        return "k"
    if not without(problem.free, rows).any():
        return "no_candidates"
    return "budget" if problem.budget < np.inf and problem.gains_beside(rows).any() else "no_gain"


def in_order(problem: Problem, rows: list[int]) -> Choice:
    """All of these rows, the largest gain first."""
    inner, kept = replace(problem, target=None).within(rows)
    first = kept[greedy(inner, inner.pinned, Meter(limits.GREEDY_WORK)).rows].tolist()
    return problem.choice(list(dict.fromkeys([*first, *rows])))


class _Search:
    def __init__(self, problem: Problem, strategy: Strategy, effort: float) -> None:
        self._problem, self._effort, self._plain = problem, effort, strategy == "greedy"
        self._small = not self._plain and problem.open.sum() <= limits.EXACT_CANDIDATES
        self._greedy_meter = self._meter(limits.GREEDY_WORK)

    @property
    def cut_short(self) -> bool:
        return self._greedy_meter.cut_short

    def run(self, known: Choice | None = None) -> Solution:
        first = self.first()
        if known is None:
            return self.finish(first)
        grown = cost_aware_greedy(self._problem, known.rows, self._greedy_meter)
        solution = self.finish(self._problem.best_of(first, grown))
        return self._solution(self._problem.best_of(solution.choice, grown), solution.bound)

    def first(self) -> Choice:
        if self._small:
            return try_every_subset(self._problem)
        return cost_aware_greedy(self._problem, self._problem.pinned, self._greedy_meter)

    def finish(self, first: Choice) -> Solution:
        problem = self._problem
        if self._plain:
            return self._solution(first, Certificate(problem, first).bound)
        if self._small:
            choice = self.tidied(first)
            if choice.value < first.value * (1 - SAME_REACH):  # the best set has seeds that count as no gain
                choice = problem.best_of(choice, cost_aware_greedy(problem, problem.pinned, self._greedy_meter))
            return self._solution(choice, self._score(first))
        best, bound = self._certified(improve(problem, first, self._meter(limits.SWAP_WORK)))
        best = self.tidied(prefer_first_twins(problem, best, self._meter(limits.SWAP_WORK / 10)))
        return self._solution(problem.best_of(best, first), bound)

    def _certified(self, best: Choice) -> tuple[Choice, float]:
        """A short search settles most small plans. Only the others pay for a tight cut, which a longer one uses."""
        problem, certificate = self._problem, Certificate(self._problem, best)
        best, proven = branch_and_bound(problem, best, certificate.cut, self._meter(limits.BRANCH_WORK / 10))
        if not proven and not certificate.proves(best):
            certificate.tighten(best, self._meter(limits.BOUND_WORK))
        if not proven and not certificate.proves(best):
            best, proven = branch_and_bound(problem, best, certificate.cut, self._meter(limits.BRANCH_WORK))
        return best, self._score(best) if proven else certificate.bound

    def _meter(self, work: float) -> Meter:
        return Meter(work * self._effort)

    def tidied(self, choice: Choice) -> Choice:
        """The largest gain first, without seeds that count as no gain, and with whatever then still fits and adds."""
        problem = self._problem
        inner, rows = problem.within(choice.rows)
        meter = self._meter(limits.GREEDY_WORK)
        ordered = greedy(inner, inner.pinned, meter)
        if inner.priced and len(ordered.rows) < len(choice.rows):  # small, cheap seeds count if they come first
            ordered = inner.best_of(ordered, greedy(inner, inner.pinned, meter, per_cost=True))
        return cost_aware_greedy(problem, rows[ordered.rows].tolist(), self._greedy_meter)

    def _score(self, choice: Choice) -> float:
        return choice.value if self._problem.target is None else choice.cost

    def _solution(self, choice: Choice, bound: float) -> Solution:
        optimal = self._problem.attains(choice, bound)
        return Solution(choice, self._score(choice) if optimal else bound, optimal, self.cut_short)
