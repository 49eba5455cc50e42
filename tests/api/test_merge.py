"""Exports that agree end in the same stored data, in any order and however often. Where they differ, the last wins."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import numpy as np
import pytest

from tests.support.api import codes, ok, refused

CSV = {"Content-Type": "text/csv"}
FIRST_DAY = datetime(2025, 3, 1)
DAYS = 40
DAILY = {
    **{"time_column": "date", "start_column": "date", "delay_column": "date", "time_unit": "days", "period": "day"},
    **{"count_column": "orders", "value_column": "revenue", "amount_column": "spend"},
    **{"running_totals": "", "repeated_totals": ""},
}
SINGLE = {"time_column": "date", "reached_column": "who", "value_column": "revenue", "time_unit": "hours"}

on_one_database = pytest.mark.parametrize("dialect", ["sqlite"])


def daily_history(rng):
    """A header, and rows with their days. Sources join and leave, and on some days they spend nothing."""
    rows = []
    for campaign in range(5):
        begin = int(rng.integers(DAYS - 2))
        end = min(begin + int(rng.integers(2, 30)), DAYS)
        for number, source in enumerate(rng.permutation(["mail", "radio", "ads"])[: rng.integers(1, 4)]):
            span = sorted(rng.integers(begin, end + 1, 2)) if number else (begin, end)
            for day in range(*span):
                spend = round(rng.uniform(1, 900), 2) * (day == span[0] or rng.random() < 0.8)
                figures = f"{rng.integers(1, 20)},{rng.uniform(0, 500):.2f},{spend}"
                rows.append((day, f"c{campaign},{source},{FIRST_DAY + timedelta(day):%Y-%m-%d},{figures}"))
    return "campaign,source,date,orders,revenue,spend", rows, DAILY


def single_history(rng):
    """Some responses come at one time, and some have no name."""
    rows = []
    for campaign in range(4):
        start = FIRST_DAY + timedelta(int(rng.integers(DAYS - 2)))
        for person in range(rng.integers(1, 40)):
            when = start + timedelta(minutes=970 * int(rng.integers(25)))
            who = "" if person % 5 == 1 else f"p{person}"
            if (day := (when - FIRST_DAY).days) < DAYS:
                rows.append((day, f"c{campaign},mail,{start:%Y-%m-%d},{when.isoformat()},{who},{rng.integers(3)}"))
    return "campaign,source,start,date,who,revenue", rows, SINGLE


def send(api, table, layout=DAILY, key=None, **params):
    headers = CSV | ({"Idempotency-Key": key} if key else {})
    return api.post("/cascades", params={"on_conflict": "merge", **layout, **params}, content=table, headers=headers)


def export(header, rows, begin, end):
    return "\n".join([header, *(row for day, row in rows if begin <= day < end)])


def stored(api, dataset="default"):
    return {one["id"]: one | {"sources": sorted(one["sources"])} for one in api.stored(dataset=dataset)}


def totals(api, dataset):
    return [ok(api.get(f"/datasets/{dataset}"))[name] for name in ("cascades", "events", "sources", "cascades_with")]


@pytest.mark.parametrize("history", [daily_history, single_history])
def test_exports_that_agree_end_alike_in_any_order_with_races_and_retries(open_api, dialect, history):
    apis = [open_api(), open_api()]
    for seed, threads in enumerate([1, 3]):
        rng = np.random.default_rng([seed, *dialect.encode()])
        header, rows, layout = history(rng)
        ok(send(apis[0], export(header, rows, 0, DAYS), layout, dataset=f"whole{seed}"), 201)
        # Every span holds the day `cut`, so each meets those before it, and together they hold all days.
        cut = int(rng.integers(10, 30))
        spans = [(0, cut), (cut, DAYS), *((rng.integers(cut), rng.integers(cut + 1, DAYS)) for _ in range(2))]
        tables = [table for span in spans if "\n" in (table := export(header, rows, *span))]
        order, name = rng.permutation(2 * len(tables)) % len(tables), f"parts{seed}"
        with ThreadPoolExecutor(threads) as pool:
            sent = [
                pool.submit(send, apis[n % 2], tables[at], layout, f"k{at}" if at % 2 else None, dataset=name)
                for n, at in enumerate(order)
            ]
        for response in sent:
            assert not [code for code in codes(ok(response.result(), 201)) if code.endswith("_fell")]
        assert stored(apis[0], name) == stored(apis[0], f"whole{seed}"), seed
        assert totals(apis[0], name) == totals(apis[0], f"whole{seed}")
        assert [ok(send(apis[0], table, layout, dataset=name), 201)["accepted"] for table in tables] == [0] * len(
            tables
        )


def days(first, *counts, **more):
    """A cascade that begins on that day of March."""
    ends = more.pop("ends", list(range(1, len(counts) + 1)))
    return {"id": "c", "sources": ["a"], "start": f"2025-03-{first:02}", "events": ends, "counts": counts} | more


def merge(api, *cascades, **params):
    return api.post("/cascades", params={"on_conflict": "merge", "time_unit": "days", **params}, json=cascades)


def merged(api, *cascades, fields=("events", "counts")):
    """Each is sent twice, in an upload of its own."""
    api.delete("/cascades/c")
    for cascade in cascades:
        ok(merge(api, cascade), 201)
        assert ok(merge(api, cascade), 201)["duplicates"] == 1
    return [api.stored()[0][name] for name in fields]


@on_one_database
def test_the_files_figure_replaces_the_stored_one_and_what_it_lacks_stays(api):
    first = days(1, 5, 3, 2, values=[50, 30, 20], period_amounts={"a": [9, 8, 7]})
    fields = ("counts", "values", "amounts")
    assert merged(api, first, days(2, 4), fields=fields) == [[5, 4, 2], [50, 30, 20], {"a": 24}]
    restated = days(3, 1, 6, values=[10, 60], period_amounts={"a": [1, 2]})
    assert merged(api, first, restated, fields=fields) == [[5, 3, 1, 6], [50, 30, 10, 60], {"a": 20}]
    answer = ok(merge(api, days(4, 0, values=[0], amounts={"a": 0}), dry_run=True))
    assert codes(answer) == ["responses_fell", "values_fell", "amounts_fell"]
    assert answer["replaced_after"] == {"events": 9, "value": 90, "amount": 18}


@on_one_database
def test_stored_boundaries_rule_and_a_part_of_a_period_never_replaces_a_whole_one(api):
    weeks = days(1, 70, 20, ends=[7, 10])
    assert merged(api, weeks, days(1, *[1] * 7)) == [[7, 10], [7, 20]]
    assert merged(api, weeks, days(3, 1, 1)) == [[7, 10], [70, 20]]
    assert merged(api, weeks, days(5, 9, 55, ends=[3, 10])) == [[7, 14], [70, 55]]
    assert merged(api, days(4, 30, 55, ends=[4, 11]), days(1, 70, ends=[7])) == [[7, 14], [70, 55]]
    assert merged(api, days(1, 5, 3), days(1, 20, ends=[7])) == [[1, 2, 7], [5, 3, 12]]
    assert merged(api, days(1, 0, 4, ends=[7, 8]), days(3, 2)) == [
        [2, 3, 7, 8],
        [0, 2, 0, 4],
    ]  # a silence can be parted
    merged(api, days(1, 5, 3))
    assert "do not add up" in refused(merge(api, days(1, 9, ends=[2])), 409)


@on_one_database
def test_a_merge_that_cannot_be_done_rightly_is_refused_whole(api):
    first = days(1, 5, 3, values=[50, 30], period_amounts={"a": [9, 8]})
    ok(merge(api, first), 201)
    before = api.stored()
    for cascade, cause in [
        (days(5, 1, values=[1], amounts={"a": 1}), "from 2025-03-03 to 2025-03-05"),
        (days(3, 1, amounts={"a": 1}), "only some of its responses would have a value"),
        (days(3, 1, values=[1]), "no spend for its new periods"),
        (first | {"counts": None, "period_amounts": None}, "single responses"),
        (first | {"start": "2025-03-01T00:00Z"}, "time zone"),
    ]:
        problem = ok(merge(api, first | {"id": "other"}, cascade), 409)
        assert (problem["code"], cause in problem["detail"]) == ("cannot_merge", True), problem
    assert api.stored() == before


@on_one_database
def test_what_was_stored_without_each_periods_spend_gains_it_or_is_refused(api):
    old, by_period = days(1, 5, 3, amounts={"a": 17}), {"a": [9, 8]}
    assert merged(api, old, days(3, 1, 1, amounts={"a": 4}), fields=["amounts"]) == [{"a": 21}]
    merged(api, old)
    overlapping = days(2, 3, 1, period_amounts={"a": [8, 2]})
    assert "not known for each period" in refused(merge(api, overlapping), 409)
    revision = ok(api.get("/datasets/default"))["revision"]
    assert api.upload(old | {"period_amounts": by_period})["duplicates"] == 1
    assert ok(merge(api, old | {"period_amounts": by_period}), 201)["duplicates"] == 1
    dataset = ok(api.get("/datasets/default"))
    assert (dataset["revision"], dataset["cascades_with"]["period_amounts"]) == (revision, 1)
    ok(merge(api, overlapping), 201)
    assert api.stored()[0]["amounts"] == {"a": 19}


@on_one_database
def test_a_person_counts_once_with_all_their_value_and_an_erased_one_stays_unnamed(api):
    def week(window, *responses):
        events, reached, values = zip(*responses, strict=True)
        return {"id": "c", "sources": ["a"], "window": window, "events": events, "reached": reached, "values": values}

    first, second = week(7, (1, "ann", 10), (2, "bo", 5)), week(14, (9, "ann", 20), (10, "cy", 1))
    whole, fields = week(14, (1, "ann", 30), (2, "bo", 5), (10, "cy", 1)), ("events", "reached", "values")
    for order in ([first, second], [second, first], [whole, first, second], [second, whole, first]):
        assert merged(api, *order, fields=fields) == [list(whole[name]) for name in fields]
    assert "may be in both" in refused(merge(api, week(21, (9, "ann", 25))), 409)
    ok(api.post("/erase", json={"responders": ["ann"]}))
    assert ok(merge(api, whole), 201)["duplicates"] == 1


@on_one_database
def test_a_replacement_says_what_it_loses_though_its_totals_rise(api):
    api.upload(days(1, 5, 3, values=[50, 30], amounts={"a": 17}), time_unit="days")
    preview = ok(api.post("/cascades?on_conflict=replace&dry_run=true", json=days(3, 9, 9, values=[1, 2])))
    assert {warning["code"]: warning["arguments"]["after"] for warning in preview["warnings"]} == {
        "values_fell": 3,
        "amounts_fell": 0,
        "days_fell": 0,
    }
    assert (preview["value"], preview["amount"], preview["replaced_before"]["amount"]) == (3, 0, 17)


@on_one_database
def test_a_tables_silence_is_zero_only_where_it_is_said_to_be(api):
    def table(*rows):
        return "campaign,source,began,date,orders,revenue,spend\n" + "\n".join(f"c,{row}" for row in rows)

    ok(send(api, table("a,2025-03-01,2025-03-01,5,1,9", "b,2025-03-01,2025-03-01,0,0,4")), 201)
    ok(send(api, table("a,2025-03-01,2025-03-02,3,1,8", "b,2025-03-01,2025-03-02,0,0,0")), 201)  # b spent nothing
    later = table("a,2025-03-01,2025-03-04,2,1,7")
    assert "missing_days=zero" in refused(send(api, later), 409)
    assert codes(ok(send(api, later, missing_days="zero"), 201)) == ["gap_filled"]
    # From its stated start, this table is filled with zeros up to its one row.
    ok(send(api, table("a,2025-03-01,2025-03-05,1,1,6"), missing_days="zero", start_column="began"), 201)
    assert [api.stored()[0][name] for name in ("counts", "amounts")] == [[5, 3, 0, 2, 1], {"a": 30, "b": 4}]


@on_one_database
@pytest.mark.parametrize("format", ["ndjson", "csv", "parquet"])
def test_an_export_keeps_each_periods_spend(api, format):
    ok(merge(api, days(1, 5, 3, period_amounts={"a": [9, 0.5]}), days(1, 1) | {"id": "plain"}), 201)
    file = api.get(f"/cascades?format={format}")
    ok(
        api.post(
            "/cascades?dataset=copy", content=file.content, headers={"Content-Type": file.headers["content-type"]}
        ),
        201,
    )
    assert stored(api, "copy") == stored(api)


@on_one_database
def test_each_periods_spend_must_fit_its_cascade(api):
    for fields, cause in [
        ({"period_amounts": {"a": [1]}}, "a number for each of the cascade's counts"),
        ({"period_amounts": {"a": [1, -1]}}, "period_amounts.a[1] is -1"),
        ({"period_amounts": {"b": [1, 1]}}, "not among"),
        ({"period_amounts": {"a": [1, 1]}, "amounts": {"a": 3}}, "adds up to 2"),
    ]:
        assert cause in refused(merge(api, days(1, 5, 3, **fields)), 422)


@on_one_database
def test_the_last_seven_days_of_channels_that_are_always_on_join_into_whole_weeks(open_api, dialect):
    api, header = open_api(), "date,tv spend,search spend,orders"
    rows = [f"{FIRST_DAY + timedelta(day):%F},{50 + day},{day % 5},{40 + day}" for day in range(24)]
    layout = {
        "time_column": "date",
        "count_column": "orders",
        "amount_columns": "tv spend|search spend",
        "delay_column": "date",
    }
    layout |= {"cascade_period": "week", "week_starts": "monday", "period": "day", "time_unit": "days"}
    for name, firsts, length in [("whole", [0], 24), ("parts", [14, 0, 21, 7, 14], 7)]:
        for first in firsts:
            ok(send(api, "\n".join([header, *rows[first : first + length]]), layout, dataset=name), 201)
    assert stored(api, "parts") == stored(api, "whole")
    assert totals(api, "parts")[:2] == [5, sum(range(40, 64))]
