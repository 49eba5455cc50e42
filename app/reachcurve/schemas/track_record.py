"""Backtests, and the accuracy of a version."""

from datetime import datetime

from pydantic import Field

from reachcurve.schemas.fields import Reply, TimeUnit
from reachcurve.schemas.training import LearnerSettings, ReplaySettings
from reachcurve.track_record.results import Accuracy, Backtest


class BacktestRequest(ReplaySettings, LearnerSettings):
    """The settings of POST /train but `promote`, and where to cut."""


class _Record(Reply):
    dataset: str
    revision: int = Field(description="Of the data set, when its cascades were read.")
    time_unit: TimeUnit


class BacktestOut(_Record, Backtest):
    """`score` is over all `cuts`. Multiply the promise of today's best-ranked sources by `correction`."""

    job_id: str
    finished_at: datetime
    settings: BacktestRequest


class AccuracyOut(_Record, Accuracy):
    """`score` is null until a new campaign can be scored."""

    model_version: int
    model_id: str
