"""Checks that every route shares: nothing in a request is silently ignored, and no body is read without a limit."""

from collections.abc import Callable, Coroutine
from typing import Any, get_origin

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from pydantic_core import from_json

from reachcurve.api.bodies import JSON, limited, media_type
from reachcurve.errors import InvalidInput, TooLarge
from reachcurve.limits import MAX_BODY_BYTES, MAX_NAMED_SOURCES
from reachcurve.notices import quote

MAX_BODY_VALUES = MAX_NAMED_SOURCES + 200_000  # the largest request that can be valid, with room to spare


def router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=GuardedRoute)


class GuardedRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        repeatable = {
            field.alias: get_origin(field.field_info.annotation) is list for field in self.dependant.query_params
        }
        streams_its_body = "requestBody" in (self.openapi_extra or {})

        async def guarded(request: Request) -> Response:
            _check_parameters(request, repeatable)
            if not streams_its_body:
                request = limited(request, MAX_BODY_BYTES, "split the request")
                _check_body(request, await request.body(), expected=self.body_field is not None)
            return await handle(request)

        return guarded


def _check_parameters(request: Request, repeatable: dict[str, bool]) -> None:
    seen = set()
    for name, _ in request.query_params.multi_items():
        if name not in repeatable:
            known = f"this route takes {', '.join(repeatable)}" if repeatable else "this route takes none"
            raise InvalidInput(f"unknown query parameter {quote(name)}; {known}")
        if name in seen and not repeatable[name]:
            raise InvalidInput(f"query parameter {quote(name)} is given more than once; give one value")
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
