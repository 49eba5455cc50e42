"""How long a real server takes over short requests while it works on long plans."""

import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np

from benchmarks.speed import Figure

_SOURCES = 1000
_SECONDS = 3
_LONG = "/seeds/frontier?k=100"
_SHORT_PLAN = "/seeds?k=2&candidates=s1,s2,s3"


@contextmanager
def _server() -> Iterator[httpx.Client]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("REACHCURVE_")}
    with tempfile.TemporaryDirectory() as folder:
        command = [Path(sys.executable).with_name("reachcurve"), "serve", "--port", "0", "--data-dir", folder]
        with (
            open(Path(folder) / "log", "w+") as log,
            subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
        ):
            try:
                while not (address := re.search(r"http://127\.0\.0\.1:\d+", said := Path(log.name).read_text())):
                    if server.poll() is not None:
                        raise RuntimeError(said)
                    time.sleep(0.1)
                with httpx.Client(base_url=address[0], timeout=300, trust_env=False) as client:
                    yield client
            finally:
                server.terminate()


def _train(client: httpx.Client) -> None:
    rng = np.random.default_rng(0)
    cascades = [
        {"sources": [f"s{index}"], "events": rng.uniform(0, 10, rng.poisson(mean)).tolist()}
        for index, mean in enumerate(rng.lognormal(3, 0.5, _SOURCES))
    ]
    client.post("/cascades", json=cascades).raise_for_status()
    settings = {"method": "tcoverage", "population": 2000, "bandwidth": 0.1}
    job = client.post("/train", json=settings).raise_for_status().json()
    while (job := client.get(f"/jobs/{job['id']}").json())["state"] in ("queued", "running"):
        time.sleep(0.2)
    if job["state"] != "succeeded":
        raise RuntimeError(job["error"])


def _milliseconds(client: httpx.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return 1000 * (time.perf_counter() - started)


def _waits(client: httpx.Client, planners: int, addresses: list[str]) -> dict[str, float]:
    """The 95th percentile for each address, while so many other clients ask for long plans without a pause."""
    stop = threading.Event()

    def plan() -> None:
        while not stop.is_set():
            _milliseconds(client, _LONG)

    with ThreadPoolExecutor(planners + 1) as pool:
        crowd = [pool.submit(plan) for _ in range(planners)]
        try:
            time.sleep(0.2)
            until, waits = time.monotonic() + _SECONDS, []
            while time.monotonic() < until:
                waits.append([_milliseconds(client, address) for address in addresses])
        finally:
            stop.set()
    for planner in crowd:
        planner.result()
    return dict(zip(addresses, np.percentile(waits, 95, axis=0).tolist(), strict=True))


def under_long_plans() -> Iterable[Figure]:
    names = {"/influence?sources=s1,s2&t=5": "a curve", "/datasets": "a database read", _SHORT_PLAN: "a short plan"}
    with _server() as client:
        _train(client)
        _milliseconds(client, _LONG)
        long, idle = _milliseconds(client, _LONG), _waits(client, 0, list(names))
        for planners in (1, 8):
            addresses = [address for address in names if planners == 1 or address != _SHORT_PLAN]  # it would queue
            for address, wait in _waits(client, planners, addresses).items():
                detail = f"{wait:.1f} / {long:.0f} ms; idle {idle[address]:.1f} ms"
                yield Figure(
                    f"p95 of {names[address]} / a long plan, {planners} asked", wait / long, detail, at_most=0.1
                )
