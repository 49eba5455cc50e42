"""How much costly work runs at once. A request waits its turn with its body unread, so waiting takes no memory."""

import asyncio
import math

from anyio import move_on_after
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve.api.access import is_query, route_path
from reachcurve.api.problems import busy, refuse_unread
from reachcurve.settings import Settings

STALL_SECONDS = 30
QUERY_WAIT_SECONDS = 30

_SMALL_QUERY_BYTES = 1024
_SMALL_BODY_BYTES = 1024 * 1024
_RUNNING_LARGE_BODIES, _WAITING_LARGE_BODIES, _BODY_WAIT_SECONDS = 2, 64, 300


class _Gate:
    def __init__(self, running: int, waiting: int, patience: float, work: str) -> None:
        self._turns = asyncio.Semaphore(running)
        self._room = running + waiting
        self._patience = patience
        self.refusal = f"this server is busy with {work}: it runs {running} at once, and {waiting} may wait; try again"

    async def enter(self) -> bool:
        if self._room == 0:
            return False
        self._room -= 1
        entered = False
        try:
            with move_on_after(self._patience):
                entered = await self._turns.acquire()
        finally:
            if not entered:
                self._room += 1
        return entered

    def leave(self) -> None:
        self._room += 1
        self._turns.release()


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._queries = _Gate(settings.max_running_queries, settings.max_waiting_queries, QUERY_WAIT_SECONDS, "queries")
        self._bodies = _Gate(_RUNNING_LARGE_BODIES, _WAITING_LARGE_BODIES, _BODY_WAIT_SECONDS, "large uploads")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        unknown = b"transfer-encoding" in headers or b"content-encoding" in headers
        body_bytes = math.inf if unknown else int(headers.get(b"content-length", 0))
        if body_bytes:
            receive = _impatient(receive)
        if (gate := self._gate(scope, body_bytes, headers.get(b"content-type", b"").lower())) is None:
            return await self._app(scope, receive, send)
        if not await gate.enter():
            return await refuse_unread(busy(gate.refusal), receive, send)
        left = False

        async def leave_then_send(message: Message) -> None:
            nonlocal left
            if not left:  # the work is done, and a client that reads slowly must not keep the turn
                left = True
                gate.leave()
            await send(message)

        try:
            return await self._app(scope, receive, leave_then_send)
        finally:
            if not left:
                gate.leave()

    def _gate(self, scope: Scope, body_bytes: float, kind: bytes) -> _Gate | None:
        path = route_path(scope)
        if is_query(path):
            one_curve = scope["method"] == "GET" and path == "/influence" and body_bytes == 0
            return None if one_curve and len(scope["query_string"]) <= _SMALL_QUERY_BYTES else self._queries
        streamed = path == "/cascades" and kind.startswith(b"application/x-ndjson")
        return self._bodies if (body_bytes > _SMALL_BODY_BYTES or b"spreadsheet" in kind) and not streamed else None


def _impatient(receive: Receive) -> Receive:
    """A client that goes quiet in mid-body would hold its thread, or its turn, for ever."""
    reading = True

    async def receive_in_time() -> Message:
        nonlocal reading
        if not reading:  # what follows the body is the hang-up, which may take as long as it likes
            return await receive()
        with move_on_after(STALL_SECONDS):
            message = await receive()
            reading = message.get("more_body", False)
            return message
        detail = f"no more of the body came for {STALL_SECONDS} seconds; nothing was stored, so send it again"
        raise HTTPException(408, detail, {"Connection": "close"})

    return receive_in_time
