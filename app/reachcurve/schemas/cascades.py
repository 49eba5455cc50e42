"""Cascades, data sets and sources."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field
from pydantic_core import core_schema

from reachcurve.limits import MAX_EVENTS, MAX_TIME
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Duration, Id, IdList, Strict, TimeUnit, one_of

EventTime = Annotated[
    float | str,
    one_of(
        core_schema.float_schema(strict=True, allow_inf_nan=False, ge=0, le=MAX_TIME),
        core_schema.str_schema(strict=True),
        expected=f"an event must be a number from 0 to {MAX_TIME:.0e}, or an ISO 8601 time",
    ),
]


class CascadeIn(Strict):
    id: Id | None = Field(None, description="Makes a second upload of this cascade harmless. Default: a new one.")
    sources: IdList = Field(min_length=1, description="The set that was activated at time 0.")
    events: list[EventTime] = Field(
        max_length=MAX_EVENTS,
        fail_fast=True,
        description="When each response came: offsets from the start, or ISO 8601 times beside `start`.",
    )
    window: Duration | None = Field(None, description="How long it was watched. Later times are unknown, not zero.")
    start: str | None = Field(None, description="When the sources were activated, in ISO 8601.")
    reached: Annotated[list[Id], Field(max_length=MAX_EVENTS, fail_fast=True)] | None = Field(
        None, description="Who responded: one id for each event."
    )
    time_unit: TimeUnit | None = Field(None, description="The unit of this cascade's numbers. Default: the upload's.")


class CascadeOut(BaseModel):
    id: str
    sources: list[str]
    events: list[float] = Field(description="Rising offsets in the data set's unit.")
    window: float | None
    start: str | None
    reached: list[str] | None


class CascadePage(BaseModel):
    time_unit: TimeUnit | None
    cascades: list[CascadeOut]
    next_cursor: str | None


class UploadResult(BaseModel):
    dataset: str
    time_unit: TimeUnit
    accepted: int = Field(description="Cascades stored, new or replacing others.")
    replaced: int
    duplicates: int = Field(description="Cascades skipped, as their id was there with the same content.")
    total: int = Field(description="Cascades in the data set now.")
    warnings: list[Notice]


class DatasetOut(BaseModel):
    name: str
    time_unit: TimeUnit
    cascades: int
    events: int
    sources: int
    revision: int = Field(description="Rises with every change to the cascades.")
    promoted_version: int | None
    created_at: datetime


class DatasetList(BaseModel):
    datasets: list[DatasetOut]


class SourceOut(BaseModel):
    source: str
    cascades: int = Field(description="Cascades in the data set that have this source.")
    reach: float | None = Field(description="Its expected events alone by `t`; null if the model does not know it.")


class SourcePage(BaseModel):
    model_version: int | None
    time_unit: TimeUnit | None
    t: float | None = Field(description="The model's horizon.")
    sources: list[SourceOut]
    next_cursor: str | None
