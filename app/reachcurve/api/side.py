"""A side process. It runs the requests that `sides.py` passes to it, until its input ends."""

import asyncio
import gc
import logging
import os
import signal
import sys
import threading
import time
from typing import Any, BinaryIO

from fastapi import FastAPI
from starlette.types import ASGIApp, Message, Scope

from reachcurve import logs
from reachcurve.api.admission import admitted
from reachcurve.api.app import create_side_app
from reachcurve.api.sides import HEAD, Kind, pack, unpack
from reachcurve.service import memory

logger = logging.getLogger("reachcurve.side")

_PIECE_BYTES = 256 * 1024  # so that passing on a large answer never holds up the API
_LONG_SECONDS = 0.5  # a shorter request cannot have used much memory
_HUNG_UP = {"type": "http.disconnect"}


class _Exchange:
    """One request."""

    def __init__(self, number: int, output: BinaryIO) -> None:
        self._number, self._output = number, output
        self._replies: dict[Kind, asyncio.Queue[Any]] = {Kind.RECEIVE: asyncio.Queue(), Kind.SEND: asyncio.Queue()}
        self._ended = False

    async def run(self, app: ASGIApp, scope: Scope, request_id: str | None) -> None:
        logs.request_id.set(request_id)
        admitted.set(True)
        started = time.process_time()
        try:
            await app(scope, self._receive, self._send)
        except Exception:
            logger.exception("Exception in ASGI application")
        finally:
            self._tell(Kind.END)
        if time.process_time() - started > _LONG_SECONDS:
            asyncio.get_running_loop().call_soon(memory.give_back)  # once this frame, and the scope, are gone

    def hear(self, kind: Kind, value: Any) -> None:
        if kind is not Kind.END:
            return self._replies[kind].put_nowait(value)
        self._ended = True
        for replies in self._replies.values():
            replies.put_nowait(_HUNG_UP)
        return None

    async def _receive(self) -> Message:
        return await self._ask(Kind.RECEIVE)

    async def _send(self, message: Message) -> None:
        if len(body := message.get("body", b"")) > _PIECE_BYTES:
            for start in range(0, len(body), _PIECE_BYTES):
                await self._ask(Kind.SEND, {**message, "body": body[start : start + _PIECE_BYTES], "more_body": True})
            message = {**message, "body": b""}
        await self._ask(Kind.SEND, message)

    async def _ask(self, kind: Kind, value: object = None) -> Message:
        if self._ended:
            return _HUNG_UP
        self._tell(kind, value)
        reply: Message = await self._replies[kind].get()
        return reply

    def _tell(self, kind: Kind, value: object = None) -> None:
        _write(self._output, pack(self._number, kind, value))


async def _serve(app: FastAPI, output: BinaryIO) -> None:
    loop, exchanges, running = asyncio.get_running_loop(), dict[int, _Exchange](), set[asyncio.Task[None]]()

    def hear(number: int, kind: Kind, value: Any) -> None:
        if kind is Kind.START:
            exchanges[number] = _Exchange(number, output)
            running.add(task := loop.create_task(exchanges[number].run(app, *value)))
            task.add_done_callback(running.discard)
        elif exchange := exchanges.pop(number) if kind is Kind.END else exchanges.get(number):
            exchange.hear(kind, value)

    def listen() -> None:
        while True:
            loop.call_soon_threadsafe(hear, *_read())

    threading.Thread(target=listen, daemon=True).start()
    _write(output, pack(0, Kind.START))
    await app.state.services.registry.keep_tidy()


def _read() -> tuple[int, Kind, Any]:
    return unpack(_exactly(*HEAD.unpack(_exactly(HEAD.size))))


def _exactly(size: int) -> bytes:
    if len(data := sys.stdin.buffer.read(size)) < size:
        os._exit(0)  # the server is gone. Whatever still runs has no one to answer, and its transaction is rolled back.
    return data


def _write(output: BinaryIO, frame: bytes) -> None:
    try:
        output.write(frame)
        output.flush()
    except OSError:
        os._exit(0)


def main() -> None:
    # A service manager may signal every process at once. The server drains first, and then ends this one's input.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    output = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing that a library prints is taken for a frame
    *_, settings = _read()
    logs.configure(settings.log_level)
    app = create_side_app(settings)
    if hasattr(os, "nice"):
        os.nice(5)  # after small requests, before training
    gc.freeze()  # or full collections, which uploads set off often, would walk through all that was imported
    gc.set_threshold(50_000)  # more than a batch of cascades makes, which is freed without a collection
    asyncio.run(_serve(app, output))


if __name__ == "__main__":
    main()
