"""Questions about a shop with spend, which share one trained version."""

import csv
import io
import json
from datetime import datetime, timedelta
from pathlib import Path

import httpx
import pytest

import reachcurve as rc
from tests.client.conftest import KEY, ROOT
from tests.support.api import DIRECT

NAME = "shop with spend"
TERMS = {"amounts": {"radio": 900}, "delays": {"radio": 2}}
FLAGS = ["--amount=radio:900", "--delay=radio:48h"]
READING = ["examples/daily.csv", "--accept"]
TRAINING = ["--measure=value", "--half-life=none"]


@pytest.fixture
def dataset():
    return NAME


@pytest.fixture(scope="module", autouse=True)
def model(url):
    with rc.Client(url, api_key=KEY, dataset=NAME) as client:
        with pytest.raises(rc.Ambiguous) as doubt:
            client.upload_file(ROOT / "examples/daily.csv")
        client.upload_file(ROOT / "examples/daily.csv", layout=doubt.value.layout)
        client.wait(client.train(measure="value", half_life="none"))
        return client.load_model()


def answer(run, *arguments, **how):
    """Checks that the text and the CSV can be printed too."""
    assert run(*arguments, **how).stdout.strip()
    assert list(csv.DictReader(io.StringIO(run(*arguments, "--csv", **how).stdout)))
    return json.loads(run(*arguments, "--json", **how).stdout)


def test_curves_and_plans_take_amounts_and_delays(run, model):
    expected = model.influence(["radio", "podcast"], 7, **TERMS)
    curve = answer(run, "influence", "radio", "podcast", "--t=7", *FLAGS)
    assert [*curve["influence"], *curve["baseline"]] == pytest.approx([*expected.influence, *expected.baseline])
    Path("sets.json").write_text(json.dumps([["podcast"], {"sources": ["radio", "podcast"], **TERMS}]))
    assert answer(run, "influence", "--sets=sets.json", "--t=7")["results"][1]["influence"] == curve["influence"]

    only = ["--t=7", *FLAGS, "--candidate=radio", "--candidate=podcast", "--cost=radio:5", "--cost=podcast:3"]
    plan = answer(run, "seeds", "--budget=8", *only)
    own = answer(run, "evaluate", "radio", "podcast", "--target=10", *only)
    last = answer(run, "frontier", "--budget=8", "--points=2", *only)["points"][-1]
    assert [plan["influence"], own["influence"], last["influence"]] == pytest.approx(curve["influence"] * 3)
    shown = run("seeds", "--budget=8", *only).stdout
    assert f"interval for this mean: {plan['lower']:,.0f} to {plan['upper']:,.0f}" in shown
    assert f"between {plan['outcome']['lower']:,.0f} and {plan['outcome']['upper']:,.0f}, baseline included" in shown
    assert "among 2 sources; 4 more took no part" in shown


def test_a_split_from_a_file_is_the_servers_and_the_librarys(run, model):
    goal = ["--budget=3000", "--t=1w", "--min=radio:700", "--max=podcast:200", "--price=podcast:2", "--own=radio:3000"]
    limits = {"radio": {"min": 700}, "podcast": {"max": 200}}
    expected = rc.allocate_budget(model, 3000, 7, limits=limits, prices={"podcast": 2}, own={"radio": 3000})
    served, alone = (
        answer(run, "allocate", *goal),
        json.loads(run("split", *READING, *TRAINING, *goal, "--json").stdout),
    )
    assert served["amounts"] == pytest.approx(expected.amounts)
    assert alone["amounts"] == pytest.approx(expected.amounts, rel=1e-3)
    assert served["own"]["influence"] == pytest.approx(expected.own.influence)
    assert "The target is not met" in run("allocate", "--target=1e9", code=7).stdout
    assert "allocate" in run("plan", *READING, "--budget=3000", code=2).stderr
    (curve,) = answer(run, "responses", "radio", "--points=3")["curves"]
    assert curve["influence"] == pytest.approx(rc.response_curves(model, ["radio"], points=3).curves[0].influence)


