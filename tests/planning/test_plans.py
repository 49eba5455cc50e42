"""Plans as a user of the library sees them."""

import re
from decimal import Decimal
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

from reachcurve import InvalidInput, UnknownSource, select_seeds
from reachcurve.planning import limits
from tests.planning.worlds import PRICES, SHOP, codes, names
from tests.support.models import exact_model


@pytest.fixture(params=["every subset", "swaps and bounds"])
def either_search(request, monkeypatch):
    if request.param != "every subset":
        monkeypatch.setattr(limits, "EXACT_CANDIDATES", -1)


def picks(plan):
    return [(seed.source, pytest.approx(seed.gain)) for seed in plan.seeds]


@pytest.mark.usefixtures("either_search")
class TestBothSearches:
    def test_selection_stops_when_nothing_adds_and_ties_go_by_id(self):
        plan = select_seeds(SHOP, 50, 10)
        assert picks(plan) == [("east", 4), ("west", 4), ("niche", 1)]
        assert (plan.influence, plan.stop_reason, plan.upper_bound, plan.optimal) == (9, "no_gain", 9, True)

    def test_the_deadline_decides_and_the_answer_beats_greedy(self):
        for t in (2, 10):
            plan = select_seeds(SHOP, 2, t)
            assert (picks(plan), plan.stop_reason, plan.share_of_best) == ([("east", 4), ("west", 4)], "k", 1)
        early = select_seeds(SHOP, 2, 0.5)
        assert (early.seeds, early.stop_reason, early.upper_bound) == ((), "no_gain", 0)
        assert select_seeds(SHOP, 1).t == 10

    def test_a_budget_buys_the_most(self):
        assert names(select_seeds(SHOP, budget=6, costs=PRICES, candidates=["wide", "niche"])) == ["wide"]
        plan = select_seeds(SHOP, budget=6.25, costs=PRICES)
        assert (names(plan), plan.cost, plan.budget_left, plan.stop_reason) == (["east", "west"], 6, 0.25, "budget")
        assert select_seeds(SHOP, budget=6, costs=PRICES).influence == 8
        assert names(select_seeds(SHOP, 1, budget=5, costs=PRICES)) == ["east"]

    def test_a_budget_too_small_buys_nothing_and_says_why(self):
        plan = select_seeds(SHOP, budget=0.4, costs=PRICES)
        assert (plan.seeds, plan.cost, plan.stop_reason, codes(plan)) == ((), 0, "budget", ["nothing_affordable"])
        assert "'niche', costs 0.5" in plan.warnings[0].message

    def test_money_adds_up_as_it_is_typed(self):
        costs = {"east": 0.1, "west": 0.2}
        plan = select_seeds(SHOP, budget=0.3, costs=costs, candidates=costs)
        assert (names(plan), plan.cost, plan.budget_left) == (["east", "west"], 0.3, 0)
        assert select_seeds(SHOP, budget=0.3, costs=costs, candidates=[], include=costs).cost == 0.3
        assert len(select_seeds(SHOP, budget=0.299999999, costs=costs, candidates=costs).seeds) == 1
        typed = {"east": Decimal("0.1"), "west": np.float64(0.2)}
        assert select_seeds(SHOP, budget=Decimal("0.3"), costs=typed, candidates=typed) == plan

    def test_what_is_free_of_charge_fits_no_budget_at_all(self):
        assert names(select_seeds(SHOP, budget=0, costs={**PRICES, "west": 0})) == ["west"]

    def test_included_sources_come_first_and_excluded_ones_never(self):
        plan = select_seeds(SHOP, 2, 10, include=["niche"], exclude=["wide"])
        assert (picks(plan), [seed.included for seed in plan.seeds]) == ([("niche", 1), ("east", 4)], [True, False])
        twins = select_seeds(SHOP, 3, include=["east-again", "east"], candidates=["west"])
        assert picks(twins) == [("east-again", 4), ("east", 0), ("west", 4)]

    def test_a_target_is_met_at_the_least_cost(self):
        for costs, cost in ((None, 2), (PRICES, 6)):
            plan = select_seeds(SHOP, target=8, costs=costs)
            assert (names(plan), plan.stop_reason, plan.upper_bound) == (["east", "west"], "target", None)
            assert (plan.cost, plan.cost_lower_bound, plan.optimal) == (cost, cost, True)
        assert names(select_seeds(SHOP, target=5, costs=PRICES)) == ["east", "niche"]
        assert len(select_seeds(SHOP, target=8.000007).seeds) == 2
        assert len(select_seeds(SHOP, target=8.00001).seeds) == 3
        assert select_seeds(SHOP, target=0).seeds == ()

    def test_a_target_out_of_reach_gives_the_most_there_is(self):
        plan = select_seeds(SHOP, target=20)
        assert (plan.stop_reason, plan.influence, plan.upper_bound) == ("target_unreachable", 9, 9)
        assert (plan.cost_lower_bound, plan.optimal) == (None, False)
        assert "together reach 9 " in plan.warnings[0].message

    def test_limits_hold_under_a_target(self):
        assert select_seeds(SHOP, 2, target=8).stop_reason == "target"
        assert names(select_seeds(SHOP, 1, target=5, costs=PRICES)) == ["wide"]
        short = select_seeds(SHOP, target=9, budget=6, costs=PRICES)
        assert (short.influence, short.stop_reason, codes(short)[0]) == (8, "budget", "target_not_met")

    def test_a_gain_under_a_thousandth_counts_as_none_unless_a_target_needs_it(self):
        model = exact_model({"huge": (range(2000), 1), "three": ({2000, 2001, 2002}, 1), "one": ({2003}, 1)})
        plan = select_seeds(model, 3)
        assert (picks(plan), plan.stop_reason) == ([("huge", 2000), ("three", 3)], "no_gain")
        assert (plan.upper_bound, plan.optimal) == (pytest.approx(2004), False)
        assert names(select_seeds(model, target=2004)) == ["huge", "three", "one"]

    def test_only_candidates_are_picked(self):
        plan = select_seeds(SHOP, 5, 10, candidates=["niche", "west", "west"])
        assert (picks(plan), plan.stop_reason) == ([("west", 4), ("niche", 1)], "no_candidates")
        assert select_seeds(SHOP, 1, candidates=[]).stop_reason == "no_candidates"


