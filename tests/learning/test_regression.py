"""The regression's values and gradients against slow and obvious versions, and when a descent has ended."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate

from reachcurve import Cascade, Learner
from reachcurve.learning.candidates.combinations import Segments
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.descent import descend
from reachcurve.learning.regression.fitting import fit_regression, with_steps
from reachcurve.learning.regression.marginals import Effects
from reachcurve.learning.regression.tweedie import Tweedie
from reachcurve.model.segments import Fans, SegmentCoverage
from tests.support.models import dated

SETS = ["a", "b", "c", "ab", "ab", "bc", "abc"]


def fitted(as_run, drifting=False, population=None):
    """Daily counts and a few totals. `as_run` adds amounts, delays and a control."""
    rng, cascades = np.random.default_rng(0), []
    for number, sources in enumerate([*SETS * 5, *([""] * as_run)]):
        days = int(rng.choice([3, 5]))
        amounts = {source: rng.uniform(1, 9) for source in sources * as_run}
        delays = {source: rng.choice([0, 1, 1.5]) for source in sources[1:] * as_run}
        ends, counts = np.arange(1, days + 1), rng.poisson((1 + 2 * len(sources)) * (1 + drifting * number / 4), days)
        if number % 6 == 1:
            ends, counts = ends[[0, -1]], [counts[0], counts[1:].sum()]
        cascades.append(Cascade(list(sources), ends, days, counts=counts, amounts=amounts, delays=delays))
    data = Binned.of(read_table(dated(cascades) if drifting else cascades), 5, as_run, population)
    return fit_regression(data, Learner(), Progress()).readings


def with_segments(readings):
    return replace(with_steps(readings), coverage=Segments.drawn(readings, np.random.default_rng(0)))


def assert_gradient(fit):
    point = np.random.default_rng(0).normal(size=fit.size)
    slow = [(fit.moved(point + h).loss()[0] - fit.moved(point - h).loss()[0]) / 2e-5 for h in 1e-5 * np.eye(fit.size)]
    assert fit.moved(point).loss()[1] == pytest.approx(slow, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(("observed", "mean"), [(0, 3), (4, 4), (2, 30), (50, 7)])
def test_the_half_deviance_is_the_integral_of_the_residual_over_the_variance(observed, mean):
    law = Tweedie(2.5, 1.4)
    slow = integrate.quad(lambda level: (level - observed) / law.variance(level), observed, mean)[0]
    assert law.half_deviance(np.array(float(observed)), np.array(float(mean))) == pytest.approx(slow, abs=1e-7)


@pytest.mark.parametrize(("as_run", "drifting"), [(False, False), (True, False), (True, True)])
def test_the_gradient_with_a_crowd(as_run, drifting):
    fit = with_steps(fitted(as_run, drifting))
    assert (fit.coverage.is_free, bool(fit.level.size), bool(fit.dose.size)) == (True, drifting, as_run)
    assert_gradient(fit)


@pytest.mark.parametrize(("as_run", "population"), [(False, None), (False, 60), (True, None)])
def test_the_gradient_with_segments(as_run, population):
    fit = with_segments(fitted(as_run, population=population))
    assert fit.coverage.sizes.sum() <= (population or np.inf) * (1 + 1e-9)
    assert_gradient(fit)


@pytest.mark.parametrize("as_run", [False, True])
def test_the_likelihood_is_that_of_each_count_under_the_curves_that_are_served(as_run):
    readings = fitted(as_run)
    data, table, start = readings.data, readings.data.table, with_segments(readings)

    def slow(fit):
        effects, (sizes, chances), seen = Effects.of(data, fit), (fit.coverage.sizes, fit.coverage.chances), fit.seen
        served = SegmentCoverage(data.axis, sizes, np.vstack([chances, chances[:1]]), effects.arrived, Fans.none(4))
        loss = 0.0
        for row in range(table.n_sets):
            activation, own = table.design.activation(row, effects.doses(table.design)), table.set_of == row
            events = table.events.take(own[table.events.cascade_of])
            begun, ended, totals = (
                served.curve(activation, times) + effects.baseline * times
                for times in (events.begins, events.times, table.windows[own])
            )
            cascades = data.watched()[own].sum()
            loss += cascades * seen.sizes.half_deviance(events.counts.sum() / cascades, totals.sum() / cascades)
            loss -= seen.timing_weights[row] * events.counts @ np.log((ended - begun) / totals.sum())
        return loss

    other = start.moved(np.random.default_rng(1).normal(size=start.size))
    fast = other.seen.loss(other.rates)[0] - start.seen.loss(start.rates)[0]
    assert fast == pytest.approx(slow(other) - slow(start), rel=1e-5)


@pytest.mark.parametrize(
    ("loss", "converged"),
    [
        (lambda x: ((x - 3) @ (x - 3), 2 * (x - 3)), True),
        (lambda x: ((x - 3) @ (x - 3), -2 * (x - 3)), False),
        (lambda x: ((x - 3) @ (x - 3), 2 * (x - 1)), False),
        (lambda x: ((x - 3) @ (x - 3), 0 * x), False),
        (lambda x: (np.nan, x), False),
        (lambda x: (1.0, np.nan * x), False),
    ],
    ids=["right", "wrong sign", "wrong minimum", "no gradient", "NaN loss", "NaN gradient"],
)
@pytest.mark.parametrize("n", [1, 2, 6])
def test_a_descent_has_converged_only_at_a_minimum(loss, converged, n):
    point, convergence = descend(loss, n, 100, 1e-4)
    assert (convergence.converged, convergence.gap <= convergence.tolerance) == (converged, converged)
    assert np.isfinite([*point, convergence.gap]).all()
