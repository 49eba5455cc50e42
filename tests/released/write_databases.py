"""Fill both databases through a release's API, and keep their dumps and its answers for tests/system/test_upgrade.py.

Run it from this repository's root with the Python of an environment that has the release installed:

    RELEASE/.venv/bin/python -m tests.released.write_databases 0001

The argument is the release's schema. Never write the files of an earlier schema again.
"""

import gzip
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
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
            return [{"request": asked, "answer": client.request(**asked).raise_for_status().text} for asked in requests]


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
