"""The Celery app and its one task."""

from functools import cache

from celery import Celery

from reachcurve.queues.celery import TASK, celery_app
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from reachcurve.storage.database import Database


def create_worker(settings: Settings) -> Celery:
    app = celery_app(settings)

    @cache
    def database() -> Database:
        return Database(settings)  # on first use, so in the child: connections must not cross a fork

    def run(job_id: str) -> None:
        run_job(database(), settings, job_id)

    app.task(name=TASK, shared=False)(run)
    return app


def run_worker(settings: Settings, concurrency: int) -> None:
    options = [f"--concurrency={concurrency}", "--loglevel=INFO", "--without-mingle", "--without-gossip"]
    create_worker(settings).worker_main(["worker", *options])
