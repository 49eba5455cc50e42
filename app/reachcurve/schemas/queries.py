"""Curves."""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from reachcurve.limits import MAX_NAMED_SOURCES, MAX_SETS, MAX_TIMES
from reachcurve.model.model import Unknown
from reachcurve.notices import Notice
from reachcurve.schemas.fields import IdList, Strict, TimeUnit, When

TimeList = Annotated[list[When], Field(min_length=1, max_length=MAX_TIMES, fail_fast=True)]
OneOrMoreTimes = Annotated[
    TimeList,
    BeforeValidator(lambda t: t if isinstance(t, list) else [t], json_schema_input_type=When | TimeList),
]


class SetRequest(Strict):
    sources: IdList
    t: TimeList | None
    unknown: Unknown


class InfluenceRequest(Strict):
    sets: list[IdList] = Field(max_length=MAX_SETS, fail_fast=True)
    t: OneOrMoreTimes | None = Field(None, description="Numbers, or such as 36h. Default: the whole curve.")
    unknown: Unknown = Field("error", description="What to do with a source that the model never saw.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (named := sum(map(len, self.sets))) > MAX_NAMED_SOURCES:
            raise ValueError(f"the sets name {named:,} sources in all; split them into {MAX_NAMED_SOURCES:,} a request")
        return self


class FromModel(BaseModel):
    model_version: int
    model_id: str
    time_unit: TimeUnit


class SetInfluence(BaseModel):
    sources: list[str]
    influence: list[float] = Field(description="The expected number of events at or before each `t`.")
    lower: list[float] = Field(
        description="With `upper`, a 90% interval for that expected number, not for one outcome."
    )
    upper: list[float]
    warnings: list[Notice]


class InfluenceAnswer(SetInfluence, FromModel):
    t: list[float]


class InfluenceBatch(FromModel):
    t: list[float]
    results: list[SetInfluence]
