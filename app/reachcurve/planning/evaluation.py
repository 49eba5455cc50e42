"""A plan that the user brings."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.figures import number
from reachcurve.limits import MAX_SEEDS, MAX_TIME
from reachcurve.model.model import Model, Unknown, distinct_sources
from reachcurve.notices import Notice
from reachcurve.planning.arguments import amount, whole_number
from reachcurve.planning.breakdown import break_down, certified, thin_picks
from reachcurve.planning.greedy import leaders
from reachcurve.planning.limits import DEFAULT_ADDITIONS, MAX_ADDITIONS, MAX_OVERLAP_SOURCES, TARGET_TOLERANCE
from reachcurve.planning.offer import Offer
from reachcurve.planning.outlook import caveats_of
from reachcurve.planning.overlap import overlap_table
from reachcurve.planning.problem import SAME_REACH, Problem
from reachcurve.planning.results import Addition, Evaluation, Unpriced
from reachcurve.planning.search import solve

_DOUBLINGS = 10  # of the horizon: how far ahead a target is looked for
_GRID, _REFINEMENTS = 33, 10


def evaluate_plan(
    model: Model,
    sources: Iterable[str],
    t: float | None = None,
    *,
    target: float | None = None,
    additions: int = DEFAULT_ADDITIONS,
    costs: Mapping[str, float] | None = None,
    candidates: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    unknown: Unknown = "error",
    unpriced: Unpriced = "error",
    amounts: Mapping[str, float] | None = None,
    delays: Mapping[str, float] | None = None,
    min_cascades: int = 0,
) -> Evaluation:
    """What these sources, in this order, bring by `t`; what to add from `candidates`; and when they reach `target`."""
    if len(sources := distinct_sources(sources)) > MAX_SEEDS:
        raise InvalidInput(f"sources holds {len(sources):,} ids, but a plan holds at most {MAX_SEEDS:,}")
    count = whole_number("additions", additions, 0, MAX_ADDITIONS)
    level = None if target is None else amount("target", target)
    offer = Offer.of(
        model,
        t,
        candidates=candidates,
        include=sources,
        exclude=exclude,
        costs=costs,
        unknown=unknown,
        amounts=amounts,
        delays=delays,
        min_cascades=min_cascades,
        include_field="sources",
    )
    offer = offer.priced_only(unpriced, money_decides=_has_priced_rivals(offer))
    found = break_down(offer, offer.pinned)
    warnings = list(found.warnings)
    if not sources:
        warnings.insert(0, Notice("empty_set", "No source was named, so the plan reaches nobody."))

    rivals = _rivals(offer, found.cost)
    if offer.prices is not None and rivals.budget == np.inf:
        warnings.append(Notice("compared_by_size", "Not every candidate has a cost, so plans are compared by size."))
    bound = solve(rivals, "best").bound
    optimal = found.influence >= bound * (1 - SAME_REACH)
    bound, share = certified(found.influence, bound, optimal)
    if unopposed := bool(sources and offer.left_out and not offer.free.any()):
        message = "Every candidate is in the plan, so it was compared with nothing else. Name more candidates, or none."
        warnings.append(Notice("no_rivals", message))
    if len(offer.pinned) > MAX_OVERLAP_SOURCES:
        warnings.append(Notice("overlap_cut", f"The overlap shows the {MAX_OVERLAP_SOURCES} sources that reach most."))
    gains, seen = rivals.gains_beside(offer.pinned), offer.cascades_seen
    rows = leaders(gains / rivals.divisors, gains > 0, count)
    best = tuple(Addition(offer.ids[row], float(gains[row]), offer.cost([row]), int(seen[row])) for row in rows)
    warnings += thin_picks(model, offer.names(rows))
    when = None
    if level is not None:
        when, notices = _time_to(offer, level)
        warnings += [notice for notice in notices if notice not in warnings]
    return Evaluation(
        **{**vars(found), "warnings": tuple(warnings)},
        upper_bound=bound,
        share_of_best=share,
        compared_by="count" if rivals.budget == np.inf else "cost",
        optimal=optimal and not unopposed,
        considered=offer.considered,
        left_out=offer.left_out,
        overlap=overlap_table(offer, MAX_OVERLAP_SOURCES),
        additions=best,
        time_to_target=when,
    )


def _has_priced_rivals(offer: Offer) -> bool:
    """If only the plan's own sources have prices, a comparison by cost would set it against itself."""
    if offer.prices is None or offer.unpriced(offer.pinned):
        return False
    return not np.isnan(offer.prices[offer.free]).all()


def _rivals(offer: Offer, cost: float | None) -> Problem:
    """The plans that this one is measured against."""
    free = offer.free.copy()
    free[offer.pinned] = True
    by_size = Problem(offer.objective, np.ones(len(free)), free, [], len(offer.pinned))
    if offer.prices is None or cost is None or np.isnan(offer.prices[free]).any():
        return by_size
    return replace(by_size, costs=np.nan_to_num(offer.prices), k=MAX_SEEDS, budget=cost)


def _time_to(offer: Offer, target: float) -> tuple[float | None, list[Notice]]:
    """The first time at which the expected reach meets the target."""
    model, campaign, level = offer.model, offer.campaign(offer.pinned), target * (1 - TARGET_TOLERANCE)
    ahead = np.minimum(model.horizon * 2.0 ** np.arange(_DOUBLINGS + 1), MAX_TIME)
    times = np.unique([0, offer.deadline, *ahead])
    values = campaign.curve(times).influence
    if values[-1] < level:
        t, most = float(times[-1]), float(values[-1])
        message = f"The plan does not reach {number(target)}: by t = {number(t)} it has {number(most)}."
        return None, [Notice("target_unreachable", message, {"target": target, "most": most, "t": t, "of": "plan"})]
    for _ in range(_REFINEMENTS):
        first = min(int(np.searchsorted(values, level)), len(times) - 1)
        times = np.linspace(times[max(first - 1, 0)], times[first], _GRID)
        values = campaign.curve(times).influence
    when = float(times[-1])
    return when, list(caveats_of(campaign.curve(when))) if when > offer.deadline else []
