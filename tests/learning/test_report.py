"""The report of a fit, and its progress."""

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner, ReachcurveError
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.selection.folds import make_folds
from reachcurve.simulation.audiences import AudienceWorld, Channel
from tests.support.models import codes, dated, noisy, steady

CROWDED = AudienceWorld((40, 40), {f"c{i}": Channel((0.7, 0.1) if i % 2 else (0.1, 0.7), 3) for i in range(6)})


@pytest.fixture(scope="module")
def campaigns():
    return CROWDED.campaigns(120, 10, np.random.default_rng(0))


@pytest.fixture(scope="module")
def watched(campaigns):
    progress = []
    return Learner(n_features=64).fit(campaigns, progress.append).report, progress


def quick(method):
    return Learner(method=method, n_features=None if method == "segments" else 64)


def test_the_held_out_error_stands_beside_the_baselines(watched):
    held_out = watched[0].held_out
    assert (held_out.split, held_out.cascades) == ("sets", 120)
    assert held_out.relative_error == held_out.error / held_out.baseline_error < 0.7
    assert held_out.deviance < 0.8 * held_out.baseline_deviance
    assert (held_out.predicted_over_observed, watched[0].verdict) == (pytest.approx(1, abs=0.03), "good")
    assert 20 <= held_out.combined.sets < held_out.sets
    assert held_out.combined.relative_error < 0.7


def test_the_report_says_what_was_tried_and_chosen(watched):
    report = watched[0]
    candidates = {candidate.name: candidate for candidate in report.fitted.candidates}
    assert sum(candidate.share for candidate in candidates.values()) == pytest.approx(1)
    assert candidates["combinations"].share >= 0.5
    assert candidates["combinations"].held_out_deviance < candidates["crowd"].held_out_deviance
    assert candidates["tcoverage"].held_out_error > 0
    assert (candidates["people"].share, candidates["people"].note) == (0, "No cascade names who responded.")
    assert (report.fitted.overlap_from, report.convergence.converged, report.warnings) == ("combinations", True, ())


def test_a_combined_set_is_held_out_whole_and_each_cascade_once(campaigns):
    table = read_table(campaigns)
    helds = [fold.held for fold in make_folds(table, "random")[1]]
    assert (np.sum(helds, axis=0) == 1).all()
    for held in helds:
        on_both_sides = np.intersect1d(table.set_of[held], table.set_of[~held])
        assert set(table.design.widths[on_both_sides]) == {1}


@pytest.mark.parametrize("method", ["auto", "segments", "tcoverage"])
def test_anonymous_single_sources_cannot_show_overlap(method):
    rng = np.random.default_rng(0)
    report = quick(method).fit([c for source in "abc" for c in noisy(source, 10, 8, rng)]).report
    assert (report.fitted.overlap_from, codes(report)) == ("assumed", ["overlap_assumed"])
    assert (report.held_out.split, report.held_out.combined) == ("cascades", None)


def test_versions_on_the_same_cascades_sit_the_same_exam():
    cascades = noisy("a", 10, 12, np.random.default_rng(0))
    first = Learner(method="segments").fit(cascades).report.held_out
    second = Learner(method="tcoverage", n_features=64, random_state=5).fit(cascades[::-1]).report.held_out
    assert (first.split_id, first.baseline_error) == (second.split_id, second.baseline_error)
    assert Learner(method="segments").fit(cascades[1:]).report.held_out.split_id != first.split_id


def test_the_split_by_date_scores_the_latest_cascades_and_then_learns_from_all():
    model = Learner(method="segments", holdout="date", half_life="none").fit(
        dated(steady("a", 10, 30) + steady("a", 30, 10))[::-1]
    )
    held_out = model.report.held_out
    assert (held_out.split, held_out.cascades) == ("date", 18)
    # From its cut on, 6 bring 30 where 12.4 was the mean; before, 4 bring 30 and 2 bring 10 where it was 10.
    assert held_out.absolute_error == pytest.approx((6 * (30 - 420 / 34) + 4 * 20) / 18, rel=0.02)
    assert model.solo_reach == pytest.approx([15], rel=0.03)


