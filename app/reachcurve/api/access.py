"""Who may ask what: API keys or, without them, only callers that meant to reach this server."""

import hashlib
import hmac
import re
from functools import lru_cache

from fastapi import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from reachcurve.api.problems import problem, refuse_unread
from reachcurve.notices import quote
from reachcurve.schemas import report
from reachcurve.schemas.operations import OPERATIONS
from reachcurve.settings import READ_ONLY, Settings

_PUBLIC_PATHS = {"/", "/docs", "/redoc", "/openapi.json", "/favicon.ico", "/healthz", "/readyz"}
_PUBLIC_FOLDERS = ("/static/", "/static-offline-docs/")
_QUESTIONS = {operation.path for operation in OPERATIONS} | {report.PATH}
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d*)?")


def route_path(scope: Scope) -> str:
    path: str = scope["path"]
    return path.removeprefix(scope.get("root_path", ""))


def is_public(method: str, path: str) -> bool:
    """Pages and probes, which show no data. A route that is not named here needs a key."""
    return method in ("GET", "HEAD") and (path in _PUBLIC_PATHS or path.startswith(_PUBLIC_FOLDERS))


def is_query(path: str) -> bool:
    """Whether a POST to this path only asks a model, and stores nothing."""
    return path in _QUESTIONS


class Access:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._keys = [
            (_digest(entry.removeprefix(READ_ONLY).encode()), not entry.startswith(READ_ONLY))
            for entry in settings.api_keys
        ]
        self._listed = set(settings.allowed_hosts)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            # A browser never adds a bearer key by itself, so with keys a foreign page can do nothing.
            refusal = self._check_key(scope) if self._keys else self._check_site(scope)
            if refusal is not None:
                return await refuse_unread(refusal, receive, send)
        return await self._app(scope, receive, send)

    def _check_key(self, scope: Scope) -> Response | None:
        method, path = scope["method"], route_path(scope)
        if is_public(method, path):
            return None
        scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
        if scheme.lower() != b"bearer":
            detail = "this server needs an API key; send the header `Authorization: Bearer KEY`"
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        # Digests have one length, and every key is compared, so the time taken says nothing about any of them.
        digest = _digest(given.strip())
        matches = [may_write for known, may_write in self._keys if hmac.compare_digest(known, digest)]
        if not matches:
            detail = "the API key is not one of this server's; check it, and send it without any `read:` before it"
            return problem(401, detail, {"WWW-Authenticate": 'Bearer error="invalid_token"'})
        if matches[0] or method in ("GET", "HEAD") or (method == "POST" and (is_query(path) or path == "/costs")):
            return None
        return problem(403, f"this API key is read-only, and {method} {quote(path)} is not a read; use a full key")

    def _check_site(self, scope: Scope) -> Response | None:
        """Any web page can make a browser call loopback: as itself (Origin), or by pointing its name here (Host)."""
        headers = dict(scope["headers"])
        host = headers.get(b"host", b"localhost").decode("latin-1").lower()
        name, (own_address, _) = _name(host), scope.get("server") or ("", None)
        if not (name in _LOOPBACK or name == own_address or name in self._listed or "*" in self._listed):
            return _foreign("Host", host)
        if b"origin" in headers:
            origin = headers[b"origin"].decode("latin-1").lower()
            authority = origin.partition("://")[2]
            if authority != host and _name(authority) not in self._listed - _LOOPBACK:
                return _foreign("Origin", origin)
        return None


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()


@lru_cache(16)
def _name(authority: str) -> str | None:
    match = _AUTHORITY.fullmatch(authority)
    return (match[1] or match[2]) if match else None


def _foreign(header: str, value: str) -> Response:
    advice = "If it is yours, list it in REACHCURVE_ALLOWED_HOSTS, or set REACHCURVE_API_KEYS"
    return problem(403, f"{header} {quote(value)} is not this server, which has no API keys. {advice}")
