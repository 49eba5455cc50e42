"""Splits of a budget as a user of the library sees them."""

import re
from dataclasses import replace

import numpy as np
import pytest

from reachcurve import InvalidInput, allocate_budget, evaluate_plan, plan_frontier, response_curves, select_seeds
from reachcurve.model.report import Baseline
from reachcurve.planning.spend import responses, terms
from tests.planning.worlds import SHOP, codes, names
from tests.support.spend import spend_model

# Audiences so large that nothing saturates: mail brings 2 * sqrt(amount), and radio 1 * sqrt(amount). The stall's
# amounts were never recorded.
ROOTS = spend_model(
    ["mail", "radio", "stall"], [1e9], [[2e-8], [1e-8], [1e-8]], [100, 100, np.nan], [0.5, 0.5, 1], [0, 0, 0]
)


def split_of(*arguments, **fields):
    return allocate_budget(ROOTS, *arguments, **{"exclude": ["stall"]} | fields)


def about(expected):
    return pytest.approx(expected, rel=1e-4)


def test_square_roots_share_a_budget_as_their_squares():
    split = split_of(250)
    assert split.amounts == about({"mail": 200, "radio": 50})
    assert (split.influence, split.upper_bound) == about([1250**0.5] * 2)
    assert split.marginal == about(dict.fromkeys(["mail", "radio"], 200**-0.5))
    assert (split.cost, split.budget_left, split.optimal, split.warnings) == (250, 0, True, ())
    assert (split.measure, split.baseline, split.considered, split.left_out) == ("responses", None, 2, 1)
    assert split.curve.influence[-1] == split.influence


def test_the_usual_split_keeps_to_the_smallest_spend_so_it_never_beats_the_best():
    assert min(split_of(100).usual.amounts.values()) > 0
    for smallest in (30, 60, 100, 150):
        split = split_of(100, smallest_spend=smallest)
        assert all(given == 0 or given >= smallest * (1 - 1e-9) for given in split.usual.amounts.values())
        assert split.usual.cost == pytest.approx(split.cost)
        assert split.usual.influence <= split.influence * (1 + 1e-6)


def test_prices_limits_and_delays_move_the_split():
    assert split_of(500, prices={"mail": 4}).amounts == about({"mail": 62.5, "radio": 250})
    assert split_of(200, delays={"mail": 5}).amounts == about({"mail": 100, "radio": 100})
    capped = split_of(250, limits={"mail": {"max": 120}})
    assert [(s.source, s.amount, s.at_limit) for s in capped.shares] == [
        ("radio", about(130), None),
        ("mail", 120, "max"),
    ]
    assert split_of(250, limits={"radio": {"min": 90}}).amounts["radio"] == 90
    assert split_of(400, limits={"radio": {"min": 400}}).amounts == {"mail": 0, "radio": 400}
    past_all_tried = split_of(6000, limits={"radio": {"min": 5000}}).shares[0]
    assert (past_all_tried.most_tried < past_all_tried.amount == 5000, past_all_tried.at_limit) == (True, "min")


def test_the_marginal_is_null_where_it_is_unbounded():
    assert split_of(0).marginal == {"mail": None, "radio": None}
    free = split_of(50, prices={"mail": 0})
    assert (free.amounts, free.marginal["mail"]) == (about({"mail": 300, "radio": 50}), None)


def test_money_that_can_buy_nothing_is_left_and_the_answer_says_why():
    split = split_of(1000)
    assert (split.amounts, split.budget_left, codes(split)) == ({"mail": 300, "radio": 300}, 400, ["budget_unspent"])
    late = split_of(400, delays={"mail": 10})
    assert (late.amounts, late.marginal["mail"], late.budget_left) == ({"mail": 0, "radio": 300}, 0, 100)
    crumbs = split_of(40, smallest_spend=50)
    assert (crumbs.cost, crumbs.upper_bound, crumbs.optimal) == (0, 0, True)
    assert "smallest worthwhile amount of 'mail', 'radio'" in crumbs.warnings[0].message
    assert split_of(100, candidates=[]).amounts == {}


def test_a_source_gets_nothing_or_its_smallest_amount():
    assert split_of(250, smallest_spend=80).amounts == {"mail": about(170), "radio": 80}
    assert split_of(250, smallest_spend=130).amounts == {"mail": about(250), "radio": 0}
    own_smallest = split_of(250, smallest_spend=130, limits={"radio": {"smallest": 60}})
    assert (own_smallest.amounts["radio"], own_smallest.shares[1].at_limit) == (60, "smallest")
    assert split_of(250, smallest_spend=80, limits={"radio": {"min": 1}}).amounts["radio"] == 80
    assert "smallest_above_max" in codes(split_of(250, limits={"radio": {"smallest": 301}}))


def test_a_target_is_met_at_the_least_cost_or_the_answer_says_why_not():
    split = split_of(target=25)
    assert (split.amounts, split.cost_lower_bound) == (about({"mail": 100, "radio": 25}), about(125))
    assert (split.influence >= 25, split.optimal, split.budget_left) == (True, True, None)
    assert split_of(200, target=25).budget_left == about(75)
    assert split_of(target=0).cost == 0
    short, beyond = split_of(100, target=25), split_of(target=60)
    assert (short.cost, short.optimal, short.cost_lower_bound, codes(short)[0]) == (100, False, None, "target_not_met")
    assert (beyond.cost, beyond.optimal, codes(beyond)[0]) == (600, False, "target_unreachable")


