"""Seeded markets of every kind against SLSQP and brute force."""

from itertools import product

import numpy as np
import pytest

from reachcurve import allocate_budget
from reachcurve.planning import limits
from tests.support.spend import HORIZON, random_spend_model, slsqp_split

KINDS = {
    "bent": {},
    "nearly straight": {"exponents": (0.97, 1)},
    "straight": {"exponents": (1, 1)},
    "steep at first": {"exponents": (0.05, 0.3)},
    "with fans": {"n_fans": 30},
    "straight, with fans": {"n_fans": 30, "exponents": (1, 1)},
    "saturated": {"strength": 60},
    "no overlap": {"strength": 1e-6},
}
SEEDS = range(3)


def random_market(kind, seed, n_sources):
    rng = np.random.default_rng([seed, *kind.encode()])
    model = random_spend_model(rng, n_sources, int(rng.integers(1, 7)), **KINDS[kind])
    usual, prices = model.doses.usual[:-1], rng.lognormal(0, rng.choice([0.1, 2]), n_sources)
    low = usual * rng.uniform(0, 0.5, n_sources) * (rng.random(n_sources) < 0.2)
    high = usual * rng.uniform(0.5, 4, n_sources)
    budget = prices @ (low + rng.choice([0.01, 0.2, 0.9]) * (high - low))
    terms = {
        "prices": dict(zip(model.source_ids, prices, strict=True)),
        "limits": {id: {"min": low[row], "max": high[row]} for row, id in enumerate(model.source_ids)},
    }
    return model, terms, budget, prices, low, high


def reach(model, amounts):
    return model.influence(
        model.source_ids, HORIZON, amounts=dict(zip(model.source_ids, amounts, strict=True))
    ).influence[0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_split_is_allowed_proven_and_no_worse_than_slsqp(kind):
    for seed, n_sources in product(SEEDS, (1, 2, 15)):
        model, terms, budget, prices, low, high = random_market(kind, seed, n_sources)
        split = allocate_budget(model, budget, **terms)
        amounts = np.array([*split.amounts.values()])
        assert ((low <= amounts) & (amounts <= high)).all()
        assert prices @ amounts <= budget * (1 + 1e-12)
        assert (split.influence, split.optimal) == (pytest.approx(reach(model, amounts), rel=1e-12), True)
        theirs = reach(model, slsqp_split(model, budget, low, high, prices, 1e-11)[0])
        assert theirs <= split.upper_bound * (1 + 1e-9)
        assert split.influence >= split.usual.influence * (1 - limits.SPLIT_TOLERANCE)
        assert split.usual.cost == pytest.approx(split.cost)


@pytest.mark.parametrize("kind", KINDS)
def test_the_cheapest_way_to_a_target_undoes_the_best_split(kind):
    for seed in SEEDS:
        model, terms, budget, *_ = random_market(kind, seed, 8)
        target = allocate_budget(model, budget, **terms).influence
        split = allocate_budget(model, target=target, **terms)
        assert split.influence == pytest.approx(target, rel=limits.TARGET_TOLERANCE)
        assert split.cost_lower_bound <= min(budget * (1 + 1e-9), split.cost)
        if kind != "saturated":  # there the reach hardly moves with the money
            assert split.cost == pytest.approx(budget, rel=1e-3)
            assert split.cost_lower_bound == pytest.approx(split.cost, rel=1e-3)


@pytest.mark.parametrize("kind", ["bent", "straight", "steep at first", "with fans"])
@pytest.mark.parametrize("work", [limits.SPLIT_WORK, 0])
def test_smallest_amounts_against_every_choice_of_sources(kind, work, monkeypatch):
    monkeypatch.setattr(limits, "SPLIT_WORK", work)
    for seed in SEEDS:
        rng = np.random.default_rng([seed, *kind.encode()])
        model = random_spend_model(rng, 4, 3, **KINDS[kind])
        high, smallest = model.doses.most[:-1], rng.uniform(0.2, 0.9) * model.doses.most[:-1].min()
        budget, best = smallest * rng.uniform(1, 4), 0.0
        for on in map(np.array, product([0, 1], repeat=4)):
            if 0 < smallest * on.sum() <= budget:
                best = max(best, slsqp_split(model, budget, smallest * on, high * on, tolerance=1e-11)[1])
        split = allocate_budget(model, budget, smallest_spend=smallest)
        cheapest = allocate_budget(model, target=best * (1 - 1e-6), smallest_spend=smallest)
        assert all(amount == 0 or amount >= smallest for each in (split, cheapest) for amount in each.amounts.values())
        assert max(split.cost, cheapest.cost_lower_bound) <= budget
        assert min(split.upper_bound, cheapest.influence) >= best * (1 - 2e-6)
        if work:
            assert (split.influence, split.optimal) == (pytest.approx(best, rel=1e-5), True)
            assert cheapest.cost <= budget * (1 + limits.SPLIT_COST_TOLERANCE)


@pytest.mark.parametrize("kind", ["bent", "straight, with fans"])
def test_no_split_on_a_fine_grid_does_better(kind):
    model = random_spend_model(np.random.default_rng(1), 3, 2, **KINDS[kind])
    budget = model.doses.most[:-1].min()
    grid = [budget * np.array([a, b, 24 - a - b]) / 24 for a in range(25) for b in range(25 - a)]
    best = max(reach(model, amounts) for amounts in grid)
    assert best * (1 - limits.SPLIT_TOLERANCE) <= allocate_budget(model, budget).influence <= best * 1.01


@pytest.mark.parametrize("kind", ["bent", "straight, with fans"])
def test_limits_far_beyond_the_budget_do_no_harm(kind):
    model = random_market(kind, 4, 12)[0]
    wide = {source: {"max": 1e15} for source in model.source_ids}
    for budget in (1e-9, 2000):
        split = allocate_budget(model, budget, limits=wide)
        assert (split.optimal, split.cost) == (True, budget)
    assert allocate_budget(model, target=split.influence, limits=wide).cost_lower_bound == pytest.approx(2000, rel=1e-4)


def test_the_marginal_is_the_gain_from_a_little_more_money():
    model, terms, budget, prices, low, high = random_market("with fans", 1, 10)
    split = allocate_budget(model, budget, **terms)
    amounts, marginal = np.array([*split.amounts.values()]), np.array([*split.marginal.values()])
    steps = 1e-6 * amounts
    gains = [reach(model, amounts + step) - split.influence for step in np.diag(steps)]
    assert marginal == pytest.approx(gains / (steps * prices), rel=1e-3)
    inside = marginal[(low < amounts) & (amounts < high)]
    assert len(inside) > 1
    assert inside == pytest.approx(inside.mean(), rel=1e-2)
