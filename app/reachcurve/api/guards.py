"""Checks that every route shares: nothing in a request is silently ignored, and no body is read without a limit."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar, get_origin

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

from reachcurve.api.access import is_query, route_path
from reachcurve.api.admission import Lane, NeedsTurn, admitted
from reachcurve.api.bodies import JSON, check_stated_length, limited, media_type
from reachcurve.api.context import DEFAULT_PAGE
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.limits import MAX_BODY_BYTES, MAX_NAMED_SOURCES
from reachcurve.notices import quote

MAX_BODY_VALUES = MAX_NAMED_SOURCES + 200_000  # the largest request that can be valid, with room to spare

# So much is parsed and checked in about two milliseconds.
_LIGHT_ADDRESS_BYTES = 2048
_LIGHT_BODY_BYTES = 4096
_SPLIT = "split the request"

Route = TypeVar("Route", bound=Callable[..., Any])

_heavy_routes: set[Callable[..., Any]] = set()


def heavy(route: Route) -> Route:
    """Mark a route whose work grows with what is stored, so that no request to it can be known to be light."""
    _heavy_routes.add(route)
    return route


def router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=GuardedRoute)


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        repeatable = {
            field.alias: get_origin(field.field_info.annotation) is list for field in self.dependant.query_params
        }
        streams_its_body = "requestBody" in (self.openapi_extra or {})
        marked_heavy = self.endpoint in _heavy_routes

        async def guarded(request: Request) -> Response:
            if not admitted.get():
                request = await _light(request, streams_its_body, marked_heavy)
            elif not streams_its_body:
                request = limited(request, MAX_BODY_BYTES, _SPLIT)
            _check_parameters(request, repeatable)
            if not streams_its_body:
                _check_body(request, await request.body(), expected=self.body_field is not None)
            return await handle(request)

        return guarded


async def _light(request: Request, streams_its_body: bool, marked_heavy: bool) -> Request:
    """The same request, if nothing that can be seen before it is parsed says that it needs a turn."""
    if streams_its_body:
        raise NeedsTurn(Lane.UPLOAD)
    query = is_query(route_path(request.scope))
    writes = not query and request.method != "GET"
    lane = Lane.LONG_QUERY if query else Lane.HEAVY_WRITE if writes else Lane.HEAVY_READ
    check_stated_length(request, MAX_BODY_BYTES, _SPLIT)  # so that it need not wait to be refused
    if marked_heavy or len(request.scope["query_string"]) > _LIGHT_ADDRESS_BYTES:
        raise NeedsTurn(lane)
    try:
        await (request := limited(request, _LIGHT_BODY_BYTES, "")).body()
    except TooLarge:
        raise NeedsTurn(lane) from None
    if _asks_for_a_long_page(request):
        raise NeedsTurn(lane)
    if writes:
        raise NeedsTurn(Lane.WRITE)
    return request


def _asks_for_a_long_page(request: Request) -> bool:
    limit = request.query_params.get("limit")
    return limit is not None and not (limit.isdecimal() and len(limit) < 10 and int(limit) <= DEFAULT_PAGE)


def _check_parameters(request: Request, repeatable: dict[str, bool]) -> None:
    seen = set()
    for name, _ in request.query_params.multi_items():
        if name not in repeatable:
            known = f"this route takes {', '.join(repeatable)}" if repeatable else "this route takes none"
            raise InvalidInput(f"unknown query parameter {quote(name)}; {known}", code="unknown_field", field=name)
        if name in seen and not repeatable[name]:
            raise InvalidInput(f"query parameter {quote(name)} is given more than once; give one value", field=name)
        seen.add(name)


def _check_body(request: Request, body: bytes, *, expected: bool) -> None:
    if not expected:
        if body.strip() not in (b"", b"{}", b"null"):
            raise InvalidInput(f"this route takes no body, but got {quote(body[:200])}; use its query parameters")
    elif body:
        media_type(request, [JSON])
        # Parsing blocks every other request, and takes up to forty times the body's size.
        if len(body) > MAX_BODY_VALUES and _count_values(body) > MAX_BODY_VALUES:
            raise TooLarge(f"the body holds more than {MAX_BODY_VALUES:,} values; split the request")
        try:  # FastAPI's own parse fails in several ways, some of them a 400 that names no place
            from_json(body.removeprefix(b"\xef\xbb\xbf"))
        except ValueError as error:
            raise InvalidInput(f"the body is not valid JSON in UTF-8: {error}") from None


def _count_values(json: bytes) -> int:
    """Commas and opening brackets outside strings."""
    text = np.frombuffer(json.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    return sum(map(outside.count, (b",", b"[", b"{")))
