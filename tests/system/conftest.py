from contextlib import closing

import pytest

from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate
from tests.support.processes import Launcher
from tests.support.servers import Redis


@pytest.fixture
def launcher(tmp_path):
    with closing(Launcher(tmp_path)) as launcher:
        yield launcher


@pytest.fixture
def redis(tmp_path):
    with closing(Redis(tmp_path)) as server:
        yield server


@pytest.fixture
def stack(postgres, redis, launcher):
    """The launcher, set to a migrated PostgreSQL database and to Redis."""
    url = postgres.new_database()
    with closing(Database(Settings(database_url=url))) as database:
        migrate(database)
    launcher.environment |= {"REACHCURVE_DATABASE_URL": url, "REACHCURVE_BROKER_URL": redis.url}
    return launcher
