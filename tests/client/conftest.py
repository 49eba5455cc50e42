"""One real server with API keys for all of these tests. Each test keeps to a data set of its own."""

import shutil
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from reachcurve import Client
from reachcurve.cli.commands import application
from tests.support.processes import Launcher

ROOT = Path(__file__).parents[2]
KEY, READ_KEY = "full-key-for-these-tests", "read-key-for-these-tests"
QUICK = {"method": "tcoverage", "n_features": 256, "bandwidth": 0.1, "population": 1000}
QUICK_FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in QUICK.items()]
PAIR = [{"sources": ["a"], "events": [1, 2, 3, 4]}, {"sources": ["b"], "events": [1, 10]}] * 10


@pytest.fixture(scope="session")
def url(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("server"))) as launcher:
        launcher.environment = {"REACHCURVE_API_KEYS": f"{KEY},read:{READ_KEY}"}
        yield str(launcher.serve()[1].client.base_url)


@pytest.fixture
def dataset():
    return f"../my shop/{uuid.uuid4().hex}?é"


@pytest.fixture
def client(url, dataset):
    with Client(url, api_key=KEY, dataset=dataset) as client:
        yield client


@pytest.fixture
def trained(client):
    client.upload(PAIR, time_unit="days")
    client.wait(client.train(**QUICK))
    return client


@pytest.fixture
def run(url, dataset, tmp_path, monkeypatch):
    """Runs a command in this process, in a folder with a copy of examples/, and checks its exit code."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for name, value in {"URL": url, "API_KEY": KEY, "DATASET": dataset}.items():
        monkeypatch.setenv(f"REACHCURVE_{name}", value)
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(*arguments, code=0):
        result = CliRunner().invoke(
            application(str(arguments[0])), [str(argument) for argument in arguments], catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    return run
