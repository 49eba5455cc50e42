"""Cascades from a file on disk, with no server, read exactly as an upload is."""

from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from reachcurve.errors import InvalidInput
from reachcurve.formats.readers import READERS, read
from reachcurve.formats.reading import Ambiguous, Reading
from reachcurve.learning.cascades import Cascade
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.files import Format, ReadOptions

_ENDINGS: dict[str, Format] = {**{name: name for name in READERS}, "jsonl": "ndjson", "tab": "tsv", "xlsm": "xlsx"}


class FileKind(NamedTuple):
    format: Format
    media_type: str
    gzipped: bool  # send it as it is, with Content-Encoding: gzip


@dataclass(frozen=True)
class FileContents:
    cascades: list[Cascade]
    time_unit: TimeUnit
    warnings: list[Notice]


def file_kind(name: str | Path, format: Format | None = None) -> FileKind:
    """From a name such as `spring.CSV`, `all.ndjson.gz` or `blogs.netinf.txt`, unless `format` says."""
    lower = Path(name).name.lower()
    ending = lower.removesuffix(".gz").removesuffix(".txt").rpartition(".")[2]
    if (format := format or _ENDINGS.get(ending)) is None:
        raise Ambiguous(
            f"the name {quote(Path(name).name)} does not tell the file's format; give format as one of "
            f"{', '.join(READERS)}. Save an .xls or .ods file as .xlsx or CSV first",
            "format",
            list(READERS),
        )
    return FileKind(format, READERS[format].media_type, lower.endswith(".gz"))


def read_file(path: str | Path, options: ReadOptions | None = None) -> FileContents:
    """Events come sorted, as offsets in `time_unit`. A cascade that is repeated under its id counts once."""
    options = options or ReadOptions()
    kind = file_kind(path, options.format)
    reading = Reading(options.model_copy(update={"format": kind.format}))
    cascades, digests = [], dict[str, bytes]()
    try:
        with open(path, "rb") as file, closing(read(file, reading, gzipped=kind.gzipped)) as given:
            for record in reading.records(given):
                if record.id is not None:
                    if digests.get(record.id) == record.digest:
                        continue
                    if digests.setdefault(record.id, record.digest) != record.digest:
                        raise InvalidInput(
                            f"{record.place}: id {quote(record.id)} came earlier with other content; give it another id"
                        )
                start = None if record.start is None else datetime.fromisoformat(record.start)
                events = np.frombuffer(record.events, "<f8")
                cascades.append(Cascade(record.sources, events, record.window, record.reached, start))
    except OSError as error:
        raise InvalidInput(f"{quote(str(path))} cannot be read: {error.strerror or error}") from None
    warnings = reading.findings.notices()
    if reading.unit_assumed:
        message = f"No time_unit was given, so times count in {reading.unit}. If that is wrong, give the unit."
        warnings.append(Notice("time_unit_assumed", message))
    return FileContents(cascades, reading.unit, warnings)
