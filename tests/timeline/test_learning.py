"""What a timeline's fit must get right, on businesses whose truth is known."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from reachcurve import Cascade, Experiment, InvalidInput, Learner, contributions
from reachcurve.simulation.timelines import random_business
from tests.timeline.conftest import WEEKS


def added(model, cascades, channels):
    found = {each.source: each for each in contributions(model, cascades).sources}
    return np.array([found[channel].added for channel in channels])


def outcomes(model):
    return {check.name: check.outcome for check in model.report.checks}


def periods(spend, sales, days=7):
    """`spend` has a list for each source."""
    found = []
    for index, count in enumerate(sales):
        amounts = {source: float(each[index]) for source, each in spend.items() if each[index]}
        start = datetime(2022, 1, 3) + timedelta(days=days * index)
        found.append(Cascade(list(amounts), [days], days, start=start, counts=[float(count)], amounts=amounts or None))
    return found


def test_sources_that_are_always_on_get_their_part_and_no_more(business, model):
    truth, learned = business.contributions(0, WEEKS), model.report.fitted.timeline
    assert np.abs(added(model, business.cascades(0, WEEKS), business.channels) - truth).sum() < 0.25 * truth.sum()
    assert learned.share_of_sources == pytest.approx(business.share, abs=0.1)
    assert model.report.verdict == "good"
    assert np.average(np.abs([each.carry_over for each in learned.sources] - business.decays), weights=truth) < 0.15
    assert {each.name for each in model.report.fitted.context if each.mattered} == {"price", "sale"}


def test_what_the_data_does_not_show_is_not_learned():
    rng = np.random.default_rng(0)
    spend = {"tv": rng.uniform(0, 3000, 104).round(), "search": rng.uniform(0, 1000, 104).round()}
    brought = 300 * spend["tv"] / (spend["tv"] + 2000) + 200 * spend["search"] / (spend["search"] + 500)
    model = Learner().fit(periods(spend, rng.poisson(200 + brought)))
    learned = model.report.fitted.timeline
    assert max(learned.trend, learned.season) < 1.06
    assert max(each.carry_over for each in learned.sources) < 0.12
    curve = model.influence(["tv", "search"], model.horizon, amounts={"tv": 2000, "search": 500})
    assert curve.influence[0] == pytest.approx(250, rel=0.2)
    assert curve.lower[0] < 250 < curve.upper[0]


def test_a_source_that_spends_a_little_at_random_is_no_miracle(business):
    rng, weeks = np.random.default_rng(0), business.cascades(0, WEEKS)
    small = 0.006 * business.spend.sum(axis=2).mean() * rng.uniform(0.5, 1.5, WEEKS)
    weeks = [
        replace(w, sources=[*w.sources, "fake"], amounts={**w.amounts, "fake": x})
        for w, x in zip(weeks, small, strict=True)
    ]
    model = Learner().fit(weeks)
    found = {each.source: each for each in contributions(model, weeks).sources}
    average = sum(each.added for each in found.values()) / sum(each.amount for each in found.values())
    assert found["fake"].per_amount < 1.5 * average
    assert found["fake"].upper > 3 * found["fake"].lower
    told = {each.source: each.from_data for each in model.report.fitted.timeline.sources}
    assert told.pop("fake") < 0.2 < 0.6 < max(told.values())


def test_amounts_in_another_unit_than_money_are_learned_from_the_data(business, model):
    weeks, channel = business.cascades(0, WEEKS), business.channels[business.contributions(0, WEEKS).argmax()]
    scaled = [replace(w, amounts={id: x / (1e4 if id == channel else 1) for id, x in w.amounts.items()}) for w in weeks]
    assert added(Learner().fit(scaled), scaled, [channel]) == pytest.approx(added(model, weeks, [channel]), rel=0.35)


def test_spend_that_follows_demand_is_named_and_a_lift_test_corrects_it():
    business = random_business(np.random.default_rng(9), n_channels=4, noise=0.03, chasing=1)
    weeks, truth = business.cascades(0, WEEKS), business.contributions(0, WEEKS)[0]
    blind = Learner().fit(weeks)
    assert [each.source for each in blind.report.fitted.timeline.sources if each.follows_demand] == ["channel0"]
    assert "spend_follows_demand" in {warning.code for warning in blind.report.warnings}
    assert added(blind, weeks, ["channel0"])[0] < 3 * truth

    lift = business.contributions(100, 110)[0]
    tested = Learner(
        experiments=[Experiment("channel0", business.start(100), business.start(110), lift, 0.05 * lift)]
    ).fit(weeks)
    assert added(tested, weeks, ["channel0"])[0] == pytest.approx(truth, rel=0.2)
    assert "spend_follows_demand" not in {warning.code for warning in tested.report.warnings}
    assert outcomes(tested)["agrees_with_experiments"] == "passed"
    assert tested.report.fitted.timeline.test_next != "channel0"


def test_lift_tests_that_contradict_each_other_fail_a_check(chain):
    lift, dates = chain.contributions(30, 40)[0], {"start": chain.start(30), "end": chain.start(40)}
    tests = [{"source": "channel0", "lift": lift * x, "standard_error": 0.02 * lift, **dates} for x in (0.5, 1.5)]
    model = Learner(experiments=tests).fit(chain.cascades(0, 50))
    assert (outcomes(model)["agrees_with_experiments"], model.report.verdict) == ("failed", "weak")


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"source": "radio"}, "'radio' never ran"),
        ({"region": "mars"}, "no region 'mars'"),
        ({"start": "2021-01-04"}, "not within the data, which goes from 2022-01-03"),
        ({"end": "2022-02-01"}, "end must be after its start"),
        ({"start": "March"}, "ISO 8601"),
        ({"standard_error": 0}, "standard_error"),
        ({"lift": 1e9}, "more than all that came in that time"),
    ],
)
def test_an_experiment_that_the_data_does_not_hold_is_refused(chain, change, said):
    test = {"source": "channel0", "start": "2022-03-07", "end": "2022-04-04", "lift": 10, "standard_error": 2}
    with pytest.raises(InvalidInput, match=said):
        Learner(experiments=[test | change]).fit(chain.cascades(0, 20))


def test_spend_that_never_varies_is_not_called_good():
    rng = np.random.default_rng(0)
    model = Learner().fit(periods({"tv": [900] * 80, "mail": [300] * 80}, rng.poisson(1000, 80)))
    assert (outcomes(model)["placebo_gets_little"], model.report.verdict) == ("failed", "weak")
    assert max(each.from_data for each in model.report.fitted.timeline.sources) < 0.15


def test_a_baseline_that_nothing_shows_to_be_so_small_is_not_credible():
    rng = np.random.default_rng(0)
    spend = 1000 * rng.lognormal(0, 0.15, 80)
    assert (
        outcomes(Learner().fit(periods({"search": spend}, rng.poisson(20 * spend))))["baseline_is_credible"] == "failed"
    )
    spend[::9] = 0
    model = Learner().fit(periods({"search": spend}, rng.poisson(100 + 20 * spend)))
    assert outcomes(model)["baseline_is_credible"] == "passed"
    assert model.influence(["search"], model.horizon, amounts={"search": 1000}).influence[0] == pytest.approx(
        20_000, rel=0.03
    )


def test_a_spike_and_spend_in_the_wrong_unit_are_named_and_move_little(business, model):
    weeks = business.cascades(0, WEEKS)
    odd = [*weeks]
    odd[20] = replace(weeks[20], counts=[30 * weeks[20].counts[0]])
    odd[60] = replace(weeks[60], amounts={id: x / 1000 for id, x in weeks[60].amounts.items()})
    odd[90] = replace(weeks[90], amounts={id: x * 1000 for id, x in weeks[90].amounts.items()})
    fitted = Learner().fit(odd)
    assert {each.cascade: each.cause for each in fitted.report.unusual_cascades} == {
        "21": "large",
        "61": "amounts",
        "91": "amounts",
    }
    assert fitted.solo_reach == pytest.approx(model.solo_reach, rel=0.15)
    assert fitted.dose_response.most[:-1] == pytest.approx(model.dose_response.most[:-1], rel=0.3)


def test_a_missing_period_is_unknown_and_not_zero(business, model):
    weeks = business.cascades(0, WEEKS)
    fitted = Learner().fit([week for index, week in enumerate(weeks) if index % 13 != 5])
    assert fitted.report.fitted.timeline.missing_periods == 12
    assert fitted.solo_reach == pytest.approx(model.solo_reach, rel=0.25)
    assert fitted.baseline.rate == pytest.approx(model.baseline.rate, rel=0.1)


def test_regions_keep_their_level_and_share_what_they_teach(chain, regional):
    cascades, truth = chain.cascades(0, 70), chain.contributions(0, 70)
    assert np.abs(added(regional, cascades, chain.channels) - truth).sum() < 0.3 * truth.sum()
    ratios = [each.ratio for each in regional.report.fitted.regions]
    assert ratios == pytest.approx(chain.sizes / chain.sizes.mean(), rel=0.25)
    usual = [regional.in_region(region).dose_response.usual[0] for region in regional.timeline.regions]
    assert usual / chain.sizes == pytest.approx(np.full(4, chain.usual[0]), rel=0.25)


def test_days_have_a_pattern_of_the_week_even_where_the_shop_is_closed():
    rng, pattern = np.random.default_rng(0), np.resize([1, 1, 1, 1.2, 1.6, 2, 0], 147)
    spend = rng.uniform(0, 200, 147).round()
    days = periods({"ads": spend}, rng.poisson(pattern * (300 + spend)), days=1)
    model = Learner().fit(days[:140])
    coming = model.forecast(
        [replace(day, events=(), counts=None, window=None) for day in days[140:]], 1, consecutive=True
    )
    assert [each.expected[0] for each in coming] == pytest.approx((pattern * (300 + spend))[140:], rel=0.07, abs=3)


def test_order_and_units_leave_no_trace(chain, regional):
    changed = [
        replace(
            each,
            events=[168.0],
            window=168.0,
            counts=[each.counts[0] / 1000],
            amounts={id: 7 * x for id, x in each.amounts.items()},
        )
        for each in reversed(chain.cascades(0, 70))
    ]
    other = Learner().fit(changed)
    assert other.horizon == pytest.approx(24 * regional.horizon)
    assert other.solo_reach == pytest.approx(regional.solo_reach / 1000, rel=1e-4)


def test_what_is_no_timeline_stays_campaigns_and_says_why(business):
    weeks = [replace(week, sources=["a"], amounts=None, context=None) for week in business.cascades(0, 5)]
    overlapping, apart = ([replace(week, events=[days], window=days) for week in weeks] for days in (10, 2))
    for cascades, timeline, cause in [
        (overlapping, None, "4 of them overlap an earlier one"),
        (apart, None, "do not follow one another directly"),
        (weeks, False, "timeline set to false"),
    ]:
        model = Learner(timeline=timeline).fit(cascades, time_unit="days")
        with pytest.raises(InvalidInput, match=f"consecutive needs a timeline.*{cause}"):
            model.forecast([Cascade(["a"])], 7, consecutive=True)
    assert Learner(timeline=True).fit(apart, time_unit="days").timeline.period == 2
    with pytest.raises(InvalidInput, match="no timeline: 5 of the 5 cascades have no start"):
        Learner(timeline=True).fit([replace(week, start=None) for week in weeks])
    with pytest.raises(InvalidInput, match="tcoverage cannot learn its baseline"):
        Learner(method="tcoverage").fit(weeks)


def test_a_timeline_past_the_limits_is_refused():
    with pytest.raises(InvalidInput, match="101 sources and 6 counts, and the limits are 100 sources"):
        Learner().fit(periods({f"s{each}": [1] * 6 for each in range(101)}, [5] * 6))


@pytest.mark.parametrize("recorded", [True, False])
def test_spend_that_goes_out_all_week_is_not_taken_for_a_launch(recorded):
    rng, weeks = np.random.default_rng(0), []
    for week, total in zip(periods({"ads": [1] * 26}, [0] * 26), rng.uniform(200, 2000, 26), strict=True):
        spend = (total * rng.dirichlet(np.full(7, 10 if recorded else 1000))).round()
        days = {
            "events": np.arange(1.0, 8),
            "counts": rng.poisson(100 + spend / 2) * 1.0,
            "amounts": {"ads": spend.sum()},
        }
        weeks.append(replace(week, **days, period_amounts={"ads": spend.tolist()} if recorded else None))
    curve = Learner().fit(weeks).influence(["ads"], [3, 7, 30], amounts={"ads": 1400})
    assert curve.influence == pytest.approx([300, 700, 700], rel=0.2)


def test_a_return_too_good_to_be_true_is_doubted_where_spend_may_follow_demand():
    rng, weeks = np.random.default_rng(0), np.arange(156)
    demand = np.exp(0.05 * np.cos(2 * np.pi * weeks / 13.045) + rng.normal(0, 0.1, 156))
    spend = {id: 1000 * rng.lognormal(0, 0.5, 156) for id in ("tv", "radio", "mail")}
    spend["search"] = 300 * demand * rng.lognormal(0, 0.02, 156)
    brought = {id: 2 * np.sqrt(each * each.mean()) for id, each in spend.items()}
    history = periods(spend, rng.poisson(demand * (20_000 + sum(brought.values()))))
    assert added(Learner().fit(history), history, ["search"])[0] < 2.5 * brought["search"].sum()


def test_a_holiday_that_was_seen_once_has_a_wide_interval():
    rng = np.random.default_rng(0)
    weeks = periods({"ads": rng.uniform(0, 100, 30)}, 1000 * rng.lognormal(0, 0.2, 30))
    weeks[9] = replace(weeks[9], counts=[1000.0], context={"easter": True})
    (effect,) = Learner().fit(weeks).report.fitted.context
    assert effect.lower < 0.85 < 1.15 < effect.upper


def test_a_population_bounds_the_audience(chain):
    weeks = chain.cascades(0, 40)
    population = 0.7 * Learner().fit(weeks).report.fitted.audience
    fitted = Learner(population=population).fit(weeks).report.fitted
    assert (fitted.audience, fitted.overlap_from) == (pytest.approx(population, rel=0.03), "population")
    with pytest.raises(InvalidInput, match="the sources of one period usually bring"):
        Learner(population=10).fit(weeks)
