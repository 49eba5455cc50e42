import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # before NumPy loads, as the product's own commands do

from contextlib import closing

import pytest
from hypothesis import settings as hypothesis_settings

from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate
from tests.support.servers import Postgres

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

for name in [name for name in os.environ if name.startswith("REACHCURVE_")]:
    del os.environ[name]  # tests must never touch a database of the developer's


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_settings(request, tmp_path):
    """Each of the two databases, with no schema."""
    if request.param == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(database_url=request.getfixturevalue("postgres").new_database())


@pytest.fixture
def settings(empty_settings):
    with closing(Database(empty_settings)) as database:
        migrate(database)
    return empty_settings


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        yield database
