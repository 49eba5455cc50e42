"""Ordinary accidents in histories: none may decide an answer, and the verdict must notice what it cannot mend."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import pytest

from reachcurve import Cascade, Learner, allocate_budget, select_seeds
from tests.support.models import codes, dated, f, interval, noisy, predicted_over_observed

DAYS = np.arange(1.0, 6)
DAILY = np.array([0.45, 0.25, 0.15, 0.1, 0.05])
REACH = {"mail": 50, "radio": 90, "search": 140, "video": 200}  # at an amount of 100, and by its square root


def reach(amounts):
    return sum(REACH[source] * (amount / 100) ** 0.5 for source, amount in amounts.items())


def history(seed=0):
    """90 campaigns in the order of their dates, and 8 controls. The baseline is 4 a day."""
    rng, campaigns = np.random.default_rng(seed), []
    for number in range(98):
        sources = rng.choice(list(REACH), rng.integers(1, 3) * (number % 12 != 11), replace=False).tolist()
        amounts = {source: 100 * rng.lognormal(0, 0.6) for source in sources}
        counts = rng.poisson(reach(amounts) * rng.gamma(50, 1 / 50) * DAILY + 4)
        campaigns.append(Cascade(sources, DAYS, 5, counts=counts, amounts=amounts))
    return dated(campaigns)


@cache
def clean():
    return Learner().fit(history())


def checks(model):
    return {check.name: check.outcome for check in model.report.checks}


def failed(model):
    return [name for name, outcome in checks(model).items() if outcome == "failed"]


def shares(model):
    return model.solo_reach / model.solo_reach.sum()


def elasticities(model):
    return [tried.elasticity for tried in model.report.fitted.amounts]


def changed(campaigns, number, **fields):
    return [replace(each, **fields) if at == number else each for at, each in enumerate(campaigns)]


def test_a_clean_history_passes_every_check_on_later_campaigns_and_distrusts_none():
    report = clean().report
    assert (set(checks(clean()).values()), report.verdict, report.unusual_cascades) == ({"passed"}, "good", ())
    assert (report.held_out.split, report.checks[0].arguments["standing"]) == ("date", "better")


@pytest.mark.parametrize("number", [2, 96], ids=["early", "late"])
def test_one_viral_campaign_is_named_counts_in_the_total_and_changes_neither_the_split_nor_the_drift(number):
    campaigns = changed(history(), number, counts=40 * history()[number].counts)
    model = Learner().fit(campaigns)
    assert [(each.cascade, each.cause) for each in model.report.unusual_cascades] == [(str(number + 1), "large")]
    assert shares(model) == pytest.approx(shares(clean()), rel=0.05)
    assert allocate_budget(model, 400).amounts == pytest.approx(allocate_budget(clean(), 400).amounts, rel=0.15)
    assert model.report.fitted.drift.level_half_life_seconds is None
    assert predicted_over_observed(model, campaigns) == pytest.approx(1, rel=0.02)
    assert (failed(model), model.report.verdict) == (["stable_without_extremes"], "weak")
    assert interval(model, ["video"], 5)[0] < 1.05 * REACH["video"]


def test_one_huge_order_changes_no_sources_share_of_the_value():
    campaigns = [replace(each, values=30.0 * each.counts) for each in history()]
    model = Learner(measure="value").fit(changed(campaigns, 5, values=campaigns[5].values + 1e5 * (DAYS == 2)))
    assert [each.cascade for each in model.report.unusual_cascades] == ["6"]
    assert shares(model) == pytest.approx(shares(clean()), rel=0.05)


@pytest.mark.parametrize("factor", [1e-3, 100])
def test_spend_in_another_unit_is_named_and_changes_no_curve(factor):
    campaigns = history()
    for number in (0, 40):
        amounts = {source: factor * amount for source, amount in campaigns[number].amounts.items()}
        campaigns = changed(campaigns, number, amounts=amounts)
    model = Learner().fit(campaigns)
    assert {(each.cascade, each.cause) for each in model.report.unusual_cascades} == {
        ("1", "amounts"),
        ("41", "amounts"),
    }
    assert elasticities(model) == pytest.approx(elasticities(clean()), abs=0.03)
    usual, found = (each.influence(["radio"], 5, amounts={"radio": 100}).influence for each in (clean(), model))
    assert found == pytest.approx(usual, rel=0.03)
    assert all(10 < tried.least < tried.most < 1000 for tried in model.report.fitted.amounts)


def test_controls_that_bring_more_than_campaigns_fail_their_check():
    model = Learner().fit([each if each.sources else replace(each, counts=each.counts + 80) for each in history()])
    assert ("explains_controls" in failed(model), model.report.verdict) == (True, "weak")
    assert "controls_unexplained" in codes(model.influence(["mail"], 5))


def test_ranges_that_later_campaigns_leave_fail_their_check():
    rng = np.random.default_rng(0)
    luck = np.append(np.ones(160), rng.gamma(2, 0.5, 40))
    model = Learner().fit(dated([noisy("ab"[i % 2], 200 * (1 + i % 2) * own, 1, rng)[0] for i, own in enumerate(luck)]))
    assert ("ranges_hold" in failed(model), model.report.verdict) == (True, "weak")


def test_few_clean_histories_are_called_weak():
    def verdict(rng):
        sizes = rng.lognormal(3, 0.8, rng.integers(3, 12))
        runs = rng.integers(len(sizes), size=rng.integers(30, 120))
        return Learner().fit([noisy([f"s{i}"], sizes[i] * rng.gamma(8, 1 / 8), 1, rng)[0] for i in runs]).report.verdict

    assert [verdict(np.random.default_rng(seed)) for seed in range(10)].count("good") >= 9


def test_a_count_tells_nothing_of_the_times_inside_its_period():
    daily = history()
    totals = [replace(each, events=[5], counts=[each.counts.sum()]) for each in daily]
    truth = REACH["video"] * DAILY[0] * (clean().doses.usual[3] / 100) ** 0.5
    lower, upper = interval(Learner().fit(totals), ["video"], 1)
    assert lower < truth < upper
    assert f(Learner().fit(daily[::2] + totals[1::2]), ["video"], 1) == pytest.approx([truth], rel=0.08)


def test_counts_without_a_window_were_watched_to_their_last_period():
    campaigns = [
        replace(c, events=DAYS[: 2 + 3 * (i % 2)], counts=c.counts[: 2 + 3 * (i % 2)], window=None)
        for i, c in enumerate(history())
    ]
    assert Learner().fit(campaigns).solo_reach == pytest.approx(clean().solo_reach, rel=0.06)


@pytest.mark.parametrize("unit", [1e-6, 1000])
def test_no_answer_depends_on_the_unit_of_the_counts(unit):
    def answers(model):
        curve = model.influence(["mail", "video"], [1, 5], amounts={"mail": 30})
        return np.array(
            [curve.influence, curve.lower, curve.upper, *model.forecast(Cascade(["mail"]), [1, 5]).outcomes]
        )

    model = Learner().fit([replace(each, counts=unit * each.counts) for each in history()])
    assert answers(model) / unit == pytest.approx(answers(clean()), rel=0.02)


def test_one_harmless_cascade_with_a_new_field_moves_nothing():
    rng = np.random.default_rng(0)
    means = rng.lognormal(2.5, 1, 30)
    sets = [rng.choice(30, rng.integers(1, 4), replace=False) for _ in range(200)]
    plain = [noisy([f"s{i}" for i in own], means[own].sum() * rng.gamma(3, 1 / 3), 1, rng)[0] for own in sets]
    source = plain[0].sources[0]
    others = (
        [*plain, Cascade([], [], 10)],
        changed(plain, 0, delays={source: 1e-5}),
        changed(plain, 0, amounts={source: 7}),
    )
    models = map(Learner().fit, (plain, *others))
    before, *after = np.array([[interval(model, [f"s{i}"], 10) for i in range(30)] for model in models])
    assert (np.abs(after - before) / np.diff(before)).mean(axis=(1, 2)).max() < 0.05


def test_sets_that_only_tied_for_first_place_do_not_outweigh_named_responders():
    rng, first = np.random.default_rng(0), datetime(2025, 1, 1, tzinfo=UTC)

    def cascade(sources, day):
        people = 500 * sources[0] + rng.choice(500, rng.poisson(20), replace=False)
        ids, start = [f"s{source}" for source in sources], first + timedelta(days=day)
        return Cascade(ids, rng.uniform(0, 10, len(people)), 10, [f"p{person}" for person in people], start)

    cascades = [cascade(rng.choice(30, 1 if day % 4 else rng.integers(2, 9), replace=False), day) for day in range(200)]
    model = Learner().fit(cascades)
    assert model.report.fitted.audience >= len({person for each in cascades for person in each.reached})
    plan = select_seeds(model, 10)
    assert (len(plan.seeds), plan.influence) == (10, pytest.approx(200, rel=0.15))
    assert ("sets_tied" in codes(model.report), predicted_over_observed(model, cascades)) == (
        True,
        pytest.approx(1, rel=0.02),
    )


def test_the_miss_of_one_campaign_is_not_cancelled_by_its_repeats():
    sizes = {"mail": (100, 300), "radio": (300, 500)}
    cascades = [Cascade([source], [1], 1, counts=[size]) for source, pair in sizes.items() for size in pair * 15]
    assert Learner().fit(cascades).report.held_out.absolute_error == pytest.approx(100, rel=0.1)


def test_a_rate_that_forecasts_better_takes_a_share():
    rng = np.random.default_rng(0)
    spends = rng.lognormal(5, 1.2, 40)
    model = Learner().fit([Cascade(["a"], [1], 1, counts=[rng.poisson(x / 4)], amounts={"a": x}) for x in spends])
    assert model.influence(["a"], 1, amounts={"a": 1000}).influence == pytest.approx([250], rel=0.06)
    assert "rate" in [candidate.name for candidate in model.report.fitted.candidates]
