"""From a request to the cascades in its body."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Annotated, Any, BinaryIO, TypeVar

from fastapi import Query, Request, Response
from pydantic import BaseModel

from reachcurve.api.bodies import consume_in_thread, content_type, is_gzipped, limited, media_type
from reachcurve.api.context import Services
from reachcurve.api.problems import problem
from reachcurve.errors import UnsupportedFormat
from reachcurve.formats.readers import READERS, XLSX, read
from reachcurve.formats.reading import Ambiguous, Placed, Reading
from reachcurve.schemas.files import Format, TableFormat, parameter_type

Result = TypeVar("Result")
Route = TypeVar("Route", bound=Callable[..., Any])

# These do not tell the format. Browsers on Windows call a CSV file application/vnd.ms-excel.
_VAGUE = ("text/plain", "application/octet-stream", "application/vnd.ms-excel")
_FORMAT_OF = {reader.media_type: format for format, reader in READERS.items() if reader.media_type not in _VAGUE}


def takes_options(options: type[BaseModel], *names: str) -> Callable[[Route], Route]:
    """Declare fields of `options` as a route's query parameters, which it then gets as keywords.

    FastAPI takes a model as query parameters only where the route has no others.
    """

    def declare(route: Route) -> Route:
        signature = inspect.signature(route)
        parameters = [known for known in signature.parameters.values() if known.kind is not known.VAR_KEYWORD]
        for name in names:
            field = options.model_fields[name]
            kind = parameter_type(field.annotation) | None
            shape = Annotated[kind, Query(description=field.description)]  # type: ignore[valid-type]
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=shape))
        route.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        return route

    return declare


def format_of(request: Request, given: Format | None) -> Format:
    kind = content_type(request, [*_FORMAT_OF, *_VAGUE])
    if (format := given or _FORMAT_OF.get(kind)) is None:
        raise UnsupportedFormat(f"Content-Type {kind} does not tell the format; pass format={'|'.join(READERS)}")
    return format


def cost_format_of(request: Request, given: TableFormat | None) -> TableFormat:
    kind = media_type(request, [READERS["csv"].media_type, READERS["tsv"].media_type, XLSX, *_VAGUE])
    return given or ("xlsx" if kind == XLSX else "csv")


async def read_upload(
    request: Request, use: Services, reading: Reading, store: Callable[[Iterator[Placed]], Result]
) -> Result:
    reader, gzipped = READERS[reading.options.format or "json"], is_gzipped(request)

    def consume(body: BinaryIO) -> Result:
        with closing(read(body, reading, gzipped=gzipped)) as cascades:
            return store(cascades)

    return await consume_in_thread(limited(request, reader.limit, reader.advice), consume, use.upload_threads)


def with_choices(error: Ambiguous) -> Response:
    """The usual 422, and what a page needs to ask the question."""
    question = {"parameter": error.parameter, "choices": error.choices, "columns": error.columns}
    return problem(422, str(error), None, code=error.code, field=error.field or error.parameter, **question)
