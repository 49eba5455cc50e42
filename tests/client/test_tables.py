"""Layouts, joined tables, Parquet, data frames and attributes, through the client and the command line."""

import json
import os
import re
import shlex
import threading
from datetime import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pytest

import reachcurve as rc
from tests.client.conftest import PAIR
from tests.support.api import codes

DAILY = """Campaign,Date,mail spend,web radio spend,Orders,Revenue,Note
a,2025-03-01,100,0,7,70.5,x
a,2025-03-02,0,40,3,31,y
b,2025-04-01,50,0,4,44,z
b,2025-04-02,0,0,0,0,w
"""
RICH = [
    rc.Cascade(["a", "=b"], [1, 2], 3, None, datetime(2025, 3, 1), [4, 0.5], [9.25, 1], {"a": 300}, {"=b": 1}),
    rc.Cascade([], [7], 7, counts=[80]),
    rc.Cascade(["007"], [0.125, 2], 5, ["ann", None]),
]


def test_all_questions_come_with_a_layout_that_answers_them_and_is_remembered(client, tmp_path):
    (path := tmp_path / "daily.csv").write_text(DAILY)
    with pytest.raises(rc.Ambiguous) as served:
        client.upload_file(path)
    with pytest.raises(rc.Ambiguous) as alone:
        rc.read_cascades(path)
    assert vars(served.value) == vars(alone.value)
    assert {"count_column", "amount_columns", "value_column"} < {each.parameter for each in served.value.questions}
    result = client.upload_file(path, layout=served.value.layout)
    assert (result.rows.read, result.unused_columns) == (4, ["Note"])
    stored = client.cascade("a")
    assert (stored.counts, stored.values, stored.amounts) == ([7, 3], [70.5, 31], {"mail": 100, "web radio": 40})
    assert client.layouts()[0].layout.value_column == "Revenue"
    assert client.upload_file(path).duplicates == 2
    client.forget_layouts()
    with pytest.raises(rc.Ambiguous):
        client.upload_file(path)


def test_the_flags_that_are_printed_answer_the_questions(run, client):
    Path("daily.csv").write_text(DAILY)
    asked = run("import", "daily.csv", "--save-layout=proposed.json", code=3).stderr
    first_choices = [line.partition("  or  ")[0] for line in re.findall(r"^   (--.*)", asked, re.M)]
    assert f"leaves {len(first_choices)} questions open" in asked
    accepted = run("import", "daily.csv", "--accept", "--dry-run").stdout
    assert accepted.startswith(f"Accepted the proposed layout: {' '.join(first_choices)}\n")
    assert "Rows: read 4 of 4." in accepted
    ways = [shlex.split(" ".join(first_choices)), ["--layout=proposed.json"], ["--accept"]]
    answers = [json.loads(run("import", "daily.csv", *way, "--dry-run", "--json").stdout) for way in ways]
    assert [answer["layout"] for answer in answers] == [json.loads(Path("proposed.json").read_text())] * 3
    assert ["layout_accepted" in codes(answer) for answer in answers] == [False, False, True]

    run("import", "daily.csv", "--layout=proposed.json", "--value-column=")
    assert client.cascade("a").values is None
    assert "--amount-columns 'mail spend|web radio spend'" in run("layouts", "list").stdout
    assert "skipped 2" in run("import", "daily.csv").stdout
    run("layouts", "forget")
    run("import", "daily.csv", code=3)


def test_accepting_warns_of_a_guess_and_never_replaces_what_was_said(run):
    Path("d.csv").write_text("cascade,node,time\nc,a,03/04/2025\nc,b,04/04/2025\n,c,04/04/2025\n")
    shown = run("import", "d.csv", "--accept", "--dry-run").stdout
    assert "Nothing in the file settles --date-order dmy" in shown
    assert "left out 1 as no_cascade (first in row 4)" in shown
    assert "--date-order" not in run("import", "d.csv", "--accept", "--date-order=mdy", "--dry-run").stdout
    assert "no column is named 'tme'" in run("import", "d.csv", "--accept", "--time-column=tme", code=3).stderr
    assert "is not JSON" in run("import", "d.csv", "--layout=d.csv", code=3).stderr
    run("import", "d.csv", "--accept", "--save-layout=d.csv", code=2)
    assert Path("d.csv").read_text().startswith("cascade")


