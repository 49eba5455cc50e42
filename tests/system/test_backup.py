"""The runbook's own backup and restore commands, run while uploads go on."""

import gzip
import json
import os
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reachcurve.errors import ReachcurveError
from reachcurve.settings import Settings
from reachcurve.storage.backup import back_up
from reachcurve.storage.database import SQLITE_FILE, Database
from reachcurve.storage.schema import migrate
from tests.api.conftest import api, open_api, trained  # noqa: F401
from tests.support.api import TINY_JOB, ok
from tests.support.servers import Postgres

OPERATIONS = (Path(__file__).parents[2] / "docs/operations.md").read_text()


def documented(start):
    return re.search(rf"^{start}.*", OPERATIONS, re.MULTILINE)[0]


def test_a_restored_backup_answers_as_before_and_finishes_its_jobs(trained, settings, launcher, request):  # noqa: F811
    def shell(command, **variables):
        launcher.environment |= variables
        code, output = launcher.run("sh", "-c", command)
        assert code == 0, output

    first = ok(trained.post("/cascades", json={"sources": ["c"], "events": []}, headers={"Idempotency-Key": "k"}), 201)
    job, done = trained.submit(**TINY_JOB, promote=False), threading.Event()
    paths = ("/cascades", "/influence?sources=a,b", "/models/1", "/models/1/weights", "/datasets/default")
    before = [trained.get(path).content for path in paths]

    def upload():
        return trained.upload([{"sources": ["busy"], "events": [1]}] * 7, dataset="busy")

    def keep_uploading():
        while not done.wait(0.01):
            upload()

    upload()
    with ThreadPoolExecutor(1) as pool:
        uploads = pool.submit(keep_uploading)
        try:
            if settings.database_url:
                postgres = request.getfixturevalue("postgres")
                source, target = settings.database_url.replace("+psycopg", ""), postgres.new_database()
                shell(documented("pg_dump"), URL=source, PATH=f"{postgres.bin}:{launcher.bin}:{os.environ['PATH']}")
                shell(documented("pg_restore"), NEW_URL=target, REACHCURVE_DATABASE_URL=target)
            else:
                shell(documented("reachcurve backup"), DATA=str(settings.data_dir))
                shell(documented("cp -R"), REACHCURVE_DATA_DIR="restored")
        finally:
            done.set()
        uploads.result()
    trained.delete("/datasets/default")

    _, restored = launcher.serve(side_processes=0)
    assert [restored.get(path).content for path in paths] == before
    again = restored.post("/cascades", json={"sources": ["c"], "events": []}, headers={"Idempotency-Key": "k"})
    assert ok(again, 201) == first
    exported = restored.get("/cascades?dataset=busy&format=ndjson").text.splitlines()
    assert (len(exported), len(exported) % 7) == (ok(restored.get("/datasets/busy"))["cascades"], 0)
    assert restored.wait(job)["model_version"] == 2
    assert restored.upload({"sources": ["d"], "events": []})["total"] == 22


def test_a_backup_overwrites_nothing_and_never_passes_off_a_bad_copy(tmp_path):
    settings, target = Settings(data_dir=tmp_path / "data"), tmp_path / "backup"
    with pytest.raises(ReachcurveError, match="no database in"):
        back_up(settings, target)
    with pytest.raises(ReachcurveError, match="pg_dump"):
        back_up(Settings(database_url="postgresql://"), target)
    with closing(Database(settings)) as database:
        migrate(database)
    with pytest.raises(ReachcurveError, match="already exists"):
        back_up(settings, settings.data_dir)
    with (settings.data_dir / SQLITE_FILE).open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 8192)
    with pytest.raises(ReachcurveError, match="no backup was made"):
        back_up(settings, target)
    assert not target.exists()


def test_the_commands_for_compose_restore_an_earlier_releases_dump_over_a_newer_schema(launcher):
    block = OPERATIONS.partition("docker compose stop api worker\n")[2].partition("docker compose up")[0]
    released = json.loads(
        gzip.decompress((Path(__file__).parents[1] / "released/schema0001-postgresql.json.gz").read_bytes())
    )
    with closing(Postgres()) as postgres:
        postgres.execute("CREATE ROLE reachcurve SUPERUSER LOGIN")  # as the image makes it
        postgres.execute("CREATE DATABASE reachcurve")
        with psycopg.connect(old := postgres.new_database()) as connection:
            connection.execute(released["dump"])
        launcher.environment |= {
            "PGHOST": "127.0.0.1",
            "PGPORT": str(postgres.port),
            "PATH": f"{postgres.bin}:{launcher.bin}:{os.environ['PATH']}",
            "REACHCURVE_DATABASE_URL": postgres.url("reachcurve"),
        }
        restore = block.replace("docker compose exec -T postgres ", "")
        script = (
            f"set -e; reachcurve migrate; pg_dump --format=custom {old} > reachcurve.dump\n{restore}reachcurve migrate"
        )
        code, output = launcher.run("sh", "-c", script)
        assert code == 0, output
        with psycopg.connect(postgres.url("reachcurve")) as connection:
            assert connection.execute("SELECT count(*) FROM models").fetchone()[0] > 0
