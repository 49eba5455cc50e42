"""The routes of jobs, of the versions that they make, and of their track record."""

import asyncio
import time
from functools import partial
from typing import Annotated, Any

from fastapi import Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from reachcurve.api import examples, guards
from reachcurve.api.bodies import JSON
from reachcurve.api.context import (
    DEFAULT_PAGE,
    POLL_SECONDS,
    AnswerFormat,
    Cursor,
    Dataset,
    DoomedVersion,
    Limit,
    Services,
    TextId,
    Use,
    VersionPath,
    as_csv,
    takes,
)
from reachcurve.errors import InvalidInput
from reachcurve.formats.track_record import Record, RecordTable, record_csv
from reachcurve.limits import MAX_WAIT_SECONDS
from reachcurve.notices import advise
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.schemas.flat import request_of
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
    Scoring,
    TrainSettings,
)
from reachcurve.service import accuracy, backtests, jobs, rules, versions

router, models = guards.router("Training"), guards.router("Models")

JobId = Annotated[TextId, Path(description="The `id` that POST /train or POST /backtest answered with.")]
Wait = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Answer when the job ends, or after so many seconds.")
]
JobDataset = Annotated[DatasetName | None, Query(description="Not needed. If given, the job must belong to it.")]


@router.post("/train", status_code=202)
def train(
    request: Request,
    response: Response,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    settings: Annotated[TrainSettings | None, Body(openapi_examples=examples.example(examples.TRAIN))] = None,
) -> JobOut:
    """Start a job on the cascades stored now. Follow it at the address in the `Location` header."""
    job = jobs.submit(use.database, use.settings, dataset, settings or TrainSettings())
    return _accepted(request, response, use, job)


def _accepted(request: Request, response: Response, use: Services, job: JobOut) -> JobOut:
    use.queue.wake(job.id)
    response.headers["Location"] = f"{request.scope.get('root_path', '')}/jobs/{job.id}"
    return job


@router.get("/jobs")
def list_jobs(
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    state: JobState | None = None,
    kind: Annotated[JobKind, Query(description="Backtests are listed apart, as they make no version.")] = "training",
    cursor: Cursor = None,
    limit: Limit = DEFAULT_PAGE,
) -> JobPage:
    """Newest first."""
    page = jobs.list_jobs(use.database, dataset, kind, state, cursor, limit)
    use.registry.forget()
    return page


@router.get("/jobs/{id}")
async def get_job(request: Request, use: Use, id: JobId, dataset: JobDataset = None, wait: Wait = 0) -> JobOut:
    """Once this shows `succeeded`, queries to the same server get the new version, if it was promoted."""
    until, look = time.monotonic() + wait, partial(jobs.get_job, use.database, id, dataset)
    job = await run_in_threadpool(look)
    while job.state in ("queued", "running") and (left := until - time.monotonic()) > 0:
        await asyncio.sleep(min(left, POLL_SECONDS))
        if request.app.state.is_stopping() or await request.is_disconnected():
            break
        shared = use.looks.get(id) or use.looks.setdefault(id, asyncio.create_task(run_in_threadpool(look)))
        job = await asyncio.shield(shared)
    if job.state == "succeeded":
        use.registry.forget()
    return job


@router.post("/jobs/{id}/cancel")
def cancel_job(use: Use, id: JobId, dataset: JobDataset = None) -> JobOut:
    """A cancelled job makes no version. One that has already succeeded or failed is a 409."""
    return jobs.cancel(use.database, use.settings, id, dataset)


@router.put("/retraining")
def set_retraining(
    use: Use,
    rule: Annotated[Rule, Body(openapi_examples=examples.example({"after_cascades": 500, "every": "7d"}))],
    dataset: Dataset = DEFAULT_DATASET,
) -> RuleOut:
    """Give the data set a rule of its own. It retrains with the settings of the version in use."""
    return rules.put_rule(use.database, use.settings, dataset, rule)


@router.get("/retraining")
def get_retraining(use: Use, dataset: Dataset = DEFAULT_DATASET) -> RuleOut:
    """The rule in force, and how near it is to starting a job."""
    return rules.get_rule(use.database, use.settings, dataset)


@router.delete("/retraining", status_code=204)
def delete_retraining(use: Use, dataset: Dataset = DEFAULT_DATASET) -> None:
    """The data set follows the server's REACHCURVE_RETRAIN_EVERY again. A job that is already queued goes on."""
    rules.delete_rule(use.database, dataset)


