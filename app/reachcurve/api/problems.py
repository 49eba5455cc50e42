"""Every error as RFC 9457 application/problem+json."""

import json
import logging
import traceback
from collections.abc import Mapping
from http import HTTPStatus

from anyio import move_on_after
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match
from starlette.types import Receive, Send

from reachcurve import errors, logs
from reachcurve.notices import Arguments, quote
from reachcurve.schemas.layout import Ambiguous
from reachcurve.service.status import no_temporary_room
from reachcurve.storage.database import UNAVAILABLE
from reachcurve.storage.refusals import NO_ROOM, Refused
from reachcurve.validation import invalid

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"

_LINGER_SECONDS = 2
_RETRY = {"Retry-After": "2"}
_STATUS = {
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.UnsupportedFormat: 415,
    errors.InvalidInput: 422,
    errors.Busy: 429,
    errors.SchemaMismatch: 503,
}
_CODES = {  # of a problem that has no more exact one
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    405: "wrong_method",
    408: "too_slow",
    431: "too_large",
    500: "internal_error",
    503: "unavailable",
    **{status: kind.code for kind, status in _STATUS.items() if status != 503},
}


class Problem(BaseModel):
    """`detail` names the cause and the place, and says what to do."""

    type: str
    title: str
    status: int
    detail: str
    code: str = Field(description="The kind of problem, for programs.")
    field: str | None = Field(description="The parameter or field at fault, if there is one.")
    arguments: Arguments = Field(description="The facts that `detail` words, for programs. They depend on the code.")


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: object) -> Response:
    """`members` are further keys of the body, or a `code` and a `field`."""
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}
    body |= {"code": _CODES.get(status, errors.ReachcurveError.code), "field": None, "arguments": {}, **members}
    text = json.dumps(body, ensure_ascii=False).encode(errors="replace")
    return Response(text, status, headers, MEDIA_TYPE)


def refusal(error: errors.ReachcurveError, **more: object) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    if isinstance(error, Ambiguous):
        more |= {"parameter": error.parameter, "choices": error.choices, "columns": error.columns}
        more["questions"] = [question.model_dump() for question in error.questions]
    more |= {"code": error.code, "field": error.field, "arguments": error.arguments}
    return problem(status, str(error), _RETRY if status == 429 else None, **more)


async def refuse_unread(answer: Response, receive: Receive, send: Send) -> None:
    """Answer at once, then discard the body for a while: many clients read nothing until they have sent it all."""
    await send({"type": "http.response.start", "status": answer.status_code, "headers": answer.raw_headers})
    await send({"type": "http.response.body", "body": answer.body, "more_body": True})
    with move_on_after(_LINGER_SECONDS):
        while (await receive()).get("more_body"):
            pass
    await send({"type": "http.response.body", "body": b""})


def handle_errors(app: FastAPI) -> None:
    for kind in (
        *_STATUS,
        *UNAVAILABLE,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        MemoryError,
        OSError,
        Exception,
    ):
        app.add_exception_handler(kind, answer_error)


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, errors.ReachcurveError | RequestValidationError | MemoryError):
        _free_locals(error)
    if isinstance(error, RequestValidationError):
        # The first part of a place is "body", "query" or "path", which the field's name makes plain.
        error = invalid([{**found, "loc": found["loc"][1:]} for found in error.errors()])
    if isinstance(error, errors.ReachcurveError) and isinstance(error, tuple(_STATUS)):
        return refusal(error)
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        error = no_temporary_room()
    if isinstance(error, Refused):
        logger.warning("%s", error)
        return problem(503, str(error), _RETRY, code=error.code)
    if isinstance(error, UNAVAILABLE):
        logger.warning("the database is unavailable: %s", str(error).partition("\n")[0])
        detail = "the database is unavailable; try again shortly. With an Idempotency-Key an upload is safe to repeat"
        return problem(503, detail, _RETRY, code="database_unavailable")
    if isinstance(error, HTTPException):
        route = f"{request.method} {quote(request.url.path)}"
        details = {404: f"there is no route {route}", 405: f"there is no route {route}, but one with another method"}
        detail = f"{details[error.status_code]}; /docs lists them" if error.status_code in details else error.detail
        headers = {"Allow": _allowed_methods(request)} if error.status_code == 405 else error.headers
        return problem(error.status_code, detail, headers)
    if isinstance(error, MemoryError):
        return problem(413, "the server has no memory left for this request; split it, or give the server more")
    if isinstance(error, ClientDisconnect):
        return problem(400, "the client hung up before the end of the body; nothing was stored")
    if isinstance(error, OSError):  # unlike other bugs, this one is not raised again for the server to log
        logger.error("an unexpected error", exc_info=error)
    id = logs.request_id.get() or ""  # this answer is sent from outside the middleware that adds the header
    return problem(500, f"an unexpected error; the server's log has the details under {id}", {"X-Request-ID": id})


def _allowed_methods(request: Request) -> str:
    """The router names only those of the first route with this path."""
    unrouted = {key: request.scope[key] for key in ("type", "path", "headers")}
    unrouted["root_path"] = request.scope.get("app_root_path", request.scope.get("root_path", ""))
    methods = [
        method
        for method in ("GET", "POST", "PUT", "PATCH", "DELETE")
        if any(route.matches({**unrouted, "method": method})[0] is Match.FULL for route in request.app.routes)
    ]
    if "PATCH" in methods:  # no route has it, but a folder of files matches every method
        methods = ["GET"]
    return ", ".join(["GET", "HEAD", *methods[1:]] if "GET" in methods else methods)


def _free_locals(error: BaseException | None) -> None:
    """A traceback is a reference cycle, which would keep a refused body in memory until the next full collection."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error.__context__, error = None, error.__context__
