"""A budget over periods and regions, against SLSQP and the model's own curves."""

from datetime import timedelta
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from reachcurve import InvalidInput, TooLarge, allocate_budget
from tests.planning.test_split_search import KINDS
from tests.planning.test_splits import ROOTS
from tests.support.models import codes
from tests.support.spend import HORIZON
from tests.support.timelines import END, PERIOD, hand_built_timeline

REGIONS = ("north", "south-east")


def after(periods):
    return END + timedelta(days=PERIOD * periods)


def timeline(seed=0, n_sources=3, regions=REGIONS, **kind):
    return hand_built_timeline(np.random.default_rng(seed), n_sources, regions, **kind)


def reach(model, periods, amounts):
    """The slow way: each period's curve at its level."""
    curves = (
        model.in_region(period.region).influence(
            model.source_ids, HORIZON, amounts=dict(zip(model.source_ids, own, strict=True))
        )
        for period, own in zip(periods, amounts.tolist(), strict=True)
    )
    return model.levels(periods).sources @ [curve.influence[0] for curve in curves]


def table_of(model, split, end):
    periods = sorted(model.timeline.periods_between(END, end), key=lambda period: period.start)
    assert [(each.start, each.region) for each in split.schedule] == [(p.start.isoformat(), p.region) for p in periods]
    caps = np.array([model.in_region(period.region).doses.most[:-1] for period in periods])
    return periods, np.array([[*each.amounts.values()] for each in split.schedule]), caps


@pytest.mark.parametrize("kind", KINDS)
def test_a_schedule_is_allowed_proven_and_brings_what_it_says(kind):
    for seed, n_sources, share in product(range(2), (1, 4), (0.01, 0.3, 0.95)):
        model, rng = timeline(seed, n_sources, **KINDS[kind]), np.random.default_rng(seed)
        most = 3 * sum(model.in_region(region).doses.most[:-1] for region in REGIONS)
        low, high = most * rng.choice([0, 0.005], n_sources), most * rng.choice([0.2, 1], n_sources)
        prices = rng.lognormal(0, 2, n_sources)
        limits = {id: {"min": low[row], "max": high[row]} for row, id in enumerate(model.source_ids)}
        budget = prices @ (low + share * (high - low))
        priced = dict(zip(model.source_ids, prices, strict=True))
        split = allocate_budget(model, budget, end=after(3), limits=limits, prices=priced)
        periods, amounts, caps = table_of(model, split, after(3))
        totals = np.array([*split.amounts.values()])
        assert amounts.sum(axis=0) == pytest.approx(totals, rel=1e-9)
        assert ((amounts >= 0) & (amounts <= caps * (1 + 1e-12))).all()
        assert ((low <= totals) & (totals <= high)).all()
        assert prices @ totals <= budget * (1 + 1e-12)
        assert (split.influence, split.optimal) == (pytest.approx(reach(model, periods, amounts), rel=1e-9), True)
        assert split.usual.cost == pytest.approx(split.cost)
        assert split.usual.gain == pytest.approx(split.influence - split.usual.influence, abs=1e-9 * split.influence)
        assert split.usual.gain >= -1e-6 * split.influence


def test_slsqp_finds_the_same_schedule_under_a_limit_on_a_total():
    model = timeline(n_sources=2)
    split = allocate_budget(model, 2000, end=after(2), limits={"s00000": {"max": 300}})
    periods, amounts, caps = table_of(model, split, after(2))
    found = minimize(
        lambda x: -reach(model, periods, 100 * x.reshape(caps.shape)) / 100,
        np.full(caps.size, 0.5),
        method="SLSQP",
        bounds=[(1e-6, cap / 100) for cap in caps.ravel()],
        constraints={"type": "ineq", "fun": lambda x: [20 - x.sum(), 3 - x[::2].sum()]},
    )
    assert split.influence == pytest.approx(-100 * found.fun, rel=1e-5)
    assert -100 * found.fun <= split.upper_bound * (1 + 1e-9)
    assert amounts.ravel() == pytest.approx(100 * found.x, rel=0.03)
    assert {share.source: share.at_limit for share in split.shares} == {"s00000": "max", "s00001": None}


def test_a_target_is_met_at_the_cost_of_the_budget_that_brings_it():
    model = timeline()
    by_budget = allocate_budget(model, 5000, end=after(5))
    by_target = allocate_budget(model, target=by_budget.influence, end=after(5))
    assert (by_target.cost, by_target.cost_lower_bound) == pytest.approx([5000, 5000], rel=1e-3)
    assert by_target.optimal
    assert by_target.influence >= by_budget.influence * (1 - 1e-6)
    assert "target_unreachable" in codes(allocate_budget(model, target=1e9, end=after(5)))


