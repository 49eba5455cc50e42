"""Answers in words and tables."""

import math
from collections.abc import Sequence
from itertools import accumulate

from reachcurve.cli.terminal import say, table, warn
from reachcurve.model.report import HeldOut
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.cascades import UploadResult
from reachcurve.schemas.files import Preview, TableFound
from reachcurve.schemas.plans import SeedsAnswer
from reachcurve.schemas.queries import InfluenceAnswer
from reachcurve.schemas.training import ModelOut

_BAR = 24
_FIRST_EVENTS = 5
_INTERVAL = "The interval is for the expected number; one campaign's outcome varies more."
_STOPS = {
    "no_gain": "No other source adds as much as a thousandth.",
    "no_candidates": "No candidate is left.",
    "target": "The target is met.",
}
_OVERLAP = {
    "ids": "learned from who responded",
    "combinations": "learned from cascades that combine sources",
    "population": "follows from the population",
}


def show_upload(result: UploadResult) -> None:
    dry = isinstance(result, Preview)
    done = f"{'Would store' if dry else 'Stored'} {counted(result.accepted, 'cascade')}"
    if result.replaced:
        done += f" ({result.replaced:,} in place of older ones)"
    if result.duplicates:
        done += f", and {'skip' if dry else 'skipped'} {result.duplicates:,} already there"
    holds = f"{'would hold' if dry else 'holds'} {result.total:,}, in {result.time_unit}"
    say(f"{done}. Data set {quote(result.dataset)} {holds}.")
    warn(result.warnings)


def show_preview(preview: Preview) -> None:
    latest = (
        "" if preview.latest_event is None else f"; the latest after {_time(preview.latest_event, preview.time_unit)}"
    )
    say(f"Read as {preview.format}: {contents(preview.cascades, preview.sources, preview.events)}{latest}.", "bold")
    show_layout(preview.table)
    say()
    rows = [
        (
            cascade.id or "",
            _some(cascade.sources[:_FIRST_EVENTS], cascade.n_sources, " | "),
            "" if cascade.window is None else f"{cascade.window:,.6g}",
            f"{cascade.n_events:,}",
            _some([f"{time:.4g}" for time in cascade.events[:_FIRST_EVENTS]], cascade.n_events, ", "),
        )
        for cascade in preview.first_cascades
    ]
    table(("cascade", "sources", "window", "events", f"after ({preview.time_unit})"), rows, left=(0, 1, 4))
    say()
    show_upload(preview)
    say("This was a dry run: nothing was stored.")


def show_layout(layout: TableFound | None) -> None:
    if layout is not None:
        roles = ", ".join(f"{role} = {quote(name)}" for role, name in layout.columns.items())
        say(f"Columns{f' on sheet {quote(layout.sheet)}' if layout.sheet else ''}: {roles}.")
        if layout.other_columns:
            say(f"Not used: {quote_some(layout.other_columns, 10)}.")


def show_model(model: ModelOut) -> None:
    say(f"Version {model.version} of {quote(model.dataset)}, {'' if model.promoted else 'not '}promoted", "bold")
    parts = ", ".join(f"{part.name} {part.share:.0%}" for part in model.fitted.candidates if part.share)
    facts = {
        "trained": f"{model.created_at:%Y-%m-%d %H:%M} UTC",
        "data": contents(model.data.cascades, model.data.sources, model.data.events),
        "horizon": _time(model.horizon, model.time_unit),
        "method": f"{model.method} ({parts})",
        "overlap": _OVERLAP.get(model.fitted.overlap_from, model.fitted.overlap_from),
        "held out": accuracy(model.held_out),
    }
    table(("", ""), facts.items(), left=(0, 1))
    warn(model.warnings)


def show_models(models: Sequence[ModelOut]) -> None:
    if not models:
        say("There is no model yet; `reachcurve train` makes one.")
        return
    rows = [
        (
            f"{model.version}{' *' if model.promoted else ''}",
            f"{model.created_at:%Y-%m-%d %H:%M}",
            model.method,
            f"{model.data.cascades:,}",
            _time(model.horizon, model.time_unit),
            _about(model.held_out.error) if model.held_out else "",
            str(len(model.warnings) or ""),
        )
        for model in models
    ]
    table(("version", "trained (UTC)", "method", "cascades", "horizon", "error", "warnings"), rows, left=(0, 1, 2))
    say("* answers queries. The error is on held-out cascades, in responses.", "dim")
    if len({(model.held_out.split_id, model.horizon) for model in models if model.held_out}) > 1:
        say("These versions differ in their held-out cascades or horizons, so not all errors compare.", "dim")


