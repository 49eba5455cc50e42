"""The heaviest request that each route allows. To cover a new route, add a line to `requests`.

Uploads that are streamed may be 4 GiB long. They take the same memory at any length, so these are shorter.
"""

import gzip
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from openpyxl import Workbook
from pydantic_core import to_json

from benchmarks.speed import Options
from benchmarks.speed._large import CASCADES_A_SOURCE, WINDOW, large_cascades, source_id
from benchmarks.speed._service import finished
from reachcurve import limits
from reachcurve.api.protocol import MAX_HEAD_BYTES
from reachcurve.formats.kinds import FORMATS
from reachcurve.limits import MIB
from reachcurve.planning import limits as planning
from tests.support.api import Api, ok

JSON, NDJSON, CSV = "application/json", "application/x-ndjson", "text/csv"

# Their work is bounded by a small constant, or is done by the database.
LIGHT = {
    *("GET /retraining", "PUT /retraining", "DELETE /retraining"),
    *("GET /healthz", "GET /readyz", "GET /metrics", "GET /datasets", "GET /datasets/{name}", "DELETE /sources/{id}"),
    *("GET /jobs/{id}", "POST /jobs/{id}/cancel", "GET /models/{version}", "POST /models/{version}/promote"),
    *("DELETE /models/{version}", "GET /layouts", "DELETE /layouts"),
}

_CASCADES = 10_000
_NAMED_SOURCES, _NAMED_CASCADES, _NAMED_EVENTS = 32, 192, 192_000


@dataclass(frozen=True)
class Heavy:
    route: str  # as in /openapi.json
    what: str
    address: str = ""  # what follows the route's path or, if it starts with a slash, replaces it
    body: Callable[[], object] | None = None  # bytes, or a value to send as JSON
    kind: str = JSON
    status: int = 200


def prepare(api: Api, options: Options) -> str:
    """Train on many sources with amounts, and on few with many named responders. Returns the id of a backtest."""
    rng, each = np.random.default_rng(0), options.scaled(_NAMED_EVENTS) // _NAMED_CASCADES
    wide = [
        {"sources": c.sources, "events": c.events.tolist(), "amounts": {s: rng.uniform(50, 200) for s in c.sources}}
        for c in large_cascades(options.scaled(_CASCADES))
    ]
    named = [
        {
            "sources": [source_id(number % _NAMED_SOURCES)],
            "events": rng.uniform(0, WINDOW, each).round(3).tolist(),
            "reached": [f"p{p}" for p in number % _NAMED_SOURCES * 2 * each + rng.choice(3 * each, each, False)],
        }
        for number in range(_NAMED_CASCADES)
    ]
    for dataset, cascades in {"default": wide, "named": named}.items():
        api.upload([cascade | {"window": WINDOW} for cascade in cascades], dataset=dataset)
        finished(api, api.submit(dataset))
    api.upload([cascade | {"window": WINDOW} for cascade in wide])  # under new ids, to judge the version by
    days = np.datetime64("2025-01-01") + rng.integers(365, size=len(wide))
    dated = [
        {"sources": [source_id(number % 10)], "events": cascade["events"], "window": WINDOW, "start": str(day)}
        for number, (cascade, day) in enumerate(zip(wide, days, strict=True))
    ]
    api.upload(dated, dataset="dated")
    return finished(api, ok(api.post("/backtest?dataset=dated", json={"cuts": 1}), 202))["id"]


