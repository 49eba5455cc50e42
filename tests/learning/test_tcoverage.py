"""What the learner finds in worlds with a known truth, what it reports, and what it refuses."""

import itertools
import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import reachcurve
from reachcurve import Cascade, InvalidInput, Learner, TCoverageLearner, UnknownSource
from reachcurve.learning.tcoverage.tuning import BANDWIDTHS
from reachcurve.simulation.audiences import SHOP, AudienceWorld, Channel
from tests.support.models import codes

pytestmark = pytest.mark.usefixtures("one_fold")

TIMES = np.array([1.0, 4, 12, 48])
CROWD = AudienceWorld((300,), {f"c{i}": Channel((0.1 + 0.04 * i,), delay=2 + 3 * i) for i in range(6)})


def fit(cascades, **settings):
    return TCoverageLearner(**{"n_features": 1024, **settings}).fit(cascades)


@pytest.fixture(scope="module")
def campaigns():
    return SHOP.campaigns(200, 48, np.random.default_rng(0))


@pytest.fixture(scope="module")
def shop(campaigns):
    return fit(campaigns)


def test_sets_larger_than_any_seen_beat_the_sum_of_the_true_single_curves(shop):
    errors, sum_errors = [], []
    for sources in itertools.combinations(SHOP.channels, 5):
        truth = SHOP.influence(sources, TIMES)
        errors.append(np.abs(shop.influence(sources, TIMES).influence - truth).mean())
        sum_errors.append(np.abs(sum(SHOP.influence([source], TIMES) for source in sources) - truth).mean())
    assert np.mean(errors) < 0.5 * np.mean(sum_errors)


def test_the_population_is_estimated_from_combinations():
    model = fit(CROWD.campaigns(400, 48, np.random.default_rng(0)))
    assert model.report.fitted.overlap_from == "combinations"
    assert model.report.fitted.audience <= 300 * 1.15
    everyone = model.influence(CROWD.channels, TIMES)
    assert everyone.influence == pytest.approx(CROWD.influence(CROWD.channels, TIMES), rel=0.08)
    assert codes(everyone) == []


def test_single_source_cascades_show_no_overlap_so_it_comes_from_the_population_or_a_warning():
    rng = np.random.default_rng(0)
    cascades = [CROWD.cascade([source], 48, rng) for source in CROWD.channels for _ in range(30)]
    told, untold = fit(cascades, population=300, n_features=2048), fit(cascades)
    truth = CROWD.influence(CROWD.channels, TIMES)
    assert told.influence(CROWD.channels, TIMES).influence == pytest.approx(truth, rel=0.06)
    added_up = sum(CROWD.influence([source], TIMES) for source in CROWD.channels)
    assert untold.influence(CROWD.channels, TIMES).influence == pytest.approx(added_up, rel=0.08)
    assert codes(untold.influence(["c0", "c1"], 1)) == ["overlap_assumed"]
    assert codes(untold.influence(["c0"], 1)) == codes(told.influence(["c0", "c1"], 1)) == []


def test_sources_with_one_audience_do_not_add_up():
    model = fit([Cascade(sources, np.arange(1, 11)) for sources in (["a"], ["b"], ["a", "b"])] * 20)
    assert model.influence(["a", "b"], 10).influence == pytest.approx([10], rel=0.02)
    assert model.influence(["a"], 10).influence == pytest.approx([10], rel=0.02)


def test_a_large_set_does_not_inflate_its_members():
    members = [f"s{index}" for index in range(20)]
    model = fit([Cascade(members, np.linspace(1, 5, 100))] * 10, population=10_000)
    assert [model.influence([source], 5).influence[0] for source in members] == pytest.approx([5] * 20, rel=0.1)


def test_a_small_source_in_a_huge_audience_is_not_lost():
    cascades = [Cascade(["star"], np.linspace(0, 9, 5000))] * 4 + [Cascade([f"s{i}"], [3]) for i in range(50)] * 4
    model = fit(cascades, population=10**8)
    assert model.solo_reach[:-1] == pytest.approx([1] * 50, rel=0.02)


def test_small_sources_are_not_dragged_up_by_large_ones_in_a_crowded_audience():
    large = [Cascade([f"large{i}"], np.linspace(0, 9, 300)) for i in range(20)]
    model = fit((large + [Cascade([f"small{i}"], [3, 5]) for i in range(20)]) * 5, population=1000, n_features=2048)
    assert model.solo_reach == pytest.approx([300] * 20 + [2] * 20, rel=0.1)


def test_the_bandwidth_is_wide_for_one_shared_timing_and_narrow_for_distinct_ones():
    rng = np.random.default_rng(0)
    shared = [Cascade([f"s{i}"], rng.exponential(3, 4)) for i in range(80) for _ in range(4)]
    distinct = [Cascade([f"s{i}"], rng.uniform(i, i + 1, 20)) for i in range(10) for _ in range(10)]
    assert fit(shared).report.fitted.tcoverage.bandwidth >= 0.15
    assert fit(distinct).report.fitted.tcoverage.bandwidth <= 0.02


def test_the_chosen_bandwidth_is_no_wider_than_the_best_on_held_out_cascades(shop):
    fitted = shop.report.fitted.tcoverage
    at_first_cap = [trial for trial in fitted.trials if trial.weight_cap == fitted.trials[0].weight_cap]
    assert 1 < len(at_first_cap) < len(fitted.trials)
    assert BANDWIDTHS[0] <= fitted.bandwidth <= min(at_first_cap, key=lambda trial: trial.held_out_loss).bandwidth


