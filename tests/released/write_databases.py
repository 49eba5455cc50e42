"""Fill both databases through a release's API, and keep their dumps and its answers for tests/system/test_upgrade.py.

Run it from this repository's root with the Python of an environment that has the release installed:

    RELEASE/.venv/bin/python -m tests.released.write_databases 0004

The argument is the release's schema. Never write the files of an earlier schema again.
"""

import base64
import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from fastapi.testclient import TestClient

from reachcurve.api.app import create_app
from reachcurve.service.runner import run_job
from reachcurve.settings import Settings
from reachcurve.storage.database import SQLITE_FILE, Database
from reachcurve.storage.schema import migrate
from tests.support.servers import Postgres

METHODS = [{"method": "auto"}, {"method": "segments"}, {"method": "tcoverage", "n_features": 32, "population": 100}]


def cascades():
    rng, made = np.random.default_rng(0), []
    for number in range(24):
        sources = rng.choice(["mail", "東京", "NA"], rng.integers(1, 3), replace=False).tolist()
        people = rng.choice(["NA", "007", *(f"p{n}" for n in range(30))], rng.integers(6 * len(sources)), replace=False)
        events = rng.uniform(0, 7, len(people)).round(2).tolist()
        made.append({"id": f"c{number}", "sources": sources, "events": events, "window": 7})
        made[-1] |= {"reached": people.tolist()} if number % 4 else {"start": f"2025-03-{number + 1:02}T09:00+01:00"}
    return made


def daily_table():
    """A file of daily counts, revenue and spend, with controls."""
    rng, rows = np.random.default_rng(1), ["Campaign,Date,radio spend,search spend,Orders,Revenue"]
    for number in range(24):
        spend = rng.integers(100, 900, 2) * [number % 2, number % 4 > 1]
        for day in range(4):
            orders = rng.poisson(5 + 2 * np.sqrt(spend).sum() / 2**day)
            when = date(2025, 1, 6) + timedelta(7 * number + day)
            rows.append(",".join(map(str, [f"f{number}", when, *spend * (day == 0), orders, orders * 30.5])))
    return "\n".join(rows)


def fill_with_spend(client, run):
    """A layout, attributes, an append, a backtest and an erasure. Returns the requests that show them."""
    table = {"method": "POST", "url": "/cascades?dataset=spend", "content": daily_table()}
    table["headers"] = {"Content-Type": "text/csv"}
    layout = {"count_column": "Orders", "value_column": "Revenue", "amount_columns": ["radio spend", "search spend"]}
    layout |= {"time_column": "Date", "start_column": "Date", "cascade_column": "Campaign"}
    client.request(**table, params={"dataset": "spend", "layout": json.dumps(layout)}).raise_for_status()
    running = {"id": "running", "sources": ["radio"], "start": "2025-07-01", "events": [1], "counts": [40], "window": 1}
    for path, body in [
        ("sources", [{"id": "podcast", "attributes": {"followers": 1200, "topic": "food"}}]),
        ("train", {"measure": "value"}),
        ("backtest", {"cuts": 1}),
        ("cascades", [running, running | {"id": "erased"}]),
        ("cascades/running/events", {"events": [2], "counts": [21.5], "window": 2}),
        ("erase", {"cascades": ["erased"]}),
    ]:
        if client.post(f"/{path}?dataset=spend", json=body).raise_for_status().status_code == 202:
            run()
    paths = ["layouts?", "sources?", "models?", "backtest?", "jobs?kind=backtest&", "cascades?", "cascades?model=1&"]
    paths += [f"cascades?format={format}&" for format in ("csv", "ndjson", "parquet")]
    paths += ["influence?sources=radio,search&amount=radio:300&t=1,4&"]
    again = table | {"url": f"{table['url']}&dry_run=true"}  # by the remembered layout
    return [again, *({"method": "GET", "url": f"/{path}dataset=spend"} for path in paths)]


def recorded(client, asked):
    answer = client.request(**asked).raise_for_status()
    is_binary = "format=parquet" in asked["url"]
    return {"request": asked, "answer": base64.b64encode(answer.content).decode() if is_binary else answer.text}


def fill(settings):
    """Returns the requests that must get the same answers later, each with its answer."""
    woken = []
    queue = SimpleNamespace(wake=woken.append, close=woken.clear)
    with closing(Database(settings)) as database:
        migrate(database)
        with TestClient(create_app(settings, lambda *_: queue)) as client:
            first = {"method": "POST", "url": "/cascades?time_unit=days", "json": cascades()}
            first["headers"] = {"Idempotency-Key": "first"}
            client.request(**first).raise_for_status()
            for method in METHODS:
                client.post("/train", json=method).raise_for_status()
                run_job(database, settings, woken.pop())
            of_spend = fill_with_spend(client, lambda: run_job(database, settings, woken.pop()))
            client.post("/models/1/promote").raise_for_status()
            client.put("/cascades/c1", json={"sources": ["mail"], "events": [1], "reached": ["p1"]}).raise_for_status()
            client.delete("/cascades/c2").raise_for_status()
            client.post("/train", json=METHODS[-1]).raise_for_status()  # stays queued

            urls = [
                "/datasets",
                "/jobs",
                "/models",
                "/sources",
                "/cascades",
                "/cascades?model=2",
                "/influence?sources=NA",
            ]
            urls += [f"/cascades?format={format}" for format in ("csv", "ndjson")]
            for version in range(1, len(METHODS) + 1):
                urls += [f"/influence?sources=mail,東京&t=0.5,7,9&model={version}", f"/seeds?k=2&model={version}"]
            requests = [first, *({"method": "GET", "url": url} for url in urls)]
            return [recorded(client, asked) for asked in requests + of_spend]


def save(name, answers, dump):
    content = json.dumps({"dump": dump, "answers": answers}).encode()
    Path(__file__).with_name(f"schema{sys.argv[1]}-{name}.json.gz").write_bytes(gzip.compress(content, mtime=0))


def main():
    with tempfile.TemporaryDirectory() as folder:
        answers = fill(Settings(data_dir=folder, database_url=None))
        with closing(sqlite3.connect(Path(folder) / SQLITE_FILE)) as connection:
            save("sqlite", answers, "\n".join(connection.iterdump()))
    with closing(Postgres()) as postgres:
        answers = fill(Settings(database_url=(url := postgres.new_database())))
        command = ["pg_dump", "--inserts", "--no-owner", url.replace("+psycopg", "")]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
        save("postgresql", answers, "\n".join(line for line in lines if not line.startswith(("\\", "--"))))


if __name__ == "__main__":
    main()
