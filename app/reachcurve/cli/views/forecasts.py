"""Forecasts of single campaigns, and the track record."""

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.views.figures import about, counted, duration, of_version, outcome, price, ratio, some
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.forecasts import AtLevels, CampaignForecast, ForecastAnswer, ForecastBatch
from reachcurve.schemas.track_record import AccuracyOut, BacktestOut
from reachcurve.track_record.results import LeftOut, Rival, Score

_MISSES = 3
_STATUS = {"ahead": "Ahead", "on_track": "On track", "behind": "Behind"}
_STANDING = {
    "better": "The model did better than the best simple rule.",
    "alike": "Chance could explain the gap between the model and the best simple rule.",
    "worse": "The model did worse than the best simple rule.",
}


def show_forecasts(answer: ForecastAnswer | ForecastBatch) -> None:
    for number, result in enumerate(answer.results if isinstance(answer, ForecastBatch) else [answer]):
        if number:
            say()
        _show_forecast(answer, result)


def _show_forecast(asked: AtLevels, forecast: CampaignForecast) -> None:
    sources = quote_some(forecast.sources, 10) or "no source"
    name = sources if forecast.id is None else f"{quote(forecast.id)}, with {sources}"
    say(f"Forecast of {asked.measure} for {name}{of_version(asked)}", "bold")
    if (so_far := forecast.so_far) is not None:
        came = f"{outcome(so_far.observed)} after {duration(so_far.window, asked.time_unit)}"
        say(f"{_STATUS[so_far.status]}: {came}, where {about(so_far.expected)} was expected before launch.")
    header = [asked.time_unit, "expected", *(f"{100 * level:g}%" for level in asked.quantiles)]
    columns = [[f"{t:,.6g}" for t in asked.t], [about(value) for value in forecast.expected]]
    columns += [[outcome(value) for value in values] for values in forecast.outcomes]
    if forecast.chance is not None:
        header.append(f"chance of {price(asked.target)}")
        columns.append([_chance(chance) for chance in forecast.chance])
    table(header, zip(*columns, strict=True), left=())
    say("These are totals of one campaign, with any baseline. A column such as 5% is a quantile of its outcome.", "dim")
    warn(forecast.warnings)


def _chance(chance: float) -> str:
    """Rounding must not make a thing look certain."""
    return "<1%" if 0 < chance < 0.01 else ">99%" if 0.99 < chance < 1 else f"{chance:.0%}"


def show_record(record: BacktestOut | AccuracyOut) -> None:
    if isinstance(record, BacktestOut):
        say(f"Backtest of {record.measure} in data set {quote(record.dataset)}", "bold")
        rows = [(cut.date[:10], f"{cut.trained_on:,}", *_totals(cut.score), cut.skipped or "") for cut in record.cuts]
        table(("cut", "trained on", "scored", "predicted", "observed", "deviance", ""), rows, left=(0, 6))
        say()
    else:
        say(f"Version {record.model_version} against the {record.measure} of cascades stored since", "bold")
    if record.score is not None:
        _show_score(record.score, record.correction if isinstance(record, BacktestOut) else None)
    _show_left_out(record.left_out)
    warn(record.warnings)


def _totals(score: Score | None) -> list[str]:
    if score is None:
        return ["0", "", "", ""]
    return [f"{score.cascades:,}", about(score.predicted), about(score.observed), about(score.deviance)]


def _show_score(score: Score, correction: float | None) -> None:
    entrants: dict[str, Score | Rival] = {"this model": score}
    entrants |= {rival.name.replace("_", " "): rival for rival in score.rivals}
    rows = [
        (name, about(each.deviance), about(each.absolute_error), ratio(each.predicted_over_observed))
        for name, each in entrants.items()
    ]
    table((f"over {counted(score.cascades, 'cascade')}", "deviance", "off by", "predicted/observed"), rows)
    say()
    if score.standing is not None:
        say(_STANDING[score.standing])
    if score.ranges:
        levels = ", ".join(f"{each.level:.0%}" for each in score.ranges)
        say(f"The ranges for {levels} of outcomes held {', '.join(f'{each.held:.0%}' for each in score.ranges)}.")
    if (picks := score.picks) is not None:
        advice = "" if correction is None else f" Multiply today's promise for such sources by {ratio(correction)}."
        say(f"The best-ranked sources promised {about(picks.promised)} and delivered {about(picks.delivered)}.{advice}")
    misses = [
        (miss.cascade, some(miss.sources, miss.source_count, " | "), about(miss.expected), outcome(miss.observed))
        for miss in score.misses[:_MISSES]
    ]
    if misses:
        say()
        table(("largest misses", "sources", "expected", "observed"), misses, left=(0, 1))


def _show_left_out(left_out: LeftOut) -> None:
    if reasons := [f"{count:,} {reason.replace('_', ' ')}" for reason, count in vars(left_out).items() if count]:
        say(f"Not scored: {', '.join(reasons)}.")
