"""Versions, their reports, and jobs."""

from collections.abc import Iterable, Sequence

from reachcurve.cli.terminal import say, table, warn
from reachcurve.figures import about, amount, between, contents, counted, dates, duration, outcome, ratio, some
from reachcurve.model.report import (
    AttributeEffect,
    Check,
    ContextEffect,
    Drift,
    Fitted,
    HeldOut,
    RegionEffect,
    Report,
    TimelineFit,
    UnusualCascade,
)
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.training import JobOut, ModelOut
from reachcurve.time_units import SECONDS

_MOST_SOURCES = 20
_OVERLAP = {
    "ids": "learned from who responded",
    "combinations": "learned from cascades that combine sources",
    "population": "follows from the population",
}
_ODD = {"large": "far more", "small": "far less", "amounts": "an amount is far from all others; check its unit"}
_VERDICTS = {
    "good": "good",
    "weak": "weak, so take it as a rough guide",
    "unusable": "unusable, so do not plan with it; the warnings say what to mend",
}


def show_model(model: ModelOut) -> None:
    say(f"Version {model.version} of {quote(model.dataset)}, {'' if model.promoted else 'not '}promoted", "bold")
    fitted, unit = model.fitted, model.time_unit
    parts = ", ".join(f"{part.name} {part.share:.0%}" for part in fitted.candidates if part.share)
    controls = f"; {counted(model.data.controls, 'control')}" if model.data.controls else ""
    facts = {
        "verdict": _VERDICTS[model.verdict],
        "trained": f"{model.created_at:%Y-%m-%d %H:%M} UTC",
        "data": contents(model.data.cascades, model.data.sources, model.data.events) + controls,
        "measure": model.measure,
        "horizon": duration(model.horizon, unit),
        "method": f"{model.method} ({parts})",
        "overlap": _OVERLAP.get(fitted.overlap_from, fitted.overlap_from),
        "baseline": _baseline(fitted, unit),
        **(_timeline(fitted.timeline, unit) if fitted.timeline else {"no timeline": fitted.no_timeline}),
        "held out": _accuracy(model.held_out, model.measure, fitted),
        "deviance": _deviance(model.held_out, fitted),
        "totals": _totals(fitted, model.held_out),
        "drift": _drift(fitted.drift) if fitted.drift else "",
        "attributes": _attributes(fitted.attributes, model.data.new_sources),
    }
    table(("", ""), [(name, fact) for name, fact in facts.items() if fact], left=(0, 1))
    _show_checks(model.checks)
    _show_unusual(model.unusual_cascades)
    _show_amounts(fitted)
    _show_circumstances(fitted)
    _show_timeline_sources(fitted.timeline)
    if fitted.drift and fitted.drift.periods:
        say()
        rows = [
            (p.start[:10], p.end[:10], f"{p.cascades:,}", ratio(p.level), f"{ratio(p.lower)} to {ratio(p.upper)}")
            for p in fitted.drift.periods
        ]
        table(("from", "to", "cascades", "level", "90% interval"), rows, left=(0, 1))
        say("The level is what those cascades brought, over what the model expects of them today.", "dim")
    warn(model.warnings)


def _timeline(found: TimelineFit, unit: str) -> dict[str, str | None]:
    missing = f"; {found.missing_periods:,} missing" * bool(found.missing_periods)
    swings = {"trend": found.trend, "season": found.season, "day of the week": found.week}
    return {
        "timeline": f"periods of {duration(found.period, unit)}, {dates(found.start, found.end)}{missing}",
        "from sources": f"{found.share_of_sources:.0%} of the outcome",
        "high over low": ", ".join(f"{name} {ratio(swing)}" for name, swing in swings.items() if swing),
    }


def _show_timeline_sources(found: TimelineFit | None) -> None:
    if found is None:
        return
    rows = [
        (
            each.source,
            f"{each.from_data:.0%}",
            f"{each.carry_over:.0%}",
            ", ".join(["follows demand"] * each.follows_demand + ["tested"] * each.tested),
        )
        for each in found.sources[:_MOST_SOURCES]
    ]
    say()
    table(("source", "from the data", "carry-over", ""), rows, left=(0, 3))
    show_test_next(found.test_next)


