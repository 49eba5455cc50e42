import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import func, select, text

from reachcurve.errors import SchemaMismatch
from reachcurve.formats.reading import Reading, validated
from reachcurve.schemas.sources import SourceIn
from reachcurve.schemas.training import TrainSettings
from reachcurve.service import attributes, erasure, ingest, jobs
from reachcurve.service.runner import run_job
from reachcurve.storage import datasets, layouts, rules, webhooks
from reachcurve.storage.database import Database
from reachcurve.storage.layouts import Remembered
from reachcurve.storage.schema import check_schema, migrate
from reachcurve.storage.tables import metadata


def row_counts(database):
    with database.read() as connection:
        return [connection.scalar(select(func.count()).select_from(table)) for table in metadata.sorted_tables]


def test_the_migrations_build_the_declared_schema(database):
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_simultaneous_migrations_all_succeed(empty_settings):
    with closing(Database(empty_settings)) as database:
        with pytest.raises(SchemaMismatch, match="reachcurve migrate"):
            check_schema(database)
        script = (
            "import sys; from reachcurve.settings import Settings; from reachcurve.storage import database, schema;"
            "mine = database.Database(Settings(database_url=sys.argv[1] or None, data_dir=sys.argv[2]));"
            "print(flush=True); sys.stdin.read(); schema.migrate(mine)"
        )
        command = [sys.executable, "-c", script, empty_settings.database_url or "", empty_settings.data_dir]
        racers = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for _ in range(3)]
        for racer in racers:
            with racer.stdout:
                racer.stdout.readline()
        for racer in racers:
            racer.stdin.close()
        assert [racer.wait() for racer in racers] == [0, 0, 0]
        check_schema(database)


def test_a_schema_from_a_later_release_is_left_alone(database):
    with database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    for step in (migrate, check_schema):
        with pytest.raises(SchemaMismatch, match="later release"):
            step(database)


def test_migrating_again_keeps_every_row_and_deleting_a_data_set_leaves_none(database, settings):
    given = Reading().records([validated("", {"sources": ["a"], "events": [1]})])
    ingest.ingest(database, ingest.Upload("d", idempotency_key="k"), given)
    attributes.store(database, "d", [SourceIn(id="a", attributes={})])
    run_job(database, settings, jobs.submit(database, settings, "d", TrainSettings(n_features=8)).id)
    with database.write() as connection:
        layouts.remember(connection, datasets.find(connection, "d").id, Remembered(header=["a"], layout={}))
        rules.put(connection, datasets.find(connection, "d").id, {})
        webhooks.add(connection, "{}")
    migrate(database)
    assert set(row_counts(database)) == {1}
    erasure.delete_dataset(database, "d")
    with database.write() as connection:
        webhooks.remove(connection, webhooks.oldest_due(connection))  # which outlasts it, until it is delivered
    assert set(row_counts(database)) == {0}


def test_the_digest_of_a_cascade_never_changes():
    # Stored digests decide what is a duplicate, so a new recipe would turn every re-upload into a conflict.
    named = {
        "sources": ["b", "東"],
        "events": [2, 0.5],
        "window": 4,
        "start": "2025-01-02T03:04Z",
        "reached": ["p", "q"],
    }
    counted = {"sources": ["b", "a"], "events": [1, 2], "counts": [3, 0.5], "values": [0, 9]}
    counted |= {"amounts": {"b": 1, "a": 2}, "delays": {"b": 1}}
    records = Reading(dataset_unit="days").records_of([validated("", named), validated("", counted)])
    assert [digest.hex() for digest in records.digests] == [
        "2126454b009a2d0a66e5f723794201f8",
        "30004f534b8e4af5eb90433f4e3fb263",
    ]
