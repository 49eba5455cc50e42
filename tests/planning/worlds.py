"""Random snapshots of every kind, a slow and obvious evaluation, and models around them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from reachcurve.model.snapshot import FeaturesAt, SegmentsAt
from reachcurve.planning.objective import Objective
from reachcurve.planning.problem import Problem
from tests.support.models import exact_model

KINDS = ["f", "s", "ss", "fs", "fss"]  # a letter for each part

SHOP = exact_model(
    {
        "wide": ({0, 1, 2, 3, 4, 5}, 8),
        "east": ({0, 1, 2, 6}, 1),
        "east-again": ({0, 1, 2, 6}, 1),
        "west": ({3, 4, 5, 7}, 1),
        "niche": ({8}, 1),
    }
)
PRICES = {"wide": 6, "east": 3, "east-again": 3, "west": 3, "niche": 0.5}


def names(plan):
    return [seed.source for seed in plan.seeds]


def codes(plan):
    return [warning.code for warning in plan.warnings]


def random_features(rng, n_rows):
    width = rng.integers(1, 40)
    weights = rng.choice([np.ones(width), rng.lognormal(0, 1.5, width)])
    shares = (rng.random((n_rows, width)) < rng.uniform(0.02, 0.5)) * rng.choice([1, 1, 0.5], (n_rows, width))
    if rng.random() < 0.5:
        shares *= rng.random(shares.shape)
    typical = rng.random(n_rows) < rng.choice([0, 0.3])
    shares[typical] = 0
    return FeaturesAt(weights.sum() * rng.choice([1, 2]), sparse.csr_array(shares * weights), 0.1 * typical)


def random_segments(rng, n_rows):
    n_segments, n_fans = rng.integers(1, 6), rng.choice([0, 5, 40])
    scale = rng.choice([0.01, 0.3, 3])
    shared = rng.exponential(scale, (n_rows, n_segments)) * (rng.random((n_rows, n_segments)) < rng.uniform(0.1, 1))
    own = rng.exponential(rng.choice([0.2, 2, 500]), (n_rows, n_fans)) * (rng.random((n_rows, n_fans)) < 0.2)
    rest = rng.uniform(0, 30, n_segments) * (rng.random(n_segments) < 0.8)
    sizes = rng.choice([0, 1, 1, 1, 4.5], n_fans)
    return SegmentsAt(rest, shared, sizes, rng.integers(n_segments, size=n_fans), sparse.csr_array(own))


def random_snapshot(rng, kind, n_rows):
    """Often with rows that repeat, which makes ties."""
    rows = np.sort(rng.integers(n_rows, size=n_rows)) if rng.random() < 0.3 else np.arange(n_rows)
    return tuple((random_features if part == "f" else random_segments)(rng, n_rows).take(rows) for part in kind)


def slow_reach(snapshot):
    """The formulas of the parts' docstrings, as a function of a list of rows."""
    dense = [(part.covered if isinstance(part, FeaturesAt) else part.own).toarray() for part in snapshot]

    def reach(rows):
        rows, total = list(rows), 0.0
        for part, matrix in zip(snapshot, dense, strict=True):
            if isinstance(part, FeaturesAt):
                covered = matrix[rows].max(axis=0, initial=0).sum()
                total += part.total - (part.total - covered) * np.exp(-part.hazard[rows].sum())
            else:
                shared = part.shared[rows].sum(axis=0)
                total += part.rest @ (1 - np.exp(-shared))
                total += part.sizes @ (1 - np.exp(-shared[part.segment_of] - matrix[rows].sum(axis=0)))
        return total

    return reach


def random_problem(rng, snapshot, n_rows, ask):
    """`ask` holds some of k, budget and target."""
    costs = np.ones(n_rows)
    if "budget" in ask or ("target" in ask and rng.random() < 0.7):
        costs = rng.choice([rng.integers(0, 6, n_rows) / 10, rng.lognormal(0, 1, n_rows), 3 * costs])
    order = rng.permutation(n_rows)
    pinned = order[: rng.choice([0, 0, 1, 2])].tolist()
    free = rng.random(n_rows) < 0.9
    free[pinned] = False
    k = len(pinned) + int(rng.integers(not pinned, 5)) if "k" in ask else 10_000
    budget = costs[pinned].sum() + rng.uniform(0, 4) * costs.mean() if "budget" in ask else np.inf
    target = slow_reach(snapshot)(range(n_rows)) * rng.uniform(0.2, 1.05) + 1e-6 if "target" in ask else None
    return Problem(Objective.of(snapshot), costs, free, pinned, k, budget, target)


@dataclass
class Best:
    reach: float
    cost: float  # of meeting the target


def brute_force(problem, reach):
    best, free = Best(0.0, np.inf), np.flatnonzero(problem.free).tolist()
    for size in range(min(len(free), problem.k - len(problem.pinned)) + 1):
        for picks in combinations(free, size):
            rows = [*problem.pinned, *picks]
            if (cost := problem.costs[rows].sum()) <= problem.budget * (1 + 1e-12):
                best.reach = max(best.reach, value := reach(rows))
                if problem.target is not None and value >= problem.target:
                    best.cost = min(best.cost, cost)
    return best
