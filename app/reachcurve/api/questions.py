"""The routes that ask a model. The estimated cost decides where the work runs, and what it waits for.

A cost counts numbers read, at about 10 ns each. An estimate within a factor of three will do.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar, cast

from fastapi import Body, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from reachcurve.api import examples, guards
from reachcurve.api.admission import Lane, NeedsTurn, admitted
from reachcurve.api.bodies import JSON
from reachcurve.api.context import AnswerFormat, Dataset, ModelVersion, Services, TextId, Use, as_csv, takes
from reachcurve.formats.answers import Answer, answer_csv
from reachcurve.schemas import operations as ask
from reachcurve.schemas.contributions import ContributionsAnswer, ContributionsRequest
from reachcurve.schemas.fields import DEFAULT_DATASET, Strict
from reachcurve.schemas.flat import flat_fields, request_of
from reachcurve.schemas.forecasts import ForecastAnswer, ForecastQuestion
from reachcurve.schemas.operations import Operation
from reachcurve.service import browse, contributions, forecasts, plans, queries
from reachcurve.service.lookup import no_such_cascade
from reachcurve.service.registry import Served
from reachcurve.validation import validated

Asked = TypeVar("Asked")

LIGHT_COST = 200_000  # runs at once on the event loop, as handing it over would take as long
SHORT_COST = 10_000_000  # never waits behind a longer one

_PIECE_BYTES = 128 * 1024

router = guards.router()


@dataclass(frozen=True)
class Work(Generic[Asked]):
    """`cost` runs on the event loop, so it must be quick and must not touch the database."""

    run: Callable[[Served, Asked], BaseModel]
    cost: Callable[[Served, Asked], int]
    tag: str
    file_name: str


WORK: dict[Operation[Any, Any], Work[Any]] = {  # routes are tried in turn, and small curves are asked for most
    ask.CURVE: Work(queries.influence, queries.influence_cost, "Curves", "curve"),
    ask.CURVES: Work(queries.influence_batch, queries.batch_cost, "Curves", "curves"),
    ask.FORECAST: Work(forecasts.new_campaign, forecasts.new_campaign_cost, "Forecasts", "forecast"),
    ask.FORECASTS: Work(forecasts.batch, forecasts.batch_cost, "Forecasts", "forecasts"),
    ask.SEEDS: Work(plans.seeds, plans.cost, "Plans", "plan"),
    ask.FRONTIER: Work(plans.frontier, plans.cost, "Plans", "frontier"),
    ask.EVALUATE: Work(plans.evaluation, plans.cost, "Plans", "evaluation"),
    ask.OVERLAP: Work(plans.overlap, plans.overlap_cost, "Plans", "overlap"),
    ask.ALLOCATE: Work(plans.allocation, plans.allocation_cost, "Budgets", "split"),
    ask.RESPONSES: Work(plans.responses, plans.responses_cost, "Budgets", "responses"),
}


class Address(Strict):
    """What every question has in its address, even in a POST."""

    dataset: Dataset = DEFAULT_DATASET
    model: ModelVersion = None
    format: AnswerFormat = "json"


_IN_ADDRESS, _DEFAULT_ADDRESS = set(Address.model_fields), Address()


def _add_route(operation: Operation[Strict, Any], work: Work[Any], method: str, name: str) -> None:
    """Its signature only describes it. One check of the whole request is far quicker than one for each parameter."""
    repeated = {flat.name for flat in flat_fields(operation.request) if flat.repeats}

    async def route(request: Request) -> Response:
        given: dict[str, Any] = {}
        for key, value in guards.parameters(request):
            if key in repeated:
                given.setdefault(key, []).append(value)
            else:
                given[key] = value
        address = _DEFAULT_ADDRESS if _IN_ADDRESS.isdisjoint(given) else request_of(Address, given)
        if method == "GET":
            asked = request_of(operation.request, given)
        else:
            asked = validated(operation.request, await guards.read_json(request))
        return await _answer(request.app.state.services, work, asked, address)

    body = Annotated[operation.request, Body(openapi_examples=examples.BODIES.get(name))]  # type: ignore[name-defined]
    described = takes(operation.request) if method == "GET" else takes(body=body)
    router.add_api_route(
        operation.path,
        takes(Address)(described(route)),
        methods=[method],
        name=name,
        tags=[work.tag],
        description=inspect.getdoc(operation.request),
        response_model=operation.answer,
        route_class_override=guards.SelfReadingRoute,
    )


for _operation, _work in WORK.items():
    for _method, _name in _operation.routes:
        _add_route(_operation, _work, _method, _name)


@router.get("/contributions", tags=["Budgets"], response_model=ContributionsAnswer, name="contributions")
@guards.heavy
@takes(ContributionsRequest, Address)
def past_contributions(use: Use, **given: Any) -> Response:
    """What each source brought in the version's own cascades and its return, beside what would have come anyway."""
    asked, address = request_of(ContributionsRequest, given), request_of(Address, given)
    served = use.registry.load(address.dataset, address.model)
    answer = contributions.of_version(use.database, address.dataset, served, asked)
    return (
        as_csv(answer_csv(answer), "contributions")
        if address.format == "csv"
        else Response(_json(answer), media_type=JSON)
    )


