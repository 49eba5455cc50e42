"""Counts are never expanded: 10,000 daily rows that hold a billion responses, against the same rows with ten each."""

import tempfile
import time
import tracemalloc
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.speed import Figure, Options
from reachcurve.formats.reading import Given, Reading, validated
from reachcurve.schemas.training import TrainSettings
from reachcurve.service import export, ingest, jobs
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate

_ROWS, _DAYS, _SOURCES = 10_000, 20, 20
_FEW, _MANY = 10, 100_000  # responses in a row, on average


def measure(options: Options) -> Iterable[Figure]:
    n_cascades = options.scaled(_ROWS) // _DAYS
    _seconds(_DAYS, _FEW)  # imports and caches
    few, many = (_seconds(n_cascades, mean) for mean in (_FEW, _MANY))
    name = "upload, training and export, large / small counts"
    yield Figure(f"{name}: time", many / few, f"{many:.2f} / {few:.2f} s", at_most=1.5)
    few, many = (_peak_bytes(n_cascades, mean) / 1e6 for mean in (_FEW, _MANY))
    yield Figure(f"{name}: memory", many / few, f"{many:.1f} / {few:.1f} MB", at_most=1.5)


def _cascades(count: int, mean: int) -> Iterator[Given]:
    """The same sets and the same shares of the responses, whatever the mean."""
    rng = np.random.default_rng(0)
    reach, days = rng.lognormal(0, 0.7, _SOURCES), np.arange(1, _DAYS + 1)
    sets = [rng.choice(_SOURCES, rng.integers(1, 4), replace=False) for _ in range(count)]
    rates = np.outer([reach[members].sum() for members in sets], np.exp(-days / 5)) * rng.gamma(10, 1, (count, _DAYS))
    for number, (members, counts) in enumerate(zip(sets, (mean * rates / rates.mean()).round(), strict=True)):
        fields = {"sources": members.tolist(), "events": days.tolist(), "counts": counts.tolist(), "window": _DAYS}
        yield validated(f"cascade {number}", fields)


def _seconds(n_cascades: int, mean: int) -> float:
    """CPU time, all in this process, on SQLite."""
    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder), database_url=None)
        with closing(Database(settings)) as database:
            migrate(database)
            started = time.process_time()
            ingest.ingest(database, ingest.Upload("counts"), Reading().records(_cascades(n_cascades, mean)))
            job = jobs.submit(database, settings, "counts", TrainSettings())
            run_job(database, settings, job.id)
            sum(map(len, export.export_cascades(database, "counts", None, "csv")))
            taken = time.process_time() - started
            if (done := jobs.get_job(database, job.id, None)).state != "succeeded":
                raise RuntimeError(done.error)
    return taken


def _peak_bytes(n_cascades: int, mean: int) -> int:
    """Of what Python and NumPy allocate, which leaves out the interpreter's own size."""
    tracemalloc.start()
    try:
        _seconds(n_cascades, mean)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
