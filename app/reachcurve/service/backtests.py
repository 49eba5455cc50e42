"""Backtests: checked when they are submitted, run as jobs, and read once they have succeeded."""

from collections.abc import Callable
from dataclasses import asdict
from datetime import datetime
from typing import Any

import numpy as np
from sqlalchemy import Connection

from reachcurve.errors import Conflict, InvalidInput, NotFound
from reachcurve.formats.times import parse_time
from reachcurve.model.background import seconds
from reachcurve.notices import advise, quote
from reachcurve.schemas.training import BacktestJob, BacktestOut, ReplaySettings
from reachcurve.service.lookup import existing_dataset, existing_job
from reachcurve.service.training import attributes_of, learner_of, snapshot
from reachcurve.storage import cascades, datasets, jobs
from reachcurve.storage.database import Database
from reachcurve.storage.datasets import Dataset
from reachcurve.storage.jobs import Job
from reachcurve.track_record.dates import Named, check_dated, checked_cuts, cut_dates
from reachcurve.track_record.replay import backtest
from reachcurve.track_record.results import Backtest


def check(connection: Connection, dataset: Dataset, asked: ReplaySettings) -> None:
    cuts, end = _cuts(asked), read_date(asked.observed_until, "observed_until")
    if isinstance(cuts, int) and end is None:
        check_dated(cascades.starts(connection, dataset.id, dataset.revision)[1])
        return
    texts = cascades.distinct_starts(connection, dataset.id, dataset.revision)
    starts = np.unique([seconds(datetime.fromisoformat(text)) for text in texts])
    check_dated(len(starts) > 1)
    if end is not None and len(starts := starts[starts < seconds(end)]) < 2:
        cause = f"the records are said to end at {end.isoformat()}, which leaves cascades of fewer than two dates"
        raise InvalidInput(
            *advise(cause, "give a later {}", "observed_until"), code="out_of_range", field="observed_until"
        )
    cut_dates(starts, checked_cuts(cuts))


def run(database: Database, job: Job, on_progress: Callable[[float], None]) -> Backtest:
    asked = BacktestJob.model_validate(job.backtest)
    pages = snapshot(database, job, lambda: on_progress(0.0))
    return backtest(
        (Named(id, cascade) for page in pages for _, id, cascade in page.rows()),
        learner_of(job),
        time_unit=job.time_unit,
        cuts=_cuts(asked),
        top=asked.top,
        observed_until=read_date(asked.observed_until, "observed_until"),
        attributes=attributes_of(database, job),
        on_progress=on_progress,
    )


def store(connection: Connection, job: Job, result: Backtest) -> bool:
    """The job keeps the chief figures and the warnings apart, so that a list of jobs reads no more than those."""
    if datasets.find(connection, job.dataset, hold=True) is None:  # an erasure that is under way comes first
        return False
    stored = asdict(result)
    chief = {name: stored["score"][name] for name in BacktestJob.model_fields.keys() & stored["score"].keys()}
    summary = {**(job.backtest or {}), **chief, "warnings": stored["warnings"]}
    return jobs.succeed(connection, job, backtest=summary, result=stored)


def get(database: Database, id: str, name: str | None) -> BacktestOut:
    with database.read() as connection:
        job = existing_job(connection, id, name)
        if job.kind != "backtest":
            raise NotFound(*advise(f"job {quote(id)} is not a backtest", "{} lists them", "GET /jobs?kind=backtest"))
        if job.state != "succeeded":
            cause = f"backtest {quote(id)} has no result, as its state is {job.state}" + (
                f": {job.error}" if job.error else ""
            )
            advice = (
                ("start another with {}", "POST /backtest")
                if job.finished_at
                else ("follow it with {}", "GET /jobs/{id}")
            )
            raise Conflict(*advise(cause, *advice, state=job.state), code="no_result")
        return _shown(connection, job)


def latest(database: Database, name: str) -> BacktestOut:
    with database.read() as connection:
        for job in jobs.page(connection, existing_dataset(connection, name).id, "backtest", "succeeded", None, 1):
            return _shown(connection, job)
    cause = f"no backtest of data set {quote(name)} has succeeded"
    raise NotFound(*advise(cause, "{} starts one", "POST /backtest", dataset=name), code="no_backtest")


def read_date(text: str | None, field: str) -> datetime | None:
    return None if text is None else _date(text, field)


def _date(text: str, field: str) -> datetime:
    try:
        return parse_time(text, field)
    except InvalidInput as error:
        raise InvalidInput(str(error), error.arguments, field=field) from None


def _cuts(asked: ReplaySettings | BacktestJob) -> int | list[datetime]:
    return asked.cuts if isinstance(asked.cuts, int) else [_date(text, "cuts") for text in asked.cuts]


def _shown(connection: Connection, job: Job) -> BacktestOut:
    if (result := jobs.result(connection, job.id)) is None:
        raise NotFound(f"data set {quote(job.dataset)} has just been deleted")
    settings: dict[str, Any] = {name: value for name, value in job.settings.items() if name != "promote"}
    settings |= {name: (job.backtest or {})[name] for name in ReplaySettings.model_fields}
    return BacktestOut.model_validate({**vars(job), **result, "job_id": job.id, "settings": settings})
