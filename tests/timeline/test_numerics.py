"""The fit's algebra against slow, obvious versions."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from reachcurve.learning.data.reader import read_table
from reachcurve.learning.timeline.fitting import Fit
from reachcurve.learning.timeline.history import History
from reachcurve.learning.timeline.parameters import Sources
from reachcurve.learning.timeline.posterior import Posterior
from reachcurve.learning.timeline.response import Response
from reachcurve.learning.timeline.rules import timeline_rules
from reachcurve.model.dose import dose
from reachcurve.model.timeline.calendar import DAY, MONTH, WEEK, Calendar
from reachcurve.simulation.timelines import random_business


@pytest.fixture(scope="module")
def fit():
    """Weeks of daily counts in two regions, with late starts and a hole."""
    rng = np.random.default_rng(0)
    weeks = random_business(rng, n_periods=70, n_channels=3, n_regions=2).cascades()
    days = [
        replace(
            week,
            events=np.arange(1.0, 8),
            counts=rng.multinomial(week.counts[0], np.full(7, 1 / 7)) * 1.0,
            delays={"channel0": float(rng.integers(3))},
        )
        for week in weeks[:40] + weeks[44:]
    ]
    return Fit(History.of(read_table(days), DAY), [], True, None)


@pytest.mark.parametrize("paced", [False, True])
def test_the_jacobian_is_the_derivative(fit, paced):
    rng, response = np.random.default_rng(1), fit.responses[1]
    if paced:
        pacing = rng.dirichlet(np.ones(7), response.track.amounts.shape).swapaxes(1, 2)
        response = Response(fit.history, fit.layout, 1, replace(response.track, pacing=pacing), response.features)
    weights = 0.2 * rng.normal(size=fit.weights.shape[1])
    jacobian = response.expected(weights, derive=True).jacobian
    for name, columns in fit.layout.places.items():
        step = np.zeros(len(weights))
        step[columns] = 1e-6 * rng.normal(size=columns.stop - columns.start)
        moved = (response.expected(weights + step).cells - response.expected(weights - step).cells) / 2
        assert np.abs(moved - jacobian @ step).max() < 1e-5 * np.abs(moved).max(), name


def test_a_cell_holds_each_earlier_periods_step_at_that_periods_level(fit):
    weights, response = 0.2 * np.random.default_rng(2).normal(size=fit.weights.shape[1]), fit.responses[0]
    for name in ("week", "region returns"):
        weights[fit.layout.places[name]] = 0
    track, sources = response.track, Sources.of(fit.layout, weights)
    levels = fit.history.rates[0] * np.exp(response.features @ (weights * fit.layout.powers(weights)[:, 1]))

    def f(period, date):
        days = np.clip(date - track.starts[period] - track.delays[period], 0, fit.history.longest_wait) / DAY
        arrived = 1 - np.exp(-((days / sources.waits) ** sources.shapes))
        hazard = dose(track.amounts[period], sources.exponents, sources.saturations) * sources.returns @ arrived
        return sources.audience * (1 - np.exp(-sources.fullness * hazard / sources.parts.sum()))

    for cell in (20, 150, 160, len(track.ends) - 1):
        end, begin = track.ends[cell], track.ends[cell] - track.durations[cell]
        slow = sum(level * (f(period, end) - f(period, begin)) for period, level in enumerate(levels))
        assert response.expected(weights).added[cell] == pytest.approx(slow, rel=1e-4)


def test_the_posterior_by_regions_is_the_dense_one():
    rng, common, own = np.random.default_rng(3), 4, 3
    jacobians, variances = list(rng.normal(size=(3, 9, common + own))), rng.uniform(0.5, 2, (3, common + own))
    variances[:, :common] = variances[0, :common]
    places = [np.r_[:common, common + region * own : common + (region + 1) * own] for region in range(3)]
    dense, priors, gradient = np.zeros((3, 9, 13)), np.zeros(13), rng.normal(size=13)
    for region, columns in enumerate(places):
        dense[region][:, columns], priors[columns] = jacobians[region], variances[region]
    covariance = np.linalg.inv(dense.reshape(27, 13).T @ dense.reshape(27, 13) + np.diag(1 / priors))

    posterior = Posterior.of(jacobians, variances, common)
    step = posterior.solve(gradient[:common], gradient[common:].reshape(3, own))
    for region, columns in enumerate(places):
        assert step[region] == pytest.approx((covariance @ gradient)[columns])
        assert posterior.variances()[region] == pytest.approx(np.diag(covariance)[columns])
        expected = np.diag(dense[region] @ covariance @ dense[region].T)
        assert posterior.variances_of(region, jacobians[region]) == pytest.approx(expected)


@pytest.mark.parametrize("hours", [0, -9, 8])
def test_months_follow_the_calendar_in_any_time_zone(hours):
    def at(*date):
        return datetime(*date, tzinfo=UTC).timestamp()

    calendar, anchor = Calendar(0.0, MONTH, 1, MONTH, 0), at(2023, 3, 1) + 3600 * hours
    edges = calendar.between(anchor, at(2024, 1, 1), at(2024, 4, 1))
    assert (edges - 3600 * hours).tolist() == [at(2024, month, 1) for month in (1, 2, 3, 4)]
    assert calendar.between(anchor, at(2020, 2, 1), at(2020, 3, 1))[0] - 3600 * hours == at(2020, 2, 1)


def test_the_rules_repeat_last_year_and_the_last_quarter():
    weeks = np.arange(70.0)
    rules = timeline_rules(np.zeros(70, dtype=int), weeks * WEEK, np.full(70, WEEK), 100 + weeks, weeks < 60)
    assert rules["last_quarter"][60:] == pytest.approx(np.full(10, 153))
    assert rules["last_year"][60:] == pytest.approx(108 + np.arange(10))
    assert "last_year" not in timeline_rules(
        np.zeros(30, dtype=int), weeks[:30] * WEEK, np.full(30, WEEK), weeks[:30], weeks[:30] < 20
    )