def test_the_split_is_compared_with_the_usual_one_and_ones_own():
    split = split_of(own={"mail": 25, "radio": 225})
    assert (split.cost, split.own.cost, split.own.influence) == (250, 250, about(25))
    assert codes(split.own) == ["amount_untried"]
    assert (split.usual.amounts, split.usual.influence) == (about({"mail": 125, "radio": 125}), about(3 * 125**0.5))
    assert split_of(250, limits={"radio": {"max": 50}}).usual.amounts == about({"mail": 200, "radio": 50})


def test_a_source_without_amounts_is_left_out_and_a_model_without_any_is_refused():
    split = allocate_budget(ROOTS, 250)
    assert (list(split.amounts), codes(split)) == (["mail", "radio"], ["no_amounts"])
    for ask in (lambda: allocate_budget(SHOP, 100), lambda: response_curves(SHOP)):
        with pytest.raises(InvalidInput) as refusal:
            ask()
        assert refusal.value.code == "no_amounts"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"budget": None}, "budget is required"),
        ({"budget": -1}, "budget is -1"),
        ({"target": float("nan")}, "target is nan"),
        ({"smallest_spend": "3"}, "smallest_spend is '3'"),
        ({"limits": {"mail": 3}}, "limits['mail'] is 3"),
        ({"limits": {"mail": {"most": 3}}}, "give any of 'min'"),
        ({"limits": {"mail": {"max": -3}}}, "limits['mail'].max is -3"),
        ({"limits": {"mail": {"min": 5, "max": 3}}}, "a min of 5, above its max of 3"),
        ({"limits": {"mail": {"min": 60}}, "prices": {"mail": 2}}, "cost 120, but the budget is 100"),
        ({"limits": {"stall": {"min": 1}}}, "gives 'stall' a min"),
        ({"limits": {"Mail": {"max": 1}}}, "limits: the model never saw 'Mail' as a source, though it knows 'mail'"),
        ({"prices": {"Mail": 1}}, "prices: the model never saw 'Mail'"),
        ({"prices": {"mail": True}}, "prices['mail'] is True"),
        ({"delays": {"mail": -1}}, "delays has -1 for 'mail'"),
        ({"own": {"tv": 1}}, "own: the model never saw 'tv'"),
        ({"own": [1]}, "give a mapping"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(fields, cause):
    with pytest.raises(InvalidInput, match=re.escape(cause)) as refusal:
        split_of(**{"budget": 100} | fields)
    assert refusal.value.field


def test_requests_past_the_limits_are_refused_or_cut(monkeypatch):
    monkeypatch.setattr(terms, "MAX_SPLIT_SOURCES", 1)
    monkeypatch.setattr(responses, "MAX_RESPONSE_SOURCES", 1)
    with pytest.raises(InvalidInput, match="at most 1;"):
        split_of(100)
    with pytest.raises(InvalidInput, match="at most 1 at a time"):
        response_curves(ROOTS, ["mail", "radio"])
    cut = response_curves(ROOTS)
    assert ([curve.source for curve in cut.curves], codes(cut)) == (["mail"], ["no_amounts", "curves_cut"])


def test_a_response_curve_marks_the_range_that_was_tried():
    (curve,) = response_curves(ROOTS, ["radio"], 5, points=4).curves
    assert curve.amounts == about([0, 100 / 3, 50, 100, 200, 300, 450])
    assert curve.influence == about(np.sqrt(curve.amounts) / 2)
    assert (curve.least_tried, curve.usual, curve.most_tried, curve.warnings) == (100 / 3, 100, 300, ())


def test_plans_of_whole_sources_take_amounts_and_delays():
    model = replace(ROOTS, baseline=Baseline(3, 2, 4))
    terms = {"amounts": {"radio": 225}, "delays": {"mail": 5}}
    plan = select_seeds(model, 1, **terms)
    assert [(seed.source, seed.amount, seed.gain) for seed in plan.seeds] == [("radio", 225, about(15))]
    assert (plan.influence, plan.baseline, plan.curve.baseline[-1]) == (about(15), 30, 30)
    assert [point.influence for point in plan_frontier(model, 3, **terms).points] == about([15, 25, 35])
    own = evaluate_plan(model, ["mail", "stall"], target=12, **terms)
    assert [(seed.amount, seed.delay) for seed in own.seeds] == [(100, 5), (None, 0)]
    assert (own.influence, own.time_to_target, own.additions[0].gain) == about([20, 22 / 3, 15])
    assert names(select_seeds(model, 1, amounts={"mail": 0, "radio": 1})) == ["stall"]
    with pytest.raises(InvalidInput, match="no cascade recorded an amount for 'stall'"):
        select_seeds(model, 1, amounts={"stall": 5})


def test_delays_work_on_a_model_without_amounts():
    assert names(select_seeds(SHOP, 1, 10, delays={"wide": 3})) == ["east"]
    with pytest.raises(InvalidInput, match="delays: the model never saw 'Wide'"):
        select_seeds(SHOP, 1, delays={"Wide": 3})
