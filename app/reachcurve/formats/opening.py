"""A table from any kind of file, or from a data frame."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from reachcurve.formats.delimited import open_delimited
from reachcurve.formats.frames import frame_grid, open_parquet
from reachcurve.formats.grid import FindHeader, Grid
from reachcurve.formats.kinds import is_frame
from reachcurve.formats.records import Findings
from reachcurve.formats.text import inflate
from reachcurve.formats.workbook import open_workbook
from reachcurve.limits import MAX_NDJSON_UPLOAD_BYTES, MAX_XLSX_BYTES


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
        body = file.body
        if file.gzipped:
            body = cast(BinaryIO, stack.enter_context(tempfile.TemporaryFile()))
            inflate(file.body, body, MAX_XLSX_BYTES if file.format == "xlsx" else MAX_NDJSON_UPLOAD_BYTES)
        if is_frame(body):
            yield frame_grid(body)
        elif file.format == "parquet":
            yield stack.enter_context(open_parquet(body))
        elif file.format == "xlsx":
            yield stack.enter_context(open_workbook(body, file.sheet, find, file.other_sheet))
        else:
            yield stack.enter_context(open_delimited(body, file.encoding, find, findings))
