"""A table from any kind of file, or from a data frame."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

from reachcurve.formats.delimited import Delimited
from reachcurve.formats.frames import frame_grid
from reachcurve.formats.grid import FindHeader, Grid
from reachcurve.formats.kinds import File, is_frame
from reachcurve.formats.parquet import open_parquet
from reachcurve.formats.reading import Findings
from reachcurve.formats.text import inflated


@contextmanager
def open_grid(
    file: File,
    find: FindHeader,
    findings: Findings,
    encoding: str | None = None,
    sheet: str | None = None,
    other_sheet: str | None = None,
) -> Iterator[Grid]:
    """`other_sheet` is one that holds another table."""
    with ExitStack() as stack:
        body = stack.enter_context(inflated(file))
        if is_frame(body):
            grid: Grid = stack.enter_context(closing(frame_grid(body)))
        elif file.format == "parquet":
            grid = stack.enter_context(closing(stack.enter_context(open_parquet(body))))
        elif file.format == "xlsx":
            from reachcurve.formats.workbook import open_workbook  # openpyxl is slow to import

            grid = stack.enter_context(open_workbook(body, sheet, find, other_sheet))
        else:
            grid = text = stack.enter_context(closing(Delimited(body, encoding, find, findings)))
            text.read()
        grid.finish()
        yield grid
