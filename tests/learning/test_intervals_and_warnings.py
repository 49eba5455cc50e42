"""Intervals and warnings: an answer must say what the data cannot tell."""

import itertools

import numpy as np
import pytest
from scipy import sparse

from reachcurve import Cascade, Learner
from reachcurve.learning.data.design import Design
from reachcurve.learning.uncertainty.unidentified import unidentified
from tests.support.models import codes, f, interval, noisy, steady


def fit(cascades, **settings):
    return Learner(method="segments", **settings).fit(cascades)


def width(model, sources, t=10):
    lower, upper = interval(model, sources, t)
    return upper - lower


@pytest.fixture(scope="module", params=["auto", "segments"])
def model(request):
    rng = np.random.default_rng(0)
    plan = [("ab", 20, 20), ("c", 10, 1), ("d", 10, 200), ("e", 30, 200), ("f", 10, 10), ("m", 0, 3), ("n", 0, 60)]
    return Learner(method=request.param).fit([cascade for row in plan for cascade in noisy(*row, rng)])


def test_sources_that_only_ran_together_cannot_be_told_apart(model):
    (warning,) = model.influence(["a"], 10).warnings
    assert warning.code == "inseparable_sources"
    assert "'a', 'b'" in warning.message
    lower, upper = interval(model, ["a"], 10)
    assert lower < 3 < 18 < upper
    assert interval(model, ["a", "b"], 10) == pytest.approx((20, 20), rel=0.15)


def test_a_source_that_ran_once_rests_on_one_cascade(model):
    (warning,) = model.influence(["c"], 10).warnings
    assert warning.code == "thin_data"
    assert "'c' rests on one cascade" in warning.message


def test_the_overlap_of_sources_that_never_met_is_assumed(model):
    assert codes(model.influence(["d"], 10)) == []
    assert codes(model.influence(["d", "e"], 10)) == ["overlap_assumed"]
    d, e, both = (f(model, [*sources], 10)[0] for sources in ("d", "e", "de"))
    lower, upper = interval(model, ["d", "e"], 10)
    assert lower < e < both < d + e < upper


def test_intervals_widen_for_rare_and_unseen_sources(model):
    assert 0 < 2 * width(model, ["d"]) < width(model, ["f"]) < width(model, ["c"]) < width(model, ["new"])


def test_a_few_empty_cascades_leave_room_and_many_leave_little(model):
    assert interval(model, ["m"], 10) == pytest.approx((0, 0.64), abs=0.05)
    assert 0 < width(model, ["n"]) < 0.1
    assert codes(model.influence(["m"], 10)) == ["no_response"]


def test_only_empty_cascades_leave_room_too():
    assert width(fit(steady("a", 0, 2)), ["a"]) > 0.5


def test_intervals_widen_past_the_horizon(model):
    shares = [width(model, ["e"], t) / f(model, ["e"], t)[0] for t in (10, 11, 15, 30)]
    assert (np.diff(shares) > 0.05).all()
    assert codes(model.influence(["e"], 11)) == ["beyond_horizon"]


def test_a_set_much_larger_than_any_seen_is_flagged(model):
    assert "large_set" not in codes(model.influence([*"abcde"], 10))
    assert "large_set" in codes(model.influence([*"abcdef"], 10))


def test_about_nine_in_ten_intervals_hold_the_truth():
    rng = np.random.default_rng(0)
    means = rng.lognormal(2, 0.8, 300)
    model = fit([cascade for i, mean in enumerate(means) for cascade in noisy([f"s{i}"], mean, 1 + i % 6, rng)])
    for t in (4, 10):
        lower, upper = np.transpose([interval(model, [f"s{i}"], t) for i in range(len(means))])
        assert 0.83 < ((lower <= means * t / 10) & (means * t / 10 <= upper)).mean() < 0.97


def test_what_comes_after_a_short_window_is_a_guess():
    rng = np.random.default_rng(0)
    model = fit(noisy("a", 100, 10, rng) + noisy("b", 100, 40, rng, window=2))
    assert width(model, ["b"], 1) < 0.4 * f(model, ["b"], 1)[0]
    assert width(model, ["b"], 10) > f(model, ["b"], 10)[0]


