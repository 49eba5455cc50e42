"""Contributions over HTTP, on a model built by hand."""

import pytest

from reachcurve import Learner
from tests.api.test_budgets import MODEL, table
from tests.support.api import ok, refused

# By day 10 mail brings 20 at its usual amount, radio 10, and the baseline 30.
MARCH = {"id": "march", "start": "2025-03-03", "sources": ["mail", "radio"], "events": [1, 8], "values": [40, 25]}
APRIL = {"start": "2025-04-07", "sources": ["mail"], "amounts": {"mail": 400}, "events": [2], "values": [70]}


@pytest.fixture
def shop(api, monkeypatch):
    monkeypatch.setattr(Learner, "fit", lambda *_, **__: MODEL)
    api.upload([MARCH, APRIL], time_unit="days")
    api.train()
    return api


def test_a_version_answers_from_its_own_cascades_whatever_has_changed_since(shop):
    found = ok(shop.get("/contributions"))
    assert (found["observed"], found["baseline"], found["fitted"]) == pytest.approx((135, 60, 130), rel=1e-6)
    mail = {name: found["sources"][0][name] for name in ("source", "amount", "added", "per_amount", "marginal")}
    assert mail == pytest.approx({"source": "mail", "amount": 500, "added": 60, "per_amount": 0.12, "marginal": 0.06})
    assert shop.delete("/cascades/march").is_success
    shop.train()
    ok(shop.post("/prune"))
    assert ok(shop.get("/contributions?model=1")) == found
    assert ok(shop.get("/contributions"))["observed"] == 70


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_the_table_has_each_periods_parts_which_add_up(shop):
    rows = table(shop.get("/contributions?by=period&end=2025-03-12&format=csv"))
    assert [(row["start"][:10], row["part"], row["source"]) for row in rows[4:]] == [
        ("2025-03-10", "source", "mail"),
        ("2025-03-10", "source", "radio"),
        ("2025-03-10", "shared", ""),
        ("2025-03-10", "baseline", ""),
    ]
    assert [float(row["added"]) for row in rows] == pytest.approx([14, 7, 0, 21, 4, 2, 0, 6], abs=1e-5)
    assert (float(rows[0]["fitted"]), float(rows[0]["observed"])) == pytest.approx((42, 40))


@pytest.mark.parametrize("dialect", ["sqlite"])
def test_bad_questions_name_their_cause(shop):
    assert "ISO 8601" in refused(shop.get("/contributions?start=3/3/2025"), 422)
    assert "not after start" in refused(shop.get("/contributions?start=2025-03-03&end=2025-03-03"), 422)
    assert "no regions" in refused(shop.get("/contributions?region=north"), 422)
    assert "'total' or 'period'" in refused(shop.get("/contributions?by=week"), 422)
    assert "timeline" in refused(shop.post("/allocation", json={"budget": 5, "end": "2026-01-01"}), 422)
    refused(shop.get("/contributions?model=9"), 404)
