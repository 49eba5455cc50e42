"""Backtests, and the accuracy of a version."""

from datetime import datetime

from pydantic import BaseModel, Field

from reachcurve.model.report import Measure
from reachcurve.notices import Notice
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.training import LearnerSettings, ReplaySettings
from reachcurve.track_record.results import Cut, LeftOut, Score, Scored


class BacktestRequest(ReplaySettings, LearnerSettings):
    """The settings of POST /train but `promote`, and where to cut."""


class _Record(BaseModel):
    dataset: str
    revision: int = Field(description="Of the data set, when its cascades were read.")
    measure: Measure
    time_unit: TimeUnit
    forecasts: list[Scored] = Field(description="By date. Of very many, an even sample.")
    left_out: LeftOut
    warnings: list[Notice]


class BacktestOut(_Record):
    job_id: str
    finished_at: datetime
    settings: BacktestRequest
    score: Score = Field(description="Over all cuts.")
    cuts: list[Cut]
    correction: float = Field(description="Multiply the promise of today's best-ranked sources by this.")


class AccuracyOut(_Record):
    model_version: int
    model_id: str
    score: Score | None = Field(description="Null until a new campaign can be scored.")
