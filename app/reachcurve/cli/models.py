"""`reachcurve train`, and `reachcurve models` with its commands."""

from typing import TYPE_CHECKING, Annotated

import typer

from reachcurve.cli.flags import AsJson, Server, Training, given
from reachcurve.errors import ReachcurveError

if TYPE_CHECKING:
    from reachcurve.client import Client
    from reachcurve.schemas.training import JobOut, ModelOut


def train(
    *,
    training: Training,
    promote: Annotated[bool, typer.Option(help="Answer queries with the new version as soon as it is ready.")] = True,
    wait: Annotated[bool, typer.Option(help="Follow the job to its end. Ctrl-C then cancels it.")] = True,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Learn a new model version from the cascades on the server."""
    from reachcurve.cli import terminal, views

    with server.connected() as client:
        job = client.train(promote=promote, **given(training))
        if wait:
            job = _follow(client, job)
        if as_json:
            terminal.print_json(job.model_dump(mode="json"))
        elif wait:
            views.show_model(client.model(job.model_version))
        else:
            terminal.say(f"Started job {job.id}. `reachcurve models list` shows the new version once it is ready.")


def list_models(*, as_json: AsJson = False, server: Server) -> None:
    """Every version, the newest first."""
    from reachcurve.cli import terminal, views

    with server.connected() as client:
        models = client.models()
    if as_json:
        terminal.print_json({"models": [model.model_dump(mode="json") for model in models]})
    else:
        views.show_models(models)


def show(
    version: Annotated[int | None, typer.Argument(min=1, show_default="the promoted one")] = None,
    *,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """What a version learned from, how well it does on held-out cascades, and its warnings."""
    with server.connected() as client:
        _print(client.model(version), as_json)


def promote(version: Annotated[int, typer.Argument(min=1)], *, as_json: AsJson = False, server: Server) -> None:
    """Answer queries with this version. To roll back, promote an earlier one."""
    with server.connected() as client:
        _print(client.promote(version), as_json)


def _follow(client: "Client", job: "JobOut") -> "JobOut":
    from reachcurve.cli import terminal

    try:
        with terminal.progress_bar("Training") as on_progress:
            return client.wait(job, on_progress=on_progress)
    except KeyboardInterrupt:
        try:
            client.cancel(job)
            terminal.say("Training was cancelled.", stderr=True)
        except ReachcurveError as error:
            terminal.say(f"Job {job.id} was not cancelled: {error}", stderr=True)
        raise


def _print(model: "ModelOut", as_json: bool) -> None:
    from reachcurve.cli import terminal, views

    if as_json:
        terminal.print_json(model.model_dump(mode="json"))
    else:
        views.show_model(model)
