"""An NDJSON upload into PostgreSQL against a bare binary COPY of the same rows, and the server's memory meanwhile."""

import time
from collections.abc import Iterable
from statistics import median

import psycopg

from benchmarks.chaos.stacks import FullStack
from benchmarks.speed import Figure, Options, seconds
from benchmarks.speed._large import write_ndjson
from benchmarks.speed._service import full_stack, peak_mib, upload

_CASCADES, _REPEATS, _LARGER = 100_000, 3, 5


def measure(options: Options) -> Iterable[Figure]:
    count = options.scaled(_CASCADES)
    with (
        full_stack(workers=0) as stack,
        psycopg.connect(stack.launcher.environment["REACHCURVE_DATABASE_URL"], autocommit=True) as database,
    ):
        file = write_ndjson(stack.launcher.folder / "cascades.ndjson", count)
        uploads, copies = [], []
        for number in range(_REPEATS):
            uploads.append(seconds(lambda number=number: upload(stack.api, file, f"upload-{number}")))
            copies.append(_bare_copy(database, count))
        ours, bare = count / median(uploads), count / median(copies)
        yield Figure("upload / bare COPY, cascades a second", ours / bare, f"{ours:,.0f} / {bare:,.0f}", at_least=0.3)

        before = _peak(stack)
        upload(stack.api, write_ndjson(file, _LARGER * count), "larger")
        after = _peak(stack)
        name = f"server's peak memory, {_LARGER * count:,} / {count:,} cascades"
        yield Figure(name, after / before, f"{after:.0f} / {before:.0f} MiB", at_most=1.2)


def _peak(stack: FullStack) -> float:
    """Of the API and its side processes, in which uploads run."""
    return sum(map(peak_mib, (stack.server.popen.pid, *stack.server.children())))


def _bare_copy(database: psycopg.Connection, count: int) -> float:
    """Seconds to copy rows that an upload stored, from memory, into an empty table whose only index is on the id."""
    with database.cursor(binary=True) as cursor:
        rows = cursor.execute("SELECT * FROM cascades ORDER BY dataset_id, serial LIMIT %s", [count]).fetchall()
        types = [column.type_code for column in cursor.description]
        cursor.execute("CREATE TABLE bare (LIKE cascades, PRIMARY KEY (id))")
        started = time.perf_counter()
        with cursor.copy("COPY bare FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
        taken = time.perf_counter() - started
        cursor.execute("DROP TABLE bare")
    return taken
