"""Plans on trained models agree with those models' curves."""

from itertools import combinations, pairwise

import numpy as np
import pytest

from reachcurve import (
    Learner,
    TCoverageLearner,
    allocate_budget,
    evaluate_plan,
    plan_frontier,
    response_curves,
    select_seeds,
)
from reachcurve.simulation import Mix, shop_history
from reachcurve.simulation.audiences import SHOP
from reachcurve.simulation.shops import DEMO_SHOP
from tests.planning.worlds import names
from tests.support.models import odd_cascades

MODELS = {
    **{f"odd {n}": lambda n=n: TCoverageLearner(n_features=128, bandwidth=0.1).fit(odd_cascades(n)) for n in range(6)},
    **{f"auto {n}": lambda n=n: Learner().fit(odd_cascades(n)) for n in range(4)},
    "shop": lambda: TCoverageLearner(n_features=512, bandwidth=0.1).fit(
        SHOP.campaigns(60, 48, np.random.default_rng(0))
    ),
}


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return MODELS[request.param]()


def close(expected):
    return pytest.approx(expected, rel=1e-7, abs=1e-9)


@pytest.mark.parametrize("share_of_horizon", [0.05, 1, 3])
def test_a_plan_is_the_best_by_the_models_own_curves(model, share_of_horizon):
    t, pool = share_of_horizon * model.horizon, [*model.source_ids[:7], "new", "newer"]

    def reach(sources):
        return model.influence(sources, t, "typical").influence[0]

    plan = select_seeds(model, 3, t, candidates=pool, unknown="typical")
    then, curve = (model.influence(names(plan), times, "typical") for times in (t, plan.curve.t))
    assert (plan.influence, plan.lower, plan.upper) == (then.influence[0], then.lower[0], then.upper[0])
    assert (plan.curve.lower, plan.curve.upper) == (tuple(curve.lower), tuple(curve.upper))
    assert sum(seed.gain for seed in plan.seeds) == close(plan.influence)
    assert plan.upper_bound == close(max(map(reach, combinations(pool, 3))))
    for seed in plan.seeds:
        assert seed.alone == close(reach([seed.source]))
        assert seed.loss_if_dropped == close(plan.influence - reach(set(names(plan)) - {seed.source}))


def test_the_frontier_rises_and_matches_single_plans(model):
    points = plan_frontier(model, 4).points
    assert all(before.influence <= after.influence * (1 + 1e-9) for before, after in pairwise(points))
    assert [point.upper for point in points] == close([model.influence(p.sources).upper[-1] for p in points])
    assert [point.influence for point in points] == close([select_seeds(model, int(p.limit)).influence for p in points])


def test_an_evaluation_matches_the_curves(model):
    def reach(sources, t=model.horizon):
        return model.influence(sources, t).influence[0]

    sources = model.source_ids[:3]
    found = evaluate_plan(model, sources, target=(level := reach(sources) * 0.6))
    for (i, a), (j, b) in combinations(enumerate(sources), 2):
        assert found.overlap.shared[i][j] == close(reach([a]) + reach([b]) - reach([a, b]))
    for addition in found.additions:
        assert addition.gain == close(reach([*sources, addition.source]) - reach(sources))
    assert reach(sources, found.time_to_target) >= level * (1 - 1.001e-6)
    assert found.time_to_target == 0 or reach(sources, found.time_to_target * 0.999) < level


def test_a_split_of_a_trained_shop_is_proven_and_truly_beats_the_usual_one():
    model = Learner(measure="value").fit(shop_history(DEMO_SHOP, np.random.default_rng(0), 45))
    for t, delays in ((7, {"radio": 2}), (40, {})):
        split = allocate_budget(model, 2000, t, delays=delays)
        assert (split.optimal, split.measure, split.cost) == (True, "value", 2000)
        assert split.upper_bound == pytest.approx(split.influence, rel=1e-6)
        mixes = [Mix(split.amounts, delays), Mix(split.usual.amounts, delays)]
        proposed, usual = DEMO_SHOP.truth(mixes, np.array([t]), "value")[:, 0]
        assert proposed > 1.03 * usual
    for curve in response_curves(model, t=7).curves:
        assert np.all((np.array(curve.lower) <= curve.influence) & (np.array(curve.influence) <= curve.upper))
        assert np.all(np.diff(np.diff(curve.influence) / np.diff(curve.amounts)) <= 1e-9)
