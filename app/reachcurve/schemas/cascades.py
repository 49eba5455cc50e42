"""Cascades and data sets."""

from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field
from pydantic_core import core_schema

from reachcurve.limits import MAX_EVENTS, MAX_QUANTITY, MAX_SOURCES, MAX_TIME
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Duration, Id, IdList, Strict, TimeUnit, one_of
from reachcurve.schemas.layout import Layout, RowCounts, of_a_table

_OFFSET = core_schema.float_schema(strict=True, allow_inf_nan=False, ge=0, le=MAX_TIME)
_TEXT = core_schema.str_schema(strict=True)


def as_total(responses: float) -> int | float:
    """A sum of counts as answers give it: a whole number where it is one, and without the noise of adding fractions."""
    rounded = round(responses, 9)
    return int(rounded) if rounded == int(rounded) else rounded


Total = Annotated[int | float, AfterValidator(as_total)]
EventTime = Annotated[
    float | str,
    one_of(_OFFSET, _TEXT, expected=f"an event must be a number from 0 to {MAX_TIME:.0e}, or an ISO 8601 time"),
]
Delay = Annotated[
    float | str,
    one_of(_OFFSET, _TEXT, expected=f"a delay must be a number from 0 to {MAX_TIME:.0e}, or a duration such as 2d"),
]
Quantity = Annotated[float, Field(ge=0, le=MAX_QUANTITY)]
_FOR_EACH_EVENT = Field(max_length=MAX_EVENTS, fail_fast=True)
_FOR_EACH_SOURCE = Field(max_length=MAX_SOURCES, fail_fast=True)


class Responses(Strict):
    events: Annotated[list[EventTime], _FOR_EACH_EVENT] = Field(
        description="When each response came: offsets from the start, or ISO 8601 times beside `start`."
    )
    window: Duration | None = Field(None, description="How long it was watched. Later times are unknown, not zero.")
    reached: Annotated[list[Id | None], _FOR_EACH_EVENT] | None = Field(
        None, description="Who responded: one id for each event, or null for a responder without a name."
    )
    counts: Annotated[list[Quantity], _FOR_EACH_EVENT] | None = Field(
        None, description="For each event, the responses in the period that ends then and began at the event before."
    )
    values: Annotated[list[Quantity], _FOR_EACH_EVENT] | None = Field(
        None, description="For each event, what it was worth; with `counts`, what its period was worth."
    )
    time_unit: TimeUnit | None = Field(None, description="The unit of this cascade's numbers. Default: the upload's.")


class Addition(Responses):
    """New responses of a stored cascade, or a longer window, or both."""

    events: Annotated[list[EventTime], _FOR_EACH_EVENT] = Field([], description="Timed from the cascade's start.")


class CascadeIn(Responses):
    id: Id | None = Field(None, description="Makes a second upload of this cascade harmless. Default: a new one.")
    sources: IdList = Field(description="The set that was activated. Empty for a control: a time with no campaign.")
    start: str | None = Field(None, description="When the cascade began, in ISO 8601.")
    amounts: Annotated[dict[Id, Quantity], _FOR_EACH_SOURCE] | None = Field(
        None, description="How much of each source ran. One that is not listed ran at its usual amount."
    )
    delays: Annotated[dict[Id, Delay], _FOR_EACH_SOURCE] | None = Field(
        None, description="When each source began, after the cascade's start: a number or a duration. Default: 0."
    )


class CascadeOut(BaseModel):
    id: str
    sources: list[str]
    events: list[float] = Field(description="Rising offsets in the data set's unit.")
    window: float | None
    start: str | None
    reached: list[str | None] | None
    counts: list[float] | None = None
    values: list[float] | None = None
    amounts: dict[str, float] | None = None
    delays: dict[str, float] | None = Field(default=None, description="In the data set's unit.")


class CascadePage(BaseModel):
    time_unit: TimeUnit | None
    cascades: list[CascadeOut]
    next_cursor: str | None


class Totals(BaseModel):
    cascades: int
    events: Total = Field(description="Responses: single events, and the sums of counts.")
    named_events: int = Field(description="The events whose responder `reached` names.")


class UploadResult(BaseModel):
    dataset: str
    time_unit: TimeUnit
    accepted: int = Field(description="Cascades stored, new or replacing others.")
    replaced: int
    duplicates: int = Field(description="Cascades skipped, as their id was there with the same content.")
    total: int = Field(description="Cascades in the data set now.")
    before: Totals | None = Field(default=None, description="The data set before this upload.")
    after: Totals | None = Field(default=None, description="The data set with it.")
    layout: Layout | None = of_a_table("How it was read. The data set remembers that.")
    rows: RowCounts | None = of_a_table("What became of its rows.")
    unused_columns: list[str] | None = of_a_table("The columns that have no role.")
    warnings: list[Notice]


class AppendResult(BaseModel):
    dataset: str
    time_unit: TimeUnit
    added: Total = Field(description="The responses that the cascade gained.")
    duplicates: Total = Field(description="The responses that were skipped, as they were stored already.")
    events: Total = Field(description="Its responses now.")
    window: float | None
    warnings: list[Notice]


class CascadesWith(BaseModel):
    """How many cascades have each optional field."""

    start: int = 0
    reached: int = 0
    counts: int = 0
    values: int = 0
    amounts: int = 0
    delays: int = 0


class DatasetOut(BaseModel):
    name: str
    time_unit: TimeUnit
    cascades: int
    events: Total = Field(description="Responses: single events, and the sums of counts.")
    sources: int = Field(description="Those that are in a cascade.")
    controls: int = Field(description="Cascades with no sources.")
    cascades_with: CascadesWith
    attributes: list[str] = Field(description="The names of the sources' attributes.")
    revision: int = Field(description="Rises with every change to the cascades, or to the sources' attributes.")
    promoted_version: int | None
    created_at: datetime


class DatasetList(BaseModel):
    datasets: list[DatasetOut]
