"""`reachcurve datasets` with its commands, `erase`, `prune` and `health`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Annotated, Literal

import typer

from reachcurve.cli.flags import AsJson, DryRun, Result, Server, Yes, report
from reachcurve.notices import quote
from reachcurve.schemas.cascades import DatasetList


def list_datasets(*, as_json: AsJson = False, server: Server) -> None:
    """Every data set on the server."""
    from reachcurve.cli.views.data import show_datasets

    with server.connected() as client:
        report(DatasetList(datasets=client.datasets()), as_json, lambda found: show_datasets(found.datasets))


def show(*, as_json: AsJson = False, server: Server) -> None:
    """What the data set that --dataset names holds."""
    from reachcurve.cli.views.data import show_datasets

    with server.connected() as client:
        report(client.dataset(), as_json, lambda found: show_datasets([found]))


def load_demo(
    *,
    kind: Annotated[
        Literal["responders", "spend"], typer.Option(help="With who responded, or with daily revenue and spend.")
    ] = "responders",
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Store simulated campaigns of a shop in a new data set, to try things on."""
    from reachcurve.cli.views.data import show_upload

    with server.connected() as client:
        report(client.load_demo(kind), as_json, show_upload)


def delete(*, yes: Yes = False, server: Server) -> None:
    """Delete the data set that --dataset names, with its cascades, jobs and versions, for good."""
    from reachcurve.cli.terminal import confirm, say
    from reachcurve.figures import counted

    with server.connected() as client:
        found = client.dataset()
        if not yes:
            confirm(f"Delete data set {quote(found.name)}, its {counted(found.cascades, 'cascade')} and all versions?")
        client.delete_dataset()
    say(f"Deleted data set {quote(found.name)}.")


def erase(
    *,
    cascade: Annotated[list[str] | None, typer.Option(metavar="ID", help="Its rows go. Repeatable.")] = None,
    responder: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="The id goes, and the responses stay. Repeatable.")
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Erase cascades or responders from every revision and every version, for good."""
    from reachcurve.cli.views.data import show_erasure

    if not cascade and not responder:
        raise typer.BadParameter("say what to erase: --cascade ID or --responder ID")
    with server.connected() as client:
        _with_consent(
            lambda dry: client.erase(cascades=cascade or (), responders=responder or (), dry_run=dry),
            show_erasure,
            dry_run,
            yes,
            as_json,
        )


def prune(
    *,
    keep_versions: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Delete all but the newest N and the promoted one.", show_default="all"),
    ] = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    as_json: AsJson = False,
    server: Server,
) -> None:
    """Delete the earlier states of cascades and attributes that no version needs, and old versions if asked."""
    from reachcurve.cli.views.data import show_pruning

    with server.connected() as client:
        _with_consent(
            lambda dry: client.prune(keep_versions=keep_versions, dry_run=dry), show_pruning, dry_run, yes, as_json
        )


def _with_consent(
    act: Callable[[bool], Result], show: Callable[[Result], None], dry_run: bool, yes: bool, as_json: bool
) -> None:
    """`act` takes whether it is a dry run. What would go is shown before the question."""
    from reachcurve.cli import terminal

    if not (dry_run or yes):
        with redirect_stdout(sys.stderr):
            show(act(True))
        terminal.confirm("This cannot be undone. Go on?")
    report(act(dry_run), as_json, show)


def health(
    *,
    ready: Annotated[bool, typer.Option("--ready/--alive", help="Whether it can work, or only answers.")] = True,
    server: Server,
) -> None:
    """Check the server. The exit code tells the result."""
    from reachcurve.cli.terminal import say

    with server.connected() as client:
        client.check_health(ready=ready)
    say(f"The server is {'ready' if ready else 'alive'}.")
