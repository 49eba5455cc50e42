"""Counts, values, amounts, delays and the baseline, where the truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner
from reachcurve.simulation import shop_history
from reachcurve.simulation.shops import random_shop
from tests.support.models import codes, f, interval, steady

DAYS, TIMES = np.arange(1.0, 7), np.array([3.0, 7, 14])


def daily(sources, counts, **fields):
    return Cascade(list(sources), DAYS[: len(counts)], len(counts), counts=counts, **fields)


def either(method, **settings):
    return Learner(method=method, n_features=128 if method == "tcoverage" else None, **settings)


@pytest.fixture(scope="module", params=[("saturating", "responses"), ("logarithmic", "value")], ids=str)
def shop_and_model(request):
    rng = np.random.default_rng(0)
    shop = random_shop(rng, request.param[0], n_channels=5, n_segments=3)
    return shop, Learner(measure=request.param[1]).fit(shop_history(shop, rng, campaigns=70))


def test_new_mixes_are_predicted_and_held_by_their_intervals(shop_and_model):
    shop, model = shop_and_model
    mixes = shop.mixes(100, np.random.default_rng(1))
    curves, truth = (
        [model.influence(m.amounts, TIMES, "error", m.amounts, m.delays) for m in mixes],
        shop.truth(mixes, TIMES, model.measure),
    )
    estimates, lower, upper = (np.array([getattr(c, name) for c in curves]) for name in ("influence", "lower", "upper"))
    assert np.abs(estimates - truth).mean() < 0.05 * truth.mean()
    assert ((lower <= truth) & (truth <= upper)).mean() > 0.75
    assert np.median((upper - lower)[:, -1] / truth[:, -1]) < 0.25


def test_the_baseline_stands_beside_the_curve_and_an_empty_set_adds_nothing(shop_and_model):
    shop, model = shop_and_model
    curve, truth = model.influence([], TIMES), shop.baseline(TIMES, model.measure)
    assert not curve.influence.any()
    assert curve.baseline == pytest.approx(truth, rel=0.1)
    assert (0.7 * truth < curve.baseline_lower).all()
    assert (np.diff([curve.baseline_lower, curve.baseline, curve.baseline_upper], axis=0) > 0).all()


def test_the_usual_amount_is_the_median_and_one_outside_those_tried_is_flagged(shop_and_model):
    model = shop_and_model[1]
    tried = model.report.fitted.amounts[0]
    inside, usual, far = (
        model.influence([tried.source], 7, amounts={tried.source: a})
        for a in (tried.most, tried.usual, 10 * tried.most)
    )
    assert usual.influence == pytest.approx(f(model, [tried.source], 7))
    assert (codes(inside), codes(far)) == ([], ["amount_untried"])
    assert (far.upper - far.lower) / far.influence > (usual.upper - usual.lower) / usual.influence
    assert 0 < tried.elasticity_lower < tried.elasticity < tried.elasticity_upper <= 1


@pytest.mark.parametrize("method", ["auto", "tcoverage"])
@pytest.mark.parametrize("scale", [0.5, 1e8])
def test_counts_come_evenly_within_their_periods(method, scale):
    model = either(method).fit([daily("a", scale * np.array([8, 0, 4, 2, 0, 0]))] * 9)
    assert f(model, ["a"], [0, 0.5, 1, 2, 2.5, 4, 5, 6]) / scale == pytest.approx(
        [0, 4, 8, 8, 10, 14, 14, 14], rel=0.01
    )
    assert model.report.data.events == 9 * 14 * scale


def test_a_total_over_many_days_takes_the_timing_of_the_daily_counts():
    model = Learner().fit([daily("a", [60, 20, 10, 5, 3, 2]), Cascade(["a"], [6], 6, counts=[100])] * 6)
    assert f(model, ["a"], [1, 2, 6]) == pytest.approx([60, 80, 100], rel=0.02)


def test_a_horizon_inside_a_period_takes_no_share_of_its_count():
    whole = Learner(horizon=1.5).fit([daily("a", [10, 30])] * 9)
    assert (whole.horizon, f(whole, ["a"], [1, 2])) == (1.5, pytest.approx([10, 40], rel=0.01))
    mixed = Learner(horizon=2).fit([daily("a", [60, 20, 20]), Cascade(["a"], [1, 3], 3, counts=[60, 40])] * 9)
    assert f(mixed, ["a"], [1, 2]) == pytest.approx([60, 80], rel=0.01)


@pytest.mark.parametrize("method", ["auto", "tcoverage"])
def test_value_is_a_second_measure_in_any_currency(method):
    cascades = [Cascade(["cheap"], DAYS, values=[1] * 6), Cascade(["dear"], DAYS[:2], values=[100, 300])] * 9
    model = either(method, measure="value").fit(cascades)
    cents = either(method, measure="value").fit([replace(c, values=100 * np.array(c.values)) for c in cascades])
    assert (model.measure, model.solo_reach) == ("value", pytest.approx([6, 400], rel=0.03))
    assert f(model, ["dear"], 1) == pytest.approx([100], rel=0.05)
    assert interval(cents, ["dear"], 6) == pytest.approx(100 * np.array(interval(model, ["dear"], 6)), rel=1e-4)


def test_responses_without_a_value_get_the_mean_and_none_at_all_is_refused():
    model = Learner(measure="value").fit([Cascade(["a"], [1, 2], values=[5, 15]), Cascade(["a"], [1, 2])] * 5)
    assert (f(model, ["a"], 2), codes(model.report)) == (pytest.approx([20], rel=0.01), ["values_missing"])
    with pytest.raises(InvalidInput, match="no cascade has values"):
        Learner(measure="value").fit(steady("a", 3, 3))


def test_a_person_who_responds_twice_counts_once_with_both_values():
    cascades = [Cascade(["a"], [3, 1, 2, 4], reached=["p", "p", None, None], values=[10, 1, 100, 0])] * 9
    assert f(Learner().fit(cascades), ["a"], [1, 3, 4]) == pytest.approx([1, 2, 3], rel=0.02)
    assert f(Learner(measure="value").fit(cascades), ["a"], [1, 4]) == pytest.approx([11, 111], rel=0.02)


def test_timing_is_learned_from_a_sources_own_start():
    model = Learner().fit(
        [daily("a", [0] * late + [80, 20, 0, 0, 0][: 6 - late], delays={"a": late}) for late in (1, 2, 3)] * 4
    )
    assert f(model, ["a"], [1, 2, 4]) == pytest.approx([80, 100, 100], rel=0.03)
    assert model.influence(["a"], [2, 3], delays={"a": 2}).influence == pytest.approx([0, 80], rel=0.03)
    assert "beyond_window" in codes(model.influence(["a"], 6))


def test_a_source_whose_amount_never_varied_borrows_the_others_return_and_says_so():
    rng = np.random.default_rng(0)
    varied = [
        daily(s, [rng.poisson(100 * x**0.3)], amounts={s: 10 * x}) for s in "abcd" for x in (0.1, 0.3, 1, 3, 10) * 2
    ]
    model = Learner().fit(varied + [daily("e", [rng.poisson(100)], amounts={"e": 7}) for _ in range(10)])
    doubled = model.influence(["e"], 1, amounts={"e": 14})
    assert doubled.influence / f(model, ["e"], 1) == pytest.approx(2**0.3, rel=0.08)
    assert codes(doubled) == ["amount_never_varied"]


def test_an_amount_of_zero_did_not_run_and_an_amount_that_was_never_recorded_is_refused():
    model = Learner().fit([daily("ab", [10], amounts={"a": 5, "b": 0}), daily("c", [30])] * 5)
    assert (model.source_ids, model.solo_reach) == (("a", "c"), pytest.approx([10, 30], rel=0.02))
    assert model.influence(["a", "c"], 1, amounts={"c": 0}).influence == f(model, ["a"], 1)
    with pytest.raises(InvalidInput, match="no cascade recorded an amount for 'c'"):
        model.influence(["c"], 1, amounts={"c": 2})


@pytest.mark.parametrize(("baseline", "reach"), [(None, 30), (True, 30), (False, 90)])
def test_controls_give_a_baseline_unless_it_is_turned_off(baseline, reach):
    model = Learner(baseline=baseline).fit([daily("a", [30, 20, 10, 10, 10, 10]), daily("", [10] * 6)] * 6)
    assert f(model, ["a"], 6) == pytest.approx([reach], rel=0.03)
    assert (model.baseline and model.baseline.rate) == (None if baseline is False else pytest.approx(10, rel=0.02))


@pytest.mark.parametrize("baseline", [None, True])
def test_sources_that_are_always_on_cannot_be_told_from_the_baseline(baseline):
    rng = np.random.default_rng(0)
    spends = [dict(zip("abcd", rng.uniform(80, 120, 4), strict=True)) for _ in range(30)]
    model = Learner(baseline=baseline).fit(
        [daily("abcd", [rng.poisson(600 + sum(s.values()))], amounts=s) for s in spends]
    )
    assert "rarely_off" in codes(model.report)
    assert {"rarely_off", "small_set"} <= set(codes(model.influence(["a"], 1)))
    assert not baseline or model.baseline.lower < 600 < model.baseline.upper


def test_an_answer_that_leaves_out_a_source_that_was_always_on_is_warned_of():
    model = Learner().fit([cascade for other in "bcdef" for cascade in steady("a" + other, 20, 2)])
    assert "rarely_off" in codes(model.influence(["b"], 10))


@pytest.mark.parametrize(
    ("cascade", "word"),
    [
        (daily("a", [1], amounts={"a": 2}), "amounts"),
        (daily("a", [1], delays={"a": 0.5}), "delays"),
        (daily("", [1]), "baseline"),
    ],
)
def test_tcoverage_refuses_what_it_cannot_learn(cascade, word):
    with pytest.raises(InvalidInput, match=f"tcoverage cannot learn .*{word}"):
        either("tcoverage").fit([daily("a", [2]), cascade])


@pytest.mark.parametrize(("first_days", "baseline", "warns"), [(5, False, True), (0, None, False), (5, None, False)])
def test_responses_before_any_source_began_need_a_baseline(first_days, baseline, warns):
    cascades = [daily("a", [first_days, first_days, 9, 7], delays={"a": 2})] * 9
    model = Learner(baseline=baseline).fit(cascades)
    warnings = model.influence(["a"], 2).warnings
    assert ("responses_before_sources" in [warning.code for warning in warnings]) == warns
    assert not warns or model.report.verdict == "weak"
    added = model.influence(["a"], 4, delays={"a": 2}).influence
    assert warns or added == pytest.approx(16 - 2 * first_days, rel=0.15)
