"""Cascades and costs from a file on disk, with no server, read exactly as an upload is."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats.costs import read_cost_table
from reachcurve.formats.readers import READERS, read
from reachcurve.formats.reading import Ambiguous, Reading
from reachcurve.formats.records import as_cascade
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import TimeUnit, checked
from reachcurve.schemas.files import CostOptions, CostTable, Format, ReadOptions, TableFound

_ENDINGS: dict[str, Format] = {**{name: name for name in READERS}, "jsonl": "ndjson", "tab": "tsv", "xlsm": "xlsx"}


class FileKind(NamedTuple):
    format: Format
    media_type: str
    gzipped: bool  # send it as it is, with Content-Encoding: gzip


@dataclass(frozen=True, repr=False)
class FileContents:
    cascades: list[Cascade]
    time_unit: TimeUnit
    warnings: list[Notice]
    table: TableFound | None  # which column was taken for what

    def __repr__(self) -> str:  # a notebook would print every event
        return f"<{len(self.cascades):,} cascades in {self.time_unit}, warnings: {self.warnings}>"


def file_kind(name: str | os.PathLike[str], format: Format | None = None) -> FileKind:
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


def read_cascades(path: str | os.PathLike[str], **options: Any) -> FileContents:
    """Read a table, JSON or a research format. `options` are the parameters in docs/files.md, such as `time_unit`."""
    return read_file(path, checked(ReadOptions, **options))


def read_costs(path: str | os.PathLike[str], **options: Any) -> CostTable:
    """Read a table of sources and prices. `options` are those of POST /costs, such as `cost_column`."""
    given = checked(CostOptions, **options)
    format = given.format or ("xlsx" if Path(path).suffix.lower().startswith((".xls", ".ods")) else "csv")
    with opened(path) as file:
        return read_cost_table(file, given.model_copy(update={"format": format}))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    try:
        file = open(path, "rb")  # noqa: SIM115 (errors of the caller's own are not about this file)
    except OSError as error:
        raise InvalidInput(f"{quote(str(path))} cannot be read: {error.strerror or error}") from None
    with file:
        yield file


def read_file(path: str | os.PathLike[str], options: ReadOptions | None = None) -> FileContents:
    """Events come sorted, as offsets in `time_unit`. A cascade that is repeated under its id counts once."""
    options = options or ReadOptions()
    kind = file_kind(path, options.format)
    reading = Reading(options.model_copy(update={"format": kind.format}))
    cascades, digests = [], dict[str, bytes]()
    with opened(path) as file, closing(read(file, reading, gzipped=kind.gzipped)) as given:
        for record in reading.records(given):
            if record.id is not None:
                if digests.get(record.id) == record.digest:
                    continue
                if digests.setdefault(record.id, record.digest) != record.digest:
                    raise InvalidInput(
                        f"{record.place}: id {quote(record.id)} came earlier with other content; give it another id"
                    )
            cascades.append(as_cascade(record))
    warnings = reading.findings.notices()
    if reading.unit_assumed:
        warnings.append(reading.assumption())
    return FileContents(cascades, reading.unit, warnings, reading.layout)
