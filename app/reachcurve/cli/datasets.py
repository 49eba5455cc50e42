"""`reachcurve datasets` with its commands, `erase`, `prune` and `health`."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import typer

from reachcurve.cli.flags import AsJson, DryRun, Flags, Result, Yes, report, report_all
from reachcurve.cli.terminal import confirm, say
from reachcurve.cli.views.data import show_datasets, show_erasure, show_pruning, show_upload
from reachcurve.client import Client
from reachcurve.figures import counted
from reachcurve.notices import quote
from reachcurve.schemas.erasure import Erasure, Pruning


@dataclass(frozen=True)
class Consent:
    dry_run: DryRun = False
    yes: Yes = False
    as_json: AsJson = False

    def run(self, act: Callable[..., Result], show: Callable[[Result], None]) -> None:
        """What would go is shown before the question."""
        if not (self.dry_run or self.yes):
            with redirect_stdout(sys.stderr):
                show(act(dry_run=True))
            confirm("This cannot be undone. Go on?")
        report(act(dry_run=self.dry_run), self.as_json, show)


def list_datasets(*, as_json: AsJson = False, client: Client) -> None:
    """Every data set on the server."""
    report_all("datasets", client.datasets(), as_json, show_datasets)


def show(*, as_json: AsJson = False, client: Client) -> None:
    """What the data set that --dataset names holds."""
    report(client.dataset(), as_json, lambda found: show_datasets([found]))


def load_demo(
    *,
    kind: Annotated[
        Literal["responders", "spend"], typer.Option(help="With who responded, or with daily revenue and spend.")
    ] = "responders",
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Store simulated campaigns of a shop in a new data set, to try things on."""
    report(client.load_demo(kind), as_json, show_upload)


def delete(*, yes: Yes = False, client: Client) -> None:
    """Delete the data set that --dataset names, with its cascades, jobs and versions, for good."""
    found = client.dataset()
    if not yes:
        confirm(f"Delete data set {quote(found.name)}, its {counted(found.cascades, 'cascade')} and all versions?")
    client.delete_dataset()
    say(f"Deleted data set {quote(found.name)}.")


def erase(*, asked: Annotated[Erasure, Flags()], consent: Consent, client: Client) -> None:
    """Erase cascades or responders from every revision and every version, for good."""
    if not asked.cascades and not asked.responders:
        raise typer.BadParameter("say what to erase: --cascade ID or --responder ID")
    consent.run(partial(client.erase, **dict(asked)), show_erasure)


def prune(*, asked: Annotated[Pruning, Flags()], consent: Consent, client: Client) -> None:
    """Delete the earlier states of cascades and attributes that no version needs, and old versions if asked."""
    consent.run(partial(client.prune, **dict(asked)), show_pruning)


def health(
    *,
    ready: Annotated[bool, typer.Option("--ready/--alive", help="Whether it can work, or only answers.")] = True,
    client: Client,
) -> None:
    """Check the server. The exit code tells the result."""
    client.check_health(ready=ready)
    say(f"The server is {'ready' if ready else 'alive'}.")
