"""Curves."""

from collections.abc import Callable
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, GetPydanticSchema, WrapValidator, model_validator

from reachcurve.limits import MAX_NAMED_SOURCES, MAX_SETS, MAX_SOURCES, MAX_TIMES
from reachcurve.model.report import Measure
from reachcurve.model.terms import Unknown
from reachcurve.notices import Notice
from reachcurve.planning.limits import MAX_AMOUNT
from reachcurve.schemas.fields import IdList, Reply, Strict, TimeUnit, When
from reachcurve.schemas.flat import Spelling

TimeList = Annotated[list[When], Field(min_length=1, max_length=MAX_TIMES, fail_fast=True), Spelling.COMMAS]
OneOrMoreTimes = Annotated[
    TimeList,
    BeforeValidator(lambda t: t if isinstance(t, list) else [t], json_schema_input_type=When | TimeList),
]
Amount = Annotated[float, Field(ge=0, le=MAX_AMOUNT, allow_inf_nan=False)]
AmountById = Annotated[dict[str, Amount], Field(max_length=MAX_SOURCES, fail_fast=True), Spelling.PAIRS]
TimeById = Annotated[dict[str, When], Field(max_length=MAX_SOURCES, fail_fast=True), Spelling.PAIRS]

Amounts = Annotated[AmountById | None, Field(description="How much of each source runs. Default: its usual amount.")]
Delays = Annotated[TimeById | None, Field(description="When each source begins, such as 2d. Default: at 0.")]
Deadline = Annotated[When | None, Field(description="The deadline: a number, or such as 7d. Default: the horizon.")]
Times = Annotated[OneOrMoreTimes | None, Field(description="Numbers, or such as 36h. Default: all up to the horizon.")]
UnknownPolicy = Annotated[Unknown, Field(description="What to do with a source that the model never saw.")]


class SourceSet(Strict):
    sources: IdList = Field(description="The sources that run.")
    amounts: Amounts = None
    delays: Delays = None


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
    """What this set is expected to bring at or before each time, beyond what comes with no campaign."""

    t: Times = None
    unknown: UnknownPolicy = "error"


class InfluenceRequest(Strict):
    """One curve for each set, all from the same version."""

    sets: list[SetIn] = Field(max_length=MAX_SETS, fail_fast=True)
    t: Times = None
    unknown: UnknownPolicy = "error"

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (named := sum(len(ids_of(given)) for given in self.sets)) > MAX_NAMED_SOURCES:
            raise ValueError(f"the sets name {named:,} sources in all; split them into {MAX_NAMED_SOURCES:,} a request")
        return self


class FromModel(Reply):
    model_version: int
    model_id: str
    time_unit: TimeUnit
    measure: Measure = Field(description="What the answer counts: responses, or their value.")


class SetInfluence(Reply):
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
