"""GET /influence for three sources, with its log and metrics, against an app of one FastAPI route.

Rates are requests for each second of the server's processor time, so the client and other programs do not count.
"""

import itertools
import re
import socket
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.speed import Figure, Options
from benchmarks.speed._large import CASCADES_A_SOURCE, source_id, write_ndjson
from benchmarks.speed._service import cpu_seconds, finished, full_stack, upload
from tests.support.api import Api
from tests.support.processes import Process

_CASCADES = 10_000
_CONNECTIONS, _TURNS, _SECONDS = 8, 15, 1.0
_JOBS = 20  # enough to outlast the measurement


def measure(options: Options) -> Iterable[Figure]:
    count = options.scaled(_CASCADES)
    sets = np.random.default_rng(0).integers(count // CASCADES_A_SOURCE, size=(1000, 3)).tolist()
    whole = [f"/influence?sources={','.join(map(source_id, sources))}" for sources in sets]
    few = [f"{address}&t=6,24,48" for address in whole]
    with full_stack(workers=1) as stack:
        api, launcher = stack.api, stack.launcher
        upload(api, write_ndjson(launcher.folder / "cascades.ndjson", count))
        finished(api, api.submit())
        (answer := launcher.folder / "answer.json").write_text(api.get(few[0]).raise_for_status().text)
        bare = launcher.start(sys.executable, str(Path(__file__).with_name("_bare.py")), str(answer))
        servers = {stack.server.popen.pid: api.client.base_url.port, bare.popen.pid: _port_of(bare)}
        turns = [[_rate(pid, port, few) for pid, port in servers.items()] for _ in range(_TURNS)]
        detail = " / ".join(f"{median(rates):,.0f}" for rates in zip(*turns, strict=True))
        ratio = median(ours / theirs for ours, theirs in turns)
        yield Figure("/influence at 3 times / a bare route, requests a second", ratio, detail, at_least=0.5)

        yield _p99("idle", api, whole)
        jobs = [api.submit(promote=False) for _ in range(_JOBS)]
        api.wait(jobs[0], until=lambda job: job["state"] != "queued")
        training = _p99("during training", api, whole)
        if api.job(jobs[-1])["finished_at"]:
            raise AssertionError("training ended before the measurement did")
        yield training


def _port_of(bare: Process) -> int:
    return int(bare.wait_for(r"port (\d+)\.")[1])


def _rate(pid: int, port: int, addresses: Sequence[str]) -> float:
    before = cpu_seconds(pid)
    return len(_waits(port, addresses, _CONNECTIONS, _SECONDS)) / (cpu_seconds(pid) - before)


def _p99(when: str, api: Api, addresses: Sequence[str]) -> Figure:
    middle, slow = 1000 * np.percentile(_waits(api.client.base_url.port, addresses, 1, 3 * _SECONDS), [50, 99])
    return Figure(f"p99 of a whole curve, {when}, ms", slow, f"median {middle:.2f} ms; one connection")


def _waits(port: int, addresses: Sequence[str], connections: int, seconds: float) -> list[float]:
    """Each answer's time, with one request always out on each connection. An HTTP library would be the bottleneck."""
    requests = itertools.cycle([f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in addresses])
    server, waits, sent = ("127.0.0.1", port), [], {}
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_connection(server, timeout=60)) for _ in range(connections)]
        until = time.perf_counter() + seconds
        for connection in itertools.cycle(sockets):
            if connection in sent:
                read_answer(connection)
                waits.append(time.perf_counter() - sent[connection])
            if (now := time.perf_counter()) > until:
                break
            sent[connection] = now
            connection.sendall(next(requests))
    return waits


def read_answer(connection: socket.socket) -> None:
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    if not head.startswith(b"HTTP/1.1 200"):
        raise AssertionError(head + body)
    if missing := int(re.search(rb"content-length: (\d+)", head)[1]) - len(body):
        while missing and (chunk := connection.recv(missing)):
            missing -= len(chunk)
