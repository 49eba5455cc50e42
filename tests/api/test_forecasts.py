import csv
import io
from dataclasses import replace

import pytest

from reachcurve.limits import MAX_QUANTILES
from reachcurve.service import registry
from tests.support.api import codes, ok, refused

on_sqlite = pytest.mark.parametrize("dialect", ["sqlite"])


def forecast(api, *cascades, **question):
    return api.post("/forecast", json={"cascades": cascades, **question})


@on_sqlite
def test_new_and_running_campaigns_are_forecast_by_the_model_that_draws_curves(trained):
    running = {"id": 7, "sources": ["a"], "window": 2.5, "events": [2, 0.5, 1, 1, 1, 1.5, 2, 2]}
    answer = ok(forecast(trained, {"sources": ["a"]}, running, t=[1, "60h", 10], quantiles=[0.1, 0.5, 0.9], target=5))
    new, old = answer["results"]
    assert (answer["model_version"], answer["t"], answer["quantiles"]) == (1, [1, 2.5, 10], [0.1, 0.5, 0.9])
    assert new["expected"] == trained.influence(["a"], [1, 2.5, 10])["influence"]
    assert (new["outcomes"][1], new["so_far"], new["id"]) == ([1, 2, 4], None, None)
    assert {type(outcome) for row in new["outcomes"] for outcome in row} == {int}
    assert new["chance"][-1] < 0.2
    assert [row[:2] for row in old["outcomes"]] == [[4, 8]] * 3
    assert (old["id"], old["expected"][:2], old["chance"]) == ("7", [4, 8], [0, 1, 1])
    assert (old["so_far"]["status"], old["so_far"]["observed"]) == ("ahead", 8)
    assert "far_from_expected" in codes(ok(forecast(trained, running | {"events": [1] * 200}))["results"][0])
    one = ok(trained.get("/forecast?sources=a&t=1,60h&t=10&quantiles=0.1,0.5,0.9&target=5"))
    assert one["outcomes"] == new["outcomes"]
    assert one["chance"] == pytest.approx(new["chance"])
    assert ok(forecast(trained))["results"] == []
    assert codes(ok(trained.get("/forecast?sources="))) == ["empty_set"]


@on_sqlite
def test_a_cascade_is_read_as_an_upload_is_and_a_source_may_be_still_to_start(trained):
    plain = {"sources": ["a", "b"], "window": 2, "events": [1, 2], "delays": {"b": 5}}
    dated = {
        "sources": ["a", "b", "a"],
        "time_unit": "hours",
        "start": "2025-03-01T00:00:00Z",
        "window": 48,
        "events": ["2025-03-02T01:00:00+01:00", 48, 30],
        "reached": ["x", None, "x"],
        "delays": {"b": "2025-03-06T00:00:00Z"},
    }
    counted = plain | {"counts": [1, 1], "delays": {"b": "5d"}}
    first, second, third = ok(forecast(trained, plain, dated, counted, t=[2, 5, 10]))["results"]
    assert first["outcomes"] == second["outcomes"] == third["outcomes"]
    assert first["outcomes"][2] == [2, 4, 5]
    assert codes(second) == ["repeated_responses"]


def test_a_stored_cascade_is_forecast_from_what_was_appended(trained):
    trained.upload([{"id": "now/1", "sources": ["a"], "events": [1], "window": 1.5}])
    before = ok(trained.get("/cascades/now/1/forecast?t=10"))
    assert (before["id"], before["outcomes"][2], before["so_far"]["status"]) == ("now/1", [4], "on_track")
    ok(trained.post("/cascades/now/1/events", json={"events": [], "window": 3.5}))
    after = ok(trained.get("/cascades/now%2F1/forecast?t=10"))
    assert (after["so_far"]["window"], after["so_far"]["status"]) == (3.5, "behind")
    assert after["expected"] < before["expected"]
    assert "'then'" in refused(trained.get("/cascades/then/forecast"), 404)

    trained.upload([{"id": "done", "sources": ["a"], "events": [1, 2]}, {"id": "plan", "sources": ["a"], "events": []}])
    done, plan = (ok(trained.get(f"/cascades/{id}/forecast?t=10")) for id in ("done", "plan"))
    assert (done["outcomes"], codes(done)[-1]) == ([[2]] * 5, "no_window")
    assert (plan["outcomes"][2], plan["so_far"], codes(plan)) == ([4], None, ["no_window"])


