"""What HTTP lets a request say in more than one way: a proxy's prefix before its path, and HEAD for GET."""

import re

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reachcurve.settings import PREFIX

_PREFIX = re.compile(PREFIX, re.ASCII)
_ORIGIN = re.compile(rb"^https?://[^/]*(?=/[^/])")


class Addressing:
    def __init__(self, app: ASGIApp, root_path: str | None) -> None:
        self._app = app
        self._root_path = root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        self._add_prefix(scope)
        if scope["path"].endswith("/"):
            send = _redirecting_by_path(send)
        if scope["method"] != "HEAD":
            return await self._app(scope, receive, send)

        async def send_the_head(message: Message) -> None:
            """The answer is then complete, which a route that streams takes for a hang-up."""
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body", "body": b""})

        as_get = {**scope, "method": "GET"}  # a copy, as the server goes by the method too
        try:
            return await self._app(as_get, receive, send_the_head)
        finally:
            scope["route"] = as_get.get("route")

    def _add_prefix(self, scope: Scope) -> None:
        """In ASGI a path includes its root. The header changes nothing but the links in its own request's answer."""
        removed = dict(scope["headers"]).get(b"x-forwarded-prefix", b"").decode("latin-1")
        if self._root_path:
            scope["root_path"] = self._root_path
            if scope["path"].startswith(f"{self._root_path}/"):  # the proxy left it on
                return
        elif removed and _PREFIX.fullmatch(removed):
            scope["root_path"] = removed.rstrip("/")
        else:
            return
        scope["path"] = scope["root_path"] + scope["path"]
        scope["raw_path"] = scope["root_path"].encode() + scope["raw_path"]


def _redirecting_by_path(send: Send) -> Send:
    """The router redirects a final slash away to a whole address, whose `http://` is wrong behind a proxy with TLS."""

    async def send_without_origin(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] == 307:
            headers = [(name, _ORIGIN.sub(b"", v) if name == b"location" else v) for name, v in message["headers"]]
            message = {**message, "headers": headers}
        await send(message)

    return send_without_origin
