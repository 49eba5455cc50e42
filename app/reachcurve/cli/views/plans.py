"""Curves, plans and splits of a budget."""

import math
from collections.abc import Sequence

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.views import of_version, show_rows
from reachcurve.figures import about, amount, between, dates, duration, exact, guaranteed, outcome
from reachcurve.formats.answers import Answer, sheet_of
from reachcurve.formats.claims import FOLLOWS_DEMAND, OF_THE_SEARCH, among, claim
from reachcurve.formats.schedule import summed
from reachcurve.formats.sheet import Row
from reachcurve.notices import quote, quote_some
from reachcurve.planning.results import OtherSplit, PeriodSplit
from reachcurve.schemas.plans import (
    AllocationAnswer,
    EvaluationAnswer,
    FrontierAnswer,
    OverlapAnswer,
    ResponsesAnswer,
    SeedsAnswer,
)
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch

_BAR, _MOST_COLUMNS = 24, 10
_INTERVAL = "The interval is for the expected number; one campaign's outcome varies more."


def show_curves(answer: InfluenceAnswer | InfluenceBatch) -> None:
    sheet, what = sheet_of(answer), "value from" if answer.measure == "value" else "responses to"
    for number, (rows, common, warnings) in enumerate(sheet.parts):
        if number:
            say()
        which = f"set {common['set']}: " if isinstance(answer, InfluenceBatch) else ""  # two may have the same sources
        say(f"Expected {what} {which}{quote_some(common['sources'], 10) or 'no source'}{of_version(answer)}", "bold")
        show_rows(sheet.columns, rows, _bars(rows, max(row["influence"] for row in rows)))
        if answer.baseline is not None:
            say("The sources add that to the baseline, which comes with no campaign.", "dim")
        say(_INTERVAL, "dim")
        warn(warnings)


def _bars(rows: Sequence[Row], most: float) -> list[str]:
    return [("#" if row.get("tried", True) else ".") * round(_BAR * row["influence"] / (most or 1)) for row in rows]


def show_plan(plan: SeedsAnswer, *, priced: bool) -> None:
    say(f"Plan for a deadline of {duration(plan.t, plan.time_unit)}{of_version(plan)}", "bold")
    _show_table(plan, priced)
    _show_outlook(plan)
    if priced:
        _show_cost(plan.cost, plan.budget_left)
    if plan.trials:
        say(plan.trials.message)
    say(claim(plan, priced))
    for explanation in plan.explanations:
        say()
        say(explanation.message)
    warn(plan.warnings)


def show_evaluation(plan: EvaluationAnswer, *, priced: bool) -> None:
    say(f"Your plan for a deadline of {duration(plan.t, plan.time_unit)}{of_version(plan)}", "bold")
    _show_table(plan, priced)
    _show_outlook(plan)
    if priced:
        _show_cost(plan.cost)
    rival = f"plan of this {'cost' if plan.compared_by == 'cost' else 'size'}"
    if plan.optimal:
        say(f"Under this model no {rival} does better{among(plan)}. {OF_THE_SEARCH}")
    else:
        say(f"Under this model that is at least {guaranteed(plan.share_of_best)} of the best {rival}{among(plan)}.")
    if plan.time_to_target is not None:
        say(f"It is expected to meet the target after {about(plan.time_to_target)} {plan.time_unit}.")
    ids, shared, learned = plan.overlap.sources, plan.overlap.shared, plan.overlap.learned
    pairs = [(shared[i][j], ids[j], ids[i]) for i in range(len(ids)) for j in range(i) if learned[i] and learned[j]]
    if pairs and (most := max(pairs))[0] > 0:
        say(f"The largest overlap is {about(most[0])}, between {quote(most[1])} and {quote(most[2])}.")
    if plan.additions:
        rows = [(a.source, about(a.gain), f"{a.cascades:,}", _price(a.cost))[: 3 + priced] for a in plan.additions]
        say()
        table(("to add next", "would add", "cascades seen", "cost")[: 3 + priced], rows)
    warn(plan.warnings)


def show_overlap(answer: OverlapAnswer) -> None:
    say(f"Who shares the audience of {quote(answer.source)}{of_version(answer)}", "bold")
    _show_table(answer, False)
    reach = f"{about(answer.influence)} ({between(answer.lower, answer.upper)})"
    say(f"Alone it is expected to bring {reach} in {duration(answer.t, answer.time_unit)}.")
    if answer.learned and not answer.sources:
        say("No other source shares as much as a thousandth of that.")
    warn(answer.warnings)


