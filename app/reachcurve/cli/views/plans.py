"""Curves, plans and splits of a budget."""

import math
from collections.abc import Iterable
from itertools import accumulate

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.views.figures import (
    INTERVAL,
    about,
    amount,
    between,
    counted,
    duration,
    of_version,
    outcome,
    price,
    some,
)
from reachcurve.notices import Notice, quote, quote_some
from reachcurve.planning.results import OtherSplit
from reachcurve.schemas.budgets import AllocationAnswer, ResponsesAnswer
from reachcurve.schemas.plans import (
    AmongCandidates,
    BreakdownAnswer,
    EvaluationAnswer,
    FrontierAnswer,
    OutlookAnswer,
    SeedsAnswer,
)
from reachcurve.schemas.queries import AtTimes, InfluenceAnswer, InfluenceBatch, SetInfluence

_BAR = 24
_MOST_SOURCES = 8  # on one line of a frontier
_STOPS = {
    "no_gain": "No other source adds as much as a thousandth.",
    "no_candidates": "No candidate is left.",
    "target": "The target is met.",
}
_CAUSE = "Spend that followed demand looks more effective than it is."


def show_curves(answer: InfluenceAnswer | InfluenceBatch) -> None:
    for number, result in enumerate(answer.results if isinstance(answer, InfluenceBatch) else [answer]):
        if number:
            say()
        _show_curve(answer, result)


def _show_curve(asked: AtTimes, curve: SetInfluence) -> None:
    what = "value from" if asked.measure == "value" else "responses to"
    say(f"Expected {what} {quote_some(curve.sources, 10) or 'no source'}{of_version(asked)}", "bold")
    most = max(curve.influence) or 1
    columns = {
        asked.time_unit: [f"{t:,.6g}" for t in asked.t],
        asked.measure: map(about, curve.influence),
        "90% interval": map(between, curve.lower, curve.upper),
        **({} if asked.baseline is None else {"baseline": map(about, asked.baseline)}),
        "": ["#" * round(_BAR * value / most) for value in curve.influence],
    }
    table(list(columns), zip(*columns.values(), strict=True), left=(len(columns) - 1,))
    if asked.baseline is not None:
        say("The sources add that to the baseline, which comes with no campaign.", "dim")
    say(INTERVAL, "dim")
    warn(curve.warnings)


def show_plan(plan: SeedsAnswer, *, priced: bool) -> None:
    say(f"Plan for a deadline of {duration(plan.t, plan.time_unit)}{of_version(plan)}", "bold")
    _show_seeds(plan, priced)
    if priced:
        say(f"Cost: {price(plan.cost)}{_left(plan.budget_left)}.")
    verdict = (_STOPS.get(plan.stop_reason), _certificate(plan, "plan", priced))
    say("The target is not met." if misses_target(plan.warnings) else " ".join(filter(None, verdict)))
    warn(plan.warnings)


def show_evaluation(plan: EvaluationAnswer, *, priced: bool) -> None:
    say(f"Your plan for a deadline of {duration(plan.t, plan.time_unit)}{of_version(plan)}", "bold")
    _show_seeds(plan, priced)
    if priced:
        say(f"Cost: {price(plan.cost)}.")
    rival = f"plan of this {'cost' if plan.compared_by == 'cost' else 'size'}"
    if plan.optimal:
        say(f"Under this model no {rival} does better{_among(plan)}.")
    else:
        say(f"Under this model that is at least {_share(plan.share_of_best)} of the best {rival}{_among(plan)}.")
    if plan.time_to_target is not None:
        say(f"It is expected to meet the target after {about(plan.time_to_target)} {plan.time_unit}.")
    ids, shared = plan.overlap.sources, plan.overlap.shared
    pairs = [(shared[i][j], ids[j], ids[i]) for i in range(len(ids)) for j in range(i)]
    if pairs and (most := max(pairs))[0] > 0:
        say(f"The largest overlap is {about(most[0])}, between {quote(most[1])} and {quote(most[2])}.")
    if plan.additions:
        rows = [(a.source, about(a.gain), f"{a.cascades:,}", price(a.cost))[: 3 + priced] for a in plan.additions]
        say()
        table(("to add next", "would add", "cascades seen", "cost")[: 3 + priced], rows)
    warn(plan.warnings)


def _show_seeds(plan: BreakdownAnswer, priced: bool) -> None:
    seeds = plan.seeds
    columns = {
        "source": [seed.source for seed in seeds],
        "adds": [about(seed.gain) for seed in seeds],
        "total": [about(total) for total in accumulate(seed.gain for seed in seeds)],
        "alone": [about(seed.alone) for seed in seeds],
        "cascades seen": [f"{seed.cascades:,}" for seed in seeds],
    }
    if any(seed.amount is not None for seed in seeds):
        columns["amount"] = ["" if seed.amount is None else amount(seed.amount) for seed in seeds]
    if any(seed.delay for seed in seeds):
        columns["delay"] = [duration(seed.delay, plan.time_unit) for seed in seeds]
    if priced:
        columns["cost"] = [price(seed.cost) for seed in seeds]
    if seeds:
        table(list(columns), zip(*columns.values(), strict=True))
    say()
    _show_outlook(plan)