def show_test_next(source: str) -> None:
    say(f"What is not from the data leans on the other sources. A lift test of {quote(source)} would teach most.")


def _show_amounts(fitted: Fitted) -> None:
    if not fitted.amounts:
        return
    rows = [
        (
            each.source,
            amount(each.usual),
            f"{amount(each.least)} to {amount(each.most)}",
            ratio(each.elasticity),
            f"{ratio(each.elasticity_lower)} to {ratio(each.elasticity_upper)}",
        )
        for each in fitted.amounts[:_MOST_SOURCES]
    ]
    say()
    table(("source", "usual amount", "tried", "elasticity", "90% interval"), rows)
    if len(fitted.amounts) > len(rows):
        say(f"--json has {len(fitted.amounts) - len(rows):,} more.", "dim")


def _show_circumstances(fitted: Fitted) -> None:
    """The strongest first."""
    found: list[tuple[str, ContextEffect | RegionEffect]] = [(_step(each), each) for each in fitted.context]
    found += [(f"region: {each.region}", each) for each in fitted.regions]
    if not found:
        return
    found.sort(key=lambda pair: (pair[1].lower <= 1 <= pair[1].upper, -max(pair[1].ratio, 1 / pair[1].ratio)))
    rows = [(name, ratio(each.ratio), f"{ratio(each.lower)} to {ratio(each.upper)}") for name, each in found]
    say()
    table(("context", "multiplies by", "90% interval"), rows[:_MOST_SOURCES])
    more = f" --json has {len(rows) - _MOST_SOURCES:,} more." * (len(rows) > _MOST_SOURCES)
    say(f"A category or region is held against the usual one. An interval that holds 1 shows no effect.{more}", "dim")


def _step(effect: ContextEffect) -> str:
    if effect.category is not None:
        return f"{effect.name}: {effect.category}"
    if effect.low is None or effect.high is None or (effect.low, effect.high) == (0, 1):
        return effect.name
    return f"{effect.name}: from {about(effect.low)} to {about(effect.high)}"


def show_standing(report: Report) -> None:
    """In short, before a plan that is made with no server."""
    say(f"Held out: {_accuracy(report.held_out, report.measure, report.fitted)}.")
    # A failed check is among the plan's warnings.
    shown = [each.message for each in report.checks if each.name == "beats_simple_rules" and each.outcome != "failed"]
    say(" ".join([f"The model is {_VERDICTS[report.verdict]}.", *shown]))
    if ids := [each.cascade for each in report.unusual_cascades]:
        say(f"It distrusted {'this cascade' if len(ids) == 1 else 'these cascades'}, so check: {quote_some(ids)}.")


def _accuracy(held_out: HeldOut | None, measure: str, fitted: Fitted) -> str:
    if held_out is None:
        return "too few cascades to check the model on"
    if held_out.absolute_error is None or held_out.baseline_absolute_error is None:
        return "the release that trained it did not measure the miss of one campaign"
    miss = f"{about(held_out.absolute_error)} {'in value' if measure == 'value' else 'responses'}"
    one, unit = ("period", "period") if fitted.timeline else ("campaign", "cascade")
    rule = "the last quarter's" if fitted.timeline else "each source's"
    return (
        f"one {one} is missed by {miss} on average, over {counted(held_out.cascades, unit)}; "
        f"{rule} average misses by {about(held_out.baseline_absolute_error)}"
    )


def _show_checks(checks: Sequence[Check]) -> None:
    say()
    if not checks:
        say("It is from an earlier release, which made no checks. Train again to have them made.")
        return
    rows = [(each.name.replace("_", " "), each.outcome, each.message) for each in checks]
    table(("check", "outcome", ""), rows, left=range(3))


