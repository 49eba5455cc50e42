"""Counts, values, amounts, delays, controls and unnamed responders, from an upload to an export."""

import json
from collections import Counter

import pytest

from reachcurve import read_cascades
from reachcurve.service import browse, export
from tests.api.test_upload import content
from tests.support.api import NDJSON, codes, lines, ok, refused

SHOP = {
    "id": "shop",
    "sources": ["mail", "radio"],
    "events": [1, 2, 3],
    "window": 3,
    "counts": [41, 0, 6.5],
    "values": [950.5, 0, 1400],
    "amounts": {"mail": 300, "radio": 0},
    "delays": {"radio": 2},
}
QUIET = {"id": "quiet", "sources": [], "events": [7], "window": 7, "counts": [80]}
NAMED = {"id": "named", "sources": ["mail"], "events": [1, 2, 2], "reached": ["NA", None, None], "values": [5, 1, 2]}
PLAIN = {"id": "plain", "sources": ["mail"], "events": [1, 2]}
ALL = [SHOP, QUIET, NAMED, PLAIN]

on_one_database = pytest.mark.parametrize("dialect", ["sqlite"])


def dataset(api):
    return ok(api.get("/datasets/default"))


def test_all_comes_back_whole_and_the_totals_follow(api):
    api.upload(ALL, time_unit="days")
    assert content(api.stored()) == ALL
    held = dataset(api)
    assert (held["events"], held["sources"], held["controls"]) == (132.5, 2, 1)
    assert +Counter(held["cascades_with"]) == {"reached": 1, "counts": 2, "values": 2, "amounts": 1, "delays": 1}
    exported = api.get("/cascades?format=ndjson").content
    assert [json.loads(line) for line in exported.splitlines()] == [{**c, "time_unit": "days"} for c in ALL]
    assert ok(api.post("/cascades", content=exported, headers=NDJSON), 201)["duplicates"] == 4
    table = api.get("/cascades?format=csv").content
    assert ok(api.post("/cascades", content=table, headers={"Content-Type": "text/csv"}), 201)["duplicates"] == 4
    for cascade in ALL:
        api.delete(f"/cascades/{cascade['id']}")
    held = dataset(api)
    assert {held["events"], held["controls"], *held["cascades_with"].values()} == {0}


@on_one_database
def test_a_csv_export_has_only_the_columns_in_use(api):
    def table():
        return api.get("/cascades?format=csv").content.decode("utf-8-sig").splitlines()

    api.upload(PLAIN, time_unit="days")
    assert table()[0] == "cascade,source,time,start,window,reached,time_unit"
    api.upload([QUIET, {**PLAIN, "id": "late", "events": [3], "delays": {"mail": 2}}])
    assert table()[0] == "cascade,source,time,start,window,reached,time_unit,count,delay"
    assert table()[3:] == ["quiet,[],7.0,,7.0,,days,80.0,", "late,mail,,,,,days,,2.0", "late,,3.0,,,,days,,"]


@on_one_database
def test_totals_are_whole_numbers_where_they_can_be_and_never_drift(api):
    api.upload([{**QUIET, "id": id, "counts": [count]} for id, count in [("a", 0.1), ("b", 0.2), ("c", 1e15)]])
    api.delete("/cascades/c")
    assert dataset(api)["events"] == 0.3
    answer = api.upload({**QUIET, "counts": [0.7]})
    assert (answer["after"]["events"], type(answer["after"]["events"]), type(dataset(api)["events"])) == (1, int, int)


@on_one_database
def test_values_and_names_follow_their_events_into_order(api):
    shuffled = {**NAMED, "events": [2, 1, 2], "reached": [None, "NA", None], "values": [2, 5, 1]}
    assert api.upload([shuffled, NAMED], time_unit="days")["duplicates"] == 1
    again = {"id": "again", "sources": ["a"], "events": [3, 1, 2], "reached": ["p", "p", None], "values": [4, 1, 2]}
    assert codes(api.upload([again, {**PLAIN, "reached": [None, None]}])) == ["repeated_responses"]
    merged = {**again, "events": [1, 2], "reached": ["p", None], "values": [5, 2]}
    assert content(api.stored()) == [NAMED, merged, PLAIN]


@on_one_database
def test_delays_are_converted_like_all_times(api):
    api.upload(PLAIN, time_unit="hours")
    delays = {"a": 0.1, "b": "2d", "c": "1h30m", "d": "2025-03-02T06:00Z"}
    api.upload({"sources": [*"abcd"], "start": "2025-03-01T00:00Z", "events": [], "delays": delays}, time_unit="days")
    assert api.stored()[1]["delays"] == {"a": 2.4, "b": 48, "c": 1.5, "d": 30}


@on_one_database
def test_each_field_is_part_of_the_content(api):
    api.upload(SHOP)
    assert (
        api.upload({**SHOP, "sources": ["radio", "mail"], "amounts": {"radio": -0.0, "mail": 300}})["duplicates"] == 1
    )
    for change in [
        {"counts": [41, 1, 6.5]},
        {"values": None},
        {"counts": SHOP["values"], "values": SHOP["counts"]},
        {"amounts": {"mail": 0, "radio": 300}},
        {"delays": {"mail": 2}},
    ]:
        refused(api.post("/cascades", json=SHOP | change), 409)


