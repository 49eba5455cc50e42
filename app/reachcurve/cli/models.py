"""`reachcurve train`, and `reachcurve models` and `reachcurve jobs` with their commands."""

from itertools import islice
from typing import Annotated

import typer

from reachcurve.cli import terminal
from reachcurve.cli.flags import AsJson, Flags, Limit, VersionArgument, Yes, report, report_all
from reachcurve.cli.terminal import confirm, say
from reachcurve.cli.views.forecasts import show_record
from reachcurve.cli.views.models import show_jobs, show_model, show_models
from reachcurve.client import Client
from reachcurve.errors import ReachcurveError
from reachcurve.schemas.training import JobKind, JobOut, JobState, TrainSettings

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
Wait = Annotated[bool, typer.Option(help="Follow the job to its end. Ctrl-C then cancels it.")]


def train(
    *, training: Annotated[TrainSettings, Flags("Training")], wait: Wait = True, as_json: AsJson = False, client: Client
) -> None:
    """Learn a new model version from the cascades on the server."""
    job = client.train(**training.model_dump(exclude_unset=True))
    if wait:
        _show_result(client, follow(client, job), as_json)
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


def follow(client: Client, job: JobOut) -> JobOut:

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


def list_models(*, as_json: AsJson = False, client: Client) -> None:
    """Every version, the newest first."""
    report_all("models", client.models(), as_json, show_models)


def show(version: VersionArgument = None, *, as_json: AsJson = False, client: Client) -> None:
    """A version's verdict, what it learned, how well it does on held-out cascades, and its warnings."""
    report(client.model(version), as_json, show_model)


def promote(version: Annotated[int, typer.Argument(min=1)], *, as_json: AsJson = False, client: Client) -> None:
    """Answer queries with this version. To roll back, promote an earlier one."""
    report(client.promote(version), as_json, show_model)


def delete(version: Annotated[int, typer.Argument(min=1)], *, yes: Yes = False, client: Client) -> None:
    """Delete a version for good. The promoted one cannot be deleted."""
    if not yes:
        confirm(f"Delete version {client.model(version).version} for good?")
    client.delete_model(version)
    say(f"Deleted version {version}.")


def list_jobs(
    *,
    kind: Annotated[JobKind, typer.Option(help="Which jobs to list.")] = "training",
    state: Annotated[JobState | None, typer.Option(show_default="any")] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """The data set's jobs, the newest first."""
    report_all("jobs", islice(client.jobs(kind=kind, state=state), limit), as_json, show_jobs)


def show_job(job: JobId, *, as_json: AsJson = False, client: Client) -> None:
    """One job as it is now."""
    report(client.job(job), as_json, lambda found: show_jobs([found]))


def wait_for_job(job: JobId, *, as_json: AsJson = False, client: Client) -> None:
    """Follow a job to its end, and show what it made. After Ctrl-C the job goes on."""
    with terminal.progress_bar("Waiting") as on_progress:
        done = client.wait(job, on_progress=on_progress)
    _show_result(client, done, as_json)


def cancel_job(job: JobId, *, as_json: AsJson = False, client: Client) -> None:
    """Stop a job that is queued or running. It makes no version."""
    report(client.cancel(job), as_json, lambda found: show_jobs([found]))
