"""Disks that really are full or read-only, and the runbook's remedies."""

import os
import subprocess
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reachcurve.settings import Settings
from reachcurve.storage.backup import back_up
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate
from tests.api.conftest import api, open_api  # noqa: F401
from tests.support.api import TINY_JOB, ok
from tests.support.servers import Disk, Postgres
from tests.system.test_backup import documented

ON_SQLITE = pytest.mark.parametrize("dialect", ["sqlite"])
ONE = {"sources": ["a"], "events": [1]}
LARGE = [{"sources": ["a"], "events": list(range(100_000))}] * 6  # too much to spool in memory


def migrated(**given):
    with closing(Database(Settings(**given))) as database:
        migrate(database)
    return given


def says_so(served, code, upload):
    total = served.metric("reachcurve_cascades")
    for answer in (served.post("/cascades", json=upload), served.get("/readyz")):
        assert (answer.status_code, answer.json()["code"]) == (503, code), answer.text
    assert (served.metric("reachcurve_database_up"), served.metric("reachcurve_cascades")) == (0, total)
    return answer.json()["detail"]


def recovers(served):
    ok(served.get("/readyz"))
    assert (served.upload(LARGE)["accepted"], served.metric("reachcurve_database_up")) == (len(LARGE), 1)


@ON_SQLITE
def test_a_full_temporary_folder(api, monkeypatch):  # noqa: F811
    with closing(Disk(16)) as disk:
        monkeypatch.setattr(tempfile, "tempdir", str(disk.path))
        with disk.full():
            assert "temporary folder" in says_so(api, "disk_full", LARGE)
        recovers(api)


@ON_SQLITE
def test_sqlite_on_a_full_disk_can_be_moved_to_another(open_api, tmp_path):  # noqa: F811
    with closing(Disk(32)) as disk:
        served = open_api(**migrated(data_dir=disk.path))
        served.upload(ONE)
        with disk.full():
            assert "database's disk" in says_so(served, "disk_full", LARGE)
            back_up(Settings(data_dir=disk.path), tmp_path / "moved")
        assert open_api(data_dir=tmp_path / "moved").upload(ONE)["total"] == 2
        recovers(served)


@ON_SQLITE
def test_sqlite_on_a_disk_that_turned_read_only(open_api):  # noqa: F811
    with closing(Disk(16)) as disk:
        given = migrated(data_dir=disk.path)
        subprocess.run(["mount", "-o", "remount,ro", disk.path], check=True)
        served = open_api(**given)
        for answer in (served.post("/models/1/promote"), served.get("/readyz")):
            assert (answer.status_code, answer.json()["code"]) == (503, "database_read_only"), answer.text


@ON_SQLITE
def test_postgresql_on_a_full_disk(postgres, open_api):  # noqa: F811
    name = f"small_{uuid.uuid4().hex}"
    with closing(Disk(48, postgres.user)) as disk:
        postgres.execute(f"CREATE TABLESPACE {{}} LOCATION '{disk.path}'", name)
        try:
            postgres.execute("CREATE DATABASE {} TABLESPACE {}", name, name)
            served = open_api(**migrated(database_url=postgres.url(name)))
            served.upload(ONE)
            with disk.full():
                assert "database's disk" in says_so(served, "disk_full", LARGE)
            recovers(served)
            served.submit(**TINY_JOB)
        finally:
            postgres.execute("DROP DATABASE IF EXISTS {} WITH (FORCE)", name)
            postgres.execute("DROP TABLESPACE {}", name)


def test_the_runbooks_vacuum_works_with_a_containers_shared_memory():
    """With this setting the server's shared segments are files in one folder, which here is as small as Docker's."""
    options = "-c dynamic_shared_memory_type=mmap -c min_parallel_index_scan_size=0"
    with closing(Postgres(options)) as server, closing(Disk(64, server.user)) as disk:
        server.stop()
        (segments := Path(server.folder, "pg_dynshmem")).rmdir()
        segments.symlink_to(disk.path)
        server.start()
        url = server.url("postgres")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE TABLE wide (a int UNIQUE, b int UNIQUE) WITH (fillfactor = 10)")
            connection.execute("ALTER TABLE wide ADD c char(500) DEFAULT ''")
            connection.execute("INSERT INTO wide SELECT n, n FROM generate_series(1, 40000) n")  # a page each
            if connection.info.server_version < 170_000:  # later ones take this memory only as they need it
                with pytest.raises(psycopg.errors.DiskFull):
                    connection.execute("VACUUM wide")
        environment = {**os.environ, "URL": url, "PATH": f"{server.bin}{os.pathsep}{os.environ['PATH']}"}
        subprocess.run(["sh", "-c", documented("psql .*PARALLEL")], env=environment, check=True)
