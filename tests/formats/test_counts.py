"""Tables of counts, revenue and spend, in the shapes that ad platforms and marketing mix models give them."""

from datetime import date, timedelta

import pytest

from tests.formats.conftest import described, left_out, table

MONDAY = date(2025, 3, 17)
SPRING = {
    "sources": ["search", "video"],
    "events": [1, 2, 3],
    "window": 3,
    "start": "2025-03-17",
    "counts": [4, 9.5, 0],
    "values": [1200.5, 90, 0],
    "amounts": {"search": 60, "video": 25},
    "delays": {"video": 1},
}
BY_CHANNEL = table(
    "Date,Campaign,Channel,Clicks,Spend,Conversions,Revenue,Cost / conv.",
    '2025-03-17,spring,search,70,$10.00,4,"1,200.50",2.5',
    "2025-03-18,spring,search,30,$30.00,7,60,4.3",
    "2025-03-18,spring,video,90,$20.00,2.5,30,8",
    "2025-03-19,spring,search,10,$20.00,0,0,--",
    "2025-03-19,spring,video,10,$5.00,0,0,--",
)
SHAPES = {
    "a row for each channel": BY_CHANNEL,
    "with a title and totals": f'Ads\n"March, 2025"\n{BY_CHANNEL}Total: Account, --, --,210,$85.00,13.5,1290.5,6\n',
    "with a subtotal for a day": BY_CHANNEL + "2025-03-18,spring,Total,120,$50.00,9.5,90,5\n",
    "saved in German": table(
        "Tag;Kampagne;Kanal;Kosten;Käufe;Umsatz",
        "19.03.2025;spring;search;20,00 €;0;0",
        "19.03.2025;spring;video;5,00 €;0;0",
        "18.03.2025;spring;video;20,00 €;2,5;30",
        "18.03.2025;spring;search;30,00 €;7;60",
        "17.03.2025;spring;search;10,00 €;4;1.200,50",
    ),
    "responses repeated for the campaign": table(
        "day,campaign,channel,cost,orders,revenue",
        "20250317,spring,search,10,4,1200.5",
        "20250318,spring,search,30,9.5,90",
        "20250318,spring,video,20,9.5,90",
        "20250319,spring,search,20,0,0",
        "20250319,spring,video,5,0,0",
    ),
    "zeros before a channel or its campaign began": BY_CHANNEL
    + "2025-03-17,spring,video,0,0,0,0,\n2025-03-16,spring,search,0,0,0,0,\n",
    "a column of spend for each channel": table(
        "Campaign,Date,search_spend,Spend: video (EUR),radio spend,Orders,Revenue",
        "spring,17 Mar 2025,10,0,0,4,1200.5",
        "spring,18 Mar 2025,30,20,0,9.5,90",
        "spring,19 Mar 2025,20,5,,0,0",
    ),
    "a start for each channel": table(
        "Reporting date,Campaign name,Platform,Start date,Amount spent (USD),Results,Conversion value",
        "2025-03-17,spring,search,2025-03-17,10,4,1200.5",
        "2025-03-18,spring,search,2025-03-17,50,7,60",
        "2025-03-18,spring,video,2025-03-18,20,2.5,30",
        "2025-03-19,spring,video,2025-03-18,5,0,0",
    ),
    "serial dates": BY_CHANNEL.replace("2025-03-17", "45733")
    .replace("2025-03-18", "45734")
    .replace("2025-03-19", "45735"),
    "running totals": table(
        "date,campaign,channel,cumulative spend,cumulative orders,cumulative revenue",
        "2025-03-17,spring,search,10,4,1200.5",
        "2025-03-18,spring,search,40,11,1260.5",
        "2025-03-18,spring,video,20,2.5,30",
        "2025-03-19,spring,search,60,11,1260.5",
        "2025-03-19,spring,video,25,2.5,30",
    ),
}


def days(*counts, first=0, campaign="x"):
    return [(campaign, "a", first + day, count) for day, count in enumerate(counts) if count is not None]


