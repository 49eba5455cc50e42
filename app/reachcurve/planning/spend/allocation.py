"""The best split of a budget, or the cheapest way to a target."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import date
from decimal import Decimal
from itertools import compress
from math import isclose, isfinite

import numpy as np

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.figures import about, counted, exact, number
from reachcurve.model.model import Model, PerSource, Unknown
from reachcurve.notices import Notice, advise, quote_some, some_sources
from reachcurve.planning.arguments import amount, per_source
from reachcurve.planning.breakdown import thin_picks
from reachcurve.planning.limits import SPLIT_COST_TOLERANCE, SPLIT_TOLERANCE, TARGET_TOLERANCE
from reachcurve.planning.problem import SAME_COST
from reachcurve.planning.results import Allocation, OtherSplit, Share
from reachcurve.planning.spend.market import Market, Split, scaled_to
from reachcurve.planning.spend.search import best_split, cheapest_split
from reachcurve.planning.spend.span import Span
from reachcurve.planning.spend.spending import Spending
from reachcurve.planning.spend.terms import Limits, Terms, with_amounts

_TIMES_THE_MEDIAN = 6  # about half a quarter of weeks; peaks of spend must not let a whole one pass for a week


def allocate_budget(
    model: Model,
    budget: float | None = None,
    t: float | None = None,
    *,
    start: date | str | None = None,
    end: date | str | None = None,
    region: str | None = None,
    target: float | None = None,
    limits: Limits | None = None,
    prices: PerSource | None = None,
    delays: PerSource | None = None,
    smallest_spend: float = 0,
    own: PerSource | None = None,
    candidates: Iterable[str] | None = None,
    exclude: Iterable[str] = (),
    unknown: Unknown = "error",
) -> Allocation:
    """The amounts of the candidates (default: all sources) that reach most by `t` (default: the horizon) for `budget`.

    With a `target`, the cheapest amounts that reach it. `own` is a split to compare with, and its cost is the budget
    if neither is given. `limits` holds a `min`, `max` or `smallest` for any source, in its own unit, and `prices` the
    cost of one unit. Each source gets nothing, or at least its `smallest`, which by default costs `smallest_spend`.

    On a timeline, it is all for the periods from `start` (default: the end of the data) up to `end`, in every region or
    in one. Amounts and limits are then totals, and the default budget is what so many periods usually spend.
    """
    if budget is None and target is None and own is None and start is None and end is None:
        raise InvalidInput("budget is required, unless a target, an own split or dates are given", field="budget")
    budget, target = (None if v is None else amount(name, v) for name, v in (("budget", budget), ("target", target)))
    span = Span.of(model, start, end, region)
    terms = Terms.of(span, t, limits, prices, delays, smallest_spend, candidates, exclude, unknown)
    own, about_own = (None, []) if own is None else _checked_own(terms, own)
    if budget is None and target is None:
        budget = float(f"{terms.market.cost(terms.market.usual):.4g}") if own is None else terms.cost(own)
    if budget is not None and end is None:
        _refuse_many_periods_in_one(terms, budget, None if t is None else terms.deadline)
    market = terms.market.without_choices_that_money_does_not_decide()
    if budget is not None and (least := market.cost(market.low)) > budget * (1 + SAME_COST):
        raise InvalidInput(
            f"the mins cost {exact(least)}, but the budget is {exact(budget)}; raise it, or lower them",
            {"cost": least},
            code="mins_over_budget",
            field="budget",
        )

    split, least_cost, shortfalls = _search(market, budget, target, terms.deadline)
    if budget is None and end is None and least_cost is not None:  # limits of the user's may allow that much
        _refuse_many_periods_in_one(terms, split.cost, None)
    amounts = terms.named(split.amounts)
    best = terms.spending(terms.ids, market.scheduled(split.amounts))
    outlook, cost = best.outlook(), terms.cost(amounts)
    if budget is not None and isclose(cost, budget, rel_tol=10 * SAME_COST):
        cost = budget
    bound = max(split.bound, outlook.influence)
    if least_cost is None:
        optimal = target is None and bound - outlook.influence <= SPLIT_TOLERANCE * bound
    else:
        optimal = cost - least_cost <= SPLIT_COST_TOLERANCE * cost
    picked = (split.amounts > 0) & (terms.market.low == 0)
    warnings = (
        *shortfalls,
        *(_unspent(terms, market, split, budget) if budget is not None and least_cost is None else ()),
        *terms.warnings,
        *outlook.warnings,
        *thin_picks(model, list(compress(terms.ids, picked))),
    )
    marginal = terms.named(market.marginal(best.amounts))
    return Allocation(
        **{**vars(outlook), "warnings": warnings},
        amounts=amounts,
        marginal={source: gain if isfinite(gain) else None for source, gain in marginal.items()},
        shares=_shares(terms, split.amounts),
        cost=cost,
        budget_left=None if budget is None else max(float(Decimal(repr(budget)) - Decimal(repr(cost))), 0.0),
        upper_bound=bound,
        share_of_best=outlook.influence / bound if bound else 1.0,
        cost_lower_bound=None if least_cost is None else min(least_cost, cost),
        optimal=optimal,
        considered=len(terms.ids),
        left_out=len(model.source_ids) - sum(source in model.index_of for source in terms.ids),
        usual=_other_split(terms, best, terms.named(_usual_amounts(terms.market, cost))),
        own=None if own is None else _other_split(terms, best, own, *about_own),
        schedule=best.schedule(),
    )


def _refuse_many_periods_in_one(terms: Terms, budget: float, t: float | None) -> None:
    """A budget is plainly for more if no period came near it, or if it fits the periods up to `t` better than one."""
    span, model = terms.span, terms.span.model
    if (timeline := model.timeline) is None:
        return
    rows, prices = np.arange(len(model.source_ids)), [terms.prices.get(source, 1.0) for source in model.source_ids]
    medians = span.response.usual[span.rows(rows)] * (span.most(rows) > 0)
    usual, median, most = (float((each @ prices).sum()) for each in (span.usual(rows), medians, span.most(rows)))
    plausible = min(2 * most, _TIMES_THE_MEDIAN * median)
    if (periods := (t or 0) / timeline.period) >= 2:
        plausible = min(plausible, most, max(periods / 2, 2) * usual)
    if usual and budget > plausible:
        periods = max(round(budget / usual), 2)
        cause = (
            f"a spend of {about(budget)} looks like that of {counted(periods, 'period')}, as one period usually "
            f"spends {about(usual)}, but without dates a budget is for one period. The data ends on {timeline.end:%F}"
        )
        facts = {"usual": usual, "periods": periods, "data_end": timeline.end.isoformat()}
        advice = "Give {} and {} to plan it over the periods between them, however few"
        raise InvalidInput(*advise(cause, advice, "start", "end", **facts), code="budget_needs_dates", field="budget")


def _search(
    market: Market, budget: float | None, target: float | None, deadline: float
) -> tuple[Split, float | None, list[Notice]]:
    """A split with a bound on its money's reach, the least cost of the target if that is met, and why not if not."""
    money = market.cost(market.high) if budget is None else budget
    if target is None:
        return best_split(market, money), None, []
    if (most := market.value(market.high)) < target * (1 - TARGET_TOLERANCE / 2):
        message = (
            f"The target is {number(target)}, but all candidates at their max reach {number(most)} by "
            f"t = {number(deadline)}. Lower it, or allow more time, more candidates or larger amounts."
        )
        facts = {"target": target, "most": most, "t": deadline, "of": "amounts"}
        return best_split(market, money), None, [Notice("target_unreachable", message, facts)]
    cheapest = cheapest_split(market, min(target, most * (1 - TARGET_TOLERANCE / 2)))
    if cheapest.cost <= money * (1 + SAME_COST):
        bound = best_split(market, cheapest.cost).bound
        return Split(cheapest.amounts, cheapest.value, cheapest.cost, bound), cheapest.bound, []
    if (split := best_split(market, money)).value >= target * (1 - TARGET_TOLERANCE):
        return split, cheapest.bound, []
    message = f"The budget does not reach {number(target)}: the cheapest split found costs {number(cheapest.cost)}."
    return split, None, [Notice("target_not_met", message, {"target": target, "cost": cheapest.cost})]