def test_forecasts_equal_the_models(run, client, model):
    running = rc.Cascade(["radio"], [1, 3], 3, counts=[20, 50], values=[600, 1500.5], **TERMS)
    expected = model.forecast(running, [7, 14], [0.1, 0.9], 9000)
    asked = ["--t=1w,14", "--quantiles=0.1,0.9", "--target=9000"]
    so_far = ["--window=72h", "--events=1d,3", "--counts=20,50", "--values=600,1500.5"]
    found = answer(run, "forecast", "radio", *FLAGS, *so_far, *asked)
    assert found["outcomes"] == [pytest.approx(row) for row in expected.outcomes]
    assert (found["chance"], found["so_far"]["observed"]) == (pytest.approx(expected.chance), 2100.5)
    assert client.forecast(running, [7, 14], quantiles=[0.1, 0.9], target=9000).model_dump(mode="json") == found
    rest = run("forecast", "radio", *so_far).stdout.splitlines()[3:8]
    few = [3 + share * (model.horizon - 3) for share in (0, 0.1, 0.25, 0.5, 1)]
    assert [float(line.split()[0]) for line in rest] == pytest.approx(few, rel=0.01)
    Path("many.json").write_text('{"cascades": [{"sources": ["radio"]}, {"id": "quiet", "sources": []}]}')
    assert [each["id"] for each in answer(run, "forecast", "--cascades=many.json")["results"]] == [None, "quiet"]
    stored = answer(run, "forecast", "--cascade=f01", *asked)
    assert stored["expected"][-1] == pytest.approx(sum(client.cascade("f01").values))
    run("forecast", "radio", "--cascade=f01", code=2)
    run("forecast", "--cascade=f01", "--window=3", code=2)


def test_errors_have_the_librarys_type_code_and_field(client, model):
    for served, alone in [
        (lambda: client.influence(["radoi"]), lambda: model.influence(["radoi"])),
        (lambda: client.forecast({"sources": ["x"]}), lambda: model.forecast(rc.Cascade(["x"]))),
        (lambda: client.select_seeds(1, include=["x"]), lambda: rc.select_seeds(model, 1, include=["x"])),
        (lambda: client.allocate_budget(), lambda: rc.allocate_budget(model)),
    ]:
        found = []
        for ask in (served, alone):
            with pytest.raises(rc.InvalidInput) as caught:
                ask()
            found.append(caught.value)
        assert len({(type(error), error.code, error.field, str(error)) for error in found}) == 1, found


def test_a_report_shows_what_was_learned(run, model):
    shown = run("models", "show").stdout
    assert f"{model.report.held_out.deviance:,.1f} held out" in shown
    assert f"{model.baseline.rate:,.1f} per day with no campaign" in shown
    assert all(word in shown for word in (model.report.verdict, "elasticity", "value"))


def test_settings_reach_the_job_as_they_were_meant(run, url):
    def settings(job):
        return [job["settings"][name] for name in ("baseline", "half_life", "horizon")]

    flags = ["--no-baseline", "--half-life=30", "--horizon=2d", "--no-wait", "--json", "--dataset=settings"]
    with rc.Client(url, api_key=KEY, dataset="settings") as client:
        client.upload([{"sources": ["a"], "events": [1], "start": "2025-03-01"}] * 2, time_unit="hours")
        assert settings(json.loads(run("train", *flags).stdout)) == [False, 30, 48]
        assert settings(client.train(half_life=timedelta(days=1)).model_dump()) == [None, "86400.0s", None]


def test_the_track_record_and_its_tables(run, client, url):
    record = json.loads(run("backtest", "--cuts=2022-12-01", "--top=0.5", "--json").stdout)
    assert (record["cuts"][0]["date"][:10], record["settings"]["top"]) == ("2022-12-01", 0.5)
    assert answer(run, "backtest", "--latest") == answer(run, "backtest", "--job", record["job_id"]) == record
    run("backtest", "--latest", "--cuts=3", code=2)

    client.save_csv(client.backtest_result(), "misses.csv", "misses")
    params, headers = {"dataset": NAME, "format": "csv", "table": "misses"}, {"Authorization": f"Bearer {KEY}"}
    served = httpx.get(f"{url}/backtest", params=params, headers=headers, **DIRECT).content
    assert (
        served == Path("misses.csv").read_bytes() == run("backtest", "--latest", "--csv", "--table=misses").stdout_bytes
    )
    frame = client.to_frame(client.backtest_result(), "polars")
    assert frame["deviance"][0] == record["score"]["deviance"]

    start = datetime.fromisoformat(max(each.start for each in client.cascades())) + timedelta(days=14)
    client.upload([rc.Cascade(["radio"], [14], 14, start=start, counts=[300], values=[9000])])
    assert answer(run, "models", "accuracy")["score"]["observed"] == 9000
