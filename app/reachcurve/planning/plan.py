"""The best sources for a count, a budget or a target."""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import get_args

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.figures import exact, number
from reachcurve.model.model import Model, Unknown
from reachcurve.notices import Notice, quote
from reachcurve.planning.arguments import one_of, whole_number
from reachcurve.planning.bounds import most_reach
from reachcurve.planning.breakdown import break_down, certified
from reachcurve.planning.explanation import Explainer
from reachcurve.planning.limits import MAX_ROUNDS
from reachcurve.planning.offer import Offer
from reachcurve.planning.problem import Problem
from reachcurve.planning.results import Plan, StopReason, Strategy, Unpriced
from reachcurve.planning.search import Solution, solve, stop_reason
from reachcurve.planning.trials import cost_of_trials, with_trials

_NOTABLE = 0.01

SEARCH_LIMITED = Notice(
    "search_limited",
    "Selection reached its limit of work, and made the last picks from shortlists. The bound still holds; "
    "fewer candidates allow a closer search.",
)


def select_seeds(
    model: Model,
    k: int | None = None,
    t: float | None = None,
    *,
    budget: float | None = None,
    target: float | None = None,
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
    rounds: int = 1,
    explain: Iterable[str] = (),
) -> Plan:
    """The candidates (default: all sources) that reach most by `t` (default: the horizon) within `k` and `budget`.

    With a `target`, the cheapest ones that reach it; without `costs`, the fewest. With more `rounds` than this one,
    some picks may be trials. The answer says why each source in `explain` was picked, or was not.
    """
    if k is None and budget is None and target is None:
        raise InvalidInput("k is required, unless a budget or a target is given")
    one_of("strategy", strategy, get_args(Strategy))
    rounds = whole_number("rounds", rounds, 1, MAX_ROUNDS)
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
        explain=explain,
    )
    offer = offer.priced_only(unpriced, money_decides=budget is not None or target is not None)
    problem = offer.problem(k, budget, target)
    solution = solve(problem, strategy)
    best, trials = solution.choice, list[int]()
    if rounds > 1:
        chosen, trials = with_trials(offer, problem, best, rounds, strategy)
        solution = solution.of(chosen, problem)
    reason = stop_reason(problem, solution)
    found = break_down(offer, solution.choice.rows, {*trials})
    explainer = Explainer(offer, problem, strategy, best, solution.choice, trials)

    upper_bound = share = least_cost = left = None
    if reason == "target":
        least_cost = found.cost if solution.optimal else float(f"{solution.bound:.15g}")
    else:
        upper_bound, share = certified(found.influence, solution.bound, solution.optimal)
    if budget is not None:
        left = max(float(Decimal(repr(problem.budget)) - Decimal(repr(found.cost))), 0.0)
    warnings = (
        *_shortfalls(offer, problem, solution, reason, None if target is None else float(target)),
        *found.warnings,
    )
    return Plan(
        **{**vars(found), "warnings": warnings},
        considered=offer.considered,
        left_out=offer.left_out,
        stop_reason=reason,
        budget_left=left,
        upper_bound=upper_bound,
        share_of_best=share,
        cost_lower_bound=least_cost,
        optimal=solution.optimal and (target is None or reason == "target"),
        trials=None if rounds == 1 else cost_of_trials(offer, best, solution.choice, trials, rounds),
        explanations=tuple(map(explainer.explain, offer.explained)),
    )


def _shortfalls(
    offer: Offer, problem: Problem, solution: Solution, reason: StopReason, target: float | None
) -> Iterator[Notice]:
    if target is not None and solution.unreachable is not None:
        yield Notice(
            "target_unreachable",
            f"The target is {number(target)}, but all candidates together reach {number(solution.unreachable)} by "
            f"t = {number(offer.deadline)}. Lower it, or allow more time or more candidates.",
            {"target": target, "most": solution.unreachable, "t": offer.deadline, "of": "candidates"},
        )
    elif target is not None and reason != "target":
        limits = f"{problem.k:,} sources" + (" and the budget" if problem.budget < np.inf else "")
        verdict = "was found that reaches" if problem.meets_target(solution.bound) else "reaches"
        message = f"No plan within {limits} {verdict} {number(target)}; this is the closest found."
        yield Notice("target_not_met", message, {"target": target})
    if reason == "budget" and not solution.choice.rows:
        adding = np.flatnonzero(problem.free & (problem.objective.alone > 0))
        cheapest = adding[problem.costs[adding].argmin()]
        yield Notice(
            "nothing_affordable",
            f"The budget is {exact(problem.budget)}, and the cheapest source that reaches anyone, "
            f"{quote(offer.ids[cheapest])}, costs {exact(problem.costs[cheapest])}.",
            {"source": offer.ids[cheapest], "cost": float(problem.costs[cheapest])},
        )
    notable = (1 + _NOTABLE) * solution.choice.value
    if reason == "no_gain" and solution.bound > notable and (most := most_reach(problem)) > notable:
        yield Notice(
            "small_gains_left",
            "Each source left out adds under a thousandth of the reach, but all candidates together reach "
            f"{number(most)}. A target takes such small gains too.",
            {"most": most},
        )
    if solution.cut_short:
        yield SEARCH_LIMITED