def requests(options: Options, backtest: str) -> Iterator[Heavy]:
    """In an order in which each finds what it needs."""
    n = options.scaled
    ids = [source_id(number) for number in range(n(_CASCADES) // CASCADES_A_SOURCE)]
    costs = {id: 1 + number % 7 for number, id in enumerate(ids)}
    strangers = [f"x{number}" for number in range(n(limits.MAX_SOURCES))]
    times = np.linspace(0, 2 * WINDOW, n(limits.MAX_TIMES)).round(3).tolist()
    most_sets, sets = n(limits.MAX_SETS), limits.MAX_VALUES // limits.MAX_TIMES
    most_events = [0.123456] * n(limits.MAX_EVENTS)
    largest = {"sources": strangers, "events": most_events}
    people = [f"person{number}" for number in range(n(limits.MAX_EVENTS))]
    whole, streamed, points = n(limits.MAX_JSON_UPLOAD_BYTES), n(16 * MIB), planning.MAX_FRONTIER_POINTS
    small = to_json({"sources": ["a"], "events": [0.25 * number for number in range(20)]})

    def filled(piece: bytes, size: int) -> bytes:
        return piece * (size // len(piece) - 1)

    def listed(values: list) -> str:
        return ",".join(map(str, values))[: MAX_HEAD_BYTES - 2000].rpartition(",")[0]

    def table(size: int) -> bytes:
        return b"cascade,source,time\n" + b"".join(b"c%06d,a,%07d\n" % (row % 50_000, row) for row in range(size // 18))

    def workbook() -> bytes:
        book, file = Workbook(write_only=True), io.BytesIO()
        sheet = book.create_sheet()
        for row in [("source", "cost"), *((id, 5) for id in strangers)]:
            sheet.append(row)
        book.save(file)
        return file.getvalue()

    def parquet() -> bytes:
        rows, file = np.arange(streamed // 18), io.BytesIO()
        pq.write_table(pa.table({"cascade": rows // 20, "source": rows // 20 % 7, "time": rows % 20}), file)
        return file.getvalue()

    named = f"?dataset=named&sources={','.join(ids[:_NAMED_SOURCES])}"
    wide_sets = {"sets": [(ids * 100)[:100]] * most_sets, "t": times[:sets]}
    long_ids = {"sets": [["x" * 250]] * sets, "t": times, "unknown": "typical"}
    own_plan = {"sources": strangers[: n(limits.MAX_SEEDS)], "unknown": "typical", "additions": planning.MAX_ADDITIONS}
    levels = [level / (limits.MAX_QUANTILES + 1) for level in range(1, limits.MAX_QUANTILES + 1)]
    running = {"sources": ids[:3], "window": 2, "events": [0.5, 1]}
    forecasts = {"cascades": [running] * most_sets, "t": times[-2:], "quantiles": levels, "target": 20}
    described = [{"id": id, "attributes": {"followers": 1200, "topic": "food"}} for id in strangers]

    yield Heavy("GET /influence", "named responders", f"{named}&t={listed(times[::20])}")
    yield Heavy("POST /influence", "most sources", body=lambda: wide_sets)
    yield Heavy("POST /influence", "most values, as CSV", "?format=csv", lambda: long_ids)
    yield Heavy("GET /seeds", "every source", f"?k={limits.MAX_SEEDS}")
    yield Heavy("POST /seeds", "a budget", body=lambda: {"costs": costs, "budget": len(ids)})
    yield Heavy("POST /seeds", "named responders", "?dataset=named", lambda: {"k": _NAMED_SOURCES // 2})
    yield Heavy("GET /overlap", "every source", f"?source={ids[0]}")
    yield Heavy("GET /report", "every source", f"?k={limits.MAX_SEEDS}")
    yield Heavy("POST /report", "a budget", body=lambda: {"costs": costs, "budget": len(ids)})
    yield Heavy("GET /seeds/frontier", "most points", f"?k={len(ids)}&points={points}")
    yield Heavy("POST /seeds/frontier", "a budget", body=lambda: {"costs": costs, "budget": len(ids), "points": points})
    yield Heavy("GET /seeds/evaluate", "named responders", named)
    yield Heavy("POST /seeds/evaluate", "most sources", body=lambda: own_plan)
    yield Heavy("POST /allocation", "smallest amounts", body=lambda: {"budget": 20 * len(ids), "smallest_spend": 50})
    yield Heavy("GET /contributions", "most cascades")
    yield Heavy("GET /allocation/responses", "most points", f"?sources={listed(ids[:101])}&points=100")
    yield Heavy("GET /forecast", "named responders", f"{named}&t={listed(times[::20])}&quantiles={listed(levels)}")
    yield Heavy("POST /forecast", "most values", body=lambda: forecasts)
    yield Heavy("GET /models/{version}/accuracy", "as many again", "/models/1/accuracy")
    yield Heavy("GET /backtest", "a year", "?dataset=dated")
    yield Heavy("GET /backtest/{id}", "as CSV", f"/backtest/{backtest}?format=csv")
    yield Heavy("POST /backtest", "most values", body=lambda: {"method": [0] * n(10**6)}, status=422)
    yield Heavy("GET /models/{version}/weights", "named responders", "/models/1/weights?dataset=named")
    yield Heavy("GET /models", "longest page", f"?limit={limits.MAX_PAGE}")
    yield Heavy("GET /jobs", "longest page", f"?limit={limits.MAX_PAGE}")
    yield Heavy("POST /train", "most values", body=lambda: {"method": [0] * n(10**6)}, status=422)
    yield Heavy("POST /costs", "most rows", body=lambda: "".join(f"{id},5\n" for id in strangers).encode(), kind=CSV)
    yield Heavy("POST /costs", "a workbook", body=workbook, kind=FORMATS["xlsx"].media_type)
    yield Heavy("POST /demo", "all of it", "?dataset=demo", status=201)
    yield Heavy(
        "POST /cascades", "JSON", "?dataset=many", lambda: b"[" + filled(small + b",", whole) + small + b"]", status=201
    )
    yield Heavy("POST /cascades", "JSON, no cascades", body=lambda: b"[" + filled(b"{},", whole) + b"{}]", status=422)
    yield Heavy(
        "POST /cascades",
        "NDJSON in gzip",
        "?dataset=many",
        lambda: gzip.compress(filled(small + b"\n", streamed)),
        NDJSON,
        201,
    )
    yield Heavy("POST /cascades", "Parquet", "?dataset=parquet", parquet, FORMATS["parquet"].media_type, 201)
    yield Heavy("POST /cascades", "a table", "?dataset=table", lambda: table(streamed), CSV, 201)
    yield Heavy(
        "POST /cascades",
        "largest cascades",
        "?dataset=large",
        lambda: filled(to_json(largest) + b"\n", whole),
        NDJSON,
        201,
    )
    yield Heavy(
        "PUT /cascades/{id}", "largest", "/cascades/c?dataset=large", lambda: largest | {"reached": people}, status=201
    )
    yield Heavy("PUT /cascades/{id}", "running", "/cascades/r", lambda: running | {"events": most_events}, status=201)
    yield Heavy("GET /cascades/{id}/forecast", "most events", f"/cascades/r/forecast?quantiles={listed(levels)}")
    yield Heavy("GET /cascades/{id}", "largest", "/cascades/c?dataset=large")
    yield Heavy("GET /cascades", "longest page", f"?dataset=large&limit={limits.MAX_PAGE}")
    yield Heavy("GET /cascades", "export", "?dataset=large&format=ndjson")
    yield Heavy("GET /cascades", "export as CSV", "?dataset=table&format=csv")
    yield Heavy(
        "POST /cascades/{id}/events",
        "most events",
        "/cascades/c000001/events?dataset=table",
        lambda: {"events": most_events[100:]},
    )
    yield Heavy("POST /sources", "most sources", "?dataset=large", lambda: {"sources": described}, status=201)
    yield Heavy("GET /sources", "by reach", f"?order=reach&limit={limits.MAX_PAGE}")
    yield Heavy("GET /sources", "export", "?dataset=large&format=csv")
    yield Heavy(
        "POST /erase", "most responders", "?dataset=large", lambda: {"responders": people[: limits.MAX_ERASED_IDS]}
    )
    yield Heavy("POST /erase", "from a version", "?dataset=named", lambda: {"responders": ["p1", "p2", "p3"]})
    yield Heavy("DELETE /cascades/{id}", "largest", "/cascades/c?dataset=large", status=204)
    yield Heavy("POST /prune", "largest cascades", "?dataset=large")
    yield Heavy("DELETE /datasets/{name}", "most cascades", "/datasets/many", status=204)
    yield Heavy("DELETE /datasets", "largest cascades", "?dataset=large", status=204)
