"""Forecasts of a timeline's periods, and the laws of its curves."""

import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner, allocate_budget, load_model, save_model
from reachcurve.simulation.timelines import random_business
from tests.timeline.conftest import WEEKS


def planned(cascades):
    return [replace(each, events=(), counts=None, window=None) for each in cascades]


def means(model, cascades, **how):
    return np.array([each.expected[0] for each in model.forecast(cascades, 7, **how)])


def test_the_coming_weeks_are_forecast_with_ranges_that_widen(business, model):
    weeks = business.cascades(WEEKS)
    found, came = (
        model.forecast(planned(weeks), 7, [0.05, 0.95], consecutive=True),
        np.array([w.counts[0] for w in weeks]),
    )
    expected, (lower, upper) = np.array([f.expected[0] for f in found]), np.array([f.outcomes[:, 0] for f in found]).T
    assert np.abs(expected / came - 1).mean() < 0.06
    assert ((lower <= came) & (came <= upper)).mean() > 0.75
    widths = (upper - lower) / expected
    assert 0.04 < widths[:4].mean() < 0.8 * widths[-4:].mean() < 0.4


def test_a_weeks_spend_adds_its_whole_curve_to_the_weeks_that_follow(business, model):
    idle = [Cascade([], start=business.start(WEEKS + week)) for week in range(20)]
    spent = replace(idle[0], sources=["channel0", "channel3"], amounts={"channel0": 500.0})
    gained = means(model, [spent, *idle[1:]], consecutive=True) - means(model, idle, consecutive=True)
    curve = model.influence(spent.sources, 7 * np.arange(1.0, 21), amounts=spent.amounts).influence
    assert np.cumsum(gained) == pytest.approx(model.levels([spent]).sources[0] * curve)
    assert means(model, idle, consecutive=True)[0] > 1.05 * means(model, idle)[0]  # what the data's last weeks left


def test_the_order_of_periods_and_regions_does_not_matter(chain, regional):
    weeks = planned(chain.cascades(70))
    whole = means(regional, weeks, consecutive=True)
    assert whole == pytest.approx(chain.expected(chain.spend)[:, 70:].T.ravel(), rel=0.15)
    assert means(regional, weeks[::-1], consecutive=True)[::-1] == pytest.approx(whole)
    assert means(regional, weeks[2::4], consecutive=True) == pytest.approx(whole[2::4])


def test_periods_that_a_question_passes_over_run_as_usual(business, model):
    weeks = planned(business.cascades(WEEKS))
    (alone,) = model.forecast(weeks[5:6], 7, consecutive=True)
    assert "periods_missing" in {warning.code for warning in alone.warnings}
    assert alone.expected[0] == pytest.approx(means(model, weeks, consecutive=True)[5], rel=0.08)


def test_context_and_size_scale_a_forecast(business, model):
    week = Cascade(business.channels)
    usual, on_sale = means(model, [week, replace(week, context={"sale": True})])
    assert on_sale / usual == pytest.approx(np.exp(0.15), rel=0.04)

    sizes = np.where(np.arange(60) < 30, 1000.0, 3000.0)
    grown = [
        replace(w, size=size, counts=[w.counts[0] * size / 1000])
        for w, size in zip(business.cascades(0, 60), sizes, strict=True)
    ]
    small, latest = means(Learner().fit(grown), [replace(week, size=1000), week])
    assert latest == pytest.approx(3 * small)
    assert small == pytest.approx(np.mean([w.counts[0] for w in business.cascades(50, 60)]), rel=0.25)


