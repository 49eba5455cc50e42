"""Sources and their attributes."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import core_schema

from reachcurve.limits import MAX_ATTRIBUTE_NAME, MAX_ATTRIBUTE_NUMBER, MAX_ATTRIBUTE_TEXT, MAX_ATTRIBUTES
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Id, Strict, TimeUnit, one_of
from reachcurve.schemas.layout import RowCounts, of_a_table


def _checked_name(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError("an attribute's name cannot hold control characters, or start or end with a space")
    return name


AttributeName = Annotated[str, Field(min_length=1, max_length=MAX_ATTRIBUTE_NAME), AfterValidator(_checked_name)]
AttributeValue = Annotated[
    bool | float | str | None,
    one_of(
        core_schema.none_schema(),
        core_schema.bool_schema(strict=True),
        core_schema.float_schema(strict=True, allow_inf_nan=False, ge=-MAX_ATTRIBUTE_NUMBER, le=MAX_ATTRIBUTE_NUMBER),
        core_schema.str_schema(strict=True, max_length=MAX_ATTRIBUTE_TEXT, pattern=r"^[^\x00]*$"),
        expected=f"an attribute must be a number within {MAX_ATTRIBUTE_NUMBER:.0e} of 0, a text of at most "
        f"{MAX_ATTRIBUTE_TEXT} characters with no NUL, true, false or null",
    ),
]


class SourceIn(Strict):
    id: Id
    attributes: dict[AttributeName, AttributeValue] = Field(
        max_length=MAX_ATTRIBUTES,
        fail_fast=True,
        description="Such as followers, topic or price. Null or an empty text is unknown, and removes a stored value.",
    )


class SourcesResult(BaseModel):
    dataset: str
    accepted: int = Field(description="Sources whose attributes were stored, new or changed.")
    replaced: int = Field(description="Those among them that had attributes before.")
    duplicates: int = Field(description="Sources skipped, as nothing about them changed.")
    total: int = Field(description="Sources that have attributes now.")
    attributes: list[str] = Field(description="The names of all attributes in the data set now.")
    dry_run: bool = False
    rows: RowCounts | None = of_a_table("What became of its rows.")
    unused_columns: list[str] | None = of_a_table("The columns that were not stored.")
    warnings: list[Notice]


class SourceOut(BaseModel):
    source: str
    cascades: int = Field(description="Cascades in the data set that have this source.")
    reach: float | None = Field(description="Its expected events alone by `t`; null if the model does not know it.")
    attributes: dict[str, bool | float | str] = Field(default={}, description="As stored now.")


class SourcePage(BaseModel):
    model_version: int | None
    time_unit: TimeUnit | None
    t: float | None = Field(description="The model's horizon.")
    sources: list[SourceOut]
    next_cursor: str | None
