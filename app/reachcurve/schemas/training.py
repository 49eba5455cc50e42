"""Training requests, jobs, model versions and their track record."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, computed_field, model_validator
from pydantic_core import core_schema

from reachcurve.learning.settings import HALF_LIFE, HORIZON, FitSettings
from reachcurve.model.report import DataUsed, Report, Verdict
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Reply, Strict, TimeUnit, When, one_of
from reachcurve.track_record.limits import DEFAULT_CUTS, DEFAULT_TOP, MAX_CUTS
from reachcurve.track_record.results import Accuracy, Backtest

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobKind = Literal["training", "backtest"]

Cuts = Annotated[
    int | list[str],
    one_of(
        core_schema.int_schema(strict=True, ge=1, le=MAX_CUTS),
        core_schema.list_schema(core_schema.str_schema(strict=True, max_length=100), min_length=1, max_length=MAX_CUTS),
        expected=f"give a number from 1 to {MAX_CUTS}, or a list of as many dates, such as 2025-03-01",
    ),
]


class LearnerSettings(Strict, FitSettings):
    """Times may be durations, which are read once the data set's unit is known."""

    half_life: When | None = Field(None, description=HALF_LIFE)  # type: ignore[assignment]
    horizon: When | None = Field(None, description=HORIZON)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        FitSettings(**self.model_dump(include=LearnerSettings.model_fields.keys() - {"half_life", "horizon"}))
        return self


class TrainSettings(LearnerSettings):
    promote: bool = Field(
        True, description="Serve the new version as soon as it is ready. An unusable one never replaces another."
    )


class Scoring(Strict):
    top: float = Field(DEFAULT_TOP, gt=0, le=1, description="The share of sources that count as the best-ranked.")
    observed_until: Annotated[str, Field(max_length=100)] | None = Field(
        None, description="The date at which the records end, in ISO 8601, if windows reach past it."
    )


class ReplaySettings(Scoring):
    cuts: Cuts = Field(
        DEFAULT_CUTS,
        description="Dates in ISO 8601, or how many cuts should split the later half of the cascades evenly.",
    )


class BacktestJob(Reply):
    """What was asked beside the training settings and, once the job has succeeded, the chief figures."""

    cuts: int | list[str]
    top: float
    observed_until: str | None
    deviance: float | None = None
    relative_deviance: float | None = Field(None, description="Over that of the best simple rival.")
    absolute_error: float | None = None
    predicted_over_observed: float | None = None


class Retraining(Reply):
    against_version: int = Field(description="The version that was promoted when the job was queued.")
    outcome: Literal["promoted", "worse", "too_few_cascades", "superseded"] | None = Field(
        None, description="Null until the job succeeds. `superseded`: another version was promoted meanwhile."
    )
    held_out_cascades: int = Field(0, description="Neither that version nor the trial fit had seen these.")
    error: float | None = Field(None, description="The trial fit's root mean squared error on them, in events.")
    against_error: float | None = Field(None, description="That version's.")
    deviance: float | None = Field(None, description="The trial fit's mean Poisson deviance on them, which decides.")
    against_deviance: float | None = Field(None, description="That version's.")


class JobOut(Reply):
    id: str
    dataset: str
    state: JobState
    progress: float
    model_version: int | None
    error: str | None
    horizon: float | None = Field(description="The horizon that the model was trained to.")
    time_unit: TimeUnit
    warnings: list[Notice]
    settings: TrainSettings
    retraining: Retraining | None = Field(description="Null unless a rule for retraining queued the job.")
    kind: JobKind = Field("training", description="A backtest makes no version; GET /backtest/{id} has its result.")
    backtest: BacktestJob | None = None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(Reply):
    jobs: list[JobOut]
    next_cursor: str | None


@dataclass(frozen=True)
class DataRecord(DataUsed):
    """`revision` names the cascades used; `fingerprint` is equal for equal content, whatever the ids and order."""

    revision: int
    fingerprint: str


class ModelOut(Reply, Report):
    id: str = Field(description="Never reused, unlike a deleted data set's name: key caches by it.")
    dataset: str
    version: int
    promoted: bool
    time_unit: TimeUnit = Field()
    settings: TrainSettings = Field(description="As asked; `fitted` has what was chosen for the rest.")
    data: DataRecord
    job_id: str
    reachcurve_version: str
    created_at: datetime

    @computed_field(description="What its checks and warnings amount to.")  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return super().verdict


class ModelPage(Reply):
    models: list[ModelOut]
    next_cursor: str | None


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
