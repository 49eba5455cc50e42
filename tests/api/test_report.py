"""The report says what the other routes say, and is safe to mail."""

from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

import reachcurve as rc
from reachcurve.figures import about, day
from reachcurve.simulation.timelines import random_business
from tests.planning.worlds import SHOP
from tests.support.api import ok, refused

pytestmark = pytest.mark.parametrize("dialect", ["sqlite"])

HOSTILE = '</title></svg><script>alert(1)</script>"><img src=x onerror=y>{{ 7 * 7 }}'
TAGS = """html head meta title style body h1 h2 h3 p b bdi small ul li dl dt dd div figure figcaption footer
table thead tr th td svg rect path text polygon polyline circle"""


class Report(HTMLParser):
    """Its text. It fails on anything that could run or fetch."""

    def __init__(self, html):
        super().__init__()
        self.pieces, self.tags = [], set()
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())
        assert self.tags <= set(TAGS.split())
        assert not any(word in self.text for word in ("url(", "@import", "None", " nan"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.pieces.append(" " if tag == "td" else "")
        assert not any(name.startswith("on") or name in ("src", "href", "style") for name, _ in attributes)

    def handle_data(self, data):
        self.pieces.append(data)


def report(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "text/html; charset=utf-8"), response.text
    assert "default-src 'none'" in response.headers["content-security-policy"]
    return Report(response.text)


def dated(source, size, days):
    return [
        {"id": f"{size}-{day}", "sources": [source], "events": [1] * size, "window": 2, "start": f"2025-03-{day:02}"}
        for day in days
    ]


def test_a_plan_with_its_checks_and_record_in_which_users_text_stays_text(api):
    api.upload(dated(HOSTILE, 9, range(1, 21)) + dated("b\u202e", 4, range(1, 21)), time_unit="days")
    api.train()
    question = {"k": 2, "t": "1d", "explain": HOSTILE, "rounds": 3, "cost": [f"{HOSTILE}:30", "b\u202e:12.5"]}
    plan, first = (
        ok(api.get("/seeds", params=question)),
        report(api.get("/report", params=question | {"title": HOSTILE})),
    )
    assert f"Run 2 sources for 42.5. That is expected to add {about(plan['influence'])} responses" in first.text
    assert f"{HOSTILE} {about(plan['seeds'][0]['gain'])}" in first.text
    assert (first.text.count(HOSTILE) > 2, "\u202e" in first.text, "polyline" in first.tags) == (True, False, True)
    for said in (*plan["explanations"], plan["trials"], *ok(api.get("/models/1"))["checks"]):
        assert said["message"] in first.text
    assert "No new campaign" in first.text
    assert (
        f"{HOSTILE} {about(ok(api.get('/contributions'))['sources'][0]['added'])}" in first.text.partition("brought")[2]
    )

    api.upload(dated(HOSTILE, 11, range(22, 27)))
    for settings, shown in (({"cuts": 1}, True), ({"cuts": 1, "horizon": 1.5}, False)):
        api.wait(ok(api.post("/backtest", json=settings), 202))
        later = report(api.get("/report")).text
        assert ("At 1 past date" in later, "No replay" in later) == (shown, not shown)
    assert ("The decision" in later, "against 5 new campaigns" in later, "55 came" in later) == (False, True, True)


def test_a_split_and_which_decision_is_meant(api):
    ok(api.post("/demo?kind=spend"), 201)
    api.train(measure="value")
    question = {"budget": 3000, "limits": {"newsletter": {"max": 100}}, "own": {}, "prices": {"radio": 2}}
    split = ok(api.post("/allocation", json=question))
    assert f"add {about(split['influence'])} in revenue" in report(api.post("/report", json=question)).text
    for query, said in [
        ("budget=3000", "Spend 3,000 on"),
        ("budget=0", "No source is worth running"),
        ("target=1e9", "The target is not met"),
        ("target=1&decision=plan", "Run 1 source in one period."),
        ("k=2", "Run 2 sources in one period."),
    ]:
        assert said in report(api.get(f"/report?{query}")).text
    for query, cause in [("k=1&smallest_spend=5", "a split takes no k"), ("t=1", "budget"), ("limits=1", "unknown")]:
        assert cause in refused(api.get(f"/report?{query}"), 422)
    refused(api.get("/report?model=9"), 404)


def test_a_dated_split_has_its_schedule_and_the_past_has_a_plot(dialect):
    business = random_business(np.random.default_rng(0), n_periods=44, n_channels=3, n_regions=2)
    cascades = [replace(each, region=HOSTILE + each.region) for each in business.cascades(0, 40)]
    model = rc.Learner().fit(cascades, time_unit="days")
    split = rc.allocate_budget(model, 9000, end=business.start(43))
    found = Report(rc.html_report(model, split, contributions=rc.contributions(model, cascades, by="period")))
    assert all(day(period.start) in found.text and period.region in found.text for period in split.schedule)
    assert f"The gain over it is {about(split.usual.gain)}" in found.text
    assert ("It learned from 80 past periods" in found.text, "polyline" in found.tags) == (True, True)


def test_the_library_writes_one_too(dialect):
    text = Report(rc.html_report(SHOP, rc.select_seeds(SHOP, 2), time_unit="hours")).text
    assert "add 8.0 responses within 10 hours" in text
    assert "report is weak" in text
    with pytest.raises(rc.InvalidInput, match="select_seeds"):
        rc.html_report(SHOP, rc.plan_frontier(SHOP, 2))
