"""The figures of a backtest and of a model's accuracy, against plain sums and known truths."""

import math
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner, TCoverageLearner, accuracy, backtest, load_model
from reachcurve.track_record.comparison import compare
from reachcurve.track_record.picks import correction
from reachcurve.track_record.rivals import Rivals
from tests.support.models import codes
from tests.track_record.support import QUICK, daily, day, without_windows

EARLIER = daily(30)


@pytest.fixture(scope="module")
def model():
    return QUICK.fit(EARLIER.values())


@pytest.fixture(scope="module")
def replayed():
    shares = []
    return backtest(daily(60), QUICK, time_unit="days", cuts=3, on_progress=shares.append), shares


def test_the_figures_are_plain_sums_over_the_forecasts(replayed):
    found, shares = replayed
    assert [(cut.date, cut.trained_on) for cut in found.cuts] == [(day(n).isoformat(), n) for n in (30, 40, 50)]
    assert [cut.until for cut in found.cuts] == [day(40).isoformat(), day(50).isoformat(), None]
    assert [(each.cascade, each.observed) for each in found.forecasts] == [
        (id, len(cascade.events)) for id, cascade in list(daily(60).items())[30:]
    ]
    for date, score in [(None, found.score), *((cut.date, cut.score) for cut in found.cuts)]:
        own = [each for each in found.forecasts if date in (None, each.cut)]
        pairs = [(each.observed, each.expected) for each in own]
        deviances = [2 * ((y * math.log(y / m) if y else 0) - y + m) for y, m in pairs]
        assert score.deviance == pytest.approx(np.mean(deviances))
        assert score.absolute_error == pytest.approx(np.mean([abs(y - m) for y, m in pairs]))
        assert score.predicted_over_observed == pytest.approx(sum(m for _, m in pairs) / sum(y for y, _ in pairs))
        assert [miss.deviance for miss in score.misses] == pytest.approx(sorted(deviances, reverse=True)[:10])
        assert sum(group.cascades * group.observed for group in score.by_size) == pytest.approx(score.observed)
        best = [each for each in own if each.sources == ("a",)]
        assert [(pick.source, pick.rank, pick.cascades) for pick in score.picks.best] == [("a", 1, len(best))]
        assert score.picks.promised == pytest.approx(sum(each.expected for each in best))
        assert score.picks.delivered == sum(each.observed for each in best)
    assert np.diff(shares).min() > -1e-9
    assert 0.9 < shares[-1] <= 1


def test_a_steady_world_is_forecast_as_well_as_chance_allows(replayed):
    found, _ = replayed
    rivals = {rival.name: rival.deviance for rival in found.score.rivals}
    assert found.score.rivals[0].name == "shrunk_mean"
    assert set(rivals) == {"shrunk_mean", "average", "recent_average"}
    assert found.score.deviance < min(1.7, 0.6 * rivals["average"])
    assert found.score.relative_deviance == found.score.deviance / rivals["shrunk_mean"]
    assert (found.correction, codes(found)) == (1, [])


def test_ranges_hold_in_a_steady_world_and_are_counted_with_their_ends(model):
    later = daily(300, seed=2, first=42)
    found = accuracy(model, later)
    for each in found.score.ranges:
        low, high = (1 - each.level) / 2, (1 + each.level) / 2
        ends = np.array(
            [f.outcomes[:, 0] for f in model.forecast([Cascade([s]) for s in "abc"], 10, [low, high])] * 100
        )
        sizes = np.array([len(cascade.events) for cascade in later.values()])
        assert (each.below, each.above) == (np.mean(sizes < ends[:, 0]), np.mean(sizes > ends[:, 1]))
        assert each.held == pytest.approx(1 - each.below - each.above)
        assert each.held > each.level - 0.08
    assert [each.level for each in found.score.ranges] == [0.5, 0.8, 0.9]
    assert [(each.outcome_lower, each.outcome_upper) for each in found.forecasts] == list(map(tuple, ends))


