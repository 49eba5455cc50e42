"""Forecasts from a model in memory, of cascades in a request or in the database."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from reachcurve.arrays import FloatArray
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats.reading import Findings, Reading, Worded
from reachcurve.formats.times import in_unit
from reachcurve.limits import MAX_FORECAST_VALUES
from reachcurve.model.forecast import Forecast, outcome_law
from reachcurve.notices import Notice, advise
from reachcurve.schemas.forecasts import (
    CampaignForecast,
    ForecastAnswer,
    ForecastBatch,
    ForecastQuestion,
    ForecastRequest,
    NewCampaignRequest,
)
from reachcurve.service.lookup import existing_dataset
from reachcurve.service.queries import curves_cost, delays_in, origin
from reachcurve.service.registry import Served
from reachcurve.storage import cascades
from reachcurve.storage.database import Database

# What a forecast takes beside its curve, in numbers read.
_REQUEST_COST = 80_000
_CAMPAIGN_COST = 20_000
_VALUE_COST = 15
_EVENT_COST = 50


@dataclass(frozen=True)
class StoredRequest:
    record: cascades.Stored
    question: ForecastQuestion


class _ByPlace(Findings):
    """Keeps each cascade's warnings apart."""

    def __init__(self) -> None:
        super().__init__()
        self.of: dict[str, Findings] = defaultdict(Findings)

    def add_each(self, code: str, places: Sequence[str], worded: Worded) -> None:
        for place in places:
            self.of[place].add(code, place, worded)


def batch(served: Served, request: ForecastRequest) -> ForecastBatch:
    times = _times(served, request, len(request.cascades))
    reading = Reading(dataset_unit=served.time_unit, findings=(findings := _ByPlace()), running=True)
    records = reading.records_of([(f"cascades[{index}]", vars(given)) for index, given in enumerate(request.cascades)])
    found = served.model.forecast(
        list(records.batch), times, request.quantiles, request.target, request.unknown, request.consecutive
    )
    results = [
        CampaignForecast.model_construct(**_shown(served, id, forecast, findings.of[place].notices()))
        for id, place, forecast in zip(records.ids, records.places, found, strict=True)
    ]
    return ForecastBatch(**_asked(served, request, times), results=results)


def new_campaign(served: Served, request: NewCampaignRequest) -> ForecastAnswer:
    cascade = Cascade(request.sources, amounts=request.amounts, delays=delays_in(request.delays, served.time_unit))
    cascade = replace(cascade, context=request.context, region=request.region, size=request.size)
    return _one(served, request, None, cascade, [])


def stored(served: Served, request: StoredRequest) -> ForecastAnswer:
    cascade, notices = next(iter(request.record.batch)), []
    if cascade.window is None:
        meaning = "and no events, so it is taken as not begun"
        if len(cascade.events):
            cascade = replace(cascade, window=max(served.model.horizon, float(cascade.events[-1])) or 1.0)
            meaning = f"so it is taken as watched up to t = {cascade.window:g}, as in training"
        facts = advise(f"This cascade has no window, {meaning}", "If it is running, give it a {}.", "window")
        notices.append(Notice("no_window", *facts))
    return _one(served, request.question, request.record.ids[0], cascade, notices)


def find_record(database: Database, dataset: str, id: str) -> cascades.Stored | None:
    with database.read() as connection:
        return cascades.find(connection, existing_dataset(connection, dataset).id, id)


def batch_cost(served: Served, request: ForecastRequest) -> int:
    events = sum(len(cascade.events) for cascade in request.cascades)
    return _cost(served, request, [cascade.sources for cascade in request.cascades], events)


def new_campaign_cost(served: Served, request: NewCampaignRequest) -> int:
    return _cost(served, request, [request.sources], 0)


def stored_cost(served: Served, request: StoredRequest) -> int:
    batch = request.record.batch
    return _cost(served, request.question, batch.nested("sources"), len(batch["events"]))


def _cost(served: Served, question: ForecastQuestion, sets: Sequence[Sequence[str]], events: int) -> int:
    values = len(question.t or served.model.times(None)) * (len(question.quantiles) + 2)
    own = _REQUEST_COST + len(sets) * (_CAMPAIGN_COST + _VALUE_COST * values) + _EVENT_COST * events
    return own + curves_cost(served.model, sets, question.t, question.unknown)


def _times(served: Served, question: ForecastQuestion, n_cascades: int) -> FloatArray:
    """Refuses what cannot be answered, before any cascade is read."""
    outcome_law(served.model)
    times = served.model.times(question.t and [in_unit(time, served.time_unit) for time in question.t])
    if n_cascades * len(times) * len(question.quantiles) > MAX_FORECAST_VALUES:
        raise InvalidInput(
            f"{n_cascades:,} cascade(s) at {len(times):,} times and {len(question.quantiles):,} quantiles are more "
            f"than {MAX_FORECAST_VALUES:,} values; name fewer times or quantiles, or split the request",
            {"limit": MAX_FORECAST_VALUES},
            code="too_many_values",
        )
    return times


def _one(
    served: Served, question: ForecastQuestion, id: str | None, cascade: Cascade, notices: list[Notice]
) -> ForecastAnswer:
    times = _times(served, question, 1)
    found = served.model.forecast(cascade, times, question.quantiles, question.target, question.unknown)
    return ForecastAnswer(**_asked(served, question, times), **_shown(served, id, found, notices))


def _asked(served: Served, question: ForecastQuestion, times: FloatArray) -> dict[str, Any]:
    return origin(served) | {"t": times.tolist(), "quantiles": question.quantiles, "target": question.target}


def _shown(served: Served, id: str | None, forecast: Forecast, notices: list[Notice]) -> dict[str, Any]:
    outcomes = forecast.outcomes
    if (
        outcome_law(served.model).integers
        and outcomes.max() < 2**53
        and ((whole := outcomes.astype(int)) == outcomes).all()
    ):
        outcomes = whole
    return {
        "id": id,
        "sources": list(forecast.sources),
        "expected": forecast.expected.tolist(),
        "outcomes": outcomes.tolist(),
        "chance": None if forecast.chance is None else forecast.chance.tolist(),
        "so_far": forecast.so_far,
        "warnings": [*forecast.warnings, *notices],
    }
