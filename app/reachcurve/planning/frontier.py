"""Reach against the number of sources or the budget: where more stops paying."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import get_args

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.model.model import Model, Unknown
from reachcurve.planning.arguments import one_of, whole_number
from reachcurve.planning.breakdown import certified, warnings_for
from reachcurve.planning.limits import DEFAULT_POINTS, MAX_FRONTIER_POINTS
from reachcurve.planning.offer import Offer
from reachcurve.planning.outlook import caveats_of, first_values
from reachcurve.planning.plan import SEARCH_LIMITED
from reachcurve.planning.problem import Problem
from reachcurve.planning.results import Frontier, FrontierPoint, Strategy, Unpriced
from reachcurve.planning.search import Solution, solve

_EFFORT = 3  # of all points together, in single plans
_OF_SIZE = ("small_set", "large_set")


def plan_frontier(
    model: Model,
    k: int | None = None,
    t: float | None = None,
    *,
    budget: float | None = None,
    points: int = DEFAULT_POINTS,
    costs: Mapping[str, float] | None = None,
    candidates: Iterable[str] | None = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    strategy: Strategy = "best",
    unknown: Unknown = "error",
    unpriced: Unpriced = "error",
    amounts: Mapping[str, float] | None = None,
    delays: Mapping[str, float] | None = None,
    min_cascades: int = 0,
) -> Frontier:
    """Plans at up to `points` even steps to `budget` (each within `k`, if given), or without a budget to `k`."""
    if k is None and budget is None:
        raise InvalidInput("k is required, unless a budget is given")
    one_of("strategy", strategy, get_args(Strategy))
    points = whole_number("points", points, 1, MAX_FRONTIER_POINTS)
    offer = Offer.of(
        model,
        t,
        candidates=candidates,
        include=include,
        exclude=exclude,
        costs=costs,
        unknown=unknown,
        amounts=amounts,
        delays=delays,
        min_cascades=min_cascades,
    )
    offer = offer.priced_only(unpriced, money_decides=budget is not None)
    steps = _steps(offer.problem(k, budget), points)
    solutions: list[Solution] = []
    for step in steps.values():
        solutions.append(
            solve(step, strategy, min(_EFFORT / len(steps), 1), solutions[-1].choice if solutions else None)
        )

    bounds = np.minimum.accumulate([solution.bound for solution in reversed(solutions)])[::-1]
    found = []
    for limit, solution, bound in zip(steps, solutions, bounds.tolist(), strict=True):
        rows = solution.choice.rows
        then = offer.campaign(rows).curve(offer.deadline)
        reach, lower, upper = first_values(then)
        bound, share = certified(reach, bound, solution.optimal)
        cost = offer.cost(rows)
        found.append(FrontierPoint(limit, then.sources, reach, lower, upper, cost, bound, share, solution.optimal))

    used = list(dict.fromkeys(row for solution in solutions for row in solution.choice.rows))
    plans = sorted((solution.choice.rows for solution in solutions if solution.choice.rows), key=len) or [[]]
    together, *ends = (caveats_of(offer.campaign(rows).curve(offer.deadline)) for rows in (used, plans[0], plans[-1]))
    # Warnings about sources hold for all the plans together, but those about size only for a plan that exists.
    caveats = (
        *(notice for notice in together if notice.code not in _OF_SIZE),
        *(notice for code, found in zip(_OF_SIZE, ends, strict=True) for notice in found if notice.code == code),
    )
    warnings = warnings_for(offer, used, caveats)
    if any(solution.cut_short for solution in solutions):
        warnings = (SEARCH_LIMITED, *warnings)
    return Frontier(
        offer.deadline,
        model.measure,
        "k" if budget is None else "budget",
        tuple(found),
        warnings,
        considered=offer.considered,
        left_out=offer.left_out,
    )


def _steps(widest: Problem, points: int) -> dict[float, Problem]:
    """From what the included sources take, to the limit or to what all candidates would take."""
    shares = np.arange(1, points + 1) / points
    if widest.budget == np.inf:
        least = max(len(widest.pinned), 1)
        most = max(min(widest.k, len(widest.pinned) + int(widest.free.sum())), least)
        counts = least - 1 + np.ceil(shares * (most - least + 1) - 1e-9)
        return {count: replace(widest, k=int(count)) for count in counts.tolist()}
    paid = min(widest.cost(widest.pinned), widest.budget)
    top = min(widest.budget, paid + widest.cost(np.flatnonzero(widest.free)))
    budgets = [min(float(f"{budget:.14g}"), widest.budget) for budget in paid + shares * (top - paid)]
    return {budget: replace(widest, budget=budget) for budget in budgets}
