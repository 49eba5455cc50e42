"""Forecasts of single campaigns."""

import json
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from reachcurve.limits import MAX_EVENTS, MAX_NAMED_SOURCES, MAX_QUANTILES, MAX_SETS
from reachcurve.model.terms import DEFAULT_QUANTILES, Standing
from reachcurve.notices import Notice
from reachcurve.schemas.cascades import CascadeIn, Context, EventTime
from reachcurve.schemas.fields import Duration, Id, Reply, Strict
from reachcurve.schemas.flat import Spelling
from reachcurve.schemas.queries import FromModel, SourceSet, Times, UnknownPolicy

Level = Annotated[float, Field(gt=0, lt=1)]
Levels = Annotated[list[Level], Field(min_length=1, max_length=MAX_QUANTILES, fail_fast=True), Spelling.COMMAS]


class CampaignIn(CascadeIn):
    """A cascade as it is uploaded, except that it may have no events yet, and sources that are still to start."""

    id: Id | None = Field(None, description="Comes back with its result. Nothing is stored.")
    events: Annotated[list[EventTime], Field(max_length=MAX_EVENTS, fail_fast=True)] = Field(
        [], description="What has come so far: offsets from the start, or ISO 8601 times beside `start`."
    )
    window: Duration | None = Field(None, description="How long it has run. Without it, it has not begun.")


class ForecastQuestion(Strict):
    t: Times = None
    quantiles: Levels = Field(list(DEFAULT_QUANTILES), description="The levels at which outcomes are wanted.")
    target: float | None = Field(None, ge=0, description="An outcome whose chance is wanted.")
    unknown: UnknownPolicy = "error"


class NewCampaignRequest(ForecastQuestion, SourceSet):
    """How one new campaign will turn out, with the baseline."""

    context: Annotated[Context | None, Spelling.PAIRS] = Field(None, description="What else is true of it, by name.")
    region: Id | None = Field(None, description="Whose audience it reaches.")
    size: float | None = Field(None, gt=0, description="How many it could reach. Default: each source's usual size.")

    @field_validator("context", mode="before")
    @classmethod
    def _typed(cls, given: object) -> object:
        """An address has only texts. One that is a number, `true`, `false` or quoted is read as in JSON."""
        return {name: _as_in_json(text) for name, text in given.items()} if isinstance(given, dict) else given


def _as_in_json(text: Any) -> object:
    try:
        return json.loads(text)
    except (TypeError, ValueError):
        return text


class ForecastRequest(ForecastQuestion):
    """How single campaigns will turn out, new or running, with the baseline. Nothing is stored."""

    cascades: list[CampaignIn] = Field(max_length=MAX_SETS, fail_fast=True)
    consecutive: bool = Field(
        False,
        description="The cascades are periods that follow a timeline's data. Each gets the earlier ones' carry-over.",
    )

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if (named := sum(len(cascade.sources) for cascade in self.cascades)) > MAX_NAMED_SOURCES:
            raise ValueError(f"the cascades name {named:,} sources; split them into {MAX_NAMED_SOURCES:,} a request")
        return self


class CampaignForecast(Reply):
    id: str | None
    sources: list[str]
    expected: list[float] = Field(description="The mean outcome by each `t`, with the baseline and what has come.")
    outcomes: list[list[int | float]] = Field(description="For each of `quantiles`, the outcome by each `t`.")
    chance: list[float] | None = Field(description="Of at least `target` by each `t`. Null without a target.")
    so_far: Standing | None = Field(description="Whether a running campaign is ahead or behind. Null before launch.")
    warnings: list[Notice]


class AtLevels(FromModel):
    t: list[float]
    quantiles: list[float]
    target: float | None


class ForecastBatch(AtLevels):
    results: list[CampaignForecast]


class ForecastAnswer(CampaignForecast, AtLevels):
    pass