def show_curve(curve: InfluenceAnswer) -> None:
    say(f"Expected responses to {quote_some(curve.sources, 10)} (model version {curve.model_version})", "bold")
    most = max(curve.influence) or 1
    rows = [
        (f"{t:,.6g}", _about(value), _between(lower, upper), "#" * round(_BAR * value / most))
        for t, value, lower, upper in zip(curve.t, curve.influence, curve.lower, curve.upper, strict=True)
    ]
    table((curve.time_unit, "responses", "90% interval", ""), rows, left=(3,))
    say(_INTERVAL, "dim")
    warn(curve.warnings)


def show_plan(plan: SeedsAnswer, *, priced: bool) -> None:
    version = f" (model version {plan.model_version})" if plan.model_version else ""
    say(f"Plan for a deadline of {_time(plan.t, plan.time_unit)}{version}", "bold")
    rows = [
        (
            seed.source,
            *map(_about, (seed.gain, total, seed.alone)),
            f"{seed.cascades:,}",
            *([_price(seed.cost)] if priced else []),
        )
        for seed, total in zip(plan.seeds, accumulate(seed.gain for seed in plan.seeds), strict=True)
    ]
    if rows:
        table(("source", "adds", "total", "alone", "cascades seen", *(["cost"] if priced else [])), rows)
    say()
    say(f"Expected responses: {_about(plan.influence)} (90% interval {_between(plan.lower, plan.upper)}).", "bold")
    if priced:
        left = "" if plan.budget_left is None else f", which leaves {_price(plan.budget_left)} of the budget"
        say(f"Cost: {_price(plan.cost)}{left}.")
    verdict = (_STOPS.get(plan.stop_reason), _certificate(plan, priced))
    say("The target is not met." if misses_target(plan) else " ".join(filter(None, verdict)))
    say(_INTERVAL, "dim")
    warn(plan.warnings)


def misses_target(plan: SeedsAnswer) -> bool:
    return any(warning.code in ("target_unreachable", "target_not_met") for warning in plan.warnings)


def contents(cascades: int, sources: int, events: float) -> str:
    return f"{counted(cascades, 'cascade')}, {counted(sources, 'source')}, {counted(events, 'event')}"


def counted(count: float, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


def accuracy(held_out: HeldOut | None) -> str:
    if held_out is None:
        return "too few cascades to check the model on"
    return (
        f"off by {_about(held_out.error)} responses on average, over {counted(held_out.cascades, 'cascade')}; "
        f"adding up each source's mean is off by {_about(held_out.baseline_error)}"
    )


def _certificate(plan: SeedsAnswer, priced: bool) -> str:
    if plan.cost_lower_bound is not None:
        if plan.optimal:
            return f"Under this model no plan meets it {'for less' if priced else 'with fewer sources'}."
        least = _price(plan.cost_lower_bound)
        return "Under this model no plan meets it " + (
            f"for under {least}." if priced else f"with under {least} sources."
        )
    if plan.optimal:
        return "Under this model no allowed plan does better."
    share = math.floor(1000 * (plan.share_of_best or 0)) / 1000  # a guarantee is rounded down
    return f"Under this model that is at least {share:.1%} of what the best allowed plan gets."


def _about(value: float) -> str:
    return f"{value:,.0f}" if value >= 999.95 else f"{value:.1f}" if value >= 1 else f"{value:.2g}"


def _between(lower: float, upper: float) -> str:
    return f"{_about(lower)} to {_about(upper)}"


def _price(value: float | None) -> str:
    return "unknown" if value is None else f"{value:,.12g}"


def _time(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 1e5 else f"{value:,.6g} {unit.removesuffix('s') if value == 1 else unit}"


def _some(shown: Sequence[str], count: int, separator: str) -> str:
    return separator.join([*shown, *(["..."] if count > len(shown) else [])])
