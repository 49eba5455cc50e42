"""Small curves beside the heaviest request of each route: how long they take, and how much the API grows.

The curves are due at a fixed rate, and each is timed from when it was due. So a stall counts against every curve that
it holds up. Memory is the peak resident size of the API and its side processes together, caches and all.
"""

import http.client
import itertools
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic_core import to_json

from benchmarks.speed import Figure, Options
from benchmarks.speed._heaviest import LIGHT, Heavy, prepare, requests
from benchmarks.speed._large import source_id
from benchmarks.speed._service import full_stack, peak_mib
from benchmarks.speed.serving import read_answer
from reachcurve.limits import MIB
from tests.support.api import ok
from tests.support.processes import Process

_CURVES_A_SECOND = 200
_IDLE_SECONDS = 5
_LEAST_CURVES = 200  # for a 99th percentile; after a shorter request the rest are taken idle
_MOST_SLOWDOWN, _MOST_GROWTH_MB = 20, 500


def measure(options: Options) -> Iterable[Figure]:
    with full_stack(workers=1) as stack:
        backtest = prepare(stack.api, options)
        stack.server.stop()  # so that the idle size is not that after an upload
        stack.start_api()
        api, port = stack.api, stack.api.client.base_url.port
        ok(api.get("/seeds?k=1"))  # which waits for the first side process
        addresses = [f"/influence?sources={','.join(map(source_id, range(i, i + 3)))}" for i in range(50)]
        curves = itertools.cycle([f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for path in addresses])

        until, at_rest = time.perf_counter() + _IDLE_SECONDS, _peak_mb(stack.server, anew=True)
        middle, idle = np.percentile(_waits(port, curves, lambda: time.perf_counter() > until), [50, 99]).tolist()
        yield Figure("p99 of a small curve, idle, ms", idle, f"median {middle:.2f} ms; {at_rest:,.0f} MB")

        growth, covered = {}, set(LIGHT)
        for heavy in requests(options, backtest):
            body = heavy.body() if heavy.body else None
            body = body if isinstance(body, bytes | None) else to_json(body)
            _peak_mb(stack.server, anew=True)
            with ThreadPoolExecutor(1) as pool:
                sent = pool.submit(_send, port, heavy, body)
                slow, slowest = np.percentile(_waits(port, curves, sent.done), [99, 100]).tolist()
            name = f"{heavy.route}, {heavy.what}"
            growth[name] = _peak_mb(stack.server) - at_rest
            covered.add(heavy.route)
            detail = f"slowest {slowest:.0f} ms; it took {sent.result():.1f} s; grew {growth[name]:,.0f} MB"
            yield Figure(f"p99 / idle: {name}", slow / idle, detail, at_most=_MOST_SLOWDOWN)

        worst = max(growth, key=growth.get)
        yield Figure("most growth of the API and its side processes, MB", growth[worst], worst, at_most=_MOST_GROWTH_MB)
        paths = ok(api.get("/openapi.json"))["paths"]
        left = sorted({f"{method.upper()} {path}" for path in paths for method in paths[path]} - covered)
        yield Figure("routes with no line in _heaviest.py", len(left), ", ".join(left), at_most=0)


def _waits(port: int, curves: Iterator[bytes], ended: Callable[[], bool]) -> list[float]:
    """In milliseconds."""
    waits, started = [], time.perf_counter()
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        while True:
            due = started + len(waits) / _CURVES_A_SECOND
            if (early := due - time.perf_counter()) > 0:
                if len(waits) >= _LEAST_CURVES and ended():
                    return waits
                time.sleep(early)
                due = time.perf_counter()  # a late wake-up is not the server's doing
            connection.sendall(next(curves))
            read_answer(connection)
            waits.append(1000 * (time.perf_counter() - due))


def _send(port: int, heavy: Heavy, body: bytes | None) -> float:
    """The seconds until its answer was read. This client spends next to no time with the GIL."""
    method, path = heavy.route.split()
    headers = {"Content-Type": heavy.kind} if body else {}
    if body and body.startswith(b"\x1f\x8b"):
        headers["Content-Encoding"] = "gzip"
    connection, started = http.client.HTTPConnection("127.0.0.1", port, timeout=900), time.perf_counter()
    try:
        connection.request(method, heavy.address if heavy.address[:1] == "/" else path + heavy.address, body, headers)
        answer = connection.getresponse()
        if answer.status != heavy.status:
            raise AssertionError(f"{heavy.route}, {heavy.what}: {answer.status} {answer.read(1000)}")
        while answer.read1(MIB):
            pass
    finally:
        connection.close()
    return time.perf_counter() - started


def _peak_mb(server: Process, *, anew: bool = False) -> float:
    pids = [server.popen.pid, *server.sides()]
    for pid in pids if anew else ():
        Path(f"/proc/{pid}/clear_refs").write_text("5")  # the peak starts again from the present size
    return sum(map(peak_mib, pids)) * MIB / 1e6
