"""Seeded problems of every kind against brute force."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from reachcurve.model.snapshot import FeaturesAt
from reachcurve.planning import greedy as greedy_module
from reachcurve.planning import limits
from reachcurve.planning.bounds import Certificate
from reachcurve.planning.greedy import greedy
from reachcurve.planning.objective import Objective
from reachcurve.planning.packing import MONEY_STEPS, pack, worth_by_money
from reachcurve.planning.part import subset_sums
from reachcurve.planning.problem import Meter, Problem
from reachcurve.planning.search import solve, stop_reason
from reachcurve.planning.swaps import improve
from tests.planning.worlds import KINDS, brute_force, random_problem, random_snapshot, slow_reach

ASKS = ["k", "budget", "k budget", "target", "target k", "target budget"]
SEEDS = range(6)
ROUNDING = 1e-8
NO_PROOF = {"EXACT_CANDIDATES": -1, "BRANCH_WORK": 0}
ROUTES = {
    "every subset": {},
    "branch and bound": {"EXACT_CANDIDATES": -1, "SWAP_WORK": 0, "BOUND_WORK": 0},
    "all stages": {"EXACT_CANDIDATES": -1},
    "swaps and cuts": NO_PROOF,
    "no work": {**NO_PROOF, "GREEDY_WORK": 0, "SWAP_WORK": 0, "BOUND_WORK": 0},
}


def check(problem, solution, reach, best):
    rows, n_pinned = solution.choice.rows, len(problem.pinned)
    value, cost = reach(rows), problem.costs[rows].sum()
    assert rows[:n_pinned] == problem.pinned
    assert problem.free[rows[n_pinned:]].all()
    assert len(set(rows)) == len(rows) <= problem.k
    assert cost <= problem.budget * (1 + 1e-11)
    assert (solution.choice.value, solution.choice.cost) == pytest.approx((value, cost), abs=1e-9)
    for count in range(n_pinned, len(rows)):
        gain = reach(rows[: count + 1]) - reach(rows[:count])
        assert gain > 0
        assert problem.target is not None or gain >= limits.NEGLIGIBLE_GAIN * reach(rows[:count]) - 1e-9
    reason = stop_reason(problem, solution)
    if reason == "target":
        assert value >= problem.target - 1e-9
        assert solution.bound <= best.cost + ROUNDING
        assert not solution.optimal or cost <= best.cost + ROUNDING
    else:
        assert solution.bound >= best.reach * (1 - ROUNDING) - 1e-12
        assert not solution.optimal or value >= best.reach * (1 - ROUNDING) - 1e-12
    if problem.target is not None:
        everything = reach([*problem.pinned, *np.flatnonzero(problem.free)])
        assert (reason == "target_unreachable") == (everything < problem.target)
    return reason


@pytest.mark.parametrize("ask", ASKS)
@pytest.mark.parametrize("kind", KINDS)
def test_plans_are_allowed_and_their_certificates_true(kind, ask, monkeypatch):
    monkeypatch.setattr(greedy_module, "_SHORTLIST", 2)
    for seed in SEEDS:
        rng = np.random.default_rng([seed, *(kind + ask).encode()])
        snapshot = random_snapshot(rng, kind, n_rows := int(rng.integers(2, 11)))
        problem, reach = random_problem(rng, snapshot, n_rows, ask), slow_reach(snapshot)
        best = brute_force(problem, reach)
        check(problem, plain := solve(problem, "greedy"), reach, best)
        for route, settings in ROUTES.items():
            with monkeypatch.context() as patch:
                for name, value in settings.items():
                    patch.setattr(limits, name, value)
                solution = solve(problem, "best")
            reason = check(problem, solution, reach, best)
            assert not problem.prefers(plain.choice, solution.choice), (seed, route)
            if "BRANCH_WORK" in settings:
                continue
            if reason == "target":
                assert solution.optimal, (seed, route)
            else:  # all that may be missing is seeds that count as no gain
                assert solution.bound == pytest.approx(best.reach, rel=ROUNDING, abs=1e-12), (seed, route)
                assert solution.choice.value >= best.reach * (1 - n_rows * limits.NEGLIGIBLE_GAIN) - 1e-12
                assert best.cost == np.inf, (seed, route)


@pytest.mark.parametrize("per_cost", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_lazy_greedy_picks_what_plain_greedy_does(kind, per_cost, monkeypatch):
    monkeypatch.setattr(greedy_module, "_SHORTLIST", 2)
    for seed in range(6):
        rng = np.random.default_rng([seed, *kind.encode()])
        snapshot = random_snapshot(rng, kind, 40)
        reach, costs = slow_reach(snapshot), rng.integers(1, 5, 40).astype(float)
        problem, chosen = Problem(Objective.of(snapshot), costs, np.ones(40, bool), [], 8, 15.0), []
        while len(chosen) < 8:
            so_far, left = reach(chosen), 15 - costs[chosen].sum()
            gains = {
                row: reach([*chosen, row]) - so_far for row in range(40) if row not in chosen and costs[row] <= left
            }
            scores = {row: gain / costs[row] ** per_cost for row, gain in gains.items() if gain > so_far / 1000 + 1e-12}
            if not scores:
                break
            chosen.append(min(row for row, score in scores.items() if score >= max(scores.values()) * (1 - 1e-10)))
        assert greedy(problem, [], Meter(np.inf), per_cost=per_cost).rows == chosen


def coverage_problem(rng, n_rows, n_features, k):
    covered = sparse.csr_array((rng.random((n_rows, n_features)) < rng.uniform(0.01, 0.1, (n_rows, 1))).astype(float))
    objective = Objective.of((FeaturesAt(n_features, covered, np.zeros(n_rows)),))
    return Problem(objective, np.ones(n_rows), np.ones(n_rows, bool), [], k), covered


def test_the_bound_comes_close_to_the_linear_programme():
    problem, covered = coverage_problem(np.random.default_rng(0), 120, 400, 8)
    constraints = sparse.block_array([[-covered.T, sparse.eye_array(400)], [np.ones((1, 120)), None]])
    limit = -linprog([0] * 120 + [-1] * 400, constraints, [0] * 400 + [8], bounds=(0, 1)).fun
    certificate = Certificate(problem, choice := greedy(problem, [], Meter(np.inf)))
    assert certificate.bound > 1.1 * limit
    certificate.tighten(choice, Meter(limits.BOUND_WORK))
    assert limit - 1e-6 <= certificate.bound < 1.015 * limit


def test_no_single_swap_improves_a_finished_local_search():
    problem, _ = coverage_problem(np.random.default_rng(1), 60, 200, 8)
    first = problem.choice(list(range(8)))
    best = improve(problem, first, Meter(np.inf))
    assert best.value > first.value
    for dropped in best.rows:
        kept = problem.objective.reached([row for row in best.rows if row != dropped])
        assert kept.value + problem.objective.gains(kept).max() <= best.value


@pytest.mark.parametrize("work", [0, 100_000])
def test_greedy_out_of_work_still_meets_a_target_and_says_so(work, monkeypatch):
    problem, _ = coverage_problem(np.random.default_rng(2), 2000, 600, 10_000)
    assert not solve(replace(problem, target=590.0), "greedy").cut_short
    monkeypatch.setattr(limits, "GREEDY_WORK", work)
    solution = solve(replace(problem, target=590.0), "greedy")
    assert solution.cut_short
    assert problem.choice(solution.choice.rows).value == solution.choice.value >= 590


def test_packing_bounds_the_linear_programme_closely():
    for seed in range(30):
        rng = np.random.default_rng(seed)
        costs = rng.integers(0, 9, 30).astype(float)
        worth, k, budget = rng.random(30) * (1 + costs), int(rng.integers(1, 9)), rng.uniform(0, 30)
        limit = -linprog(-worth, [costs, np.ones(30)], [budget, k], bounds=(0, 1)).fun
        assert limit - 1e-9 <= pack(worth, costs, k, budget).value <= 1.002 * limit


def test_taking_dear_rows_whole_bounds_every_budget_closely():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        costs = rng.choice([0, 0.01, 1, 2.5, 4, 7], 10) * rng.choice([np.ones(10), rng.uniform(1, 2, 10)])
        worth, spent = rng.random(10) * (0.1 + costs), subset_sums(costs)
        bounds = worth_by_money(worth, costs, 10.0)
        for step in range(0, MONEY_STEPS + 1, 400):
            money = 10 * step / MONEY_STEPS
            assert subset_sums(worth)[spent <= money].max() - 1e-9 <= bounds[step]
            assert bounds[step] <= subset_sums(worth)[spent <= money + 0.2].max() + 1e-9
