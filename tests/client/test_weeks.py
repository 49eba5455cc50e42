"""From the example's weekly table to contributions and a quarter's plan, with a server and without."""

import csv
import io
import json
from datetime import date

import pytest

TABLE = ["examples/weekly.csv", "--accept"]
QUARTER = ["--budget=170000", "--start=2025-12-29", "--end=2026-03-30"]


def test_an_unedited_table_gives_a_quarters_plan_and_no_quarter_in_one_week(run, client):
    rows = list(csv.DictReader(io.StringIO(run("split", *TABLE, *QUARTER, "--csv").stdout.removeprefix("\ufeff"))))
    assert (len(rows), rows[0]["start"][:10], rows[-1]["end"][:10]) == (13 * 5, "2025-12-29", "2026-03-30")
    assert sum(float(row["cost"]) for row in rows) == pytest.approx(170_000)
    assert float(rows[0]["usual_gain_upper"]) > float(rows[0]["usual_gain"]) > 0

    run("import", *TABLE)
    run("train")
    served = client.allocate_budget(170_000, start=date(2025, 12, 29), end=date(2026, 3, 30))
    assert [served.influence, served.optimal] == [pytest.approx(float(rows[0]["split_influence"])), True]
    shown = run("allocate", *QUARTER).stdout
    assert "from 29 Dec 2025 up to 30 Mar 2026" in shown
    assert "23 Mar 2026" in shown
    assert "Give --start and --end" in run("allocate", "--budget=170000", "--t=13w", code=3).stderr
    assert client.allocate_budget(13_000).schedule is None

    year = ["--start=2025-01-01", "--by=period"]
    alone, found = (
        json.loads(run("contributions", *TABLE, *year, "--json").stdout),
        client.contributions(start=date(2025, 1, 1)),
    )
    assert [each["added"] for each in alone["sources"]] == pytest.approx([each.added for each in found.sources])
    assert (len(alone["periods"]), found.fitted) == (51, pytest.approx(found.observed, rel=0.01))
    returns = {each.source: each.per_amount for each in found.sources}
    assert returns["search"] > returns["social"] > returns["radio"]  # as in make_weekly.py
    assert "baseline, with no source" in run("contributions", *year).stdout
    assert "need a FILE" in run("contributions", "--accept", code=2).stderr
