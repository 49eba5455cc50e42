"""Local search: drop a seed or force one in, mend the plan greedily, and keep it if it is better."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reachcurve.planning.greedy import cost_aware_greedy, leaders
from reachcurve.planning.problem import SAME_REACH, Choice, Meter, Problem, without

_OUTSIDERS = 100  # by each measure
_FORCED = 30


def improve(problem: Problem, choice: Choice, meter: Meter) -> Choice:
    """Works among the plan's seeds and the most promising others."""
    objective = problem.objective
    gains = objective.gains(objective.reached(choice.rows))
    measures = [gains, objective.alone, gains + objective.alone]
    measures += [measure / problem.divisors for measure in measures if problem.priced]
    outside = without(problem.open, choice.rows)
    core, rows = problem.within(choice.rows, *(leaders(measure, outside, _OUTSIDERS) for measure in measures))
    best = prune(core, replace(choice, rows=np.searchsorted(rows, choice.rows).tolist()), meter)
    improved = True
    while improved and not meter.spent:
        improved = False
        for row in _worth_moving(core, best):
            if meter.spent:
                break
            if core.prefers(moved := _move(core, best, row, meter), best):
                best, improved = prune(core, moved, meter), True
    return replace(best, rows=rows[best.rows].tolist())


def _worth_moving(problem: Problem, choice: Choice) -> Iterator[int]:
    """Seeds, the least missed first; then outsiders."""
    objective, n_pinned = problem.objective, len(problem.pinned)
    missed = (objective.losses(choice.rows) / problem.divisors[choice.rows])[n_pinned:]
    yield from (choice.rows[n_pinned + index] for index in np.argsort(missed, kind="stable"))
    outside = without(problem.open, choice.rows)
    promise = objective.gains(objective.reached(choice.rows)) + objective.alone / 4
    yield from leaders(promise / np.sqrt(problem.divisors), outside, _FORCED).tolist()


def _move(problem: Problem, choice: Choice, row: int, meter: Meter) -> Choice:
    if row in choice.rows:
        mended = cost_aware_greedy(problem, [other for other in choice.rows if other != row], meter, barred=row)
    else:
        rows, n_pinned = [*choice.rows, row], len(problem.pinned)
        while len(rows) > problem.k or problem.cost(rows) > problem.ceiling:
            if meter.spent:
                return choice
            meter.left -= problem.objective.work
            missed = problem.objective.losses(rows) / (1 if len(rows) > problem.k else problem.divisors[rows])
            del rows[n_pinned + int(missed[n_pinned:-1].argmin())]
        mended = cost_aware_greedy(problem, rows, meter)
    return mended if problem.target is None else prune(problem, mended, meter)


def prune(problem: Problem, choice: Choice, meter: Meter) -> Choice:
    """Drop seeds that the others make needless, the dearest first."""
    rows, value, n_pinned = list(choice.rows), choice.value, len(problem.pinned)
    while len(rows) > n_pinned:
        meter.left -= problem.objective.work
        losses = problem.objective.losses(rows)[n_pinned:]
        spare = value - problem.target if problem.target is not None and value >= problem.target else 1e-13 * value
        needless = np.flatnonzero(losses <= spare)
        if not len(needless):
            break
        picked = np.array(rows[n_pinned:])[needless]
        index = needless[np.lexsort((-picked, losses[needless], -problem.costs[picked]))[0]]
        value -= float(losses[index])
        del rows[n_pinned + index]
        if meter.spent:
            break
    return Choice(rows, value, problem.cost(rows))


def prefer_first_twins(problem: Problem, choice: Choice, meter: Meter) -> Choice:
    """Of sources that serve equally, take the first by id, whichever the search came upon."""
    alone, n_pinned = problem.objective.alone, len(problem.pinned)
    outside = without(problem.open, choice.rows)
    for index, row in enumerate(choice.rows[n_pinned:], n_pinned):
        meter.left -= row
        alike = np.flatnonzero(outside[:row] & (np.abs(alone[:row] - alone[row]) <= SAME_REACH * alone[row]))
        for twin in alike[problem.costs[alike] == problem.costs[row]].tolist():
            if meter.spent:
                return choice
            meter.left -= problem.objective.work
            other = problem.choice([*choice.rows[:index], twin, *choice.rows[index + 1 :]])
            if not problem.prefers(choice, other):
                choice, outside[twin], outside[row] = other, False, True
                break
        if meter.spent:
            break
    return choice
