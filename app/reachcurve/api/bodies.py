"""Reading request bodies within their limits."""

import io
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from anyio import CapacityLimiter, from_thread, move_on_after, to_thread
from fastapi import Request
from starlette.types import Message

from reachcurve.errors import InvalidInput, TooLarge, UnsupportedFormat
from reachcurve.limits import MIB
from reachcurve.notices import quote

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

Result = TypeVar("Result")

JSON = "application/json"
NDJSON = "application/x-ndjson"

_DRAIN_SECONDS = 2


def media_type(request: Request, accepted: Collection[str]) -> str:
    if (encoding := request.headers.get("content-encoding", "identity")).lower() != "identity":
        raise UnsupportedFormat(f"Content-Encoding is {quote(encoding)}; send the body uncompressed")
    return content_type(request, accepted)


def is_gzipped(request: Request) -> bool:
    encoding = request.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise UnsupportedFormat(f"Content-Encoding is {quote(encoding)}; use gzip, or send the body uncompressed")
    return encoding != "identity"


def content_type(request: Request, accepted: Collection[str]) -> str:
    given = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if given not in accepted:
        raise UnsupportedFormat(f"Content-Type is {quote(given) if given else 'missing'}; use {' or '.join(accepted)}")
    return given


def limited(request: Request, limit: int, advice: str) -> Request:
    """The same request, refused as soon as its body is known to pass `limit` bytes."""
    check_stated_length(request, limit, advice)
    received = 0

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit, advice)
        return message

    return Request(request.scope, receive)


def check_stated_length(request: Request, limit: int, advice: str) -> None:
    if int(request.headers.get("content-length", 0)) > limit:
        raise _too_large(limit, advice)


def _too_large(limit: int, advice: str) -> TooLarge:
    return TooLarge(f"the body is larger than {limit // MIB:,} MiB; {advice}")


async def consume_in_thread(
    request: Request, consume: Callable[[BinaryIO], Result], threads: CapacityLimiter
) -> Result:
    """Run blocking code on the body as it arrives."""
    body = _Body(request)
    await body.begin()  # so that a client that is slow to start holds no thread
    try:
        return await to_thread.run_sync(consume, io.BufferedReader(body, MIB), limiter=threads)
    except (InvalidInput, TooLarge):
        # Many clients read no answer until they have sent everything, and would see only a broken connection.
        with move_on_after(_DRAIN_SECONDS):
            while await body.next_chunk():
                pass
        raise


class _Body(io.RawIOBase):
    def __init__(self, request: Request) -> None:
        self._chunks = request.stream()
        self._pending = memoryview(b"")
        self._position = 0

    async def begin(self) -> None:
        self._pending = memoryview(await self.next_chunk())

    async def next_chunk(self) -> bytes:
        return await anext(self._chunks, b"")

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._pending:
            self._pending = memoryview(from_thread.run(self.next_chunk))
        target = memoryview(buffer)
        count = min(len(target), len(self._pending))
        target[:count] = self._pending[:count]
        self._pending = self._pending[count:]
        self._position += count
        return count
