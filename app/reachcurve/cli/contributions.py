"""What the sources brought, asked of a server or straight from a file."""

from pathlib import Path
from typing import Annotated

import typer

from reachcurve.cli.alone import AttributeFile, learn
from reachcurve.cli.flags import Flags, Form, Reading, Training, Version, given
from reachcurve.cli.tables import Table
from reachcurve.cli.views.contributions import show_contributions
from reachcurve.client import Client
from reachcurve.schemas.contributions import ContributionsRequest


def contributions(
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Learn from this file, with no server. Nothing is stored.")
    ] = None,
    *,
    asked: Annotated[ContributionsRequest, Flags()],
    model: Version = None,
    attributes: AttributeFile = None,
    form: Form,
    client: Client,
    table: Table,
    training: Training,
    options: Reading,
) -> None:
    """What each source brought and its return, beside what would have come anyway: from a server, or from a FILE."""
    if file is None:
        if attributes or training.model_fields_set or options.model_fields_set or table != Table():
            raise typer.BadParameter("the flags for reading and training need a FILE")
        form.print(client.contributions(model=model, **given(asked)), show_contributions)
        return
    if model is not None:
        raise typer.BadParameter("--model names a server's version, so give it without a FILE")
    from reachcurve.service.contributions import of_cascades

    served, cascades, warnings = learn(file, table, options, attributes, training, asked, form)
    answer = of_cascades(served, cascades, asked)
    vars(answer)["warnings"] = list(dict.fromkeys([*warnings, *answer.warnings]))
    form.print(answer, show_contributions)
