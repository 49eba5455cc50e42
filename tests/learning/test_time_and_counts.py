"""Small data with known answers: ties, zeros, windows, empty cascades, units and order."""

import itertools
import random

import numpy as np
import pytest

from reachcurve import Cascade, Learner, select_seeds
from tests.support.models import codes, f, odd_cascades

pytestmark = pytest.mark.usefixtures("one_fold")

DAILY = np.arange(1.0, 11)


@pytest.fixture(params=["auto", "segments", "tcoverage"])
def fit(request):
    features = {} if request.param == "segments" else {"n_features": 256}
    return lambda cascades, **settings: Learner(method=request.param, **features | settings).fit(cascades)


def only(*methods):
    return pytest.mark.parametrize("fit", methods, indirect=True)


@pytest.mark.parametrize(
    ("fit", "settings"),
    [
        *itertools.product(["auto", "segments", "tcoverage"], [{}, {"population": 6}]),
        ("tcoverage", {"bandwidth": 0.5}),
        ("tcoverage", {"n_features": 8192}),
    ],
    indirect=["fit"],
    ids=str,
)
def test_ties_and_events_at_zero_and_at_the_horizon_all_count(fit, settings):
    model = fit([Cascade(["a"], [3, 0, 5, 3, 0, 1.5])] * 200, horizon=5, **settings)
    assert f(model, ["a"], [0, 1, 1.5, 2.99, 3, 4.99, 5]) == pytest.approx([2, 2, 3, 3, 5, 5, 6], rel=0.01)


def test_a_time_that_rounding_puts_just_before_a_tie_has_reached_it(fit):
    model = fit([Cascade(["a"], [0.1 * 3, 1])] * 10)
    assert f(model, ["a"], 0.3) == pytest.approx([1], rel=0.01)


def test_time_past_a_window_is_unknown_not_zero(fit):
    model = fit([Cascade(["a"], DAILY, 10)] * 50 + [Cascade(["a"], DAILY[:2], 2)] * 50)
    assert f(model, ["a"], DAILY) == pytest.approx(DAILY, rel=0.01)
    assert model.horizon == 10


def test_a_source_never_watched_for_long_follows_the_others_timing_and_says_so(fit):
    model = fit([Cascade(["slow"], DAILY, 10)] * 30 + [Cascade(["big"], np.repeat(DAILY[:2], 5), 2)] * 30)
    assert f(model, ["big"], [2, 10]) == pytest.approx([10, 50], rel=0.04)
    assert f(model, ["slow"], [2, 10]) == pytest.approx([2, 10], rel=0.02)
    assert codes(model.influence(["big"], 10)) == ["beyond_window"]
    assert codes(model.influence(["big"], 2)) == codes(model.influence(["slow"], 10)) == []


@pytest.mark.parametrize("random_state", range(2))
def test_empty_cascades_count_and_no_fold_luck_shrinks_the_answer(fit, random_state):
    model = fit([Cascade(["a"], [1, 2, 3, 4])] * 50 + [Cascade(["a"], [])] * 50, random_state=random_state)
    assert f(model, ["a"], 4) == pytest.approx([2], rel=0.01)


@pytest.mark.parametrize("window", [None, 5])
def test_only_empty_cascades_give_a_zero_model_and_a_warning(fit, window):
    model = fit([Cascade(["a"], [], window), Cascade(["a", "b"], [], window)] * 5)
    assert not f(model, ["a", "b"], None).any()
    assert codes(model.report) == codes(model.influence(["a"], 0)) == ["no_events"]
    assert select_seeds(model, 2).stop_reason == "no_gain"


def test_a_source_with_no_response_is_not_a_silent_zero(fit):
    model = fit([Cascade(["a"], [1, 2])] * 20 + [Cascade(["mute"], [])] * 20)
    assert f(model, ["mute"], 2) == pytest.approx([0], abs=0.004)
    assert codes(model.influence(["mute"], 2)) == ["no_response"]