_BINARY = "application/octet-stream"


@models.get("/models")
def list_models(
    use: Use, dataset: Dataset = DEFAULT_DATASET, cursor: Cursor = None, limit: Limit = DEFAULT_PAGE
) -> ModelPage:
    """Newest first."""
    page = versions.list_models(use.database, dataset, cursor, limit)
    use.registry.forget()
    return page


@models.get("/models/{version}")
def get_model(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> ModelOut:
    """Its settings, the data that it used, what was chosen, and how the fit converged."""
    model = versions.get_model(use.database, dataset, version)
    use.registry.forget()
    return model


@models.post("/models/{version}/promote")
def promote_model(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> ModelOut:
    """Serve this version by default. To roll back, promote an earlier one."""
    model = versions.promote(use.database, use.settings, dataset, version)
    use.registry.forget()
    return model


@models.get("/models/{version}/weights", response_class=Response, responses={200: {"content": {_BINARY: {}}}})
@guards.heavy
def download_weights(use: Use, version: VersionPath, dataset: Dataset = DEFAULT_DATASET) -> Response:
    """An .npz file with no pickle, for `reachcurve.load_model` or `numpy.load`."""
    headers = {"Content-Disposition": f'attachment; filename="reachcurve-model-{version}.npz"'}
    return Response(versions.get_weights(use.database, dataset, version), headers=headers, media_type=_BINARY)


@models.delete("/models/{version}", status_code=204)
def delete_model(use: Use, version: DoomedVersion, dataset: Dataset = DEFAULT_DATASET) -> None:
    """Delete a version for good. Its number is never used again. The promoted version is a 409."""
    versions.delete(use.database, dataset, version)
    use.registry.evict(dataset, version)


records = guards.router("Track record")

Table = Annotated[RecordTable | None, Query(description="Which table the CSV holds. Default: `scores`.")]


@records.post("/backtest", status_code=202)
def backtest(
    request: Request,
    response: Response,
    use: Use,
    dataset: Dataset = DEFAULT_DATASET,
    settings: Annotated[BacktestRequest | None, Body(openapi_examples=examples.example({"cuts": 2}))] = None,
) -> JobOut:
    """Start a job that replays history: it trains up to a date, forecasts what came next, and moves on.

    It makes no version. Follow it at the address in the `Location` header, and then read GET /backtest/{id}.
    """
    job = jobs.submit_backtest(use.database, use.settings, dataset, settings or BacktestRequest())
    return _accepted(request, response, use, job)


@records.get("/backtest", response_model=BacktestOut)
@guards.heavy
def latest_backtest(
    use: Use, dataset: Dataset = DEFAULT_DATASET, format: AnswerFormat = "json", table: Table = None
) -> Response:
    """The result of the data set's newest backtest that has succeeded."""
    _check_table(format, table)
    return _written(backtests.latest(use.database, dataset), format, table, "backtest")


@records.get("/backtest/{id}", response_model=BacktestOut)
@guards.heavy
def get_backtest(
    use: Use, id: JobId, dataset: JobDataset = None, format: AnswerFormat = "json", table: Table = None
) -> Response:
    """The result of one backtest. It is a 409 until its job has succeeded."""
    _check_table(format, table)
    return _written(backtests.get(use.database, id, dataset), format, table, "backtest")


@records.get("/models/{version}/accuracy", response_model=AccuracyOut)
@guards.heavy
@takes(Scoring)
def model_accuracy(
    use: Use,
    version: VersionPath,
    dataset: Dataset = DEFAULT_DATASET,
    format: AnswerFormat = "json",
    table: Table = None,
    **given: Any,
) -> Response:
    """The version's forecasts against the cascades that have come under a new id since it was trained."""
    _check_table(format, table)
    scoring = request_of(Scoring, given)
    found = accuracy.of_version(use.database, dataset, use.registry.load(dataset, version), scoring)
    return _written(found, format, table, "accuracy")


def _check_table(format: str, table: RecordTable | None) -> None:
    if table is not None and format != "csv":
        raise InvalidInput(*advise("JSON holds every table", "to pick one, add {}", "format=csv"), field="table")


def _written(record: Record, format: str, table: RecordTable | None, name: str) -> Response:
    if format == "json":
        return Response(record.model_dump_json(), media_type=JSON)
    return as_csv(record_csv(record, table or "scores"), f"{name}-{table or 'scores'}")
