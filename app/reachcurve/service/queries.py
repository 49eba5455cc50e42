"""Curves from a model in memory."""

from typing import Any

from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.limits import MAX_VALUES
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetInfluence,
    SetRequest,
)
from reachcurve.service.registry import Served


def influence(served: Served, request: SetRequest) -> InfluenceAnswer:
    curve = served.model.influence(request.sources, request.t, request.unknown)
    return InfluenceAnswer(
        **origin(served),
        sources=list(curve.sources),
        t=curve.t.tolist(),
        influence=curve.influence.tolist(),
        warnings=list(curve.warnings),
    )


def influence_batch(served: Served, request: InfluenceRequest) -> InfluenceBatch:
    times = served.model.times(request.t)
    if len(request.sets) * len(times) > MAX_VALUES:
        raise InvalidInput(
            f"{len(request.sets):,} sets at {len(times):,} times are more than {MAX_VALUES:,} values; "
            "name fewer times, or split the request"
        )
    results = []
    for index, sources in enumerate(request.sets):
        try:
            curve = served.model.influence(sources, times, request.unknown)
        except UnknownSource as error:
            raise UnknownSource(f"sets[{index}]: {error}") from None
        values = curve.influence.tolist()
        results.append(SetInfluence(sources=list(curve.sources), influence=values, warnings=list(curve.warnings)))
    return InfluenceBatch(**origin(served), t=times.tolist(), results=results)


def origin(served: Served) -> dict[str, Any]:
    return {"model_version": served.model_version, "model_id": served.model_id, "time_unit": served.time_unit}
