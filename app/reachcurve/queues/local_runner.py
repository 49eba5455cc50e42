"""The process that LocalQueue starts: it sweeps, and runs queued jobs one at a time, until its server is gone."""

import logging
import os
import threading

from reachcurve.errors import SchemaMismatch
from reachcurve.service import jobs
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.schema import check_schema

logger = logging.getLogger("reachcurve.runner")


def main() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s: %(message)s")
    if hasattr(os, "nice"):
        os.nice(10)  # queries come first
    settings = Settings()
    database = Database(settings)
    woken, orphaned = threading.Event(), threading.Event()

    def listen() -> None:
        while os.read(0, 4096):
            woken.set()
        orphaned.set()
        woken.set()

    threading.Thread(target=listen, daemon=True).start()
    while not orphaned.is_set():
        try:
            check_schema(database)
            jobs.sweep(database, settings)
            if job_id := jobs.next_queued(database):
                run_job(database, settings, job_id, orphaned.is_set)
                continue
        except (*UNAVAILABLE, SchemaMismatch) as error:
            logger.warning("the job runner is waiting for the database: %s", str(error).partition("\n")[0])
        woken.wait(settings.sweep_seconds)
        woken.clear()
    database.close()


if __name__ == "__main__":
    main()
