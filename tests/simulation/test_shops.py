import numpy as np
import pytest

from reachcurve import InvalidInput
from reachcurve.simulation import SHOPS, Mix, make_shop, shop_history
from reachcurve.simulation.shops import LAWS

DAYS = np.arange(1.0, 15)


@pytest.mark.parametrize("name", SHOPS)
def test_campaigns_average_to_the_truth_and_the_baseline(name):
    rng, repeats = np.random.default_rng(0), 300
    shop = make_shop(name, rng)
    mix = Mix({"channel0": 900.0, "channel3": 150.0, "channel7": 400.0}, {"channel3": 4.0})
    campaigns = [shop.campaign(mix, rng) for _ in range(repeats)]
    for measure, daily in (("responses", [c.counts for c in campaigns]), ("value", [c.values for c in campaigns])):
        totals = np.cumsum(daily, axis=1)
        expected = shop.truth([mix], DAYS, measure)[0] + shop.baseline(DAYS, measure)
        assert (np.abs(totals.mean(0) - expected) < 4 * totals.std(0) / np.sqrt(repeats)).all()
        assert totals[:, -1].std() / totals[:, -1].mean() == pytest.approx(shop.noise, rel=0.2)


@pytest.mark.parametrize("law", LAWS)
def test_a_law_rises_from_nothing_to_one_at_the_usual_spend(law):
    doses = LAWS[law](np.linspace(0, 3, 31), np.array(0.6))
    assert doses[[0, 10]] == pytest.approx([0, 1])
    assert (np.diff(doses) > 0).all()
    assert (np.diff(doses, 2) < 0).all() == (law != "s-shaped")


@pytest.mark.parametrize(("name", "additive"), [("shop-no-overlap", True), ("shop-saturating", False)])
def test_channels_add_up_only_without_overlap(name, additive):
    shop = make_shop(name, np.random.default_rng(0))
    spend = dict.fromkeys(shop.channels, 500.0)
    together, *alone = shop.truth([Mix(spend), *(Mix({channel: 500.0}) for channel in spend)], DAYS)[:, -1]
    assert together == pytest.approx(sum(alone)) if additive else together < 0.8 * sum(alone)


def test_a_late_start_shifts_the_curve():
    shop = make_shop("shop-power", np.random.default_rng(0))
    early, late = shop.truth([Mix({"channel1": 300.0}), Mix({"channel1": 300.0}, {"channel1": 3.0})], DAYS)
    assert late == pytest.approx([0, 0, 0, *early[:-3]])


def test_channels_that_are_always_on_leave_no_controls():
    rng = np.random.default_rng(0)
    history = shop_history(make_shop("shop-always-on", rng), rng, 30)
    assert all({f"channel{row}" for row in range(6)} < set(campaign.sources) for campaign in history)


def test_an_unknown_shop_is_refused():
    with pytest.raises(InvalidInput, match="give one of shop-power"):
        make_shop("bakery", np.random.default_rng(0))
