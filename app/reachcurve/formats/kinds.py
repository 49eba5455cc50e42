"""Every format: its media type, its limit, the options that apply to it, and the names of its files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from reachcurve.errors import InvalidInput
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MAX_NDJSON_UPLOAD_BYTES, MAX_XLSX_BYTES
from reachcurve.notices import advise, quote
from reachcurve.schemas.files import Format, ReadOptions
from reachcurve.schemas.layout import Ambiguous

PathOrFrame = str | os.PathLike[str] | Any

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_TEXT = {"encoding"}
_TIMED = {"encoding", "epoch_unit", "leave_out"}
_TABLE = set(ReadOptions.model_fields) - {"encoding", "sheet", "node_names"} | {"campaigns"}


class Traits(NamedTuple):
    media_type: str
    options: set[str]
    limit: int = MAX_NDJSON_UPLOAD_BYTES
    advice: str = "split the file into several uploads"


FORMATS: dict[Format, Traits] = {
    "json": Traits(
        "application/json",
        _TEXT,
        MAX_JSON_UPLOAD_BYTES,
        "send one cascade a line as application/x-ndjson, which is streamed",
    ),
    "ndjson": Traits("application/x-ndjson", _TEXT),
    "csv": Traits("text/csv", _TABLE | _TEXT),
    "tsv": Traits("text/tab-separated-values", _TABLE | _TEXT),
    "xlsx": Traits(XLSX, _TABLE | {"sheet"}, MAX_XLSX_BYTES, "save the sheet as CSV, which is streamed"),
    "parquet": Traits("application/vnd.apache.parquet", _TABLE - {"header_row"}),
    "netinf": Traits("text/plain", _TIMED | {"node_names"}),
    "infopath": Traits("text/plain", _TIMED | {"node_names"}),
    "forest": Traits("text/plain", _TIMED),
    "deephawkes": Traits("text/plain", _TIMED - {"epoch_unit"}),
}
_ENDINGS: dict[str, Format] = {name: name for name in FORMATS}
_ENDINGS |= {"jsonl": "ndjson", "tab": "tsv", "xlsm": "xlsx", "pq": "parquet", "mshgat": "forest"}


class FileKind(NamedTuple):
    format: Format
    media_type: str
    gzipped: bool  # send it as it is, with Content-Encoding: gzip


class File(NamedTuple):
    body: Any  # a binary file, or a data frame
    format: Format
    gzipped: bool = False


def file_kind(name: str | os.PathLike[str], format: Format | None = None, default: Format | None = None) -> FileKind:
    """From a name such as `spring.CSV`, `all.ndjson.gz` or `blogs.netinf.txt`, unless `format` says."""
    lower = Path(name).name.lower()
    ending = lower.removesuffix(".gz").removesuffix(".txt").rpartition(".")[2]
    if (format := format or _ENDINGS.get(ending) or (None if ending in ("xls", "ods") else default)) is None:
        cause = f"the name {quote(Path(name).name)} does not tell the file's format"
        advice = f"give {{}} as one of {', '.join(FORMATS)}. Save an .xls or .ods file as .xlsx or CSV first"
        raise Ambiguous.about("format", list(FORMATS), advise(cause, advice, "format"))
    return FileKind(format, FORMATS[format].media_type, lower.endswith(".gz"))


def does_not_apply(parameter: str, format: str | None) -> InvalidInput:
    return InvalidInput(
        *advise(f"the file is read as {format}", "{} does not apply to it, so leave it out", parameter), field=parameter
    )


def is_frame(given: object) -> bool:
    """A table of pandas, Polars or Arrow."""
    library = type(given).__module__.partition(".")[0]
    return library in ("pandas", "polars", "pyarrow") and hasattr(type(given), "columns")


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    try:
        file = open(path, "rb")  # noqa: SIM115 (errors of the caller's own are not about this file)
    except OSError as error:
        raise InvalidInput(f"{quote(str(path))} cannot be read: {error.strerror or error}") from None
    with file:
        yield file
