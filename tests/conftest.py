import os

# Before the libraries load, as the product's own commands do.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("POLARS_MAX_THREADS", "1")

import gc
import shutil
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


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks through all that was imported


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as server:
        yield server


@pytest.fixture(scope="session")
def migrated_template(postgres):
    """The name of a database to copy, which is quicker than migrating for each test."""
    url = postgres.new_database()
    with closing(Database(Settings(database_url=url))) as database:
        migrate(database)
    return url.rpartition("/")[2]


@pytest.fixture(scope="session")
def migrated_folder(tmp_path_factory):
    with closing(Database(settings := Settings(data_dir=tmp_path_factory.mktemp("migrated")))) as database:
        migrate(database)
    return settings.data_dir


@pytest.fixture(params=["sqlite", "postgresql"])
def dialect(request):
    """Every test that uses a database runs on both, unless it is parametrized with one `dialect`."""
    return request.param


@pytest.fixture
def empty_settings(dialect, request, tmp_path):
    """A database with no schema."""
    if dialect == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(database_url=request.getfixturevalue("postgres").new_database())


@pytest.fixture
def settings(dialect, request, tmp_path):
    if dialect == "postgresql":
        template = request.getfixturevalue("migrated_template")
        with request.getfixturevalue("postgres").database(template) as url:
            yield Settings(database_url=url)
    else:
        shutil.copytree(request.getfixturevalue("migrated_folder"), tmp_path, dirs_exist_ok=True)
        yield Settings(data_dir=tmp_path)


@pytest.fixture
def database(settings):
    with closing(Database(settings)) as database:
        yield database


@pytest.fixture
def one_fold(monkeypatch):
    """Halves the time of a fit, for tests that do not rest on how many cascades are held out."""
    monkeypatch.setattr("reachcurve.learning.selection.folds._ENOUGH_CASCADES", 1)
