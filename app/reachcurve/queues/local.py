"""Jobs in a child process of the server, so that training never competes with queries for the interpreter."""

import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress

from reachcurve.settings import Settings

logger = logging.getLogger(__name__)

_RESTART_CHECK_SECONDS = 0.5
_STOP_SECONDS = 5


class LocalQueue:
    """Keeps one runner alive. A byte on its standard input wakes it; the end of that input stops it."""

    def __init__(self, settings: Settings) -> None:
        values = {**dict(settings), "api_keys": None, "allowed_hosts": None}  # the runner serves no one
        given = {f"REACHCURVE_{name.upper()}": "" if value is None else str(value) for name, value in values.items()}
        self._environment = {**os.environ, **given}
        # Both ends stay open here, so a wake-up sent while the runner restarts is neither lost nor an error.
        self._read_end, self._write_end = os.pipe()
        self._woken, self._closed = threading.Event(), threading.Event()
        self._runner = self._start()
        self._supervisor = threading.Thread(target=self._supervise, name="supervisor", daemon=True)
        self._supervisor.start()

    def wake(self, job_id: str) -> None:
        self._woken.set()  # the supervisor writes to the pipe, as that may block

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
        self._supervisor.join(_STOP_SECONDS)
        os.close(self._write_end)
        os.close(self._read_end)
        with suppress(subprocess.TimeoutExpired):
            self._runner.wait(_STOP_SECONDS)
        self._runner.kill()
        self._runner.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "reachcurve.queues.local_runner"]
        # Its own session: Ctrl-C goes to the server alone, which then stops the runner in good order.
        return subprocess.Popen(command, stdin=self._read_end, env=self._environment, start_new_session=True)

    def _supervise(self) -> None:
        while not self._closed.is_set():
            if self._woken.wait(_RESTART_CHECK_SECONDS):
                self._woken.clear()
                os.write(self._write_end, b"\n")
            if not self._closed.is_set() and (code := self._runner.poll()) is not None:
                logger.warning("the job runner exited with code %d; starting another", code)
                self._runner = self._start()
