"""What routes share: the process's services, and the parameters that recur."""

import inspect
from asyncio import Future
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

from anyio import CapacityLimiter
from cachetools import TTLCache
from fastapi import Depends, Path, Query, Request
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator, BaseModel
from starlette.convertors import PathConvertor, register_url_convertor

from reachcurve.api import examples
from reachcurve.formats.spreadsheet import CSV_MEDIA_TYPE
from reachcurve.limits import MAX_PAGE
from reachcurve.queues import Queue
from reachcurve.schemas.fields import DatasetName, checked_id
from reachcurve.schemas.flat import Flat, flat_fields
from reachcurve.schemas.training import JobOut
from reachcurve.service.registry import Registry
from reachcurve.settings import Settings
from reachcurve.storage.database import Database

Route = TypeVar("Route", bound=Callable[..., Any])

DEFAULT_PAGE = 100
POLL_SECONDS = 0.1
_MAX_VERSION = 2**31 - 1


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    registry: Registry
    queue: Queue
    # Apart from the others, and from each other: an upload may wait long for its client, or for a lock.
    upload_threads: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(16))
    cost_threads: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(4))
    # The latest look at each job that requests wait for. However many do, the database is asked no more often.
    looks: TTLCache[str, Future[JobOut]] = field(default_factory=lambda: TTLCache(1024, POLL_SECONDS))


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"  # slashes and line breaks too


register_url_convertor("text", _AnyText())

Use = Annotated[Services, Depends(_services)]
TextId = Annotated[str, AfterValidator(checked_id)]
Dataset = Annotated[DatasetName, Query(description="The data set.")]
ModelVersion = Annotated[int | None, Query(ge=1, le=_MAX_VERSION, description="A version. Default: the promoted one.")]
VersionPath = Annotated[int, Path(ge=1, le=_MAX_VERSION, openapi_examples=examples.example(1))]
DoomedVersion = Annotated[int, Path(ge=1, le=_MAX_VERSION)]  # no example: one click must not delete
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
AnswerFormat = Annotated[Literal["json", "csv"], Query(description="With `csv`, the answer is a table as text/csv.")]


def as_csv(content: Iterable[bytes], name: str) -> StreamingResponse:
    return StreamingResponse(
        content, 200, {"Content-Disposition": f'attachment; filename="{name}.csv"'}, CSV_MEDIA_TYPE
    )


def takes(*shapes: type[BaseModel], only: tuple[str, ...] = (), **others: Any) -> Callable[[Route], Route]:
    """Declare the fields of `shapes` as a route's query parameters, and `others` by their types. It gets keywords.

    FastAPI takes a model as query parameters only where the route has no others.
    """
    flats = [flat for shape in shapes for flat in flat_fields(shape) if flat.name in only or not only]
    added = [_parameter(flat) for flat in flats]
    added += [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind) for name, kind in others.items()]

    def declare(route: Route) -> Route:
        signature = inspect.signature(route)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        route.__signature__ = signature.replace(parameters=[*own, *added])  # type: ignore[attr-defined]
        return route

    return declare


def _parameter(flat: Flat) -> inspect.Parameter:
    nullable = flat.default is None and not flat.required
    kind: Any = list[str] if flat.repeats else flat.kind | None if nullable else flat.kind
    has_example = flat.name == flat.field and flat.name in examples.PARAMETERS
    shown = examples.example(examples.PARAMETERS[flat.name]) if has_example else None
    annotation = Annotated[kind, Query(description=flat.description, openapi_examples=shown)]
    default = [] if flat.repeats else inspect.Parameter.empty if flat.required else flat.default
    return inspect.Parameter(flat.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
