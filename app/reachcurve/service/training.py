"""From one revision of a data set to a model."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from reachcurve.batch import MOST_CASCADES, CascadeBatch
from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import SECONDS, in_unit
from reachcurve.learning.learner import Learner
from reachcurve.learning.settings import HalfLife
from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.model.model import Model
from reachcurve.notices import Notice
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.training import LearnerSettings, TrainSettings
from reachcurve.storage import attributes, cascades
from reachcurve.storage.database import Database
from reachcurve.storage.jobs import Job

_LONGEST_HALF_LIFE = 1e13  # seconds: about the most that a timedelta holds, and as good as none


@dataclass(frozen=True)
class Trained:
    model: Model
    fingerprint: str


def train(database: Database, job: Job, on_progress: Callable[[float], None]) -> Trained:
    digests: list[bytes] = []
    calendar = Calendar(SECONDS[job.time_unit])

    def read() -> Iterator[Cascade]:
        for page in snapshot(database, job, lambda: on_progress(0.0)):
            digests.extend(page.stored_digests)
            calendar.add(page.batch)
            yield from page.batch

    known = attributes_of(database, job)
    model = learner_of(job).fit(read(), on_progress, attributes=known)
    warnings = (*model.report.warnings, *calendar.warnings(model.horizon))
    report = replace(model.report, warnings=warnings, time_unit=job.time_unit)
    described = json.dumps(known, sort_keys=True).encode() if known else b""
    fingerprint = hashlib.sha256(job.time_unit.encode() + b"".join(sorted(digests)) + described).hexdigest()
    return Trained(replace(model, report=report), fingerprint)


def learner_of(job: Job) -> Learner:
    return learner_for(TrainSettings.model_validate(job.settings), job.time_unit)


def learner_for(settings: LearnerSettings, unit: TimeUnit) -> Learner:
    half_life: HalfLife = None
    if settings.half_life == "none":
        half_life = "none"
    elif settings.half_life is not None:
        try:
            seconds = in_unit(settings.half_life, unit, "half_life") * SECONDS[unit]
        except InvalidInput as error:
            raise InvalidInput(f"{error}; or give 'none'", field="half_life") from None
        if seconds == 0:
            raise InvalidInput("half_life is 0; give a time above 0, such as 90d, or 'none'", field="half_life")
        half_life = timedelta(seconds=min(max(seconds, 1e-6), _LONGEST_HALF_LIFE))
    return Learner(
        **settings.model_dump(include=LearnerSettings.model_fields.keys() - {"half_life"}), half_life=half_life
    )


def attributes_of(database: Database, job: Job) -> Attributes:
    with database.read() as connection:
        return attributes.snapshot(connection, job.dataset_id, job.revision)


def snapshot(database: Database, job: Job, between_pages: Callable[[], None]) -> Iterator[cascades.Stored]:
    return pages(database, job.dataset_id, job.revision, 0, between_pages)


def pages(
    database: Database, dataset_id: int, revision: int, after: int = 0, between_pages: Callable[[], None] = lambda: None
) -> Iterator[cascades.Stored]:
    """The cascades of a revision that follow serial `after`, in bounded batches. No transaction stays open."""
    more = True
    while more:
        between_pages()
        with database.read() as connection:
            page, more = cascades.page_within(connection, dataset_id, revision, after, MOST_CASCADES, MAX_PAGE_BYTES)
        if page:
            yield page
            after = page.serials[-1]


class Calendar:
    """Finds cascades that count as watched to the horizon, though the data ends sooner after their start."""

    def __init__(self, unit_seconds: int) -> None:
        self._unit = unit_seconds
        self._last_time = -np.inf
        self._open_starts = array("d")

    def add(self, batch: CascadeBatch) -> None:
        starts, windows = batch.start_seconds(), batch["window"]
        latest = np.zeros(len(batch))
        latest[batch.cascade_of_event] = batch["events"]  # the last is the latest
        ends = starts + np.where(np.isnan(windows), latest, windows) * self._unit
        self._last_time = np.fmax.reduce(ends, initial=self._last_time)
        self._open_starts.extend(starts[np.isnan(windows) & ~np.isnan(starts)].tolist())

    def warnings(self, horizon: float) -> Iterator[Notice]:
        slack = 1e-3  # seconds, for rounding
        if count := int((np.asarray(self._open_starts) + horizon * self._unit > self._last_time + slack).sum()):
            yield Notice(
                "recent_cascades",
                f"{count:,} cascade(s) without a window started less than a horizon before the data's last time. "
                "If they were still running, late values are too low: upload them again with "
                "?observed_until=TIME&on_conflict=replace, or train with a shorter horizon.",
            )