def test_rivals_allow_for_windows_recent_cascades_and_amounts(model):
    def pace(source, rate, window, date, amount):
        return Cascade([source], [window], window, counts=[rate * window], start=day(date), amounts={source: amount})

    earlier = [pace("a", 2, 10, n, 20) for n in range(30)] + [pace("b", 6, 10, 30 + n, 3) for n in range(10)]
    earlier += [pace("a", 2, 5, 0, 20)] * 30 + [pace("b", 6, 5, 30, 3)] * 10 + [Cascade([], [1] * 999, 10)]
    asked = [Cascade(["a"], amounts={"a": 40}), Cascade(["b"]), Cascade(["new"])]
    found = Rivals.of(model, earlier).forecast(asked, np.array([10, 10, 2.0]))
    assert found["average"] == pytest.approx([30, 30, 6])
    assert found["recent_average"] == pytest.approx([60, 60, 12], rel=0.1)
    assert found["shrunk_mean"] == pytest.approx([20, 60, 6], rel=0.01)
    assert found["rate"] == pytest.approx([40, 60, 6], rel=0.01)


def test_amounts_make_a_backtest_better_where_they_drive_the_outcome():
    rng = np.random.default_rng(1)
    sized = [
        Cascade(["mail"], rng.uniform(0, 5, rng.poisson(size / 10)), 5, start=day(7 * n), amounts={"mail": size})
        for n, size in enumerate(rng.choice([50.0, 200, 800], 24))
    ]
    told, blind = (
        backtest(each, QUICK, time_unit="days", cuts=1).score
        for each in (sized, [replace(cascade, amounts=None) for cascade in sized])
    )
    assert told.deviance < 0.2 * blind.deviance
    assert told.rivals[0].name == "rate"
    assert "rate" not in [rival.name for rival in blind.rivals]


def test_cascades_that_still_run_are_scored_as_far_as_they_were_watched(model):
    later = {
        "done": Cascade(["a"], [1, 9], start=day(40)),
        "running": Cascade(["a"], [1, 2], start=day(48)),
        "short": Cascade(["a"], [1], 3, start=day(47)),
        "just begun": Cascade(["a"], [], start=day(50)),
        "undated": Cascade(["a"], [1, 30]),
        "control": Cascade([], [1], 5),
    }
    found = accuracy(model, later, time_unit="days")
    scored = {each.cascade: (round(each.t, 6), each.observed) for each in found.forecasts}
    assert scored == {"done": (10, 2), "short": (3, 1), "running": (2, 2), "undated": (10, 1)}
    assert (found.left_out.unwatched, found.left_out.controls, found.score.rivals) == (1, 1, ())
    assert "still_running" in codes(found)
    assert found.forecasts[2].expected == pytest.approx(model.influence(["a"], 2).influence[0])
    ended = accuracy(model, later, time_unit="days", observed_until=day(47.5), horizon=7)
    scored = {each.cascade: (round(each.t, 6), each.observed) for each in ended.forecasts}
    assert scored == {"done": (7, 1), "short": (0.5, 0), "undated": (7, 1)}


def test_a_campaign_that_has_not_begun_is_not_scored(model):
    done, planned = Cascade(["a"], [1, 2], 7), Cascade(["a"])
    ahead = Cascade(["a"], window=7, start=datetime.now() + timedelta(days=3))
    found = accuracy(model, {"done": done, "planned": planned, "ahead": ahead}, time_unit="days")
    assert ([each.cascade for each in found.forecasts], found.left_out.unwatched) == (["done"], 2)
    assert accuracy(model, {"no window": Cascade(["a"], [1]), "flop": planned}).score.cascades == 2


def test_a_moved_level_is_named_and_a_rival_that_knew_it_wins(model):
    later = daily(30, seed=1, first=40, level=3)
    found = accuracy(model, later, trained_on=daily(30, level=3).values())
    assert found.score.predicted_over_observed == pytest.approx(1 / 3, rel=0.2)
    assert {"forecasts_biased", "loses_to_rival", "ranges_missed"} <= set(codes(found))
    assert accuracy(model, later, trained_on=daily(30, level=0.3).values()).score.standing == "better"


def test_amounts_without_a_known_return_and_unknown_sources_are_still_scored(model):
    found = accuracy(model, [Cascade(["a", "b", "new"], [1], 20, amounts={"a": 5, "b": 0, "new": 2})])
    assert found.score.predicted == pytest.approx(model.influence(["a", "new"], 20, "typical").influence[0])
    assert {"amounts_unused", "scored_past_horizon", "few_forecasts"} <= set(codes(found))
    assert (found.forecasts[0].cascade, found.forecasts[0].sources) == ("1", ("a", "new"))


