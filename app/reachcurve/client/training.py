"""Jobs, model versions and their track record."""

import math
import time
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, BinaryIO, cast

from reachcurve.client.base import Base, FilePath, segment, takes
from reachcurve.client.bodies import OnProgress, unwatched
from reachcurve.client.errors import JobFailed
from reachcurve.errors import Conflict
from reachcurve.notices import quote
from reachcurve.schemas.retraining import Rule, RuleOut
from reachcurve.schemas.training import (
    AccuracyOut,
    BacktestOut,
    BacktestRequest,
    JobKind,
    JobOut,
    JobPage,
    JobState,
    ModelOut,
    ModelPage,
    TrainSettings,
)

if TYPE_CHECKING:
    from reachcurve.model.model import Model

_PROGRESS_SECONDS = 0.25  # as often as a job reports it
_WAIT_SECONDS = 20  # of one request, which proxies allow


class TrainingMethods(Base):
    @takes(TrainSettings)
    def train(self, **settings: Any) -> JobOut:
        """Start a job, which `wait` follows. `settings` are the fields of POST /train; only those given are sent."""
        return self._start("/train", settings)

    @takes(BacktestRequest)
    def backtest(self, *, cuts: int | Iterable[str | date] | None = None, **settings: Any) -> JobOut:
        """Start a job that replays history, for `wait` and `backtest_result`. `settings` are as in POST /backtest."""
        return self._start("/backtest", settings | {"cuts": cuts})

    def backtest_result(self, job: JobOut | str | None = None) -> BacktestOut:
        """Default: that of the data set's newest backtest that has succeeded."""
        return self._ask(BacktestOut, "GET", "/backtest" if job is None else f"/backtest/{_id_of(job)}")

    def jobs(self, *, kind: JobKind = "training", state: JobState | None = None) -> Iterator[JobOut]:
        """The newest first."""
        for page in self._pages(JobPage, "/jobs", {"kind": kind, "state": state}):
            yield from page.jobs

    def job(self, job: JobOut | str, *, wait: float = 0) -> JobOut:
        """With `wait`, when it has ended, or after so many seconds."""
        return self._ask(JobOut, "GET", f"/jobs/{_id_of(job)}", {"wait": wait or None}, extra_seconds=wait)

    def cancel(self, job: JobOut | str) -> JobOut:
        return self._ask(JobOut, "POST", f"/jobs/{_id_of(job)}/cancel")

    def wait(self, job: JobOut | str, *, timeout: float | None = None, on_progress: OnProgress = unwatched) -> JobOut:
        """The job once it has succeeded. Raises JobFailed, or after `timeout` seconds TimeoutError; the job goes on."""
        until, job = time.monotonic() + (math.inf if timeout is None else timeout), self.job(job)
        while job.state in ("queued", "running"):
            on_progress(job.progress)
            if (left := until - time.monotonic()) <= 0:
                raise TimeoutError(f"job {job.id} is still {job.state} after {timeout:g} seconds, and goes on")
            job = self.job(job, wait=min(left, _WAIT_SECONDS if on_progress is unwatched else _PROGRESS_SECONDS))
        if job.state != "succeeded":
            work = "training" if job.kind == "training" else "the backtest"
            message = f"{work} was cancelled" if job.state == "cancelled" else f"{work} failed: {job.error}"
            raise JobFailed(message, {"job_id": job.id}, code=f"job_{job.state}")
        on_progress(1.0)
        return job

    def retraining(self) -> RuleOut:
        """The data set's rule for retraining, and how near it is to starting a job."""
        return self._ask(RuleOut, "GET", "/retraining")

    @takes(Rule)
    def set_retraining(self, **rule: Any) -> RuleOut:
        """Give the data set a rule of its own. With no condition, it is never retrained."""
        return self._ask(RuleOut, "PUT", "/retraining", fields=_with_seconds(rule))

    def delete_retraining(self) -> None:
        """Follow the server's rule again."""
        self._delete("/retraining")

    def models(self) -> list[ModelOut]:
        """Every version, the newest first."""
        return [model for page in self._pages(ModelPage, "/models") for model in page.models]

    def model(self, version: int | None = None) -> ModelOut:
        """A version's settings, data, verdict and held-out scores. Default, here and below: the promoted one."""
        return self._ask(ModelOut, "GET", self._model_path(version))

    def accuracy(
        self, version: int | None = None, *, top: float | None = None, observed_until: str | None = None
    ) -> AccuracyOut:
        """A version's forecasts against the cascades that have been stored since it was trained."""
        params = {"top": top, "observed_until": observed_until}
        return self._ask(AccuracyOut, "GET", f"{self._model_path(version)}/accuracy", params)

    def download_model(self, path: FilePath, version: int | None = None) -> None:
        """Save a version's weights, for `reachcurve.load_model`."""
        self._save(path, f"{self._model_path(version)}/weights")

    def load_model(self, version: int | None = None) -> "Model":
        """A version as a `Model`, which answers with no server."""
        from reachcurve.model.weights_file import load_model

        with self._downloaded(f"{self._model_path(version)}/weights") as file:
            return load_model(cast(BinaryIO, file))

    def promote(self, version: int) -> ModelOut:
        return self._ask(ModelOut, "POST", f"{self._model_path(version)}/promote")

    def delete_model(self, version: int) -> None:
        """Delete a version for good. The promoted one is a Conflict."""
        self._delete(f"/models/{segment(version)}")

    def _start(self, route: str, settings: dict[str, Any]) -> JobOut:
        return self._ask(JobOut, "POST", route, fields=_with_seconds(settings), repeatable=False)

    def _model_path(self, version: int | None) -> str:
        if version is None and (version := self.dataset().promoted_version) is None:
            cause = f"data set {quote(self._dataset)} has no promoted model"
            raise Conflict(f"{cause}; train one, or name a version", {"dataset": self._dataset})
        return f"/models/{segment(version)}"


def _with_seconds(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: f"{of.total_seconds()}s" if isinstance(of, timedelta) else of for name, of in fields.items()}


def _id_of(job: JobOut | str) -> str:
    return segment(job if isinstance(job, str) else job.id)
