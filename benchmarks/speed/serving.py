"""GET /influence for three sources against GET /healthz, on one API process with its default logging."""

import itertools
import re
import socket
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from statistics import median

import numpy as np

from benchmarks.speed import Figure, Options
from benchmarks.speed._large import CASCADES_A_SOURCE, source_id, write_ndjson
from benchmarks.speed._service import finished, full_stack, upload
from tests.support.api import Api, ok

_CASCADES = 10_000
_CONNECTIONS, _TURNS, _SECONDS = 8, 5, 1.0
_JOBS = 20  # enough to outlast the measurement


def measure(options: Options) -> Iterable[Figure]:
    count = options.scaled(_CASCADES)
    sets = np.random.default_rng(0).integers(count // CASCADES_A_SOURCE, size=(1000, 3)).tolist()
    whole = [f"/influence?sources={','.join(map(source_id, sources))}" for sources in sets]
    asked = {"/healthz": ["/healthz"], "one time": [f"{address}&t=24" for address in whole], "whole curve": whole}
    with full_stack(workers=1) as stack:
        api = stack.api
        upload(api, write_ndjson(stack.launcher.folder / "cascades.ndjson", count))
        finished(api, api.submit())
        ok(api.get(whole[0]))
        turns = [[len(_waits(api, each, _CONNECTIONS, _SECONDS)) for each in asked.values()] for _ in range(_TURNS)]
        rates = {name: median(counts) / _SECONDS for name, counts in zip(asked, zip(*turns, strict=True), strict=True)}
        bare = rates.pop("/healthz")
        for name, rate in rates.items():
            detail = f"{rate:,.0f} / {bare:,.0f}"
            yield Figure(f"/influence, {name} / /healthz, requests a second", rate / bare, detail, at_least=0.4)

        yield _p99("idle", api, whole)
        jobs = [api.submit(promote=False) for _ in range(_JOBS)]
        api.wait(jobs[0], until=lambda job: job["state"] != "queued")
        training = _p99("during training", api, whole)
        if api.job(jobs[-1])["finished_at"]:
            raise AssertionError("training ended before the measurement did")
        yield training


def _p99(when: str, api: Api, addresses: Sequence[str]) -> Figure:
    middle, slow = 1000 * np.percentile(_waits(api, addresses, 1, 3 * _SECONDS), [50, 99])
    return Figure(f"p99 of a whole curve, {when}, ms", slow, f"median {middle:.2f} ms; one connection")


def _waits(api: Api, addresses: Sequence[str], connections: int, seconds: float) -> list[float]:
    """Each answer's time, with one request always out on each connection. An HTTP library would be the bottleneck."""
    requests = itertools.cycle([f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in addresses])
    server, waits, sent = ("127.0.0.1", api.client.base_url.port), [], {}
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
