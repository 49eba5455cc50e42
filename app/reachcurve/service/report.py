"""A version's decision and what is stored about it, as one HTML file."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from reachcurve import figures
from reachcurve.batch import CascadeBatch
from reachcurve.errors import NotFound, TooLarge
from reachcurve.formats.report.html import html_report
from reachcurve.planning.results import Allocation, Plan
from reachcurve.schemas.contributions import ContributionsAnswer, ContributionsRequest
from reachcurve.schemas.plans import SeedsRequest
from reachcurve.schemas.report import ReportRequest
from reachcurve.schemas.training import BacktestOut, LearnerSettings, ModelOut, Scoring
from reachcurve.service import accuracy, backtests, contributions, plans, versions
from reachcurve.service.registry import Served
from reachcurve.storage.database import Database


def of_version(database: Database, name: str, served: Served, request: ReportRequest) -> str:
    question = request.question(knows_amounts=bool(served.model.report.fitted.amounts))
    decision: Plan | Allocation | None = None
    if isinstance(question, SeedsRequest):
        decision = plans.seeds(served, question)
    elif question is not None:
        decision = plans.allocation(served, question)
    version = versions.get_model(database, name, served.model_version)
    trained = figures.day(version.created_at)
    return html_report(
        served.model,
        decision,
        title=request.title,
        origin=f"It rests on version {version.version} of the data set “{name}”, trained on {trained}.",
        contributions=_brought(partial(contributions.of_version, database, name, served), served),
        accuracy=accuracy.of_version(database, name, served, Scoring()),
        backtest=_replay_of(database, version),
        time_unit=served.time_unit,
    )


def of_cascades(served: Served, cascades: list[CascadeBatch], decision: Plan | Allocation, file_name: str) -> str:
    """With no server, so with no track record."""
    return html_report(
        served.model,
        decision,
        origin=f"It rests on the file “{file_name}”.",
        contributions=_brought(partial(contributions.of_cascades, served, cascades), served),
        time_unit=served.time_unit,
    )


def _brought(ask: Callable[[ContributionsRequest], ContributionsAnswer], served: Served) -> ContributionsAnswer:
    """On a timeline, by period too, unless that is more than an answer holds."""
    if served.model.timeline:
        with suppress(TooLarge):
            return ask(ContributionsRequest(by="period"))
    return ask(ContributionsRequest())


def _replay_of(database: Database, version: ModelOut) -> BacktestOut | None:
    """The latest one. With other settings it would be the record of another model."""
    try:
        found = backtests.latest(database, version.dataset)
    except NotFound:
        return None
    ours, theirs = (each.settings.model_dump(include={*LearnerSettings.model_fields}) for each in (version, found))
    return found if ours == theirs else None
