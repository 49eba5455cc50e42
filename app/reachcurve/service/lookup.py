"""Finding what a request names, or saying what is there instead; and cursors, which name a place in a list."""

import base64
from collections.abc import Callable
from typing import Annotated, TypeVar

from pydantic import Field, TypeAdapter
from pydantic_core import to_json
from sqlalchemy import Connection

from reachcurve.errors import Conflict, InvalidInput, NotFound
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


Row = TypeVar("Row")
Position = TypeVar("Position")
Serial = Annotated[int, Field(ge=0, lt=2**63, strict=True)]


def one_page(rows: list[Row], limit: int, position: Callable[[Row], object]) -> tuple[list[Row], str | None]:
    """From `limit + 1` rows or fewer: the page, and the cursor of the next one."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], write_cursor(position(rows[limit - 1]))


def write_cursor(position: object) -> str:
    return base64.urlsafe_b64encode(to_json(position)).decode().rstrip("=")


def read_cursor(cursor: str | None, shape: TypeAdapter[Position]) -> Position | None:
    if cursor is None:
        return None
    try:
        return shape.validate_json(base64.urlsafe_b64decode(cursor + "=="))
    except ValueError:
        raise InvalidInput(f"cursor is {quote(cursor)}; pass the `next_cursor` of this list's last page") from None
