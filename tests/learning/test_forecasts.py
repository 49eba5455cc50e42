"""Forecasts: their laws on odd data, and their calibration where the truth is known."""

import io
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from reachcurve import Cascade, Conflict, InvalidInput, Learner, allocate_budget, load_model, save_model
from reachcurve.model.outcomes import SCORES, gamma_quantiles
from reachcurve.simulation.audiences import SHOP
from reachcurve.simulation.catalogue import make_world, shop_history
from reachcurve.simulation.shops import random_shop
from tests.support.forecasts import DAILY_SHARES, DAYS, LEVELS, Calibration, calibration, seen_until, steady_campaigns
from tests.support.models import codes, odd_cascades, steady

SIZES, LUCK = np.array([20.0, 60, 200]), 0.4


@cache
def lucky():
    return Learner().fit(steady_campaigns(SIZES, LUCK, 450, np.random.default_rng(0)))


@cache
def shop(measure):
    rng = np.random.default_rng(0)
    world = random_shop(rng, n_channels=3, n_segments=2)
    return Learner(measure=measure).fit(shop_history(world, rng, 150)), shop_history(world, rng, 400)


def assert_calibrated(model, later, early, middle, most_miss):
    for window, time in [(None, early), (None, model.horizon), (early, middle), (middle, model.horizon)]:
        assert calibration(model, later, window, time).miss < most_miss, (window, time)


def test_the_table_of_gamma_quantiles_is_scipys():
    spreads = np.geomspace(1e-3, 3, 40)
    exact = stats.gamma.ppf(stats.norm.cdf(SCORES), spreads[:, None] ** -2, scale=spreads[:, None] ** 2)
    error = gamma_quantiles(spreads, np.tile(SCORES, (40, 1))) - exact
    assert (np.abs(error) < 0.01 * (np.abs(exact - 1) + spreads[:, None])).all()


