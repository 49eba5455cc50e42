"""Starting the API under uvicorn."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress

import uvicorn

from reachcurve.api.app import create_app
from reachcurve.errors import InvalidInput
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.schema import check_schema, migrate

logger = logging.getLogger(__name__)

_DRAIN_SECONDS = 20


def prepare_database(settings: Settings) -> None:
    """Migrate SQLite. PostgreSQL is shared, so it is only checked; and if it is down, it may yet come up."""
    with closing(Database(settings)) as database:
        if not settings.database_url:
            migrate(database)
            return
        try:
            check_schema(database)
        except UNAVAILABLE as error:
            logger.warning("starting without the database: %s", getattr(error, "orig", error))


def run_server(settings: Settings, host: str, port: int, client: Callable[[str], None] | None = None) -> None:
    """Serve until a signal comes. `client` runs beside the server with its address; if it fails, the server stops."""
    logging.basicConfig(level=logging.WARNING, format="%(levelname)s: %(message)s")
    with _listen(host, port) as listener, ThreadPoolExecutor(1) as beside:
        prepare_database(settings)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        app = create_app(settings)
        server = uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=_DRAIN_SECONDS))

        def stop_on_failure(visit: Future[None]) -> None:
            server.should_exit = server.should_exit or visit.exception() is not None

        if client is None:
            store = "PostgreSQL" if settings.database_url else f"SQLite in {settings.data_dir.resolve()}"
            runner = "Celery workers" if settings.broker_url else "a local process"
            print(f"Serving {address} (try {address}/docs). Data: {store}. Jobs: {runner}.", flush=True)
        else:
            visit = beside.submit(client, address)
            visit.add_done_callback(stop_on_failure)
        # After draining, uvicorn raises the signal again. As an exception it lets callers clean up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        with suppress(KeyboardInterrupt):
            server.run([listener])
        if client is not None and visit.done():
            visit.result()


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InvalidInput(f"cannot listen on {host}:{port} ({reason}); choose another --port or --host") from None