def test_plain_greedy_stays_plain_and_is_not_called_optimal():
    plan = select_seeds(SHOP, 2, 10, strategy="greedy")
    assert (picks(plan), plan.optimal) == ([("wide", 6), ("east", 1)], False)
    assert plan.upper_bound >= 8
    assert names(select_seeds(SHOP, 50, strategy="greedy")) == ["wide", "east", "niche", "west"]
    assert names(select_seeds(SHOP, budget=6, costs=PRICES, candidates=["wide", "niche"], strategy="greedy")) == [
        "wide"
    ]


def test_many_small_gains_are_pointed_out_and_a_target_takes_them():
    model = exact_model({"huge": (range(2000), 1), **{f"small-{n}": ([2000 + n], 1) for n in range(60)}})
    plan = select_seeds(model, 100)
    assert (names(plan), plan.upper_bound, codes(plan)[0]) == (["huge"], 2060, "small_gains_left")
    assert select_seeds(model, target=2050).cost == 51
    short = select_seeds(model, 30, target=2050)
    assert (short.influence, short.stop_reason, codes(short)[0]) == (2029, "k", "target_not_met")


def test_sixteen_candidates_are_searched_in_full_with_no_work_to_spare(monkeypatch):
    for name in ("SWAP_WORK", "BOUND_WORK", "BRANCH_WORK"):
        monkeypatch.setattr(limits, name, 0)
    rng = np.random.default_rng(0)
    people = {f"s{n}": set(rng.choice(60, 12, replace=False).tolist()) for n in range(16)}
    plan = select_seeds(exact_model({source: (reached, 1) for source, reached in people.items()}), 5)
    assert (plan.influence, plan.optimal) == (max(len(set().union(*s)) for s in combinations(people.values(), 5)), True)


def test_each_seed_has_its_reasons():
    plan = select_seeds(SHOP, 2, 9, costs=PRICES, strategy="greedy")
    assert [(s.gain, s.alone, s.loss_if_dropped, s.cost, s.cascades) for s in plan.seeds] == [
        (6, 6, 3, 6, 100),
        (1, 4, 1, 3, 100),
    ]
    assert plan.curve.influence[plan.curve.t.index(9)] == plan.influence == 7
    assert (plan.curve.t[0], plan.curve.t[-1], select_seeds(SHOP, 1, 30).curve.t[-1]) == (0, 10, 30)


def test_only_picks_on_thin_data_are_warned_of():
    model = exact_model({"often": ({0, 1}, 1), "once": ({2}, 1)})
    model.cascades_seen[:] = limits.THIN_CASCADES, 1
    assert "thin_picks" not in codes(select_seeds(model, 1))
    assert "thin_picks" not in codes(select_seeds(model, 2, include=["once"]))
    assert ": 'once'." in select_seeds(model, 2).warnings[-1].message


