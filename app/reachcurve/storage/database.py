"""Connections and transactions, on PostgreSQL or on a SQLite file."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path

import filelock
import psycopg
from sqlalchemy import URL, Connection, Engine, Table, create_engine, event, exc, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite

from reachcurve.settings import Settings
from reachcurve.storage.silence import Watch

# What a database that is down, restarting or overloaded raises. COPY bypasses SQLAlchemy, hence the driver's own.
UNAVAILABLE = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError, psycopg.OperationalError, filelock.Timeout)

SQLITE_FILE = "reachcurve.db"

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


class Database:
    def __init__(self, settings: Settings) -> None:
        self._write_lock: AbstractContextManager[object] = nullcontext()
        if settings.database_url:
            self.engine = _postgresql_engine(make_url(settings.database_url))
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
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, foreign_keys: bool = True) -> Iterator[Connection]:
        """One transaction, committed on leaving. `foreign_keys=False` is for SQLite's table rebuilds."""
        with self._write_lock, self.engine.connect() as connection:
            connection.execution_options(writing=True, foreign_keys=foreign_keys)
            try:
                with connection.begin():
                    if is_postgresql(connection):
                        connection.exec_driver_sql(_RELEASE_LOCKS_IF_SILENT)
                    yield connection
            except (exc.InternalError, psycopg.InternalError) as error:
                if isinstance(getattr(error, "orig", error), psycopg.errors.IdleInTransactionSessionTimeout):
                    raise psycopg.OperationalError("PostgreSQL ended a transaction that stood still") from error
                raise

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
    engine = create_engine(url, pool_pre_ping=True, hide_parameters=True, **_POOL)
    watch = Watch()
    event.listen(engine, "do_connect", lambda _dialect, _record, given, named: watch.connect(*given, **named))
    return engine


def _sqlite_engine(path: Path) -> Engine:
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
