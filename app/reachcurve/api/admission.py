"""Which requests wait for a turn, and where they then run.

Every request starts on the event loop. As soon as it is seen not to be light, its route raises `NeedsTurn`. It then
waits at the gates of its lane, and starts again from the top, in a side process unless it is a small write.
"""

import asyncio
from collections import deque
from contextvars import ContextVar
from enum import Enum, auto
from weakref import WeakValueDictionary

from anyio import move_on_after
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve.api.access import route_path
from reachcurve.api.bodies import paced, send_in_time
from reachcurve.api.problems import answer_error, refuse_unread
from reachcurve.errors import Busy
from reachcurve.limits import MIB
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.settings import Settings

QUERY_WAIT_SECONDS = 30

_WAIT_SECONDS = 300  # of all but queries
_SMALL_BYTES = MIB  # a body or an answer of which any number may be in memory
_PACKED = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1")  # gzip, a workbook and Parquet may be small and hold much

admitted: ContextVar[bool] = ContextVar("admitted", default=False)


class Lane(Enum):
    SHORT_QUERY = auto()
    LONG_QUERY = auto()
    HEAVY_READ = auto()
    WRITE = auto()
    HEAVY_WRITE = auto()
    UPLOAD = auto()


class NeedsTurn(Exception):
    def __init__(self, lane: Lane) -> None:
        self.lane = lane


class Gate:
    """Turns at work of which only so much may run at once. Waiting for one takes no thread."""

    def __init__(self, work: str, running: int, waiting: int, patience: float) -> None:
        self._turns = asyncio.Semaphore(running)
        self._room = running + waiting
        self._patience = patience
        self._refusal = f"this server is busy with {work}: it runs {running} at once, and {waiting} may wait; try again"

    @property
    def is_free(self) -> bool:
        return not self._turns.locked()

    async def enter(self) -> None:
        if self._room == 0:
            raise Busy(self._refusal)
        self._room -= 1
        entered = False
        try:
            with move_on_after(self._patience):
                entered = await self._turns.acquire()
        finally:
            if not entered:
                self._room += 1
        if not entered:
            raise Busy(self._refusal)

    def leave(self) -> None:
        self._room += 1
        self._turns.release()


class Turns:
    """The turns that one request holds."""

    def __init__(self) -> None:
        self._held: list[Gate] = []

    async def take(self, *gates: Gate) -> None:
        for gate in gates:
            if gate not in self._held:
                await gate.enter()
                self._held.append(gate)

    async def trade_for(self, gate: Gate) -> None:
        """Give back all for a turn at this gate, if it has one free."""
        if gate.is_free and gate not in self._held:
            self.give_back()
            await self.take(gate)

    def give_back(self) -> None:
        while self._held:
            self._held.pop().leave()


def has_body(scope: Scope) -> bool:
    headers = dict(scope["headers"])
    return b"content-length" in headers or b"transfer-encoding" in headers


