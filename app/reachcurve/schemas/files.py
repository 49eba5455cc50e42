"""How to read a file of cascades or costs, and what a dry run understood of it."""

import io
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from reachcurve.notices import Notice
from reachcurve.schemas.cascades import Total, UploadResult
from reachcurve.schemas.fields import TimeUnit

Format = Literal["json", "ndjson", "csv", "tsv", "xlsx", "netinf", "infopath", "forest", "deephawkes"]
TableFormat = Literal["csv", "tsv", "xlsx"]
Shape = Literal["sources", "nodes"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
EpochUnit = Literal["seconds", "milliseconds", "microseconds", "nanoseconds", "excel", "none"]


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name).close()
    except (LookupError, ValueError):
        raise ValueError("no such encoding; usual ones are utf-8, utf-16, cp1252 and shift_jis") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]


class ReadOptions(BaseModel):
    """The parameters of POST /cascades that say how to read its body. Most files need none."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Format | None = Field(default=None, description="Default: from the Content-Type, or the file's name.")
    time_unit: TimeUnit | None = Field(
        default=None,
        description="The unit of this file's numbers. The first upload sets the data set's; later ones convert.",
    )
    observed_until: str | None = Field(
        default=None,
        description="An ISO 8601 time. Cascades with a `start` and no `window` get the window that ends then.",
    )
    encoding: Encoding | None = Field(
        default=None, description="Of a text file, such as cp1252 or utf-16. Default: UTF-8."
    )
    sheet: str | None = Field(default=None, description="Default: the one sheet that has the columns.")
    cascade_column: str | None = Field(default=None, description="The column that says which cascade a row is of.")
    source_column: str | None = Field(default=None, description="The column of sources; several go between `|`.")
    node_column: str | None = Field(
        default=None, description="Instead of sources, the column of who acted. The earliest are the sources."
    )
    time_column: str | None = Field(default=None, description="The column of times.")
    start_column: str | None = Field(default=None, description="The column of starts. Empty: there is none.")
    window_column: str | None = Field(default=None, description="The column of windows. Empty: there is none.")
    reached_column: str | None = Field(default=None, description="The column of who responded. Empty: there is none.")
    times: Literal["offsets", "absolute"] | None = Field(
        default=None, description="Whether numeric times count from the cascade's start, or are on the start's clock."
    )
    epoch_unit: EpochUnit | None = Field(
        default=None,
        description="What numbers that stand for dates count: a unit since 1970, `excel` for a spreadsheet's "
        "serial days, or `none` if they are plain numbers in `time_unit`.",
    )
    date_order: DateOrder | None = Field(default=None, description="Settles dates such as 03/04/2025.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark. Settles numbers such as 1,234.")
    node_names: bool | None = Field(
        default=None, description="netinf and infopath: whether nodes go by their names (the default) or their ids."
    )


class CostOptions(BaseModel):
    """The parameters of POST /costs. Most tables need none."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: TableFormat | None = Field(default=None, description="Default: from the Content-Type, or the file's name.")
    encoding: Encoding | None = Field(default=None, description="Of a text file, such as cp1252. Default: UTF-8.")
    sheet: str | None = Field(default=None, description="Default: the one sheet that has the columns.")
    source_column: str | None = Field(default=None, description="The column of ids.")
    cost_column: str | None = Field(default=None, description="The column of prices.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark. Settles numbers such as 1,234.")


class CostTable(BaseModel):
    costs: dict[str, float]
    warnings: list[Notice]


class Layout(BaseModel):
    """What was found in a table."""

    shape: Shape = Field(description="`sources`: cascade, source, time. `nodes`: cascade, node, time.")
    columns: dict[str, str] = Field(description="The name of the column in each role, such as `time`.")
    other_columns: list[str]
    header_row: int
    sheet: str | None
    other_sheets: list[str]


class PreviewedCascade(BaseModel):
    id: str | None
    sources: list[str] = Field(description="The first 20; so too `events` and `reached`.")
    events: list[float]
    window: float | None
    start: str | None
    reached: list[str | None] | None
    n_sources: int
    n_events: int


class Preview(UploadResult):
    """What an upload would do. Nothing was stored."""

    dry_run: Literal[True] = True
    format: Format
    table: Layout | None = Field(description="Null if the file is not a table.")
    cascades: int = Field(description="In the file, duplicates included; so too `events` and `sources`.")
    events: Total
    sources: int
    latest_event: float | None = Field(description="In `time_unit`. A wrong unit shows here first.")
    first_cascades: list[PreviewedCascade]
