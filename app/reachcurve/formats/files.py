"""Cascades, costs and attributes from a file on disk or a data frame, with no server, read exactly as an upload is."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats.export import table_of
from reachcurve.formats.frames import Library, to_frame
from reachcurve.formats.kinds import File, PathOrFrame, file_kind, is_frame, opened
from reachcurve.formats.readers import read
from reachcurve.formats.reading import Findings, Reading
from reachcurve.formats.source_tables import AttributeTable, read_cost_table
from reachcurve.notices import Notice, quote
from reachcurve.schemas.cascades import CascadeOut
from reachcurve.schemas.fields import TimeUnit, checked
from reachcurve.schemas.files import (
    AttributeOptions,
    CostOptions,
    CostTable,
    ReadOptions,
    TableFound,
    TableOptions,
)
from reachcurve.schemas.layout import Layout, RowCounts

Options = TypeVar("Options", bound=TableOptions)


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

    def to_frame(self, library: Library = "pandas") -> Any:
        """In the columns of an export. A cascade without an id gets its number."""
        ids = [id or str(number) for number, id in enumerate(self.ids, 1)]
        optional = ("counts", "values", "amounts", "delays")
        in_use = [name for name in optional if any(getattr(one, name) is not None for one in self.cascades)]
        return to_frame(*table_of(map(_as_shown, ids, self.cascades), self.time_unit, in_use), library)


@dataclass(frozen=True, repr=False)
class SourceAttributes:
    attributes: dict[str, dict[str, float | str | bool]]  # of each source, without those that are not known
    warnings: list[Notice]
    rows: RowCounts | None

    def __repr__(self) -> str:
        return f"<attributes of {len(self.attributes):,} sources, warnings: {self.warnings}>"


def read_cascades(path: PathOrFrame, *, campaigns: PathOrFrame | None = None, **options: Any) -> FileContents:
    """Read a table, a data frame, JSON or a research format. `campaigns` is a second table, with a row for each.

    `options` are the parameters in docs/files.md, such as `time_unit` or `layout`.
    """
    return read_file(path, checked(ReadOptions, **options), campaigns)


def read_costs(path: PathOrFrame, **options: Any) -> CostTable:
    """Read a table of sources and prices. `options` are those of POST /costs, such as `cost_column`."""
    with _table(path, checked(CostOptions, **options)) as (body, given):
        return read_cost_table(body, given)


def read_sources(path: PathOrFrame, **options: Any) -> SourceAttributes:
    """Read a table with a row of attributes for each source. `options` are those of POST /sources."""
    attributes: dict[str, dict[str, float | str | bool]] = {}
    with _table(path, checked(AttributeOptions, **options)) as (body, given):
        table = AttributeTable(body, given, findings := Findings())
        for source in table:
            known = {name: value for name, value in source.attributes.items() if value is not None}
            attributes[source.id] = attributes.get(source.id, {}) | known
    return SourceAttributes(attributes, findings.notices(), table.rows)


@contextmanager
def _table(path: PathOrFrame, options: Options) -> Iterator[tuple[Any, Options]]:
    if is_frame(path):
        yield path, options
        return
    ending = Path(path).suffix.lower()
    format = "xlsx" if ending.startswith((".xls", ".ods")) else "parquet" if ending in (".parquet", ".pq") else "csv"
    with opened(path) as file:
        yield file, options.model_copy(update={"format": options.format or format})


def read_file(
    path: PathOrFrame, options: ReadOptions | None = None, campaigns: PathOrFrame | None = None
) -> FileContents:
    """Events come sorted, as offsets in `time_unit`. A cascade that is repeated under its id counts once."""
    reading = Reading(options or ReadOptions())
    cascades, ids, digests = [], [], dict[str, bytes]()
    with ExitStack() as stack:

        def opened_as(path: PathOrFrame) -> File:
            if is_frame(path):
                return File(path, "parquet")  # whose cells have types too
            kind = file_kind(path, reading.options.format)
            return File(stack.enter_context(opened(path)), kind.format, kind.gzipped)

        file = opened_as(path)
        reading.campaigns = None if campaigns is None else opened_as(campaigns)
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


def _as_shown(id: str, cascade: Cascade) -> CascadeOut:
    fields = {name: getattr(cascade, name) for name in ("sources", "window", "reached", "amounts", "delays")}
    for name in ("events", "counts", "values"):
        fields[name] = None if (numbers := getattr(cascade, name)) is None else numbers.tolist()
    return CascadeOut(id=id, start=cascade.start and cascade.start.isoformat(), **fields)
