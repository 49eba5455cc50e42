"""The one way in which a route asks a model. The estimated cost decides where the work runs, and what it waits for.

A cost counts numbers read, at about 10 ns each. An estimate within a factor of three will do.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar, cast

from fastapi import Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from reachcurve.api.admission import Lane, NeedsTurn, admitted
from reachcurve.api.bodies import JSON
from reachcurve.api.context import Services
from reachcurve.formats.answers import Answer, answer_csv
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.service.registry import Served

Question = TypeVar("Question")

LIGHT_COST = 200_000  # runs at once on the event loop, as handing it over would take as long
SHORT_COST = 10_000_000  # never waits behind a longer one

_PIECE_BYTES = 128 * 1024


async def answer(
    use: Services,
    compute: Callable[[Served, Question], BaseModel],
    cost: Callable[[Served, Question], int],
    question: Question,
    dataset: str,
    version: int | None,
    format: str = "json",
    file_name: str = "answer",
) -> Response:
    """`cost` runs on the event loop, so it must be quick and must not touch the database.

    Unless the work is light, the route starts again in a side process: it must change nothing before this call.
    """
    served = use.registry.cached(dataset, version) or await run_in_threadpool(use.registry.load, dataset, version)

    def respond() -> Response:
        return _written(compute(served, question), format, file_name)

    if admitted.get():
        return await run_in_threadpool(respond)
    if (numbers := cost(served, question)) > LIGHT_COST:
        raise NeedsTurn(Lane.SHORT_QUERY if numbers <= SHORT_COST else Lane.LONG_QUERY)
    return respond()


def _written(result: BaseModel, format: str, file_name: str) -> Response:
    if format == "json":
        if admitted.get() and isinstance(getattr(result, "results", None), list):
            return StreamingResponse(_json_in_pieces(result), media_type=JSON)
        return Response(_json(result), media_type=JSON)
    headers = {"Content-Disposition": f'attachment; filename="{file_name}.csv"'}
    return StreamingResponse(answer_csv(cast(Answer, result)), 200, headers, CSV_MEDIA_TYPE)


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
