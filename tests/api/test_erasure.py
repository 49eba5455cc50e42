"""Erasure leaves no trace and changes no number; pruning takes only what no version needs."""

import io
import json
import zipfile
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import select

from reachcurve import Learner, load_model
from reachcurve.service import registry, runner
from reachcurve.service.redaction import Aliases, ids_in, redacted, redacted_weights
from reachcurve.storage import jobs, tables
from reachcurve.storage.tables import metadata, model_weights
from reachcurve_migrations.versions import r0005_no_statistics
from tests.api.test_upload import content
from tests.support.api import NDJSON, TINY_JOB, codes, ok, refused

ADA, BOB = "ada@example.org", "bob@example.org"
CASCADES = [
    {"id": "first", "sources": ["mail"], "events": [1, 1, 2], "reached": ["Zed", ADA, "cy"], "values": [1, 2, 3]},
    {"id": "second", "sources": [ADA, "mail"], "events": [3], "reached": ["cy"], "amounts": {ADA: 5}},
    {"id": "secret-offer", "sources": ["mail"], "events": [1, 4], "reached": [BOB, "cy"]},
]
CSV = {"Content-Type": "text/csv"}
STATISTICS = "SELECT most_common_vals::text, histogram_bounds::text FROM pg_stats WHERE schemaname = current_schema()"
RELEASED = Path(__file__).parents[1] / "released"


def all_that_is_stored(database, settings):
    with database.read() as connection:
        found = [repr(connection.execute(select(table)).all()).encode() for table in metadata.sorted_tables]
        if settings.database_url:
            found.append(repr(connection.exec_driver_sql(STATISTICS).all()).encode())
        for npz in connection.scalars(select(model_weights.c.npz)):
            with zipfile.ZipFile(io.BytesIO(npz)) as archive:
                found += [archive.read(name).replace(b"\0", b"") for name in archive.namelist()]
    if not settings.database_url:
        found += [path.read_bytes() for path in settings.data_dir.glob("reachcurve.db*") if path.suffix != ".db-shm"]
    return b"".join(found)


def erase(api, dry_run=False, **asked):
    return ok(api.post("/erase", json=asked, params={"dry_run": dry_run}))


def test_an_erased_responder_is_nowhere_and_the_numbers_stay(open_api, database, settings, monkeypatch):
    monkeypatch.setattr(registry, "POINTER_SECONDS", 0)
    api, other = open_api(), open_api()
    key = {"Idempotency-Key": "k"}
    ok(api.post("/cascades?time_unit=days", json=CASCADES, headers=key), 201)
    ok(api.post("/sources", json={"id": ADA, "attributes": {"town": "Hidden Vale"}}), 201)
    api.train()
    ok(api.post("/cascades/first/events", json={"events": [5], "values": [4]}))
    before, version = other.influence([ADA, "mail"], "4"), ok(api.get("/models/1"))

    dry = erase(api, dry_run=True, responders=[ADA, "nobody"])
    assert ADA.encode() in all_that_is_stored(database, settings)
    result = erase(api, responders=[ADA, "nobody"])
    assert result == dry | {"dry_run": False}
    assert [result[name] for name in ("erased_responders", "changed_cascades", "changed_versions")] == [1, 2, [1]]
    assert (result["not_found"], codes(result)) == (["nobody"], ["erased_source"])
    stored = all_that_is_stored(database, settings)
    assert (ADA.encode() in stored, b"Hidden Vale" in stored, version["data"]["fingerprint"].encode() in stored) == (
        False,
    ) * 3

    first, second, _ = content(api.stored(model=1))
    assert first == {**CASCADES[0], "reached": [None, "Zed", "cy"], "values": [2, 1, 3]}
    alias = second["sources"][0]
    assert second == {**CASCADES[1], "sources": [alias, "mail"], "amounts": {alias: 5}}
    assert [source["source"] for source in ok(api.get("/sources"))["sources"]] == [alias, "mail"]
    refused(other.get("/influence", params={"source": ADA}), 422)
    after = other.influence([alias, "mail"], "4")
    assert (after["influence"], after["upper"]) == (before["influence"], before["upper"])
    assert after["model_id"] != before["model_id"]

    assert codes(ok(api.post("/cascades?time_unit=days", json=CASCADES, headers=key), 201)) == ["key_before_erasure"]
    again = ok(api.post("/cascades", content=api.get("/cascades?format=ndjson").content, headers=NDJSON), 201)
    assert (again["duplicates"], again["after"]) == (3, {"cascades": 3, "events": 7, "named_events": 5})
    assert erase(api, responders=[ADA])["not_found"] == [ADA]


