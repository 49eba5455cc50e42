"""From one revision of a data set to a model."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from reachcurve.batch import MOST_CASCADES, CascadeBatch
from reachcurve.cascade import Attributes
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import SECONDS, in_unit
from reachcurve.learning.learner import Learner
from reachcurve.learning.settings import HalfLife
from reachcurve.limits import MAX_PAGE_BYTES
from reachcurve.model.model import Model
from reachcurve.model.observed import watched_until
from reachcurve.notices import Notice, advise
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
    ids: list[str | None] = []

    def read() -> Iterator[CascadeBatch]:
        for page in snapshot(database, job, lambda: on_progress(0.0)):
            digests.extend(page.stored_digests)
            ids.extend(page.ids)
            yield page.batch

    known = attributes_of(database, job)
    model = fit(learner_of(job), read(), ids, job.time_unit, known, on_progress, stored=True)
    described = json.dumps(known, sort_keys=True).encode() if known else b""
    return Trained(model, hashlib.sha256(job.time_unit.encode() + b"".join(sorted(digests)) + described).hexdigest())


def fit(
    learner: Learner,
    batches: Iterable[CascadeBatch],
    ids: Sequence[str | None],
    unit: TimeUnit,
    known: Attributes | None,
    on_progress: Callable[[float], None],
    *,
    stored: bool,
) -> Model:
    """With the cascades' ids and time unit, and what only that can show. `stored` says that they are a data set's."""
    calendar = Calendar(SECONDS[unit])

    def read() -> Iterator[CascadeBatch]:
        for batch in batches:
            calendar.add(batch)
            yield batch

    model = learner.fit(read(), on_progress, attributes=known, time_unit=unit)
    warnings = (*model.report.warnings, *calendar.warnings(model.horizon, stored))
    unusual = (
        replace(each, cascade=ids[int(each.cascade) - 1] or each.cascade) for each in model.report.unusual_cascades
    )
    report = replace(model.report, warnings=warnings, time_unit=unit, unusual_cascades=tuple(unusual))
    return replace(model, report=report)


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
    horizon = None if settings.horizon is None else in_unit(settings.horizon, unit, "horizon")
    given = settings.model_dump(include=LearnerSettings.model_fields.keys() - {"half_life", "horizon"})
    return Learner(**given, half_life=half_life, horizon=horizon)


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
        starts, windows = batch.start_seconds(), watched_until(batch)
        latest = np.zeros(len(batch))
        latest[batch.cascade_of_event] = batch["events"]  # the last is the latest
        ends = starts + np.where(np.isnan(windows), latest, windows) * self._unit
        self._last_time = np.fmax.reduce(ends, initial=self._last_time)
        self._open_starts.extend(starts[np.isnan(windows) & ~np.isnan(starts)].tolist())

    def warnings(self, horizon: float, stored: bool) -> Iterator[Notice]:
        slack = 1e-3  # seconds, for rounding
        if count := int((np.asarray(self._open_starts) + horizon * self._unit > self._last_time + slack).sum()):
            cause = f"{count:,} cascade(s) without a window started less than a horizon before the data's last time"
            mend = "upload them again with {} and {}" if stored else "pass {}"
            advice = f"If they were still running, late values are too low: {mend}, or train with a shorter horizon."
            terms = ["observed_until=TIME", "on_conflict=replace"][: 1 + stored]
            yield Notice("recent_cascades", *advise(cause, advice, *terms, count=count))
