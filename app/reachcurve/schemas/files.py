"""How to read a file of cascades or costs, and what a dry run understood of it."""

import json
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from reachcurve.notices import Notice
from reachcurve.schemas.cascades import CascadeOut, Total, UploadResult
from reachcurve.schemas.layout import DecimalMark, Encoding, Glimpse, HeaderRow, Layout, Names, RowCounts, from_text

Format = Literal["json", "ndjson", "csv", "tsv", "xlsx", "parquet", "netinf", "infopath", "forest", "deephawkes"]
TableFormat = Literal["csv", "tsv", "xlsx", "parquet"]
Shape = Literal["sources", "nodes"]


class ReadOptions(Layout):
    """The parameters of POST /cascades that say how to read its body. Each field of a layout is one."""

    format: Format | None = Field(default=None, description="Default: from the Content-Type, or the file's name.")
    layout: Annotated[Layout, BeforeValidator(from_text)] | None = Field(
        default=None, description="A table's whole layout, as JSON. Any other parameter outranks it."
    )
    observed_until: str | None = Field(
        default=None,
        description="An ISO 8601 time. Cascades with a `start` and no `window` get the window that ends then.",
    )
    observed_from: str | None = Field(
        default=None, description="An ISO 8601 time. A table's cascades that began before it are left out."
    )
    campaigns_sheet: str | None = Field(default=None, description="The sheet with a row for each campaign, to join.")
    node_names: bool | None = Field(
        default=None, description="netinf and infopath: whether nodes go by their names (the default) or their ids."
    )

    @model_validator(mode="after")
    def _fill_from_layout(self) -> "ReadOptions":
        for name, value in self.layout or ():
            if getattr(self, name) is None:
                self.__dict__[name] = value  # the model is frozen
        return self

    def parameters(self) -> dict[str, Any]:
        """As they go in an address, without what `layout` says already."""
        whole = self.layout.model_dump() if self.layout else {}
        said = {name: value for name, value in self.model_dump().items() if value != whole.get(name)}
        return {name: json.dumps(value) if isinstance(value, list | dict) else value for name, value in said.items()}


class TableOptions(BaseModel):
    """How to read a table with a row for each source."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: TableFormat | None = Field(default=None, description="Default: from the Content-Type, or the file's name.")
    encoding: Encoding | None = Field(default=None, description="Of a text file, such as cp1252. Default: UTF-8.")
    sheet: str | None = Field(default=None, description="Default: the one sheet that has the columns.")
    header_row: HeaderRow | None = Field(default=None, description="The row that names the columns; 0 if none does.")
    source_column: str | None = Field(default=None, description="The column of ids.")
    decimal: DecimalMark | None = Field(default=None, description="The decimal mark. Settles numbers such as 1,234.")


class CostOptions(TableOptions):
    """The parameters of POST /costs. Most tables need none."""

    cost_column: str | None = Field(default=None, description="The column of prices.")


class AttributeOptions(TableOptions):
    """The parameters of POST /sources for a table. Most tables need none."""

    attribute_columns: Names | None = Field(default=None, description="The columns to store. Default: all the others.")
    text_columns: Names | None = Field(default=None, description="Columns whose numbers are names, such as postcodes.")
    no_value: Names | None = Field(default=None, description="What stands for no value, such as NA.")


class CostTable(BaseModel):
    costs: dict[str, float]
    warnings: list[Notice]
    header: list[str] | None = Field(default=None, description="The cells that were taken for a header, if any.")
    rows: RowCounts | None = None
    unused_columns: list[str] = []


class TableFound(BaseModel):
    """What was found in a table."""

    shape: Shape = Field(description="`sources`: cascade, source, time. `nodes`: cascade, node, time.")
    columns: dict[str, str] = Field(description="The name of the column in each role, such as `time`.")
    other_columns: list[str]
    header_row: int
    sheet: str | None
    other_sheets: list[str]


class PreviewedCascade(CascadeOut):
    """Each list and object has only its first 20 entries."""

    id: str | None  # type: ignore[assignment]
    n_sources: int
    n_events: int


class Preview(UploadResult):
    """What an upload would do. Nothing was stored."""

    dry_run: Literal[True] = True
    format: Format
    table: TableFound | None = Field(description="Null if the file is not a table.")
    glimpse: Glimpse | None = Field(default=None, description="Null if the file is not a table.")
    cascades: int = Field(description="In the file, duplicates included; so too `events` and `sources`.")
    events: Total
    value: Total = Field(default=0, description="The sum of all values in the file.")
    amount: Total = Field(default=0, description="The sum of all its amounts.")
    sources: int
    latest_event: float | None = Field(description="In `time_unit`. A wrong unit shows here first.")
    first_cascades: list[PreviewedCascade]
