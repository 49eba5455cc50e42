"""`reachcurve seeds` asks a server for a plan, and `reachcurve plan` makes one from a file."""

from dataclasses import replace
from typing import TYPE_CHECKING

import typer

from reachcurve.cli.failures import Exit, explained
from reachcurve.cli.flags import AsCsv, AsJson, CascadeFile, Goal, Server, Training, Version, check_one_form, given
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import CostOptions, ReadOptions

if TYPE_CHECKING:
    from reachcurve.formats.files import FileContents
    from reachcurve.model.model import Model
    from reachcurve.schemas.plans import SeedsAnswer, SeedsRequest


def seeds(
    *,
    goal: Goal,
    model: Version = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    server: Server,
    cost_options: CostOptions,
) -> None:
    """Pick the sources that bring most within --k or --budget, or the cheapest that bring --target."""
    from reachcurve.cli.terminal import progress_bar

    check_one_form(as_json, as_csv)
    request, warnings = _request(goal, cost_options)
    with server.connected() as client, progress_bar("Planning"):
        answer = client.select_seeds(model=model, **vars(request))
    _finish(answer, request, warnings, as_json, as_csv)


def plan(
    file: CascadeFile,
    *,
    goal: Goal,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    options: ReadOptions,
    training: Training,
    cost_options: CostOptions,
) -> None:
    """From a file of past cascades to a plan in one step, with no server. Nothing is stored."""
    from reachcurve.cli import terminal, views
    from reachcurve.formats.files import read_file
    from reachcurve.formats.times import in_unit
    from reachcurve.planning import select_seeds
    from reachcurve.schemas.plans import SeedsAnswer

    check_one_form(as_json, as_csv)
    request, warnings = _request(goal, cost_options)
    with explained():
        with terminal.progress_bar("Reading"):
            contents = read_file(file, options)
        deadline = None if request.t is None else in_unit(request.t, contents.time_unit)
        model = _fit(contents, training)
        with terminal.progress_bar("Planning"):
            found = select_seeds(model, **vars(request.model_copy(update={"t": deadline})))
    if not (as_json or as_csv):
        used = model.report.data
        terminal.say(f"Learned from {views.contents(used.cascades, used.sources, used.events)}.")
        views.show_layout(contents.table)
        terminal.say(f"Held out: {views.accuracy(model.report.held_out)}.")
        terminal.say()
    answer = SeedsAnswer(model_version=0, model_id="", time_unit=contents.time_unit, **vars(found))
    _finish(answer, request, [*contents.warnings, *warnings, *model.report.warnings], as_json, as_csv)


def _request(goal: Goal, cost_options: CostOptions) -> tuple["SeedsRequest", list[Notice]]:
    """Checked before any slow step."""
    from reachcurve.formats.files import read_costs
    from reachcurve.schemas.plans import SeedsRequest

    if goal.k is None and goal.budget is None and goal.target is None:
        raise typer.BadParameter("say what to plan for: --k 5, --budget 1000 or --target 200")
    if goal.costs is None and (goal.budget is not None or given(cost_options)):
        raise typer.BadParameter("give --costs FILE too, a table of sources and their prices")
    fields, warnings = given(goal), []
    if goal.costs is not None:
        with explained("costs-"):
            try:
                table = read_costs(goal.costs, **given(cost_options))
            except (InvalidInput, TooLarge) as error:
                raise InvalidInput(f"in the costs {quote(goal.costs.name)}: {error}") from None
        fields["costs"] = table.costs
        warnings = [replace(warning, message=f"In the costs: {warning.message}") for warning in table.warnings]
    with explained():
        return checked(SeedsRequest, candidates=fields.pop("candidate", None), **fields), warnings


def _fit(contents: "FileContents", training: Training) -> "Model":
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.formats.times import SECONDS, parse_duration
    from reachcurve.learning.learner import Learner
    from reachcurve.service.training import Calendar

    settings, calendar = given(training), Calendar(SECONDS[contents.time_unit])
    if training.horizon is not None:
        settings["horizon"] = parse_duration(training.horizon, contents.time_unit, "horizon")
    with progress_bar("Training") as on_progress:
        model = Learner(**settings).fit(contents.cascades, on_progress)
    for cascade in contents.cascades:
        if cascade.start is not None:
            calendar.add(cascade.start, cascade)
    advice = "upload them again with ?observed_until=TIME&on_conflict=replace", "pass observed_until=TIME"
    recent = [replace(found, message=found.message.replace(*advice)) for found in calendar.warnings(model.horizon)]
    return replace(model, report=replace(model.report, warnings=(*model.report.warnings, *recent)))


def _finish(answer: "SeedsAnswer", request: "SeedsRequest", earlier: list[Notice], as_json: bool, as_csv: bool) -> None:
    from reachcurve.cli import terminal, views
    from reachcurve.formats.answers import answer_csv

    answer.warnings = list(dict.fromkeys([*earlier, *answer.warnings]))
    if as_json:
        unversioned = set() if answer.model_version else {"model_version", "model_id"}
        terminal.print_json(answer.model_dump(mode="json", exclude=unversioned))
    elif as_csv:
        terminal.print_csv(answer_csv(answer))
    else:
        views.show_plan(answer, priced=request.costs is not None)
    if views.misses_target(answer):
        raise typer.Exit(Exit.TARGET_MISSED)
