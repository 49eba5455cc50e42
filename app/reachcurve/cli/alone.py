"""From a file to a plan in this process, with no server. What needs NumPy is imported late, so that --help is quick."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from pydantic import BaseModel

from reachcurve import figures
from reachcurve.cli.flags import CascadeFile, Form, Reading, Training
from reachcurve.cli.questions import CostFlags, Costs, Goal, Limits, Spend, finish, with_a_goal, with_costs, with_limits
from reachcurve.cli.report import ReportFile
from reachcurve.cli.tables import Table, tell_accepted
from reachcurve.cli.terminal import progress_bar, say
from reachcurve.cli.views.data import show_reading
from reachcurve.cli.views.models import show_standing
from reachcurve.cli.views.plans import show_plan, show_split
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.notices import Notice, placed, quote
from reachcurve.planning.results import Allocation, Plan

if TYPE_CHECKING:
    from reachcurve.batch import CascadeBatch
    from reachcurve.cascade import Attributes
    from reachcurve.service.registry import Served

AttributeFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of the sources' attributes, with a row for each.")
]


def plan(
    file: CascadeFile,
    *,
    goal: Goal,
    costs: Costs = None,
    attributes: AttributeFile = None,
    report: ReportFile = None,
    form: Form,
    table: Table,
    training: Training,
    options: Reading,
    of_costs: CostFlags,
) -> None:
    """From a file of past cascades to a choice of sources in one step, with no server. Nothing is stored."""
    from reachcurve.service import plans

    goal, about_costs = with_costs(with_a_goal(goal), costs, of_costs)
    served, cascades, warnings = learn(file, table, options, attributes, training, goal, form)
    with progress_bar("Planning"):
        answer = plans.seeds(served, goal)
    _write(report, file, served, cascades, answer)
    finish(answer, [*warnings, *about_costs], form, partial(show_plan, priced=goal.costs is not None))


def split(
    file: CascadeFile,
    *,
    spend: Spend,
    limits: Limits,
    attributes: AttributeFile = None,
    report: ReportFile = None,
    form: Form,
    table: Table,
    training: Training,
    options: Reading,
) -> None:
    """From an export with spend to a split of a budget in one step, with no server. Nothing is stored."""
    from reachcurve.service import plans

    spend = with_limits(spend, limits)
    served, cascades, warnings = learn(file, table, options, attributes, training, spend, form)
    with progress_bar("Planning"):
        answer = plans.allocation(served, spend)
    _write(report, file, served, cascades, answer)
    finish(answer, warnings, form, show_split)


def _write(
    report: Path | None, file: Path, served: "Served", cascades: Iterator["CascadeBatch"], decision: Plan | Allocation
) -> None:
    if report is not None:
        from reachcurve.service.report import of_cascades

        report.write_text(of_cascades(served, list(cascades), decision, file.name), "utf-8")


def learn(
    file: Path,
    table: Table,
    options: Reading,
    attributes: Path | None,
    training: Training,
    request: BaseModel,
    form: Form,
) -> tuple["Served", Iterator["CascadeBatch"], list[Notice]]:
    """The model as a server would hold it, but with no version, its cascades, and the warnings so far."""
    from reachcurve.batch import batches
    from reachcurve.formats.files import read_file
    from reachcurve.service.plans import arguments
    from reachcurve.service.registry import Served
    from reachcurve.service.training import fit, learner_for

    with progress_bar("Reading"):
        contents, accepted = table.read(read_file, file, options)
        described, warnings = _attributes(attributes)
    unit, warnings = contents.time_unit, [*contents.warnings, *warnings]
    arguments(request, unit)  # refuses a wrong time before the slow step
    tell_accepted(accepted, warnings, for_people=form.for_people)
    with progress_bar("Training") as on_progress:
        model = fit(
            learner_for(training, unit),
            batches(contents.cascades),
            contents.ids,
            unit,
            described,
            on_progress,
            stored=False,
        )
    if form.for_people:
        used = model.report.data
        say(f"Learned from {figures.contents(used.cascades, used.sources, used.events)}.")
        if contents.table is not None:
            show_reading(contents.layout, contents.table.other_columns, contents.rows, contents.table.sheet)
        show_standing(model.report)
        say()
    return Served(0, "", unit, model), batches(contents.cascades), [*warnings, *model.report.warnings]


def _attributes(file: Path | None) -> tuple["Attributes | None", list[Notice]]:
    from reachcurve.formats.files import read_sources

    if file is None:
        return None, []
    try:
        found = read_sources(file)
    except (InvalidInput, TooLarge) as error:
        advice = "Only `reachcurve sources import` takes flags for such a table"
        raise InvalidInput(f"in the attributes {quote(file.name)}: {error}. {advice}") from None
    notices = [Notice(each.code, *placed("In the attributes", each.message, each.arguments)) for each in found.warnings]
    return found.attributes, notices
