"""The commands that ask a server's model. `alone.py` makes the same plans and splits from a file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from reachcurve.cli.failures import Exit, explained
from reachcurve.cli.flags import Flags, Form, SoFar, Version, flag, given, read_list
from reachcurve.cli.terminal import progress_bar
from reachcurve.cli.views import plans as views
from reachcurve.cli.views.forecasts import show_forecasts
from reachcurve.client import Client
from reachcurve.errors import InvalidInput, TooLarge, UnknownSource
from reachcurve.formats.claims import misses_target
from reachcurve.notices import Notice, placed, quote
from reachcurve.schemas.fields import checked
from reachcurve.schemas.files import CostOptions
from reachcurve.schemas.flat import pairs
from reachcurve.schemas.forecasts import ForecastQuestion, NewCampaignRequest
from reachcurve.schemas.plans import (
    AllocationAnswer,
    AllocationRequest,
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    OfferRequest,
    OverlapRequest,
    ResponsesRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.schemas.queries import SetRequest

_SHARES_OF_THE_HORIZON = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
_SHARES_OF_THE_REST = (0, 0.1, 0.25, 0.5, 1)


@dataclass(frozen=True, kw_only=True)
class Asking:
    """Whom a command asks, and how it prints the answer."""

    model: Version = None
    form: Form
    client: Client

    def print_over_time(self, ask: Callable[..., Any], t: object, show: Callable[[Any], None]) -> None:
        """Without `t`, the whole curve would be too long for a screen."""
        self.form.print(
            _at_a_few_times(ask, self.model) if self.form.for_people and not t else ask(model=self.model), show
        )


def influence(
    *,
    asked: Annotated[SetRequest, Flags()],
    sets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several sets.")
    ] = None,
    asking: Asking,
) -> None:
    """What these sources are expected to add by each time, if they are activated together."""
    if bool(asked.sources) == (sets is not None) or (sets and (asked.amounts or asked.delays)):
        raise typer.BadParameter("name sources, with any --amount and --delay, or else give --sets FILE")
    ask: Callable[..., Any] = partial(asking.client.influence, **given(asked))
    if sets is not None:
        ask = partial(asking.client.influence_many, read_list(sets, "sets"), t=asked.t, unknown=asked.unknown)
    with _spaces_advised(asked.sources):
        asking.print_over_time(ask, asked.t, views.show_curves)


def forecast(
    *,
    asked: Annotated[NewCampaignRequest, Flags()],
    start: Annotated[str | None, typer.Option(metavar="DATE", help="When it began, if --events are dates.")] = None,
    cascade: Annotated[str | None, typer.Option(metavar="ID", help="Instead of sources, a stored cascade.")] = None,
    cascades: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several campaigns.")
    ] = None,
    consecutive: Annotated[
        bool, typer.Option("--consecutive", help="The --cascades are periods in a row, which get the carry-over.")
    ] = False,
    so_far: SoFar,
    asking: Asking,
) -> None:
    """How one campaign will turn out, baseline included: before launch, or with --window while it runs."""
    if bool(asked.sources) + (cascade is not None) + (cascades is not None) != 1:
        raise typer.BadParameter("name sources, or give --cascade ID or --cascades FILE; only one of these")
    circumstances = asked.context or asked.region or asked.size
    if not asked.sources and (asked.amounts or asked.delays or circumstances or start or given(so_far)):
        raise typer.BadParameter("--cascade and --cascades bring their own amounts, delays, context and responses")
    if consecutive and cascades is None:
        raise typer.BadParameter("--consecutive needs the periods in --cascades FILE")
    client, question = asking.client, asked.model_dump(include=set(ForecastQuestion.model_fields))
    ask: Callable[..., Any]
    if cascade is not None:
        ask = partial(client.forecast_stored, cascade, **question)
    elif cascades is not None:
        ask = partial(client.forecast_many, read_list(cascades, "cascades"), consecutive=consecutive, **question)
    else:
        campaign = asked.model_dump(exclude=set(question), exclude_none=True) | {"start": start}
        running = so_far.fields(client.dataset().time_unit) if given(so_far) else {}
        ask = partial(client.forecast, campaign | running, **question)
    with _spaces_advised(asked.sources):
        asking.print_over_time(ask, asked.t, show_forecasts)


def _at_a_few_times(ask: Callable[..., Any], model: int | None) -> Any:
    whole = ask(model=model)
    horizon, so_far = whole.t[-1], getattr(whole, "so_far", None)
    if so_far is not None and so_far.window < horizon:  # of a running campaign only the rest is open
        few = [so_far.window + share * (horizon - so_far.window) for share in _SHARES_OF_THE_REST]
    else:
        few = [share * horizon for share in _SHARES_OF_THE_HORIZON]
    return ask(t=few, model=whole.model_version)


@contextmanager
def _spaces_advised(sources: list[str] | None) -> Iterator[None]:
    try:
        yield
    except UnknownSource as error:
        if any("," in source for source in sources or []):
            facts = placed("between several sources put spaces, not commas", str(error), error.arguments)
            raise UnknownSource(*facts) from None
        raise


Planned = TypeVar("Planned", bound=SeedsAnswer | FrontierAnswer | EvaluationAnswer | AllocationAnswer)
Offer = TypeVar("Offer", bound=OfferRequest)

_PLAN, _SPLIT = "The plan", "The split"
_POINTS_ON_A_SCREEN = 6

Goal = Annotated[SeedsRequest, Flags(_PLAN)]
Spend = Annotated[AllocationRequest, Flags(_SPLIT, without=("limits",))]
Costs = Annotated[Path | None, flag(_PLAN, "A table of sources and their prices. --cost outranks it.", metavar="FILE")]
CostFlags = Annotated[CostOptions, Flags("Reading the costs (most tables need none)", "costs_")]


def _for_each(help: str) -> object:
    return flag(_SPLIT, f"{help} Repeatable.", metavar="ID:X")


@dataclass(frozen=True)
class Limits:
    min: Annotated[list[str] | None, _for_each("A source's least amount.")] = None
    max: Annotated[list[str] | None, _for_each("A source's largest amount, instead of the largest tried.")] = None
    smallest: Annotated[list[str] | None, _for_each("A source gets nothing, or at least this amount.")] = None

    def by_source(self) -> dict[str, dict[str, str]] | None:
        found: dict[str, dict[str, str]] = {}
        for name, texts in given(self).items():
            for source, value in pairs(name, texts).items():
                found.setdefault(source, {})[name] = value
        return found or None


@dataclass(frozen=True, kw_only=True)
class Picking(Asking):
    costs: Costs = None
    of_costs: CostFlags

    def plan(self, method: Callable[..., Planned], offer: OfferRequest, show: Callable[..., None]) -> None:
        offer, warnings = with_costs(offer, self.costs, self.of_costs)
        with progress_bar("Planning"):
            answer = method(self.client, model=self.model, **given(offer))
        finish(answer, warnings, self.form, partial(show, priced=offer.costs is not None))


def seeds(*, goal: Goal, picking: Picking) -> None:
    """Pick the sources that bring most within --k or --budget, or the cheapest that bring --target."""
    picking.plan(Client.select_seeds, with_a_goal(goal), views.show_plan)


def frontier(*, goal: Annotated[FrontierRequest, Flags(_PLAN)], picking: Picking) -> None:
    """The best plan at even steps up to --budget, or without one up to --k: where more stops paying."""
    if goal.k is None and goal.budget is None:
        raise typer.BadParameter("say how far to go: --k 5 or --budget 1000")
    picking.plan(Client.plan_frontier, goal, views.show_frontier)


def evaluate(*, own: Annotated[EvaluationRequest, Flags(_PLAN)], picking: Picking) -> None:
    """Your own plan: what each source brings, how it compares with the best, and what to add next."""
    if not own.sources:
        raise typer.BadParameter("name the sources of your plan")
    with _spaces_advised(own.sources):
        picking.plan(Client.evaluate_plan, own, views.show_evaluation)


def overlap(*, asked: Annotated[OverlapRequest, Flags()], model: Version = None, form: Form, client: Client) -> None:
    """The sources whose audiences overlap most with this one's."""
    form.print(client.find_overlap(model=model, **given(asked)), views.show_overlap)


