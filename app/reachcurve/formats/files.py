"""Cascades, costs and attributes from a file or a data frame, read alike for an upload and for the library."""

from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, BinaryIO

from reachcurve.batch import CascadeBatch
from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats import research
from reachcurve.formats.json_files import read_json, read_ndjson
from reachcurve.formats.kinds import FORMATS, File, PathOrFrame, does_not_apply, file_kind, is_frame, opened
from reachcurve.formats.reading import Findings, Given, Reading
from reachcurve.formats.records import Records
from reachcurve.formats.text import inflated
from reachcurve.notices import Notice, quote
from reachcurve.schemas.fields import TimeUnit, checked
from reachcurve.schemas.files import (
    AttributeOptions,
    CostOptions,
    CostTable,
    Format,
    ReadOptions,
    TableFound,
)
from reachcurve.schemas.layout import Layout, RowCounts

if TYPE_CHECKING:  # Polars is slow to import, so it is imported only for a table
    from reachcurve.formats.frames import Library
_ALWAYS = {"format", "time_unit", "observed_until"}
_READERS: dict[Format, Callable[[BinaryIO, Reading], Iterator[Given]]] = {
    "json": read_json,
    "netinf": research.read_netinf,
    "infopath": research.read_infopath,
    "forest": research.read_forest,
    "deephawkes": research.read_deephawkes,
}


@dataclass(frozen=True, repr=False)
class FileContents:
    cascades: list[Cascade]
    time_unit: TimeUnit
    warnings: list[Notice]
    table: TableFound | None  # which column was taken for what
    layout: Layout | None = None  # reads the next such table with no questions
    rows: RowCounts | None = None
    ids: list[str | None] = field(default_factory=list)  # of the cascades

    def __repr__(self) -> str:  # a notebook would print every event
        return f"<{len(self.cascades):,} cascades in {self.time_unit}, warnings: {self.warnings}>"

    def to_frame(self, library: "Library" = "pandas") -> Any:
        """In the columns of an export. A cascade without an id gets its number."""
        from reachcurve.formats.export import cascades_frame

        ids = [id or str(number) for number, id in enumerate(self.ids, 1)]
        return cascades_frame(Records(CascadeBatch.of(self.cascades), ids, ids), self.time_unit, library)


@dataclass(frozen=True, repr=False)
class SourceAttributes:
    attributes: dict[str, dict[str, float | str | bool]]  # of each source, without those that are not known
    warnings: list[Notice]
    rows: RowCounts | None

    def __repr__(self) -> str:
        return f"<attributes of {len(self.attributes):,} sources, warnings: {self.warnings}>"


def read(file: File, reading: Reading) -> Generator[Records]:
    """The cascades of a file, in batches. Close it to free its temporary files."""
    reading.options = reading.options.model_copy(update={"format": file.format})
    for name in [*reading.options.parameters(), *(["campaigns"] if reading.campaigns else [])]:
        if name not in _ALWAYS | FORMATS[file.format].options:
            raise does_not_apply(name, file.format)
    if reading.options.campaigns_sheet and (reading.campaigns or file).format != "xlsx":
        raise does_not_apply("campaigns_sheet", (reading.campaigns or file).format)
    with inflated(file) as body:
        if file.format == "ndjson":
            yield from read_ndjson(body, reading)
        elif file.format in _READERS:
            yield from reading.records(_READERS[file.format](body, reading))
        else:
            from reachcurve.formats.tables.upload import read_tables  # Polars is slow to import

            yield from read_tables(body, reading)


def read_cascades(path: PathOrFrame, *, campaigns: PathOrFrame | None = None, **options: Any) -> FileContents:
    """Read a table, a data frame, JSON or a research format. `campaigns` is a second table, with a row for each.

    `options` are the parameters in docs/files.md, such as `time_unit` or `layout`.
    """
    return read_file(path, checked(ReadOptions, **options), campaigns)


def read_costs(path: PathOrFrame, **options: Any) -> CostTable:
    """Read a table of sources and prices. `options` are those of POST /costs, such as `cost_column`."""
    from reachcurve.formats.source_tables import read_cost_table

    given = checked(CostOptions, **options)
    with _opened(path, given.format, "csv") as file:
        return read_cost_table(file.body, given.model_copy(update={"format": file.format}), gzipped=file.gzipped)


def read_sources(path: PathOrFrame, **options: Any) -> SourceAttributes:
    """Read a table with a row of attributes for each source. `options` are those of POST /sources."""
    from reachcurve.formats.source_tables import AttributeTable

    given, findings = checked(AttributeOptions, **options), Findings()
    attributes: dict[str, dict[str, float | str | bool]] = {}
    with _opened(path, given.format, "csv") as file:
        given = given.model_copy(update={"format": file.format})
        for source in (table := AttributeTable(file.body, given, findings, gzipped=file.gzipped)):
            known = {name: value for name, value in source.attributes.items() if value is not None}
            attributes[source.id] = attributes.get(source.id, {}) | known
    return SourceAttributes(attributes, findings.notices(), table.rows)


@contextmanager
def _opened(path: PathOrFrame, format: Format | None, default: Format | None = None) -> Iterator[File]:
    if is_frame(path):
        yield File(path, "parquet")  # whose cells have types too
    else:
        kind = file_kind(path, format, default)
        with opened(path) as body:
            yield File(body, kind.format, kind.gzipped)


def read_file(
    path: PathOrFrame, options: ReadOptions | None = None, campaigns: PathOrFrame | None = None
) -> FileContents:
    """Events come sorted, as offsets in `time_unit`. A cascade that is repeated under its id counts once."""
    reading = Reading(options or ReadOptions())
    cascades, ids, digests = [], [], dict[str, bytes]()
    with ExitStack() as stack:
        file = stack.enter_context(_opened(path, reading.options.format))
        if campaigns is not None:
            reading.campaigns = stack.enter_context(_opened(campaigns, reading.options.format))
        for records in stack.enter_context(closing(read(file, reading))):
            for place, id, digest, cascade in zip(
                records.places, records.ids, records.digests, records.batch, strict=True
            ):
                if id not in digests:
                    cascades.append(cascade)
                    ids.append(id)
                if id is not None and digests.setdefault(id, digest) != digest:
                    raise InvalidInput(f"{place}: id {quote(id)} came earlier with other content; give it another id")
    warnings = reading.findings.notices()
    if reading.unit_assumed:
        warnings.append(reading.assumption())
    return FileContents(cascades, reading.unit, warnings, reading.table, reading.layout, reading.rows, ids)
