"""What can go wrong between a client and a server, and which error each refusal is."""

import httpx

from reachcurve import errors
from reachcurve.errors import ReachcurveError
from reachcurve.schemas.layout import Ambiguous, Layout, Question


class AccessDenied(ReachcurveError):
    """The API key is missing, wrong or read-only."""

    code = "unauthorized"


class Unavailable(ReachcurveError):
    """No usable answer came, even after retries."""

    code = "unavailable"


class JobFailed(ReachcurveError):
    """A job failed or was cancelled."""

    code = "job_failed"


_BY_STATUS: dict[int, type[ReachcurveError]] = {
    401: AccessDenied,
    403: AccessDenied,
    404: errors.NotFound,
    409: errors.Conflict,
    413: errors.TooLarge,
    415: errors.InvalidInput,
    422: errors.InvalidInput,
    429: errors.Busy,
}


def refusal(response: httpx.Response, address: str) -> ReachcurveError:
    if response.is_redirect:  # following it could take the key to another host, or turn a POST into a GET
        moved = response.url.join(response.headers.get("location", "")).copy_with(userinfo=b"", query=None)
        return Unavailable(f"{address} redirects to {moved}; give the server's new address", code="redirected")
    kind = _BY_STATUS.get(response.status_code, Unavailable)
    try:
        problem = response.json()
        detail = str(problem["detail"])
    except (ValueError, KeyError, TypeError):  # a proxy's page, or another program's
        kind = kind if kind in (AccessDenied, errors.TooLarge, errors.Busy) else Unavailable
        return kind(f"{address} answered {response.status_code}, but not as reachcurve does; check the address")
    if "questions" in problem:
        questions = [Question(**question) for question in problem["questions"]]
        layout = Layout(**problem["layout"]) if "layout" in problem else None
        return Ambiguous(questions, problem["columns"], layout)
    if problem.get("code") == errors.UnknownSource.code:
        kind = errors.UnknownSource
    return kind(detail, problem.get("arguments"), code=problem.get("code"), field=problem.get("field"))
