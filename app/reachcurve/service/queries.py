"""Curves from a model in memory."""

from collections.abc import Mapping, Sequence
from typing import Any

from reachcurve.arrays import FloatArray
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import in_unit
from reachcurve.limits import MAX_VALUES
from reachcurve.model.model import Curve, Model, Unknown
from reachcurve.notices import placed, quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.queries import (
    InfluenceAnswer,
    InfluenceBatch,
    InfluenceRequest,
    SetInfluence,
    SetRequest,
    SourceSet,
    ids_of,
)
from reachcurve.service.registry import Served

# What Python spends beside the arithmetic, in the unit of that: numbers read.
_CURVE_COST = 20_000  # on each curve
_ITEM_COST = 50  # on each time and each id


def influence(served: Served, request: SetRequest) -> InfluenceAnswer:
    curve = _curve(served, request, _times(served, request.t), request.unknown)
    return InfluenceAnswer(**origin(served), **_at_times(curve), **_shown(curve))


def influence_batch(served: Served, request: InfluenceRequest) -> InfluenceBatch:
    times = served.model.times(_times(served, request.t))
    if len(request.sets) * len(times) > MAX_VALUES:
        raise InvalidInput(
            f"{len(request.sets):,} sets at {len(times):,} times are more than {MAX_VALUES:,} values; "
            "name fewer times, or split the request",
            {"limit": MAX_VALUES},
        )
    results, shared = [], served.model.influence([], times)
    for index, given in enumerate(request.sets):
        try:
            curve = _curve(served, given, times, request.unknown)
        except InvalidInput as error:
            raise type(error)(
                *placed(f"sets[{index}]", str(error), error.arguments), code=error.code, field=error.field
            ) from None
        results.append(SetInfluence(**_shown(curve)))
        shared = max(shared, curve, key=_whole_baseline)
    return InfluenceBatch(**origin(served), **_at_times(shared), results=results)


def _whole_baseline(curve: Curve) -> float:
    """It is largest for the set with the largest usual size."""
    return 0.0 if curve.baseline is None else float(curve.baseline.sum())


def _curve(served: Served, given: list[str] | SourceSet, t: list[float] | FloatArray | None, unknown: Unknown) -> Curve:
    if not isinstance(given, SourceSet):
        return served.model.influence(given, t, unknown)
    return served.model.influence(given.sources, t, unknown, given.amounts, delays_in(given.delays, served.time_unit))


def delays_in(delays: Mapping[str, float | str] | None, unit: TimeUnit) -> dict[str, float] | None:
    if not delays:
        return None
    return {source: in_unit(delay, unit, f"delays[{quote(source)}]") for source, delay in delays.items()}


def influence_cost(served: Served, request: SetRequest) -> int:
    return curves_cost(served.model, [request.sources], request.t, request.unknown)


def batch_cost(served: Served, request: InfluenceRequest) -> int:
    return curves_cost(served.model, [ids_of(given) for given in request.sets], request.t, request.unknown)


def curves_cost(model: Model, sets: Sequence[Sequence[str]], t: Sequence[object] | None, unknown: Unknown) -> int:
    n_times = len(t or model.times(None))
    named = [id for ids in sets for id in ids]  # work adds up over sources, so one estimate does for all sets
    cost = len(sets) * (_CURVE_COST + _ITEM_COST * n_times) + _ITEM_COST * len(named) + model.work(named, n_times)
    if unknown == "error" and not model.index_of.keys() >= set(named):
        cost += _ITEM_COST * len(model.source_ids)  # the refusal looks for near misses among all ids
    return cost


def _times(served: Served, given: list[float | str] | None) -> list[float] | None:
    return None if given is None else [in_unit(time, served.time_unit) for time in given]


def _at_times(curve: Curve) -> dict[str, Any]:
    names = ("t",) if curve.baseline is None else ("t", "baseline", "baseline_lower", "baseline_upper")
    return {name: getattr(curve, name).tolist() for name in names}


def _shown(curve: Curve) -> dict[str, Any]:
    values = {"influence": curve.influence.tolist(), "lower": curve.lower.tolist(), "upper": curve.upper.tolist()}
    return {"sources": curve.sources, **values, "warnings": curve.warnings}


def origin(served: Served) -> dict[str, Any]:
    return {
        "model_version": served.model_version,
        "model_id": served.model_id,
        "time_unit": served.time_unit,
        "measure": served.model.measure,
    }
