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
    def __init__(self, options=""):
        self.options = options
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
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off -c timezone=Asia/Tokyo {self.options}"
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

    @contextmanager
    def database(self, template="template1"):
        """Dropped afterwards: hundreds that had reached the disk would take long to delete."""
        yield (url := self.new_database(template))
        self.execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", url.rpartition("/")[2])

    def _run(self, name, *arguments):
        command = [self.bin / name, "-D", self.folder, *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Daemon:
    """A program that stays in the foreground, and listens on `port`."""

    def __init__(self, command, port, folder, user=None):
        self.port, self._command, self._folder, self._user = port, command, folder, user
        self.start()

    def start(self):
        self.process = subprocess.Popen(self._command, cwd=self._folder, user=self._user, stdout=subprocess.DEVNULL)
        eventually(lambda: self.process.poll() is not None or listens(self.port))
        assert self.process.poll() is None, f"{self._command} did not start"

    def close(self):
        self.process.kill()
        self.process.wait()


class Redis(Daemon):
    """Keeps nothing on disk by default, so a restart loses every message."""

    def __init__(self, folder, options=("--save", ""), certificate=None):
        how = "it with `apt-get install redis-server` or `micromamba install -c conda-forge redis-server`"
        port = free_port()
        self.url = f"{'rediss' if certificate else 'redis'}://127.0.0.1:{port}/0"
        listening = ["--port", str(port)]
        if certificate:
            files = ["--tls-cert-file", certificate, "--tls-key-file", certificate]
            listening = ["--port", "0", "--tls-port", str(port), *files, "--tls-auth-clients", "no"]
        super().__init__([program("redis-server", how), *options, *listening, "--bind", "127.0.0.1"], port, folder)


class PgBouncer(Daemon):
    """In transaction mode. Its few server connections are handed round, so no client keeps one."""

    def __init__(self, postgres):
        found = program("pgbouncer", "it with `apt-get install pgbouncer`", ["/usr/sbin"])
        port, settings = free_port(), Path(postgres.folder, "pgbouncer.ini")
        settings.write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 3\nserver_round_robin = 1\n"
        )
        super().__init__([found, "--quiet", settings], port, postgres.folder, postgres.user)


class Nginx(Daemon):
    def __init__(self, folder, locations):
        found = program("nginx", "it with `apt-get install nginx-light`", ["/usr/sbin"])
        port, settings = free_port(), folder / "nginx.conf"
        spools = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        settings.write_text(
            f"daemon off; master_process off; pid {folder}/nginx.pid; events {{}}\n"
            f"http {{ access_log off; {spools} server {{ listen 127.0.0.1:{port}; {locations} }} }}"
        )
        super().__init__([found, "-e", "stderr", "-p", folder, "-c", settings], port, folder)


def certificate(path, name="IP:127.0.0.1"):
    """One file with a key and its self-signed certificate, which is thus its own authority."""
    command = [program("openssl", "it with `apt-get install openssl`"), "req", "-x509", "-nodes", "-subj", "/CN=test"]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-addext", f"subjectAltName={name}"]
    path.write_bytes(subprocess.run([*command, "-keyout", "-"], capture_output=True, check=True).stdout)
    return path


class Disk:
    """A small file system of its own, at `path`. Mounting one takes root, so elsewhere the test is skipped."""

    def __init__(self, mib, owner=None):
        self.path = Path(tempfile.mkdtemp(prefix="reachcurve-disk-"))
        command = ["mount", "-t", "tmpfs", "-o", f"size={mib}m,mode=700", "tmpfs", self.path]
        if subprocess.run(command, capture_output=True).returncode:
            self.path.rmdir()
            pytest.skip("a small disk cannot be mounted here: that takes root on Linux")
        if owner:
            shutil.chown(self.path, owner)

    @contextmanager
    def full(self):
        ballast = self.path / "ballast"
        with ballast.open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(self.path).free)
        try:
            yield
        finally:
            ballast.unlink()

    def close(self):
        subprocess.run(["umount", "--lazy", self.path], check=True)
        self.path.rmdir()
