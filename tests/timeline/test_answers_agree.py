"""A timeline's answers agree with one another, with the calendar, and with what a lift test measured."""

from dataclasses import asdict, replace
from datetime import datetime, timedelta, timezone

import numpy as np
import pytest

from reachcurve import Cascade, Experiment, Learner, contributions, select_seeds
from reachcurve.service.redaction import Aliases, redacted

FIRST = datetime(2022, 1, 3)


def shop(n, levels=1.0, days=7, first=FIRST, region=None, seed=0):
    """Each unit of spend brings a sale at once, and 5,000 come anyway."""
    rng = np.random.default_rng(seed)
    spend = rng.uniform(500, 1500, n) * (np.arange(n) % 4 != 3)
    sales = rng.poisson(levels * (5000 + spend))
    starts = [first + timedelta(days=days * index) for index in range(n)]
    return [
        Cascade(["ads"], [days], days, start=start, counts=[float(sold)], amounts={"ads": spent}, region=region)
        for start, sold, spent in zip(starts, sales, spend, strict=True)
    ]


def test_a_curve_begins_at_zero_and_its_interval_ends_with_the_carry_over(model):
    curve = model.influence(["channel0"], [0, model.horizon, 1000])
    assert (curve.influence[0], curve.upper[0]) == (0, 0)
    assert curve.upper[2] == pytest.approx(curve.upper[1])
    assert "one period only" in curve.warnings[0].message


def test_a_peak_that_comes_next_is_not_stretched_over_later_weeks():
    model = Learner().fit(shop(156, 1 + np.exp(8 * (np.cos(np.arange(156) * np.pi / 26) - 1))))
    week, quarter = model.forecast(Cascade([]), [7, 91]).expected
    weeks = model.forecast([Cascade([])] * 13, 7, consecutive=True)
    assert week > 8000
    assert quarter == pytest.approx(sum(each.expected[0] for each in weeks), rel=0.02)
    plan = select_seeds(model, k=1)
    assert plan.outcome.lower < plan.baseline + plan.influence == pytest.approx(plan.outcome.expected)
    assert plan.outcome.expected < plan.outcome.upper


@pytest.mark.parametrize("hours", [-10, 12, 13])
def test_days_keep_their_dates_far_from_greenwich(hours):
    first = FIRST.replace(tzinfo=timezone(timedelta(hours=hours)))
    model = Learner().fit(shop(42, np.where(np.arange(42) % 7 == 0, 2.0, 1.0), 1, first))
    assert model.timeline.end.isoformat() == (first + timedelta(days=42)).isoformat()
    days = [Cascade([], start=FIRST + timedelta(days=42 + day)) for day in range(7)]
    assert np.argmax([each.expected[0] for each in model.forecast(days, 1, consecutive=True)]) == 0


def test_a_text_that_every_period_has_is_set_against_its_average():
    weather = np.random.default_rng(1).choice(["dry", "snow"], 40)
    weeks = zip(shop(40, np.where(weather == "snow", 0.8, 1)), weather.tolist(), strict=True)
    dry, snow = Learner().fit([replace(week, context={"sky": sky}) for week, sky in weeks]).report.fitted.context
    assert snow.ratio / dry.ratio == pytest.approx(0.8, rel=0.03)
    assert snow.upper < 1 < dry.lower


def test_a_mark_that_is_left_out_is_absent_even_after_a_busy_quarter():
    on_sale = (np.arange(40) > 26) & (np.arange(40) % 3 > 0)
    weeks = zip(shop(40, 1.5**on_sale), on_sale, strict=True)
    model = Learner().fit([replace(week, context={"sale": True} if sale else None) for week, sale in weeks])
    found = model.forecast([Cascade([], context=each) for each in (None, {"sale": False}, {"sale": True})], 7)
    assert [each.expected[0] for each in found] == pytest.approx([5000, 5000, 7500], rel=0.06)
    assert not found[1].warnings


@pytest.mark.parametrize(("begin", "end"), [(3, 5), (4, 10), (2, 19)])
def test_a_lift_test_in_parts_of_periods_counts_their_share(begin, end):
    weeks = shop(30)
    daily = np.repeat([week.amounts["ads"] / 7 for week in weeks[8:12]], 7)
    dates = ((weeks[8].start + timedelta(days=day)).isoformat() for day in (begin, end))
    model = Learner(experiments=[Experiment("ads", *dates, daily[begin:end].sum(), 5)]).fit(weeks)
    assert contributions(model, weeks).sources[0].per_amount == pytest.approx(1, rel=0.15)


def test_regions_do_not_blur_the_baseline_or_a_lift_test():
    north, south = shop(30, region="north"), shop(30, 3.0, region="south", seed=1)
    lift = sum(a.amounts["ads"] + 3 * b.amounts["ads"] for a, b in zip(north[8:16], south[8:16], strict=True))
    dates = north[8].start.isoformat(), north[16].start.isoformat()
    model = Learner(experiments=[Experiment("ads", *dates, lift, 0.02 * lift)]).fit(north + south)
    assert 0.9 < model.baseline.lower * 7 / 10_000 < 1 < model.baseline.upper * 7 / 10_000 < 1.1
    (ads,) = contributions(model, north + south, start=dates[0], end=dates[1]).sources
    assert 0.85 < ads.lower / lift < 1 < ads.upper / lift < 1.15


def test_an_erased_source_is_not_named_as_the_next_to_test(business, model):
    assert "channel" not in str(
        redacted(asdict(model.report.fitted)["timeline"] | {"sources": []}, business.channels, Aliases())
    )


@pytest.mark.parametrize(("n_weeks", "height"), [(1, 2.0), (2, 2.0), (1, 0.3)])
def test_a_sharp_peak_of_every_year_is_forecast_and_not_distrusted(n_weeks, height):
    levels = np.where((np.arange(156) - 20) % 52 < n_weeks, height, 1.0)
    model = Learner().fit(shop(156, levels * np.random.default_rng(3).lognormal(0, 0.04, 156)))
    found = model.forecast([Cascade([])] * 24, 7, consecutive=True)[19:]
    assert [each.expected[0] for each in found] == pytest.approx(5000 * levels[19:24], rel=0.1)
    assert not model.report.unusual_cascades


def test_a_holiday_keeps_its_date_in_a_leap_year():
    closed = [(FIRST + timedelta(days=day)).strftime("%d %m") == "25 12" for day in range(730)]
    model = Learner().fit(shop(730, np.where(closed, 0.1, 1), days=1))
    found = model.forecast([Cascade([], start=datetime(2024, 12, day)) for day in (24, 25, 26)], 1)
    assert [each.expected[0] for each in found] == pytest.approx([5000, 500, 5000], rel=0.15)
