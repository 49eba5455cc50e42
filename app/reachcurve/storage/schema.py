"""Bringing the schema up to date, and checking that it is."""

from functools import cache

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc

from reachcurve.errors import SchemaMismatch
from reachcurve.storage.database import Database, is_postgresql, take_lock

_MIGRATION_LOCK = 0x7265616368  # any fixed number


def migrate(database: Database) -> None:
    """Safe to run from several processes at once: Alembic takes no lock, so this does."""
    try:
        _upgrade(database)
    except exc.ProgrammingError as error:
        reason = str(error.orig).partition("\n")[0]
        raise SchemaMismatch(f"nothing was changed, as {reason}; give reachcurve a database of its own") from None


def _upgrade(database: Database) -> None:
    # With foreign keys on, SQLite's rebuild of a parent table would delete its children.
    with database.write(foreign_keys=False) as connection:
        take_lock(connection, _MIGRATION_LOCK)
        _stored_revision(connection)
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if not is_postgresql(connection) and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise SchemaMismatch("the upgrade would leave rows without their parents, so nothing was changed")


def check_schema(database: Database) -> None:
    with database.read() as connection:
        if _stored_revision(connection) != _revisions()[0]:
            raise SchemaMismatch("the database schema is missing or out of date; run `reachcurve migrate`")


def encoding(database: Database) -> str:
    """Of a PostgreSQL database."""
    with database.read() as connection:
        return str(connection.exec_driver_sql("SHOW server_encoding").scalar())


def _stored_revision(connection: Connection) -> str | None:
    revision = MigrationContext.configure(connection).get_current_revision()
    if revision is not None and revision not in _revisions():
        raise SchemaMismatch(f"the database has schema {revision}, from a later release; upgrade reachcurve")
    return revision


@cache
def _revisions() -> list[str]:
    """Newest first."""
    return [script.revision for script in ScriptDirectory.from_config(_config()).walk_revisions()]


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", "reachcurve_migrations:.")
    return config
