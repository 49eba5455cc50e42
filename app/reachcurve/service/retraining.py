"""The guard against a worse version: whether a retrained one may replace the one in use."""

import io
from collections.abc import Callable, Iterator

import numpy as np
from sqlalchemy import Connection

from reachcurve.cascade import Cascade
from reachcurve.learning.progress import Progress
from reachcurve.limits import MAX_TIMELINE_COUNTS
from reachcurve.model.background import seconds
from reachcurve.model.observed import has_outcome
from reachcurve.model.report import Report, Verdict
from reachcurve.model.weights_file import load_model
from reachcurve.schemas.retraining import FEWEST_NEW_CASCADES
from reachcurve.schemas.training import Retraining
from reachcurve.service.training import attributes_of, learner_of, pages, snapshot
from reachcurve.storage import cascades, datasets, models, rules
from reachcurve.storage.database import Database
from reachcurve.storage.jobs import Job
from reachcurve.track_record.comparison import compare
from reachcurve.track_record.dates import Clock
from reachcurve.track_record.periods import with_ended_experiments

_MOST_HELD_OUT = 10_000
_ROUNDING = 1e-9
_RANKS = {"unusable": 0, "weak": 1, "good": 2}
_STEPS = 0.9, 0.1  # shares of a trial's time: the fit and the comparison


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
    serials, before = _held_out(database, job, unseen)
    held_out: list[Cascade] = []
    learner, (fitting, scoring) = learner_of(job), Progress(on_progress).split(*_STEPS)

    def the_rest() -> Iterator[Cascade]:
        stored = snapshot(database, job, lambda: on_progress(0.0))
        for serial, _, cascade in (row for page in stored for row in page.rows()):
            if serial in serials and has_outcome(cascade, learner.measure):
                held_out.append(cascade)
            else:
                yield cascade

    rest = list(the_rest()) if learner.experiments else the_rest()
    fitted = with_ended_experiments(learner, rest, Clock(job.time_unit))
    challenger = fitted.fit(rest, fitting, attributes=attributes_of(database, job), time_unit=job.time_unit)
    found = (
        compare((challenger, load_model(io.BytesIO(npz))), held_out, challenger.horizon, scoring, before)
        if held_out
        else None
    )
    if found is None or found.cascades < FEWEST_NEW_CASCADES // 2 - bool(challenger.timeline):  # one may be running
        return Retraining(against_version=version, outcome="too_few_cascades")
    (error, against_error), (deviance, to_beat) = found.errors, found.deviances
    return Retraining(
        against_version=version,
        outcome="promoted" if deviance <= to_beat + _ROUNDING else "worse",
        held_out_cascades=found.cascades,
        error=error,
        against_error=against_error,
        deviance=deviance,
        against_deviance=to_beat,
    )


def _held_out(database: Database, job: Job, unseen: list[int]) -> tuple[set[int], list[Cascade]]:
    """The serials of a random half. Of dated counts, which may be a timeline, the later half, and the others."""
    new, dated, count = set(unseen), [], min(len(unseen) // 2, _MOST_HELD_OUT)
    rows = (row for page in pages(database, job.dataset_id, job.revision, min(unseen) - 1) for row in page.rows())
    for serial, _, cascade in (row for row in rows if row[0] in new):
        if cascade.start is None or cascade.counts is None or len(new) > MAX_TIMELINE_COUNTS:
            return set(np.random.default_rng(0).permutation(unseen)[:count].tolist()), []
        dated.append((seconds(cascade.start), serial, cascade))
    dated.sort(key=lambda row: row[:2])
    return {serial for _, serial, _ in dated[-count:]}, [cascade for _, _, cascade in dated[:-count]]


def decided(connection: Connection, dataset: datasets.Dataset, trial: Retraining, verdict: Verdict) -> Retraining:
    """The trial's last word, once the new version's `verdict` is known and the data set is locked."""
    outcome, in_use = trial.outcome, models.find(connection, dataset.id, trial.against_version)
    rule = rules.standing(connection, dataset.id).rule or {}
    if in_use is None or in_use.version != dataset.promoted_version:
        outcome = "superseded"
    elif outcome == "too_few_cascades" and rule.get("promote_untested"):
        outcome = "promoted" if _RANKS[verdict] >= _RANKS[Report.from_dict(in_use.report).verdict] else "worse"
    if outcome == "promoted" and verdict == "unusable":
        outcome = "worse"
    return trial.model_copy(update={"outcome": outcome})
