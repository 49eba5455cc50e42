"""Reading request bodies within their limits of size, and of time spent waiting for the client."""

import io
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from anyio import CapacityLimiter, from_thread, move_on_after, to_thread
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Send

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


STALL_SECONDS = 30
LOWEST_BYTES_A_SECOND = 500
DEADLINE_SECONDS = 6 * 3600  # the largest upload, at 200 kB a second
UNREAD_SECONDS = 600  # the kernel takes megabytes of an answer at once, so a slow reader is long silent


class Pace:
    """A client starts with STALL_SECONDS in hand. Waiting for it uses them up, and its bytes earn them back."""

    def __init__(self) -> None:
        self._in_hand: float = STALL_SECONDS
        self._to_deadline: float = DEADLINE_SECONDS

    @contextmanager
    def waiting(self) -> Iterator[None]:
        started = time.monotonic()
        with move_on_after(min(self._in_hand, self._to_deadline)) as wait:
            yield
        if wait.cancelled_caught:
            detail = (
                f"the body came too slowly: it may pause for {STALL_SECONDS} seconds, must keep up "
                f"{LOWEST_BYTES_A_SECOND} bytes a second, and must end within {DEADLINE_SECONDS // 3600} hours. "
                "Nothing was stored, so send it again"
            )
            raise HTTPException(408, detail, {"Connection": "close"})
        waited = time.monotonic() - started
        self._in_hand -= waited
        self._to_deadline -= waited

    def earn(self, count: int) -> None:
        self._in_hand = min(STALL_SECONDS, self._in_hand + count / LOWEST_BYTES_A_SECOND)


def paced(receive: Receive) -> Receive:
    pace, reading = Pace(), True

    async def receive_in_time() -> Message:
        nonlocal reading
        if not reading:  # what follows the body is the hang-up, which may take as long as it likes
            return await receive()
        with pace.waiting():
            message = await receive()
        pace.earn(len(message.get("body", b"")))
        reading = message.get("more_body", False)
        return message

    return receive_in_time


async def send_in_time(send: Send, message: Message) -> None:
    with move_on_after(UNREAD_SECONDS):
        return await send(message)
    raise HTTPException(408, f"the client took no more of the answer for {UNREAD_SECONDS} seconds")
