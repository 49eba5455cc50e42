"""The product as real processes."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.support.api import Api
from tests.support.servers import children, eventually

BIN = Path(sys.executable).parent


class Process:
    def __init__(self, command, environment, folder, log):
        self._log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command, env=environment, cwd=folder, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
            )

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, pattern):
        def found():
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.output)
            assert match or not ended, self.output
            return match

        return eventually(found)

    def logged(self, message):
        """The log lines with this message."""
        lines = [json.loads(line) for line in self.output.splitlines() if line[:1] + line[-1:] == "{}"]
        return [line for line in lines if line["message"] == message]

    def children(self):
        return children(self.popen.pid)

    def runners(self):
        return children(self.popen.pid, "local_runner")

    def sides(self):
        return children(self.popen.pid, "api.side")

    def stop(self, how=signal.SIGTERM):
        self.popen.send_signal(how)
        return self.popen.wait(60)

    def kill(self):
        """The process and its group. A local runner and side processes are outside it, and leave by themselves."""
        if self.popen.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, signal.SIGKILL)
        self.popen.wait()


class Launcher:
    """Starts commands in a scratch folder, with only the REACHCURVE_* settings in `environment`."""

    def __init__(self, folder):
        self.folder = folder
        self.bin = BIN
        self.environment = {"REACHCURVE_LEASE_SECONDS": "3"}
        self._processes, self._clients = [], []

    def start(self, *command):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("REACHCURVE_")}
        environment = {**inherited, "PATH": f"{self.bin}{os.pathsep}{os.environ['PATH']}", **self.environment}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start may compile SciPy and the rest again
        log = self.folder / f"process-{len(self._processes)}.log"
        self._processes.append(Process(command, environment, self.folder, log))
        return self._processes[-1]

    def run(self, *command):
        process = self.start(*command)
        return process.popen.wait(120), process.output

    def connect(self, process):
        api = Api.at(process.wait_for(r"http://127\.0\.0\.1:\d+")[0])
        self._clients.append(api.client)
        assert api.get("/healthz").status_code == 200
        return api

    def serve(self, side_processes=None):
        """Without side processes it starts sooner."""
        if side_processes is not None:
            self.environment["REACHCURVE_SIDE_PROCESSES"] = str(side_processes)
        process = self.start("reachcurve", "serve", "--port", "0")
        return process, self.connect(process)

    def worker(self):
        process = self.start("reachcurve", "worker")
        process.wait_for("worker ready")
        return process

    def close(self, *, show_output=True):
        for client in self._clients:
            client.close()
        for process in self._processes:
            process.kill()
            if show_output:  # pytest shows it when the test failed
                print(process.popen.args, process.output[-20_000:])


def begin_upload(api, length, first_part, dataset="default"):
    """A connection on which an NDJSON upload of `length` bytes is under way."""
    connection = socket.create_connection(("127.0.0.1", api.client.base_url.port), timeout=60)
    headers = f"Host: localhost\r\nContent-Type: application/x-ndjson\r\nContent-Length: {length}"
    connection.sendall(f"POST /cascades?dataset={dataset} HTTP/1.1\r\n{headers}\r\n\r\n{first_part}".encode())
    return connection
