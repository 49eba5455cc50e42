"""Every error that reachcurve raises on purpose. A message names the cause and the place, and says what to do."""

from typing import Any


class ReachcurveError(Exception):
    """Base of all errors below.

    `code` is stable and meant for programs, `arguments` are the error's facts as JSON, and `field` names the input at
    fault, if one.
    """

    code = "error"
    field: str | None = None

    def __init__(
        self,
        message: str = "",
        arguments: dict[str, Any] | None = None,
        *,
        code: str | None = None,
        field: str | None = None,
    ) -> None:
        super().__init__(message)
        self.arguments, self.code, self.field = arguments or {}, code or self.code, field or self.field


class InvalidInput(ReachcurveError, ValueError):
    """A cascade, setting or query that cannot be used as it is."""

    code = "invalid_input"


class UnknownSource(InvalidInput):
    """A source that the model never saw in training."""

    code = "unknown_source"


class TooLarge(ReachcurveError):
    """Input past a stated limit."""

    code = "too_large"


class UnsupportedFormat(ReachcurveError):
    """A body whose media type or encoding is not read."""

    code = "unsupported_format"


class NotFound(ReachcurveError):
    """No such data set, cascade, job or model version."""

    code = "not_found"


class Conflict(ReachcurveError):
    """A request that is well formed, but clashes with what is stored."""

    code = "conflict"


class Busy(ReachcurveError):
    """More work is waiting than a stated limit allows. The same request may succeed later."""

    code = "busy"


class SchemaMismatch(ReachcurveError):
    """The database schema is not the one that this release works with."""

    code = "schema_mismatch"
