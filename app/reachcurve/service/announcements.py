"""What webhooks say. Each is stored in the transaction that makes it true, and `api/webhooks.py` delivers it.

A message holds no id of a cascade, a source or a responder, and so no error or warning, which may quote them.
An erasure therefore has nothing to look for here.
"""

import json

from sqlalchemy import Connection

from reachcurve.model.report import Report
from reachcurve.settings import Settings
from reachcurve.storage import datasets, jobs, models, webhooks
from reachcurve.storage.database import now


def announce_end(connection: Connection, settings: Settings, id: str) -> None:
    """For the write that has just changed this job's state. A job that has not ended is passed over."""
    if settings.webhook_url and (job := jobs.find(connection, id)) and job.finished_at:
        shown = {name: vars(job)[name] for name in ("id", "dataset", "kind", "state", "model_version", "retraining")}
        _store(connection, f"job.{job.state}", shown)


def announce_promotion(connection: Connection, settings: Settings, before: datasets.Dataset, version: int) -> None:
    if not settings.webhook_url or version == before.promoted_version:
        return
    if found := models.find(connection, before.id, version):
        shown = {"id": found.id, "dataset": before.name, "version": version, "job_id": found.job_id}
        more = {"previous_version": before.promoted_version, "verdict": Report.from_dict(found.report).verdict}
        _store(connection, "model.promoted", shown | more)


def _store(connection: Connection, type: str, data: dict[str, object]) -> None:
    webhooks.add(connection, json.dumps({"type": type, "timestamp": now(connection).isoformat(), "data": data}))
