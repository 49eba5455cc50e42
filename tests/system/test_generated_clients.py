"""Clients that are generated from /openapi.json. `make test-system` installs the generators."""

import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.processes import Launcher
from tests.support.servers import program

HERE, TOOLS = Path(__file__).with_name("generators"), Path(__file__).parents[2] / ".venv/generators"
JOURNEY = [2, "succeeded", 2, "a", True]


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    with closing(Launcher(tmp_path_factory.mktemp("generated"))) as launcher:
        yield launcher.serve(side_processes=0)[1]


@pytest.fixture
def run(api, tmp_path):
    (tmp_path / "openapi.json").write_text(api.get("/openapi.json").text)
    folders = [str(TOOLS / "bin"), str(TOOLS / "node_modules/.bin")]

    def run(name, *arguments):
        if name != "python":
            program(name, "it with `make test-system`", folders)
        environment = os.environ | {"PATH": os.pathsep.join([*folders, os.environ["PATH"]])}
        done = subprocess.run([name, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_a_python_client_has_every_model_and_route_and_gets_to_a_plan(api, run, tmp_path):
    said = run("openapi-python-client", "generate", "--path=openapi.json", "--meta=none", "--output-path=generated")
    assert not re.findall("Unable to .*|Cannot parse .*|.*will not be generated", said)
    shutil.copy(HERE / "journey.py", tmp_path)
    assert json.loads(run("python", "journey.py", str(api.client.base_url))) == JOURNEY


def test_a_typescript_client_passes_strict_checks_and_gets_to_a_plan(api, run, tmp_path):
    run("openapi-typescript", "openapi.json", "--output", "schema.d.ts")
    (tmp_path / "node_modules").symlink_to(TOOLS / "node_modules")
    shutil.copy(HERE / "package.json", tmp_path)
    (tmp_path / "journey.ts").write_text((HERE / "journey.ts").read_text().replace("SERVER", str(api.client.base_url)))
    run("tsc", "--strict", "--module", "nodenext", "--target", "es2022", "journey.ts")
    assert json.loads(run("node", "journey.js")) == JOURNEY
