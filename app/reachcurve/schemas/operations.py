"""What a model can be asked. Routes, their parameters, client calls, flags and the reference all start from here."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from reachcurve.schemas.fields import Strict
from reachcurve.schemas.forecasts import ForecastAnswer, ForecastBatch, ForecastRequest, NewCampaignRequest
from reachcurve.schemas.plans import (
    AllocationAnswer,
    AllocationRequest,
    EvaluationAnswer,
    EvaluationRequest,
    FrontierAnswer,
    FrontierRequest,
    OverlapAnswer,
    OverlapRequest,
    ResponsesAnswer,
    ResponsesRequest,
    SeedsAnswer,
    SeedsRequest,
)
from reachcurve.schemas.queries import FromModel, InfluenceAnswer, InfluenceBatch, InfluenceRequest, SetRequest

Asked = TypeVar("Asked", bound=Strict)
Answered = TypeVar("Answered", bound=FromModel)


@dataclass(frozen=True)
class Operation(Generic[Asked, Answered]):
    """`get` and `post` name the routes that it has: one takes the request as parameters, and the other as a body."""

    path: str
    request: type[Asked]
    answer: type[Answered]
    get: str | None = None
    post: str | None = None

    @property
    def routes(self) -> list[tuple[str, str]]:
        return [(method, name) for method, name in (("GET", self.get), ("POST", self.post)) if name]


CURVE = Operation("/influence", SetRequest, InfluenceAnswer, get="influence")
CURVES = Operation("/influence", InfluenceRequest, InfluenceBatch, post="influence_of_many_sets")
FORECAST = Operation("/forecast", NewCampaignRequest, ForecastAnswer, get="forecast")
FORECASTS = Operation("/forecast", ForecastRequest, ForecastBatch, post="forecast_many")
SEEDS = Operation("/seeds", SeedsRequest, SeedsAnswer, get="seeds", post="seeds_from_a_body")
FRONTIER = Operation("/seeds/frontier", FrontierRequest, FrontierAnswer, get="frontier", post="frontier_from_a_body")
EVALUATE = Operation(
    "/seeds/evaluate", EvaluationRequest, EvaluationAnswer, get="evaluate", post="evaluate_from_a_body"
)
OVERLAP = Operation("/overlap", OverlapRequest, OverlapAnswer, get="overlap")
ALLOCATE = Operation("/allocation", AllocationRequest, AllocationAnswer, post="allocation")
RESPONSES = Operation("/allocation/responses", ResponsesRequest, ResponsesAnswer, get="responses")

OPERATIONS: list[Operation[Any, Any]] = [each for each in globals().values() if isinstance(each, Operation)]