@pytest.mark.parametrize("seed", range(4))
def test_forecasts_keep_their_laws_on_odd_data(seed):
    cascades, file = odd_cascades(seed), io.BytesIO()
    population = max(len(cascade.events) for cascade in cascades) + 1 if seed % 2 else None
    method = {"method": "tcoverage", "n_features": 64, "bandwidth": 0.1} if seed % 4 == 3 else {}
    save_model(Learner(population=population, **method).fit(cascades), file)
    model = load_model(io.BytesIO(file.getvalue()))
    horizon, levels = model.horizon or 1, np.array([0.001, 0.05, 0.3, 0.5, 0.77, 0.95, 0.999])
    times = np.union1d(model.times(None), horizon * np.array([1.5, 4, 1e6]))
    windows = [None, 1e-6 * horizon, 0.05 * horizon, 0.5 * horizon, horizon, 2 * horizon]
    asked = [seen_until(cascade, window) for cascade in [*cascades[:3], Cascade(["new"])] for window in windows]
    for cascade, found in zip(asked, model.forecast(asked, times, levels, 12, "typical"), strict=True):
        come = np.searchsorted(np.sort(cascade.events), times, side="right")
        assert (np.diff(found.outcomes, axis=0) >= 0).all()
        assert (np.diff(found.outcomes, axis=1) >= 0).all()
        assert (np.diff([found.expected, found.chance], axis=1) >= -1e-9).all()
        assert (found.outcomes % 1 == 0).all()
        assert ((found.outcomes >= come) & (found.outcomes <= (population or 1e300))).all()
        assert ((found.outcomes >= 12) == (found.chance > 1 - levels[:, None])).all()
        if cascade.window:
            inside = times <= cascade.window
            assert (np.vstack([found.outcomes, found.expected])[:, inside] == come[inside]).all()
            assert 0 <= found.so_far.percentile <= 1
        else:
            assert found.expected == pytest.approx(model.influence(cascade.sources, times, "typical").influence)
        alone = model.forecast(cascade, times[len(times) // 2], 0.77, unknown="typical")
        assert alone.outcomes[0, 0] == found.outcomes[4, len(times) // 2]


@pytest.mark.parametrize(("window", "pace"), [(None, 1), (2, 0.5), (2, 1.7), (6, 1.3)])
def test_poisson_counts_with_gamma_luck_get_the_exact_posterior(window, pace):
    days = window or 0
    counts = np.round(pace * SIZES[1] * DAILY_SHARES[:days])
    shape, rate = LUCK**-2 + counts.sum(), LUCK**-2 + SIZES[1] * DAILY_SHARES[:days].sum()
    exact = stats.nbinom(shape, rate / (rate + SIZES[1] * DAILY_SHARES[days:].sum()), loc=counts.sum())
    found = lucky().forecast(Cascade(["s1"], DAYS[:days], window, counts=counts), 10, LEVELS, target=exact.ppf(0.7))
    assert found.outcomes[:, 0] == pytest.approx(exact.ppf(LEVELS), abs=0.35 * exact.std() + 0.5)
    assert found.expected[0] == pytest.approx(exact.mean(), abs=0.25 * exact.std())
    assert found.chance[0] == pytest.approx(exact.sf(exact.ppf(0.7) - 1), abs=0.1)
    if window:
        before = stats.nbinom(LUCK**-2, LUCK**-2 / rate)
        assert found.so_far.percentile == pytest.approx(before.cdf(counts.sum() - 0.5), abs=0.1)


def test_a_campaign_is_ahead_or_behind_outside_the_middle_half():
    counts = SIZES[2] * DAILY_SHARES[:3]
    found = lucky().forecast(
        [Cascade(["s2"], DAYS[:3], 3, counts=np.round(x * counts)) for x in (0.5, 1, 1.6, 1e7)], 10
    )
    assert [each.so_far.status for each in found] == ["behind", "on_track", "ahead", "ahead"]
    assert [codes(each) for each in found] == [[], [], [], ["far_from_expected"]]


@pytest.mark.parametrize(("size", "luck"), [(0.5, 0.5), (1e9, 0.2), (1e6, 0.001)])
def test_quantiles_hold_from_rare_responses_to_billions(size, luck):
    rng, sizes = np.random.default_rng(1), size * np.array([0.5, 1, 2])
    model = Learner().fit(steady_campaigns(sizes, luck, 400, rng))
    assert_calibrated(model, steady_campaigns(sizes, luck, 600, rng), 2, 5, 0.09)


def test_quantiles_hold_on_a_network():
    rng = np.random.default_rng(0)
    world = make_world("exponential", rng, levels=6)
    past = [replace(cascade, reached=None) for cascade in world.cascades(world.training_sets(300, rng), 3, rng)]
    assert_calibrated(Learner().fit(past), world.cascades(world.training_sets(600, rng), 1, rng), 1, 4, 0.08)


def test_quantiles_hold_for_an_audience_that_runs_out():
    rng = np.random.default_rng(0)
    assert_calibrated(Learner().fit(SHOP.campaigns(300, 48, rng)), SHOP.campaigns(400, 48, rng), 4, 15, 0.1)


@pytest.mark.parametrize("measure", ["responses", "value"])
def test_quantiles_hold_in_a_shop_and_include_the_baseline(measure):
    model, later = shop(measure)
    assert_calibrated(model, later, 3, 7, 0.12)
    planned = seen_until(later[0], None)
    found, curve = (
        model.forecast(planned, [3, 14]),
        model.influence(planned.sources, [3, 14], "error", planned.amounts, planned.delays),
    )
    assert found.expected == pytest.approx(curve.influence + curve.baseline)
    assert (found.outcomes % 1 == 0).all() == (measure == "responses")
    control = model.forecast(Cascade([]), [14, 28], [0.05, 0.95])
    assert control.expected[0] == pytest.approx(curve.baseline[1])
    assert control.outcomes[:, 1] == pytest.approx(
        2 * control.outcomes[:, 0], rel=0.1
    )  # a baseline is as sure past the horizon

    split = allocate_budget(model, budget=1000, t=7)
    assert split.outcome.includes_baseline
    assert split.outcome.expected == pytest.approx(split.influence + split.baseline)
    assert split.outcome.lower < split.lower + split.baseline < split.upper + split.baseline < split.outcome.upper


def test_responses_without_values_count_as_average_ones():
    model, later = shop("value")
    running = seen_until(later[0], 5)
    with_values, without = model.forecast([running, replace(running, values=None)], 5)
    assert with_values.expected[0] == pytest.approx(running.values.sum())
    assert without.expected[0] == pytest.approx(running.values.sum(), rel=0.5)
    assert set(codes(without)) - set(codes(with_values)) == {"values_assumed"}


def test_ranges_from_a_handful_of_cascades_are_not_too_narrow():
    rng, found = np.random.default_rng(0), []
    for _ in range(10):
        sizes = rng.lognormal(3, 0.5, 2)
        model = Learner().fit(steady_campaigns(sizes, 0.4, 5, rng))
        found.append(calibration(model, steady_campaigns(sizes, 0.4, 50, rng), None, 10))
    pooled = Calibration.pooled(found)
    assert 0.84 < pooled.within[-1] - pooled.below[0] < 0.99


def test_certain_outcomes_get_no_range_and_a_new_source_a_wide_one():
    model = Learner().fit([*steady("a", 10, 30), *steady("b", 40, 30), *steady("c", 100, 30)])
    known, new = model.forecast([Cascade(["b"]), Cascade(["new"])], 10, [0.1, 0.9], unknown="typical")
    assert known.outcomes[:, 0] == pytest.approx([40, 40], abs=1)
    assert new.outcomes[0, 0] < 30 < 70 < new.outcomes[1, 0]


def test_a_floor_under_heavy_tailed_sizes_is_learned():
    rng = np.random.default_rng(0)
    sizes = 5 + np.minimum(rng.lognormal(1, 1.6, 600), 500).astype(int)
    model = Learner().fit([Cascade([f"s{i % 3}"], rng.uniform(0, 10, size), 10) for i, size in enumerate(sizes)])
    outcomes = model.forecast(Cascade(["s0"]), 10, LEVELS).outcomes[:, 0]
    assert outcomes == pytest.approx(np.quantile(sizes, LEVELS), rel=0.35)


def test_recent_responses_tell_more_where_luck_wanders():
    rng = np.random.default_rng(0)
    levels = np.exp(np.cumsum(rng.normal(0, 0.3, (300, 10)), axis=1))
    model = Learner().fit([Cascade(["a"], DAYS, 10, counts=rng.poisson(50 * row)) for row in levels])
    counts = np.array([20, 30, 45, 60, 80, 110])
    rising, falling = model.forecast([Cascade(["a"], DAYS[:6], 6, counts=c) for c in (counts, counts[::-1])], 10)
    assert rising.expected[0] - counts.sum() > 2 * (falling.expected[0] - counts.sum())


def test_fractional_counts_are_not_rounded():
    cascades = steady_campaigns(SIZES, LUCK, 90, np.random.default_rng(0))
    model = Learner().fit([replace(cascade, counts=cascade.counts / 400) for cascade in cascades])
    outcomes = model.forecast(Cascade(["s2"]), 10, LEVELS).outcomes[:, 0]
    assert outcomes == pytest.approx(stats.gamma.ppf(LEVELS, LUCK**-2, scale=LUCK**2 / 2), rel=0.35)


def test_forecasts_of_a_models_own_cascades_add_up_under_drift():
    rng, first = np.random.default_rng(0), datetime(2025, 1, 1)
    cascades = [
        Cascade(["ab"[day % 2]], rng.uniform(0, 10, rng.poisson(5 + day / 4)), 10, start=first + timedelta(days=day))
        for day in range(160)
    ]
    model = Learner().fit(cascades)
    expected = [each.expected[0] for each in model.forecast([seen_until(cascade, None) for cascade in cascades], 10)]
    assert sum(expected) == pytest.approx(sum(len(cascade.events) for cascade in cascades), rel=0.01)
    assert 3 * expected[0] < model.forecast(Cascade(["a"]), 10).expected[0]


@pytest.mark.parametrize(
    ("cascades", "question", "cause"),
    [
        ([["s0"]], {}, "give a reachcurve.Cascade"),
        (Cascade(["s0"], [1]), {}, "no window"),
        (Cascade(["s0"], [1, 3], 2), {}, r"events\[1\] is 3"),
        (Cascade(["s0"], [1, np.nan], 2), {}, r"events\[1\] is nan"),
        (Cascade(["s0"], [], 1e19), {}, "window is 1e"),
        (Cascade(["s0"]), {"quantiles": [0.5, 1.0]}, "quantiles"),
        (Cascade(["s0"]), {"quantiles": []}, "quantiles"),
        (Cascade(["s0"]), {"target": "5"}, "target"),
        ([], {"unknown": "guess"}, "unknown"),
    ],
)
def test_bad_input_names_its_cause(cascades, question, cause):
    with pytest.raises(InvalidInput, match=cause):
        lucky().forecast(cascades, **question)


def test_weights_of_format_1_have_no_forecasts():
    model = load_model(Path(__file__).parents[1] / "released/format1-segments.npz")
    with pytest.raises(Conflict, match="train again"):
        model.forecast([])
