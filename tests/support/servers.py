"""Throw-away PostgreSQL and Redis servers on loopback."""

import glob
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from psycopg import sql


def program(name, package, also_in=()):
    """A program's path. Without it a test is skipped, except in CI."""
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *also_in]))
    if found is None:
        message = f"{name} is missing: install {package}"
        pytest.fail(message) if os.environ.get("CI") else pytest.skip(message)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=90):
    """Wait for a true value. The deadline only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def children(parent, command=""):
    """Those whose command line ends with `command`."""
    table = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True, check=True).stdout
    rows = [line.split() for line in table.splitlines() if line.endswith(command)]
    return [int(pid) for pid, its_parent, *_ in rows if int(its_parent) == parent]


@contextmanager
def frozen(pid):
    """A process and its children stand still, with their connections open."""

    def send(how, pids):
        for each in pids:
            with suppress(ProcessLookupError):
                os.kill(each, how)

    send(signal.SIGSTOP, [pid])
    family = children(pid)
    try:
        send(signal.SIGSTOP, family)
        yield
    finally:
        send(signal.SIGCONT, [*family, pid])


class Postgres:
    def __init__(self):
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin"), reverse=True)
        how = "it with `apt-get install postgresql` or `micromamba install -c conda-forge postgresql`"
        self.bin = Path(program("initdb", how, debian)).resolve().parent
        self.port = free_port()
        self.folder = tempfile.mkdtemp(prefix="reachcurve-postgres-")
        self.user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync")
        self.start()

    @property
    def pid(self):
        return int(Path(self.folder, "postmaster.pid").read_text().split()[0])

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off -c timezone=Asia/Tokyo"
        self._run("pg_ctl", "start", "--wait", "--log", f"{self.folder}/log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def close(self):
        if Path(self.folder, "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, *names):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql.SQL(statement).format(*map(sql.Identifier, names)))

    def new_database(self, template="template1"):
        name = f"test_{uuid.uuid4().hex}"
        self.execute("CREATE DATABASE {} TEMPLATE {}", name, template)
        return self.url(name)

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


class Redis:
    """Keeps nothing on disk by default, so a restart loses every message."""

    def __init__(self, folder, options=("--save", "")):
        how = "it with `apt-get install redis-server` or `micromamba install -c conda-forge redis-server`"
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self._command = [program("redis-server", how), *options, "--port", str(self.port), "--bind", "127.0.0.1"]
        self._folder = folder
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=subprocess.DEVNULL)
        eventually(self._listens)

    def close(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