def _show_table(answer: Answer, priced: bool) -> None:
    sheet = sheet_of(answer, priced)
    if rows := next(iter(sheet.parts)).rows:
        show_rows(sheet.columns, rows)
    say()


def _show_outlook(plan: SeedsAnswer | EvaluationAnswer | AllocationAnswer) -> None:
    """The interval for the mean and the range of outcomes each get a line that says which it is."""
    interval = f"90% interval for this mean: {between(plan.lower, plan.upper)}"
    say(f"Expected {plan.measure}: {about(plan.influence)} ({interval}).", "bold")
    if plan.baseline is not None:
        say(f"That is on top of a baseline of {about(plan.baseline)}, which comes with no campaign.")
    if (run := plan.outcome) is None:
        say(_INTERVAL, "dim")
    else:
        whole = ", baseline included" if run.includes_baseline else ""
        say(f"One run varies more: nine in ten end between {outcome(run.lower)} and {outcome(run.upper)}{whole}.")


def show_frontier(frontier: FrontierAnswer, *, priced: bool) -> None:
    say(f"The best plans for a deadline of {duration(frontier.t, frontier.time_unit)}{of_version(frontier)}", "bold")
    _show_table(frontier, priced)
    say(f"Each row is a plan of its own, compared with the best under this model{among(frontier)}.", "dim")
    say(_INTERVAL, "dim")
    warn(frontier.warnings)


def show_split(split: AllocationAnswer) -> None:
    span = f"a deadline of {duration(split.t, split.time_unit)}"
    if split.schedule:
        span = f"the periods {dates(split.schedule[0].start, split.schedule[-1].end)}"
    say(f"Split for {span}{of_version(split)}", "bold")
    _show_table(split, True)
    if split.schedule:
        _show_schedule(split.schedule, [share.source for share in split.shares if share.amount])
    _show_outlook(split)
    _show_cost(round(split.cost, 2), round(split.budget_left or 0, 2) or None)
    money = "The same money" if math.isclose(split.usual.cost, split.cost) else f"A spend of {about(split.usual.cost)}"
    say(f"{money} in the usual proportions adds {_other(split.usual)}.")
    if split.own:
        say(f"Your own split costs {exact(split.own.cost)}, and adds {_other(split.own)}.")
        if split.own.influence > split.upper_bound * (1 + 1e-6) and split.own.cost <= split.cost * (1 + 1e-6):
            say("It does better only because it does not keep to the limits.")
    say(claim(split, priced=True))
    say(FOLLOWS_DEMAND, "dim")
    warn(split.warnings)
    for name, other in {"usual": split.usual, "own": split.own}.items():
        if other is not None:
            warn([each for each in other.warnings if each not in split.warnings], f" about the {name} split")


def _other(split: OtherSplit) -> str:
    gain = f"{about(split.gain)} (90% interval: {between(split.gain_lower, split.gain_upper)})"
    return f"{about(split.influence)} ({between(split.lower, split.upper)}). The gain over it is {gain}"


def _show_schedule(schedule: Sequence[PeriodSplit], sources: Sequence[str]) -> None:
    shown, regions = sources[:_MOST_COLUMNS], {period.region for period in schedule}
    for header, rows in summed(schedule, shown):
        table(header, rows)
        say()
    if len(regions) > 1 or len(sources) > len(shown):
        say("--csv has every source's amount in each period and region.", "dim")


def show_responses(answer: ResponsesAnswer) -> None:
    say(f"What each source alone adds in {duration(answer.t, answer.time_unit)}{of_version(answer)}", "bold")
    sheet, most = sheet_of(answer), max((max(curve.influence) for curve in answer.curves), default=0)
    for curve, part in zip(answer.curves, sheet.parts, strict=False):
        tried = f"{amount(curve.least_tried)} to {amount(curve.most_tried)}"
        say()
        say(f"{quote(curve.source)}: tried at {tried}, usually {amount(curve.usual)}")
        show_rows(sheet.columns, part.rows, _bars(part.rows, most))
        warn(curve.warnings)
    say(f"Dots mark amounts outside those tried. {FOLLOWS_DEMAND}", "dim")
    warn(answer.warnings)


def _show_cost(cost: float | None, left: float | None = None) -> None:
    say(f"Cost: {_price(cost)}{'' if left is None else f', which leaves {exact(left)} of the budget'}.")


def _price(cost: float | None) -> str:
    return "unknown" if cost is None else exact(cost)