def test_a_smallest_spend_is_a_total_and_picks_the_best_sources():
    model = timeline(n_sources=4)
    split = allocate_budget(model, 2500, end=after(3), smallest_spend=1000)
    running = sorted(source for source, total in split.amounts.items() if total)
    assert split.optimal
    assert min(split.amounts[source] for source in running) >= 1000
    for pair in product(model.source_ids, repeat=2):
        other = allocate_budget(model, 2500, end=after(3), candidates=pair, limits={id: {"min": 1000} for id in pair})
        assert other.influence <= split.upper_bound * (1 + 1e-9)


def test_a_source_that_is_not_worth_its_price_gets_exactly_nothing():
    split = allocate_budget(timeline(exponents=(1, 1)), 900, end=after(3), prices={"s00000": 50})
    assert {split.amounts["s00000"], *(each.amounts["s00000"] for each in split.schedule)} == {0}


def test_no_period_gets_more_than_was_tried_unless_a_total_needs_it():
    model = timeline()
    split = allocate_budget(model, 1e9, end=after(2))
    _, amounts, caps = table_of(model, split, after(2))
    assert (amounts, codes(split)) == (pytest.approx(caps), ["budget_unspent"])
    forced = allocate_budget(model, 1e9, end=after(2), limits={"s00000": {"min": 2 * caps[:, 0].sum()}})
    assert table_of(model, forced, after(2))[1] == pytest.approx(caps * [2, 1, 1])
    assert "amount_untried" in codes(forced)


def test_the_usual_split_is_the_mean_spend_of_each_region_in_every_period():
    model = timeline()
    means = np.array([model.timeline.mean_amounts(region)[:-1] for region in REGIONS] * 3)
    split = allocate_budget(
        model, 1.5 * means.sum(), end=after(3), own=dict(zip(model.source_ids, means.sum(axis=0), strict=True))
    )
    periods = table_of(model, split, after(3))[0]
    assert split.usual.influence == pytest.approx(reach(model, periods, 1.5 * means))
    assert split.own.influence == pytest.approx(reach(model, periods, means))
    assert split.baseline == pytest.approx(50 * PERIOD * model.levels(periods).baseline.sum())


def test_a_region_gets_all_of_its_own_budget_and_without_dates_regions_share_the_next_period():
    model = timeline()
    south = allocate_budget(model, 900, start=after(1), end=after(3), region="south-east")
    assert [(each.start, each.region) for each in south.schedule] == [
        (after(n).isoformat(), "south-east") for n in (1, 2)
    ]
    assert allocate_budget(model, 900).schedule == allocate_budget(model, 900, end=after(1)).schedule


def test_nothing_to_spend_and_nothing_to_spend_on_give_empty_schedules():
    for split in (
        allocate_budget(timeline(), 0, end=after(2)),
        allocate_budget(timeline(), 9, end=after(2), candidates=[]),
    ):
        assert (split.influence, split.cost, split.usual.gain, len(split.schedule)) == (0, 0, 0, 4)


def test_a_budget_for_many_periods_is_never_stretched_over_one():
    model = timeline()
    usual = np.nansum([model.timeline.mean_amounts(region) for region in REGIONS])
    for budget, t in ((13 * usual, None), (13 * usual, 13 * PERIOD), (3 * usual, 3 * PERIOD)):
        with pytest.raises(InvalidInput, match=f"looks like that of {budget / usual:.0f} periods.*Give start and end"):
            allocate_budget(model, budget, t)
    wide = {"limits": {source: {"max": 13 * usual} for source in model.source_ids}}
    with pytest.raises(InvalidInput, match="looks like that of 13 periods"):
        allocate_budget(model, target=allocate_budget(model, 13 * usual, end=after(1), **wide).influence, **wide)
    assert allocate_budget(model, 1.4 * usual, 13 * PERIOD).cost == 1.4 * usual
    assert len(allocate_budget(model, 13 * usual, end=after(1)).schedule) == len(REGIONS)


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"start": END}, InvalidInput, "has a start, but no end"),
        ({"start": after(2), "end": after(1)}, InvalidInput, "not after start"),
        ({"end": END}, InvalidInput, "no period begins"),
        ({"end": "next spring"}, InvalidInput, "give an ISO 8601 date"),
        ({"end": after(1), "region": "west"}, InvalidInput, "the regions are 'north', 'south-east'"),
        ({"end": "2205-01-01"}, InvalidInput, "over 20 years from the end of the data"),
        ({"end": "9999-12-31"}, TooLarge, "at most 200 sources, and 100,000 amounts"),
    ],
)
def test_dates_and_regions_that_cannot_be_planned_are_refused(fields, error, message):
    with pytest.raises(error, match=message):
        allocate_budget(timeline(), 100, **fields)


def test_campaigns_take_no_dates():
    with pytest.raises(InvalidInput, match="timeline"):
        allocate_budget(ROOTS, 100, end=after(1))
