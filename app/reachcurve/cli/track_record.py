"""`reachcurve backtest`, and `reachcurve models accuracy`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from reachcurve.cli.flags import Form, Server, Training, VersionArgument, listed, report
from reachcurve.cli.models import Wait, follow

if TYPE_CHECKING:
    from reachcurve.formats.track_record import Record

Tables = Literal["scores", "forecasts", "misses", "picks"]
WhichTable = Annotated[Tables | None, typer.Option(help="Which table --csv prints.", show_default="scores")]
Top = Annotated[
    float | None, typer.Option(help="The share of sources that count as the best-ranked.", show_default="0.1")
]
ObservedUntil = Annotated[
    str | None, typer.Option(metavar="DATE", help="Where the records end, if windows reach past that.")
]


def backtest(
    *,
    cuts: Annotated[
        list[str] | None, typer.Option(metavar="N|DATES", help="How many, or dates between commas.", show_default="5")
    ] = None,
    top: Top = None,
    observed_until: ObservedUntil = None,
    wait: Wait = True,
    latest: Annotated[bool, typer.Option("--latest", help="Show the newest result, and start nothing.")] = False,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Show this job's result, and start nothing.")] = None,
    form: Form,
    table: WhichTable = None,
    training: Training,
    server: Server,
) -> None:
    """Replay history: train up to a date, forecast what came next, and move on. It makes no version."""
    from reachcurve.cli.terminal import say

    _check_table(form, table)
    asked: dict[str, Any] = {"cuts": _cuts(cuts), "top": top, "observed_until": observed_until}
    if (latest or job is not None) and (training != Training() or any(value is not None for value in asked.values())):
        raise typer.BadParameter("--latest and --job show an earlier result, so they take no settings")
    if form.as_csv and not wait:
        raise typer.BadParameter("--no-wait has no result to print as --csv")
    with server.connected() as client:
        if not latest and job is None:
            started = client.backtest(**asked, **training.settings())
            if not wait:
                advice = f"Once it is done, `reachcurve backtest --job {started.id}` shows the result."
                report(started, form.as_json, lambda job: say(f"Started job {job.id}. {advice}"))
                return
            job = follow(client, started).id
        _print(client.backtest_result(job), form, table)


def accuracy(
    version: VersionArgument = None,
    *,
    top: Top = None,
    observed_until: ObservedUntil = None,
    form: Form,
    table: WhichTable = None,
    server: Server,
) -> None:
    """A version's forecasts against the cascades that have been stored since it was trained."""
    _check_table(form, table)
    with server.connected() as client:
        _print(client.accuracy(version, top=top, observed_until=observed_until), form, table)


def _cuts(given: list[str] | None) -> int | list[str] | None:
    items = listed(given)
    return int(items[0]) if items and len(items) == 1 and items[0].isdecimal() else items


def _check_table(form: Form, table: Tables | None) -> None:
    if table is not None and not form.as_csv:
        raise typer.BadParameter("--table picks a table for --csv; give that too")


def _print(record: "Record", form: Form, table: Tables | None) -> None:
    from reachcurve.cli import terminal
    from reachcurve.cli.views.forecasts import show_record
    from reachcurve.formats.track_record import record_csv

    if form.as_csv:
        terminal.print_csv(record_csv(record, table or "scores"))
    else:
        report(record, form.as_json, show_record)
