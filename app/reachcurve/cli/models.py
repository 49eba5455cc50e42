"""The commands for a server's jobs, model versions and track record."""

from itertools import islice
from typing import Annotated

import typer

from reachcurve.cli import terminal
from reachcurve.cli.flags import AsJson, Flags, Form, Limit, Training, VersionArgument, Yes, listed, report, report_all
from reachcurve.cli.terminal import confirm, say
from reachcurve.cli.views.forecasts import show_record
from reachcurve.cli.views.models import show_jobs, show_model, show_models
from reachcurve.client import Client
from reachcurve.errors import ReachcurveError
from reachcurve.formats.track_record import Record, RecordTable, record_csv
from reachcurve.schemas.training import JobKind, JobOut, JobState, Scoring, TrainSettings

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
Wait = Annotated[bool, typer.Option(help="Follow the job to its end. Ctrl-C then cancels it.")]


def train(
    *, training: Annotated[TrainSettings, Flags("Training")], wait: Wait = True, as_json: AsJson = False, client: Client
) -> None:
    """Learn a new model version from the cascades on the server."""
    job = client.train(**training.model_dump(exclude_unset=True))
    if wait:
        _show_result(client, _follow(client, job), as_json)
    else:
        advice = "`reachcurve models list` shows the new version once it is ready."
        report(job, as_json, lambda job: say(f"Started job {job.id}. {advice}"))


def _show_result(client: Client, job: JobOut, as_json: bool) -> None:
    if job.kind == "backtest":
        report(job, as_json, lambda job: show_record(client.backtest_result(job)))
        return
    report(job, as_json, lambda job: show_model(client.model(job.model_version)))
    if any(warning.code == "not_promoted" for warning in job.warnings):
        say(
            f"Version {job.model_version} was kept out of use, as it is unusable. "
            f"Version {client.dataset().promoted_version} still answers.",
            "bold",
            stderr=as_json,
        )


def _follow(client: Client, job: JobOut) -> JobOut:
    work = "Training" if job.kind == "training" else "The backtest"
    try:
        with terminal.progress_bar(work) as on_progress:
            return client.wait(job, on_progress=on_progress)
    except KeyboardInterrupt:
        try:
            client.cancel(job)
            terminal.say(f"{work} was cancelled.", stderr=True)
        except ReachcurveError as error:
            terminal.say(f"Job {job.id} was not cancelled: {error}", stderr=True)
        raise


def models_list(*, as_json: AsJson = False, client: Client) -> None:
    """Every version, the newest first."""
    report_all("models", client.models(), as_json, show_models)


def models_show(version: VersionArgument = None, *, as_json: AsJson = False, client: Client) -> None:
    """A version's verdict, what it learned, how well it does on held-out cascades, and its warnings."""
    report(client.model(version), as_json, show_model)


def models_promote(version: Annotated[int, typer.Argument(min=1)], *, as_json: AsJson = False, client: Client) -> None:
    """Answer queries with this version. To roll back, promote an earlier one."""
    report(client.promote(version), as_json, show_model)


def models_delete(version: Annotated[int, typer.Argument(min=1)], *, yes: Yes = False, client: Client) -> None:
    """Delete a version for good. The promoted one cannot be deleted."""
    if not yes:
        confirm(f"Delete version {client.model(version).version} for good?")
    client.delete_model(version)
    say(f"Deleted version {version}.")


def jobs_list(
    *,
    kind: Annotated[JobKind, typer.Option(help="Which jobs to list.")] = "training",
    state: Annotated[JobState | None, typer.Option(show_default="any")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """The data set's jobs, the newest first."""
    report_all("jobs", islice(client.jobs(kind=kind, state=state), limit), as_json, show_jobs)


def jobs_show(
    job: JobId,
    *,
    wait: Annotated[float, typer.Option(metavar="SECONDS", help="For its end, at most 60.")] = 0,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """One job as it is now."""
    report(client.job(job, wait=wait), as_json, lambda found: show_jobs([found]))


def jobs_wait(job: JobId, *, as_json: AsJson = False, client: Client) -> None:
    """Follow a job to its end, and show what it made. After Ctrl-C the job goes on."""
    with terminal.progress_bar("Waiting") as on_progress:
        done = client.wait(job, on_progress=on_progress)
    _show_result(client, done, as_json)


def jobs_cancel(job: JobId, *, as_json: AsJson = False, client: Client) -> None:
    """Stop a job that is queued or running. It makes no version."""
    report(client.cancel(job), as_json, lambda found: show_jobs([found]))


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
        job = _follow(client, started).id
    _print(client.backtest_result(job), form, table)


def models_accuracy(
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