@only("tcoverage")
def test_one_cascade_is_enough(fit):
    assert f(fit([Cascade(["a"], [1, 2, 4])]), ["a"], [0.5, 1, 3, 4]) == pytest.approx([0, 1, 2, 3], abs=0.01)


def test_events_past_the_horizon_are_left_out_and_later_times_are_flagged(fit):
    model = fit([Cascade(["a"], DAILY)] * 10, horizon=4)
    assert (model.report.data.events, model.report.data.events_past_horizon) == (40, 60)
    assert f(model, ["a"], 4) == pytest.approx([4], rel=0.01)
    assert f(model, ["a"], 9) == pytest.approx([4 if model.report.method == "tcoverage" else 9], rel=0.1)
    assert codes(model.influence(["a"], 9)) == ["beyond_horizon"]


def test_a_horizon_that_no_cascade_was_watched_to_is_flagged(fit):
    model = fit([Cascade(["a"], [1, 2], 3)] * 10, horizon=10)
    assert codes(model.influence(["a"], 8)) == ["horizon_unwatched", "beyond_window"]
    assert codes(model.influence(["a"], 3)) == []


@only("auto")
@pytest.mark.parametrize(("windows", "horizon"), [((5, 9), 9), ((5, None), 2), ((None, None), 2)])
def test_the_default_horizon(fit, windows, horizon):
    assert fit([Cascade(["a"], [1, 2], window) for window in windows]).horizon == horizon


def test_a_fast_and_a_slow_source_keep_their_own_timing_beside_a_huge_one(fit):
    rng = np.random.default_rng(0)
    spans = {"huge": (0, 1, 2000), "fast": (2, 3, 10), "slow": (80, 100, 10)}
    model = fit([Cascade([source], rng.uniform(*span)) for source, span in spans.items() for _ in range(10)])
    assert f(model, ["fast"], [1, 4]) == pytest.approx([0, 10], abs=1.3)
    assert f(model, ["slow"], [50, 100]) == pytest.approx([0, 10], abs=1)


@pytest.mark.parametrize("seed", [0, 2, 7])
def test_neither_the_unit_nor_the_order_changes_curves_or_seeds(fit, seed):
    cascades = odd_cascades(seed)
    in_seconds = [
        Cascade(c.sources[::-1], 3600 * c.events[::-1], c.window and 3600 * c.window, c.reached and c.reached[::-1])
        for c in cascades
    ]
    random.Random(seed).shuffle(in_seconds)
    first, second = fit(cascades), fit(in_seconds)
    times = first.times(None)
    for sources in (first.source_ids[:1], first.source_ids[1:3], first.source_ids):
        assert f(second, sources, 3600 * times) == pytest.approx(f(first, sources, times), rel=1e-9, abs=1e-9)
    assert [s.source for s in select_seeds(first, 3).seeds] == [s.source for s in select_seeds(second, 3).seeds]


@only("tcoverage")  # the others shrink them on purpose
def test_sources_seen_once_are_not_crushed_to_suit_those_seen_often(fit):
    rng = np.random.default_rng(0)
    often = [Cascade([f"often{i}"], rng.uniform(0, 5, rng.geometric(0.1))) for i in range(30) for _ in range(60)]
    model = fit(often + [Cascade([f"once{i}"], rng.uniform(0, 5, 30)) for i in range(20)], n_features=1024)
    assert [f(model, [f"once{i}"], 5)[0] for i in range(20)] == pytest.approx([30] * 20, rel=0.1)


@pytest.mark.parametrize("random_state", range(2))
def test_no_fold_luck_smears_one_sources_timing_into_anothers(fit, random_state):
    cascades = [Cascade(["a"], [1, 2, 3, 4]), Cascade(["a"], [1] * 10), Cascade(["b"], [1, 10])] * 10
    assert f(fit(cascades, random_state=random_state), ["a"], [1, 4, 10]) == pytest.approx([5.5, 7, 7], abs=0.4)
