"""Each source's response to its amount, as a curve to draw."""

from collections.abc import Iterable

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.model.model import Model, Unknown
from reachcurve.notices import Notice
from reachcurve.planning.arguments import known_ids, whole_number
from reachcurve.planning.limits import DEFAULT_RESPONSE_POINTS, MAX_AMOUNT, MAX_RESPONSE_POINTS, MAX_RESPONSE_SOURCES
from reachcurve.planning.outlook import caveats_of, first_values
from reachcurve.planning.results import ResponseCurve, ResponseCurves
from reachcurve.planning.spend.terms import require_amounts, with_amounts

_PAST_THE_MOST_TRIED = 1.5  # far enough to show where the extrapolation heads


def response_curves(
    model: Model,
    sources: Iterable[str] | None = None,
    t: float | None = None,
    *,
    points: int = DEFAULT_RESPONSE_POINTS,
    unknown: Unknown = "error",
) -> ResponseCurves:
    """For `sources` (default: all with recorded amounts, the strongest first), by `t` (default: the horizon)."""
    deadline = float(model.times([model.horizon if t is None else t])[0])
    points = whole_number("points", points, 2, MAX_RESPONSE_POINTS)
    require_amounts(model)
    warnings: list[Notice] = []
    if sources is None:
        named = tuple(model.source_ids[row] for row in np.argsort(-model.solo_reach, kind="stable"))
    else:
        named, warnings = known_ids(model, "sources", sources, unknown)
        if len(named) > MAX_RESPONSE_SOURCES:
            message = f"sources holds {len(named):,} ids; ask for at most {MAX_RESPONSE_SOURCES} at a time"
            raise InvalidInput(message, field="sources")
    ids, notices = with_amounts(model, named)
    if len(ids) > MAX_RESPONSE_SOURCES:
        message = f"These are the {MAX_RESPONSE_SOURCES} strongest of {len(ids):,} sources. Ask for the others by name."
        notices.append(Notice("curves_cut", message))
    curves = tuple(_curve(model, source, deadline, points, unknown) for source in ids[:MAX_RESPONSE_SOURCES])
    return ResponseCurves(deadline, model.measure, curves, (*warnings, *notices))


def _curve(model: Model, source: str, deadline: float, points: int, unknown: Unknown) -> ResponseCurve:
    response, row = model.dose_response, model.rows([source], unknown)[0]
    usual, least, most = (float(values[row]) for values in (response.usual, response.least, response.most))
    # The steps are shorter near 0, where the curve bends most.
    steps = min(_PAST_THE_MOST_TRIED * most, MAX_AMOUNT) * np.linspace(0, 1, points) ** 2
    amounts = np.union1d(steps, [usual, least, most]).tolist()
    curves = {amount: model.influence([source], deadline, unknown, {source: amount}) for amount in amounts}
    influence, lower, upper = zip(*map(first_values, curves.values()), strict=True)
    # Leaving the range that was tried is no news on a curve that shows it. That the amount never varied is.
    beyond = [notice for notice in curves[amounts[-1]].warnings if notice.code == "amount_never_varied"]
    warnings = tuple(dict.fromkeys((*caveats_of(curves[usual]), *beyond)))
    return ResponseCurve(source, usual, least, most, tuple(amounts), influence, lower, upper, warnings)
