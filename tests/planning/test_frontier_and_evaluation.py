from dataclasses import replace

import pytest

from reachcurve import InvalidInput, evaluate_plan, plan_frontier
from reachcurve.planning import evaluation
from tests.planning.worlds import PRICES, SHOP, codes


def line(frontier):
    return [(point.limit, point.influence) for point in frontier.points]


def test_the_frontier_by_count_ends_where_the_candidates_do():
    frontier = plan_frontier(SHOP, 50)
    assert (frontier.by, line(frontier)) == ("k", [(1, 6), (2, 8), (3, 9), (4, 9), (5, 9)])
    assert [point.sources for point in frontier.points[:2]] == [("wide",), ("east", "west")]
    assert all(point.optimal and point.upper_bound == point.influence for point in frontier.points)
    assert line(plan_frontier(SHOP, 4, strategy="greedy")) == [(1, 6), (2, 7), (3, 8), (4, 9)]
    assert line(plan_frontier(SHOP, 4, points=2)) == [(2, 8), (4, 9)]
    assert line(plan_frontier(SHOP, 3, include=["niche", "east"])) == [(2, 5), (3, 9)]
    assert line(plan_frontier(SHOP, 3, candidates=[])) == [(1, 0)]


def test_the_frontier_by_budget():
    frontier = plan_frontier(SHOP, budget=7.5, costs=PRICES, points=5)
    assert (frontier.by, line(frontier)) == ("budget", [(1.5, 1), (3, 4), (4.5, 5), (6, 8), (7.5, 9)])
    assert [point.cost for point in frontier.points] == [0.5, 3, 3.5, 6, 6.5]
    assert line(plan_frontier(SHOP, 1, budget=6, costs=PRICES, points=2)) == [(3, 4), (6, 6)]
    assert line(plan_frontier(SHOP, budget=6, costs=PRICES, include=["wide"])) == [(6, 6)]
    assert line(plan_frontier(SHOP, budget=1e9, costs=PRICES, points=2)) == [(7.75, 9), (15.5, 9)]
    cents = {"east": 0.1, "west": 0.2}
    assert line(plan_frontier(SHOP, budget=1, costs=cents, candidates=cents, points=3)) == [
        (0.1, 4),
        (0.2, 4),
        (0.3, 8),
    ]


def test_an_own_plan_is_broken_down_in_its_own_order():
    found = evaluate_plan(SHOP, ["east", "wide", "east-again", "east"])
    assert [(s.source, s.gain, s.alone, s.loss_if_dropped) for s in found.seeds] == [
        ("east", 4, 4, 0),
        ("wide", 3, 6, 3),
        ("east-again", 0, 4, 0),
    ]
    assert (found.influence, found.upper_bound, found.share_of_best) == (7, 9, 7 / 9)
    assert found.overlap.sources == ("east", "wide", "east-again")
    assert found.overlap.shared == ((4, 3, 4), (3, 6, 3), (4, 3, 4))
    assert [(addition.source, addition.gain) for addition in found.additions] == [("niche", 1), ("west", 1)]


def test_with_costs_a_plan_is_measured_against_its_money():
    found = evaluate_plan(SHOP, ["wide"], costs=PRICES, additions=2, exclude=["east"])
    assert (found.cost, found.upper_bound) == (6, 8)
    assert [(addition.source, addition.cost) for addition in found.additions] == [("niche", 0.5), ("east-again", 3)]
    partly = evaluate_plan(SHOP, ["wide"], costs={"wide": 6}, additions=0)
    assert (partly.cost, partly.upper_bound, partly.additions) == (6, 6, ())
    assert "compared_by_size" in codes(partly)


@pytest.mark.parametrize("unpriced", ["error", "exclude"])
def test_a_plan_with_only_its_own_costs_is_measured_against_all_sources(unpriced):
    found = evaluate_plan(SHOP, ["niche"], costs={"niche": 0.5}, unpriced=unpriced)
    assert (found.compared_by, found.share_of_best, found.optimal) == ("count", 1 / 6, False)
    assert (found.considered, found.left_out, found.additions[0].source) == (5, 0, "wide")


def test_an_evaluation_says_among_which_sources_it_is_best():
    found = evaluate_plan(SHOP, ["east"], costs={"east": 3, "niche": 3}, unpriced="exclude")
    assert (found.compared_by, found.optimal, found.considered, found.left_out) == ("cost", True, 2, 3)
    assert "'east-again', 'west', 'wide'" in found.warnings[codes(found).index("unpriced_left_out")].message
    alone = evaluate_plan(SHOP, ["niche"], costs={"niche": 0.5}, candidates=["niche"])
    assert (alone.optimal, alone.considered, alone.left_out, codes(alone)) == (False, 1, 4, ["no_rivals"])
    assert evaluate_plan(SHOP, PRICES).optimal


def test_the_time_at_which_a_level_is_reached():
    def when(target):
        return evaluate_plan(SHOP, ["east", "wide"], 2, target=target)

    assert [when(level).time_to_target for level in (0, 4, 4.5, 7)] == pytest.approx([0, 1, 8, 8])
    assert when(None).time_to_target is when(7.1).time_to_target is None
    assert "target_unreachable" in codes(when(7.1))


def test_an_empty_plan_has_only_additions():
    found = evaluate_plan(SHOP, [], additions=1)
    assert (found.influence, found.overlap.shared, found.additions[0].source) == (0, (), "wide")
    assert codes(found)[0] == "empty_set"


def test_a_long_plan_shows_the_overlap_of_its_largest_sources(monkeypatch):
    monkeypatch.setattr(evaluation, "MAX_OVERLAP_SOURCES", 2)
    found = evaluate_plan(SHOP, ["west", "niche", "wide"])
    assert (found.overlap.sources, "overlap_cut" in codes(found)) == (("west", "wide"), True)


def test_bad_requests_are_refused():
    for call, cause in [
        (lambda: plan_frontier(SHOP), "k is required"),
        (lambda: plan_frontier(SHOP, 2, points=0), "points is 0"),
        (lambda: evaluate_plan(SHOP, ["east"], exclude=["east"]), "sources and exclude both hold"),
        (lambda: evaluate_plan(SHOP, ["north"]), "sources: the model never saw"),
        (lambda: evaluate_plan(SHOP, ["east"], target=-1), "target is -1"),
        (lambda: evaluate_plan(SHOP, map(str, range(10_001))), "at most 10,000"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            call()


def test_the_frontier_warns_of_size_only_for_a_plan_that_is_large():
    data = replace(SHOP.report.data, largest_set=0)  # so that four sources are a large set
    model = replace(SHOP, report=replace(SHOP.report, data=data))
    assert "large_set" not in codes(plan_frontier(model, 3))  # its plans hold four sources between them
    assert "large_set" in codes(plan_frontier(model, 4, strategy="greedy"))
