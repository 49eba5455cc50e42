"""uvicorn's fast HTTP protocol, mended in three ways. pyproject.toml bounds the versions that this relies on.

It keeps an address or a header of any length in memory, before any key is looked at. And it drops the body of a request
that offers an upgrade, as `curl --http2` and Java's client do with every one. And it sends an answer's head and
its body in two packets, which takes a tenth of a small request's time.
"""

import asyncio
from http import HTTPStatus
from typing import Any, cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reachcurve.api.problems import problem

MAX_HEAD_BYTES = 64 * 1024  # the parser reads no longer address anyway


class _OnePacket:
    """A transport that holds the head of an answer back until its body comes, or the event loop's next turn does."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head = transport, b""
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if self._head:
            self._flush(data)
        elif data[:7] == b"HTTP/1.":
            self._head = data
            asyncio.get_running_loop().call_soon(self._flush)
        else:
            self._transport.write(data)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self, body: bytes = b"") -> None:
        head, self._head = self._head, b""
        if head and not self.is_closing():
            self._transport.write(head + body)


class BoundedHead(HttpToolsProtocol):
    _held = 0  # bytes that the parser has taken since it last handed something on
    _plain_head = b""  # that of a request which offered an upgrade, without the offer

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(cast(asyncio.Transport, _OnePacket(transport)))

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._held
            piece, data = data[:room], data[room:]
            self._held += len(piece)
            try:
                self.parser.feed_data(piece)
            except httptools.HttpParserUpgrade as upgrade:  # the parser stopped after the head, and is spent
                data, self._plain_head = self._plain_head + piece[upgrade.args[0] :] + data, b""
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                self._refuse(400, "this is not an HTTP/1.1 request; for https or HTTP/2, put a proxy in front")
            if self._held == MAX_HEAD_BYTES:
                limit = f"{MAX_HEAD_BYTES // 1024} KiB"
                self._refuse(431, f"the address and headers take more than {limit}; POST long lists as a body")

    def on_headers_complete(self) -> None:
        self._held = 0
        if not (self.parser.should_upgrade() and any(name == b"upgrade" for name, _ in self.headers)):
            return super().on_headers_complete()
        start = b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, self.parser.get_http_version().encode())
        headers = [b"%s:%s" % header for header in self.headers if header[0] != b"upgrade"]
        self._plain_head = b"\r\n".join([start, *headers, b"\r\n"])
        return None

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._plain_head:
            super().on_message_complete()

    def _refuse(self, status: int, detail: str) -> None:
        if self.transport.is_closing():
            return
        answer = problem(status, detail)
        start = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\n".encode()
        headers = b"".join(b"%s: %s\r\n" % header for header in [*answer.raw_headers, (b"connection", b"close")])
        self.transport.write(start + headers + b"\r\n" + answer.body)
        self.transport.close()
