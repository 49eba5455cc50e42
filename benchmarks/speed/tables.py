"""Reading tables: a million rows of CSV against the first release, and the memory that the largest workbooks take."""

import io
import random
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import openpyxl

from benchmarks.speed import Figure, Options
from benchmarks.speed._release import ROOT, checkout_release, run_in

ROWS = 1_000_000
MOST_MEGABYTES = 500

# Reads as an upload does, keeping no cascade. It uses only names that the first release has too.
_READ = """
import json, resource, sys, time
from reachcurve.errors import TooLarge
from reachcurve.formats.readers import read
from reachcurve.formats.reading import Reading
from reachcurve.schemas.files import ReadOptions
reading = Reading(ReadOptions(format=sys.argv[1].rpartition(".")[2], time_unit="hours"))
began = time.process_time()
try:
    digests = sum(int.from_bytes(r.digest) for r in reading.records(read(open(sys.argv[1], "rb"), reading)))
except TooLarge:
    digests = None
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
print(json.dumps([time.process_time() - began, peak, digests]))
"""


def measure(options: Options) -> Iterator[Figure]:
    rows = options.scaled(ROWS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        release, path = checkout_release(folder), folder / "table.csv"
        for shape, lines in (("offsets", _offsets), ("dates and responders", _dated)):
            with path.open("w") as file:
                file.writelines(lines(rows))
            (ours, _, digests), (theirs, _, expected) = _read(ROOT, path), _read(release, path)
            if digests != expected:
                raise RuntimeError(f"the release reads the table of {shape} differently")
            detail = f"{rows:,} rows: {ours:.1f} s of CPU against {theirs:.1f} s"
            yield Figure(f"CSV of {shape}, time over the release's", ours / theirs, detail, at_most=1)
        for shape, body in _sheets(rows):
            taken, peak, digests = _read(ROOT, _workbook(folder, body))
            detail = f"{'refused' if digests is None else 'read'} in {taken:.1f} s"
            yield Figure(f"Workbook of {shape}, peak MB", peak, detail, at_most=MOST_MEGABYTES)


def _read(checkout: Path, path: Path) -> tuple[float, float, int | None]:
    return tuple(run_in(checkout, _READ, path))


def _offsets(rows: int) -> Iterator[str]:
    rng = random.Random(0)
    yield "campaign,channel,delay,window\n"
    for row in range(rows):
        yield f"c{row // 10},s{row // 10 % 97}|s{row // 10 % 13},{rng.uniform(0, 48):.4f},48\n"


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
