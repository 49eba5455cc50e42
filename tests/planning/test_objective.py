"""Every kind of snapshot against the slow evaluation."""

import gc
import weakref

import numpy as np
import pytest

from reachcurve.planning import segments
from reachcurve.planning.objective import Objective, objective_at
from reachcurve.planning.part import subset_sums
from tests.planning.worlds import KINDS, random_snapshot, slow_reach
from tests.support.models import exact_model

N = 7
SUBSETS = [[row for row in range(N) if mask >> row & 1] for mask in range(2**N)]


def close(expected):
    return pytest.approx(expected, rel=1e-9, abs=1e-10)


def worlds(kind):
    for seed in range(20):
        rng = np.random.default_rng([seed, *kind.encode()])
        snapshot = random_snapshot(rng, kind, N)
        yield rng, Objective.of(snapshot), slow_reach(snapshot), rng.permutation(N)[: rng.integers(N + 1)].tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_values_gains_and_losses(kind):
    for _, fast, reach, rows in worlds(kind):
        others = [row for row in range(N) if row not in rows]
        stepwise = fast.reached([])
        assert [fast.add(stepwise, row) for row in rows] == close(
            np.diff([reach(rows[:n]) for n in range(len(rows) + 1)])
        )
        for reached in (stepwise, fast.reached(rows)):
            assert reached.value == close(reach(rows))
            assert fast.gains(reached)[others] == close([reach([*rows, row]) - reach(rows) for row in others])
            assert fast.gains(reached).min() >= 0
        assert fast.losses(rows) == close([reach(rows) - reach(set(rows) - {row}) for row in rows])
        assert fast.take(rows).compact().reached(range(len(rows))).value == close(reach(rows))


@pytest.mark.parametrize("kind", KINDS)
def test_the_table_of_all_subsets(kind, monkeypatch):
    monkeypatch.setattr(segments, "_GROUPS_AT_ONCE", 5)
    for _, fast, reach, rows in worlds(kind):
        others = np.array([row for row in range(N) if row not in rows[:2]])
        expected = [reach([*rows[:2], *others[subset]]) for subset in SUBSETS[: 2 ** len(others)]]
        assert fast.subset_values(fast.reached(rows[:2]), others) == close(expected)


@pytest.mark.parametrize("kind", ["f", "s"])
def test_every_cut_lies_above_every_set(kind):
    for rng, fast, reach, rows in worlds(kind):
        values = np.array([reach(subset) for subset in SUBSETS])
        envelope = fast.parts[0].envelope(fast.reached(rows).states[0])
        for _ in range(15):
            base, worth = envelope.cut()
            assert (base + subset_sums(worth) >= values - 1e-10).all()
            envelope.lower_at(rng.permutation(N)[:3], rng.random(3), 0.5)


def test_a_deadline_is_prepared_once_and_the_cache_keeps_no_model_alive():
    model = exact_model({"a": (range(50), 1)})
    first = objective_at(model, 1)
    assert objective_at(model, 1) is first is not objective_at(model, 2)
    for deadline in range(2, 100):
        objective_at(model, deadline)
    assert objective_at(model, 1) is not first
    held = weakref.ref(model)
    del model
    gc.collect()
    assert held() is None