def test_unseen_sources_are_an_error_left_out_or_typical():
    for field in ("candidates", "include", "exclude"):
        with pytest.raises(UnknownSource, match=f"{field}: .*north"):
            select_seeds(SHOP, 1, **{field: ["north"]})
        plan = select_seeds(SHOP, 1, unknown="ignore", **{field: ["north"]})
        assert "north" not in names(plan)
        assert codes(plan).count("unknown_sources") == 1
    plan = select_seeds(SHOP, 3, candidates=["y", "x", "niche"], include=["z"], unknown="typical")
    assert [(seed.source, seed.cascades) for seed in plan.seeds] == [("z", 0), ("x", 0), ("y", 0)]
    assert sum(seed.gain for seed in plan.seeds) == pytest.approx(plan.influence)
    assert names(select_seeds(SHOP, 2, include=["z"], unknown="typical")) == ["z", "wide"]


@pytest.mark.parametrize("unknown", ["ignore", "typical", "infer"])
def test_a_misspelt_exclusion_is_told_with_its_near_miss(unknown):
    with pytest.raises(UnknownSource, match="though it knows 'wide'") as refusal:
        select_seeds(SHOP, 1, exclude=["Wide"])
    assert refusal.value.field == "exclude"
    (warning,) = select_seeds(SHOP, 1, exclude=["Wide"], unknown=unknown).warnings
    assert "never saw 'Wide' as a source, though it knows 'wide'" in warning.message


def test_candidates_without_a_cost_can_be_left_out_where_money_decides():
    costs = {"east": 3, "niche": 1}
    plan = select_seeds(SHOP, budget=9, costs=costs, unpriced="exclude")
    assert (names(plan), plan.considered, plan.left_out) == (["east", "niche"], 2, 3)
    assert codes(plan) == ["unpriced_left_out"]
    by_count = select_seeds(SHOP, 1, costs=costs, unpriced="exclude")
    assert (names(by_count), by_count.considered, by_count.left_out) == (["wide"], 5, 0)
    with pytest.raises(InvalidInput) as refusal:
        select_seeds(SHOP, budget=9, costs=costs, unpriced="exclude", include=["wide"])
    assert (refusal.value.code, refusal.value.field) == ("missing_cost", "costs")


def test_costs_that_decide_nothing_may_be_partial_but_never_silently():
    plan = select_seeds(SHOP, 2, costs={"east": 3, "wset": 3})
    assert (plan.cost, [seed.cost for seed in plan.seeds]) == (None, [3, None])
    assert {"unused_costs", "missing_costs"} <= set(codes(plan))


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({}, "k is required"),
        ({"k": 0}, "k is 0"),
        ({"k": 1.5}, "k is 1.5"),
        ({"k": True}, "k is True"),
        ({"k": 1, "t": -1}, "t holds -1"),
        ({"k": 1, "t": [1, 2]}, "t is"),
        ({"k": 1, "strategy": "magic"}, "'greedy'"),
        ({"k": 1, "include": "east"}, "give a list"),
        ({"k": 2, "include": ["east"], "exclude": ["east"]}, "include and exclude both hold 'east'"),
        ({"k": 1, "include": ["east", "west"]}, "include holds 2 sources, but k is 1"),
        ({"budget": 5, "costs": PRICES, "include": ["wide"]}, "include ('wide') costs 6, but the budget is 5"),
        ({"budget": 5}, "a budget needs costs"),
        ({"budget": 5, "costs": {"east": 1}, "candidates": ["east", "west"]}, "no entry for 'west'"),
        ({"target": 5, "costs": {"east": 1}, "candidates": ["east"], "include": ["west"]}, "no entry for 'west'"),
        ({"budget": -1, "costs": PRICES}, "budget is -1"),
        ({"target": float("inf")}, "target is inf"),
        ({"k": 1, "costs": [1]}, "give a mapping"),
        *(
            ({"k": 1, "costs": {"east": bad}}, "costs['east'] is")
            for bad in (-1, float("nan"), "3", True, 1e-300, 1e99)
        ),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(request_, cause):
    with pytest.raises(InvalidInput, match=re.escape(cause)):
        select_seeds(SHOP, **request_)


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[2] / "docs/plans.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and not name.startswith(("MIB", "DEFAULT_")):
            shown = f"{value:,}" if isinstance(value, int) and value < 10**12 else f"{value:g}"
            assert re.search(rf"`{name}`\s+\({re.escape(shown)}\)", page), name