def _unspent(terms: Terms, market: Market, split: Split, budget: float) -> Iterator[Notice]:
    if (left := budget - split.cost) <= SPLIT_TOLERANCE * budget:
        return
    if waiting := list(compress(terms.ids, (split.amounts == 0) & (market.high > 0))):
        why = f"the smallest worthwhile amount of {quote_some(waiting)} does not fit"
    else:
        why = "every source that reaches anyone by the deadline is at its max, by default the largest amount tried"
    yield Notice(
        "budget_unspent", f"{number(left)} of the budget is left: {why}.", some_sources(waiting) | {"left": left}
    )


def _shares(terms: Terms, amounts: FloatArray) -> tuple[Share, ...]:
    market, span, rows = terms.market, terms.span, terms.rows
    least, most = span.least(rows).sum(axis=0), span.most(rows).sum(axis=0)
    costs = amounts * market.prices
    held = np.full(len(amounts), None)
    held[amounts <= market.low] = "min"
    held[amounts <= market.smallest] = "smallest"
    held[amounts >= market.high] = "max"
    held[(amounts <= market.low) & (amounts > most)] = "min"  # the max only rose with the min
    held[amounts == 0] = None
    shares = map(Share, terms.ids, *(values.tolist() for values in (amounts, costs, held, market.usual, least, most)))
    return tuple(sorted(shares, key=lambda share: -share.cost))


def _usual_amounts(market: Market, money: float) -> FloatArray:
    """The usual proportions as an allowed split: sources go, the least first, until none is below its smallest."""
    usual = market.usual
    optional = np.flatnonzero((market.low == 0) & (market.smallest > 0) & (market.high > 0))
    optional = optional[np.argsort(usual[optional] / market.smallest[optional], kind="stable")]

    def without(count: int) -> FloatArray:
        high = market.high.copy()
        high[optional[:count]] = 0
        return scaled_to(money, usual, market.low, high, market.prices)

    def is_allowed(count: int) -> bool:
        return bool(without(count)[optional[count]] >= market.smallest[optional[count]] * (1 - SAME_COST))

    return without(bisect_left(range(len(optional)), True, key=is_allowed))


def _checked_own(terms: Terms, own: PerSource) -> tuple[dict[str, float], list[Notice]]:
    """It need not keep to the limits or the candidates."""
    amounts, notices = per_source(terms.span.model, "own", own, terms.unknown)
    ids, without_amounts = with_amounts(terms.span.model, amounts)
    terms.span.check_size(len(ids))
    return {source: amounts[source] for source in ids}, notices + without_amounts


def _other_split(terms: Terms, best: Spending, amounts: PerSource, *notices: Notice) -> OtherSplit:
    other = terms.spent_as_usual(amounts)
    influence, lower, upper, warnings = other.reach()
    cost, gain = terms.cost(amounts), best.gain_over(other)
    return OtherSplit(dict(amounts), cost, influence, lower, upper, (*notices, *warnings), *gain, other.schedule())
