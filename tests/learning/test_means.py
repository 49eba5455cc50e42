"""f is an expected value: rare large cascades count, and more true information never makes a model much worse."""

import numpy as np
import pytest

from reachcurve import Cascade, Learner
from tests.support.models import f, interval, noisy, predicted_over_observed, steady

pytestmark = pytest.mark.usefixtures("one_fold")

MEANS = np.random.default_rng(0).lognormal(3, 0.8, 20)
OTHERS = [c for i, mean in enumerate(MEANS) for c in noisy([f"o{i:02}"], mean, 5, np.random.default_rng(i))]
VIRAL = steady("a", 0, 19) + steady("a", 1000, 1)


def error_on_the_others(model):
    return np.abs([f(model, [f"o{i:02}"], 10)[0] for i in range(len(MEANS))] / MEANS - 1).mean()


@pytest.fixture(scope="module")
def usual_error():
    return error_on_the_others(Learner().fit(OTHERS))


@pytest.mark.parametrize("method", ["auto", "tcoverage"])
def test_one_large_cascade_among_empty_ones_gives_their_mean(method):
    model = Learner(method=method, n_features=64 if method == "tcoverage" else None).fit(VIRAL)
    lower, upper = interval(model, ["a"], 10)
    assert lower < 25 < f(model, ["a"], 10)[0] == pytest.approx(50, rel=0.05)
    assert upper > 100


def test_a_viral_cascade_counts_in_every_sources_mean_and_decides_none(usual_error):
    model = Learner().fit(VIRAL + OTHERS)
    others = np.array([f(model, [f"o{i:02}"], 10)[0] for i in range(len(MEANS))])
    assert predicted_over_observed(model, VIRAL + OTHERS) == pytest.approx(1, rel=0.01)
    assert f(model, ["a"], 10) < others.min()
    assert np.abs(others / others.sum() * MEANS.sum() / MEANS - 1).mean() < 1.2 * usual_error
    held = [
        lower < mean < upper for i, mean in enumerate(MEANS) for lower, upper in [interval(model, [f"o{i:02}"], 10)]
    ]
    assert np.mean(held) >= 0.7


@pytest.mark.parametrize("width", [50, 2000, 10_000])
def test_a_wide_set_keeps_its_size(width):
    wide = [f"s{i}" for i in range(width)]
    model = Learner().fit(steady(wide, 10, 30))
    assert (f(model, wide, 10), model.report.convergence.converged) == (pytest.approx([10], rel=0.02), True)


@pytest.mark.parametrize(("width", "repeats"), [(50, 1), (2000, 1), (2000, 30)])
def test_one_more_wide_set_leaves_the_others(width, repeats, usual_error):
    wide = [f"s{i}" for i in range(width)]
    model = Learner().fit(steady(wide, 10, repeats) + OTHERS)
    assert f(model, wide, 10) == pytest.approx([10], rel=0.1 if repeats > 1 else 1.5)
    assert error_on_the_others(model) < 1.2 * usual_error


@pytest.mark.parametrize(
    "extra", [Cascade(["o03"], [], 0.001), Cascade(["o03"], [0.0005], 0.001), Cascade(["new"], [0.01], 0.01)]
)
def test_one_more_short_window_leaves_the_others(extra, usual_error):
    model = Learner().fit([*OTHERS, extra])
    assert error_on_the_others(model) < 1.2 * usual_error
    assert model.solo_reach.max() < 1.2 * MEANS.max()


@pytest.mark.parametrize(
    "extra",
    [
        Cascade([], [], 10),
        Cascade(["o03"], [], 1, delays={"o03": 0.99}),
        Cascade(["o03"], [], 0.01, amounts={"o03": 5}),
    ],
    ids=["control", "delay", "amount"],
)
def test_one_cascade_with_a_new_field_leaves_the_others(extra, usual_error):
    assert error_on_the_others(Learner().fit([*OTHERS, extra])) < 1.25 * usual_error


@pytest.mark.parametrize("seed", [2, 19, 83, 104, 153, 248])  # the largest estimates among 250 seeds
def test_a_few_cascades_with_very_unequal_windows_give_a_modest_estimate_and_a_wide_interval(seed, monkeypatch):
    monkeypatch.undo()  # with all folds
    rng, cascades = np.random.default_rng(seed), []
    for _ in range(rng.integers(3, 7)):
        window, sources = 10 ** rng.uniform(-2, 2), rng.choice(list("abcd"), rng.integers(1, 4), replace=False).tolist()
        cascades.append(
            Cascade(sources, rng.uniform(0, 1, rng.geometric(0.12) - 1) ** rng.choice([1, 3]) * window, window)
        )
    model = Learner().fit(cascades)
    largest = model.influence([model.source_ids[model.solo_reach.argmax()]], model.horizon)
    assert largest.influence < 30 * max(len(cascade.events) for cascade in cascades)
    assert largest.upper > 3 * largest.lower
    assert predicted_over_observed(model, cascades) == pytest.approx(1, rel=0.05)
