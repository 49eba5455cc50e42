"""Sources that never ran, and worlds that change."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner
from tests.support.models import codes, dated, f, interval, noisy, predicted_over_observed

pytestmark = pytest.mark.usefixtures("one_fold")

N_RAN = 150


@pytest.fixture(scope="module")
def world():
    """Reach grows with the root of followers, and triples for one topic. A tenth of the followers are missing."""
    rng = np.random.default_rng(0)
    followers, topics = np.round(rng.lognormal(7, 2, 250)), rng.choice(["food", "cars", "pets"], 250)
    means = 0.3 * np.sqrt(followers) * np.where(topics == "food", 3, 1) * rng.lognormal(0, 0.3, 250)
    attributes = {
        f"s{i:03}": {"followers": None if i % 10 == 0 else followers[i], "topic": topics[i], "shoe": rng.normal()}
        for i in range(250)
    }
    attributes["odd"] = {"followers": 1e30, "topic": "opera", "verified": True}
    return means, attributes, [c for i in range(N_RAN) for c in noisy([f"s{i:03}"], means[i], 2, rng)]


@pytest.fixture(scope="module", params=["auto", "tcoverage"])
def described(request, world):
    learner = Learner(method=request.param, n_features=512 if request.param == "tcoverage" else None)
    return learner.fit(world[2], attributes=world[1])


def test_newcomers_are_ranked_by_their_attributes_with_honest_intervals(world, described):
    curves, truth = [described.influence([f"s{i}"], 10) for i in range(N_RAN, 250)], world[0][N_RAN:]
    assert np.corrcoef(np.log([curve.influence[0] for curve in curves]), np.log(truth))[0, 1] > 0.85
    assert np.mean([curve.lower <= mean <= curve.upper for curve, mean in zip(curves, truth, strict=True)]) > 0.8
    assert (codes(curves[0]), described.report.data.new_sources) == (["new_sources"], 101)
    assert 0 < f(described, ["odd"], 10)[0] < 3 * world[0].max()


def test_the_report_says_which_attributes_mattered(described):
    effects = described.report.fitted.attributes
    assert [effect.name for effect in effects if effect.mattered] == ["followers", "topic"]
    assert effects[1].ratio == pytest.approx(3, rel=0.3)


def test_a_sources_own_cascades_take_over_from_its_attributes(world):
    _, attributes, cascades = world
    twins = {name: {"followers": 1e5, "topic": "food"} for name in ("new", "proven")}
    model = Learner().fit(cascades + noisy(["proven"], 20, 20, np.random.default_rng(0)), attributes=attributes | twins)
    assert f(model, ["new"], 10)[0] > 5 * f(model, ["proven"], 10)[0] == pytest.approx(100, rel=0.15)
    assert interval(model, ["proven"], 10)[1] < interval(model, ["new"], 10)[0]


@pytest.mark.parametrize("attributes", [["a"], {"a": 5}, {7: {}}, {"a": {"tags": ["x"]}}], ids=str)
def test_bad_attributes_are_refused(attributes):
    with pytest.raises(InvalidInput, match=r"^attributes "):
        Learner().fit([Cascade(["a"], [1])], attributes=attributes)


def history(mean_of, seed=0, count=160):
    """`mean_of(source, share of the history gone by)`, for four sources that take turns."""
    rng = np.random.default_rng(seed)
    return dated(
        [noisy("abcd"[i % 4], mean_of(i % 4, i / count) * rng.gamma(10, 0.1), 1, rng)[0] for i in range(count)]
    )


@pytest.mark.parametrize("amounts", [False, True])
def test_a_level_that_has_moved_is_followed_reported_and_adds_up_at_each_date(amounts):
    cascades = history(lambda source, gone: 10 * (source + 1) * (3 if gone > 0.6 else 1))
    if amounts:
        cascades = [replace(c, amounts={c.sources[0]: 10 + i % 3 / 10}) for i, c in enumerate(cascades)]
    model = Learner().fit(cascades)
    assert model.solo_reach == pytest.approx([30, 60, 90, 120], rel=0.2)
    assert predicted_over_observed(model, cascades) == pytest.approx(1, rel=0.01)
    assert predicted_over_observed(model, cascades[:60]) == pytest.approx(1, rel=0.15)
    periods = model.report.fitted.drift.periods
    assert periods[0].level / periods[-1].level == pytest.approx(1 / 3, rel=0.25)
    assert (sum(period.cascades for period in periods), periods[0].start) == (160, "2025-01-01T00:00:00+00:00")
    assert "level_moved" in codes(model.report)


def test_sources_that_changed_places_are_followed():
    model = Learner().fit(history(lambda source, gone: 60 if (source < 2) == (gone > 0.5) else 10))
    assert model.report.fitted.drift.half_life_seconds > 0
    assert model.solo_reach == pytest.approx([60, 60, 10, 10], abs=8)


def test_a_steady_world_is_seldom_taken_for_a_changing_one():
    reports = [Learner().fit(history(lambda source, gone: 10 * (source + 1), seed, 80)).report for seed in range(8)]
    followed = [
        report.fitted.drift.half_life_seconds or report.fitted.drift.level_half_life_seconds for report in reports
    ]
    assert followed.count(None) >= 7
    assert not any("level_moved" in codes(report) for report in reports)


def test_the_half_life_can_be_given_or_turned_off():
    cascades = history(lambda source, gone: 40 if gone > 0.5 else 10)
    steady, quick = (Learner(half_life=half_life).fit(cascades) for half_life in ("none", timedelta(days=10)))
    assert (steady.solo_reach.mean(), quick.solo_reach.mean()) == pytest.approx((25, 40), rel=0.15)
    assert (steady.report.fitted.drift.half_life_seconds, quick.report.fitted.drift.half_life_seconds) == (
        None,
        864_000,
    )
    assert "level_moved" in codes(steady.report)


def test_quick_cascades_that_were_watched_briefly_raise_little_more_than_the_time_that_they_show():
    rng = np.random.default_rng(0)
    finished = [c for _ in range(25) for source in "abcd" for c in noisy(source, 20, 1, rng)]
    running = [Cascade([source], rng.uniform(0, 2, rng.poisson(20)), 2) for source in "abcd" * 8]
    assert f(Learner().fit(dated(finished + running)), ["a"], [2, 10]) == pytest.approx([20, 20 + 16], rel=0.25)
