"""Rows that do not mean what they seem to: kinds, ids that repeat, missing numbers, periods that come twice."""

from datetime import date, timedelta

import pytest

from tests.formats.conftest import described, left_out, table

MONDAY = date(2025, 1, 6)


def responses(name, cells, header="campaign,channel,delay"):
    """Two campaigns, which take the cells in turn."""
    return table(f"{header},{name}", *(("xy"[n % 2], "ab"[n % 2], n + 1, cell) for n, cell in enumerate(cells)))


def weeks(*rows, header="week,tv_spend,web_spend,orders"):
    return table(header, *((MONDAY + timedelta(7 * n), *row) for n, row in enumerate(rows)))


def sizes(contents):
    return [len(c.events) if c.counts is None else sum(c.counts) for c in contents.cascades]


def codes(contents):
    return [warning.code for warning in contents.warnings if warning.code != "time_unit_assumed"]


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("status", "approved", "Declined"),
        ("Zustand", "bezahlt", "storniert"),
        ("what", "click", "hard_bounce"),
        ("is_bot", "0", "1"),
        ("Fraud?", "no", "yes"),
        ("Bot", "nein", "ja"),
        ("is_valid", "true", "false"),
        ("refunded_at", "", "2025-03-04"),
    ],
)
def test_rows_that_are_no_responses_are_asked_about_and_left_out(files, name, good, bad):
    content = responses(name, [good, bad, good, bad, bad, bad])
    (question,) = files.doubt(content).questions
    assert (question.code, question.column) == ("which_rows", name)
    contents = files.accepted(content)
    assert (sizes(contents), left_out(contents), codes(contents)) == ([2, 0], {"filtered": 4}, ["rows_filtered"])
    everything = files.read(content, only_rows=question.choices[-1])
    assert (sizes(everything), codes(everything)) == ([3, 3], [])


def test_a_source_whose_rows_are_all_void_brought_nothing(files):
    for name, cells in (("review", ["ok", "rejected"]), ("is_bot", "01")):
        assert sizes(files.accepted(responses(name, cells * 3))) == [3, 0]


def test_a_kind_that_the_cells_do_not_settle_is_named_until_it_is_answered(files):
    content = responses("Besuch", "011010011001")
    contents = files.accepted(content)
    assert (sizes(contents), codes(contents)) == ([6, 6], ["mixed_rows"])
    assert "'Besuch' sorts the rows into kinds ('0' on 6, '1' on 6)" in contents.warnings[0].message
    assert sizes(files.read(content, only_rows={"besuch": ["1"]})) == [3, 3]
    saved = contents.layout.model_copy(update={"only_rows": None})
    assert codes(files.read(content, layout=saved)) == ["mixed_rows"]
    assert "no column is named 'visit'" in files.refusal(content, only_rows={"visit": ["1"]})


def test_a_column_that_only_describes_raises_no_question(files):
    assert codes(files.read(responses("device", ["phone", "phone", "desktop"] * 4))) == ["mixed_rows"]
    assert codes(files.read(responses("Campaign status", ["enabled", "cancelled"] * 6))) == []
    holidays = weeks(
        *((5 + n, 9 - n % 3, n % 4, n % 2) for n in range(12)), header="week,tv_spend,web_spend,orders,xmas"
    )
    assert "only_rows" not in files.questions(holidays)


def test_two_currencies_are_not_added_up_unasked(files):
    content = responses("revenue,cur", ["5,EUR", "900,JPY"] * 3)
    assert sizes(files.read(content)) == [3, 3]
    assert "'EUR' on 3, 'JPY' on 3" in files.refusal(content, value_column="revenue")


def test_in_a_table_of_counts_a_filtered_row_takes_its_spend_along(files):
    rows = ("x,a,0,purchase,2,10", "x,a,0,page view,90,1", "y,a,0,page view,70,1")
    roles = {"count_column": "n", "amount_column": "cost", "only_rows": '{"event": "Purchase"}'}
    read = described(files.read(table("campaign,channel,day,event,n,cost", *rows), **roles))
    assert [(c["counts"], c["amounts"]) for c in read.values()] == [([2], {"a": 10})]