def test_an_erased_cascade_goes_from_every_revision_with_the_people_that_only_it_named(api, database, settings):
    api.upload(CASCADES, time_unit="days")
    api.upload(CASCADES[2], dataset="other", time_unit="days")
    api.train()
    api.upload({**CASCADES[2], "window": 9}, on_conflict="replace")
    with database.write() as connection:  # a version that knows responders by name
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Aliases, "__missing__", lambda _, id: BOB)
            npz = redacted_weights(connection.scalar(select(model_weights.c.npz)), [ADA], Aliases(), lambda: None)
        connection.execute(model_weights.update().values(npz=npz))
    before = api.influence(["mail"], "4")["influence"]
    result = erase(api, cascades=["secret-offer"])
    assert (result["erased_cascades"], result["changed_versions"]) == (1, [1])
    assert content(api.stored()) == content(api.stored(model=1)) == CASCADES[:2]
    assert (ok(api.get("/datasets/default"))["events"], api.influence(["mail"], "4")["influence"]) == (4, before)
    assert content(api.stored(dataset="other")) == CASCADES[2:]
    ok(api.post("/erase?dataset=other", json={"cascades": ["secret-offer"]}))
    stored = all_that_is_stored(database, settings)
    assert (b"secret-offer" in stored, BOB.encode() in stored) == (False, False)
    assert "nothing is named" in refused(api.post("/erase", json={}), 422)


def test_an_erased_cascade_is_no_longer_named_as_distrusted(api, database, settings):
    usual = [{"sources": [source], "events": [1] * (5 + n % 2), "window": 9} for source in "ab" for n in range(10)]
    api.upload([*usual, {"id": "secret-offer", "sources": ["a"], "events": [1] * 600, "window": 9}], time_unit="days")
    api.train()
    assert [each["cascade"] for each in ok(api.get("/models/1"))["unusual_cascades"]] == ["secret-offer"]
    assert erase(api, cascades=["secret-offer"])["changed_versions"] == [1]
    assert b"secret-offer" not in all_that_is_stored(database, settings)


def test_the_record_of_an_upload_is_erased_though_its_cascade_was_pruned_first(api, database, settings):
    table = f"cascade,source,time,responder\nsecret-offer,mail,1,{ADA}\nsecret-offer,mail,2,{ADA}\n"
    headers = {"Content-Type": "text/csv", "Idempotency-Key": "k"}
    assert "secret-offer" in api.post("/cascades?time_unit=days", content=table, headers=headers).text
    api.delete("/cascades/secret-offer")
    ok(api.post("/prune"))
    erase(api, cascades=["secret-offer"])
    assert b"secret-offer" not in all_that_is_stored(database, settings)


def test_the_people_of_erased_cascades_leave_backtests_too_unless_they_are_still_described(api, database, settings):
    relayed = {"id": "relayed", "sources": [BOB, ADA], "events": [1]}
    api.upload([CASCADES[0], CASCADES[2], relayed], time_unit="days")
    ok(api.post("/sources", json={"id": ADA, "attributes": {"followers": 7}}), 201)
    api.train(**TINY_JOB)
    with database.write() as connection:
        connection.execute(tables.jobs.update().values(result={"forecasts": [{"sources": [BOB, ADA]}]}))
    erase(api, cascades=["first", "secret-offer", "relayed"])
    assert BOB.encode() not in all_that_is_stored(database, settings)
    api.influence([ADA], "1")


def analyze(database, settings):
    if settings.database_url:
        with database.write() as connection:
            connection.exec_driver_sql("ANALYZE")


def test_a_person_with_a_column_of_spend_leaves_layouts_keys_statistics_and_logs(api, database, settings, caplog):
    caplog.set_level("DEBUG", "reachcurve")
    rows = "".join(f"c{n},1,3,5,{n}\n" for n in range(30))
    layout = {
        "time_unit": "days",
        "count_column": "orders",
        "amount_columns": f"mail spend|{ADA} spend",
        "count_from": 1,
    }
    table, headers = f"campaign,day,orders,mail spend,{ADA} spend\n{rows}", CSV | {"Idempotency-Key": f"for-{ADA}"}
    ok(api.post("/cascades", params=layout, content=table, headers=headers), 201)
    ok(api.post("/cascades", content="cascade,source,time\nother,mail,1\n", headers=CSV), 201)
    analyze(database, settings)
    assert erase(api, responders=[ADA])["erased_responders"] == 1
    assert ADA.encode() not in all_that_is_stored(database, settings)
    assert [known["header"] for known in ok(api.get("/layouts"))["layouts"]] == [["cascade", "source", "time"]]
    retry = ok(api.post("/cascades", params=layout, content=table, headers=headers), 201)
    assert codes(retry) == ["key_before_erasure"]
    assert ADA not in repr([vars(record) for record in caplog.records if record.name.startswith("reachcurve")])


