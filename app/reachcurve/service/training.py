"""From one revision of a data set to a model."""

import hashlib
import json
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import numpy as np

from reachcurve.cascade import Attributes, Cascade
from reachcurve.errors import InvalidInput
from reachcurve.formats import records
from reachcurve.formats.times import SECONDS, in_unit
from reachcurve.learning.learner import Learner
from reachcurve.learning.settings import HalfLife
from reachcurve.model.background import seconds as since_1970
from reachcurve.model.model import Model
from reachcurve.notices import Notice
from reachcurve.schemas.fields import TimeUnit
from reachcurve.schemas.training import LearnerSettings, TrainSettings
from reachcurve.storage import attributes, cascades
from reachcurve.storage.database import Database
from reachcurve.storage.jobs import Job

_PAGE = 5000
_LONGEST_HALF_LIFE = 1e13  # seconds: about the most that a timedelta holds, and as good as none


@dataclass(frozen=True)
class Trained:
    model: Model
    fingerprint: str


def train(database: Database, job: Job, on_progress: Callable[[float], None]) -> Trained:
    digests: list[bytes] = []
    calendar = Calendar(SECONDS[job.time_unit])

    def read() -> Iterator[Cascade]:
        for row in snapshot(database, job, lambda: on_progress(0.0)):
            cascade = as_cascade(row)
            digests.append(row.digest)
            if cascade.start is not None:
                calendar.add(cascade.start, cascade)
            yield cascade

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


def as_cascade(row: cascades.Stored) -> Cascade:
    return records.as_cascade(row.record)


def snapshot(database: Database, job: Job, between_pages: Callable[[], None]) -> Iterator[cascades.Stored]:
    after = 0
    while True:
        between_pages()
        with database.read() as connection:
            rows = cascades.page(connection, job.dataset_id, job.revision, after, _PAGE)
        yield from rows
        if len(rows) < _PAGE:
            return
        after = rows[-1].serial


class Calendar:
    """Finds cascades that count as watched to the horizon, though the data ends sooner after their start."""

    def __init__(self, unit_seconds: int) -> None:
        self._unit = unit_seconds
        self._last_time = -np.inf
        self._open_starts = array("d")

    def add(self, start: datetime, cascade: Cascade) -> None:
        moment = since_1970(start)
        known_for = cascade.window or (cascade.events[-1] if len(cascade.events) else 0.0)
        self._last_time = max(self._last_time, moment + known_for * self._unit)
        if cascade.window is None:
            self._open_starts.append(moment)

    def warnings(self, horizon: float) -> Iterator[Notice]:
        slack = 1e-3  # seconds, for rounding
        if count := int((np.asarray(self._open_starts) + horizon * self._unit > self._last_time + slack).sum()):
            yield Notice(
                "recent_cascades",
                f"{count:,} cascade(s) without a window started less than a horizon before the data's last time. "
                "If they were still running, late values are too low: upload them again with "
                "?observed_until=TIME&on_conflict=replace, or train with a shorter horizon.",
            )
