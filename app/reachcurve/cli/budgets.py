"""Splitting a budget: `reachcurve allocate` and `responses` ask a server, and `split` reads a file."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from reachcurve.cli.alone import AttributeFile, learn
from reachcurve.cli.curves import spaces_advised
from reachcurve.cli.failures import explained
from reachcurve.cli.flags import CascadeFile, Form, Server, Sources, Training, Unknown, Version, by_source, flag
from reachcurve.cli.plans import Among, Deadline, Target, finish
from reachcurve.cli.tables import Table
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import ReadOptions

if TYPE_CHECKING:
    from reachcurve.schemas.budgets import AllocationRequest

_SPLIT = "The split"
_POINTS_ON_A_SCREEN = 6


def _for_each(help: str) -> object:
    return flag(_SPLIT, f"{help} Repeatable.", metavar="ID:X")


@dataclass(frozen=True)
class Spend(Among):
    budget: Annotated[float | None, flag(_SPLIT, "The most to spend.")] = None
    target: Target = None
    price: Annotated[list[str] | None, _for_each("The cost of one unit of a source, if it is not 1.")] = None
    min: Annotated[list[str] | None, _for_each("A source's least amount.")] = None
    max: Annotated[list[str] | None, _for_each("A source's largest amount, instead of the largest tried.")] = None
    smallest: Annotated[list[str] | None, _for_each("A source gets nothing, or at least this amount.")] = None
    smallest_spend: Annotated[float | None, flag(_SPLIT, "Each source gets nothing, or at least this money.")] = None
    own: Annotated[list[str] | None, _for_each("A source's amount in a split of your own, to compare with.")] = None

    def request(self) -> "AllocationRequest":
        from reachcurve.schemas.budgets import AllocationRequest

        if self.budget is None and self.target is None and not self.own:
            raise typer.BadParameter("say what to split for: --budget 5000, --target 800, or your --own amounts")
        fields, limits = self.fields(), dict[str, dict[str, str]]()
        for name in ("min", "max", "smallest"):
            for source, value in (by_source(name, fields.pop(name, None)) or {}).items():
                limits.setdefault(source, {})[name] = value
        with explained():
            return checked(AllocationRequest, **fields | {"limits": limits or None, "own": by_source("own", self.own)})


def allocate(*, spend: Spend, model: Version = None, form: Form, server: Server) -> None:
    """Split --budget among the sources so that it brings most, or find the cheapest way to --target."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_split

    request = spend.request()
    with server.connected() as client, progress_bar("Planning"):
        answer = client.allocate_budget(model=model, **request.model_dump(exclude_defaults=True))
    finish(answer, [], form, show_split)


def split(
    file: CascadeFile,
    *,
    spend: Spend,
    attributes: AttributeFile = None,
    form: Form,
    table: Table,
    training: Training,
    options: ReadOptions,
) -> None:
    """From an export with spend to a split of a budget in one step, with no server. Nothing is stored."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_split
    from reachcurve.service import plans

    request = spend.request()
    with explained():
        served, warnings = learn(file, table, options, attributes, training, request, form)
        with progress_bar("Planning"):
            answer = plans.allocation(served, request)
    finish(answer, warnings, form, show_split)


def responses(
    sources: Sources = None,
    *,
    t: Deadline = None,
    points: Annotated[
        int | None,
        typer.Option(metavar="N", help="Amounts on each curve.", show_default="6, or 20 with --json or --csv"),
    ] = None,
    unknown: Unknown = "error",
    model: Version = None,
    form: Form,
    server: Server,
) -> None:
    """What each source alone adds at each amount, with the range that was tried. Default: all that have amounts."""
    from reachcurve.cli.views.plans import show_responses

    if points is None and form.for_people:
        points = _POINTS_ON_A_SCREEN
    with server.connected() as client, spaces_advised(sources):
        answer = client.response_curves(sources or None, t, points=points, unknown=unknown, model=model)
    form.print(answer, show_responses)