@pytest.mark.parametrize("dialect", ["postgresql"])
def test_sending_many_stored_cascades_again_provokes_no_error_that_the_database_would_log(api):
    many, failures = [{"id": f"c{n}", "sources": ["a"], "events": [1]} for n in range(600)], []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(psycopg.errors.UniqueViolation, "__init__", lambda *said, **_: failures.append(said))
        assert api.upload(many + many, time_unit="days")["duplicates"] == api.upload(many)["duplicates"] == 600
    assert failures == []


@pytest.mark.parametrize("dialect", ["postgresql"])
def test_the_upgrade_drops_the_statistics_that_were_taken_before(api, database, settings):
    api.upload([{"sources": [ADA], "events": [1], "reached": [BOB]}] * 30, time_unit="days")
    with database.write() as connection:
        for column in ("sources", "reached"):
            connection.exec_driver_sql(f"ALTER TABLE cascades ALTER {column} SET STATISTICS -1")
        connection.exec_driver_sql("ANALYZE")
        assert BOB in repr(connection.exec_driver_sql(STATISTICS).all())
        with Operations.context(MigrationContext.configure(connection)):
            r0005_no_statistics.upgrade()
        assert "@example.org" not in repr(connection.exec_driver_sql(STATISTICS).all())


def test_an_export_that_names_an_erased_responder_adds_nothing_of_theirs(api, database, settings):
    api.upload(CASCADES[0], time_unit="days")
    erase(api, responders=[ADA])
    export = {"events": [1, 1, 2, 2], "reached": ["Zed", ADA, "cy", "dee"], "values": [1, 2, 3, 4]}
    assert [ok(api.post("/cascades/first/events", json=export))["added"] for _ in range(2)] == [1, 0]
    assert [api.stored()[0][name] for name in ("reached", "values")] == [[None, "Zed", "cy", "dee"], [2, 1, 3, 4]]
    assert ADA.encode() not in all_that_is_stored(database, settings)


def test_a_deleted_data_set_leaves_no_bytes(api, database, settings):
    api.upload(CASCADES, time_unit="days")
    api.upload({"sources": ["mail"], "events": [1]}, dataset="other", time_unit="days")
    analyze(database, settings)
    api.delete("/datasets/default")
    assert ADA.encode() not in all_that_is_stored(database, settings)


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_a_dry_run_keeps_models_in_memory_and_an_erasure_leaves_no_old_copy_there(open_api, monkeypatch):
    monkeypatch.setattr(registry, "POINTER_SECONDS", 0)
    api, other = open_api(), open_api()
    api.upload({"sources": ["mail", ADA], "events": [1]}, time_unit="days")
    api.train(**TINY_JOB)
    for process in (api, other):
        process.influence(["mail"], "1")
    erase(api, dry_run=True, responders=[ADA])
    assert api.metric("reachcurve_cached_models") == 1
    erase(api, responders=[ADA])
    other.influence(["mail"], "1")
    assert [process.metric("reachcurve_cached_models") for process in (api, other)] == [0, 1]


def test_a_job_that_read_the_erased_data_stores_nothing_and_runs_again(api, database, settings, monkeypatch):
    api.upload(CASCADES, time_unit="days")
    job, train, restarted = api.submit(), Learner.fit, []

    def train_and_erase(*given, **named):
        trained = train(*given, **named)
        restarted.extend(erase(api, cascades=["first", "second"])["restarted_jobs"])
        return trained

    monkeypatch.setattr(Learner, "fit", train_and_erase)
    api.run_jobs()
    assert (restarted, api.job(job)["state"], api.versions()) == ([job["id"]], "queued", [])
    runner.run_job(database, settings, job["id"])
    assert api.versions() == [1]
    assert ADA.encode() not in all_that_is_stored(database, settings)


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*-relays.npz")), ids=lambda file: file.stem)
def test_released_weights_lose_a_name_and_keep_their_answers(file):
    npz, model, aliases = file.read_bytes(), load_model(file), Aliases()
    source, responder = model.source_ids[0], model.responder_ids[0]
    changed = redacted_weights(npz, {source, responder}, aliases, lambda: None)
    assert ids_in(changed) == ids_in(npz) - {source, responder} | set(aliases.values())
    old = model.influence([source, responder], [model.horizon], unknown="infer")
    new = load_model(io.BytesIO(changed)).influence(list(aliases.values()), [model.horizon], unknown="infer")
    assert (new.influence.tolist(), new.upper.tolist()) == (old.influence.tolist(), old.upper.tolist())


