"""From a file to a model in this process, for the commands that need no server."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reachcurve.cli.flags import Form, Training
from reachcurve.cli.tables import Table, tell_accepted
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import ReadOptions

if TYPE_CHECKING:
    from reachcurve.cascade import Attributes
    from reachcurve.formats.files import FileContents
    from reachcurve.model.model import Model
    from reachcurve.schemas.plans import CandidatesRequest
    from reachcurve.service.registry import Served

AttributeFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A table of the sources' attributes, with a row for each.")
]


def learn(
    file: Path,
    table: Table,
    options: ReadOptions,
    attributes: Path | None,
    training: Training,
    request: "CandidatesRequest",
    form: Form,
) -> tuple["Served", list[Notice]]:
    """The model as a server would hold it, but with no version; and the warnings of reading and training."""
    from reachcurve.cli import terminal
    from reachcurve.formats.files import read_file
    from reachcurve.service.plans import arguments
    from reachcurve.service.registry import Served

    with terminal.progress_bar("Reading"):
        contents, accepted = table.read(read_file, file, options)
        described, warnings = _attributes(attributes)
    arguments(request, contents.time_unit)  # refuses a wrong time before the slow step
    warnings = [*contents.warnings, *warnings]
    tell_accepted(accepted, warnings, for_people=form.for_people)
    model = _fit(contents, training, described)
    if form.for_people:
        _show_learned(contents, model)
    return Served(0, "", contents.time_unit, model), [*warnings, *model.report.warnings]


def _attributes(file: Path | None) -> tuple["Attributes | None", list[Notice]]:
    from reachcurve.formats.files import read_sources

    if file is None:
        return None, []
    try:
        found = read_sources(file)
    except (InvalidInput, TooLarge) as error:
        advice = "Only `reachcurve sources import` takes flags for such a table"
        raise InvalidInput(f"in the attributes {quote(file.name)}: {error}. {advice}") from None
    return found.attributes, [replace(each, message=f"In the attributes: {each.message}") for each in found.warnings]


def _fit(contents: "FileContents", training: Training, attributes: "Attributes | None") -> "Model":
    from reachcurve.batch import batches
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.formats.times import SECONDS, parse_duration
    from reachcurve.schemas.training import LearnerSettings
    from reachcurve.service.training import Calendar, learner_for

    settings, calendar = training.settings(), Calendar(SECONDS[contents.time_unit])
    if training.horizon is not None:
        settings["horizon"] = parse_duration(training.horizon, contents.time_unit, "horizon")
    learner = learner_for(checked(LearnerSettings, **settings), contents.time_unit)
    with progress_bar("Training") as on_progress:
        model = learner.fit(contents.cascades, on_progress, attributes=attributes)
    for batch in batches(contents.cascades):
        calendar.add(batch)
    advice = "upload them again with ?observed_until=TIME&on_conflict=replace", "pass observed_until=TIME"
    recent = [replace(found, message=found.message.replace(*advice)) for found in calendar.warnings(model.horizon)]
    return replace(model, report=replace(model.report, warnings=(*model.report.warnings, *recent)))


def _show_learned(contents: "FileContents", model: "Model") -> None:
    from reachcurve import figures
    from reachcurve.cli.terminal import say
    from reachcurve.cli.views.data import show_reading
    from reachcurve.cli.views.models import VERDICTS, accuracy

    used, found = model.report.data, contents.table
    say(f"Learned from {figures.contents(used.cascades, used.sources, used.events)}.")
    if found is not None:
        show_reading(contents.layout, found.other_columns, contents.rows, found.sheet)
    say(f"Held out: {accuracy(model.report.held_out, model.measure)}.")
    say(f"The model is {VERDICTS[model.report.verdict]}.")
    say()
