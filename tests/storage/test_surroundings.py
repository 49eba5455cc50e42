"""PostgreSQL as people are given it: other forms of address, other users, other encodings, read-only."""

import signal
import socket
import sqlite3
import uuid
from contextlib import closing
from urllib.parse import quote

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from reachcurve.cli.commands import application
from reachcurve.cli.server import prepare_database
from reachcurve.errors import ReachcurveError
from reachcurve.settings import Settings
from reachcurve.storage.database import Database
from reachcurve.storage.schema import migrate
from tests.api.conftest import api, open_api, trained  # noqa: F401
from tests.support.api import ok, refused

ON_POSTGRESQL = pytest.mark.parametrize("dialect", ["postgresql"])
ONE = {"sources": ["a"], "events": [1]}


def migrating(url):
    result = CliRunner().invoke(
        application(), ["migrate"], env={"REACHCURVE_DATABASE_URL": url}, catch_exceptions=False
    )
    return result.exit_code, result.output


def test_every_form_of_address_that_libpq_reads_works(postgres):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        down, up = deaf.getsockname()[1], postgres.port
        for rest in (
            f"postgres@127.0.0.1:{up}/postgres?pgbouncer=true",
            f"postgres:p%40ss@127.0.0.1:{down},127.0.0.1:{up}/postgres?application_name=x",
            f"postgres@/postgres?host=127.0.0.1:{down}&host=127.0.0.1:{up}",
            f"postgres@{quote(postgres.folder, safe='')}:{up}/postgres",
            f"postgres@/postgres?host={postgres.folder}&port={up}",
        ):
            with closing(Database(Settings(database_url=f"postgres://{rest}"))) as database, database.read() as read:
                assert read.scalar(text("SELECT current_database()")) == "postgres", rest


def test_what_migrate_cannot_do_is_one_plain_message(postgres):
    url, guest = postgres.new_database(), f"guest_{uuid.uuid4().hex}"
    postgres.execute("CREATE ROLE {} LOGIN", guest)
    with closing(Database(Settings(database_url=url))) as database, database.write() as connection:
        connection.execute(text("REVOKE CREATE ON SCHEMA public FROM PUBLIC"))
        connection.execute(text("CREATE TABLE jobs (of_another_program int)"))
    for given, said in {
        url.replace("postgres@", f"{guest}@"): "as the database's owner",
        f"{url}?schema=public": "has schema, which libpq does not take",
        url: "a database of its own",
    }.items():
        code, output = migrating(given)
        assert (code, said in output, output.count("\n")) == (1, True, 1), output


@ON_POSTGRESQL
def test_another_encoding_is_warned_of_and_refuses_only_the_letters_that_it_lacks(postgres, open_api, caplog):  # noqa: F811
    postgres.execute("CREATE DATABASE {} TEMPLATE template0 ENCODING 'LATIN1'", name := uuid.uuid4().hex)
    with closing(Database(settings := Settings(database_url=postgres.url(name)))) as database:
        migrate(database)
    prepare_database(settings)
    assert "encoding is LATIN1" in caplog.text
    latin = open_api(database_url=postgres.url(name))
    assert latin.upload({"sources": ["Zürich"], "events": [1]})["accepted"] == 1
    for answer in (latin.post("/cascades", json=ONE | {"sources": ["東京"]}), latin.get("/cascades/東京")):
        assert "UTF8" in refused(answer, 422)


@ON_POSTGRESQL
def test_a_read_only_database_serves_reads_and_says_so_until_it_takes_writes_again(trained, settings, postgres):  # noqa: F811
    name = settings.database_url.rpartition("/")[2]
    postgres.execute("ALTER DATABASE {} SET default_transaction_read_only = on", name)
    trained.client.app.state.services.database.engine.dispose()  # as a failover ends every connection
    for answer in (trained.post("/cascades", json=ONE), trained.post("/train"), trained.get("/readyz")):
        assert (answer.status_code, answer.json()["code"]) == (503, "database_read_only")
    assert (trained.metric("reachcurve_database_up"), trained.metric("reachcurve_cascades")) == (0, 20)
    ok(trained.get("/influence?sources=a"))
    ok(trained.get("/models"))
    postgres.execute("ALTER DATABASE {} RESET default_transaction_read_only", name)
    trained.get("/readyz")  # may still meet a connection from before
    ok(trained.get("/readyz"))
    trained.upload(ONE)


def test_an_old_sqlite_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    result = CliRunner().invoke(application("serve"), ["serve", "--port=0", f"--data-dir={tmp_path}"])
    assert (result.exit_code, "3.35 or later is needed" in result.output) == (1, True)


def test_a_statement_that_the_database_cuts_short_is_explained(postgres):
    url = f"{postgres.new_database()}?options=-c%20statement_timeout%3D200"
    with closing(Database(Settings(database_url=url))) as database:
        with pytest.raises(ReachcurveError, match="statement_timeout") as caught, database.read() as connection:
            connection.exec_driver_sql("SELECT pg_sleep(60)")
        assert caught.value.code == "database_timeout"


def test_a_worker_says_that_it_does_not_run_on_windows(monkeypatch):
    monkeypatch.delattr(signal, "SIGUSR2")
    result = CliRunner().invoke(application("worker"), ["worker"])
    assert (result.exit_code, "Linux or macOS" in result.output) == (1, True)
