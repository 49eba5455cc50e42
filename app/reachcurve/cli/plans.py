"""Choosing sources: `reachcurve seeds`, `frontier` and `evaluate` ask a server, and `plan` reads a file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer

from reachcurve.cli.alone import AttributeFile, learn
from reachcurve.cli.curves import spaces_advised
from reachcurve.cli.failures import Exit, explained
from reachcurve.cli.flags import (
    Amounts,
    CascadeFile,
    Delays,
    Form,
    Server,
    Training,
    Unknown,
    Version,
    by_source,
    flag,
    given,
)
from reachcurve.cli.tables import Table
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import CostOptions, ReadOptions
from reachcurve.validation import Shape

if TYPE_CHECKING:
    from reachcurve.schemas.budgets import AllocationAnswer
    from reachcurve.schemas.plans import EvaluationAnswer, FrontierAnswer, SeedsAnswer, SeedsRequest

Planned = TypeVar("Planned", bound="SeedsAnswer | FrontierAnswer | EvaluationAnswer | AllocationAnswer")

_PLAN = "The plan"

Deadline = Annotated[
    str | None, flag(_PLAN, "The deadline, such as 7d.", "--t", "-t", metavar="TIME", show_default="the horizon")
]
Target = Annotated[float | None, flag(_PLAN, "The responses, or the value, to get at the least cost.")]


@dataclass(frozen=True)
class Among:
    t: Deadline = None
    candidate: Annotated[list[str] | None, flag(_PLAN, "Pick only among these. Repeatable.", metavar="ID")] = None
    exclude: Annotated[list[str] | None, flag(_PLAN, "Never picked. Repeatable.", metavar="ID")] = None
    delay: Delays = None
    unknown: Unknown = "error"

    def fields(self) -> dict[str, Any]:
        """Those that were set, under the API's names."""
        fields = given(self)
        fields["candidates"] = fields.pop("candidate", None)
        for name in ("delay", "amount", "price"):
            if name in fields:
                fields[f"{name}s"] = by_source(name, fields.pop(name))
        return fields


@dataclass(frozen=True)
class Offer(Among):
    costs: Annotated[Path | None, flag(_PLAN, "A table of sources and their prices.", metavar="FILE")] = None
    cost: Annotated[
        list[str] | None, flag(_PLAN, "One source's price, which outranks --costs. Repeatable.", metavar="ID:X")
    ] = None
    unpriced: Annotated[
        Literal["error", "exclude"], flag(_PLAN, "What to do with a candidate that needs a price and has none.")
    ] = "error"
    amount: Amounts = None

    @property
    def priced(self) -> bool:
        return self.costs is not None or bool(self.cost)


@dataclass(frozen=True)
class Goal(Offer):
    k: Annotated[int | None, flag(_PLAN, "The most sources to pick.", "--k", "-k", min=1, metavar="N")] = None
    budget: Annotated[float | None, flag(_PLAN, "The most to spend. Needs --costs or --cost.")] = None
    include: Annotated[list[str] | None, flag(_PLAN, "Always in the plan. Repeatable.", metavar="ID")] = None
    strategy: Annotated[Literal["best", "greedy"], flag(_PLAN, "greedy is quicker, with a looser bound.")] = "best"

    def __post_init__(self) -> None:
        if self.budget is not None and not self.priced:
            raise typer.BadParameter(
                "give --costs FILE too, a table of sources and their prices. "
                "To choose how much to spend on each, use `reachcurve split` or `reachcurve allocate`"
            )


def seeds(
    *, goal: Goal, target: Target = None, model: Version = None, form: Form, server: Server, cost_options: CostOptions
) -> None:
    """Pick the sources that bring most within --k or --budget, or the cheapest that bring --target."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_plan

    request, warnings = _seeds_request(goal, target, cost_options)
    with server.connected() as client, progress_bar("Planning"):
        answer = client.select_seeds(model=model, **request.model_dump(exclude_defaults=True))
    finish(answer, warnings, form, partial(show_plan, priced=goal.priced))


def plan(
    file: CascadeFile,
    *,
    goal: Goal,
    target: Target = None,
    attributes: AttributeFile = None,
    form: Form,
    table: Table,
    training: Training,
    options: ReadOptions,
    cost_options: CostOptions,
) -> None:
    """From a file of past cascades to a choice of sources in one step, with no server. Nothing is stored."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_plan
    from reachcurve.service import plans

    request, of_costs = _seeds_request(goal, target, cost_options)
    with explained():
        served, warnings = learn(file, table, options, attributes, training, request, form)
        with progress_bar("Planning"):
            answer = plans.seeds(served, request)
    finish(answer, [*warnings, *of_costs], form, partial(show_plan, priced=goal.priced))


