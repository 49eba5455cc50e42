"""How slowly a client may send a body or take an answer. Only the time spent waiting for the client counts."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from anyio import move_on_after
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Send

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