@pytest.mark.parametrize("content", SHAPES.values(), ids=SHAPES)
def test_a_daily_export_goes_unedited_to_a_cascade_in_one_round_of_questions(files, content):
    contents = files.accepted(content)
    assert (described(contents), contents.time_unit) == ({"spring": SPRING}, "days")
    assert described(files.read(content, layout=contents.layout.model_dump_json())) == {"spring": SPRING}
    assert described(files.read(content, **files.questions(content))) == {"spring": SPRING}


def test_all_questions_come_at_once_and_nothing_is_applied_unasked(files):
    assert files.questions(BY_CHANNEL) == {
        "count_column": "Conversions",
        "value_column": "Revenue",
        "amount_column": "Spend",
        "start_column": "Date",
        "delay_column": "Date",
    }
    plain = files.accepted(BY_CHANNEL, value_column="", amount_column="", delay_column="")
    assert described(plain)["spring"].keys() == {"sources", "events", "window", "start", "counts"}
    assert plain.table.other_columns == ["Clicks", "Spend", "Revenue", "Cost / conv."]


@pytest.mark.parametrize("name", ["Conversions", "n", "Key events", "number of orders", "Clicks", "Ostot"])
def test_a_count_is_never_taken_for_one_response(files, name):
    content = table(f"campaign,channel,day,{name}", *days(5, 0, 7, 2, 9, 1))
    assert files.questions(content) == {"count_column": name}
    assert described(files.accepted(content))["x"]["counts"] == [5, 0, 7, 2, 9, 1]
    assert files.events(content, count_column="") == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("count", [1] * 6),
        ("follower_count", [9, 9, 8, 7, 9, 9]),
        ("row", range(6)),
        ("Revenue", [9, 4, 8, 7, 9, 2]),
        ("Spend", [50] * 6),
        ("status", [1] * 6),
    ],
)
def test_a_column_that_changes_no_count_is_only_named(files, name, cells):
    contents = files.read(table(f"campaign,channel,day,{name}", *days(*cells)))
    assert described(contents) == {"x": {"sources": ["a"], "events": [0, 1, 2, 3, 4, 5]}}
    assert contents.table.other_columns == [name]
    assert [w.code for w in contents.warnings] == ["unused_column"] * (name in ("Revenue", "Spend"))


def test_days_count_from_0_or_1(files):
    content = table("campaign,channel,day,orders", *days(5, 3, first=1))
    assert files.questions(content, count_column="orders") == {"count_from": "1"}
    assert files.events(content, count_column="orders", count_from=1) == [1, 2]
    from_0 = files.read(content, count_column="orders", count_from=0, missing_days="zero")
    assert described(from_0)["x"] == {"sources": ["a"], "events": [1, 2, 3], "window": 3, "counts": [0, 5, 3]}


def test_a_missing_day_is_zero_or_ends_what_is_known(files):
    content = table("campaign,channel,day,orders", *days(5, None, None, 3), *days(2, campaign="y"))
    assert files.questions(content, count_column="orders") == {"missing_days": "zero"}
    zero = described(files.read(content, count_column="orders", missing_days="zero"))
    assert [(c["events"], c["counts"]) for c in zero.values()] == [([1, 3, 4], [5, 0, 3]), ([1, 4], [2, 0])]
    unknown = files.read(content, count_column="orders", missing_days="unknown")
    assert [(c["window"], c["counts"]) for c in described(unknown).values()] == [(1, [5]), (1, [2])]
    assert (left_out(unknown), [w.code for w in unknown.warnings]) == ({"after_gap": 1}, ["after_gap"])


