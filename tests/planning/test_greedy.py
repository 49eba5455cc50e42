import pytest

from reachcurve import InvalidInput, TCoverageLearner, UnknownSource, select_seeds
from reachcurve.planning.greedy import NEGLIGIBLE_GAIN
from tests.support.models import exact_model, odd_cascades

MODEL = exact_model(
    {
        "wide": ({0, 1, 2, 3, 4, 5}, 8),
        "east": ({0, 1, 2, 6}, 1),
        "east-again": ({0, 1, 2, 6}, 1),
        "west": ({3, 4, 5, 7}, 1),
        "niche": ({8}, 1),
    }
)


def picks(plan):
    return [(seed.source, pytest.approx(seed.gain)) for seed in plan.seeds]


def plain_greedy(model, k, t):
    def f(sources):
        return model.influence(sources, t).influence[0]

    chosen, gains = [], []
    while len(chosen) < min(k, len(model.source_ids)):
        offers = {source: f([*chosen, source]) - f(chosen) for source in model.source_ids if source not in chosen}
        best = min(source for source, gain in offers.items() if gain >= max(offers.values()) - 1e-11)
        if offers[best] <= 1e-11 or offers[best] < NEGLIGIBLE_GAIN * f(chosen):
            break
        chosen.append(best)
        gains.append(offers[best])
    return list(zip(chosen, gains, strict=True))


def test_selection_stops_when_nothing_adds_and_ties_go_by_id():
    plan = select_seeds(MODEL, 50, 10)
    assert picks(plan) == [("wide", 6), ("east", 1), ("niche", 1), ("west", 1)]
    assert (plan.influence, plan.stop_reason) == (9, "no_gain")


def test_the_deadline_decides():
    assert picks(select_seeds(MODEL, 2, 2)) == [("east", 4), ("west", 4)]
    assert select_seeds(MODEL, 2, 2).stop_reason == "k"
    assert select_seeds(MODEL, 2, 0.5).seeds == ()
    assert select_seeds(MODEL, 1).t == 10


def test_only_candidates_are_picked():
    plan = select_seeds(MODEL, 5, 10, candidates=["niche", "west", "west"])
    assert (picks(plan), plan.stop_reason) == ([("west", 4), ("niche", 1)], "no_candidates")
    assert select_seeds(MODEL, 1, candidates=[]).stop_reason == "no_candidates"


def test_an_unseen_candidate_is_an_error_or_a_warning():
    with pytest.raises(UnknownSource, match="north"):
        select_seeds(MODEL, 1, candidates=["west", "north"])
    plan = select_seeds(MODEL, 1, candidates=["west", "north"], unknown="ignore")
    assert [warning.code for warning in plan.warnings] == ["unknown_sources"]


def test_a_gain_under_a_thousandth_of_the_reach_counts_as_none():
    model = exact_model({"huge": (range(2000), 1), "three": ({2000, 2001, 2002}, 1), "one": ({2003}, 1)})
    plan = select_seeds(model, 3)
    assert (picks(plan), plan.stop_reason) == ([("huge", 2000), ("three", 3)], "no_gain")


@pytest.mark.parametrize(("k", "t"), [(0, 1), (1.5, 1), (1, -1), (1, float("nan")), (1, [1, 2])])
def test_a_bad_request_is_refused(k, t):
    with pytest.raises(InvalidInput):
        select_seeds(MODEL, k, t)


@pytest.mark.parametrize("seed", range(15))
def test_lazy_greedy_picks_what_plain_greedy_does(seed):
    model = TCoverageLearner(n_features=128, bandwidth=0.1).fit(odd_cascades(seed))
    for t in (model.horizon / 20, model.horizon):
        plan = select_seeds(model, 5, t)
        assert picks(plan) == plain_greedy(model, 5, t)
        assert sum(seed.gain for seed in plan.seeds) == pytest.approx(plan.influence, rel=1e-12)
        assert plan.influence == model.influence([seed.source for seed in plan.seeds], t).influence[0]
