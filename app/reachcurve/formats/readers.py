"""Every format: its media type, its reader, its limit and the options that apply to it."""

from collections.abc import Callable, Generator, Iterator
from typing import BinaryIO

from reachcurve.errors import InvalidInput
from reachcurve.formats import research
from reachcurve.formats.json_files import read_json, read_ndjson
from reachcurve.formats.kinds import FORMATS, File
from reachcurve.formats.reading import Given, Reading
from reachcurve.formats.records import Records
from reachcurve.formats.text import inflated
from reachcurve.schemas.files import Format

_ALWAYS = {"format", "time_unit", "observed_until"}
_READERS: dict[Format, Callable[[BinaryIO, Reading], Iterator[Given]]] = {
    "json": read_json,
    "ndjson": read_ndjson,
    "netinf": research.read_netinf,
    "infopath": research.read_infopath,
    "forest": research.read_forest,
    "deephawkes": research.read_deephawkes,
}


def read(file: File, reading: Reading) -> Generator[Records]:
    """The cascades of a file, in batches. Close it to free its temporary files."""
    reading.options = reading.options.model_copy(update={"format": file.format})
    for name in [*reading.options.parameters(), *(["a table of campaigns"] if reading.campaigns else [])]:
        if name not in _ALWAYS | FORMATS[file.format].options:
            raise InvalidInput(f"{name} does not apply to the format {file.format}; leave it out")
    if reading.options.campaigns_sheet and (reading.campaigns or file).format != "xlsx":
        raise InvalidInput("campaigns_sheet applies only to a workbook; leave it out", field="campaigns_sheet")
    with inflated(file) as body:
        if file.format in _READERS:
            yield from reading.records(_READERS[file.format](body, reading))
        else:
            from reachcurve.formats.tables.upload import read_tables  # Polars is slow to import

            yield from read_tables(body, reading)
