"""What an upload stores: shapes, times, units, ids, duplicates and idempotency keys."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from reachcurve.formats import reading
from reachcurve.service.revision import Revision
from tests.support.api import JSON, NDJSON, codes, lines, ok, refused

ONE = {"id": "one", "sources": ["a", "b"], "events": [0.5, 7], "window": 48}
TWO = {"id": "two", "sources": ["東京"], "events": []}
START = "2025-03-30T00:30:00+01:00"


def content(cascades):
    return [{key: value for key, value in cascade.items() if value is not None} for cascade in cascades]


def totals(api):
    dataset = ok(api.get("/datasets/default"))
    return dataset["cascades"], dataset["events"], dataset["sources"]


def test_every_shape_and_way_of_saving_stores_the_same(api):
    text = "".join(json.dumps(cascade, ensure_ascii=False) + "\n" for cascade in (ONE, TWO))
    bodies = [
        (JSON, json.dumps([ONE, TWO])),
        (JSON, "\ufeff" + json.dumps({"cascades": [ONE, TWO]}, indent=2).replace("\n", "\r\n")),
        ({"Content-Type": "Application/X-NDJSON; charset=utf-8"}, text),
        (NDJSON, "\ufeff" + text.replace("\n", "\r\n")),
        (NDJSON, text.replace("\n", "\r")),
        (NDJSON, "\n  " + text.replace("\n", " \n\n\t").rstrip()),
        (NDJSON, (bytes([byte]) for byte in text.encode())),
    ]
    for number, (headers, body) in enumerate(bodies):
        answer = ok(api.post("/cascades", content=body, headers=headers, params={"dataset": number}), 201)
        assert (answer["dataset"], answer["accepted"], answer["duplicates"], answer["total"]) == (str(number), 2, 0, 2)
        assert content(api.stored(dataset=number)) == [ONE, TWO]
    assert api.upload(ONE)["accepted"] == 1


def test_events_are_sorted_sources_count_once_and_integers_are_digits(api):
    api.upload({"id": 12, "sources": [9007199254740993, "7", 7], "events": [3, 0, 3], "reached": [5, "x", "é"]})
    expected = {"id": "12", "sources": ["9007199254740993", "7"], "events": [0, 3, 3], "reached": ["x", "5", "é"]}
    assert content(api.stored()) == [expected]
    assert totals(api) == (1, 3, 2)


def test_a_person_counts_once_at_the_first_response(api):
    answer = api.upload({"sources": ["a"], "events": [5, 1, 2], "reached": ["u", "u", "a"]}, time_unit="days")
    assert codes(answer) == ["repeated_responses", "source_responded"]
    assert (api.stored()[0]["events"], api.stored()[0]["reached"]) == ([1, 2], ["u", "a"])


def test_iso_times_become_offsets_across_a_clock_change(api):
    api.upload({"sources": ["a"], "start": START, "events": ["2025-03-30T03:30:00+02:00", "2025-03-30T00:00Z", 4]})
    api.upload({"sources": ["a"], "start": "2025-03-30", "events": ["2025-03-31 06:00"]})
    assert [cascade["events"] for cascade in api.stored()] == [[0.5, 2, 4], [30]]


def test_observed_until_gives_windows_to_dated_cascades_without_one(api):
    dated = {"sources": ["a"], "start": START, "events": [1]}
    api.upload([dated, {**dated, "window": 5}, TWO], observed_until="2025-03-31T00:30:00+01:00")
    assert [cascade["window"] for cascade in api.stored()] == [24, 5, None]
    for until, cause in [
        ("2025-03-31T00:30:00", "time zone"),
        ("2025-03-29T00:00:00Z", "not before the end"),
        ("2025-03-30T00:00:00Z", "past the window"),
        ("2025-03-31T00:30:00 01:00", "%2B"),
    ]:
        assert cause in refused(api.post("/cascades", json=dated, params={"observed_until": until}), 422)


def test_the_first_upload_sets_the_unit_and_later_ones_are_converted(api):
    first = api.upload({"id": "x", "sources": ["a"], "events": [2.4], "window": 48})
    assert (first["time_unit"], codes(first)) == ("hours", ["time_unit_assumed"])
    in_days = api.upload({"id": "x", "sources": ["a"], "events": [0.1], "window": 2}, time_unit="days")
    assert (in_days["duplicates"], in_days["time_unit"], codes(in_days)) == (1, "hours", [])
    api.upload({"sources": ["a"], "start": START, "events": [90, "2025-03-30T03:30+01:00"]}, time_unit="minutes")
    assert api.stored()[1]["events"] == [1.5, 3]
    assert codes(api.upload(ONE, dataset="other", time_unit="years")) == []


def test_an_epoch_time_is_refused_past_a_window_and_flagged_without_one(api):
    cascade = {"sources": ["a"], "events": [1743298200000]}
    assert "epoch" in refused(api.post("/cascades", json={**cascade, "window": 48}), 422)
    (warning,) = api.upload([TWO, cascade, cascade], time_unit="hours")["warnings"]
    assert warning["code"] == "epoch_time"
    assert warning["message"].startswith("Cascade 2 and 1 more: an event looks like an epoch time")


def test_the_same_id_and_content_is_a_duplicate_and_no_id_is_never_one(api):
    dated = {**ONE, "start": START}
    api.upload(dated)
    same = {**dated, "sources": ["b", "a"], "events": [7.0, 0.5], "start": "2025-03-29T23:30:00Z"}
    anonymous = {"sources": ["a"], "events": [1]}
    answer = api.upload([same, TWO, TWO, anonymous, anonymous])
    assert (answer["accepted"], answer["duplicates"], answer["total"]) == (3, 2, 4)
    assert api.upload(api.stored())["duplicates"] == 4


@pytest.mark.parametrize(
    "change", [{"events": [1]}, {"window": 50}, {"reached": ["p", "q"]}, {"start": START}], ids=str
)
def test_the_same_id_with_other_content_is_a_conflict_or_an_update(api, change):
    api.upload(ONE)
    changed = {**ONE, **change}
    assert "cascade 2: id 'one' is already stored" in refused(api.post("/cascades", json=[TWO, changed]), 409)
    assert content(api.stored()) == [ONE]
    answer = api.upload([TWO, changed], on_conflict="replace")
    assert (answer["accepted"], answer["replaced"], answer["total"]) == (2, 1, 2)
    assert content(api.stored()) == [TWO, changed]


@pytest.mark.parametrize("batch", [1, 2, 100])
def test_an_id_repeated_within_an_upload_however_it_is_batched(api, monkeypatch, batch):
    monkeypatch.setattr(reading, "MOST_CASCADES", batch)
    second, third = {**ONE, "sources": ["c"]}, {**ONE, "sources": ["d"], "events": [1]}
    assert "earlier in this upload" in refused(api.post("/cascades", json=[ONE, TWO, second]), 409)
    assert ok(api.get("/datasets"))["datasets"] == []
    api.upload(ONE)
    answer = api.upload([second, TWO, second, third], on_conflict="replace")
    assert [answer[key] for key in ("accepted", "replaced", "duplicates", "total")] == [2, 1, 1, 2]
    assert codes(answer)[0] == "repeated_id"
    assert ok(api.get("/cascades/one"))["sources"] == ["d"]
    assert totals(api) == (2, 1, 2)


@pytest.mark.parametrize("dialect", ["postgresql"])
@pytest.mark.parametrize("analysed", [False, True])
def test_looking_up_ids_does_not_read_the_upload_again_for_every_batch(api, database, monkeypatch, analysed):
    api.upload(ONE, dataset="small")
    if analysed:
        with database.write() as connection:
            connection.exec_driver_sql("ANALYZE cascades")
    rows_read, finish = [], Revision.finish

    def counting(revision):
        query = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'cascades'"
        rows_read.append(revision._connection.exec_driver_sql(query).scalar_one())
        return finish(revision)

    monkeypatch.setattr(Revision, "finish", counting)
    monkeypatch.setattr(reading, "MOST_CASCADES", 500)
    api.upload([{**ONE, "id": str(n)} for n in range(5000)])
    assert rows_read[0] < 5000


def test_an_idempotency_key_repeats_the_first_answer_and_refuses_another_body(api):
    def send(cascade, key="k1", **params):
        return api.post(
            "/cascades", content=lines([cascade]), headers={**NDJSON, "Idempotency-Key": key}, params=params
        )

    anonymous = {"sources": ["a"], "events": [1]}
    first = ok(send(anonymous), 201)
    api.upload(ONE)
    assert ok(send(anonymous), 201) == first
    assert "Idempotency-Key" in refused(send({**anonymous, "events": [2]}), 422)
    assert "Idempotency-Key" in refused(send(anonymous, time_unit="days"), 422)
    refused(send({**ONE, "events": []}, "k2"), 409)
    assert ok(send(anonymous, "k2"), 201)["total"] == 3


def test_racing_uploads_store_each_cascade_and_each_key_once(api):
    shared = [{"id": str(n), "sources": [f"s{n % 7}"], "events": [n]} for n in range(200)]

    def upload(number):
        api.upload(shared[:: 1 if number % 2 else -1])
        return ok(api.post("/cascades", json={"sources": ["k"], "events": [1]}, headers={"Idempotency-Key": "k"}), 201)

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(upload, range(6)))
    assert all(answer == answers[0] for answer in answers)
    assert totals(api) == (201, 201, 8)
    assert len(api.stored()) == 201
