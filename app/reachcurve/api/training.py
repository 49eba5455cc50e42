"""/train, /jobs and /models"""

import asyncio
import time
from functools import partial
from typing import Annotated

from fastapi import Body, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from reachcurve.api import examples, guards
from reachcurve.api.context import (
    DEFAULT_PAGE,
    POLL_SECONDS,
    Cursor,
    Dataset,
    DoomedVersion,
    Limit,
    Services,
    TextId,
    Use,
    VersionPath,
)
from reachcurve.limits import MAX_WAIT_SECONDS
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.schemas.training import JobKind, JobOut, JobPage, JobState, ModelOut, ModelPage, TrainSettings
from reachcurve.service import jobs, versions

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
    return accepted(request, response, use, job)


def accepted(request: Request, response: Response, use: Services, job: JobOut) -> JobOut:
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
    return jobs.cancel(use.database, id, dataset)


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
    model = versions.promote(use.database, dataset, version)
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