def test_a_report_loses_an_id_only_where_it_is_one():
    report = {"method": "auto", "amounts": [{"source": "auto"}], "warnings": [{"message": "'auto' and 'autos' tie"}]}
    clean = json.dumps(redacted(report, {"auto"}, aliases := Aliases())).replace(aliases["auto"], "X")
    assert json.loads(clean) == report | {
        "amounts": [{"source": "X"}],
        "warnings": [{"message": "'X' and 'autos' tie"}],
    }


def test_pruning_keeps_what_versions_and_unfinished_jobs_read(api, database):
    def change(n):
        api.upload(
            [{"id": id, "sources": ["a"], "events": [n]} for id in "xy"], on_conflict="replace", time_unit="days"
        )
        ok(api.post("/sources", json={"id": "a", "attributes": {"n": n}}), 201)

    def prune(dry_run=False, **asked):
        result = ok(api.post("/prune", json=asked, params={"dry_run": dry_run}))
        return [result[f"deleted_{name}"] for name in ("versions", "cascades", "attributes")]

    for n in (1, 2):
        change(n)
        api.train(**TINY_JOB, promote=n == 1)
    change(3)
    cursor = ok(api.get("/cascades?limit=1"))["next_cursor"]
    change(4)
    job = api.submit(**TINY_JOB, promote=False)
    with database.write() as connection:
        jobs.claim(connection, job["id"], timedelta(minutes=5))
    change(5)
    assert prune(dry_run=True, keep_versions=0) == [[2], 4, 2]
    ok(api.get("/cascades", params={"cursor": cursor}))
    assert prune() == [[], 2, 1]
    assert "pruned" in refused(api.get("/cascades", params={"cursor": cursor}), 409)
    assert [api.stored(**which)[0]["events"] for which in ({"model": 1}, {"model": 2}, {})] == [[1], [2], [5]]
    ok(api.post(f"/jobs/{job['id']}/cancel"))
    assert prune(keep_versions=0) == [[2], 4, 2]
    assert (api.versions(), len(api.stored(model=1))) == ([1], 2)


def test_a_region_or_a_context_that_names_an_erased_id_is_renamed(api, database, settings):
    def campaign(n):
        region, note = (ADA, "east")[n % 2], ("sent by cy", f"sent by {BOB}", "secret-offer")[n % 3]
        context = {"note": note, f"{BOB} away": n % 4 == 0}
        return {
            "id": f"{region} {n}",
            "sources": ["mail"],
            "events": [1] * (3 + n),
            "region": region,
            "context": context,
        }

    api.upload([*map(campaign, range(12)), CASCADES[2] | {"reached": None}], time_unit="days")
    api.train()
    assert codes(erase(api, responders=[ADA, BOB], cascades=["secret-offer"])) == ["erased_label"]
    stored = all_that_is_stored(database, settings)
    assert [id for id in (ADA, BOB, "secret-offer") if id.encode() in stored] == []
    first, second, *_ = cascades = api.stored()
    assert (first["id"], first["context"]["note"], second["region"]) == (f"{first['region']} 0", "sent by cy", "east")
    assert len({cascade["context"]["note"] for cascade in cascades}) == 3
    asked = {name: first[name] for name in ("sources", "region", "context")}
    assert "context_unknown" not in codes(ok(api.post("/forecast", json={"cascades": [asked]}))["results"][0])


def test_earlier_states_that_share_their_events_lose_the_name_and_their_digests(api, database, settings):
    def digests():
        with database.read() as connection:
            return connection.scalars(select(tables.cascades.c.digest).order_by(tables.cascades.c.serial)).all()

    def cascade(n_events, last):
        reached = [*(ADA if n == 10 else f"p{n}" for n in range(n_events - 1)), last]
        return {"id": "c", "sources": ["a"], "events": [*range(n_events)], "reached": reached, "values": [2] * n_events}

    states = [cascade(10, "p9"), cascade(12, "p11"), cascade(14, BOB), cascade(16, "p15")]
    for state in states:
        api.upload([state, {"id": "other", "sources": ["a"], "events": [1]}], on_conflict="replace", time_unit="days")
        api.train(**TINY_JOB)
    before = digests()
    erase(api, responders=[ADA, BOB])
    stored = all_that_is_stored(database, settings)
    assert (ADA.encode() in stored, BOB.encode() in stored) == (False, False)
    assert [old == new for old, new in zip(before, digests(), strict=True)] == [True, True, False, False, False]
    for version, state in enumerate(states, 1):
        unnamed = state | {"reached": [None if id in (ADA, BOB) else id for id in state["reached"]]}
        assert unnamed in content(api.stored(model=version))
