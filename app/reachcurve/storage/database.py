"""Connections and transactions, on PostgreSQL or on a SQLite file."""

import errno
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import filelock
import psycopg
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, func, select
from sqlalchemy.dialects import postgresql, sqlite

from reachcurve.settings import Settings
from reachcurve.storage import refusals
from reachcurve.storage.address import postgresql_url
from reachcurve.storage.silence import Watch

# What a database that is down, restarting or overloaded raises. COPY bypasses SQLAlchemy, hence the driver's own.
UNAVAILABLE = (
    exc.OperationalError,
    exc.InterfaceError,
    exc.TimeoutError,
    psycopg.OperationalError,
    filelock.Timeout,
    refusals.Refused,
)

SQLITE_FILE = "reachcurve.db"
ROOM_BYTES = 256 * 1024  # a disk with less free counts as full

_POOL = {"pool_size": 5, "max_overflow": 35, "pool_timeout": 10}  # as many as the API has threads
_WRITE_WAIT_SECONDS = 300
_POSTGRESQL_DEFAULTS = {
    "connect_timeout": "3",
    "client_encoding": "utf8",
    # After a failover new connections work, and nothing else would tell an old one that its server is gone.
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
# A process that freezes or vanishes in mid-write would otherwise keep its row locks for hours.
_RELEASE_LOCKS_IF_SILENT = "SET LOCAL idle_in_transaction_session_timeout = '20s'"
# PostgreSQL cannot be asked for its free space, so this has it write a temporary file. That needs no privilege.
_SPILL_TO_DISK = (
    "SET LOCAL work_mem = '64kB'",
    "SET LOCAL temp_tablespaces = ''",
    f"SELECT count(*) FROM generate_series(1, {ROOM_BYTES // 14})",  # a row takes 14 bytes
)


class Database:
    def __init__(self, settings: Settings) -> None:
        self._write_lock: AbstractContextManager[object] = nullcontext()
        self._folder = None if settings.database_url else settings.data_dir
        if settings.database_url:
            self.engine = _postgresql_engine(postgresql_url(settings.database_url))
        else:
            settings.data_dir.mkdir(parents=True, exist_ok=True)
            self.engine = _sqlite_engine(settings.data_dir / SQLITE_FILE)
            # WAL lets queries read during a write, but before SQLite 3.51.3 a write that races another connection's
            # checkpoint can corrupt the file. Checkpoints run inside commits, so this lock outlasts them.
            self._write_lock = filelock.FileLock(
                settings.data_dir / "reachcurve.lock", timeout=_WRITE_WAIT_SECONDS, poll_interval=0.005
            )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._in_plain_words(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, foreign_keys: bool = True) -> Iterator[Connection]:
        """One transaction, committed on leaving. `foreign_keys=False` is for SQLite's table rebuilds."""
        with self._in_plain_words(), self._write_lock, self.engine.connect() as connection:
            connection.execution_options(writing=True, foreign_keys=foreign_keys)
            with connection.begin():
                if is_postgresql(connection):
                    connection.exec_driver_sql(_RELEASE_LOCKS_IF_SILENT)
                yield connection

    def check_writable(self) -> None:
        """Takes no lock, so that it answers during a long write."""
        if self._folder is not None:
            if any(
                path.exists() and not os.access(path, os.W_OK) for path in (self._folder, self._folder / SQLITE_FILE)
            ):
                raise refusals.read_only()
            if shutil.disk_usage(self._folder).free < ROOM_BYTES:
                raise refusals.full()
            return
        with self.read() as connection:
            if connection.exec_driver_sql("SHOW transaction_read_only").scalar() == "on":
                raise psycopg.errors.ReadOnlySqlTransaction
            for statement in _SPILL_TO_DISK:
                connection.exec_driver_sql(statement)

    @contextmanager
    def _in_plain_words(self) -> Iterator[None]:
        try:
            yield
        except (exc.DBAPIError, psycopg.Error, sqlite3.Error) as error:
            if (refusal := refusals.explained(getattr(error, "orig", error))) is None:
                raise
            if refusal.code == refusals.read_only().code:
                self.engine.dispose()  # a connection stays read-only, while a new one may reach the new primary
            raise refusal from error
        except OSError as error:  # from SQLite's lock file
            if self._folder is not None and error.errno in (errno.EROFS, errno.EACCES):
                raise refusals.read_only() from error
            raise

    def compact(self) -> bool:
        """Write a SQLite file anew and empty its log, as both keep the bytes of deleted rows. False if that failed.

        PostgreSQL's counterpart locks tables that other data sets share, so it is left to the operator.
        """
        if self.engine.dialect.name != "sqlite":
            return True
        with self._write_lock, closing(self.engine.raw_connection()) as connection:
            try:
                connection.cursor().execute("VACUUM")
                readers_in_the_way, *_ = connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            except sqlite3.OperationalError:
                return False
        return not readers_in_the_way

    def close(self) -> None:
        self.engine.dispose()


def is_postgresql(connection: Connection) -> bool:
    return connection.dialect.name == "postgresql"


def now(connection: Connection) -> datetime:
    """The one clock that all processes share."""
    if is_postgresql(connection):
        moment: datetime = connection.execute(select(func.clock_timestamp())).scalar_one()
        return moment
    return datetime.now(UTC)


def take_lock(connection: Connection, number: int) -> None:
    """Until the end of the write. SQLite has one writer at a time anyway."""
    if is_postgresql(connection):
        connection.execute(select(func.pg_advisory_xact_lock(number)))


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    return postgresql.insert(table) if is_postgresql(connection) else sqlite.insert(table)


def _postgresql_engine(url: URL) -> Engine:
    url = url.update_query_dict({**_POSTGRESQL_DEFAULTS, **url.query})
    # A prepared statement belongs to one server connection, which a pooler may swap after any transaction.
    unprepared = {"prepare_threshold": None}
    engine = create_engine(url, connect_args=unprepared, pool_pre_ping=True, hide_parameters=True, **_POOL)
    watch = Watch()
    event.listen(engine, "do_connect", lambda _dialect, _record, given, named: watch.connect(*given, **named))
    return engine


def _sqlite_engine(path: Path) -> Engine:
    if sqlite3.sqlite_version_info < (3, 35):  # which brought RETURNING
        raise refusals.Refused(
            f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed; "
            "use a newer Python or system, or set REACHCURVE_DATABASE_URL to a PostgreSQL database"
        )
    url = URL.create("sqlite", database=str(path.resolve()))
    engine = create_engine(url, connect_args={"timeout": 30}, hide_parameters=True, **_POOL)

    @event.listens_for(engine, "connect")
    def configure(driver: sqlite3.Connection, _record: object) -> None:
        driver.isolation_level = None  # transactions begin below, not when the driver guesses
        driver.execute("PRAGMA synchronous = FULL")

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        options = connection.get_execution_options()
        if options.get("writing"):
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql(f"PRAGMA foreign_keys = {'ON' if options['foreign_keys'] else 'OFF'}")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if options.get("writing") else "BEGIN")

    return engine
