"""Every format: its media type, its reader, its limit and the options that apply to it."""

import tempfile
from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO, cast

from reachcurve.errors import InvalidInput
from reachcurve.formats import research
from reachcurve.formats.json_cascades import read_json, read_ndjson
from reachcurve.formats.kinds import FORMATS
from reachcurve.formats.reading import Placed, Reading
from reachcurve.formats.tables.upload import read_tables
from reachcurve.formats.text import inflate
from reachcurve.schemas.files import Format

_ALWAYS = {"format", "time_unit", "observed_until"}
_READERS: dict[Format, Callable[[BinaryIO, Reading], Iterator[Placed]]] = {
    "json": read_json,
    "ndjson": read_ndjson,
    "netinf": research.read_netinf,
    "infopath": research.read_infopath,
    "forest": research.read_forest,
    "deephawkes": research.read_deephawkes,
}


def read(body: BinaryIO, reading: Reading, *, gzipped: bool = False) -> Generator[Placed]:
    """The cascades of a file in `reading.options.format`, as it gives them. Close it to free its files."""
    format = reading.options.format or "json"
    reader, read_body = FORMATS[format], _READERS.get(format, read_tables)
    given = [*reading.options.parameters(), *(["a table of campaigns"] if reading.campaigns else [])]
    for name in given:
        if name not in _ALWAYS | reader.options:
            raise InvalidInput(f"{name} does not apply to the format {format}; leave it out")
    if reading.options.campaigns_sheet and (reading.campaigns.format if reading.campaigns else format) != "xlsx":
        raise InvalidInput("campaigns_sheet applies only to a workbook; leave it out", field="campaigns_sheet")
    if not gzipped:
        yield from read_body(body, reading)
        return
    with tempfile.TemporaryFile() as inflated:
        inflate(body, inflated, reader.limit)
        yield from read_body(cast(BinaryIO, inflated), reading)
