"""Retraining as cascades arrive. What is due follows from the database alone, so no crash can lose or double a job."""

import io
import logging
from collections.abc import Callable, Iterator

import numpy as np

from reachcurve import logs
from reachcurve.cascade import Cascade
from reachcurve.learning.progress import Progress
from reachcurve.model.observed import has_outcome
from reachcurve.model.weights_file import load_model
from reachcurve.schemas.training import Retraining
from reachcurve.service.training import attributes_of, learner_of, snapshot
from reachcurve.settings import FEWEST_NEW_CASCADES, Settings
from reachcurve.storage import cascades, datasets, jobs, models
from reachcurve.storage.database import Database
from reachcurve.storage.jobs import Job
from reachcurve.track_record.comparison import forecast_deviances, forecast_errors

logger = logging.getLogger(__name__)

_MOST_HELD_OUT = 10_000
_ROUNDING = 1e-9
_STEPS = 0.9, 0.05, 0.05  # shares of a trial's time: the fit, the errors and the deviances


def queue_due(database: Database, settings: Settings) -> list[str]:
    """A job for each data set that has had enough new cascades since its last one. Returns their ids."""
    if (every := settings.retrain_every) is None:
        return []
    with database.read() as connection:
        names = jobs.outgrown_datasets(connection, every)
    return [id for name in names if (id := _queue(database, settings, name, every))]


def _queue(database: Database, settings: Settings, name: str, every: int) -> str | None:
    with database.write() as connection:
        dataset = datasets.find(connection, name, hold=True)
        if dataset is None or jobs.count_queued(connection) >= settings.max_queued_jobs:
            return None
        # Counting took the queue's lock, so this look sees any job that another process has just added.
        if name not in jobs.outgrown_datasets(connection, every):
            return None
        if (promoted := models.find(connection, dataset.id, dataset.promoted_version or 0)) is None:
            return None
        # A plan's default deadline is the horizon, so it must not move unasked.
        asked = promoted.settings | {"horizon": promoted.report["horizon"] or None, "promote": True}
        retraining = Retraining(against_version=promoted.version).model_dump()
        job = jobs.add(connection, dataset, asked, settings.wake_again, retraining)
    logger.info("retraining queued", extra=logs.fields(job_id=job.id, dataset=name))
    return job.id


def trial(database: Database, job: Job, on_progress: Callable[[float], None]) -> Retraining:
    """Fit without half of the cascades that the promoted version never saw, and score both on that half."""
    version = Retraining.model_validate(job.retraining).against_version
    with database.read() as connection:
        promoted = models.find(connection, job.dataset_id, version)
        if promoted is None or (npz := models.weights(connection, promoted.id)) is None:
            return Retraining(against_version=version, outcome="superseded")
        unseen = cascades.new_between(connection, job.dataset_id, promoted.revision, job.revision)
    if len(unseen) < FEWEST_NEW_CASCADES:
        return Retraining(against_version=version, outcome="too_few_cascades")
    serials = set(np.random.default_rng(0).permutation(unseen)[: min(len(unseen) // 2, _MOST_HELD_OUT)].tolist())
    held_out: list[Cascade] = []
    learner, (fitting, scoring, judging) = learner_of(job), Progress(on_progress).split(*_STEPS)

    def the_rest() -> Iterator[Cascade]:
        pages = snapshot(database, job, lambda: on_progress(0.0))
        for serial, _, cascade in (row for page in pages for row in page.rows()):
            if serial in serials and has_outcome(cascade, learner.measure):
                held_out.append(cascade)
            else:
                yield cascade

    challenger = learner.fit(the_rest(), fitting, attributes=attributes_of(database, job))
    if len(held_out) < FEWEST_NEW_CASCADES // 2:  # the others have no values
        return Retraining(against_version=version, outcome="too_few_cascades")
    both = challenger, load_model(io.BytesIO(npz))
    error, against_error = forecast_errors(both, held_out, challenger.horizon, scoring)
    deviance, to_beat = forecast_deviances(both, held_out, challenger.horizon, judging)
    return Retraining(
        against_version=version,
        outcome="promoted" if deviance <= to_beat + _ROUNDING else "worse",
        held_out_cascades=len(held_out),
        error=error,
        against_error=against_error,
        deviance=deviance,
        against_deviance=to_beat,
    )
