"""Celery on Redis."""

import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from celery import Celery

from reachcurve import logs
from reachcurve.service import jobs
from reachcurve.settings import Settings
from reachcurve.storage.database import Database

logger = logging.getLogger(__name__)

TASK = "reachcurve.run_queued"

_QUEUE = "reachcurve"
_ENOUGH_WAKE_UPS = 100
_SWEEP_END_SECONDS = 2


def celery_app(settings: Settings) -> Celery:
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]  # meant for another program, yet Celery would put them before our settings
    app = Celery("reachcurve", broker=settings.broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=_QUEUE,
        # Celery 5.7 exits if Redis restarts while it holds an unacknowledged message. So acknowledge at once and
        # reserve nothing: the lease and the sweeper, not the broker, see to it that a job is finished.
        task_acks_late=False,
        worker_disable_prefetch=True,
        worker_prefetch_multiplier=1,
        task_ignore_result=True,
        task_publish_retry=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_channel_error_retry=True,  # as when a failover turns Redis into a replica, which refuses writes
        # Without these a frozen Redis blocks a publisher for ever.
        broker_transport_options={"socket_timeout": 2, "socket_connect_timeout": 2, "max_retries": 0},
    )
    return app


class CeleryQueue:
    """Publishes wake-ups off the request's thread, and sweeps for jobs that need another."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._app = celery_app(settings)
        self._publisher = ThreadPoolExecutor(1, "publisher")
        self._waiting: set[str] = set()
        self._closed = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, args=(database, settings), name="sweeper", daemon=True)
        self._sweeper.start()

    def wake(self, job_id: str) -> None:
        if job_id not in self._waiting:  # while Redis is slow, sweeps must not pile up
            self._waiting.add(job_id)
            self._publisher.submit(self._publish, job_id)

    def close(self) -> None:
        self._closed.set()
        self._sweeper.join(_SWEEP_END_SECONDS)  # it may be waiting for a lock, and loses nothing if cut short
        self._publisher.shutdown(cancel_futures=True)
        self._app.close()

    def _publish(self, job_id: str) -> None:
        self._waiting.discard(job_id)
        try:
            # A new connection each time: after a failover an old one would stay with the old server.
            with self._app.connection_for_write() as connection:
                producer = connection.Producer(connection.default_channel)
                # Any wake-up makes a worker run every queued job, so while none listens Redis need not fill up.
                if producer.channel.queue_declare(_QUEUE).message_count < _ENOUGH_WAKE_UPS:
                    self._app.send_task(TASK, producer=producer)
        except Exception as error:
            shown = logs.fields(job_id=job_id)
            logger.warning("Redis did not take the wake-up (%s); the sweeper will try again", error, extra=shown)

    def _sweep(self, database: Database, settings: Settings) -> None:
        while not self._closed.wait(settings.sweep_seconds):
            try:
                for job_id in jobs.sweep(database, settings):
                    self.wake(job_id)
            except Exception as error:
                logger.warning("the sweep failed (%s); it will run again", error)