def frontier(
    *,
    goal: Goal,
    points: Annotated[int | None, flag(_PLAN, "The most steps.", metavar="N", show_default="20")] = None,
    model: Version = None,
    form: Form,
    server: Server,
    cost_options: CostOptions,
) -> None:
    """The best plan at even steps up to --budget, or without one up to --k: where more stops paying."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_frontier
    from reachcurve.schemas.plans import FrontierRequest

    if goal.k is None and goal.budget is None:
        raise typer.BadParameter("say how far to go: --k 5 or --budget 1000")
    request, warnings = _request(FrontierRequest, goal, cost_options, points=points)
    with server.connected() as client, progress_bar("Planning"):
        answer = client.plan_frontier(model=model, **request.model_dump(exclude_defaults=True))
    finish(answer, warnings, form, partial(show_frontier, priced=goal.priced))


def evaluate(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="The plan: one id each, commas and all.")],
    *,
    offer: Offer,
    target: Annotated[float | None, flag(_PLAN, "A reach whose time is wanted.")] = None,
    additions: Annotated[int | None, flag(_PLAN, "Next picks to suggest.", metavar="N", show_default="5")] = None,
    model: Version = None,
    form: Form,
    server: Server,
    cost_options: CostOptions,
) -> None:
    """Your own plan: what each source brings, how it compares with the best, and what to add next."""
    from reachcurve.cli.terminal import progress_bar
    from reachcurve.cli.views.plans import show_evaluation
    from reachcurve.schemas.plans import EvaluationRequest

    request, warnings = _request(
        EvaluationRequest, offer, cost_options, sources=sources, target=target, additions=additions
    )
    with server.connected() as client, spaces_advised(sources), progress_bar("Planning"):
        answer = client.evaluate_plan(model=model, **request.model_dump(exclude_defaults=True))
    finish(answer, warnings, form, partial(show_evaluation, priced=offer.priced))


def _seeds_request(goal: Goal, target: float | None, options: CostOptions) -> tuple["SeedsRequest", list[Notice]]:
    from reachcurve.schemas.plans import SeedsRequest

    if goal.k is None and goal.budget is None and target is None:
        raise typer.BadParameter("say what to plan for: --k 5, --budget 1000 or --target 200")
    return _request(SeedsRequest, goal, options, target=target)


def _request(shape: type[Shape], offer: Offer, cost_options: CostOptions, **more: Any) -> tuple[Shape, list[Notice]]:
    """Checked before any slow step."""
    from reachcurve.formats.files import read_costs

    if offer.costs is None and given(cost_options):
        raise typer.BadParameter("give --costs FILE too, a table of sources and their prices")
    fields, warnings = offer.fields() | {name: value for name, value in more.items() if value is not None}, []
    if offer.costs is not None:
        with explained("costs-"):
            try:
                table = read_costs(offer.costs, **given(cost_options))
            except (InvalidInput, TooLarge) as error:
                error.args = (f"in the costs {quote(offer.costs.name)}: {error}",)
                raise
        fields["costs"] = table.costs
        warnings = [replace(warning, message=f"In the costs: {warning.message}") for warning in table.warnings]
    if single := by_source("cost", fields.pop("cost", None)):
        fields["costs"] = fields.get("costs", {}) | single
    with explained():
        return checked(shape, **fields), warnings


def finish(answer: Planned, earlier: list[Notice], form: Form, show: Callable[[Planned], None]) -> None:
    from reachcurve.cli.views.plans import misses_target

    vars(answer)["warnings"] = list(dict.fromkeys([*earlier, *answer.warnings]))
    form.print(answer, show)
    if misses_target(answer.warnings):
        raise typer.Exit(Exit.TARGET_MISSED)