def test_a_tighter_cap_is_chosen_when_it_clearly_predicts_better():
    cliquey = AudienceWorld((100, 900), {f"c{i}": Channel((0.3, 0), delay=5) for i in range(16)})
    fitted = fit(cliquey.campaigns(500, 48, np.random.default_rng(0)), population=1000).report.fitted.tcoverage
    assert fitted.total_weight <= fitted.weight_cap * (1 + 1e-9) < fitted.trials[0].weight_cap


def test_the_cap_gives_way_when_sources_overlap_less_than_chance():
    apart = [Cascade(sources, np.linspace(1, 5, 10 * len(sources))) for sources in (["a"], ["b"], ["a", "b"])]
    model = fit(apart * 20, population=20)
    assert model.report.fitted.tcoverage.weight_cap == 20 > 1.2 * model.report.fitted.tcoverage.trials[0].weight_cap
    assert model.influence(["a", "b"], 5).influence == pytest.approx([20], rel=0.03)


def test_the_same_settings_give_the_same_model_and_another_random_state_another(campaigns):
    first, again, other = (fit(campaigns[:20], n_features=64, random_state=state) for state in (0, 0, 1))
    assert (again.function.parts[0].weights == first.function.parts[0].weights).all()
    assert (other.function.parts[0].weights != first.function.parts[0].weights).any()


def test_a_fit_stopped_by_its_iteration_limit_says_so_on_every_answer(campaigns):
    model = fit(campaigns[:60], max_iterations=1, bandwidth=0.06)
    assert not model.report.convergence.converged
    assert model.report.convergence.gap > model.report.convergence.tolerance
    assert codes(model.influence(["flyer"], 1)) == ["not_converged"]


def test_too_few_features_are_flagged(campaigns):
    assert "few_features" in codes(fit(campaigns[:20], n_features=4).report)


@pytest.mark.parametrize(
    ("cascade", "message"),
    [
        (Cascade("ab", [1]), "sources"),
        (Cascade([7], [1]), "sources"),
        (Cascade(["a"], [float("nan")]), "events\\[0\\] is nan"),
        (Cascade(["a"], [float("inf")]), "events\\[0\\] is inf"),
        (Cascade(["a"], [-1]), "events\\[0\\] is -1"),
        (Cascade(["a"], ["1"]), "events"),
        (Cascade(["a"], [True]), "events"),
        (Cascade(["a"], [5], 4), "events\\[0\\] is 5"),
        (Cascade(["a"], [], 0), "window"),
        (Cascade(["a"], [], "7"), "window"),
        (Cascade(None, [1]), "sources"),
        (Cascade(["a"], [[1], [2, 3]]), "events"),
        (Cascade(["a"], [1], reached=[7]), "reached"),
        ({"sources": ["a"]}, "it is"),
        (Cascade(["a"], [1, 2], counts=[1]), "counts .* has 1 number"),
        (Cascade(["a"], [1], counts=[-2]), "counts.* is -2"),
        (Cascade(["a"], [2, 1], counts=[1, 1]), "events.* must rise"),
        (Cascade(["a"], [1], reached=["p"], counts=[1]), "counts .* has both"),
        (Cascade(["a"], [1], values=[float("nan")]), "values.* is nan"),
        (Cascade(["a"], [1], amounts={"b": 5}), "amounts.* 'b' is not among"),
        (Cascade(["a"], [1], amounts={"a": "5"}), "amounts.* is '5'"),
        (Cascade(["a"], [1], 3, delays={"a": 4}), "delays.* is 4, past the window"),
        (Cascade(["a"], [], float("nan")), "window"),
    ],
)
def test_a_bad_cascade_is_named(cascade, message):
    with pytest.raises(InvalidInput, match=f"cascade 2: {message}"):
        fit([Cascade(["a"], [1]), cascade])


@pytest.mark.parametrize(
    "settings",
    [
        {"horizon": 0},
        {"horizon": float("nan")},
        {"population": 2},
        {"n_features": 1.5},
        {"bandwidth": 2},
        {"max_iterations": None},
        {"random_state": None},
        {"method": ["auto"]},
        {"measure": "revenue"},
        {"baseline": "yes"},
        {"half_life": 30},
        {"half_life": timedelta(days=30)},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InvalidInput, match=next(iter(settings))):
        Learner(**settings).fit([Cascade(["a"], [1, 2, 3])])


def test_a_bad_query_is_refused(shop):
    for t in (-1, float("nan"), [], "soon", [[1]], [[1], [2, 3]]):
        with pytest.raises(InvalidInput, match=r"^t "):
            shop.influence(["flyer"], t)
    with pytest.raises(InvalidInput, match="list of ids"):
        shop.influence("flyer", 1)
    for sources in ([1, 2], [None], [["flyer"]], None, 7):
        with pytest.raises(InvalidInput, match=r"^sources "):
            shop.influence(sources, 1)
    with pytest.raises(UnknownSource, match="'flier'"):
        shop.influence(["flier"], 1)


def test_the_public_names_load_without_any_server_package():
    script = (
        "import sys; from reachcurve import Cascade, Learner; Learner().fit([Cascade(['a'], [1])]);"
        "from reachcurve import *;"
        "sys.exit(bool({'fastapi', 'sqlalchemy', 'celery'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
    assert not hasattr(reachcurve, "Problem")


def test_tcoverage_validates_where_a_fold_has_fewer_distinct_times_than_the_whole():
    pairs = [[f"s{a}", f"s{b}"] for a in range(30) for b in range(a)]
    # Each day before the last is in one cascade alone, so the folds do not all have the same bins.
    days = [min(2.0 + index, 30.0) for index in range(len(pairs))]
    cascades = [Cascade(pair, [1.0, day], window=30.0) for pair, day in zip(pairs, days, strict=True)]

    model = fit(cascades)

    assert model.influence(pairs[-1], [30.0]).influence[0] == pytest.approx(2, rel=0.1)