@pytest.mark.parametrize(
    ("cascades", "message"),
    [(dated(steady("a", 3, 4)) + steady("a", 3, 2), r"2 cascade\(s\) have no"), (dated(steady("a", 3, 1)) * 4, "same")],
    ids=["undated", "one date"],
)
def test_the_split_by_date_needs_dates(cascades, message):
    with pytest.raises(InvalidInput, match=message):
        Learner(holdout="date").fit(cascades)


def test_a_fit_stopped_by_its_iteration_limit_says_so(campaigns):
    model = Learner(method="segments", max_iterations=1).fit(campaigns[:30])
    assert "not_converged" in codes(model.influence(["c0"], 1))


def test_progress_rises_in_small_steps(watched):
    steps = np.diff([*watched[1], 1])
    assert watched[1][0] == 0
    assert -1e-12 <= steps.min() <= steps.max() < 0.12


@pytest.mark.parametrize("method", ["auto", "segments", "tcoverage"])
def test_the_callback_can_stop_a_fit_early_or_late(method):
    cascades = steady("a", 5, 4, range(5)) + steady("b", 8, 4, range(8))
    learner, seen = quick(method), []
    learner.fit(cascades, seen.append)
    assert np.diff(seen).min() >= -1e-12
    assert 0.75 < seen[-1] <= 1
    for limit in (0.1, 0.75):
        with pytest.raises(ZeroDivisionError):
            learner.fit(cascades, lambda done, limit=limit: 1 / int(done < limit))


def test_the_held_out_deviance_is_that_of_each_cascade_at_its_own_window():
    cascades = dated(steady("a", 10, 30) + steady("a", 30, 5) + [Cascade(["a"], np.linspace(1, 5, 15), 5)] * 5)
    held_out = Learner(holdout="date", half_life="none").fit(cascades).report.held_out
    pairs = [(30, 380 / 34), *[(15, 190 / 34)] * 5, *[(30, 10)] * 4]  # and 8 more that bring the mean of 10
    assert held_out.deviance == pytest.approx(sum(2 * (y * np.log(y / m) - y + m) for y, m in pairs) / 18, rel=0.06)


def test_auto_spends_no_time_on_tcoverage_unless_it_is_asked_for():
    scores = {score.name: score for score in Learner().fit(steady("a", 3, 8)).report.fitted.candidates}
    assert (scores["tcoverage"].share, scores["tcoverage"].held_out_error) == (0, None)


def test_a_model_that_loses_to_shrunk_means_says_so():
    rng = np.random.default_rng(0)
    cascades = [cascade for i in range(12) for cascade in noisy([f"s{i}"], 5 * 1.5**i, 6, rng)]
    report = Learner(method="tcoverage", n_features=2).fit(cascades).report
    assert ("loses_to_mean" in codes(report), report.verdict) == (True, "weak")
    assert report.held_out.deviance > report.held_out.baseline_deviance


@pytest.mark.parametrize(
    ("cascades", "settings", "code", "verdict"),
    [
        (steady("a", 10, 1), {}, "few_cascades", "weak"),
        (steady("a", 100, 9), {"horizon": 1.5}, "horizon_cuts_responses", "weak"),
        ([c for i in range(12) for c in noisy([f"s{i}"], 9, 4, np.random.default_rng(i))], {}, "sources_alike", "weak"),
        (steady("a", 10, 9), {"horizon": 0.5}, "no_events", "unusable"),
        ([Cascade(["a"], [1], values=[0])] * 9, {"measure": "value"}, "nothing_learned", "unusable"),
        (steady("", 10, 9) + steady("a", 0, 9), {}, "nothing_learned", "unusable"),
    ],
    ids=["one cascade", "short horizon", "noise", "before any response", "no value", "baseline alone"],
)
def test_the_verdict(cascades, settings, code, verdict):
    report = Learner(**settings).fit(cascades).report
    assert (code in codes(report), report.verdict) == (True, verdict)


def test_a_fit_that_is_not_finite_makes_no_model(monkeypatch):
    monkeypatch.setattr(Crowd, "segments", lambda self, reach: (np.ones(1), np.full((len(reach), 1), np.nan)))
    with np.errstate(all="ignore"), pytest.raises(ReachcurveError, match="not finite"):
        Learner().fit(steady("a", 10, 1))
