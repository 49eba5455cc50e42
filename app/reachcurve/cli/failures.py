"""How a command that works with cascades, models or plans ends. docs/cli.md lists the exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from reachcurve import errors


class Exit(IntEnum):
    FAILED = 1
    USAGE = 2  # Typer's own
    BAD_INPUT = 3
    WRONG_STATE = 4
    DENIED = 5
    UNAVAILABLE = 6
    TARGET_MISSED = 7
    INTERRUPTED = 130


@contextmanager
def explained(flag_prefix: str = "") -> Iterator[None]:
    """An error is one line on standard error, and an exit code for its kind."""
    from reachcurve.cli.terminal import say
    from reachcurve.cli.wording import in_flags

    try:
        yield
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except (errors.ReachcurveError, OSError, MemoryError) as error:
        say(f"reachcurve: {in_flags(str(error) or 'out of memory', flag_prefix)}", "red", stderr=True)
        raise typer.Exit(_code(error)) from None
    except KeyboardInterrupt:
        raise typer.Exit(Exit.INTERRUPTED) from None


def _code(error: Exception) -> Exit:
    from reachcurve.client.errors import AccessDenied, Unavailable

    codes: dict[tuple[type[Exception], ...], Exit] = {
        (errors.InvalidInput, errors.TooLarge): Exit.BAD_INPUT,
        (errors.NotFound, errors.Conflict): Exit.WRONG_STATE,
        (AccessDenied,): Exit.DENIED,
        (Unavailable, errors.Busy): Exit.UNAVAILABLE,
    }
    return next((code for kinds, code in codes.items() if isinstance(error, kinds)), Exit.FAILED)
