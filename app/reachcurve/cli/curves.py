"""`reachcurve influence` and `reachcurve forecast`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from reachcurve.cli.flags import Flags, Form, SoFar, Version, given, read_list
from reachcurve.cli.views.forecasts import show_forecasts
from reachcurve.cli.views.plans import show_curves
from reachcurve.client import Client
from reachcurve.errors import UnknownSource
from reachcurve.notices import placed
from reachcurve.schemas.forecasts import ForecastQuestion, NewCampaignRequest
from reachcurve.schemas.queries import SetRequest

_SHARES_OF_THE_HORIZON = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
_SHARES_OF_THE_REST = (0, 0.1, 0.25, 0.5, 1)


def influence(
    *,
    asked: Annotated[SetRequest, Flags()],
    sets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several sets.")
    ] = None,
    model: Version = None,
    form: Form,
    client: Client,
) -> None:
    """What these sources are expected to add by each time, if they are activated together."""
    if bool(asked.sources) == (sets is not None) or (sets and (asked.amounts or asked.delays)):
        raise typer.BadParameter("name sources, with any --amount and --delay, or else give --sets FILE")
    ask: Callable[..., Any] = partial(client.influence, **given(asked))
    if sets is not None:
        ask = partial(client.influence_many, read_list(sets, "sets"), t=asked.t, unknown=asked.unknown)
    with spaces_advised(asked.sources):
        form.print(_at_a_few_times(ask, model) if form.for_people and not asked.t else ask(model=model), show_curves)


def forecast(
    *,
    asked: Annotated[NewCampaignRequest, Flags()],
    start: Annotated[str | None, typer.Option(metavar="DATE", help="When it began, if --events are dates.")] = None,
    cascade: Annotated[str | None, typer.Option(metavar="ID", help="Instead of sources, a stored cascade.")] = None,
    cascades: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several campaigns.")
    ] = None,
    model: Version = None,
    form: Form,
    so_far: SoFar,
    client: Client,
) -> None:
    """How one campaign will turn out, baseline included: before launch, or with --window while it runs."""
    if bool(asked.sources) + (cascade is not None) + (cascades is not None) != 1:
        raise typer.BadParameter("name sources, or give --cascade ID or --cascades FILE; only one of these")
    if not asked.sources and (asked.amounts or asked.delays or start or given(so_far)):
        raise typer.BadParameter("--cascade and --cascades bring their own amounts, delays and responses")
    question = asked.model_dump(include=set(ForecastQuestion.model_fields))
    ask: Callable[..., Any]
    if cascade is not None:
        ask = partial(client.forecast_stored, cascade, **question)
    elif cascades is not None:
        ask = partial(client.forecast_many, read_list(cascades, "cascades"), **question)
    else:
        campaign = asked.model_dump(exclude=set(question), exclude_none=True) | {"start": start}
        running = so_far.fields(client.dataset().time_unit) if given(so_far) else {}
        ask = partial(client.forecast, campaign | running, **question)
    with spaces_advised(asked.sources):
        form.print(_at_a_few_times(ask, model) if form.for_people and not asked.t else ask(model=model), show_forecasts)


def _at_a_few_times(ask: Callable[..., Any], model: int | None) -> Any:
    """The whole curve is too long for a screen."""
    whole = ask(model=model)
    horizon, so_far = whole.t[-1], getattr(whole, "so_far", None)
    if so_far is not None and so_far.window < horizon:  # of a running campaign only the rest is open
        few = [so_far.window + share * (horizon - so_far.window) for share in _SHARES_OF_THE_REST]
    else:
        few = [share * horizon for share in _SHARES_OF_THE_HORIZON]
    return ask(t=few, model=whole.model_version)


@contextmanager
def spaces_advised(sources: list[str] | None) -> Iterator[None]:
    try:
        yield
    except UnknownSource as error:
        if any("," in source for source in sources or []):
            facts = placed("between several sources put spaces, not commas", str(error), error.arguments)
            raise UnknownSource(*facts) from None
        raise