def test_a_pipe_can_be_accepted(run):
    os.mkfifo("piped.csv")
    threading.Thread(target=Path("piped.csv").write_text, args=(DAILY,), daemon=True).start()
    assert "Stored 2 cascades" in run("import", "piped.csv", "--accept").stdout


def test_two_tables_are_joined(run, client):
    Path("orders.csv").write_text("campaign,time\nspring,1\nspring,2.5\n")
    campaigns = pd.DataFrame({"campaign": ["spring", "quiet"], "source": ["mail", "radio"], "window": [7, 7]})
    campaigns.to_parquet("campaigns.parquet")
    run("import", "orders.csv", "--campaigns=campaigns.parquet")
    assert {each.id: each.events for each in client.cascades()} == {"spring": [1, 2.5], "quiet": []}
    assert client.upload(pd.read_csv("orders.csv"), campaigns=campaigns).duplicates == 2


def test_every_field_comes_back_from_frames_and_from_parquet(run, client):
    assert client.upload(RICH, time_unit="days", dry_run=True).events == 86.5
    client.upload(RICH, time_unit="days", new_dataset=True)
    first = next(client.cascades())
    assert (first.counts, first.values, first.amounts, first.delays) == ([4, 0.5], [9.25, 1], {"a": 300}, {"=b": 1})
    for library, kind in (("pandas", pd.DataFrame), ("polars", pl.DataFrame)):
        assert isinstance(frame := client.cascades_frame(library), kind)
        assert client.upload(frame).duplicates == 3
    assert client.upload(client.cascades()).duplicates == 3
    run("export", "all.parquet")
    assert "skipped 3" in run("import", "all.parquet").stdout
    run("import", "all.parquet", "--new-dataset", code=4)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_a_frame_is_stored_as_the_library_reads_it(client, make):
    frame = make(
        {
            "cascade": ["x, y", "x, y"],
            "source": [["a|b", "c"]] * 2,
            "start": [datetime(2025, 3, 4)] * 2,
            "time": [datetime(2025, 3, 4, 6), datetime(2025, 3, 5)],
            "window": [datetime(2025, 3, 7) - datetime(2025, 3, 4)] * 2,
            "reached": [17.0, None],
        }
    )
    client.upload(frame, time_unit="hours")
    stored, (read,) = client.cascade("x, y"), rc.read_cascades(frame, time_unit="hours").cascades
    assert (stored.sources, stored.events, stored.window, stored.reached) == (["a|b", "c"], [6, 24], 72, ["17", None])
    assert (read.sources, list(read.events), read.window, read.reached) == (["a|b", "c"], [6, 24], 72, ["17", None])


def test_attributes_go_in_and_out(run, client):
    client.upload(PAIR)
    assert client.upload_sources({"a": {"followers": 1200, "topic": "food"}, "new/1": {"followers": 5}}).accepted == 2
    for library in ("pandas", "polars"):
        assert client.upload_sources(client.attributes_frame(library), replace=True).duplicates == 2
    Path("more.txt").write_text("source;zip;skip\nb;01234;1\n")
    flags = ["more.txt", "--attribute-columns=zip", "--text-columns=zip"]
    assert "Would store" in run("sources", "import", *flags, "--dry-run").stdout
    assert "Not used: 'skip'" in run("sources", "import", *flags).stdout
    assert [(each.cascades, each.attributes) for each in client.sources(search="B")] == [(10, {"zip": "01234"})]
    for name in ("out.csv", "out.ndjson", "out.parquet"):
        run("sources", "export", name)
        assert "skipped 3" in run("sources", "import", name).stdout
    run("sources", "delete", "new/1")
    listed = run("sources", "list").stdout
    assert ("topic = 'food'" in listed, "new/1" in listed) == (True, False)
    assert client.read_costs("examples/costs.csv").costs == rc.read_costs("examples/costs.csv").costs
