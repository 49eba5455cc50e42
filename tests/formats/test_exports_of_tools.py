"""Rows of single responses as databases, R, pandas and analytics tools write them."""

import pytest

from tests.formats.conftest import described, left_out, table

HEADER = "campaign,channel,delay"


@pytest.mark.parametrize(
    ("both", "one"),
    [
        ("{tv,sms}", "{tv}"),
        ('{""tv"",""sms""}', "{tv}"),
        ("[tv, sms]", "[tv]"),
        ("['tv', 'sms']", "['tv']"),
        ("['tv' 'sms']", "['tv']"),
        ("('tv', 'sms')", "('tv',)"),
        ('c(""tv"", ""sms"")', "tv"),
        ("tv > sms", "tv"),
    ],
)
def test_a_list_in_a_cell_is_several_sources(files, both, one):
    content = table(HEADER, f'x,"{both}",1', f'y,"{one}",2')
    contents = files.accepted(content) if one == "tv" else files.read(content)
    assert [cascade.sources for cascade in contents.cascades] == [["tv", "sms"], ["tv"]]


def test_a_list_of_one_number_is_that_number(files):
    assert files.cascades(table(HEADER, 'x,"[3, 7]",1', "y,[3],2")) == [(["3", "7"], [1]), (["3"], [2])]


def test_a_bar_can_stay_in_a_name(files):
    content = table(HEADER, "x,Shop | Brand,1")
    assert files.warnings(content) == ["split_sources"]
    assert files.cascades(content, list_separator="none") == [(["Shop | Brand"], [1])]


def test_only_a_mark_makes_a_control(files):
    assert files.cascades(table(HEADER, "x,[],1", "y,none,2"), control_sources="none") == [([], [1]), ([], [2])]
    assert files.questions(table(HEADER, "x,a,1", "y,,2")) == {"leave_out": "no_source"}


@pytest.mark.parametrize("mark", ["NA", "\\N", "NULL", "(not set)", "<NA>", "NaN", "null", ""])
def test_a_responder_without_a_name_is_a_response(files, mark):
    content = table(f"{HEADER},responder", f"x,NA,1,{mark}", f"x,NA,2,{mark}", "x,NA,3,ann")
    assert files.cascades(content) == [(["NA"], [1, 2, 3], [None, None, "ann"])]


def test_no_value_is_no_time_and_no_id(files):
    contents = files.read(table(HEADER, "x,a,1", "y,b,NA", "(not set),c,2", "z,\\N,3"), time_unit="days")
    assert described(contents) == {"x": {"sources": ["a"], "events": [1]}, "y": {"sources": ["b"], "events": []}}
    assert left_out(contents) == {"no_cascade": 1, "no_source": 1}
    assert [w.code for w in contents.warnings] == ["rows_left_out"]
    assert files.questions(table(HEADER, "x,a,1", "y,b,n/a")) == {"no_value": "n/a"}
    assert files.cascades(table(f"{HEADER},responder", "x,a,1,NA"), no_value="") == [(["a"], [1], ["NA"])]


@pytest.mark.parametrize(("name", "yes", "no"), [("E", 1, 0), ("converted", "TRUE", "FALSE"), ("censored", 0, 1)])
def test_a_censored_row_is_no_response(files, name, yes, no):
    content = table(f"campaign,channel,T,{name}", f"x,a,2,{yes}", f"x,a,30,{no}", f"y,b,3,{yes}")
    contents = files.accepted(content)
    assert [(c.events.tolist(), c.window) for c in contents.cascades] == [([2], 30), ([3], None)]
    assert left_out(contents) == {"no_response": 1}


@pytest.mark.parametrize(
    ("columns", "cells", "asked"),
    [
        ("start,time", "2025033108,2025040110", []),
        ("start,time", "202503310800,202504011000", []),
        ("start,delay", "2025-03-31 08:00,P1DT2H", []),
        ("start,date,time", "2025-03-31 08:00,2025-04-01,10:00", ["clock_column"]),
        ("start,date,time", "2025-03-31 08:00,45748,10:00", ["clock_column", "epoch_unit"]),
        ("start,Date,Hour", "2025-03-31 08:00,20250401,10", ["clock_column"]),
        ("start,Date,Time of day", "2025-03-31 08:00,1 Apr 2025,10:00 AM", ["clock_column"]),
        ("Start date,Start hour,time", "2025-03-31,8,2025-04-01 10:00", ["start_clock_column"]),
        ("Mailed on,time", "2025-03-31 08:00,2025-04-01 10:00", ["start_column"]),
        (
            "start,event_date,event_timestamp",
            "2025-03-31 08:00,20250401,1743501600000000",
            ["time_column", "epoch_unit", "time_zone"],
        ),
    ],
)
def test_a_time_keeps_both_its_day_and_its_hour(files, columns, cells, asked):
    content = table(f"campaign,channel,{columns}", f"x,a,{cells}")
    assert not asked or list(files.questions(content)) == asked
    assert (files.accepted(content) if asked else files.read(content)).cascades[0].events.tolist() == [26]