def allocate(*, spend: Spend, limits: Limits, model: Version = None, form: Form, client: Client) -> None:
    """Split --budget among the sources so that it brings most, or find the cheapest way to --target."""
    spend = with_limits(spend, limits)
    with progress_bar("Planning"):
        answer = client.allocate_budget(model=model, **spend.model_dump(exclude_none=True))
    finish(answer, [], form, views.show_split)


def responses(
    *, asked: Annotated[ResponsesRequest, Flags()], model: Version = None, form: Form, client: Client
) -> None:
    """What each source alone adds at each amount, with the range that was tried. A screen gets 6 points."""
    if form.for_people and "points" not in asked.model_fields_set:
        asked = asked.model_copy(update={"points": _POINTS_ON_A_SCREEN})
    with _spaces_advised(asked.sources):
        form.print(client.response_curves(model=model, **given(asked)), views.show_responses)


def with_a_goal(goal: SeedsRequest) -> SeedsRequest:
    if goal.k is None and goal.budget is None and goal.target is None:
        raise typer.BadParameter("say what to plan for: --k 5, --budget 1000 or --target 200")
    return goal


def with_costs(offer: Offer, file: Path | None, options: CostOptions) -> tuple[Offer, list[Notice]]:
    if file is None:
        if given(options) or (getattr(offer, "budget", None) is not None and not offer.costs):
            raise typer.BadParameter(
                "give --costs FILE too, a table of sources and their prices. "
                "To choose how much to spend on each, use `reachcurve split` or `reachcurve allocate`"
            )
        return offer, []
    from reachcurve.formats.files import read_costs

    with explained("costs-"):
        try:
            table = read_costs(file, **given(options))
        except (InvalidInput, TooLarge) as error:
            message, error.arguments = placed(f"in the costs {quote(file.name)}", str(error), error.arguments)
            error.args = (message,)
            raise
    warnings = [Notice(each.code, *placed("In the costs", each.message, each.arguments)) for each in table.warnings]
    return checked(type(offer), **given(offer) | {"costs": table.costs | (offer.costs or {})}), warnings


def with_limits(spend: AllocationRequest, limits: Limits) -> AllocationRequest:
    if spend.budget is None and spend.target is None and not (spend.own or spend.start or spend.end):
        raise typer.BadParameter("say what to split for: --budget 5000, --target 800, or your --own amounts")
    return checked(AllocationRequest, **given(spend), limits=limits.by_source())


def finish(answer: Planned, earlier: list[Notice], form: Form, show: Callable[[Planned], None]) -> None:
    vars(answer)["warnings"] = list(dict.fromkeys([*earlier, *answer.warnings]))
    form.print(answer, show)
    if misses_target(answer.warnings):
        raise typer.Exit(Exit.TARGET_MISSED)
