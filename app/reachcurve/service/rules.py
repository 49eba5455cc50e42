"""When a data set is retrained. What is due follows from the database alone, so no crash can lose or double a job."""

import logging
from datetime import datetime, timedelta

from sqlalchemy import Connection

from reachcurve import logs
from reachcurve.errors import InvalidInput
from reachcurve.formats.times import duration_seconds
from reachcurve.notices import advise, quote
from reachcurve.schemas.retraining import FEWEST_NEW_CASCADES, Rule, RuleOut
from reachcurve.schemas.training import Retraining
from reachcurve.service.lookup import existing_dataset
from reachcurve.settings import Settings
from reachcurve.storage import datasets, jobs, models, rules
from reachcurve.storage.database import Database, now

logger = logging.getLogger(__name__)

_LONGEST_SECONDS = 10 * 365.25 * 86_400


def get_rule(database: Database, settings: Settings, name: str) -> RuleOut:
    with database.read() as connection:
        return _shown(connection, settings, existing_dataset(connection, name))


def put_rule(database: Database, settings: Settings, name: str, rule: Rule) -> RuleOut:
    if rule.every is not None:
        _interval(rule.every)
    if (rule.after_cascades or FEWEST_NEW_CASCADES) < FEWEST_NEW_CASCADES and not rule.promote_untested:
        cause = f"a new version cannot be tested on fewer than {FEWEST_NEW_CASCADES} new cascades"
        advice = "raise {}, or pass {}", "after_cascades", "promote_untested"
        raise InvalidInput(*advise(cause, *advice), field="after_cascades")
    with database.write() as connection:
        dataset = existing_dataset(connection, name, lock=True)
        rules.put(connection, dataset.id, rule.model_dump())
        return _shown(connection, settings, dataset)


def delete_rule(database: Database, name: str) -> None:
    with database.write() as connection:
        rules.remove(connection, existing_dataset(connection, name, lock=True).id)


def queue_due(database: Database, settings: Settings) -> list[str]:
    """A job for each data set whose rule asks for one. Returns their ids."""
    with database.read() as connection:
        names = _due(connection, settings)
    return [id for name in names if (id := _queue(database, settings, name))]


def _queue(database: Database, settings: Settings, name: str) -> str | None:
    with database.write() as connection:
        dataset = datasets.find(connection, name, hold=True)
        if dataset is None or jobs.count_queued(connection) >= settings.max_queued_jobs:
            return None
        # Counting took the queue's lock, so this look sees any job that another process has just added.
        if name not in _due(connection, settings):
            return None
        if (promoted := models.find(connection, dataset.id, dataset.promoted_version or 0)) is None:
            return None
        # A plan's default deadline is the horizon, so it must not move unasked.
        asked = promoted.settings | {"horizon": promoted.report["horizon"] or None, "promote": True}
        retraining = Retraining(against_version=promoted.version).model_dump()
        job = jobs.add(connection, dataset, asked, settings.wake_again, retraining)
    logger.info("retraining queued", extra=logs.fields(job_id=job.id, dataset=name))
    return job.id


def _due(connection: Connection, settings: Settings) -> list[str]:
    def is_due(standing: rules.Standing) -> bool:
        rule = _in_force(standing, settings)
        if rule.after_cascades is not None and standing.new_cascades >= rule.after_cascades:
            return True
        next_at = _next_at(standing, rule)
        return next_at is not None and next_at <= moment

    moment, candidates = now(connection), rules.candidates(connection, ruled_only=settings.retrain_every is None)
    return [each.dataset for each in candidates if is_due(each)]


def _in_force(standing: rules.Standing, settings: Settings) -> Rule:
    return Rule(**standing.rule) if standing.rule else Rule(after_cascades=settings.retrain_every)


def _next_at(standing: rules.Standing, rule: Rule) -> datetime | None:
    return standing.trained_at + _interval(rule.every) if standing.trained_at and rule.every else None


def _interval(every: str) -> timedelta:
    seconds = duration_seconds(every.strip())
    if seconds is None or not 1 <= seconds <= _LONGEST_SECONDS:
        message = f"every is {quote(every)}; give a time from 1s to 10y with its unit, such as 12h or 7d"
        raise InvalidInput(message, field="every")
    return timedelta(seconds=float(seconds))


def _shown(connection: Connection, settings: Settings, dataset: datasets.Dataset) -> RuleOut:
    standing = rules.standing(connection, dataset.id)
    rule = _in_force(standing, settings)
    return RuleOut(
        **dict(rule),
        dataset=dataset.name,
        own=standing.rule is not None,
        promoted_version=dataset.promoted_version,
        new_cascades=standing.new_cascades,
        changed=standing.changed,
        next_at=_next_at(standing, rule),
    )
