"""Every error that reachcurve raises on purpose. A message names the cause and the place, and says what to do."""


class ReachcurveError(Exception):
    """Base of all errors below."""


class InvalidInput(ReachcurveError, ValueError):
    """A cascade, setting or query that cannot be used as it is."""


class UnknownSource(InvalidInput):
    """A source that the model never saw in training."""


class TooLarge(ReachcurveError):
    """Input past a stated limit."""


class UnsupportedFormat(ReachcurveError):
    """A body whose media type or encoding is not read."""


class NotFound(ReachcurveError):
    """No such data set, cascade, job or model version."""


class Conflict(ReachcurveError):
    """A request that is well formed, but clashes with what is stored."""


class Busy(ReachcurveError):
    """More work is waiting than a stated limit allows. The same request may succeed later."""


class SchemaMismatch(ReachcurveError):
    """The database schema is not the one that this release works with."""
