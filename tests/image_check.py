"""Build the Dockerfile, and run the Compose file's commands in the image through an upload, training and a query.

docs/operations.md says what each engine proves. It is no part of the tests, as it takes minutes and the network.
"""

import argparse
import os
import re
import shutil
import ssl
import subprocess
import sys
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.api import Api
from tests.support.compose import ROOT, read_services, rehearse, upload_train_and_ask
from tests.support.processes import Launcher
from tests.support.servers import Postgres, free_port

_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"


def run(*command, **how):
    print("+", *command, flush=True)
    return subprocess.run(command, check=True, text=True, **how).stdout


def with_docker():
    port = free_port()
    # Empty values hide those of the developer's shell and .env, and the project's name keeps their volumes apart.
    unset = dict.fromkeys(re.findall(r"\$\{(\w+):-", (ROOT / "docker-compose.yml").read_text()), "")
    how = {"cwd": ROOT, "env": {**os.environ, **unset, "REACHCURVE_PORT": str(port)}}
    compose = ["docker", "compose", "--project-name", f"reachcurve-check-{uuid.uuid4().hex[:8]}"]
    try:
        run(*compose, "up", "--build", "--wait", "api", "worker", **how)
        with closing((api := Api.at(f"http://127.0.0.1:{port}")).client):
            upload_train_and_ask(api)
    except BaseException:
        run(*compose, "logs", **how)
        raise
    finally:
        run(*compose, "down", "--volumes", "--rmi", "local", **how)


def with_buildah():
    if os.geteuid() or not (shutil.which("buildah") and shutil.which("debootstrap")):
        sys.exit("Without a Docker engine this needs root, and `apt-get install buildah debootstrap`.")
    services = read_services()  # first, with PostgreSQL, so that a missing program is known before the long build
    with closing(Postgres()) as postgres, tempfile.TemporaryDirectory(prefix="reachcurve-image-") as name:
        folder = Path(name)
        buildah = ["buildah", "--root", folder / "images", "--runroot", folder / "run", "--storage-driver", "vfs"]
        _make_base(buildah, folder / "base")
        run(*buildah, "build", "--isolation", "chroot", "--pull-never", "--tag", "reachcurve", ROOT)
        container = run(*buildah, "from", "--pull-never", "reachcurve", stdout=subprocess.PIPE).strip()

        def inside(environment):
            given = [f"--env={name}={value}" for name, value in environment.items()]
            return [*buildah, "run", "--isolation", "chroot", *given, container, "--"]

        assert run(*inside({}), "id", "-u", stdout=subprocess.PIPE).strip() != "0"
        with closing(Launcher(folder)) as launcher:
            rehearse(services, postgres, launcher, inside)


def _make_base(buildah, root):
    """Debian with its own Python 3.11, under the name of the Dockerfile's base, so that no registry is needed."""
    (base,) = set(re.findall(r"^FROM (\S+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE))
    packages = "--include=python3,python3-venv,python-is-python3,ca-certificates"
    run("debootstrap", "--variant=minbase", packages, base.rpartition("-")[2], root, stdout=subprocess.DEVNULL)
    # pip in there must trust what this machine trusts, as behind a company's proxy.
    shutil.copy(ssl.get_default_verify_paths().cafile or _BUNDLE, root / _BUNDLE[1:])
    (root / "etc/pip.conf").write_text(f"[global]\ncert = {_BUNDLE}\n")
    empty = run(*buildah, "from", "scratch", stdout=subprocess.PIPE).strip()
    run(*buildah, "add", "--quiet", empty, root, "/")
    run(*buildah, "config", "--env", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", empty)
    run(*buildah, "commit", "--quiet", "--rm", empty, base)


def _has_docker_engine():
    return shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


def main():
    engines = {"docker": with_docker, "buildah": with_buildah}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=engines, help="default: docker if its engine answers")
    engine = parser.parse_args().engine or ("docker" if _has_docker_engine() else "buildah")
    try:
        engines[engine]()
    except pytest.skip.Exception as missing:  # how the tests' support says that a program is missing
        sys.exit(str(missing))
    print(f"The image was built with {engine}, and served an upload, a training job, a curve, a plan and the page.")


if __name__ == "__main__":
    main()