def test_rows_of_one_order_are_one_response(files):
    rows = ("x,a,2,7,40", "x,a,1,7,40", "x,a,3,8,0.1", "x,a,3,8,0.2", "x,a,4,,1", "x,a,5,,1", "y,a,1,7,9")
    contents = files.accepted(table("campaign,channel,delay,Order No,revenue", *rows), value_column="revenue")
    assert [(c["events"], c["values"]) for c in described(contents).values()] == [
        ([1, 3, 4, 5], [40, 0.3, 1, 1]),
        ([1], [9]),
    ]
    assert left_out(contents) == {"same_response": 2}


def test_a_person_on_many_rows_is_asked_about_and_another_id_is_named(files):
    ids = [f"u{n}" for n in range(20)] + ["u0", "u1"]
    assert sizes(files.accepted(responses("Reader", ids))) == [10, 10]
    assert codes(files.read(responses("Karte", ids))) == ["repeated_ids"]
    assert codes(files.read(responses("Karte", ids[:20]))) == []


@pytest.mark.parametrize("nobody", ["[removed]", "00000000000000000000", "guest"])
def test_an_id_for_many_people_loses_no_response(files, nobody):
    contents = files.accepted(responses("responder", [nobody, "ann"] + [nobody] * 6))
    assert [cascade.reached for cascade in contents.cascades] == [None, ["ann", None, None, None]]
    acts = table("post,user,time", "x,ann,0", *(("x", nobody, n) for n in range(1, 5)), "x,bo,9")
    assert files.accepted(acts).cascades[0].reached == [None] * 4 + ["bo"]


def test_a_source_that_refers_itself_again_and_again_counts_once(files):
    rows = (("x", "ann", n, "ann" if n % 2 else f"u{n}") for n in range(30))
    contents = files.accepted(table("campaign,channel,delay,friend", *rows, "x,ann,40,bo"))
    assert (sizes(contents), "source_responded" in codes(contents)) == ([17], True)


def test_the_author_is_the_source_though_the_post_has_no_row(files):
    content = table("post,user,time,original_author", "x,bo,2025-03-01 10:00,ann", "x,cy,2025-03-01 11:00,ann")
    (cascade,) = files.accepted(content).cascades
    assert (cascade.sources, cascade.reached) == (["ann"], ["bo", "cy"])
    assert files.cascades(content + "x,ann,2025-03-01 09:00,ann\n")[0][0] == ["ann"]


def test_a_source_that_was_renamed_stays_one(files):
    content = table("campaign,channel,delay,channel_id", "x,tv,1,1", "y,Television,1,1", "z,web,1,2")
    assert [cascade.sources for cascade in files.accepted(content, source_column=None).cascades] == [
        ["1"],
        ["1"],
        ["2"],
    ]


@pytest.mark.parametrize(("both", "others"), [("a b", ["a", "b"]), ("a > b", ["b > c", "c > a"])])
def test_other_ways_to_list_sources_are_asked_about(files, both, others):
    content = table("campaign,channel,delay", *((n, cell, 1) for n, cell in enumerate([both, *others])))
    assert files.accepted(content).cascades[0].sources == ["a", "b"]


def test_missing_spend_and_counts_are_not_zero(files):
    contents = files.accepted(weeks((5, "NA", 3), (6, "", 4), (7, 1, "NA"), (8, "-", 0)))
    read = described(contents).values()
    assert [(c["sources"], c["amounts"]) for c in read] == [
        (["tv", "web"], {"tv": 5}),
        (["tv"], {"tv": 6}),
        (["tv"], {"tv": 8}),
    ]
    assert (left_out(contents), codes(contents)) == ({"after_gap": 1}, ["missing_amount", "after_gap"])


def test_an_empty_cell_of_spend_is_missing_only_where_others_say_0(files):
    assert files.questions(weeks((5, 0, 3), (6, "", 4), (7, 1, 2), (8, 2, 5)))["missing_amounts"] == "unknown"
    assert "missing_amounts" not in files.questions(weeks((5, "", 3), (6, "", 4), (7, 1, 2), (8, 2, 5)))