@router.get("/cascades/{id:text}/forecast", tags=["Forecasts"], response_model=ForecastAnswer)
@guards.heavy
@takes(ForecastQuestion, Address)
async def forecast_stored(
    request: Request,
    use: Use,
    id: Annotated[TextId, Path(openapi_examples=examples.example("spring-1"))],  # one that no other example deletes
    **given: Any,
) -> Response:
    """How a stored cascade will turn out, from its responses up to its window."""
    question, address, dataset = request_of(ForecastQuestion, given), request_of(Address, given), given["dataset"]
    record = await run_in_threadpool(forecasts.find_record, use.database, dataset, id)
    if record is None or not request.scope["raw_path"].endswith(b"/forecast"):
        # The address is also that of a cascade whose id ends in /forecast.
        if await run_in_threadpool(forecasts.find_record, use.database, dataset, f"{id}/forecast") is None:
            raise no_such_cascade(dataset, f"{id}/forecast" if record else id)
        cascade = await run_in_threadpool(browse.get_cascade, use.database, dataset, f"{id}/forecast")
        return Response(cascade.model_dump_json(), media_type=JSON)
    stored = forecasts.StoredRequest(record, question)
    work = Work(forecasts.stored, forecasts.stored_cost, "Forecasts", "forecast")
    return await _answer(use, work, stored, address)


async def _answer(use: Services, work: Work[Asked], asked: Asked, address: Address) -> Response:
    """Unless the work is light, the route starts again in a side process: it must change nothing before this call."""
    version = address.dataset, address.model
    served = use.registry.cached(*version) or await run_in_threadpool(use.registry.renew, *version)

    def respond() -> Response:
        result = work.run(served, asked)
        if address.format == "csv":
            return as_csv(answer_csv(cast(Answer, result)), work.file_name)
        if admitted.get() and isinstance(getattr(result, "results", None), list):
            return StreamingResponse(_json_in_pieces(result), media_type=JSON)
        return Response(_json(result), media_type=JSON)

    if admitted.get():
        return await run_in_threadpool(respond)
    if (numbers := work.cost(served, asked)) > LIGHT_COST:
        raise NeedsTurn(Lane.SHORT_QUERY if numbers <= SHORT_COST else Lane.LONG_QUERY)
    return respond()


def _json_in_pieces(batch: Any) -> Iterator[bytes]:
    """A batch's `results` can take a hundred megabytes as text, which need never be in memory at once."""
    piece = bytearray(_json(batch, exclude={"results"}).removesuffix(b"}") + b',"results":[')
    for index, result in enumerate(batch.results):
        piece += (b"," if index else b"") + _json(result)
        if len(piece) >= _PIECE_BYTES:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece + b"]}")


def _json(value: BaseModel, exclude: set[str] | None = None) -> bytes:
    return value.__pydantic_serializer__.to_json(value, by_alias=True, exclude=exclude)
