"""What routes share: the process's services, and the parameters that recur."""

from dataclasses import dataclass, field
from typing import Annotated

from anyio import CapacityLimiter
from fastapi import Depends, Path, Query, Request
from pydantic import AfterValidator
from starlette.convertors import PathConvertor, register_url_convertor

from reachcurve.limits import MAX_PAGE
from reachcurve.queues import Queue
from reachcurve.schemas.fields import DatasetName, checked_id
from reachcurve.service.registry import Registry
from reachcurve.settings import Settings
from reachcurve.storage.database import Database

DEFAULT_PAGE = 100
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
VersionPath = Annotated[int, Path(ge=1, le=_MAX_VERSION, openapi_examples={"first": {"value": 1}})]
DoomedVersion = Annotated[int, Path(ge=1, le=_MAX_VERSION)]  # no example: one click must not delete
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