def test_missing_revenue_is_that_of_the_other_responses(files):
    content = table("campaign,channel,day,orders,revenue", "x,a,0,2,20", "x,a,1,3,", "x,a,2,0,", "x,a,3,1,40")
    assert described(files.accepted(content))["x"]["values"] == [20, 60, 0, 40]
    assert described(files.accepted(content, missing_values="zero"))["x"]["values"] == [20, 0, 0, 40]


def test_a_refund_is_set_off_against_other_days(files):
    rows = ("x,a,0,1,-$5", "x,a,1,2,20", "x,a,2,3,10", "x,a,3,0,($14.00)", "x,a,4,1,7", "y,a,0,1,-3")
    contents = files.accepted(table("campaign,channel,day,orders,revenue", *rows))
    assert [c["values"] for c in described(contents).values()] == [[0, 11, 0, 0, 7], [0]]
    assert codes(contents) == ["negative_number"]
    assert "give a number from 0" in files.refusal(responses("revenue", [5, -5]), value_column="revenue")


def test_a_period_that_comes_twice_counts_once(files):
    content = weeks((5, 1, 3), (6, 2, 4), (7, 1, 5)) + f"{MONDAY + timedelta(14)},7,2,6\n"
    contents = files.accepted(content)
    assert (sizes(contents), left_out(contents)) == ([3, 4, 6], {"repeated_row": 1})
    assert sizes(files.accepted(content, repeated_rows="add")) == [3, 4, 11]
    by_device = table("campaign,channel,day,device,orders", "x,a,0,phone,1", "x,a,0,desktop,2", "x,a,1,phone,5")
    assert sizes(files.read(by_device, count_column="orders")) == [8]


def test_regions_are_kept_apart(files):
    rows = [(place, MONDAY + timedelta(7 * n), 5 + n, n, 9) for place in ("east", "west") for n in range(3)]
    contents = files.accepted(table("area,week,tv_spend,web_spend,orders", *rows[:-1]))
    assert (contents.ids[-2:], sizes(contents)) == (["west 2025-01-06", "west 2025-01-13"], [9] * 5)


@pytest.mark.parametrize(
    ("name", "cells", "start", "windows"),
    [
        ("date", ["2024-01-31", "2024-02-29", "2024-03-31"], "2024-01-01", [31, 29, 31]),
        ("date", ["2024-01-01", "2024-04-01", "2024-10-01"], "2024-01-01", [91, 91, 92]),
        ("date", ["2024-04-30", "2024-07-31", "2024-10-31"], "2024-02-01", [90, 92, 92]),
        ("date", ["Q3 2024", "2024-Q4", "2025Q1"], "2024-07-01", [92, 92, 90]),
        ("date", ["2024-01-08", "2024-01-22", "2024-02-19"], "2024-01-08", [14] * 3),
        ("date", ["2024-01-08", "2024-02-05", "2024-03-04"], "2024-01-08", [28] * 3),
        ("date", ["2022-12-31", "2023-12-31", "2024-12-31"], "2022-01-01", [365, 365, 366]),
        ("period", [202411, 202412, 202501], "2024-11-01", [30, 31, 31]),
        ("period", [202451, 202452, 202501], "2024-12-16", [7] * 3),
        ("date", ["2024-01-15", "2024-02-15", "2024-03-15"], "2024-01-01", [31, 29, 31]),
        ("date", ["12/2023", "2024/01", "Feb-24"], "2023-12-01", [31, 31, 29]),
        ("date", ["KW 1 2024", "2024W02", "Week 3 2024"], "2024-01-01", [7] * 3),
        ("date", ["2024-01-01 - 2024-01-07", "2024-01-08 to 2024-01-14", "2024-01-15"], "2024-01-01", [7] * 3),
        ("week", ["2024-01", "2024-02", "2024-03"], "2024-01-01", [7] * 3),
        ("year", [2021, 2022, 2023], "2021-01-01", [1] * 3),
        ("Jahr,KW", ["2024,52", "2025,1", "2025,2"], "2024-12-23", [7] * 3),
        ("month,year", ["Dec,2024", "Jan,2025", "2,2025"], "2024-12-01", [31, 31, 28]),
    ],
)
def test_periods_are_told_from_their_spacing_and_spelling(files, name, cells, start, windows):
    rows = ((cell, 5 + n, 9 - n, 3 - n) for n, cell in enumerate(cells))
    read = list(described(files.accepted(table(f"{name},tv_spend,web_spend,orders", *rows))).values())
    assert (read[0]["start"], [cascade["window"] for cascade in read]) == (start, windows)


