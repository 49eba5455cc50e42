"""Forecasts of single campaigns, and the track record."""

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.views import of_version, show_rows
from reachcurve.figures import about, counted, duration, outcome, ratio
from reachcurve.formats.answers import sheet_of
from reachcurve.formats.track_record import COLUMNS, record_rows
from reachcurve.notices import quote, quote_some
from reachcurve.schemas.forecasts import ForecastAnswer, ForecastBatch
from reachcurve.schemas.training import AccuracyOut, BacktestOut
from reachcurve.track_record.results import LeftOut, Rival, Score

_MISSES = 3
_TOTALS = "These are totals of one campaign, with any baseline. A column such as 5% is a quantile of its outcome."
_STATUS = {"ahead": "Ahead", "on_track": "On track", "behind": "Behind"}
_STANDING = {
    "better": "The model did better than the best simple rule.",
    "alike": "Chance could explain the gap between the model and the best simple rule.",
    "worse": "The model did worse than the best simple rule.",
}


def show_forecasts(answer: ForecastAnswer | ForecastBatch) -> None:
    sheet, results = sheet_of(answer), answer.results if isinstance(answer, ForecastBatch) else [answer]
    for number, (forecast, part) in enumerate(zip(results, sheet.parts, strict=True)):
        if number:
            say()
        sources = quote_some(forecast.sources, 10) or "no source"
        name = sources if forecast.id is None else f"{quote(forecast.id)}, with {sources}"
        say(f"Forecast of {answer.measure} for {name}{of_version(answer)}", "bold")
        if (so_far := forecast.so_far) is not None:
            came = f"{outcome(so_far.observed)} after {duration(so_far.window, answer.time_unit)}"
            say(f"{_STATUS[so_far.status]}: {came}, where {about(so_far.expected)} was expected before launch.")
        show_rows(sheet.columns, part.rows)
        say(_TOTALS, "dim")
        warn(forecast.warnings)


def show_record(record: BacktestOut | AccuracyOut) -> None:
    if isinstance(record, BacktestOut):
        say(f"Backtest of {record.measure} in data set {quote(record.dataset)}", "bold")
        show_rows(COLUMNS["scores"], record_rows(record, "scores")[1:])
        say()
    else:
        say(f"Version {record.model_version} against the {record.measure} of cascades stored since", "bold")
    if record.score is not None:
        _show_score(record.score, record.correction if isinstance(record, BacktestOut) else None)
    if misses := record_rows(record, "misses")[:_MISSES]:
        say()
        say("The largest misses:")
        show_rows(COLUMNS["misses"], misses)
    _show_left_out(record.left_out)
    warn(record.warnings)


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
        if picks.later_reach is not None and picks.top_means_reach is not None:
            rival = f"as many sources with the best past means {about(picks.top_means_reach)}"
            say(f"Going by their later cascades, a plan's picks reached {about(picks.later_reach)}, and {rival}.")


def _show_left_out(left_out: LeftOut) -> None:
    if reasons := [f"{count:,} {reason.replace('_', ' ')}" for reason, count in vars(left_out).items() if count]:
        say(f"Not scored: {', '.join(reasons)}.")
