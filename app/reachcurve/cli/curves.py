"""`reachcurve influence`."""

from typing import Annotated

import typer

from reachcurve.cli.flags import UNKNOWN_HELP, AsCsv, AsJson, Server, Unknown, Version, check_one_form
from reachcurve.errors import InvalidInput
from reachcurve.schemas.fields import checked

_SHARES_OF_THE_HORIZON = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1)


def influence(
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE...", help="One id each, commas and all.")],
    *,
    t: Annotated[
        list[str] | None,
        typer.Option("--t", "-t", metavar="TIMES", help="Such as 12h,7d.", show_default="up to the horizon"),
    ] = None,
    unknown: Annotated[Unknown, typer.Option(help=UNKNOWN_HELP)] = "error",
    model: Version = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
    server: Server,
) -> None:
    """The responses to expect by each time, if these sources are activated together."""
    from reachcurve.cli import terminal, views
    from reachcurve.formats.answers import answer_csv
    from reachcurve.schemas.queries import SetRequest

    check_one_form(as_json, as_csv)
    with server.connected() as client:
        times = [time for given in t or [] for time in given.split(",")] or None
        request = checked(SetRequest, sources=sources, t=times, unknown=unknown)
        try:
            curve = client.influence(request.sources, request.t, unknown=unknown, model=model)
        except InvalidInput as error:
            if "never saw" in str(error) and any("," in source for source in sources):
                raise InvalidInput(f"{error}. Between several sources put spaces, not commas") from None
            raise
        if not (times or as_json or as_csv):  # the whole curve is too long for a screen
            few = [share * curve.t[-1] for share in _SHARES_OF_THE_HORIZON]
            curve = client.influence(request.sources, few, unknown=unknown, model=curve.model_version)
    if as_json:
        terminal.print_json(curve.model_dump(mode="json"))
    elif as_csv:
        terminal.print_csv(answer_csv(curve))
    else:
        views.show_curve(curve)
