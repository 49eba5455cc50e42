"""The columns of curves, forecasts, plans and splits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any

from reachcurve import figures
from reachcurve.formats.contributions import contributions_sheet
from reachcurve.formats.sheet import Column, Part, Row, Rows, Sheet, ids, interval, prefixed, untitled
from reachcurve.formats.spreadsheet import write_csv
from reachcurve.schemas.contributions import ContributionsAnswer
from reachcurve.schemas.forecasts import CampaignForecast, ForecastAnswer, ForecastBatch
from reachcurve.schemas.plans import (
    AllocationAnswer,
    EvaluationAnswer,
    FrontierAnswer,
    OverlapAnswer,
    ResponsesAnswer,
    SeedsAnswer,
)
from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch

Answer = (
    InfluenceAnswer
    | InfluenceBatch
    | ForecastAnswer
    | ForecastBatch
    | SeedsAnswer
    | EvaluationAnswer
    | FrontierAnswer
    | OverlapAnswer
    | AllocationAnswer
    | ResponsesAnswer
    | ContributionsAnswer
)

_STANDING = "window observed expected percentile status"
_REACH = "influence lower upper cost"
_CERTIFIED = f"{_REACH} upper_bound share_of_best"


def answer_csv(answer: Answer) -> Iterator[bytes]:
    return write_csv(*answer_table(answer))


def answer_table(answer: Answer) -> Rows:
    """Every row names its unit and version."""
    sheet = _schedule(answer) if isinstance(answer, AllocationAnswer) and answer.schedule else sheet_of(answer)
    origin = {"time_unit": answer.time_unit, "model_version": answer.model_version or None}  # none with no server
    measure = {"measure": "value"} if answer.measure == "value" else {}
    return replace(sheet, totals={**sheet.totals, **origin, **measure}).flat()


def sheet_of(answer: Answer, priced: bool = False) -> Sheet:
    """Unless sources are `priced`, each costs 1, which a terminal does not show."""
    cost = Column("cost", "cost" if priced else None, figures.exact, place=1)
    match answer:
        case InfluenceAnswer() | InfluenceBatch():
            return _curves(answer)
        case ForecastAnswer() | ForecastBatch():
            return _forecasts(answer)
        case FrontierAnswer():
            return _frontier(answer, cost)
        case SeedsAnswer() | EvaluationAnswer():
            return _plan(answer, cost)
        case OverlapAnswer():
            return _overlap(answer)
        case AllocationAnswer():
            return _split(answer)
        case ResponsesAnswer():
            return _responses(answer)
        case ContributionsAnswer():
            return contributions_sheet(answer)


def _rows(**columns: Sequence[Any] | None) -> list[Row]:
    given = {name: cells for name, cells in columns.items() if cells is not None}
    return [dict(zip(given, cells, strict=True)) for cells in zip(*given.values(), strict=True)]


def _curves(answer: InfluenceAnswer | InfluenceBatch) -> Sheet:
    columns = [*untitled("set sources"), Column("t", answer.time_unit, figures.time)]
    columns += [Column("influence", answer.measure), *interval()]
    if answer.baseline is not None:
        columns += [Column("baseline", "baseline"), *untitled("baseline_lower baseline_upper")]
    shared = {name: getattr(answer, name) for name in ("t", "baseline", "baseline_lower", "baseline_upper")}
    parts = (
        Part(
            _rows(influence=curve.influence, lower=curve.lower, upper=curve.upper, **shared),
            {"set": number, "sources": curve.sources},
            curve.warnings,
        )
        for number, curve in enumerate(answer.results if isinstance(answer, InfluenceBatch) else [answer], 1)
    )
    return Sheet(columns, parts)


def _forecasts(answer: ForecastAnswer | ForecastBatch) -> Sheet:
    """A column for each quantile. The target and the standing have columns only where there are any."""
    results = answer.results if isinstance(answer, ForecastBatch) else [answer]
    quantiles = [Column(f"q{level}", f"{100 * level:g}%", figures.outcome) for level in answer.quantiles]
    columns = [*untitled("cascade id sources"), Column("t", answer.time_unit, figures.time)]
    columns += [Column("expected", "expected"), *quantiles]
    if answer.target is not None:
        columns += [Column("target"), Column("chance", f"chance of {figures.exact(answer.target)}", figures.chance)]
    if any(result.so_far for result in results):
        columns += [Column(f"so_far_{name}") for name in _STANDING.split()]

    def part(number: int, result: CampaignForecast) -> Part:
        outcomes = {column.name: cells for column, cells in zip(quantiles, result.outcomes, strict=True)}
        common = {"cascade": number, "id": result.id and [result.id], "sources": result.sources}
        so_far = prefixed("so_far", result.so_far, _STANDING) if result.so_far else {}
        rows = _rows(t=answer.t, expected=result.expected, chance=result.chance, **outcomes)
        return Part(rows, {**common, **so_far, "target": answer.target}, result.warnings)

    return Sheet(columns, (part(number, result) for number, result in enumerate(results, 1)))


def _frontier(frontier: FrontierAnswer, cost: Column) -> Sheet:
    columns = [
        Column(frontier.by, frontier.by, figures.exact),
        ids("sources", "sources", place=3),
        Column("influence", frontier.measure),
        *interval(),
        cost,
        Column("upper_bound"),
        Column("share_of_best", "of the best, at least", figures.guaranteed, place=2),
        Column("optimal"),
    ]
    rows = [vars(point) | {frontier.by: point.limit} for point in frontier.points]
    return Sheet(columns, [Part(rows, {}, frontier.warnings)], {"t": frontier.t})


def _plan(plan: SeedsAnswer | EvaluationAnswer, cost: Column) -> Sheet:
    columns = [
        Column("rank"),
        ids("source", "source", place=-2),
        Column("running_total", "total"),
        Column("gain", "adds", place=-1),
        Column("alone", "alone"),
        Column("loss_if_dropped"),
        cost,
        Column("cascades", "cascades seen", figures.number),
        Column("included"),
    ]
    if any(seed.amount for seed in plan.seeds):
        columns.append(Column("amount", "amount", figures.amount))
    if any(seed.delay for seed in plan.seeds):
        columns.append(Column("delay", "delay", lambda delay: figures.duration(delay, plan.time_unit)))
    so_far = accumulate(seed.gain for seed in plan.seeds)
    rows = [
        vars(seed) | {"rank": rank, "source": [seed.source], "running_total": total}
        for rank, (seed, total) in enumerate(zip(plan.seeds, so_far, strict=True), 1)
    ]
    parts = [Part(rows, {}, plan.warnings)]
    if isinstance(plan, EvaluationAnswer):
        return Sheet(columns, parts, _totals("plan", plan, "time_to_target") | _outcome(plan))
    totals = _totals("plan", plan, "cost_lower_bound optimal stop_reason") | _outcome(plan)
    if plan.trials:
        columns.append(
            Column("trial", "" if plan.trials.sources else None, lambda trial: "trial" * trial, True, place=2)
        )
        totals |= prefixed("trials", plan.trials, "rounds reach_forgone cost_without")
    if plan.explanations:  # a source that is not in the plan gets a row with no rank and no gain
        columns += untitled("reason loss_if_included loss_if_excluded message")
        said = {each.source: vars(each) | {"source": [each.source]} for each in plan.explanations}
        rows[:] = [said.pop(seed.source, {}) | row for seed, row in zip(plan.seeds, rows, strict=True)]
        parts += [Part([row | {"gain": None}], {}, ()) for row in said.values()]
    return Sheet(columns, parts, totals)


def _overlap(answer: OverlapAnswer) -> Sheet:
    columns = [
        ids("source", "source"),
        Column("shared", "shared"),
        Column("share", "of this audience", figures.chance),
        Column("own_share", "of its own", figures.chance),
        Column("cascades", "cascades seen", figures.number),
    ]
    rows = [vars(each) | {"source": [each.source]} for each in answer.sources]
    totals = {"t": answer.t} | prefixed("asked", answer, "source influence lower upper learned")
    return Sheet(columns, [Part(rows, {}, answer.warnings)], totals)


def _split(split: AllocationAnswer) -> Sheet:
    """A source that only the own split has gets a row too."""
    others = {"usual": split.usual} | ({"own": split.own} if split.own else {})
    is_money = all(math.isclose(share.cost, share.amount) for share in split.shares)
    columns = [
        ids("source", "source"),
        Column("amount", "amount", figures.amount, adds_up=is_money),
        Column("cost", None if is_money else "cost", adds_up=True),
        Column("at_limit", "", "at its {}".format, is_text=True, place=2),
        *(Column(name, "tried", figures.amount, place=1) for name in ("least_tried", "most_tried")),
        Column("marginal", "1 more adds", place=1),
        *(Column(f"{kind}_amount", f"{kind} split", figures.amount, adds_up=is_money) for kind in others),
    ]
    shares = {share.source: vars(share) | {"marginal": split.marginal[share.source]} for share in split.shares}
    for source in split.own.amounts if split.own else ():
        shares.setdefault(source, {"amount": 0, "cost": 0})
    rows = [
        share
        | {"source": [source]}
        | {f"{kind}_amount": other.amounts.get(source, 0) for kind, other in others.items()}
        for source, share in shares.items()
    ]
    totals = _totals("split", split, "cost_lower_bound optimal")
    for kind, other in others.items():
        totals |= prefixed(kind, other, _REACH)
    totals |= _outcome(split)
    for kind, other in others.items():
        totals |= prefixed(kind, other, "gain gain_lower gain_upper")
    return Sheet(columns, [Part(rows, {}, split.warnings)], totals)


def _schedule(split: AllocationAnswer) -> Sheet:
    """A row for each period, region and source."""
    prices = {share.source: share.cost / (share.amount or 1) for share in split.shares}
    rows = [
        vars(period) | {"source": [source], "amount": period.amounts[source], "cost": period.amounts[source] * price}
        for period in split.schedule or ()
        for source, price in prices.items()
    ]
    columns = untitled("start end region source amount cost")
    return Sheet(columns, [Part(rows, {}, split.warnings)], _split(split).totals)


def _responses(answer: ResponsesAnswer) -> Sheet:
    columns = [Column("source"), Column("amount", "amount", figures.amount), Column("influence", answer.measure)]
    parts: list[Part] = []
    for curve in answer.curves:
        tried = [curve.least_tried <= amount <= curve.most_tried for amount in curve.amounts]
        rows = _rows(amount=curve.amounts, influence=curve.influence, lower=curve.lower, upper=curve.upper, tried=tried)
        parts.append(Part(rows, {"source": [curve.source]}, (*(() if parts else answer.warnings), *curve.warnings)))
    return Sheet([*columns, *interval(), Column("tried")], parts or [Part([], {}, answer.warnings)], {"t": answer.t})


def _totals(prefix: str, answer: SeedsAnswer | EvaluationAnswer | AllocationAnswer, own: str) -> dict[str, Any]:
    baseline = "" if answer.baseline is None else "baseline"
    return {"t": answer.t} | prefixed(prefix, answer, f"{_CERTIFIED} {own} {baseline}")


def _outcome(answer: SeedsAnswer | EvaluationAnswer | AllocationAnswer) -> dict[str, float]:
    return {f"outcome_{name}": value for name, value in vars(answer.outcome).items()} if answer.outcome else {}