def _show_unusual(unusual: Sequence[UnusualCascade]) -> None:
    if not unusual:
        return
    rows = [
        (
            each.cascade,
            some(each.sources[:3], len(each.sources), " | "),
            outcome(each.observed),
            about(each.expected),
            _ODD[each.cause],
        )
        for each in unusual
    ]
    say()
    table(("distrusted cascade", "sources", "came", "expected", ""), rows, left=(0, 1, 4))
    say("They count for less, so that none decides an answer alone. If one is a slip, mend it and train again.", "dim")


def _baseline(fitted: Fitted, unit: str) -> str:
    if (found := fitted.baseline) is None:
        return ""
    interval = between(found.lower, found.upper)
    among = f" among {about(found.size)} people" if found.size else ""
    return f"{about(found.rate)} per {unit.removesuffix('s')}{among} with no campaign (90% interval {interval})"


def _deviance(held_out: HeldOut | None, fitted: Fitted) -> str:
    if held_out is None or held_out.deviance is None or held_out.baseline_deviance is None:
        return ""
    rule = "the last quarter's average" if fitted.timeline else "a shrunk mean for each source"
    rival = f"{rule} has {about(held_out.baseline_deviance)}"
    return f"{about(held_out.deviance)} held out, where {rival}; lower is better"


def _totals(fitted: Fitted, held_out: HeldOut | None) -> str:
    if fitted.predicted_over_observed is None:
        return ""
    later = f", and {ratio(held_out.predicted_over_observed)} held out" if held_out else ""
    return f"predicted over observed is {ratio(fitted.predicted_over_observed)} on its own cascades{later}"


def _drift(drift: Drift) -> str:
    lives = {"a source's reach": drift.half_life_seconds, "the shared level": drift.level_half_life_seconds}
    said = [f"{about(life / SECONDS['days'])} days for {name}" for name, life in lives.items() if life is not None]
    return (
        f"a cascade's weight halves in {', and in '.join(said)}" if said else "old cascades count as much as new ones"
    )


def _attributes(effects: Sequence[AttributeEffect], new_sources: int) -> str:
    if not effects:
        return ""
    mattered = [f"{quote(effect.name)} (by a factor of {about(effect.ratio)})" for effect in effects if effect.mattered]
    new = f"; {counted(new_sources, 'source')} known by attributes alone" if new_sources else ""
    return f"{', '.join(mattered) or 'none'} mattered, of {len(effects):,}{new}"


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
            duration(model.horizon, model.time_unit),
            about(model.held_out.absolute_error)
            if model.held_out and model.held_out.absolute_error is not None
            else "",
            about(model.held_out.deviance) if model.held_out and model.held_out.deviance is not None else "",
            model.measure,
            model.verdict,
            str(len(model.warnings) or ""),
        )
        for model in models
    ]
    header = ("version", "trained (UTC)", "method", "cascades", "horizon", "miss", "deviance", "measure", "verdict")
    table((*header, "warnings"), rows, left=(0, 1, 2, 7, 8))
    say("* answers queries. The miss of one campaign and the deviance are on held-out cascades.", "dim")
    if len({(model.held_out.split_id, model.horizon, model.measure) for model in models if model.held_out}) > 1:
        say("These versions differ in their held-out cascades, horizons or measures, so not all misses compare.", "dim")


def _made_by(job: JobOut) -> str:
    outcome = job.retraining and job.retraining.outcome
    tested = f", retrained: {outcome.replace('_', ' ')}" if outcome else ""
    return f"version {job.model_version}{tested}" if job.model_version else ""


def show_jobs(jobs: Iterable[JobOut]) -> None:
    rows = (
        (
            job.id,
            job.kind,
            f"{job.created_at:%Y-%m-%d %H:%M}",
            f"running, {job.progress:.0%}" if job.state == "running" else job.state,
            job.error or _made_by(job),
        )
        for job in jobs
    )
    table(("job", "kind", "queued (UTC)", "state", "result"), rows, left=range(5))