def test_a_zone_is_given_to_dates_without_one(files):
    content = table("campaign,channel,start,time", "x,a,2025-03-30 01:00,2025-03-30 04:00")
    assert (files.events(content), files.events(content, time_zone="Europe/Berlin")) == ([3], [2])


def test_a_date_alone_may_be_the_day_of_the_start(files):
    content = table("campaign,channel,sent at,date", *(f"x,a,2025-03-02 09:00,2025-03-0{day}" for day in (2, 3)))
    assert files.events(content) == [0, 15]


def test_without_a_start_column_a_cascade_can_begin_at_its_first_row(files):
    content = table("campaign,channel,time", "x,a,2025-03-20 12:00", "x,a,2025-03-20 10:00")
    assert files.questions(content) == {"start_column": "time"}
    assert files.cascades(content, start_column="time") == [(["a"], [0, 2], "2025-03-20T10:00:00")]


def test_a_table_of_who_acted_is_proposed_as_one_whatever_its_names(files):
    content = table("law,county,passed_year", "x,a,1950", "x,b,1953", "y,b,1960", "y,a,1961")
    assert files.questions(content) == {"cascade_column": "law", "node_column": "county", "time_column": "passed_year"}
    assert [cascade.events.tolist() for cascade in files.accepted(content).cascades] == [[3], [1]]


def test_ids_that_a_program_took_for_numbers_are_noticed(files):
    assert "line 2, column 'campaign'" in files.refusal(table(HEADER, "1.2345678901234568e+18,a,1"))
    assert files.warnings(table(f"{HEADER},responder", "x,a,1,17.0", "y,a,2,17")) == ["similar_ids"]


@pytest.mark.parametrize("row", ["Total: Account, --,3", "Grand total,,3", ",,3,Grand total", "Total: Search,a,3"])
def test_a_row_of_totals_is_left_out_with_a_warning(files, row):
    contents = files.read(table(HEADER, row, "Total,a,1", "x,a,2", "", HEADER), time_unit="days")
    assert (contents.ids, [w.code for w in contents.warnings]) == (["Total", "x"], ["total_row"])
    assert (contents.rows.read, left_out(contents)) == (2, {"total": 1, "empty": 1, "repeated_header": 1})


def test_a_file_that_is_cut_short_invents_no_source(files):
    content = table(f"{HEADER},window", "x,mail,1,48") + "y,ma"
    assert files.refusal(content).startswith("line 3 lacks its last cells")
    assert files.accepted(content).ids == ["x"]
    assert files.warnings(content + "\n") == ["short_row"]


def test_a_responder_without_a_time_is_named(files):
    contents = files.read(table(f"{HEADER},responder", "x,a,1,ann", "x,a,,bo"), time_unit="days")
    assert ([w.message[:7] for w in contents.warnings], left_out(contents)) == (["Line 3:"], {"no_time": 1})


@pytest.mark.parametrize("who", ["source", "node"])
def test_a_time_past_the_window_is_named_by_its_own_line(files, who):
    content = table(f"cascade,{who},time,window", *(f"x,n{time},{time},48" for time in (0, 1, 60, 2)))
    assert files.refusal(content).startswith("line 4, column 'time' is '60', past the window of 48")
    contents = files.accepted(content)
    assert (contents.cascades[0].events.max(), left_out(contents)) == (2, {"after_window": 1})


def test_a_table_without_a_header_has_numbered_columns(files):
    roles = {"cascade_column": "1", "source_column": "2", "time_column": "3"}
    assert files.cascades("x,a,1\nx,a,2\n", header_row=0, **roles) == [(["a"], [1, 2])]


def test_research_and_json_files_take_other_tools_spellings(files):
    assert files.cascades("7 1.0e+1,8 12,\n", "a.txt", format="forest") == [(["7"], [2], ["8"])]
    line = '{"sources": ["a"], "start": "2025-03-01 09:00:00 UTC", "events": ["2025-03-01 10:30:00.000 UTC"]}'
    assert files.events(line, "a.ndjson") == [1.5]
