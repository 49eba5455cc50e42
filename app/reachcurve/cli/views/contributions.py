"""What the sources brought."""

from collections.abc import Sequence

from reachcurve.cli.terminal import say, table, warn
from reachcurve.cli.views import of_version, show_rows
from reachcurve.cli.views.models import show_test_next
from reachcurve.figures import about, chance, dates, moment, outcome
from reachcurve.formats.claims import FOLLOWS_DEMAND
from reachcurve.formats.contributions import contributions_sheet
from reachcurve.notices import quote
from reachcurve.planning.contributions.results import Parts
from reachcurve.schemas.contributions import ContributionsAnswer

_MOST_ROWS, _MOST_COLUMNS = 30, 8


def show_contributions(answer: ContributionsAnswer) -> None:
    where = "" if answer.region is None else f" in {quote(answer.region)}"
    when = f" {dates(answer.start, answer.end)}" if answer.start and answer.end else ""
    say(f"What each source brought{where}{when}{of_version(answer)}", "bold")
    sheet = contributions_sheet(answer, by_period=False)
    show_rows(sheet.columns, next(iter(sheet.parts)).rows[: min(len(answer.sources), _MOST_ROWS)])
    if (more := len(answer.sources) - _MOST_ROWS) > 0:
        say(f"--csv has {more:,} more.", "dim")
    say()
    parts = {
        "the sources, each alone": sum(each.added for each in answer.sources),
        "shared by several sources": answer.shared,
        "baseline, with no source": answer.baseline,
        f"fitted {answer.measure}": answer.fitted,
    }
    rows = [(name, about(part), chance(part / (answer.fitted or 1))) for name, part in parts.items()]
    table(("", "", ""), [*rows, (f"observed {answer.measure}", outcome(answer.observed), "")])
    say("A source added what would have been lost without it. Its return per unit counts all carry-over.", "dim")
    say(FOLLOWS_DEMAND, "dim")
    if answer.test_next is not None:
        show_test_next(answer.test_next)
    if answer.periods:
        _show_periods(answer.periods, [each.source for each in answer.sources])
    warn(answer.warnings)


def _show_periods(periods: Sequence[Parts], sources: list[str]) -> None:
    named, others, rows = sources[:_MOST_COLUMNS], ["others"] * (len(sources) > _MOST_COLUMNS), []
    for period in periods:
        added = {each.source: each.added for each in period.sources}
        cells = [added.pop(source, 0) for source in named] + [sum(added.values())] * len(others)
        parts = map(about, (period.fitted, period.baseline, period.shared, *cells))
        rows.append((moment(str(period.start)), outcome(period.observed), *parts))
    say()
    table(("from", "observed", "fitted", "baseline", "shared", *named, *others), rows)