def test_days_are_those_of_the_users_zone(files):
    stamps = ["2025-03-28T23:00Z", "2025-03-29T23:00Z", "2025-03-30T22:00Z", "2025-03-31T22:00Z"]
    content = table("campaign,channel,date,orders", *(("x", "a", stamp, 4 - n) for n, stamp in enumerate(stamps)))
    assert files.questions(content)["time_zone"] == "Europe/Berlin"
    read = described(files.accepted(content, time_zone="Europe/Paris"))["x"]
    assert (read["start"], read["counts"]) == ("2025-03-29T00:00:00+01:00", [4, 3, 2, 1])


def test_a_mistyped_year_and_a_short_row_are_named(files):
    rows = [f"x,a,{MONDAY + timedelta(n)},{n % 3 + 1},{n % 5}" for n in range(20)]
    for changed, cause in (
        (rows[7].replace("2025", "2052"), "has a date that lies far"),
        (rows[7][:-4], "lacks its last"),
    ):
        content = table("campaign,channel,date,orders,cost", *rows[:7], changed, *rows[8:])
        assert f"line 9 {cause}" in files.refusal(content)
        assert files.accepted(content).cascades[0].window == 20
    late = [f"x,a,2025-01-06,{2025 + 27 * (n == 5)}-01-07 {n:02}:00" for n in range(24)]
    assert files.warnings(table("campaign,channel,start,time", *late)) == ["far_date"]


def test_a_row_for_each_mailing_is_a_campaign(files):
    rows = [(f"Issue {n}", ["Cooks", "Runners"][n % 2], MONDAY + timedelta(3 * n), 40 - n) for n in range(4)]
    read = described(files.accepted(table("Subject,Segment,Sent on,Clicks", *rows), watched_for="3d"))
    assert read["Issue 1"] == {
        "sources": ["Runners"],
        "events": [3],
        "window": 3,
        "start": "2025-01-09",
        "counts": [39],
    }


def test_figures_that_do_not_add_up_or_compare_are_named(files):
    assert codes(files.accepted(table("campaign,channel,day,Unique users", "x,a,0,9", "x,a,1,7"))) == ["not_additive"]
    micros = files.accepted(table("campaign,channel,day,orders,Cost micros", "x,a,0,2,12340000"))
    assert micros.cascades[0].amounts == {"a": 12.34}


def test_a_flag_that_is_named_like_a_day_is_not_the_time(files):
    rows = ((n % 2, MONDAY + timedelta(7 * n), 5 + n, 9 - n, n % 3) for n in range(8))
    assert files.questions(table("Boxing Day,begins,tv_spend,web_spend,orders", *rows))["time_column"] == "begins"


def test_each_periods_spend_is_kept(files):
    content = table("campaign,channel,day,orders,cost", "x,a,0,1,5", "x,b,0,2,0", "x,b,2,1,3.5", "x,a,3,0,1")
    contents = files.accepted(content, delay_column="")
    assert contents.cascades[0].period_amounts == {"a": [5, 0, 0, 1], "b": [0, 0, 3.5, 0]}


def test_a_paid_channel_that_pauses_in_a_later_table_did_not_run(files):
    header = "campaign,channel,day,orders,cost"
    layout = files.accepted(table(header, "x,tv,0,4,9", "x,mail,0,3,0")).layout
    later = files.read(table(header, "y,tv,0,1,0", "y,mail,0,3,0"), layout=layout)
    assert (later.cascades[0].amounts, sorted(codes(later))) == ({"tv": 0}, ["free_source", "idle_source"])


def test_a_status_of_unknown_words_is_told_by_what_stands_or_earns(files):
    assert sizes(files.accepted(responses("status", ["approved", "approved", "held by QA"] * 4))) == [4, 4]
    earning = responses("tila,commission", ["A,4.50", "A,2", "Z,0.00"] * 6)
    assert sizes(files.accepted(earning)) == [6, 6]
