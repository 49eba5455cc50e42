"""The speed benchmarks are too slow for the tests, but the models that they build by hand must keep working."""

import pytest

from benchmarks.speed._plan_inputs import coverage_model
from reachcurve import select_seeds


def test_the_hand_built_model_can_be_planned_on():
    plan = select_seeds(coverage_model(50, 200, 10), 5)
    assert len(plan.seeds) == 5
    assert plan.influence == pytest.approx(sum(seed.gain for seed in plan.seeds))
