"""Databases that a release filled give its answers after an upgrade. tests/released/write_databases.py made them."""

import base64
import gzip
import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from reachcurve.errors import SchemaMismatch
from reachcurve.service.runner import run_job
from reachcurve.storage.database import SQLITE_FILE, Database
from reachcurve.storage.schema import check_schema, migrate
from tests.api.conftest import api, open_api  # noqa: F401
from tests.support.api import ok

RELEASED = Path(__file__).parents[1] / "released"
SCHEMAS = sorted({path.name.partition("-")[0] for path in RELEASED.glob("schema*.json.gz")})


@pytest.fixture(params=SCHEMAS)
def released(request, dialect):
    return json.loads(gzip.decompress((RELEASED / f"{request.param}-{dialect}.json.gz").read_bytes()))


@pytest.fixture
def settings(released, empty_settings):
    """The release's database, upgraded."""
    if empty_settings.database_url:
        with psycopg.connect(empty_settings.database_url.replace("+psycopg", "")) as connection:
            connection.execute(released["dump"])
    else:
        with closing(sqlite3.connect(empty_settings.data_dir / SQLITE_FILE)) as connection:
            connection.executescript(released["dump"])
    with closing(Database(empty_settings)) as database:
        with pytest.raises(SchemaMismatch):
            check_schema(database)
        migrate(database)
    return empty_settings


def differences(old, new, path=""):
    """A later release may add fields and warnings, and word its messages anew."""
    if path.endswith(".warnings"):
        old, new = {notice["code"] for notice in old}, {notice["code"] for notice in new}
        return [f"{path} lacks {code}" for code in old - new]
    if isinstance(old, dict) and isinstance(new, dict) and old.keys() <= new.keys():
        return [found for key in old for found in differences(old[key], new[key], f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [
            found for at, pair in enumerate(zip(old, new, strict=True)) for found in differences(*pair, f"{path}[{at}]")
        ]
    if path.endswith(".verdict") and old == "good":  # which now takes checks that it never had
        old = "weak"
    # Curves stay exact. Intervals come from today's code, and so do ranges, which are whole numbers.
    if bound := re.search(r"\.(outcome_)?(lower|upper)(\[\d+\])?$", path):
        near = pytest.approx(old, rel=0.25, abs=2 if bound[1] else 0.1)
        return [] if new == near else [f"{path} was {old!r} and is {new!r}"]
    same = type(old) is type(new) and new == (pytest.approx(old, rel=1e-6) if isinstance(old, float) else old)
    return [] if same else [f"{path} was {old!r} and is {new!r}"]


def test_an_upgraded_database_answers_as_before_and_goes_on_working(released, api, database, settings):  # noqa: F811
    changed, exports = [], []
    for recorded in released["answers"]:
        url, old = recorded["request"]["url"], recorded["answer"]
        new = api.client.request(**recorded["request"]).raise_for_status()
        if "format=parquet" in url:
            exports.append((new.url.params, new.headers["content-type"], base64.b64decode(old)))
        elif "format=" in url:
            exports.append((new.url.params, new.headers["content-type"], old))
            assert new.text == old
        else:
            changed += differences(json.loads(old), new.json(), url)
    assert not changed, "\n".join(changed)

    for dataset in ok(api.get("/datasets"))["datasets"]:
        for version in ok(api.get("/models", params={"dataset": dataset["name"]}))["models"]:
            found = ok(api.get("/contributions", params={"dataset": dataset["name"], "model": version["version"]}))
            assert found["fitted"] == pytest.approx(found["observed"], rel=0.15)

    assert exports
    for params, kind, content in exports:
        named = {"dataset": params.get("dataset", "default")}
        answer = ok(api.post("/cascades", params=named, content=content, headers={"Content-Type": kind}), 201)
        assert (answer["accepted"], answer["duplicates"]) == (0, len(api.stored(**named)))
    stored, totals = api.stored(), api.upload(api.stored()[0])["after"]
    assert totals["named_events"] == sum(len(cascade["reached"] or ()) for cascade in stored) > 0
    have = {name: sum(cascade[name] is not None for cascade in stored) for name in ("start", "reached")}
    assert have.items() <= ok(api.get("/datasets/default"))["cascades_with"].items()

    (queued,) = ok(api.get("/jobs?state=queued"))["jobs"]
    run_job(database, settings, queued["id"])
    assert (api.job(queued)["state"], api.versions()) == ("succeeded", [4, 3, 2, 1])

    counted = {"id": "c1", "sources": [], "events": [7], "counts": [2.5]}
    assert api.upload(counted, on_conflict="replace")["after"]["events"] == totals["events"] + 1.5
