"""Every request gets an id, a line in the log and a place in the metrics."""

import logging
import random
import re
import time

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve import logs
from reachcurve.api.monitoring import Metrics

logger = logging.getLogger("reachcurve.request")

_GIVEN_ID = re.compile(rb"[\w.:=-]{1,128}")
_POLLED = {"/healthz", "/readyz", "/metrics"}


class Observation:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        id = dict(scope["headers"]).get(b"x-request-id", b"")
        if not _GIVEN_ID.fullmatch(id):
            id = b"%016x" % random.getrandbits(64)
        logs.request_id.set(id.decode())  # never reset: the server logs an unexpected error after this has returned
        status, started = 500, time.perf_counter()

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                others = [header for header in message.get("headers", ()) if header[0] != b"x-request-id"]
                message["headers"] = [*others, (b"x-request-id", id)]
            await send(message)

        self._metrics.in_flight.inc()
        try:
            return await self._app(scope, receive, send_with_id)
        finally:
            self._metrics.in_flight.dec()
            self._record(scope, status, time.perf_counter() - started)

    def _record(self, scope: Scope, status: int, seconds: float) -> None:
        # The route's pattern, never the address: that holds users' ids, and a key if someone put one there.
        route = getattr(scope.get("route"), "path_format", "other")
        self._metrics.observe(scope["method"], route, status, seconds)
        level = logging.DEBUG if route in _POLLED and status < 400 else logging.INFO
        if logger.isEnabledFor(level):
            client, _ = scope.get("client") or (None, None)
            ms = round(1000 * seconds, 2)
            shown = logs.fields(method=scope["method"], route=route, status=status, ms=ms, client=client)
            logger.handle(
                logger.makeRecord(logger.name, level, "", 0, "request", (), None, extra=shown)
            )  # no stack walk
