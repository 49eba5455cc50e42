"""The full stack as real processes on loopback, and what the parts ask of it. Memory is read from Linux's /proc."""

import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.chaos.stacks import FullStack
from reachcurve.limits import MIB
from reachcurve.settings import Settings
from tests.support.api import NDJSON, Api, ok


@contextmanager
def full_stack(workers: int) -> Iterator[FullStack]:
    lease = Settings.model_fields["lease_seconds"].default
    with tempfile.TemporaryDirectory() as folder, closing(FullStack(Path(folder), lease, workers)) as stack:
        stack.start()
        yield stack


def upload(api: Api, path: Path, dataset: str = "default") -> dict:
    with path.open("rb") as file:
        body = iter(lambda: file.read(MIB), b"")
        return ok(api.post("/cascades", params={"dataset": dataset}, content=body, headers=NDJSON, timeout=None), 201)


def finished(api: Api, job: dict) -> dict:
    while (job := api.job(job))["state"] in ("queued", "running"):
        time.sleep(0.05)
    if job["state"] != "succeeded":
        raise RuntimeError(job["error"])
    return job


def peak_mib(pid: int) -> float:
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
