"""A table from any kind of file, or from a data frame."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple, cast

from reachcurve.formats.delimited import open_delimited
from reachcurve.formats.frames import frame_grid, open_parquet
from reachcurve.formats.grid import FindHeader, Grid
from reachcurve.formats.kinds import File, is_frame
from reachcurve.formats.reading import Findings
from reachcurve.formats.text import inflated
from reachcurve.formats.workbook import open_workbook


class TableFile(NamedTuple):
    body: Any  # a binary file, or a data frame
    format: str | None
    encoding: str | None = None
    sheet: str | None = None
    gzipped: bool = False
    other_sheet: str | None = None  # one that holds another table


@contextmanager
def open_grid(file: TableFile, find: FindHeader, findings: Findings) -> Iterator[Grid]:
    with ExitStack() as stack:
        body = stack.enter_context(inflated(File(file.body, cast(Any, file.format or "csv"), file.gzipped)))
        if is_frame(body):
            yield frame_grid(body)
        elif file.format == "parquet":
            yield stack.enter_context(open_parquet(body))
        elif file.format == "xlsx":
            yield stack.enter_context(open_workbook(body, file.sheet, find, file.other_sheet))
        else:
            yield stack.enter_context(open_delimited(body, file.encoding, find, findings))