def test_a_running_week_stands_against_what_was_due_with_the_carry_over(business, model):
    (week,) = planned(business.cascades(WEEKS, WEEKS + 1))
    due, whole = model.forecast([week], [3, 7], consecutive=True)[0].expected
    on_track, ahead = (
        model.forecast(replace(week, events=[3], counts=[x], window=3), [3, 7]) for x in (due, 1.3 * due)
    )
    assert (on_track.so_far.status, ahead.so_far.status) == ("on_track", "ahead")
    assert on_track.expected[1] == pytest.approx(whole)
    assert whole + 0.3 * due < ahead.expected[1] < 1.3 * whole
    assert (ahead.outcomes[:, 0] == ahead.expected[0]).all()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"region": "mars"}, "no region 'mars'"),
        ({"region": None}, "has no region"),
        ({"start": None}, "some have none"),
        ({}, "overlap in one region"),
    ],
)
def test_periods_that_cannot_follow_the_data_are_refused(chain, regional, change, said):
    first = planned(chain.cascades(70))[0]
    with pytest.raises(InvalidInput, match=said):
        regional.forecast([first, replace(first, **change)], 7, consecutive=True)


def test_the_laws_hold_in_every_region(chain, regional):
    times = np.linspace(0, 2 * regional.horizon, 40)
    for model in (regional, *map(regional.in_region, regional.timeline.regions)):
        curves = {s: model.influence(s, times) for n in range(4) for s in combinations(chain.channels, n)}
        f = {frozenset(sources): curve.influence for sources, curve in curves.items()}
        for curve in curves.values():
            assert (np.diff(curve.influence) >= 0).all()
            assert ((curve.lower <= curve.influence) & (curve.influence <= curve.upper)).all()
        for small, large in combinations(f, 2):
            for source in set(chain.channels) - large if small < large else ():
                assert (f[small | {source}] - f[small] >= f[large | {source}] - f[large] - 1e-9).all()
                assert (f[large | {source}] >= f[large]).all()


def test_months_are_whole_periods_whatever_their_days():
    rng, firsts = np.random.default_rng(0), [datetime(2021 + m // 12, m % 12 + 1, 1, tzinfo=UTC) for m in range(37)]
    spend, months = rng.uniform(0, 2000, 36).round(), []
    for start, end, amount in zip(firsts, firsts[1:], spend, strict=False):
        days = (end - start) / timedelta(days=1)
        months.append(
            Cascade(
                ["ads"], [days], days, start=start, counts=[rng.poisson(100 * days + amount)], amounts={"ads": amount}
            )
        )
    model = Learner().fit(months)
    short, long = model.influence(["ads"], [28, 31], amounts={"ads": 1000}).influence
    assert short == pytest.approx(long)
    assert long == pytest.approx(1000, rel=0.2)
    assert model.baseline.rate == pytest.approx(100, rel=0.08)
    coming = model.timeline.periods_between(datetime(2024, 1, 1), datetime(2024, 4, 1))
    assert [(each.start.month, each.window) for each in coming] == [(1, 31), (2, 29), (3, 31)]
    for t in (30, model.timeline.period, 31):
        sold = [each.expected[0] for each in model.forecast(coming[1:], t, consecutive=True)]
        assert sold[1] == pytest.approx(3100, rel=0.1)
        assert sold[0] == pytest.approx(model.forecast(coming[1:], 29, consecutive=True)[0].expected[0])


def test_a_saved_timeline_answers_as_before(chain, regional):
    file, weeks = io.BytesIO(), planned(chain.cascades(70))
    save_model(regional, file)
    file.seek(0)
    loaded = load_model(file)
    assert loaded.report == regional.report
    for before, after in zip(
        *(each.forecast(weeks, [3, 7], consecutive=True) for each in (regional, loaded)), strict=True
    ):
        assert (before.outcomes == after.outcomes).all()


def test_a_budget_funds_no_region_that_has_stopped_and_no_day_that_is_never_open():
    business = random_business(np.random.default_rng(0), n_periods=152, n_channels=2, n_regions=2, days=1)
    days = [each for each in business.cascades() if each.start.weekday() < 5]
    model = Learner().fit([each for each in days if each.region == "region0" or each.start < business.start(35)])
    week = allocate_budget(model, end=business.start(161)).schedule
    assert [(each.region, datetime.fromisoformat(each.start).weekday()) for each in week] == [
        ("region0", day) for day in range(5)
    ]
    assert len(allocate_budget(model, 100).schedule) == 1
    assert len(allocate_budget(model, end=business.start(161), region="region1").schedule) == 5