def test_a_source_that_adds_little_to_another_may_still_reach_many_alone():
    model = fit(steady("x", 50, 20) + steady("xa", 55, 20))
    assert f(model, ["a"], 10)[0] < 10 < 50 < interval(model, ["a"], 10)[1]
    assert (codes(model.influence(["a"], 10)), codes(model.influence(["x"], 10))) == (["overlap_assumed"], [])


def test_cascades_that_no_coverage_function_fits_stay_inside_the_intervals():
    rng, sizes = np.random.default_rng(0), {"a": 10, "b": 10, "ab": 60, "c": 100, "ac": 40}
    model = fit([cascade for sources, size in sizes.items() for cascade in noisy(sources, size, 30, rng)])
    for sources, size in sizes.items():
        lower, upper = interval(model, [*sources], 10)
        assert lower < size < upper


def test_unidentified_sources_are_those_outside_the_span_of_the_sets():
    rng, everything = np.random.default_rng(0), np.array(list(itertools.product([0.0, 1], repeat=5))[1:])
    for count in rng.integers(1, 7, 60):
        sets = rng.choice(everything, count, replace=False)
        sets = sets[:, sets.any(axis=0)]
        rank = np.linalg.matrix_rank
        slow = [rank(np.vstack([sets, source])) > rank(sets) for source in np.eye(sets.shape[1])]
        assert unidentified(Design(sparse.csr_array(sets))).tolist() == slow


@pytest.mark.parametrize("days", [1, 2, 3, 4, 7, 30])
def test_a_steady_daily_count_goes_on_steadily(days):
    model = fit([Cascade(["a"], np.repeat(np.arange(1.0, days + 1), 3), days)] * 20)
    assert f(model, ["a"], [days + 1, 2 * days]) == pytest.approx([3 * days + 3, 6 * days], rel=0.05)


def test_a_finished_source_stays_flat_and_a_fading_one_fades():
    rng = np.random.default_rng(0)
    waits = [rng.exponential(5, 200) for _ in range(30)]
    model = fit([Cascade(["fading"], w[w <= 10], 10) for w in waits] + [Cascade(["done"], [1, 2, 3] * 20, 10)] * 30)
    assert f(model, ["done"], 20) == pytest.approx([60], rel=0.02)
    assert f(model, ["fading"], 15) == pytest.approx([200 * (1 - np.exp(-3))], rel=0.03)


@pytest.mark.parametrize(("together", "warned"), [(60, True), (19, False), (3, True)])
def test_sets_that_the_model_cannot_fit_bring_a_warning(together, warned):
    rng = np.random.default_rng(0)
    model = fit(noisy("a", 10, 60, rng) + noisy("b", 10, 60, rng) + noisy("ab", together, 60, rng))
    assert ("poor_fit" in codes(model.influence(["a"], 10))) == warned


def test_a_horizon_past_every_window_leaves_room_for_steady_growth():
    assert interval(fit([Cascade(["a"], [1, 2, 3], 3)] * 10, horizon=10), ["a"], 10)[1] > 10


def test_one_combined_cascade_neither_shows_overlap_nor_earns_a_blend():
    cascades = [
        Cascade(["a", "b"], [0.5, 1, 1, 7, 20, 31]),
        Cascade(["a"], [0.4, 1, 2]),
        Cascade(["b"], [6, 18, 30, 41]),
    ]
    fitted = Learner(population=5000).fit(cascades).report.fitted
    assert (fitted.overlap_from, fitted.audience, fitted.candidates[0].share) == (
        "population",
        pytest.approx(5000, rel=0.01),
        1,
    )


def test_a_few_late_events_do_not_pass_for_a_rising_rate():
    model = fit([Cascade(["a"], [0.2, 3.3, 3.9, 4.1]), Cascade(["a"], [1, 2])])
    then, later = f(model, ["a"], [4.1, 8.2])
    assert then < later < 3.5 * then
