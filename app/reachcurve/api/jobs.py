"""/train and /jobs"""

from typing import Annotated

from fastapi import Body, Path, Query, Request, Response

from reachcurve.api import examples, guards
from reachcurve.api.context import DEFAULT_PAGE, Cursor, Dataset, Limit, Services, TextId, Use
from reachcurve.schemas.fields import DEFAULT_DATASET, DatasetName
from reachcurve.schemas.training import JobKind, JobOut, JobPage, JobState, TrainSettings
from reachcurve.service import jobs

router = guards.router("Training")

JobId = Annotated[TextId, Path(description="The `id` that POST /train or POST /backtest answered with.")]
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
    use.registry.forget(dataset)
    return page


@router.get("/jobs/{id}")
def get_job(use: Use, id: JobId, dataset: JobDataset = None) -> JobOut:
    """Once this shows `succeeded`, queries to the same process get the new version, if it was promoted."""
    job = jobs.get_job(use.database, id, dataset)
    if job.state == "succeeded":
        use.registry.forget(job.dataset)
    return job


@router.post("/jobs/{id}/cancel")
def cancel_job(use: Use, id: JobId, dataset: JobDataset = None) -> JobOut:
    """A cancelled job makes no version. One that has already succeeded or failed is a 409."""
    return jobs.cancel(use.database, id, dataset)
