"""Text for a terminal. Whatever a user's ids hold, it is shown, and never obeyed as markup or as an escape code."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

import typer
from rich.cells import cell_len
from rich.console import Console, JustifyMethod
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from reachcurve.cli.wording import worded
from reachcurve.client.bodies import unwatched
from reachcurve.errors import ReachcurveError
from reachcurve.notices import Notice, without_repeats

_JOINERS = "\u200c\u200d"  # part of ordinary spelling in some scripts
_GAP = "  "


def printable(text: str) -> str:
    return (
        text if text.isprintable() else "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)
    )


def say(text: str = "", style: str = "", *, stderr: bool = False) -> None:
    if (file := sys.stderr if stderr else sys.stdout).isatty():
        _console(stderr=stderr).print(Text(printable(text), style))
    else:
        print(printable(text), file=file)


def warn(warnings: Iterable[Notice], about: str = "") -> None:
    """Beside the numbers, so that output which is saved keeps them."""
    for warning in without_repeats(list(warnings)):
        say(f"Warning{about}: {worded(warning.message, warning.arguments)}", "yellow")


def confirm(question: str) -> None:
    """Returns only on a yes. Where nobody can be asked, nothing is taken for consent."""
    if not is_interactive():
        raise typer.BadParameter("this cannot be undone, and there is no terminal to ask on; pass --yes to go on")
    if not typer.confirm(printable(question), err=True):
        raise ReachcurveError("nothing was changed")


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: Sequence[int] = (0,)) -> None:
    """Columns other than those in `left` hold numbers. A long id is folded, never cut."""
    lines = [[printable(cell) for cell in row] for row in ([header, *rows] if any(header) else rows)]
    widths, console = [max(map(cell_len, column)) for column in zip(*lines, strict=True)], _console()
    if console.is_terminal and sum(widths) + len(_GAP) * (len(widths) - 1) > console.width:
        sides: list[JustifyMethod] = ["left" if at in left else "right" for at in range(len(header))]
        grid = Table.grid(*(Column(justify=side, overflow="fold") for side in sides), padding=(0, len(_GAP)))
        for line in lines:
            grid.add_row(*map(Text, line))
        console.print(grid)
        return
    for number, line in enumerate(lines):  # Rich would take a millisecond for each
        spaces = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [cell + spaces[at] if at in left else spaces[at] + cell for at, cell in enumerate(line)]
        text = _GAP.join(cells).rstrip(" ")
        if number == 0 and any(header):
            say(text, "bold")
        else:
            print(text)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))  # ASCII, with every control character escaped


def print_csv(chunks: Iterable[bytes]) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return
    for line in b"".join(chunks).decode("utf-8-sig").removesuffix("\r\n").split("\r\n"):
        print(printable(line))


@contextmanager
def progress_bar(label: str, when_full: str | None = None) -> Iterator[Callable[[float], None]]:
    """On standard error, if that is a terminal. Until it gets a share, the bar only shows that work goes on."""
    if not (console := _console(stderr=True)).is_terminal:
        yield unwatched
        return
    columns = (TextColumn("{task.description}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True) as progress:
        task = progress.add_task(label, total=None)

        def show(share: float) -> None:
            nonlocal task
            if share == 1 and when_full:
                progress.remove_task(task)
                task = progress.add_task(when_full, total=None)
            elif share:
                progress.update(task, total=1, completed=share, description=label)

        yield show


def _console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