@on_one_database
def test_an_error_names_the_cascade_the_field_and_the_value(api):
    for change, field, cause in [
        ({"counts": [1, 2]}, "counts", "it has 2 numbers for 3 events"),
        ({"values": [1]}, "values", "it has 1 numbers for 3 events"),
        ({"counts": None, "values": []}, "values", "it has 0 numbers for 3 events"),
        ({"counts": [1, -2, 3]}, "counts", "counts[1] is -2"),
        ({"values": [1, 2, "3"]}, "values", "values[2] is '3'"),
        ({"events": [1, 3, 2]}, "events[2]", "events[2] is 2, not after the one before, which is 3"),
        ({"events": [0, 1, 2]}, "events[0]", "events[0] is 0, not after the start"),
        ({"reached": ["p", "q", "r"]}, "counts", "both `counts` and `reached`"),
        ({"amounts": {"tv": 5}}, "amounts", "amounts['tv'] is 5, but 'tv' is not among"),
        ({"amounts": {"mail": -1}}, "amounts", "amounts.mail is -1"),
        ({"sources": [], "amounts": None}, "delays", "a control has none"),
        ({"delays": {"radio": 4}}, "delays", "delays['radio'] is 4, past the window of 3"),
        ({"delays": {"radio": "1w"}}, "delays", "delays['radio'] is '1w', past the window of 3"),
        ({"delays": {"radio": "2"}}, "delays['radio']", "a number without quotes"),
        ({"delays": {"radio": "soon"}}, None, "delays['radio'] is 'soon'"),
    ]:
        response = api.post("/cascades?time_unit=days", content=lines([PLAIN, SHOP | change]), headers=NDJSON)
        detail = refused(response, 422)
        assert (detail.startswith("line 2: "), cause in detail, "'shop'" in detail) == (True, True, True), detail
        assert response.json().get("field") == field
    assert ok(api.get("/datasets"))["datasets"] == []


def test_the_library_reads_the_same_fields(tmp_path):
    (path := tmp_path / "shop.ndjson").write_text(lines(ALL))
    shop, quiet, named, _ = read_cascades(path).cascades
    assert (shop.counts.tolist(), shop.values.tolist()) == (SHOP["counts"], SHOP["values"])
    assert (shop.amounts, shop.delays, quiet.sources, named.reached) == (
        SHOP["amounts"],
        {"radio": 2},
        [],
        NAMED["reached"],
    )


def test_a_replacement_that_loses_responses_or_names_says_so(api):
    api.upload(ALL, time_unit="days")
    fewer = [{**QUIET, "counts": [30]}, {**NAMED, "reached": None}, {**SHOP, "counts": [500, 0, 0]}]
    dry = ok(api.post("/cascades?on_conflict=replace&dry_run=true", json=fewer))
    for answer in (dry, api.upload(fewer, on_conflict="replace")):
        assert answer["before"] == {"cascades": 4, "events": 132.5, "named_events": 1}
        assert answer["after"] == {"cascades": 4, "events": 535, "named_events": 0}
        assert codes(answer) == ["responses_fell", "names_fell"]
        assert "'quiet', from 80 responses to 30" in answer["warnings"][0]["message"]
    assert codes(api.upload([QUIET, NAMED], on_conflict="replace")) == []


def test_a_new_data_set_needs_a_free_name_and_any_name_can_be_deleted(api):
    params, key = {"dataset": ".", "new_dataset": True}, {"Idempotency-Key": "k"}
    first = ok(api.post("/cascades", json=PLAIN, params=params, headers=key), 201)
    assert ok(api.post("/cascades", json=PLAIN, params=params, headers=key), 201) == first
    for more, headers in [({}, {}), ({"dry_run": True}, {}), ({}, {"Idempotency-Key": "other"})]:
        response = api.post("/cascades", json=QUIET, params=params | more, headers=headers)
        assert (response.status_code, response.json()["code"]) == (409, "name_taken")
    refused(api.delete("/datasets"), 422)
    assert api.delete("/datasets", params={"dataset": "."}).status_code == 204
    assert ok(api.get("/datasets"))["datasets"] == []


def test_a_page_ends_at_its_size_and_an_export_has_all(api, monkeypatch):
    for module in (browse, export):
        monkeypatch.setattr(module, "MAX_PAGE_BYTES", 1000)
    sizes = {"a": 50, "b": 50, "c": 500, "d": 1, "e": 1}
    named = {"id": "f", "sources": ["s"], "events": [1], "reached": ["東" * 170]}
    api.upload(
        [*({"id": id, "sources": ["s"], "events": [1] * n} for id, n in sizes.items()), named, named | {"id": "g"}]
    )
    pages, cursor = [], {}
    while cursor is not None:
        page = ok(api.get("/cascades", params=cursor))
        pages.append("".join(cascade["id"] for cascade in page["cascades"]))
        cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
    assert pages == ["ab", "c", "def", "g"]
    assert [json.loads(line)["id"] for line in api.get("/cascades?format=ndjson").text.splitlines()] == [*"abcdefg"]
