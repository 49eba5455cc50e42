"""The report of a fit, and its progress."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from reachcurve import InvalidInput, Learner
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.selection.folds import make_folds
from reachcurve.simulation.audiences import AudienceWorld, Channel
from tests.support.models import codes, noisy, steady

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


def dated(cascades):
    return [replace(c, start=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=i)) for i, c in enumerate(cascades)]


def test_the_held_out_error_stands_beside_the_baselines(watched):
    held_out = watched[0].held_out
    assert (held_out.split, held_out.cascades) == ("sets", 120)
    assert held_out.relative_error == held_out.error / held_out.baseline_error < 0.6
    assert 20 <= held_out.combined.sets < held_out.sets
    assert held_out.combined.relative_error < 0.6


def test_the_report_says_what_was_tried_and_chosen(watched):
    report = watched[0]
    candidates = {candidate.name: candidate for candidate in report.fitted.candidates}
    assert sum(candidate.share for candidate in candidates.values()) == pytest.approx(1)
    assert candidates["combinations"].share >= 0.5
    assert candidates["combinations"].held_out_error < candidates["crowd"].held_out_error
    assert candidates["tcoverage"].held_out_error > 0
    assert (candidates["people"].share, candidates["people"].note) == (0, "No cascade names who responded.")
    assert (report.fitted.overlap_from, report.convergence.converged, report.warnings) == ("combinations", True, ())


def test_a_combined_set_is_held_out_whole_and_each_cascade_once(campaigns):
    table = read_table(campaigns)
    folds = make_folds(table, "random")
    assert (np.sum(folds.held, axis=0) == 1).all()
    for held in folds.held:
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


def test_the_split_by_date_scores_the_latest_quarter_and_then_learns_from_all():
    model = Learner(method="segments", holdout="date", half_life="none").fit(
        dated(steady("a", 10, 30) + steady("a", 30, 10))[::-1]
    )
    held_out = model.report.held_out
    assert (held_out.split, held_out.cascades) == ("date", 10)
    assert 10 < held_out.baseline_error < 20  # the curves part steadily, to 20 by the end
    assert held_out.error == pytest.approx(held_out.baseline_error, rel=0.02)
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