@pytest.mark.parametrize(
    ("name", "times", "events"),
    [
        ("Week", ["2025-03-03", "2025-03-10"], [7, 14]),
        ("Date", ["2025-03-03", "2025-03-10"], [7, 14]),
        ("Week", ["2025-W10", "2025-W11"], [7, 14]),
        ("Week ending", ["2025-03-09", "2025-03-16"], [7, 14]),
        ("Week", [0, 1], [7, 14]),
        ("Date", ["2025-03-03T00:00", "2025-03-03T01:00"], [1 / 24, 2 / 24]),
        ("Month", ["2025-03", "2025-04"], [29, 59]),
    ],
)
def test_a_row_covers_its_whole_period(files, name, times, events):
    content = table(f"campaign,channel,start,{name},orders", *(("x", "a", "2025-03-03", t, 3) for t in times))
    assert files.accepted(content, time_unit="days").cascades[0].events == pytest.approx(events)


def test_days_stay_whole_where_the_clocks_change(files):
    stamps = ["2025-03-29T00:00+01:00", "2025-03-30T00:00+01:00", "2025-03-31T00:00+02:00"]
    content = table("campaign,channel,date,orders", *(("x", "a", stamp, 2) for stamp in stamps))
    assert files.accepted(content).cascades[0].events.tolist() == [1, 2, 3]


def test_totals_that_only_rise_are_asked_about_and_may_not_fall(files):
    content = table("campaign,channel,day,orders", *days(2, 5, None, 9, 10))
    assert files.questions(content, count_column="orders") == {"running_totals": "orders"}
    read = described(files.accepted(content))["x"]
    assert (read["events"], read["counts"]) == ([1, 2, 4, 5], [2, 3, 4, 1])
    falling = content + "x,a,5,8\n"
    assert "line 6, column 'orders' is '8'" in files.refusal(falling, count_column="orders", running_totals="orders")


def test_always_on_channels_give_a_cascade_for_each_whole_week(files):
    rows = [
        (MONDAY + timedelta(day), channel, spend, 2 + day % 2)
        for day in range(2, 19)
        for channel, spend in (("tv", 10 * (day < 9)), ("(direct)", 0))
    ]
    content = table("date,channel,spend,conversions", *rows)
    contents = files.accepted(content, repeated_totals="")
    first, second = described(contents).values()
    assert (contents.ids, contents.layout.week_starts) == (["2025-03-19", "2025-03-26"], "wednesday")
    assert (first["counts"], first["amounts"], second["amounts"]) == ([4, 6, 4, 6, 4, 6, 4], {"tv": 70}, {"tv": 0})
    assert left_out(contents) == {"partial_period": 6}
    assert files.accepted(content, week_starts="monday").ids == ["2025-03-24"]
    assert len(files.accepted(content, cascade_period="day").ids) == 17


def test_always_on_campaigns_are_the_sources(files):
    rows = [
        (MONDAY + timedelta(day), name, "Search", 5 + day, 9 - day + len(name))
        for day in range(7)
        for name in ("A | UK", "Bb | UK")
    ]
    content = table("Day,Campaign,Campaign type,Cost,Conversions", *rows)
    (week,) = described(files.accepted(content)).values()
    assert (week["amounts"], sum(week["counts"])) == ({"A | UK": 56, "Bb | UK": 56}, 175)
    apart = files.accepted(content, source_column="Campaign", cascade_column="Campaign", cascade_period="week")
    assert apart.ids == ["A | UK 2025-03-17", "Bb | UK 2025-03-17"]


def test_a_marketing_mix_table_has_a_cascade_a_week_and_a_week_without_spend_is_a_control(files):
    content = table(
        "DATE,revenue,tv_S,ooh_S,tv_I", "2025-03-16,900.5,40,0,7", "2025-03-23,300,0,0,0", "2025-03-30,80,,,"
    )
    assert "at line 4 has no value in column 'tv_S'" in files.refusal(content)
    read = described(files.accepted(content))
    assert [(c["sources"], c["values"], c["window"]) for c in read.values()] == [(["tv"], [900.5], 7), ([], [300], 7)]