def test_weights_of_the_first_format_are_scored_without_ranges():
    old = load_model(Path(__file__).parents[1] / "released/format1-segments.npz")
    found = accuracy(old, [Cascade(old.source_ids[:1], [0, 0], old.horizon)])
    assert found.score.predicted == pytest.approx(old.influence(old.source_ids[:1], old.horizon).influence[0])
    assert (found.score.ranges, found.forecasts[0].outcome_upper, codes(found)[-1]) == ((), None, "no_ranges")
    assert (accuracy(old, []).score, codes(accuracy(old, []))) == (None, ["nothing_to_score"])


def test_a_correction_needs_more_than_one_surprise():
    assert correction([]) == correction([(10, 900)]) == correction([(10, 12), (10, 8)]) == 1
    assert correction([(10, 5)] * 100) == pytest.approx(0.505)
    assert correction([(10, 10)] * 99 + [(10, 900)]) == 1


def test_cuts_that_cannot_train_are_skipped_and_all_that_is_left_out_is_told():
    cascades = daily(12, window=1)
    for id in list(cascades)[6:11]:
        cascades[id] = replace(cascades[id], events=[0.5], values=[20])
    cascades |= {"undated": Cascade(["a"], [1]), "c11": replace(cascades["c11"], events=[0.5])}
    learner = replace(QUICK, measure="value")
    found = backtest(cascades, learner, time_unit="days", cuts=[day(9), day(3)], attributes={"a": {"size": 1}})
    assert "no cascade has values" in found.cuts[0].skipped
    assert (found.measure, found.score.observed, found.left_out.without_values) == ("value", 40, 1)
    assert {"cuts_skipped", "undated_cascades", "unscored_values", "attributes_of_today"} <= set(codes(found))
    with pytest.raises(InvalidInput, match="no cut could be scored"):
        backtest(cascades, learner, time_unit="days", cuts=[day(3)])


def test_equal_dates_are_never_split_and_any_learner_will_do():
    tied = [replace(cascade, start=day(20 * (n > 9))) for n, cascade in enumerate(without_windows(daily(12)).values())]
    found = backtest(tied, TCoverageLearner(n_features=16, bandwidth=0.2, horizon=4), time_unit="days")
    assert [(cut.trained_on, cut.horizon, cut.score.cascades) for cut in found.cuts] == [(10, 4, 2)]


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"cuts": 0}, "cuts"),
        ({"cuts": 51}, "cuts"),
        ({"cuts": True}, "cuts"),
        ({"cuts": ["2025-01-05"]}, "cuts"),
        ({"cuts": [day(0)]}, "cuts"),
        ({"cuts": [day(30)]}, "cuts"),
        ({"top": 0}, "top"),
        ({"time_unit": "weeks"}, "time_unit"),
        ({"observed_until": 5}, "observed_until"),
        ({"cascades": [Cascade(["a"], [1])] * 9}, None),
        ({"cascades": [Cascade(["a"], [math.nan], start=day(1)), *EARLIER.values()]}, "events[0]"),
    ],
)
def test_bad_settings_are_refused_before_any_training(changes, field):
    with pytest.raises(InvalidInput) as caught:
        backtest(**{"cascades": EARLIER, "time_unit": "days", "on_progress": pytest.fail} | changes)
    assert caught.value.field == field


def test_comparisons_of_models_honour_counts_values_amounts_delays_and_the_baseline():
    def run(amount, delay):
        ends = np.arange(1.0, 9)
        counts = 2 + amount**0.5 * (ends > delay) * (ends <= delay + 4)
        fields = {"amounts": {"a": amount}, "delays": {"a": delay}} if amount else {}
        return Cascade(["a"] if amount else [], ends, 8, counts=counts, values=30 * counts, **fields)

    cascades = [run(amount, delay) for amount in (0, 25, 100, 400) for delay in (0, 3)]
    model = Learner(method="segments", measure="value").fit(cascades * 3)
    unseen = [run(0, 0), run(225, 2)]
    assert compare([model], unseen, 8).errors[0] < 0.05 * 30 * 76
    right, wrong = (
        compare([model], [replace(unseen[1], **changes)], 8).deviances[0] for changes in ({}, {"delays": None})
    )
    assert right < 0.1 * wrong
