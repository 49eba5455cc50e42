"""`reachcurve backtest`, and `reachcurve models accuracy`."""

from typing import Annotated

import typer

from reachcurve.cli import terminal
from reachcurve.cli.flags import Flags, Form, Training, VersionArgument, listed, report
from reachcurve.cli.models import Wait, follow
from reachcurve.cli.terminal import say
from reachcurve.cli.views.forecasts import show_record
from reachcurve.client import Client
from reachcurve.formats.track_record import Record, RecordTable, record_csv
from reachcurve.schemas.training import Scoring

WhichTable = Annotated[RecordTable | None, typer.Option(help="Which table --csv prints.", show_default="scores")]
Scored = Annotated[Scoring, Flags()]


def backtest(
    *,
    cuts: Annotated[
        list[str] | None, typer.Option(metavar="N|DATES", help="How many, or dates between commas.", show_default="5")
    ] = None,
    scoring: Scored,
    wait: Wait = True,
    latest: Annotated[bool, typer.Option("--latest", help="Show the newest result, and start nothing.")] = False,
    job: Annotated[str | None, typer.Option(metavar="ID", help="Show this job's result, and start nothing.")] = None,
    form: Form,
    table: WhichTable = None,
    training: Training,
    client: Client,
) -> None:
    """Replay history: train up to a date, forecast what came next, and move on. It makes no version."""
    _check_table(form, table)
    asked = {"cuts": _cuts(cuts)} | scoring.model_dump(exclude_unset=True) | training.model_dump(exclude_unset=True)
    if (latest or job is not None) and any(value is not None for value in asked.values()):
        raise typer.BadParameter("--latest and --job show an earlier result, so they take no settings")
    if form.as_csv and not wait:
        raise typer.BadParameter("--no-wait has no result to print as --csv")
    if not latest and job is None:
        started = client.backtest(**asked)
        if not wait:
            advice = f"Once it is done, `reachcurve backtest --job {started.id}` shows the result."
            report(started, form.as_json, lambda job: say(f"Started job {job.id}. {advice}"))
            return
        job = follow(client, started).id
    _print(client.backtest_result(job), form, table)


def accuracy(
    version: VersionArgument = None,
    *,
    scoring: Scored,
    form: Form,
    table: WhichTable = None,
    client: Client,
) -> None:
    """A version's forecasts against the cascades that have been stored since it was trained."""
    _check_table(form, table)
    _print(client.accuracy(version, **dict(scoring)), form, table)


def _cuts(given: list[str] | None) -> int | list[str] | None:
    items = listed(given)
    return int(items[0]) if items and len(items) == 1 and items[0].isdecimal() else items


def _check_table(form: Form, table: RecordTable | None) -> None:
    if table is not None and not form.as_csv:
        raise typer.BadParameter("--table picks a table for --csv; give that too")


def _print(record: Record, form: Form, table: RecordTable | None) -> None:

    if form.as_csv:
        terminal.print_csv(record_csv(record, table or "scores"))
    else:
        report(record, form.as_json, show_record)
