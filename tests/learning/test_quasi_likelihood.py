"""The values and gradients of the continuous fits against slow and obvious versions, and when a descent has ended."""

import numpy as np
import pytest
from scipy import integrate

from reachcurve import Cascade, Learner
from reachcurve.learning.candidates.combinations import SegmentsProblem
from reachcurve.learning.candidates.interface import Task
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.descent import descend
from reachcurve.learning.likelihood import Likelihood, Periods
from reachcurve.learning.marginals.crowd import Crowd
from reachcurve.learning.marginals.crowd_fit import CrowdProblem
from reachcurve.learning.preparation import fit_marginals
from reachcurve.learning.progress import Progress
from reachcurve.learning.tweedie import Tweedie
from reachcurve.model.component import Activation
from reachcurve.model.segments import Fans, SegmentCoverage

SETS = ["a", "b", "c", "ab", "ab", "bc", "abc"]


def task(as_run, population=None):
    """Daily counts. `as_run` adds amounts, delays and a control."""
    rng, cascades = np.random.default_rng(0), []
    for sources in [*SETS, *SETS, *([""] * as_run)]:
        days = int(rng.choice([3, 5]))
        amounts = {source: rng.uniform(1, 9) for source in sources * as_run}
        delays = {source: rng.choice([0, 1, 1.5]) for source in sources[1:] * as_run}
        counts = rng.poisson(1 + 2 * len(sources), days)
        cascades.append(
            Cascade(list(sources), np.arange(1, days + 1), days, counts=counts, amounts=amounts, delays=delays)
        )
    data, settings = Binned.of(read_table(cascades), 5, has_baseline=as_run), Learner(population=population)
    return Task(data, fit_marginals(data, settings, Progress()), settings, Progress())


def assert_gradient(loss, point):
    slow = [(loss(point + step)[0] - loss(point - step)[0]) / 2e-5 for step in 1e-5 * np.eye(len(point))]
    assert loss(point)[1] == pytest.approx(slow, rel=1e-4, abs=1e-4)


def segments_problem(given):
    rng = np.random.default_rng(0)
    problem = SegmentsProblem(given, rng)
    shared = problem.likelihood.start
    return problem, np.concatenate([rng.normal(0.5, 1, 3 * 8 + 8), shared + rng.normal(0, 0.3, len(shared))])


@pytest.mark.parametrize(("observed", "mean"), [(0, 3), (4, 4), (2, 30), (50, 7)])
def test_the_half_deviance_is_the_integral_of_the_residual_over_the_variance(observed, mean):
    law = Tweedie(2.5, 1.4)
    slow = integrate.quad(lambda level: (level - observed) / law.variance(level), observed, mean)[0]
    assert law.half_deviance(np.array(float(observed)), np.array(float(mean))) == pytest.approx(slow, abs=1e-7)


@pytest.mark.parametrize(("as_run", "n_periods"), [(False, 1), (False, 3), (True, 3), (True, 5)])
def test_the_gradient_of_the_crowd(as_run, n_periods):
    given, rng = task(as_run), np.random.default_rng(0)
    effects = given.marginals.effects
    periods = Periods.of(given.data, np.arange(given.data.table.n_sets), effects.timing, n_periods)
    likelihood, reach = Likelihood(periods, effects, Tweedie(0.7, 1.3)), np.array([10.0, 20, 30])
    problem = CrowdProblem(likelihood, Crowd(90, 3), reach, np.array([4.0, 9, 0.5]), 0.4)
    assert_gradient(problem.loss, problem.start(reach) + rng.normal(0, 0.2, len(problem.start(reach))))


@pytest.mark.parametrize(("as_run", "population"), [(False, None), (False, 60), (True, None)])
def test_the_gradient_of_the_segments(as_run, population):
    problem, point = segments_problem(task(as_run, population))
    assert problem.unpack(point)[2].sum() <= (population or np.inf) * (1 + 1e-9)
    assert_gradient(problem.loss, point)


@pytest.mark.parametrize("as_run", [False, True])
def test_the_segments_are_fitted_to_the_deviance_of_the_curves_that_are_served(as_run):
    given = task(as_run)
    (problem, point), data, marginals = segments_problem(given), given.data, given.marginals
    _, chances, sizes, state = problem.unpack(point)
    effects, design = problem.likelihood.effects(state.point, marginals.effects), data.table.design
    served = SegmentCoverage(data.axis, sizes, np.vstack([chances, chances[:1]]), effects.arrived, Fans.none(4))
    slow, curves = 0.0, []
    for row, (events, exposure) in enumerate(zip(data.counts.events, data.counts.exposure, strict=True)):
        curves.append(served.curve(design.activation(row, effects.doses(design)), data.axis.bin_ends))
        means = exposure * (np.diff(curves[-1], prepend=0) + effects.baseline * data.durations)
        cascades, seen = exposure @ data.counts.widths, events > 0
        size = events.sum() / cascades
        slow += cascades * marginals.evidence.dispersion.half_deviance(size, means.sum() / cascades)
        weight = min(size / marginals.timing_dispersion.variance(size), 1)
        slow += weight * events[seen] @ np.log(events[seen] / events.sum() / (means[seen] / means.sum()))
    assert problem._forward(chances, sizes, state)[-1] == pytest.approx(np.array(curves), rel=1e-6, abs=1e-9)
    prior = problem.likelihood._prior(state.point)[0]
    assert problem.likelihood.loss(state, np.array(curves))[0] - prior == pytest.approx(slow, rel=1e-6)
    assert served.curve(Activation(np.arange(3)), np.array([5.0])) < sizes.sum()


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
    point, convergence = descend(loss, np.zeros(n), np.ones(n), 100)
    assert (convergence.converged, convergence.gap <= convergence.tolerance) == (converged, converged)
    assert np.isfinite([*point, convergence.gap]).all()
