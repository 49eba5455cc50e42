"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import typer

from reachcurve.cli.flags import Flags, Version, given
from reachcurve.cli.questions import CostFlags, Costs, Limits, with_costs
from reachcurve.cli.terminal import progress_bar, say, warn
from reachcurve.client import Client
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.report import ReportRequest


def _html(file: Path | None) -> Path | None:
    """A table that is named here by mistake must not be overwritten."""
    if file is not None and Path(file).suffix.lower() not in (".html", ".htm"):
        raise typer.BadParameter("the report's name must end in .html")
    return file


ReportFile = Annotated[Path | None, typer.Option(metavar="FILE", help="Write a report in HTML too.", callback=_html)]


def report(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where it goes.", callback=_html)] = Path("report.html"),
    *,
    asked: Annotated[ReportRequest, Flags("The decision", without=("limits",))],
    limits: Limits,
    costs: Costs = None,
    model: Version = None,
    client: Client,
    of_costs: CostFlags,
) -> None:
    """Write one HTML file to read, print or mail: a plan or a split, its evidence, the checks and the track record."""
    warnings: list[Notice] = []
    if costs or given(of_costs):
        asked, warnings = with_costs(asked, costs, of_costs)
    asked = checked(ReportRequest, **given(asked), limits=limits.by_source())
    with progress_bar("Writing"):
        text = client.report(model=model, **asked.model_dump(exclude_defaults=True))
    file.write_text(text, "utf-8")
    say(f"Wrote {quote(str(file))}.")
    warn(warnings)
