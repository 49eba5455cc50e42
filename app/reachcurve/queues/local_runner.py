"""The process that LocalQueue starts: it sweeps, and runs queued jobs one at a time, until its server is gone."""

import logging
import os
import signal
import threading

from reachcurve import logs
from reachcurve.errors import SchemaMismatch
from reachcurve.service.runner import run_queued
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.schema import check_schema

logger = logging.getLogger("reachcurve.runner")


def main() -> None:
    settings = Settings()
    logs.configure(settings.log_level)
    if hasattr(os, "nice"):
        os.nice(10)  # queries come first
    database = Database(settings)
    woken, leaving = threading.Event(), threading.Event()

    def listen() -> None:
        while os.read(0, 4096):
            woken.set()
        leaving.set()
        woken.set()

    threading.Thread(target=listen, daemon=True).start()
    # A service manager may signal every process at once. The server drains first, and then ends this one's input.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    while not leaving.is_set():
        try:
            check_schema(database)
            run_queued(database, settings, lambda: 0.0 if leaving.is_set() else None)
        except (*UNAVAILABLE, SchemaMismatch) as error:
            logger.warning("the job runner is waiting for the database: %s", str(error).partition("\n")[0])
        woken.wait(settings.sweep_seconds)
        woken.clear()
    database.close()


if __name__ == "__main__":
    main()