def _show_outlook(plan: OutlookAnswer) -> None:
    """The interval for the mean and the range of outcomes each get a line that says which it is."""
    interval = f"90% interval for this mean: {between(plan.lower, plan.upper)}"
    say(f"Expected {plan.measure}: {about(plan.influence)} ({interval}).", "bold")
    if plan.baseline is not None:
        say(f"That is on top of a baseline of {about(plan.baseline)}, which comes with no campaign.")
    if (run := plan.outcome) is None:
        say(INTERVAL, "dim")
    else:
        whole = ", baseline included" if run.includes_baseline else ""
        say(f"One run varies more: nine in ten end between {outcome(run.lower)} and {outcome(run.upper)}{whole}.")


def show_frontier(frontier: FrontierAnswer, *, priced: bool) -> None:
    say(f"The best plans for a deadline of {duration(frontier.t, frontier.time_unit)}{of_version(frontier)}", "bold")
    points = frontier.points
    columns = {
        frontier.by: [price(point.limit) for point in points],
        frontier.measure: [about(point.influence) for point in points],
        "90% interval": [between(point.lower, point.upper) for point in points],
        **({"cost": [price(point.cost) for point in points]} if priced else {}),
        "of the best": ["best" if point.optimal else f">= {_share(point.share_of_best)}" for point in points],
        "sources": [some(point.sources[:_MOST_SOURCES], len(point.sources), " | ") for point in points],
    }
    table(list(columns), zip(*columns.values(), strict=True), left=(len(columns) - 1,))
    say(f"Each row is a plan of its own, compared with the best under this model{_among(frontier)}.", "dim")
    say(INTERVAL, "dim")
    warn(frontier.warnings)


def show_split(split: AllocationAnswer) -> None:
    say(f"Split for a deadline of {duration(split.t, split.time_unit)}{of_version(split)}", "bold")
    shares = split.shares
    columns = {"source": [share.source for share in shares], "amount": [amount(share.amount) for share in shares]}
    if any(not math.isclose(share.cost, share.amount) for share in shares):
        columns["cost"] = [amount(share.cost) for share in shares]
    others = {"usual": split.usual} | ({"own": split.own} if split.own else {})
    for name, other in others.items():
        columns[f"{name} split"] = [amount(other.amounts.get(share.source, 0)) for share in shares]
    gains = [split.marginal[share.source] for share in shares]
    columns["tried"] = [f"{amount(share.least_tried)} to {amount(share.most_tried)}" for share in shares]
    columns["1 more adds"] = ["unbounded" if gain is None else about(gain) for gain in gains]
    columns[""] = [f"at its {share.at_limit}" if share.at_limit and share.amount else "" for share in shares]
    table(list(columns), zip(*columns.values(), strict=True), left=(0, len(columns) - 1))
    say()
    _show_outlook(split)
    say(f"Cost: {price(round(split.cost, 2))}{_left(round(split.budget_left or 0, 2) or None)}.")
    say(f"The same money in the usual proportions adds {_other(split.usual)}.")
    if split.own:
        say(f"Your own split costs {price(split.own.cost)}, and adds {_other(split.own)}.")
    say("The target is not met." if misses_target(split.warnings) else _certificate(split, "split", True))
    say(_CAUSE, "dim")
    warn(split.warnings)
    for name, other in others.items():
        warn([each for each in other.warnings if each not in split.warnings], f" about the {name} split")


def _other(split: OtherSplit) -> str:
    return f"{about(split.influence)} ({between(split.lower, split.upper)})"


def show_responses(answer: ResponsesAnswer) -> None:
    say(f"What each source alone adds in {duration(answer.t, answer.time_unit)}{of_version(answer)}", "bold")
    most = max((max(curve.influence) for curve in answer.curves), default=0) or 1
    for curve in answer.curves:
        tried = f"{amount(curve.least_tried)} to {amount(curve.most_tried)}"
        say()
        say(f"{quote(curve.source)}: tried at {tried}, usually {amount(curve.usual)}")
        rows = [
            (
                amount(at),
                about(value),
                between(lower, upper),
                ("#" if curve.least_tried <= at <= curve.most_tried else ".") * round(_BAR * value / most),
            )
            for at, value, lower, upper in zip(curve.amounts, curve.influence, curve.lower, curve.upper, strict=True)
        ]
        table(("amount", answer.measure, "90% interval", ""), rows, left=(3,))
        warn(curve.warnings)
    say(f"Dots mark amounts outside those tried. {_CAUSE}", "dim")
    warn(answer.warnings)


def misses_target(warnings: Iterable[Notice]) -> bool:
    return any(warning.code in ("target_unreachable", "target_not_met") for warning in warnings)


def _certificate(plan: SeedsAnswer | AllocationAnswer, noun: str, priced: bool) -> str:
    if plan.cost_lower_bound is not None:
        if plan.optimal:
            how = "for less" if priced else "with fewer sources"
        else:
            least = price(math.floor(100 * plan.cost_lower_bound) / 100)
            how = f"for under {least}" if priced else f"with under {least} sources"
        return f"Under this model no {noun} meets the target {how}{_among(plan)}."
    if plan.optimal:
        return f"Under this model no allowed {noun} does better{_among(plan)}."
    share = _share(plan.share_of_best or 0)
    return f"Under this model that is at least {share} of what the best allowed {noun} gets{_among(plan)}."


def _among(answer: AmongCandidates) -> str:
    if not answer.left_out:
        return ""
    return f", among {counted(answer.considered, 'source')}; {answer.left_out:,} more took no part"


def _share(share: float) -> str:
    return f"{math.floor(1000 * share) / 1000:.1%}"  # a guarantee is rounded down


def _left(budget_left: float | None) -> str:
    return "" if budget_left is None else f", which leaves {price(budget_left)} of the budget"
