"""How a command that works with cascades, models or plans ends. docs/cli.md lists the exit codes."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

import typer

from reachcurve import errors
from reachcurve.cli.terminal import say
from reachcurve.cli.wording import BY_CODE, as_flag, worded
from reachcurve.client.errors import AccessDenied, Unavailable
from reachcurve.schemas.layout import Ambiguous

_MOST_CHOICES = 6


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
    """An error is a message on standard error, and an exit code for its kind."""
    try:
        yield
    except BrokenPipeError:  # as after `| head`, which Typer ends quietly
        raise
    except (errors.ReachcurveError, OSError, MemoryError) as error:
        _tell(error, flag_prefix)
        raise typer.Exit(_code(error)) from None
    except KeyboardInterrupt:
        raise typer.Exit(Exit.INTERRUPTED) from None


def _tell(error: Exception, prefix: str) -> None:
    """A table's questions come all at once, each with the flags that answer it."""
    if not isinstance(error, Ambiguous) or (error.layout is None and len(error.questions) == 1):
        message = worded(str(error) or "out of memory", getattr(error, "arguments", {}), prefix)
        say(f"reachcurve: {BY_CODE.get(getattr(error, 'code', ''), message)}", "red", stderr=True)
        return
    count = len(error.questions)
    say(f"reachcurve: the table leaves {count} question{'s' if count > 1 else ''} open.", "red", stderr=True)
    for number, question in enumerate(error.questions, 1):
        choices = [as_flag(question.parameter, choice, prefix) for choice in question.choices[:_MOST_CHOICES]]
        say(f"{number}. {worded(question.message, question.arguments, prefix)}.", stderr=True)
        say(f"   {'  or  '.join(choices)}", "bold", stderr=True)
    if error.layout is not None:
        say("Add one flag for each. If the first is right every time, --accept stands for them all.", stderr=True)


def _code(error: Exception) -> Exit:
    codes: dict[tuple[type[Exception], ...], Exit] = {
        (errors.InvalidInput, errors.TooLarge, errors.UnsupportedFormat): Exit.BAD_INPUT,
        (errors.NotFound, errors.Conflict): Exit.WRONG_STATE,
        (AccessDenied,): Exit.DENIED,
        (Unavailable, errors.Busy): Exit.UNAVAILABLE,
    }
    return next((code for kinds, code in codes.items() if isinstance(error, kinds)), Exit.FAILED)