def test_a_row_may_hold_a_whole_campaign(files):
    content = table(
        "Campaign,Channel,Start date,End date,Spend,Orders",
        "x,a,2025-03-17,2025-03-23,5,3",
        "x,b,2025-03-17,2025-03-23,6,4",
    )
    read = described(files.accepted(content))["x"]
    assert (read["events"], read["counts"], read["amounts"]) == ([7], [7], {"a": 5, "b": 6})


def test_a_source_that_never_costs_anything_still_ran(files):
    content = table("campaign,channel,day,orders,cost", "x,mail,0,3,0", "x,tv,0,4,9", "y,tv,0,1,0")
    contents = files.accepted(content)
    assert [c["amounts"] for c in described(contents).values()] == [{"tv": 9}, {"tv": 0}]
    assert [w.code for w in contents.warnings] == ["free_source"]


def test_a_copied_row_is_noticed(files):
    content = table("campaign,channel,day,orders", *days(5, 3), *days(5), "x,b,1,4")
    assert [w.code for w in files.accepted(content).warnings] == ["repeated_rows"]


def test_single_responses_take_values_amounts_and_first_days(files):
    content = table(
        "campaign,channel,time,revenue,budget,first day", "x,a,1,9.5,500,0", "x,a,2,,500,0", "x,b,3,4,70,2d"
    )
    roles = {"value_column": "revenue", "amount_column": "budget", "delay_column": "first day", "time_unit": "days"}
    assert files.questions(content, **roles) == {"repeated_totals": "budget"}
    read = described(files.accepted(content, **roles))["x"]
    assert (read["values"], read["amounts"], read["delays"]) == ([9.5, 0, 4], {"a": 500, "b": 70}, {"a": 0, "b": 2})


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("x,a,1,2e15,1", "line 3, column 'orders' is '2e15': give a number from 0"),
        ("x,a,1,<10,1", "line 3, column 'orders' is '<10': that is not a number"),
        ("x,a|b,1,2,1", "line 3, column 'cost' is '1': its row has 2 sources"),
        ("x,a,1,2,€1", "earlier rows are in $"),
        ("x,a,0.5,2,1", "overlaps"),
    ],
)
def test_a_bad_number_is_refused_with_its_row(files, row, cause):
    content = table("campaign,channel,day,orders,cost", "x,a,0,3,$4", row)
    assert cause in files.refusal(content, count_column="orders", amount_column="cost", period="day")


def test_responses_are_joined_to_their_campaigns(files):
    campaigns = table(
        "id,offer_type,start_date,end_date,letters",
        "1,bread,2025-03-01,2025-03-10,200",
        "2,milk,2025-03-05,2025-03-11,50",
        "3,milk,2024-12-01,2025-03-31,70",
    )
    responses = table(
        "household_id,campaign_id,used_on", "h1,1,2025-03-02", "h1,1,2025-03-04", "h2,1,2025-03-10", "h3,3,2025-03-11"
    )
    contents = files.accepted(responses, campaigns=campaigns, time_unit="days")
    assert described(contents)["1"] == {
        "sources": ["bread"],
        "events": [1, 9],
        "window": 10,
        "reached": ["h1", "h2"],
        "start": "2025-03-01",
        "amounts": {"bread": 200},
    }
    assert (described(contents)["2"]["events"], left_out(contents)) == ([], {"repeated_response": 1})
    assert "outside_the_data" in [w.code for w in contents.warnings]
    watched = {"observed_from": "2025-01-01", "observed_until": "2025-03-11", "layout": contents.layout}
    within = files.read(responses, campaigns=campaigns, **watched)
    assert [(id, c["window"]) for id, c in described(within).items()] == [("1", 10), ("2", 6)]
    german = campaigns.replace(",", ";").replace("200", "1.200")
    assert files.questions(responses, campaigns=german, layout=contents.layout) == {"decimal": "comma"}
    stray = responses + "h4,9,2025-03-02\n"
    assert "campaign '9' at line 6" in files.refusal(stray, campaigns=campaigns, layout=contents.layout)
