"""Starting the API under uvicorn."""

import gc
import ipaddress
import os
import signal
import socket
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import uvicorn

from reachcurve import logs
from reachcurve.api.app import create_app
from reachcurve.api.protocol import BoundedHead
from reachcurve.cli.startup import prepare_database
from reachcurve.errors import InvalidInput
from reachcurve.settings import Settings


def run_server(settings: Settings, host: str, port: int, client: Callable[[str], None] | None = None) -> None:
    """Serve until a signal comes. `client` runs beside the server with its address; if it fails, the server stops."""
    logs.configure(settings.log_level)
    with _listen(settings, host, port) as listener, ThreadPoolExecutor(1) as beside:
        prepare_database(settings)
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        own = settings.model_copy(update={"allowed_hosts": (*settings.allowed_hosts, host.lower())})
        app = create_app(own, side_processes=settings.side_processes)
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
        gc.freeze()  # or a full collection, which walks through all that was imported, would hold up every request
        sys.setswitchinterval(0.0005)  # the event loop waits this long for a busy thread, several times a request
        with suppress(KeyboardInterrupt):
            server.run([listener])
        if client is not None and visit.done():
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
