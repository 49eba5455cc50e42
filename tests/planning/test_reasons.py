"""Proven sources, explanations, overlap and trials, against slow and obvious versions."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import brentq

from reachcurve import (
    Cascade,
    InvalidInput,
    Learner,
    UnknownSource,
    evaluate_plan,
    find_overlap,
    html_report,
    plan_frontier,
    select_seeds,
)
from reachcurve.planning.trials import learning_index
from reachcurve.simulation.audiences import SHOP as AUDIENCE
from tests.planning.worlds import PRICES, SHOP, codes, names
from tests.support.models import noisy, odd_campaigns

SEEN = {"east": 9, "east-again": 2, "niche": 5, "west": 1, "wide": 20}
NAMED = replace(
    SHOP,
    history=replace(SHOP.history, cascades=np.array([*SEEN.values()])),
    report=replace(SHOP.report, fitted=replace(SHOP.report.fitted, overlap_from="ids")),
)


@pytest.fixture(scope="module")
def shop():
    return Learner().fit(AUDIENCE.campaigns(80, 48, np.random.default_rng(0)))


@pytest.fixture(scope="module")
def uneven():
    """Three sources that have often brought 20, and twenty that ran once."""
    rng = np.random.default_rng(1)
    proven = [c for source in "abc" for c in noisy([source], 20, 40, rng)]
    once = [c for n in range(20) for c in noisy([f"new{n:02}"], 3 + 0.7 * n, 1, rng)]
    return Learner().fit(proven + once)


def close(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-9)


def reach(model, sources, t=None):
    return model.influence(sources, model.horizon if t is None else t).influence[0]


def reasons(plan):
    return {each.source: each.reason for each in plan.explanations}


def test_only_proven_sources_are_candidates_and_the_others_need_no_price():
    plan = select_seeds(NAMED, budget=99, costs={"wide": 6, "east": 3, "niche": 1}, min_cascades=5)
    assert (names(plan), plan.considered, plan.left_out) == (["wide", "east", "niche"], 3, 2)
    assert names(select_seeds(NAMED, 2, include=["west"], min_cascades=10)) == ["west", "wide"]
    assert plan_frontier(NAMED, 3, min_cascades=6).points[-1].sources == ("wide", "east")
    assert [each.source for each in evaluate_plan(NAMED, ["wide"], min_cascades=5).additions] == ["east", "niche"]
    assert names(select_seeds(NAMED, 2, candidates=["new", "west"], unknown="typical", min_cascades=1)) == ["west"]
    none = select_seeds(NAMED, 2, min_cascades=21)
    assert (none.seeds, codes(none), none.warnings[0].arguments) == ((), ["none_proven"], {"least": 21, "most": 20})


def test_each_source_gets_its_own_reason():
    assert reasons(select_seeds(NAMED, 2, explain=SEEN)) == {
        "east": "picked",
        "west": "picked",
        "east-again": "tied",
        "wide": "covered",
        "niche": "small",
    }
    barred = {"include": ["niche"], "exclude": ["wide"], "candidates": ["east", "west"], "min_cascades": 2}
    assert reasons(select_seeds(NAMED, 2, explain=SEEN, **barred)) == {
        "east": "picked",
        "west": "unproven",
        "east-again": "not_a_candidate",
        "wide": "excluded",
        "niche": "included",
    }
    costs = {"east": 1, "niche": 0.5, "wide": 3, "west": 2.5}
    plan = select_seeds(NAMED, budget=2.5, costs=costs, unpriced="exclude", explain=["wide", "east-again", "west"])
    assert reasons(plan) == {"wide": "no_room", "east-again": "unpriced", "west": "dear"}
    assert [each.loss_if_included for each in plan.explanations] == [None, None, 1]


def test_an_explanation_names_who_covers_the_source_and_what_it_would_displace():
    (wide,) = select_seeds(NAMED, 2, explain=["wide"]).explanations
    assert (wide.in_plan, wide.alone, wide.gain, wide.cascades, wide.loss_if_included) == (False, 6, 0, 20, 1)
    assert [(each.source, each.shared, each.share) for each in wide.covered_by] == [("east", 3, 0.5), ("west", 3, 0.5)]
    assert wide.message.endswith("The best plan with it drops 'west', and brings 1.0 less.")
    (wide,) = select_seeds(NAMED, target=8, costs=PRICES, explain=["wide"]).explanations
    assert (wide.alternative.cost, wide.message.endswith("costs 9.5, against 6.")) == (9.5, True)


@pytest.mark.parametrize("budget", [None, 5])
def test_losses_are_those_of_the_best_plans_with_and_without(shop, budget):
    ids, t = shop.source_ids, 12
    costs = {source: 1 + place % 3 for place, source in enumerate(ids)}
    plans = [set(p) for size in (1, 2, 3) for p in combinations(ids, size) if sum(map(costs.get, p)) <= (budget or 99)]
    values = [reach(shop, plan, t) for plan in plans]
    plan = select_seeds(shop, 3, t, budget=budget, costs=costs, explain=ids)
    assert replace(plan, explanations=()) == select_seeds(shop, 3, t, budget=budget, costs=costs)
    for each in plan.explanations:
        others = set(names(plan)) - {each.source}
        assert each.gain == close(reach(shop, {*others, each.source}, t) - reach(shop, others, t))
        for held, loss in ((True, each.loss_if_included), (False, each.loss_if_excluded)):
            best = max(value for one, value in zip(plans, values, strict=True) if (each.source in one) == held)
            assert loss == close(max(values) - best)


def test_the_overlap_is_that_of_the_curves(shop):
    for source in shop.source_ids:
        alone, found = reach(shop, [source], 12), find_overlap(shop, source, 12, top=3)
        others = set(shop.source_ids) - {source}
        shared = {other: alone + reach(shop, [other], 12) - reach(shop, [source, other], 12) for other in others}
        assert [each.source for each in found.sources] == sorted(shared, key=shared.get, reverse=True)[:3]
        for each in found.sources:
            assert (each.shared, each.share) == close((shared[each.source], shared[each.source] / alone))
            assert each.own_share == close(each.shared / reach(shop, [each.source], 12))


@pytest.mark.parametrize("population", [None, 100])
def test_an_overlap_that_was_not_learned_is_given_no_number(population):
    rng = np.random.default_rng(0)
    model = Learner(population=population).fit([c for source in "abc" for c in noisy([source], 20, 5, rng)])
    found = find_overlap(model, "a")
    assert (found.learned, found.sources, codes(found)[0]) == (False, (), "overlap_unknown")
    for each in select_seeds(model, 2, explain=["a", "b", "c"]).explanations:
        assert (each.overlap_learned, each.covered_by, "assumed overlap" in each.message) == (False, (), True)
    assert evaluate_plan(model, ["a", "b"]).overlap.learned == (False, False)


def test_a_source_whose_responders_are_not_named_is_not_compared():
    people = [f"p{n}" for n in range(9)]
    named = [Cascade([source], range(1, 10), 10, people) for source in "ab"]
    model = Learner().fit([*named, Cascade(["c"], range(1, 10), 10)] * 8)
    found = find_overlap(model, "a")
    assert ([each.source for each in found.sources], "overlap_partly_unknown" in codes(found)) == (["b"], True)
    assert not find_overlap(model, "c").learned


def test_the_index_solves_its_equation():
    scores = np.linspace(-8, 8, 4001)
    chances = np.exp(-(scores**2) / 2) / np.exp(-(scores**2) / 2).sum()

    def slowly(doubt, noise, rounds, trials):
        variance = np.log1p(doubt - 1 / (1 / doubt + trials / noise))
        later = np.exp(np.sqrt(variance) * scores - variance / 2)
        return brentq(lambda x: trials * (1 - x) + (rounds - trials) * (np.maximum(later - x, 0) @ chances), 1, 1e3)

    for doubt, noise, rounds in [(0.5, 1, 2), (0.5, 1, 50), (4, 0.1, 1000), (0.01, 3, 50), (1, 20, 200)]:
        best = max(slowly(doubt, noise, rounds, trials) for trials in range(1, min(rounds, 100)))
        assert learning_index(np.array([doubt]), np.array([noise]), rounds)[0] - 1 == pytest.approx(best - 1, rel=0.05)
    assert learning_index(np.array([0.0, 1.0]), np.ones(2), 1).tolist() == [1, 1]
    assert learning_index(np.zeros(1), np.zeros(1), 50) == pytest.approx(1)


@pytest.mark.parametrize("goal", [{"k": 3}, {"budget": 6}, {"target": 55}])
def test_trials_are_named_and_priced_and_the_plan_stays_truthful(uneven, goal):
    goal = {**goal, "costs": dict.fromkeys(uneven.source_ids, 2)}
    now, plan = select_seeds(uneven, **goal), select_seeds(uneven, rounds=1000, **goal)
    tried = [seed.source for seed in plan.seeds if seed.trial]
    assert (now.trials, sorted(names(now))) == (None, ["a", "b", "c"])
    assert sorted(tried) == list(plan.trials.sources) == sorted(set(names(plan)) - set(names(now))) != []
    assert set(plan.trials.instead_of) == set(names(now)) - set(names(plan))
    assert plan.influence == close(reach(uneven, names(plan))) == sum(seed.gain for seed in plan.seeds)
    assert plan.trials.reach_forgone == close(max(now.influence - plan.influence, 0))
    assert (plan.upper_bound, plan.cost_lower_bound) == (now.upper_bound, now.cost_lower_bound)
    if "target" in goal:
        assert (plan.influence >= 55, plan.trials.cost_without, plan.optimal) == (True, 6, plan.cost == 6)
    else:
        assert (plan.optimal, plan.cost, plan.share_of_best) == (False, 6, close(plan.influence / now.influence))


def test_no_trial_is_made_with_little_time_or_nothing_to_learn(uneven):
    assert select_seeds(uneven, 3, rounds=2).trials.sources == ()
    assert select_seeds(uneven, 3, rounds=1000, min_cascades=2).trials.sources == ()
    assert replace(select_seeds(SHOP, 2, rounds=1000), trials=None) == select_seeds(SHOP, 2)
    plan = select_seeds(uneven, 3, rounds=1000, include=["c"], explain=uneven.source_ids[:3] + uneven.source_ids[-6:])
    assert {"included", "trial", "gave_way"} <= set(reasons(plan).values())


def test_bad_arguments_are_refused_by_name():
    for wrong in ({"rounds": 0}, {"rounds": 1.5}, {"min_cascades": -1}, {"explain": list(map(str, range(21)))}):
        with pytest.raises(InvalidInput, match=f"^{next(iter(wrong))}"):
            select_seeds(SHOP, 1, unknown="typical", **wrong)
    with pytest.raises(UnknownSource, match=r"^explain: .*'Wide'"):
        select_seeds(SHOP, 1, explain=["Wide"])
    with pytest.raises(UnknownSource, match=r"^source: .*'Wide'.* 'wide'"):
        find_overlap(SHOP, "Wide")


@pytest.mark.parametrize("seed", range(4))
def test_any_question_about_an_odd_model_gets_a_consistent_answer(seed):
    model, rng = Learner().fit(odd_campaigns(seed + 20)), np.random.default_rng(seed)
    ids = [*model.source_ids, "new"]
    costs = dict(zip(ids, rng.choice([0, 1, 2.5], len(ids)).tolist(), strict=True))
    asked = {
        "candidates": ids,
        "unknown": "typical",
        "costs": costs,
        "include": ids[:1],
        "t": rng.choice([0, 1, 1]) * model.horizon,
    }
    for goal in ({"k": 1}, {"k": 3}, {"budget": 3}, {"target": 0.8 * reach(model, ids[:-1])}, {"target": 1e17}):
        for strategy in ("best", "greedy"):
            now = select_seeds(model, strategy=strategy, **asked, **goal)
            plan = select_seeds(model, strategy=strategy, rounds=200, explain=ids, **asked, **goal)
            assert (len(plan.seeds) <= goal.get("k", 99), plan.cost <= goal.get("budget", 99)) == (True, True)
            assert (plan.stop_reason == "target") == (now.stop_reason == "target")
            assert plan.influence >= now.influence - plan.trials.reach_forgone - 1e-9 * now.influence
            assert {each.source for each in plan.explanations if each.in_plan} == set(names(plan))
            assert "nan" not in repr(plan)
            assert all(each.message.split()[-1] in html_report(model, plan) for each in plan.explanations[:1])
