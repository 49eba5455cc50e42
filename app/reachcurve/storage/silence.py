"""Telling a PostgreSQL server that is frozen or cut off from one that is merely slow.

A statement may rightly take minutes, so it has no time limit. Instead, while one waits, a thread tries to open a new
connection. If that times out, the server is silent: all who wait give up, and newcomers fail at once until it answers.
"""

import threading
import time
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

Result = TypeVar("Result")

_PATIENCE_SECONDS = 1
_SILENT = "the server does not answer"


class Watch:
    def __init__(self) -> None:
        self.silent = False
        self._probing = threading.Lock()
        self._next_probe = 0.0
        self._given: tuple[Any, ...] = ()
        self._named: dict[str, Any] = {}

    def connect(self, *given: Any, **named: Any) -> psycopg.Connection[Any]:
        self._given, self._named = given, named
        if self.silent:
            self.probe()
            raise psycopg.OperationalError(_SILENT)
        try:
            connection = _Watched.connect(*given, **named)
        except psycopg.errors.ConnectionTimeout:
            self.silent = True
            self.probe()
            raise
        connection.watch = self
        return connection

    def probe(self) -> None:
        if time.monotonic() >= self._next_probe and self._probing.acquire(blocking=False):
            try:
                threading.Thread(target=self._probe, name="probe", daemon=True).start()
            except RuntimeError:  # no room for a thread under a job's memory cap
                self._probing.release()

    def _probe(self) -> None:
        try:
            while self._times_out():
                self.silent = True
        finally:
            self.silent = False
            self._next_probe = time.monotonic() + _PATIENCE_SECONDS
            self._probing.release()

    def _times_out(self) -> bool:
        try:
            psycopg.connect(*self._given, **self._named).close()
        except psycopg.Error as error:  # a refusal is an answer, and those who wait get their own
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False


class _Watched(psycopg.Connection[Any]):
    watch: Watch

    def wait(self, gen: PQGen[Result], *given: Any, **named: Any) -> Result:
        return super().wait(self._until_silent(gen), *given, **named)

    def _until_silent(self, steps: PQGen[Result]) -> PQGen[Result]:
        """psycopg resumes this ten times a second, with a false value if the socket is not ready."""
        suspect_at = time.monotonic() + _PATIENCE_SECONDS
        try:
            wanted = next(steps)
            while True:
                ready = yield wanted
                if not ready and self.watch.silent:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(_SILENT)
                if not ready and time.monotonic() > suspect_at:
                    self.watch.probe()
                wanted = steps.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result
