"""A receiver of webhooks on loopback, which checks each with the reference library of Standard Webhooks."""

import base64
import secrets
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook


def new_secret():
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


class Receiver:
    """`messages` has those that it took, by their ids. `missed` has the id of each attempt that it did not take."""

    def __init__(self):
        self.secret, self.messages, self.missed = new_secret(), {}, []
        self._answer, self._awake = (204, {}), threading.Event()
        self._awake.set()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body, id = self.rfile.read(int(self.headers["Content-Length"])), self.headers["webhook-id"]
                message, (status, headers) = Webhook(receiver.secret).verify(body, dict(self.headers)), receiver._answer
                if not (status < 300 and receiver._awake.is_set()):
                    receiver.missed.append(id)
                receiver._awake.wait()
                if status < 300:
                    receiver.messages[id] = message
                with suppress(ConnectionError):  # the sender may have given up
                    self.send_response_only(status)
                    for header in headers.items():
                        self.send_header(*header)
                    self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook?token=t0ken"
        self.environment = {"REACHCURVE_WEBHOOK_URL": self.url, "REACHCURVE_WEBHOOK_SECRET": self.secret}
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()

    @contextmanager
    def answering(self, status, headers=None):
        self.missed, self._answer = [], (status, headers or {})
        try:
            yield
        finally:
            self._answer = 204, {}

    @contextmanager
    def frozen(self):
        self.missed = []
        self._awake.clear()
        try:
            yield
        finally:
            self._awake.set()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
