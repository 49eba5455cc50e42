"""The track record of a timeline."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from reachcurve import Experiment, Learner, accuracy, backtest
from reachcurve.simulation.timelines import random_business
from reachcurve.track_record.comparison import compare
from tests.support.models import codes

CHAIN = random_business(np.random.default_rng(0), n_periods=110, n_channels=3, n_regions=2)
KNOWN, LATER = CHAIN.cascades(0, 96), CHAIN.cascades(96)


@pytest.fixture(scope="module")
def model():
    return Learner().fit(KNOWN)


def planned(periods):
    return [replace(each, events=(), counts=None, window=None) for each in periods]


def test_later_periods_are_forecast_in_a_row_beside_last_year_and_the_last_quarter(model):
    later = [replace(each, sources=[], amounts=None) if place == 6 else each for place, each in enumerate(LATER)]
    found = accuracy(model, later[::-1], trained_on=KNOWN)
    in_a_row = model.forecast(planned(later), 7, consecutive=True)
    assert sorted(each.expected for each in found.forecasts) == pytest.approx(sorted(f.expected[0] for f in in_a_row))
    rivals = {each.name: each.absolute_error for each in found.score.rivals}
    came, then = (np.array([each.counts[0] for each in periods]) for periods in (LATER, CHAIN.cascades(44, 58)))
    assert rivals.keys() == {"last_year", "last_quarter"}
    assert rivals["last_year"] == pytest.approx(np.abs(came - then).mean())
    assert (found.timeline, found.score.cascades, found.score.picks) == (True, len(later), None)


def test_periods_that_run_or_do_not_follow_are_left_out(model):
    last, today = LATER[-1], datetime.now(UTC) - timedelta(days=2)
    odd = [
        replace(last, start=last.start + timedelta(days=7), events=[3], window=3),
        replace(last, start=today),
        replace(last, region="new"),
        replace(last, start=last.start + timedelta(days=1)),
        KNOWN[0],
        replace(last, start=None),
    ]
    found = accuracy(model, [*LATER, *odd])
    assert (found.left_out.running, found.left_out.off_timeline, found.left_out.undated) == (2, 3, 1)
    assert "off_timeline" in codes(found)
    assert found.score.deviance == pytest.approx(accuracy(model, LATER).score.deviance)


def test_a_cut_knows_no_later_period_and_no_experiment_that_ended_later(model):
    source = CHAIN.channels[0]
    test = Experiment(source, CHAIN.start(90).isoformat(), CHAIN.start(100).isoformat(), 0, 10)
    cuts = [CHAIN.start(96), CHAIN.start(104)]
    found = backtest(KNOWN + LATER, Learner(experiments=[test]), time_unit="days", cuts=cuts)
    first, second = (cut.score for cut in found.cuts)
    assert first.deviance == pytest.approx(accuracy(model, LATER[:16]).score.deviance, rel=1e-3)
    assert first.deviance < first.rivals[0].deviance
    assert second.deviance > 1.1 * backtest(KNOWN + LATER, time_unit="days", cuts=cuts[1:]).score.deviance
    assert (found.timeline, found.score.picks, found.correction) == (True, None, 1)


def test_a_comparison_gives_an_older_model_the_carry_over_of_the_periods_between(model):
    older, campaigns = model, Learner(timeline=False, baseline=True, method="segments").fit(KNOWN[-16:])
    found = compare([older, campaigns], LATER[10:], 7, before=LATER[:10])
    misses = [each.expected - each.observed for each in accuracy(older, LATER).forecasts[10:]]
    assert (found.cascades, found.errors[0]) == (18, pytest.approx(np.sqrt(np.mean(np.square(misses)))))
    assert found.deviances[0] < found.deviances[1]
