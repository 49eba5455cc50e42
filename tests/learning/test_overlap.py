"""Where the default method finds overlap: in who responded, in combinations, in `population`, or nowhere."""

import numpy as np
import pytest

from reachcurve import Cascade, Learner, UnknownSource
from reachcurve.simulation.audiences import AudienceWorld, Channel
from tests.support.models import codes, f, interval, noisy, steady

pytestmark = pytest.mark.usefixtures("one_fold")

FANS, OTHERS = range(20), range(20, 40)


def fit(cascades, **settings):
    return Learner(**{"method": "segments", **settings}).fit(cascades)


@pytest.fixture(scope="module")
def named():
    return fit(steady("a", 20, 8, FANS) + steady("b", 20, 8, FANS) + steady("c", 20, 8, OTHERS), method="auto")


def test_ids_show_who_shares_an_audience(named):
    assert named.report.fitted.overlap_from == "ids"
    assert [f(named, [*pair], 10)[0] for pair in ("ab", "ac", "abc")] == pytest.approx([20, 40, 40], rel=0.03)
    assert codes(named.influence(["a", "b"], 10)) == []


def test_ids_on_part_of_the_data_give_the_overlap_and_all_of_it_the_size():
    some = steady("a", 20, 3, FANS) + steady("b", 20, 3, FANS) + steady("c", 20, 3, OTHERS)
    model = fit(some + steady("a", 10, 27) + steady("b", 10, 27) + steady("c", 10, 27))
    assert (model.report.fitted.overlap_from, model.report.data.cascades_with_reached) == ("ids", 9)
    assert model.solo_reach == pytest.approx([11] * 3, rel=0.03)
    assert 11 < f(model, ["a", "b"], 10)[0] < 17 < 21 < f(model, ["a", "c"], 10)[0] < 22.5


def test_ids_of_one_source_prove_nothing_about_the_others():
    model = fit(steady("a", 20, 5, FANS) + steady("b", 20, 20) + steady("c", 20, 20))
    lower, upper = interval(model, ["b", "c"], 10)
    assert lower <= 20 < 40 <= upper
    assert codes(model.influence(["b", "c"], 10)) == ["overlap_assumed"]


def test_more_ids_than_the_population_are_not_used():
    model = fit(steady("a", 20, 4, FANS) + steady("b", 20, 4, OTHERS), population=30)
    assert (codes(model.report), model.report.fitted.overlap_from) == (["population_too_small"], "population")
    assert f(model, ["a", "b"], 10)[0] <= 30


def test_a_population_gives_the_overlap_of_chance_and_caps_everything():
    model = fit(steady("a", 60, 20) + steady("b", 60, 20), population=100)
    assert (model.report.fitted.overlap_from, codes(model.report)) == ("population", [])
    assert f(model, ["a", "b"], 10) == pytest.approx([84], rel=0.01)
    assert interval(model, ["a", "b"], 10)[0] >= interval(model, ["a"], 10)[0] > 55
    assert f(model, ["a", "b", "new"], 1000)[0] <= interval(model, ["a", "b", "new"], 1000)[1] <= 100 + 1e-9


def test_combinations_show_the_overlap_of_a_pair_that_never_ran():
    channels = {"a": Channel((0.7, 0), 3), "b": Channel((0.7, 0), 3), "c": Channel((0, 0.7), 3)}
    world, rng, times = AudienceWorld((60, 60), channels), np.random.default_rng(0), np.array([2.0, 10])
    model = fit([world.cascade(sources, 10, rng) for sources in ("a", "b", "c", "ab", "ac") for _ in range(30)])
    assert model.report.fitted.overlap_from == "combinations"
    for sources in ("ab", "ac", "bc", "abc"):
        assert f(model, [*sources], times) == pytest.approx(world.influence(sources, times), rel=0.1)


def test_twins_whose_pair_is_no_quicker_than_each_alone_keep_their_sizes():
    rng, means = np.random.default_rng(0), {"a": 100, "b": 100, "ab": 100, "c": 100, "ac": 200}
    model = fit([cascade for sources, mean in means.items() for cascade in noisy(sources, mean, 30, rng)])
    assert [f(model, [*sources], 10)[0] for sources in means] == pytest.approx([*means.values()], rel=0.06)


def test_tiny_sources_keep_their_size_beside_a_huge_one():
    model = fit(steady("h", 5000, 5) + steady("a", 2, 5) + steady("b", 3, 5))
    assert model.solo_reach == pytest.approx([2, 3, 5000], rel=0.03)


def test_one_lucky_cascade_counts_for_less_than_many_good_ones():
    rng = np.random.default_rng(0)
    usual = [Cascade([f"s{i}"], rng.uniform(0, 10, rng.geometric(0.1)), 10) for i in range(30) for _ in range(10)]
    model = fit(usual + steady(["lucky"], 40, 1) + steady(["proven"], 40, 30))
    assert 10 < f(model, ["lucky"], 10)[0] < 30 < 35 < f(model, ["proven"], 10)[0]


@pytest.mark.parametrize("settings", [{"method": "auto"}, {"method": "tcoverage", "n_features": 256}], ids=str)
def test_an_unseen_source_is_refused_left_out_or_taken_for_a_typical_one(settings):
    sizes = {"a": 10, "b": 20, "c": 30}
    model = fit([cascade for source, size in sizes.items() for cascade in steady(source, size, 8)], **settings)
    with pytest.raises(UnknownSource, match="unknown=typical"):
        model.influence(["new"], 10)
    assert model.influence(["a", "new"], 10, "ignore").influence == f(model, ["a"], 10)
    assert f(model, ["new"], 10) == pytest.approx([20], rel=0.1)
    assert f(model, ["new"], 10) < f(model, ["new", "newer"], 10) <= 2 * f(model, ["new"], 10)
    assert codes(model.influence(["new"], 10, "typical")) == ["unknown_sources"]
