"""Small curves from a cached model, without FastAPI's routing and parameters, which take twice as long as the curve.

Whatever else comes, a mistake included, goes on to the route.
"""

from collections import defaultdict
from contextlib import suppress
from urllib.parse import parse_qsl

from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from reachcurve.api.bodies import JSON
from reachcurve.api.queries import INLINE_SOURCES, router, set_request
from reachcurve.errors import ReachcurveError
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.service import queries
from reachcurve.service.registry import Registry


class Shortcut:
    """For requests to /influence that have no body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = None
        if scope["method"] == "GET":
            with suppress(ReachcurveError, ValueError):
                body = _curve(scope["app"].state.services.registry, scope["query_string"].decode("ascii"))
        if body is None:
            return await self._app(scope, receive, send)
        scope["route"] = router.routes[0]  # for the log and the metrics
        return await Response(body, media_type=JSON)(scope, receive, send)


def _curve(registry: Registry, query: str) -> str | None:
    given = defaultdict(list)
    for name, value in parse_qsl(query, keep_blank_values=True):
        given[name].append(value)
    (dataset,) = given.pop("dataset", [DEFAULT_DATASET])
    (version,) = given.pop("model", [None])
    (unknown,) = given.pop("unknown", ["error"])
    if version is not None and not (version.isascii() and version.isdigit()):
        return None
    if (served := registry.cached(dataset, None if version is None else int(version))) is None:
        return None
    request = set_request(given.pop("sources", []), given.pop("source", []), given.pop("t", []), unknown)
    if given or len(request.sources) > INLINE_SOURCES:
        return None
    return queries.influence(served, request).model_dump_json()
