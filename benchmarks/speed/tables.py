"""Tables: uploads of CSV over HTTP against the last release, and the memory that the largest files take."""

import io
import os
import random
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import date, datetime, timedelta
from pathlib import Path
from statistics import median

import openpyxl

from benchmarks.speed import Figure, Options
from benchmarks.speed._release import LAST_RELEASE, ROOT, checkout_release, run_in
from benchmarks.speed._service import cpu_seconds
from tests.support.api import ok
from tests.support.processes import Launcher

ROWS = 1_000_000
MOST_MEGABYTES = 700

_CSV = {"Content-Type": "text/csv"}
_REPEATS, _LARGER = 3, 10
_DAILY = {"count_column": "Orders", "value_column": "Revenue", "amount_column": "Spend", "start_column": "Date"}
# Reads as an upload does, keeping no cascade.
_READ = """
import json, resource, sys, time
from reachcurve.errors import TooLarge
from reachcurve.formats.kinds import File
from reachcurve.formats.files import read
from reachcurve.formats.reading import Reading
began = time.process_time()
try:
    count = sum(map(len, read(File(open(sys.argv[1], "rb"), sys.argv[1].rpartition(".")[2]), Reading())))
except TooLarge:
    count = None
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(json.dumps([time.process_time() - began, peak, count]))
"""


def measure(options: Options) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        yield from _uploads(Path(name), options)
        yield from _memory(Path(name), options.scaled(ROWS))


def _uploads(folder: Path, options: Options) -> Iterator[Figure]:
    """Each server stores on SQLite. What the release stored must then be duplicates of ours."""
    release = checkout_release(folder, LAST_RELEASE)
    with closing(_Server(folder / "ours", ROOT)) as ours, closing(_Server(folder / "theirs", release)) as theirs:
        for shape, lines, rows, layout in (
            ("dated responses", _dated, options.scaled(300_000), {}),
            ("daily rows", _daily, options.scaled(150_000), _DAILY),
        ):
            body = "".join(lines(rows)).encode()
            for server in (ours, theirs):
                server.upload("".join(lines(600)).encode(), f"{shape}, to warm up", layout)
            runs = [[server.upload(body, f"{shape} {n}", layout) for server in (ours, theirs)] for n in range(_REPEATS)]
            where = {"dataset": f"{shape} 0", "format": "ndjson"}
            export = theirs.api.get("/cascades", params=where).content
            if ok(ours.api.post("/cascades", params=where, content=export, headers=_CSV), 201)["accepted"]:
                raise RuntimeError(f"the release reads the table of {shape} differently")
            for at, clock in enumerate(("time", "CPU time")):
                new, old = (median(run[server][at] for run in runs) for server in (0, 1))
                detail = f"{rows:,} rows: {old:.1f} / {new:.2f} s"
                yield Figure(f"CSV of {shape}, the release's {clock} / ours", old / new, detail, at_least=4)


class _Server:
    def __init__(self, folder: Path, checkout: Path) -> None:
        folder.mkdir()
        self._launcher = Launcher(folder)
        paths = (str(checkout / part) for part in ("app", "migrations", "worker"))
        self._launcher.environment = {"PYTHONPATH": os.pathsep.join(paths)}
        self._process, self.api = self._launcher.serve()

    def upload(self, body: bytes, dataset: str, layout: dict[str, str]) -> tuple[float, float]:
        """Seconds by the clock, and of the CPU of the server and its children."""
        before, began = self._cpu(), time.perf_counter()
        ok(
            self.api.post("/cascades", params={"dataset": dataset, **layout}, content=body, headers=_CSV, timeout=None),
            201,
        )
        return time.perf_counter() - began, self._cpu() - before

    def close(self) -> None:
        self._launcher.close(show_output=False)

    def _cpu(self) -> float:
        return sum(map(cpu_seconds, (self._process.popen.pid, *self._process.children())))


def _memory(folder: Path, rows: int) -> Iterator[Figure]:
    path, peaks = folder / "table.csv", []
    for count in (rows, _LARGER * rows):
        with path.open("w") as file:
            file.writelines(_dated(count))
        peaks.append(run_in(ROOT, _READ, path)[1])
    name = f"CSV in no order, peak memory, {_LARGER * rows:,} / {rows:,} rows"
    yield Figure(name, peaks[1] / peaks[0], f"{peaks[1]:.0f} / {peaks[0]:.0f} MB", at_most=1.5)
    for shape, body in _sheets(rows):
        taken, peak, count = run_in(ROOT, _READ, _workbook(folder, body))
        detail = f"{'refused' if count is None else 'read'} in {taken:.1f} s"
        yield Figure(f"Workbook of {shape}, peak MB", peak, detail, at_most=MOST_MEGABYTES)


def _daily(rows: int) -> Iterator[str]:
    """Campaigns of 20 days on three channels."""
    rng = random.Random(0)
    yield "Date,Campaign,Channel,Spend,Orders,Revenue\n"
    for campaign in range(rows // 60):
        for channel in rng.sample(range(40), 3):
            for day in range(20):
                numbers = f"{rng.uniform(1, 900):.2f},{rng.randrange(30)},{rng.uniform(1, 900):.2f}"
                yield f"{date(2024, 1, 1) + timedelta(campaign % 400 + day)},c{campaign},s{channel},{numbers}\n"


def _dated(rows: int) -> Iterator[str]:
    rng = random.Random(0)
    yield "campaign,channel,sent_at,created_at,responder,note\n"
    for _ in range(rows):
        campaign = rng.randrange(1 + rows // 200)
        start = datetime(2025, 1, 1) + timedelta(hours=campaign)
        when = start + timedelta(seconds=rng.randrange(500_000))
        yield f"c{campaign},s{campaign % 97},{start},{when},p{rng.randrange(10**6)},none\n"


def _sheets(rows: int) -> Iterator[tuple[str, Iterable[str]]]:
    def row(*cells: object) -> str:
        typed = (
            f'<c t="str"><v>{cell}</v></c>' if isinstance(cell, str) else f"<c><v>{cell}</v></c>" for cell in cells
        )
        return f"<row>{''.join(typed)}</row>"

    def one_cascade() -> Iterator[str]:
        yield "<sheetData>" + row("cascade", "source", "time", "window", "reached")
        yield from (row("spring", "mail", n / 7, rows, f"person {n}") for n in range(rows - 1))
        yield "</sheetData>"

    small = "<sheetData>" + row("cascade", "source", "time") + row("x", "a", 1) + "</sheetData>"
    yield "the most cells, in one cascade", one_cascade()
    yield "25 other elements for each row", [*["<a/>" * 25_000] * (rows // 1000), small]
    yield "merged ranges", [small, *(f'<mergeCell ref="E{n}:E{n + 1}"/>' for n in range(1, rows // 2, 2))]


def _workbook(folder: Path, body: Iterable[str]) -> Path:
    openpyxl.Workbook().save(empty := io.BytesIO())
    with (
        zipfile.ZipFile(empty) as old,
        zipfile.ZipFile(folder / "book.xlsx", "w", zipfile.ZIP_DEFLATED, True, 1) as new,
    ):
        for name in old.namelist():
            with io.TextIOWrapper(new.open(name, "w"), "utf-8") as part:
                if name.endswith("sheet1.xml"):
                    part.write("<worksheet>")
                    part.writelines(body)
                    part.write("</worksheet>")
                else:
                    part.write(old.read(name).decode())
    return folder / "book.xlsx"
