"""How much costly work runs at once. A request waits its turn with its body unread, so waiting takes no memory."""

import asyncio
import math

from anyio import move_on_after
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve.api.access import is_query, route_path
from reachcurve.api.problems import busy, refuse_unread
from reachcurve.api.shortcut import Shortcut
from reachcurve.errors import Busy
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


class _Turn:
    """One request's place at a gate."""

    def __init__(self, gate: _Gate) -> None:
        self.gate = gate
        self._held = False

    async def take(self) -> bool:
        self._held = self._held or await self.gate.enter()
        return self._held

    def give_back(self) -> None:
        if self._held:
            self._held = False
            self.gate.leave()


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._small_queries = Shortcut(app)
        running, waiting = settings.max_running_queries, settings.max_waiting_queries
        self._queries = _Gate(running, waiting, QUERY_WAIT_SECONDS, "queries")
        self._bodies = _Gate(_RUNNING_LARGE_BODIES, _WAITING_LARGE_BODIES, _BODY_WAIT_SECONDS, "large uploads")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers, path, query = dict(scope["headers"]), route_path(scope), scope["query_string"]
        kind, packed = headers.get(b"content-type", b"").lower(), b"content-encoding" in headers
        size = math.inf if b"transfer-encoding" in headers else int(headers.get(b"content-length", 0))
        if size:
            receive = _impatient(receive)
        if is_query(path):
            if path == "/influence" and not size and len(query) <= _SMALL_QUERY_BYTES:
                return await self._small_queries(scope, receive, send)
            return await self._in_turn(_Turn(self._queries), scope, receive, send)
        inflates = packed or b"spreadsheet" in kind or b"format=xlsx" in query
        if size <= _SMALL_BODY_BYTES and not inflates:
            return await self._app(scope, receive, send)
        streamed = path == "/cascades" and kind.startswith(b"application/x-ndjson") and b"format=" not in query
        turn = _Turn(self._bodies)
        if streamed and not inflates:
            return await self._run(turn, scope, _in_turn_from_a_long_line(turn, receive), send)
        return await self._in_turn(turn, scope, receive, send)

    async def _in_turn(self, turn: _Turn, scope: Scope, receive: Receive, send: Send) -> None:
        if await turn.take():
            return await self._run(turn, scope, receive, send)
        return await refuse_unread(busy(turn.gate.refusal), receive, send)

    async def _run(self, turn: _Turn, scope: Scope, receive: Receive, send: Send) -> None:
        async def give_back_and_send(message: Message) -> None:
            turn.give_back()  # the work is done, and a client that reads slowly must not keep the turn
            await send(message)

        try:
            await self._app(scope, receive, give_back_and_send)
        finally:
            turn.give_back()


def _in_turn_from_a_long_line(turn: _Turn, receive: Receive) -> Receive:
    """NDJSON is held a line at a time, so however long an upload takes, it needs no turn while its lines are short."""
    line_bytes = 0

    async def receive_in_turn() -> Message:
        nonlocal line_bytes
        message = await receive()
        body = message.get("body", b"")
        line_bytes = len(body) - body.rfind(b"\n") if b"\n" in body else line_bytes + len(body)
        if line_bytes > _SMALL_BODY_BYTES and not await turn.take():
            raise Busy(turn.gate.refusal)
        return message

    return receive_in_turn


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