@on_sqlite
def test_a_cascade_whose_id_ends_like_the_route_can_still_be_read(trained):
    trained.upload(
        [{"id": id, "sources": ["a"], "events": [1], "window": 2} for id in ("x", "x/forecast", "y/forecast")]
    )
    assert ok(trained.get("/cascades/x%2Fforecast"))["id"] == "x/forecast"
    assert ok(trained.get("/cascades/y/forecast"))["events"] == [1]
    assert ok(trained.get("/cascades/x/forecast"))["so_far"]["observed"] == 1
    assert ok(trained.get("/cascades/x/forecast/forecast"))["id"] == "x/forecast"


@on_sqlite
def test_csv_has_a_row_for_each_time_and_keeps_ids_as_text(trained):
    cascades = [{"sources": ["a"]}, {"id": "=1+1", "sources": ["a"], "window": 2, "events": [1, 2]}]
    body = {"cascades": cascades, "t": [2, 10], "quantiles": [0.5], "target": 3}
    response = trained.post("/forecast?format=csv", json=body)
    rows = list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
    assert [(row["cascade"], float(row["t"]), row["q0.5"], row["so_far_status"]) for row in rows] == [
        ("1", 2, "2", ""),
        ("1", 10, "4", ""),
        ("2", 2, "2", "on_track"),
        ("2", 10, "4", "on_track"),
    ]
    assert float(rows[-1]["chance"]) > 0.9
    assert not rows[-1]["id"].startswith("=")
    assert "so_far" not in trained.get("/forecast?sources=a&format=csv").text


@on_sqlite
def test_bad_questions_name_their_cause(trained):
    good = {"sources": ["a"]}
    for response, cause in [
        (forecast(trained, good, {"sources": ["a"], "events": [1]}), "cascades[1]: it has events but no window"),
        (forecast(trained, {"sources": ["a"], "events": [3], "window": 2}), "past the window"),
        (forecast(trained, good, {"sources": ["A"]}), "cascades[1]: the model never saw 'A'"),
        (forecast(trained, {"sources": ["a"], "delays": {"b": 1}}), "not among"),
        (forecast(trained, {"sources": ["a"], "amounts": {"a": 5}}), "no cascade recorded an amount"),
        (forecast(trained, good, quantiles=[5, 95]), "quantiles[0]"),
        (forecast(trained, good, quantiles=[0.5] * (MAX_QUANTILES + 1)), "at most 100"),
        (forecast(trained, good, target=-1), "target"),
        (forecast(trained, *[good] * 41, t=list(range(10_000))), "more than 2,000,000 values"),
        (trained.get("/forecast?sources=a&quantiles=0"), "quantiles[0]"),
        (trained.get("/forecast?sources=a&target=nan"), "target"),
    ]:
        assert cause in refused(response, 422)
    assert codes(ok(forecast(trained, {"sources": ["A"]}, unknown="typical"))["results"][0]) == ["unknown_sources"]


@on_sqlite
def test_a_version_of_the_first_format_says_to_train_again(trained, monkeypatch):
    load = registry.load_model
    monkeypatch.setattr(registry, "load_model", lambda file: replace(load(file), outcomes=None))
    for response in (trained.get("/forecast?sources=a"), forecast(trained)):
        assert "train again" in refused(response, 409)
    assert ok(trained.get("/seeds?k=1"))["outcome"] is None
    assert "outcome_lower" not in trained.get("/seeds?k=2&delay=a:1&format=csv").text


@on_sqlite
def test_plans_show_the_range_of_the_forecast_of_their_set(trained):
    found = ok(trained.get("/forecast?sources=a,b&quantiles=0.05,0.5,0.95"))
    lower, median, upper = (row[-1] for row in found["outcomes"])
    for address in ("/seeds?k=2", "/seeds/evaluate?sources=a,b"):
        plan = ok(trained.get(address))
        expected = {"expected": plan["influence"], "lower": lower, "median": median, "upper": upper}
        assert plan["outcome"] == pytest.approx(expected | {"includes_baseline": False})
        assert [plan["curve"]["outcome_lower"], plan["curve"]["outcome_upper"]] == found["outcomes"][::2]
        assert "outcome_upper,outcome_includes_baseline" in trained.get(f"{address}&format=csv").text
