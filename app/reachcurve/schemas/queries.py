"""Curves."""

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, Field, GetPydanticSchema, WrapValidator, model_validator

from reachcurve.limits import MAX_NAMED_SOURCES, MAX_SETS, MAX_SOURCES, MAX_TIMES
from reachcurve.model.report import Measure
from reachcurve.model.terms import Unknown
from reachcurve.notices import Notice
from reachcurve.planning.limits import MAX_AMOUNT
from reachcurve.schemas.fields import IdList, Strict, TimeUnit, When

TimeList = Annotated[list[When], Field(min_length=1, max_length=MAX_TIMES, fail_fast=True)]
OneOrMoreTimes = Annotated[
    TimeList,
    BeforeValidator(lambda t: t if isinstance(t, list) else [t], json_schema_input_type=When | TimeList),
]
Amount = Annotated[float, Field(ge=0, le=MAX_AMOUNT, allow_inf_nan=False)]
AmountById = Annotated[dict[str, Amount], Field(max_length=MAX_SOURCES, fail_fast=True)]
TimeById = Annotated[dict[str, When], Field(max_length=MAX_SOURCES, fail_fast=True)]


class SourceSet(Strict):
    sources: IdList
    amounts: AmountById | None = Field(None, description="How much of each source runs. Default: its usual amount.")
    delays: TimeById | None = Field(None, description="When each source begins, such as 2d. Default: at 0.")


def _list_or_object(given: object, as_ids: Callable[[object], list[str]]) -> list[str] | SourceSet:
    """A union would report every mistake twice, once for each form."""
    return SourceSet.model_validate(given) if isinstance(given, dict | SourceSet) else as_ids(given)


SetIn = Annotated[
    list[str] | SourceSet,
    GetPydanticSchema(lambda _type, handler: handler.generate_schema(IdList)),
    WrapValidator(_list_or_object, json_schema_input_type=IdList | SourceSet),
]


def ids_of(given: list[str] | SourceSet) -> list[str]:
    return given.sources if isinstance(given, SourceSet) else given


class SetRequest(SourceSet):
    t: TimeList | None
    unknown: Unknown


class InfluenceRequest(Strict):
    sets: list[SetIn] = Field(max_length=MAX_SETS, fail_fast=True)
    t: OneOrMoreTimes | None = Field(None, description="Numbers, or such as 36h. Default: the whole curve.")
    unknown: Unknown = Field("error", description="What to do with a source that the model never saw.")

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (named := sum(len(ids_of(given)) for given in self.sets)) > MAX_NAMED_SOURCES:
            raise ValueError(f"the sets name {named:,} sources in all; split them into {MAX_NAMED_SOURCES:,} a request")
        return self


class FromModel(BaseModel):
    model_version: int
    model_id: str
    time_unit: TimeUnit
    measure: Measure = Field("responses", description="What the answer counts: responses, or their value.")


class SetInfluence(BaseModel):
    sources: list[str]
    influence: list[float] = Field(description="What the sources are expected to add to the baseline by each `t`.")
    lower: list[float] = Field(
        description="With `upper`, a 90% interval for that expected number, not for one outcome."
    )
    upper: list[float]
    warnings: list[Notice]


class AtTimes(FromModel):
    t: list[float]
    baseline: list[float] | None = Field(None, description="What comes with no campaign. Null if none was learned.")
    baseline_lower: list[float] | None = Field(None, description="With `baseline_upper`, its 90% interval.")
    baseline_upper: list[float] | None = None


class InfluenceAnswer(SetInfluence, AtTimes):
    pass


class InfluenceBatch(AtTimes):
    results: list[SetInfluence]
