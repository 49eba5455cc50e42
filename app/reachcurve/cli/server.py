"""Starting the API under uvicorn, in this process or in several."""

import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

import uvicorn

from reachcurve import logs
from reachcurve.api.app import create_app, queue_for
from reachcurve.api.protocol import BoundedHead
from reachcurve.api.workers import Siblings, supervise
from reachcurve.errors import InvalidInput
from reachcurve.settings import Settings
from reachcurve.storage.database import UNAVAILABLE, Database
from reachcurve.storage.schema import check_schema, encoding, migrate

logger = logging.getLogger(__name__)


def run_server(
    settings: Settings, host: str, port: int, workers: int = 1, beside: Callable[[str], None] | None = None
) -> None:
    """Serve until a signal comes. `beside` runs with the server's address; if it fails, the server stops."""
    logs.configure(settings.log_level)
    with _listen(settings, host, port) as listener:
        prepare_database(settings)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        settings = settings.model_copy(update={"allowed_hosts": (*settings.allowed_hosts, host.lower())})
        # After draining, uvicorn raises the signal again. As an exception it lets callers clean up.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        if beside is not None:
            return _serve(settings, listener, beside=partial(beside, address))
        store = "PostgreSQL" if settings.database_url else f"SQLite in {settings.data_dir.resolve()}"
        runner = "Celery workers" if settings.broker_url else "a local process"
        print(f"Serving {address} (try {address}/docs). Data: {store}. Jobs: {runner}.", flush=True)
        if workers == 1:
            return _serve(settings, listener)
        with closing(Database(settings)) as database, closing(queue_for(database, settings)) as queue:
            return supervise(workers, partial(_serve, settings, listener), queue, listener)


def _serve(
    settings: Settings,
    listener: socket.socket,
    siblings: Siblings | None = None,
    beside: Callable[[], None] | None = None,
) -> None:
    logs.configure(settings.log_level)
    open_queue = queue_for if siblings is None else lambda *_: siblings
    app = create_app(settings, open_queue, settings.side_processes, siblings)
    config = uvicorn.Config(
        app,
        http=BoundedHead,
        ws="none",
        log_config=None,
        log_level="warning",
        access_log=False,
        timeout_graceful_shutdown=settings.drain_seconds,
    )
    server = uvicorn.Server(config)
    app.state.is_stopping = lambda: server.should_exit

    def stop_on_failure(visit: Future[None]) -> None:
        server.should_exit = server.should_exit or visit.exception() is not None

    gc.freeze()  # or a full collection, which walks through all that was imported, would hold up every request
    sys.setswitchinterval(0.0005)  # the event loop waits this long for a busy thread, several times a request
    with ThreadPoolExecutor(1) as thread, suppress(KeyboardInterrupt):
        visit = thread.submit(beside or (lambda: None))
        visit.add_done_callback(stop_on_failure)
        server.run([listener])
        if visit.done():
            visit.result()


def _listen(settings: Settings, host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)[0][4]
        if not (ipaddress.ip_address(address[0]).is_loopback or settings.api_keys or settings.open_without_keys):
            raise InvalidInput(
                f"without keys, anyone who can reach {host} could read and delete the data. Run `reachcurve serve` "
                "with REACHCURVE_API_KEYS, or set REACHCURVE_OPEN_WITHOUT_KEYS=true if something else keeps them out"
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise InvalidInput(f"cannot listen on {host}:{port} ({reason}); choose another --port or --host") from None


def prepare_database(settings: Settings) -> None:
    """Migrate SQLite. PostgreSQL is shared, so it is only checked; and if it is down, it may yet come up."""
    with closing(Database(settings)) as database:
        if not settings.database_url:
            migrate(database)
            return
        try:
            check_schema(database)
            _warn_of_encoding(database)
        except UNAVAILABLE as error:
            logger.warning("starting without the database: %s", getattr(error, "orig", error))


def _warn_of_encoding(database: Database) -> None:
    if (name := encoding(database)) not in ("UTF8", "SQL_ASCII"):  # the second stores bytes as they come
        logger.warning("the database's encoding is %s, not UTF8, so ids with other letters will be refused", name)
