"""Finding what a request names, or saying what is there instead."""

from sqlalchemy import Connection

from reachcurve.errors import Conflict, NotFound
from reachcurve.notices import advise, quote
from reachcurve.schemas.fields import DEFAULT_DATASET
from reachcurve.storage import datasets, jobs, models
from reachcurve.storage.datasets import Dataset
from reachcurve.storage.models import Version


def existing_dataset(connection: Connection, name: str, *, lock: bool = False, exclusive: bool = False) -> Dataset:
    dataset = datasets.find(connection, name, lock=lock, exclusive=exclusive)
    if dataset is None:
        advice = "{} lists them, and {} creates one", "GET /datasets", "POST /cascades"
        raise NotFound(*advise(f"there is no data set {quote(name)}", *advice, dataset=name))
    return dataset


def listed_dataset(connection: Connection, name: str) -> Dataset | None:
    """For listings: a new service has empty lists, but a mistyped name is an error."""
    return datasets.find(connection, name) if name == DEFAULT_DATASET else existing_dataset(connection, name)


def existing_version(connection: Connection, dataset: Dataset, version: int) -> Version:
    found = models.find(connection, dataset.id, version)
    if found is None:
        why = ", as it was deleted" if version <= dataset.last_version else ""
        raise _missing(
            f"data set {quote(dataset.name)} has no model version {version}{why}", "/models", version=version
        )
    return found


def existing_job(connection: Connection, id: str, name: str | None) -> jobs.Job:
    job = jobs.find(connection, id)
    if job is None or name not in (None, job.dataset):
        where = "" if name is None else f" in data set {quote(name)}"
        raise _missing(f"there is no job {quote(id)}{where}", "/jobs", job_id=id)
    return job


def check_revision_is_kept(connection: Connection, dataset: Dataset, revision: int) -> None:
    """Call after reading from a past revision, of which pruning may have left only a part."""
    still = datasets.find(connection, dataset.name)
    if still is None or still.id != dataset.id:
        raise NotFound(f"data set {quote(dataset.name)} was deleted while it was being read")
    if revision < still.pruned_before and revision not in models.revisions(connection, dataset.id):
        raise Conflict(f"revision {revision} of data set {quote(dataset.name)} was pruned; start the list again")


def no_such_cascade(dataset: str, id: str) -> NotFound:
    return _missing(f"data set {quote(dataset)} has no cascade {quote(id)}", "/cascades", cascade=id)


def _missing(cause: str, path: str, **facts: object) -> NotFound:
    return NotFound(*advise(cause, "{} lists them", f"GET {path}", **facts))
