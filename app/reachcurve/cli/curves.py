"""`reachcurve influence` and `reachcurve forecast`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reachcurve.cli.flags import (
    Amounts,
    Delays,
    Form,
    Server,
    SoFar,
    Sources,
    Times,
    Unknown,
    Version,
    by_source,
    given,
    listed,
    numbers,
    read_list,
)
from reachcurve.errors import UnknownSource
from reachcurve.schemas.fields import checked

if TYPE_CHECKING:
    from reachcurve.schemas.forecasts import ForecastAnswer, ForecastBatch
    from reachcurve.schemas.queries import InfluenceAnswer, InfluenceBatch

_SHARES_OF_THE_HORIZON = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)
_SHARES_OF_THE_REST = (0, 0.1, 0.25, 0.5, 1)


def influence(
    sources: Sources = None,
    *,
    t: Times = None,
    amount: Amounts = None,
    delay: Delays = None,
    sets: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several sets.")
    ] = None,
    unknown: Unknown = "error",
    model: Version = None,
    form: Form,
    server: Server,
) -> None:
    """What these sources are expected to add by each time, if they are activated together."""
    from reachcurve.cli.views.plans import show_curves

    if bool(sources) == (sets is not None) or (sets and (amount or delay)):
        raise typer.BadParameter("name sources, with any --amount and --delay, or else give --sets FILE")
    with server.connected() as client, spaces_advised(sources):
        ask: Callable[..., InfluenceAnswer | InfluenceBatch]
        if sets is None:
            ask = partial(client.influence, **_campaign(sources, amount, delay), unknown=unknown)
        else:
            ask = partial(client.influence_many, read_list(sets, "sets"), unknown=unknown)
        answer = ask(**_times(ask, t, model, form))
    form.print(answer, show_curves)


def forecast(
    sources: Sources = None,
    *,
    t: Times = None,
    target: Annotated[float | None, typer.Option(help="An outcome whose chance is wanted.")] = None,
    quantiles: Annotated[
        list[str] | None, typer.Option(metavar="LEVELS", help="Between commas.", show_default="0.05,0.25,0.5,0.75,0.95")
    ] = None,
    amount: Amounts = None,
    delay: Delays = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="When it began, if --events are dates.")] = None,
    cascade: Annotated[str | None, typer.Option(metavar="ID", help="Instead of sources, a stored cascade.")] = None,
    cascades: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of sources, a JSON list of several campaigns.")
    ] = None,
    unknown: Unknown = "error",
    model: Version = None,
    form: Form,
    so_far: SoFar,
    server: Server,
) -> None:
    """How one campaign will turn out, baseline included: before launch, or with --window while it runs."""
    from reachcurve.cli.views.forecasts import show_forecasts

    if bool(sources) + (cascade is not None) + (cascades is not None) != 1:
        raise typer.BadParameter("name sources, or give --cascade ID or --cascades FILE; only one of these")
    if not sources and (amount or delay or start or given(so_far)):
        raise typer.BadParameter("--cascade and --cascades bring their own amounts, delays and responses")
    with server.connected() as client, spaces_advised(sources):
        ask: Callable[..., ForecastAnswer | ForecastBatch]
        if cascade is not None:
            ask = partial(client.forecast_stored, cascade)
        elif cascades is not None:
            ask = partial(client.forecast_many, read_list(cascades, "cascades"))
        else:
            running = so_far.fields(client.dataset().time_unit) if given(so_far) else {}
            ask = partial(client.forecast, _campaign(sources, amount, delay) | running | {"start": start})
        ask = partial(ask, quantiles=numbers("quantiles", quantiles), target=target, unknown=unknown)
        answer = ask(**_times(ask, t, model, form))
    form.print(answer, show_forecasts)


def _campaign(sources: list[str] | None, amount: list[str] | None, delay: list[str] | None) -> dict[str, Any]:
    from reachcurve.schemas.queries import SourceSet

    terms = {"amounts": by_source("amount", amount), "delays": by_source("delay", delay)}
    return given(checked(SourceSet, sources=sources, **terms))


def _times(ask: Callable[..., Any], t: list[str] | None, model: int | None, form: Form) -> dict[str, Any]:
    """The times and the version to ask for. The whole curve is too long for a screen, so a few times stand for it."""
    from reachcurve.schemas.queries import SetRequest

    times = checked(SetRequest, sources=[], t=listed(t), unknown="error").t
    if times is not None or not form.for_people:
        return {"t": times, "model": model}
    whole = ask(model=model)
    horizon, so_far = whole.t[-1], getattr(whole, "so_far", None)
    if so_far is not None and so_far.window < horizon:  # of a running campaign only the rest is open
        few = [so_far.window + share * (horizon - so_far.window) for share in _SHARES_OF_THE_REST]
    else:
        few = [share * horizon for share in _SHARES_OF_THE_HORIZON]
    return {"t": few, "model": whole.model_version}


@contextmanager
def spaces_advised(sources: list[str] | None) -> Iterator[None]:
    try:
        yield
    except UnknownSource as error:
        if any("," in source for source in sources or []):
            raise UnknownSource(f"{error}. Between several sources put spaces, not commas") from None
        raise
