"""Curves from a model in memory."""

from typing import Any

from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.formats.times import in_unit
from reachcurve.limits import MAX_VALUES
from reachcurve.model.model import Curve
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetInfluence,
    SetRequest,
)
from reachcurve.service.registry import Served


def influence(served: Served, request: SetRequest) -> InfluenceAnswer:
    curve = served.model.influence(request.sources, _times(served, request.t), request.unknown)
    return InfluenceAnswer(
        **origin(served),
        t=curve.t.tolist(),
        **_shown(curve),
    )


def influence_batch(served: Served, request: InfluenceRequest) -> InfluenceBatch:
    times = served.model.times(_times(served, request.t))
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
        results.append(SetInfluence(**_shown(curve)))
    return InfluenceBatch(**origin(served), t=times.tolist(), results=results)


def _times(served: Served, given: list[float | str] | None) -> list[float] | None:
    return None if given is None else [in_unit(time, served.time_unit) for time in given]


def _shown(curve: Curve) -> dict[str, Any]:
    values = {name: getattr(curve, name).tolist() for name in ("influence", "lower", "upper")}
    return {"sources": list(curve.sources), **values, "warnings": list(curve.warnings)}


def origin(served: Served) -> dict[str, Any]:
    return {"model_version": served.model_version, "model_id": served.model_id, "time_unit": served.time_unit}
