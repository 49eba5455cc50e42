"""`reachcurve train`, and `reachcurve models` and `reachcurve jobs` with their commands."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from reachcurve.cli.flags import AsJson, Limit, Server, Training, VersionArgument, Yes, report
from reachcurve.errors import ReachcurveError

if TYPE_CHECKING:
    from reachcurve.client import Client
    from reachcurve.schemas.training import JobOut

JobId = Annotated[str, typer.Argument(metavar="JOB", help="The job's id.")]
Wait = Annotated[bool, typer.Option(help="Follow the job to its end. Ctrl-C then cancels it.")]


def train(
    *,
    training: Training,
    promote: Annotated[bool, typer.Option(help="Answer queries with the new version as soon as it is ready.")] = True,
    wait: Wait = True,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Learn a new model version from the cascades on the server."""
    from reachcurve.cli.terminal import say

    with server.connected() as client:
        job = client.train(promote=promote, **training.settings())
        if wait:
            _show_result(client, follow(client, job), as_json)
        else:
            advice = "`reachcurve models list` shows the new version once it is ready."
            report(job, as_json, lambda job: say(f"Started job {job.id}. {advice}"))


def _show_result(client: "Client", job: "JobOut", as_json: bool) -> None:
    from reachcurve.cli.terminal import say
    from reachcurve.cli.views.forecasts import show_record
    from reachcurve.cli.views.models import show_model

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


def follow(client: "Client", job: "JobOut") -> "JobOut":
    from reachcurve.cli import terminal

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


def list_models(*, as_json: AsJson = False, server: Server) -> None:
    """Every version, the newest first."""
    from reachcurve.cli import terminal
    from reachcurve.cli.views.models import show_models

    with server.connected() as client:
        models = client.models()
    if as_json:
        terminal.print_json({"models": [model.model_dump(mode="json") for model in models]})
    else:
        show_models(models)


def show(version: VersionArgument = None, *, as_json: AsJson = False, server: Server) -> None:
    """A version's verdict, what it learned, how well it does on held-out cascades, and its warnings."""
    from reachcurve.cli.views.models import show_model

    with server.connected() as client:
        report(client.model(version), as_json, show_model)


def promote(version: Annotated[int, typer.Argument(min=1)], *, as_json: AsJson = False, server: Server) -> None:
    """Answer queries with this version. To roll back, promote an earlier one."""
    from reachcurve.cli.views.models import show_model

    with server.connected() as client:
        report(client.promote(version), as_json, show_model)


def delete(version: Annotated[int, typer.Argument(min=1)], *, yes: Yes = False, server: Server) -> None:
    """Delete a version for good. The promoted one cannot be deleted."""
    from reachcurve.cli.terminal import confirm, say

    with server.connected() as client:
        if not yes:
            confirm(f"Delete version {client.model(version).version} for good?")
        client.delete_model(version)
    say(f"Deleted version {version}.")


def list_jobs(
    *,
    kind: Annotated[Literal["training", "backtest"], typer.Option(help="Which jobs to list.")] = "training",
    state: Annotated[
        Literal["queued", "running", "succeeded", "failed", "cancelled"] | None, typer.Option(show_default="any")
    ] = None,
    limit: Limit = None,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """The data set's jobs, the newest first."""
    from reachcurve.cli import terminal
    from reachcurve.cli.views.models import show_jobs

    with server.connected() as client:
        jobs = list(islice(client.jobs(kind=kind, state=state), limit))
    if as_json:
        terminal.print_json({"jobs": [job.model_dump(mode="json") for job in jobs]})
    else:
        show_jobs(jobs)


def show_job(job: JobId, *, as_json: AsJson = False, server: Server) -> None:
    """One job as it is now."""
    from reachcurve.cli.views.models import show_jobs

    with server.connected() as client:
        report(client.job(job), as_json, lambda found: show_jobs([found]))


def wait_for_job(job: JobId, *, as_json: AsJson = False, server: Server) -> None:
    """Follow a job to its end, and show what it made. After Ctrl-C the job goes on."""
    from reachcurve.cli import terminal

    with server.connected() as client:
        with terminal.progress_bar("Waiting") as on_progress:
            done = client.wait(job, on_progress=on_progress)
        _show_result(client, done, as_json)


def cancel_job(job: JobId, *, as_json: AsJson = False, server: Server) -> None:
    """Stop a job that is queued or running. It makes no version."""
    from reachcurve.cli.views.models import show_jobs

    with server.connected() as client:
        report(client.cancel(job), as_json, lambda found: show_jobs([found]))
