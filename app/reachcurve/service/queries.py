"""Curves from a model in memory."""

from collections.abc import Sequence
from typing import Any

from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.formats.times import in_unit
from reachcurve.limits import MAX_VALUES
from reachcurve.model.model import Curve, Model, Unknown
from reachcurve.model.segments import SegmentCoverage
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetInfluence,
    SetRequest,
)
from reachcurve.service.registry import Served

# What Python spends beside the arithmetic, in the unit of that: numbers read.
_CURVE_COST = 20_000  # on each curve
_ITEM_COST = 50  # on each time and each id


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


def influence_cost(served: Served, request: SetRequest) -> int:
    return _cost(served.model, [request.sources], request.t, request.unknown)


def batch_cost(served: Served, request: InfluenceRequest) -> int:
    return _cost(served.model, request.sets, request.t, request.unknown)


def _cost(model: Model, sets: Sequence[Sequence[str]], t: Sequence[object] | None, unknown: Unknown) -> int:
    n_times = len(t or model.times(None))
    cost = sum(_CURVE_COST + _ITEM_COST * (n_times + len(ids)) + curve_work(model, ids, n_times) for ids in sets)
    if unknown == "error" and any(id not in model.index_of for ids in sets for id in ids):
        cost += _ITEM_COST * len(model.source_ids)  # the refusal looks for near misses among all ids
    return cost


def curve_work(model: Model, sources: Sequence[str], n_times: int) -> int:
    rows, work = model.rows(sources, "infer"), 0
    for part in model.function.parts:
        own = rows[rows < part.n_rows - 1]
        if isinstance(part, SegmentCoverage):
            fans = int((part.fans.starts[own + 1] - part.fans.starts[own]).sum())
            work += (len(rows) * len(part.sizes) + fans) * (n_times + len(model.intervals.times))
        else:
            work += 5 * int((part.starts[own + 1] - part.starts[own]).sum())
    return work


def _times(served: Served, given: list[float | str] | None) -> list[float] | None:
    return None if given is None else [in_unit(time, served.time_unit) for time in given]


def _shown(curve: Curve) -> dict[str, Any]:
    values = {name: getattr(curve, name).tolist() for name in ("influence", "lower", "upper")}
    return {"sources": list(curve.sources), **values, "warnings": list(curve.warnings)}


def origin(served: Served) -> dict[str, Any]:
    return {"model_version": served.model_version, "model_id": served.model_id, "time_unit": served.time_unit}
