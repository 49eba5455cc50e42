"""Side processes: copies of the app that run heavy requests, so that the API's own interpreter stays free.

Threads would not do: parsing, checking and writing large values all hold the GIL. A request's ASGI messages cross the
side process's standard input and output, each only when the other end asks for it, so nothing piles up in between.
"""

import asyncio
import itertools
import logging
import pickle
import struct
import sys
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from anyio import move_on_after
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from reachcurve import logs
from reachcurve.settings import Settings

HEAD = struct.Struct("!I")  # the size of what follows


class Kind(Enum):
    """What the API and a side process say to each other is a request's number, a kind and a value."""

    START = auto()  # of a request, with its scope; under number 0, of the process
    RECEIVE = auto()  # asks for the client's next message, or brings it
    SEND = auto()  # brings a message for the client, or says that it was sent
    END = auto()


def pack(number: int, kind: Kind, value: object = None) -> bytes:
    data = pickle.dumps((number, kind, value))
    return HEAD.pack(len(data)) + data


def unpack(data: bytes) -> tuple[int, Kind, Any]:
    frame: tuple[int, Kind, Any] = pickle.loads(data)
    return frame


logger = logging.getLogger(__name__)

_PLAIN = (  # all that ASGI defines of a request's scope, but for what belongs to this process
    *("type", "asgi", "http_version", "method", "scheme", "root_path", "path", "raw_path", "query_string"),
    *("headers", "client", "server"),
)
_STOP_SECONDS = 5
_RETRY = {"Retry-After": "2"}
_ENDED = (
    "the process that ran this request ended, perhaps for lack of memory. "
    "Try again; with an Idempotency-Key an upload is safe to repeat"
)


class Sides:
    """An ASGI app. It starts one process at once, and others only when all are busy."""

    def __init__(self, settings: Settings, most: int) -> None:
        self._settings, self._most = settings, most
        self._sides: list[_Side] = []
        self._starting = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.start()
        await min(self._sides, key=lambda side: (not side.ready, side.load)).relay(scope, receive, send)

    async def start(self) -> None:
        async with self._starting:
            self._sides = [side for side in self._sides if side.alive]
            if len(self._sides) < self._most and all(side.load for side in self._sides):
                command = [sys.executable, "-P", "-m", "reachcurve.api.side"]
                pipes: dict[str, Any] = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
                # Its own session: Ctrl-C goes to the server alone, which drains its requests first.
                process = await asyncio.create_subprocess_exec(*command, **pipes, start_new_session=True)
                self._sides.append(_Side(process, self._settings))

    async def close(self) -> None:
        await asyncio.gather(*(side.close() for side in self._sides))


class _Side:
    def __init__(self, process: asyncio.subprocess.Process, settings: Settings) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self.ready = False
        self._process, self._input, self._output = process, process.stdin, process.stdout
        self._numbers = itertools.count(1)
        self._calls: dict[int, asyncio.Queue[tuple[Kind, Any]]] = {}
        self._tell(0, Kind.START, settings)
        self._listener = asyncio.create_task(self._listen())

    @property
    def alive(self) -> bool:
        return not self._listener.done()

    @property
    def load(self) -> int:
        return len(self._calls)

    async def relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self.alive:
            raise HTTPException(503, _ENDED, _RETRY)
        number, reads = next(self._numbers), set[asyncio.Task[None]]()
        calls = self._calls[number] = asyncio.Queue()

        async def read() -> None:  # a task of its own, as the route may answer while it waits for the client
            try:
                self._tell(number, Kind.RECEIVE, await receive())
            except Exception as error:
                calls.put_nowait((Kind.END, error))

        plain = {key: scope.get(key) for key in _PLAIN}
        self._tell(number, Kind.START, (plain, logs.request_id.get()))
        try:
            while True:
                kind, value = await calls.get()
                if kind is Kind.RECEIVE:
                    reads.add(task := asyncio.create_task(read()))
                    task.add_done_callback(reads.discard)
                elif kind is Kind.SEND:
                    await send(value)
                    self._tell(number, Kind.SEND)
                elif value is None:
                    return
                else:
                    raise value
        finally:
            del self._calls[number]
            self._tell(number, Kind.END)
            for task in reads:
                task.cancel()

    async def close(self) -> None:
        self._input.close()
        with move_on_after(_STOP_SECONDS):
            await self._process.wait()
        with suppress(ProcessLookupError):
            self._process.kill()
        await self._process.wait()
        await self._listener

    def _tell(self, number: int, kind: Kind, value: object = None) -> None:
        if not self._input.is_closing():
            self._input.write(pack(number, kind, value))

    async def _listen(self) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                (size,) = HEAD.unpack(await self._output.readexactly(HEAD.size))
                number, kind, value = unpack(await self._output.readexactly(size))
                self.ready = True
                if number in self._calls:
                    self._calls[number].put_nowait((kind, value))
        if self._calls:
            logger.warning("a side process ended in the middle of %d request(s)", len(self._calls))
        for calls in self._calls.values():
            calls.put_nowait((Kind.END, HTTPException(503, _ENDED, _RETRY)))
