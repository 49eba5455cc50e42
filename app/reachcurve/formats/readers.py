"""Every format: its media type, its reader, its limit and the options that apply to it."""

import tempfile
from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO, NamedTuple, cast

from reachcurve.errors import InvalidInput
from reachcurve.formats import research
from reachcurve.formats.json_cascades import read_json, read_ndjson
from reachcurve.formats.reading import Placed, Reading
from reachcurve.formats.tables.upload import read_tables
from reachcurve.formats.text import inflate
from reachcurve.limits import MAX_JSON_UPLOAD_BYTES, MAX_NDJSON_UPLOAD_BYTES, MAX_XLSX_BYTES
from reachcurve.schemas.files import Format, ReadOptions

XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

_ALWAYS = {"format", "time_unit", "observed_until"}
_TEXT = {"encoding"}
_TIMED = {"encoding", "epoch_unit"}
_TABLE = set(ReadOptions.model_fields) - {"encoding", "sheet", "node_names"} | {"a table of campaigns"}


class Reader(NamedTuple):
    media_type: str
    read: Callable[[BinaryIO, Reading], Iterator[Placed]]
    options: set[str]
    limit: int = MAX_NDJSON_UPLOAD_BYTES
    advice: str = "split the file into several uploads"


READERS: dict[Format, Reader] = {
    "json": Reader(
        "application/json",
        read_json,
        _TEXT,
        MAX_JSON_UPLOAD_BYTES,
        "send one cascade a line as application/x-ndjson, which is streamed",
    ),
    "ndjson": Reader("application/x-ndjson", read_ndjson, _TEXT),
    "csv": Reader("text/csv", read_tables, _TABLE | _TEXT),
    "tsv": Reader("text/tab-separated-values", read_tables, _TABLE | _TEXT),
    "xlsx": Reader(XLSX, read_tables, _TABLE | {"sheet"}, MAX_XLSX_BYTES, "save the sheet as CSV, which is streamed"),
    "parquet": Reader("application/vnd.apache.parquet", read_tables, _TABLE - {"header_row"}),
    "netinf": Reader("text/plain", research.read_netinf, _TIMED | {"node_names"}),
    "infopath": Reader("text/plain", research.read_infopath, _TIMED | {"node_names"}),
    "forest": Reader("text/plain", research.read_forest, _TIMED),
    "deephawkes": Reader("text/plain", research.read_deephawkes, _TEXT),
}


def read(body: BinaryIO, reading: Reading, *, gzipped: bool = False) -> Generator[Placed]:
    """The cascades of a file in `reading.options.format`, as it gives them. Close it to free its files."""
    format = reading.options.format or "json"
    reader = READERS[format]
    given = [*reading.options.parameters(), *(["a table of campaigns"] if reading.campaigns else [])]
    for name in given:
        if name not in _ALWAYS | reader.options:
            raise InvalidInput(f"{name} does not apply to the format {format}; leave it out")
    if reading.options.campaigns_sheet and (reading.campaigns.format if reading.campaigns else format) != "xlsx":
        raise InvalidInput("campaigns_sheet applies only to a workbook; leave it out", field="campaigns_sheet")
    if not gzipped:
        yield from reader.read(body, reading)
        return
    with tempfile.TemporaryFile() as inflated:
        inflate(body, inflated, reader.limit)
        yield from reader.read(cast(BinaryIO, inflated), reading)
