"""Searches that prove a plan best: every subset of a few candidates, and branch and bound among more."""

import copy

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.planning.bounds import Cut, room
from reachcurve.planning.limits import CALL_WORK
from reachcurve.planning.objective import Reached
from reachcurve.planning.packing import pack
from reachcurve.planning.part import subset_sums
from reachcurve.planning.problem import SAME_COST, SAME_REACH, Choice, Meter, Problem

_FEWEST_NODES = 50  # with work for fewer, a search is not worth preparing


def try_every_subset(problem: Problem) -> Choice:
    """The best plan; one that misses the target only if all allowed ones do."""
    rows = np.flatnonzero(problem.open)[::-1]  # the first id is the highest bit, so the largest mask wins a tie
    if (key := rows.tobytes()) not in problem.tables:
        problem.tables[key] = problem.objective.subset_values(problem.objective.reached(problem.pinned), rows)
    values = problem.tables[key]
    costs = problem.cost(problem.pinned) + subset_sums(problem.costs[rows])
    counts = len(problem.pinned) + subset_sums(np.ones(len(rows)))
    masks = np.flatnonzero((counts <= problem.k) & (costs <= problem.ceiling))
    criteria = [(-values, SAME_REACH / 10), (costs, SAME_COST), (counts, 0.0)]
    if problem.target is not None and values[masks].max() >= problem.target:
        masks = masks[values[masks] >= problem.target]
        criteria = [criteria[1], criteria[0], criteria[2]]
    for scores, tolerance in criteria:
        least = scores[masks].min()
        masks = masks[scores[masks] <= least + tolerance * abs(least)]
    picked = rows[masks[-1] >> np.arange(len(rows)) & 1 == 1]
    return problem.choice([*problem.pinned, *picked[::-1].tolist()])


def branch_and_bound(problem: Problem, choice: Choice, cut: Cut, meter: Meter) -> tuple[Choice, bool]:
    """The best plan found, and whether the search ran to its end. Under a target, `choice` must meet it."""
    needed, ceiling = _to_beat(problem, choice)
    root = pack(cut.worth, problem.costs, *room(problem, ceiling))
    penalty = np.maximum(root.place_price + root.money_price * problem.costs - cut.worth, 0)
    hopeful = np.flatnonzero(problem.open & (cut.base + root.value - penalty >= needed))
    if problem.objective.work * len(hopeful) * _FEWEST_NODES > meter.left * len(problem.costs):
        return choice, False
    core, rows = problem.within(hopeful)
    objective, costs, worth = core.objective, core.costs, cut.worth[rows]
    best, work = choice, objective.work + CALL_WORK
    most_places = len(core.pinned) + room(problem, ceiling)[0]

    # A node: the rows taken, their state, what the others would add to it, and the cut's value for them.
    start = objective.reached(core.pinned)
    stack: list[tuple[list[int], Reached, FloatArray, float]] = [
        (core.pinned, start, objective.gains(start) * core.free, cut.base)
    ]
    while stack and not meter.spent:
        taken, reached, gains, base = stack.pop()
        places, money = most_places - len(taken), ceiling - core.cost(taken)
        if places <= 0 or money < 0:
            continue
        gains = gains * (costs <= money)
        by_gains, by_cut = pack(gains, costs, places, money), pack(worth * (gains > 0), costs, places, money)
        meter.left -= (by_gains.passes + by_cut.passes) * (CALL_WORK // 2 + 3 * len(rows))
        if not gains.any() or min(reached.value + by_gains.value, base + by_cut.value) < needed:
            continue
        row = int((gains / core.divisors).argmax())
        gains[row] = 0
        stack.append((taken, reached, gains, base))
        meter.left -= work
        taken, reached = [*taken, row], copy.deepcopy(reached)
        objective.add(reached, row)
        if reached.value >= needed:
            best = Choice(rows[taken].tolist(), reached.value, core.cost(taken))
            needed, ceiling = _to_beat(problem, best)
        if places > 1:
            stack.append((taken, reached, objective.gains(reached) * (gains > 0), base + worth[row]))
    return best, not stack


def _to_beat(problem: Problem, choice: Choice) -> tuple[float, float]:
    """The reach that a better plan needs, and the most that it may cost."""
    if problem.target is None:
        return choice.value * (1 + SAME_REACH / 2), problem.ceiling
    return problem.target, choice.cost - max(0.999 * problem.cost_step, SAME_COST * choice.cost)