class Admission:
    def __init__(self, app: ASGIApp, settings: Settings, sides: ASGIApp | None) -> None:
        self._app, self._sides = app, sides or app
        queries = settings.max_running_queries, settings.max_waiting_queries, QUERY_WAIT_SECONDS
        self._gates = {
            Lane.SHORT_QUERY: Gate("short queries", 4, 1024, QUERY_WAIT_SECONDS),
            Lane.LONG_QUERY: Gate("queries", *queries),
            Lane.HEAVY_READ: Gate("reads of stored data", 4, 1024, _WAIT_SECONDS),
        }
        # A write may wait long for a lock, and holds a thread and a connection meanwhile. Reads have the other 24.
        self._writes = Gate("writes", 16, 1024, _WAIT_SECONDS)
        self._writes_to: WeakValueDictionary[str, Gate] = WeakValueDictionary()
        self._large_bodies = Gate("large requests", *queries)
        self._large_uploads = Gate("large uploads", 2, 64, _WAIT_SECONDS)
        self._large_cost_tables = Gate("large tables of costs", 2, 64, _WAIT_SECONDS)  # never behind a write
        self._large_answers = Gate("large answers", 32, 0, _WAIT_SECONDS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        body = _Body(paced(receive) if has_body(scope) else receive)
        unrouted = dict(scope)
        try:
            return await self._app(scope, body.peek, send)
        except NeedsTurn as need:
            lane = need.lane
        return await self._run_in_turn(lane, Request(scope, receive), unrouted, body, send)

    async def _run_in_turn(self, lane: Lane, request: Request, unrouted: Scope, body: "_Body", send: Send) -> None:
        turns, answering = Turns(), False

        async def send_and_give_back(message: Message) -> None:
            """The work is done, and a client that reads slowly must not keep others from theirs."""
            nonlocal answering
            if not answering and lane in (Lane.HEAVY_READ, Lane.HEAVY_WRITE):
                request.app.state.services.registry.forget()  # the side process may have seen or made a change
            answering = True
            if message.get("more_body") or len(message.get("body", b"")) > _SMALL_BYTES:
                await turns.trade_for(self._large_answers)
            elif message["type"] == "http.response.body":
                turns.give_back()
            await send_in_time(send, message)

        token = admitted.set(True)
        try:
            if lane is Lane.UPLOAD:
                receive = self._upload_in_turn(turns, request, body)
            else:
                receive = await self._body_in_turn(turns, self._gates_of(lane, request), body)
            await (self._app if lane is Lane.WRITE else self._sides)(unrouted, receive, send_and_give_back)
        except (Busy, HTTPException) as error:
            turns.give_back()
            if not answering:  # else the server breaks the connection, which is all that can tell the client
                await refuse_unread(await answer_error(request, error), request.receive, send)
        finally:
            turns.give_back()
            admitted.reset(token)

    def _gates_of(self, lane: Lane, request: Request) -> list[Gate]:
        if lane in self._gates:
            return [self._gates[lane]]
        # Writes that wait for one data set's lock leave room for writes to the others.
        name = request.path_params.get("name") or request.query_params.get("dataset", DEFAULT_DATASET)
        return [self._writes_to.setdefault(name, Gate("writes to this data set", 4, 1024, _WAIT_SECONDS)), self._writes]

    async def _body_in_turn(self, turns: Turns, gates: list[Gate], body: "_Body") -> Receive:
        """A turn to work is taken only once the whole body has come, so a slow client keeps no one from working."""
        await body.read_ahead()
        await turns.take(*gates if body.ended else [self._large_bodies])

        async def receive() -> Message:
            was_whole, message = body.ended, await body.next()
            if body.ended and not was_whole:
                await turns.take(*gates)
            return message

        return receive

    def _upload_in_turn(self, turns: Turns, request: Request, body: "_Body") -> Receive:
        """An upload is worked on as it comes, and needs a turn if it may take much memory.

        NDJSON is held a block at a time, so however long it is, it needs no turn while its lines are short.
        """
        kind = request.headers.get("content-type", "").lower()
        by_lines = kind.startswith("application/x-ndjson") and request.query_params.get("format", "ndjson") == "ndjson"
        gate = self._large_cost_tables if route_path(request.scope) == "/costs" else self._large_uploads
        begun, line_bytes = False, 0

        async def receive() -> Message:
            nonlocal begun, line_bytes
            if not begun:  # only now, so that the route can refuse what the headers already show
                begun, start = True, await body.read_ahead()
                packed = start.startswith(_PACKED) or kind.startswith("multipart/")  # a form may hold any file
                if packed or not (body.ended or by_lines):
                    await turns.take(gate)
            message = await body.next()
            chunk = message.get("body", b"")
            line_bytes = len(chunk) - chunk.rfind(b"\n") if b"\n" in chunk else line_bytes + len(chunk)
            if line_bytes > _SMALL_BYTES:
                await turns.take(gate)
            return message

        return receive


class _Body:
    """A request's messages. Those that were only peeked at come again."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._kept: deque[Message] = deque()
        self.ended = False  # the client has sent it all, or has hung up

    async def peek(self) -> Message:
        self._kept.append(message := await self._new())
        return message

    async def read_ahead(self) -> bytes:
        """Wait for all of a small body, or for the start of a large one. Returns its first few bytes."""
        size = sum(len(message.get("body", b"")) for message in self._kept)
        while not self.ended and size <= _SMALL_BYTES:
            size += len((await self.peek()).get("body", b""))
        return b"".join(message.get("body", b"")[:4] for message in self._kept)

    async def next(self) -> Message:
        return self._kept.popleft() if self._kept else await self._new()

    async def _new(self) -> Message:
        message = await self._receive()
        self.ended = not message.get("more_body", False)
        return message
