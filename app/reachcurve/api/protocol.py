"""uvicorn's fast parser keeps an address or a header of any length in memory, before any key is looked at."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from reachcurve.api.problems import problem

MAX_HEAD_BYTES = 64 * 1024  # the parser reads no longer address anyway


class BoundedHead(HttpToolsProtocol):
    _held = 0  # bytes that the parser has taken since it last handed something on

    def data_received(self, data: bytes) -> None:
        while data and not self.transport.is_closing():
            room = MAX_HEAD_BYTES - self._held
            piece, data = data[:room], data[room:]
            self._held += len(piece)
            super().data_received(piece)
            if self._held == MAX_HEAD_BYTES:
                self._refuse()

    def on_headers_complete(self) -> None:
        self._held = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._held = 0
        super().on_body(body)

    def _refuse(self) -> None:
        limit = f"{MAX_HEAD_BYTES // 1024} KiB"
        answer = problem(431, f"the address and headers take more than {limit}; POST long lists as a body")
        headers = b"".join(b"%s: %s\r\n" % header for header in [*answer.raw_headers, (b"connection", b"close")])
        self.transport.write(b"HTTP/1.1 431 Request Header Fields Too Large\r\n" + headers + b"\r\n" + answer.body)
        self.transport.close()
