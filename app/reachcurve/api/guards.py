"""Checks that every route shares: nothing in a request is silently ignored, and no body is read without a limit."""

import inspect
from collections.abc import Callable, Container, Coroutine
from functools import cached_property
from typing import Annotated, Any, get_args, get_origin
from urllib.parse import parse_qsl

import numpy as np
from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from pydantic_core import from_json
from starlette.types import Receive, Scope, Send

from reachcurve.api.access import is_query
from reachcurve.api.admission import Lane, NeedsTurn, admitted, has_body
from reachcurve.api.bodies import JSON, check_stated_length, limited, media_type
from reachcurve.api.context import DEFAULT_PAGE, Route
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.limits import MAX_BODY_BYTES, MAX_NAMED_SOURCES
from reachcurve.notices import quote

MAX_BODY_VALUES = MAX_NAMED_SOURCES + 200_000  # the largest request that can be valid, with room to spare

# So much is parsed and checked in about two milliseconds.
_LIGHT_ADDRESS_BYTES = 2048
_LIGHT_BODY_BYTES = 4096
_SPLIT = "split the request"
_ELSEWHERE = params.Depends, params.Header

_heavy_routes: set[Callable[..., Any]] = set()


def heavy(route: Route) -> Route:
    """Mark a route whose work grows with what is stored, so that no request to it can be known to be light."""
    _heavy_routes.add(route)
    return route


def router(*tags: str) -> APIRouter:
    return APIRouter(tags=[*tags], route_class=GuardedRoute, generate_unique_id_function=lambda route: route.name)


class GuardedRoute(APIRoute):
    reads_itself = False

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = self.endpoint if self.reads_itself else super().get_route_handler()
        repeatable, takes_json = _inputs(self.endpoint, self.param_convertors)
        streams_its_body = "requestBody" in (self.openapi_extra or {})
        marked_heavy, query = self.endpoint in _heavy_routes, is_query(self.path)

        async def guarded(request: Request) -> Response:
            with_body = has_body(request.scope)
            if not admitted.get():
                request = await _light(request, with_body, streams_its_body, marked_heavy, query)
            elif not streams_its_body:
                request = limited(request, MAX_BODY_BYTES, _SPLIT)
            _check_parameters(request, repeatable)
            if not streams_its_body and with_body and (body := await request.body()):
                if not takes_json and body.strip() not in (b"", b"{}", b"null"):
                    raise InvalidInput(f"this route takes no body, but got {quote(body[:200])}; use its parameters")
                if takes_json and not self.reads_itself:
                    await read_json(request)  # FastAPI's own parse fails in several ways, some of which name no place
            response: Response = await handle(request)
            return response

        return guarded


class SelfReadingRoute(GuardedRoute):
    """Its function takes only the request, so nothing is solved for it, and nothing is closed after it."""

    reads_itself = True

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] not in (self.methods or ()):
            return await super().handle(scope, receive, send)
        return await (await self._guarded(Request(scope, receive)))(scope, receive, send)

    @cached_property
    def _guarded(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.get_route_handler()


def _inputs(route: Callable[..., Any], in_path: Container[str]) -> tuple[dict[str, bool], bool]:
    """Whether each of a route's query parameters may be repeated, and whether it takes a body."""
    repeatable, takes_json = {}, False
    for name, parameter in inspect.signature(route).parameters.items():
        kind, *marks = get_args(hint) if get_origin(hint := parameter.annotation) is Annotated else [hint]
        if any(isinstance(mark, params.Body) for mark in marks):
            takes_json = True
        elif not (name in in_path or kind in (Request, Response) or any(isinstance(m, _ELSEWHERE) for m in marks)):
            repeatable[name] = get_origin(kind) is list
    return repeatable, takes_json


async def _light(request: Request, with_body: bool, streams_its_body: bool, marked_heavy: bool, query: bool) -> Request:
    """The same request, if nothing that can be seen before it is parsed says that it needs a turn."""
    if streams_its_body:
        raise NeedsTurn(Lane.UPLOAD)
    writes = not query and request.method != "GET"
    lane = Lane.LONG_QUERY if query else Lane.HEAVY_WRITE if writes else Lane.HEAVY_READ
    if with_body:
        check_stated_length(request, MAX_BODY_BYTES, _SPLIT)  # so that it need not wait to be refused
    if marked_heavy or len(request.scope["query_string"]) > _LIGHT_ADDRESS_BYTES:
        raise NeedsTurn(lane)
    try:
        if with_body:
            await (request := limited(request, _LIGHT_BODY_BYTES, "")).body()
    except TooLarge:
        raise NeedsTurn(lane) from None
    if not query and _asks_for_a_long_page(request):
        raise NeedsTurn(lane)
    if writes:
        raise NeedsTurn(Lane.WRITE)
    return request


def _asks_for_a_long_page(request: Request) -> bool:
    limit = request.query_params.get("limit")
    return limit is not None and not (limit.isdecimal() and len(limit) < 10 and int(limit) <= DEFAULT_PAGE)


def parameters(request: Request) -> list[tuple[str, str]]:
    """As `request.query_params` has them, in half its time."""
    if (found := request.scope.get("parameters")) is None:
        found = request.scope["parameters"] = parse_qsl(request.scope["query_string"].decode("latin-1"), True)
    return found


def _check_parameters(request: Request, repeatable: dict[str, bool]) -> None:
    seen = set()
    for name, _ in parameters(request):
        if name not in repeatable:
            known = f"this route takes {', '.join(repeatable)}" if repeatable else "this route takes none"
            raise InvalidInput(f"unknown query parameter {quote(name)}; {known}", code="unknown_field", field=name)
        if name in seen and not repeatable[name]:
            raise InvalidInput(f"query parameter {quote(name)} is given more than once; give one value", field=name)
        seen.add(name)


async def read_json(request: Request) -> object:
    if not (body := await request.body()):
        raise InvalidInput("the body is required", code="missing_field")
    media_type(request, [JSON])
    # Parsing blocks every other request, and takes up to forty times the body's size.
    if len(body) > MAX_BODY_VALUES and _count_values(body) > MAX_BODY_VALUES:
        raise TooLarge(f"the body holds more than {MAX_BODY_VALUES:,} values; split the request")
    try:
        return from_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        raise InvalidInput(f"the body is not valid JSON in UTF-8: {error}") from None


def _count_values(json: bytes) -> int:
    """Commas and opening brackets outside strings."""
    text = np.frombuffer(json.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = text[~np.logical_xor.accumulate(text == ord('"'))].tobytes()
    return sum(map(outside.count, (b",", b"[", b"{")))
