"""A slow PostgreSQL is waited for; a frozen one is not, and neither is a frozen client."""

import pytest
from sqlalchemy import text

from reachcurve.storage import database as module
from reachcurve.storage import silence
from reachcurve.storage.database import UNAVAILABLE, take_lock
from tests.support.servers import eventually, frozen

pytestmark = pytest.mark.parametrize("dialect", ["postgresql"])


@pytest.fixture(autouse=True)
def _impatient(monkeypatch):
    monkeypatch.setattr(silence, "_PATIENCE_SECONDS", 0.05)
    monkeypatch.setitem(module._POSTGRESQL_DEFAULTS, "connect_timeout", "2")


def answers(database):
    try:
        with database.read() as connection:
            return connection.scalar(text("SELECT 1")) == 1
    except UNAVAILABLE:
        return False


def test_a_slow_statement_is_left_alone(database):
    with database.read() as connection:
        assert connection.scalar(text("SELECT 1 FROM pg_sleep(0.5)")) == 1


def test_a_write_gives_up_on_a_frozen_server_and_is_rolled_back(database, postgres):
    def write():
        with database.write() as connection:
            connection.execute(text("DELETE FROM alembic_version"))
            with frozen(postgres.pid):
                connection.execute(text("SELECT 1"))

    with pytest.raises(UNAVAILABLE, match="does not answer"):
        write()
    eventually(lambda: answers(database))
    with database.read() as connection:
        assert connection.scalar(text("SELECT count(*) FROM alembic_version")) == 1


def test_a_writer_that_stands_still_loses_its_locks(database, monkeypatch):
    def stand_still():
        with database.write() as first:
            take_lock(first, 7)
            with database.write() as second:
                take_lock(second, 7)
            first.execute(text("SELECT 1"))

    monkeypatch.setattr(module, "_RELEASE_LOCKS_IF_SILENT", module._RELEASE_LOCKS_IF_SILENT.replace("20s", "300ms"))
    with pytest.raises(UNAVAILABLE):
        stand_still()
