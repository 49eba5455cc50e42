"""The way to a server, through the environment's proxies. A request is repeated whenever that is safe."""

import json
import re
import ssl
import time
from collections.abc import Callable, Iterable, Mapping
from typing import IO, Any

import httpx
from pydantic import ValidationError
from tenacity import (
    RetryCallState,
    Retrying,
    retry_if_exception,
    retry_if_result,
    stop_after_attempt,
    wait_exponential,
    wait_random,
)

from reachcurve import __version__
from reachcurve.client.errors import Unavailable, refusal
from reachcurve.errors import InvalidInput
from reachcurve.proxies import connections_to
from reachcurve.validation import Shape

_PASSING = (408, 429, 502, 503, 504)
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)
_LONGEST_PAUSE = 30.0
_BACK_OFF = wait_exponential(0.25, _LONGEST_PAUSE) + wait_random(0, 0.125)


class Transport:
    def __init__(self, url: str, api_key: str | None, timeout: float, retries: int) -> None:
        base = _checked_url(url)
        headers = {"User-Agent": f"reachcurve/{__version__}"}
        if api_key:
            if not re.fullmatch(r"[!-~]+", api_key := api_key.strip()):
                raise InvalidInput("the API key holds a space or a character outside ASCII; copy it again")
            if base.userinfo:
                raise InvalidInput("user:password@ in the address and an API key need the same header; give only one")
            headers["Authorization"] = f"Bearer {api_key}"
        self._address = str(base.copy_with(username=None, password=None))
        self._timeout, self._retries = timeout, retries
        self._http = httpx.Client(base_url=base, headers=headers, transport=connections_to(base, httpx.HTTPTransport))

    def close(self) -> None:
        self._http.close()

    def ask(self, shape: type[Shape], method: str, path: str, params: Mapping[str, Any], **how: Any) -> Shape:
        try:
            # A later release may add fields, even to the settings and layouts that requests hold strictly.
            return shape.model_validate_json(self.send(method, path, params, **how).content, extra="ignore")
        except ValidationError:
            raise Unavailable(
                f"{self._address} answered, but not as reachcurve {__version__} does; check the address and the version"
            ) from None

    def send(
        self,
        method: str,
        path: str,
        params: Mapping[str, Any],
        *,
        fields: Mapping[str, Any] | None = None,
        body: Callable[[], Iterable[bytes]] | None = None,
        headers: Mapping[str, str] | None = None,
        into: IO[bytes] | None = None,
        repeatable: bool = True,
        extra_seconds: float = 0,
    ) -> httpx.Response:
        """`fields` go as JSON; `body` starts a stream anew for each attempt; `into` takes the answer's body.

        A request that is not `repeatable` is sent again only if it certainly had no effect.
        """
        if fields is not None:
            headers, encoded = {"Content-Type": "application/json"}, to_json(_given(fields))
        timeout = self._timeout + extra_seconds

        def attempt() -> httpx.Response:
            content = body() if body else None if fields is None else encoded
            return self._once(
                into, method, path, params=_given(params), content=content, headers=headers, timeout=timeout
            )

        def harmless(error: BaseException) -> bool:
            return isinstance(error, httpx.RequestError if repeatable else _NEVER_SENT) and not _is_untrusted(error)

        passing = _PASSING if repeatable else [429]
        retrying = Retrying(
            retry=retry_if_exception(harmless) | retry_if_result(lambda response: response.status_code in passing),
            stop=stop_after_attempt(self._retries + 1),
            wait=_pause,
            sleep=time.sleep,
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        try:
            response = retrying(attempt)
        except httpx.RequestError as error:
            advice = "Is the server running?" if harmless(error) else "The request may have been carried out."
            advice = "If you trust it, name its authority in SSL_CERT_FILE." if _is_untrusted(error) else advice
            raise Unavailable(f"no answer from {self._address} ({str(error) or 'timed out'}). {advice}") from error
        if not response.is_success:
            raise refusal(response, self._address)
        return response

    def _once(self, into: IO[bytes] | None, method: str, path: str, **request: Any) -> httpx.Response:
        try:
            with self._http.stream(method, path, **request) as response:
                if into is None or not response.is_success:
                    response.read()
                else:
                    into.seek(0)
                    into.truncate()
                    into.writelines(response.iter_bytes())
                return response
        except (UnicodeEncodeError, httpx.InvalidURL) as error:
            raise InvalidInput(f"a name or an option cannot be sent as it is: {error}") from None


def _pause(state: RetryCallState) -> float:
    last = state.outcome
    asked = last.result().headers.get("retry-after", "") if last and not last.failed else ""
    return min(_BACK_OFF(state) + (float(asked) if asked.isdecimal() else 0), _LONGEST_PAUSE)


def _is_untrusted(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def to_json(value: object) -> bytes:
    try:
        return json.dumps(value, default=_plain, allow_nan=False).encode()
    except (TypeError, ValueError) as error:
        raise InvalidInput(f"a value cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> object:
    """What a notebook holds: NumPy's arrays and numbers, dates, sets and other collections."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if hasattr(value, "dtype") and value.dtype.kind in "mM":  # as a list, these would be bare nanoseconds
        raise TypeError(f"{value.dtype} has no unit here; give numbers, or datetime objects beside a start")
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"{type(value).__name__} is not a number, text, date or list")


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def _checked_url(url: str) -> httpx.URL:
    try:
        base = httpx.URL(url)
        if base.scheme in ("http", "https") and base.host and not base.query and 0 < (base.port or 80) < 2**16:
            base.host.encode("idna")
            return base
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InvalidInput("the server's address must look like http://127.0.0.1:8000 or https://host/path")
