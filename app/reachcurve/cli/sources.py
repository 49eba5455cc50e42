"""`reachcurve sources` with its commands."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from reachcurve.cli.cascades import ENDINGS, MadeVersion, Tabular, check_free, tell_saved
from reachcurve.cli.flags import AsJson, DryRun, Flags, Force, Limit, Version, given, report, report_all
from reachcurve.cli.terminal import say
from reachcurve.cli.views.data import show_attributes_stored, show_sources
from reachcurve.client import Client
from reachcurve.notices import quote
from reachcurve.schemas.files import AttributeOptions


def list_sources(
    *,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Part of an id, in any letter case.")] = "",
    order: Annotated[Literal["id", "reach"], typer.Option(help="reach lists the model's strongest first.")] = "id",
    model: Version = None,
    limit: Limit = None,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Each source with its cascades, its reach alone by the horizon, and its attributes."""
    found = islice(client.sources(search=search, order=order, model=model), limit)
    report_all("sources", found, as_json, show_sources)


def import_attributes(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a row for each source, JSON or NDJSON.")],
    *,
    replace: Annotated[
        bool, typer.Option("--replace", help="A listed source loses the attributes that it is not given.")
    ] = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
    client: Client,
    options: Annotated[AttributeOptions, Flags("Reading the table (most need none)")],
) -> None:
    """Store attributes such as followers or topic. The next version can then forecast sources that never ran."""
    result = client.upload_sources(file, replace=replace, dry_run=dry_run, **given(options))
    report(result, as_json, show_attributes_stored)


def export_attributes(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="A .csv, .ndjson or .parquet file.")],
    *,
    format: Annotated[Tabular | None, typer.Option(show_default="from the file's name")] = None,
    model: MadeVersion = None,
    force: Force = False,
    as_json: AsJson = False,
    client: Client,
) -> None:
    """Save the attributes as a file that loads back unchanged."""
    if (format := format or ENDINGS.get(file.suffix.lower())) is None:
        raise typer.BadParameter(f"end the file's name in {', '.join(ENDINGS)}, or give --format")
    check_free(file, force)
    client.export_sources(file, format, model=model)
    tell_saved(file, format, "attributes", as_json)


def delete_attributes(id: Annotated[str, typer.Argument(metavar="SOURCE")], *, client: Client) -> None:
    """Leave a source's attributes out of later training. Its cascades stay."""
    client.delete_attributes(id)
    say(f"Deleted the attributes of {quote(id)}.")
