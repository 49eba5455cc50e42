"""Training requests, jobs and model versions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, computed_field, model_validator
from pydantic_core import core_schema

from reachcurve.learning.settings import DEFAULT_ITERATIONS, FitSettings, Holdout, Method
from reachcurve.limits import MAX_FEATURES, MAX_ITERATIONS, MAX_POPULATION, MIN_BANDWIDTH
from reachcurve.model.report import Convergence, DataUsed, Fitted, HeldOut, Measure, Verdict, verdict_of
from reachcurve.notices import Notice
from reachcurve.schemas.fields import Duration, Strict, TimeUnit, When, one_of
from reachcurve.track_record.limits import DEFAULT_CUTS, DEFAULT_TOP, MAX_CUTS

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]
JobKind = Literal["training", "backtest"]

TOP = "The share of sources that count as the best-ranked."
OBSERVED_UNTIL = "The date at which the records end, in ISO 8601, if windows reach past it."

DateText = Annotated[str, Field(max_length=100)]
Cuts = Annotated[
    int | list[str],
    one_of(
        core_schema.int_schema(strict=True, ge=1, le=MAX_CUTS),
        core_schema.list_schema(core_schema.str_schema(strict=True, max_length=100), min_length=1, max_length=MAX_CUTS),
        expected=f"give a number from 1 to {MAX_CUTS}, or a list of as many dates, such as 2025-03-01",
    ),
]


class LearnerSettings(Strict):
    method: Method = Field(
        "auto",
        description="`auto` and `segments` blend the candidates that do best on held-out cascades, and `tcoverage` is "
        "the paper's method.",
    )
    # These three are left out of answers unless they are set: the first release's client refuses unknown settings.
    measure: Measure = Field(
        "responses",
        exclude_if=lambda measure: measure == "responses",
        description="Whether answers count responses, or add up their `values`.",
    )
    baseline: bool | None = Field(
        None,
        exclude_if=lambda baseline: baseline is None,
        description="Learn what comes with no campaign. Default: if there are controls.",
    )
    half_life: When | None = Field(
        None,
        exclude_if=lambda half_life: half_life is None,
        description="How fast old cascades lose weight: a number, such as 90d, or `none`. "
        "Default: as far as later cascades bear out.",
    )
    horizon: Duration | None = Field(
        None,
        description="Later events are left out. Default: the longest window if all cascades have one, "
        "else the latest event.",
    )
    population: float | None = Field(None, ge=1, le=MAX_POPULATION, description="How many could respond at all.")
    holdout: Holdout = Field("random", description="`date` scores on the latest quarter; all cascades need a `start`.")
    n_features: int | None = Field(
        None,
        ge=1,
        le=MAX_FEATURES,
        description="Of `tcoverage`. Default: 8,192, or two for each source if that is more.",
    )
    bandwidth: float | None = Field(
        None,
        ge=MIN_BANDWIDTH,
        le=1,
        description="Smoothing of `tcoverage`, as a share of the warped time axis. Default: cross-validated.",
    )
    max_iterations: int = Field(DEFAULT_ITERATIONS, ge=1, le=MAX_ITERATIONS)
    random_state: int = Field(0, ge=0, lt=2**63)

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        FitSettings(**self.model_dump(include=LearnerSettings.model_fields.keys() - {"half_life"}))
        return self


class TrainSettings(LearnerSettings):
    promote: bool = Field(
        True, description="Serve the new version as soon as it is ready. An unusable one never replaces another."
    )


class ReplaySettings(Strict):
    cuts: Cuts = Field(
        DEFAULT_CUTS,
        description="Dates in ISO 8601, or how many cuts should split the later half of the cascades evenly.",
    )
    top: float = Field(DEFAULT_TOP, gt=0, le=1, description=TOP)
    observed_until: DateText | None = Field(None, description=OBSERVED_UNTIL)


class BacktestJob(BaseModel):
    """What was asked beside the training settings and, once the job has succeeded, the chief figures."""

    cuts: int | list[str]
    top: float
    observed_until: str | None
    deviance: float | None = None
    relative_deviance: float | None = Field(None, description="Over that of the best simple rival.")
    absolute_error: float | None = None
    predicted_over_observed: float | None = None


class Retraining(BaseModel):
    against_version: int = Field(description="The version that was promoted when the job was queued.")
    outcome: Literal["promoted", "worse", "too_few_cascades", "superseded"] | None = Field(
        None, description="Null until the job succeeds. `superseded`: another version was promoted meanwhile."
    )
    held_out_cascades: int = Field(0, description="Neither that version nor the trial fit had seen these.")
    error: float | None = Field(None, description="The trial fit's root mean squared error on them, in events.")
    against_error: float | None = Field(None, description="That version's.")
    deviance: float | None = Field(None, description="The trial fit's mean Poisson deviance on them, which decides.")
    against_deviance: float | None = Field(None, description="That version's.")


class JobOut(BaseModel):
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
    retraining: Retraining | None = Field(description="Null unless REACHCURVE_RETRAIN_EVERY queued the job.")
    kind: JobKind = Field("training", description="A backtest makes no version; GET /backtest/{id} has its result.")
    backtest: BacktestJob | None = None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


class JobPage(BaseModel):
    jobs: list[JobOut]
    next_cursor: str | None


@dataclass(frozen=True)
class DataRecord(DataUsed):
    """`revision` names the cascades used; `fingerprint` is equal for equal content, whatever the ids and order."""

    revision: int
    fingerprint: str


class ModelOut(BaseModel):
    id: str = Field(description="Never reused, unlike a deleted data set's name: key caches by it.")
    dataset: str
    version: int
    promoted: bool
    method: str
    measure: Measure = "responses"
    horizon: float
    time_unit: TimeUnit
    settings: TrainSettings = Field(description="As asked; `fitted` has what was chosen for the rest.")
    data: DataRecord
    fitted: Fitted
    held_out: HeldOut | None = Field(description="Null if there were too few cascades to hold any out.")
    convergence: Convergence
    warnings: list[Notice]
    job_id: str
    reachcurve_version: str
    created_at: datetime

    @computed_field(description="What the warnings amount to.")  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.warnings, self.held_out)


class ModelPage(BaseModel):
    models: list[ModelOut]
    next_cursor: str | None
