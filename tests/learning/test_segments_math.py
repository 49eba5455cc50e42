"""The segment function, and the values and gradients of its fits, against slow and obvious versions."""

import numpy as np
import pytest
from reachcurve.learning.marginals.tweedie import Noise
from scipy import integrate, sparse, stats

from reachcurve.learning.candidates import combinations
from reachcurve.learning.candidates.registry import fit_curves
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.table import CascadeTable
from reachcurve.learning.marginals import reach as levels
from reachcurve.learning.marginals.crowd import EVEN, Crowd
from reachcurve.learning.progress import Progress
from reachcurve.learning.settings import FitSettings
from reachcurve.model import segments as function
from reachcurve.model.component import Activation
from reachcurve.model.segments import Extension, Fans, SegmentCoverage
from reachcurve.model.time_axis import TimeAxis
from tests.support.models import noisy

HORIZON, N_ROWS = 8.0, 4
SIZES, FAN_SIZES, FAN_SEGMENTS = np.array([5.0, 9, 3]), np.array([1.0, 2, 3]), np.array([0, 1, 1])
FANS_OF = [[0, 2], [], [0, 1, 2], []]
TIMES = np.array([0, 0.3, 2, 5.5, 8, 9, 12, 30])


def random_function(rng):
    edges = np.linspace(0, 1, 5)
    axis = TimeAxis(HORIZON * edges, edges, edges, HORIZON * edges[1:])
    chances = rng.uniform(0, 0.6, (N_ROWS, len(SIZES)))
    arrived = np.pad(np.cumsum(rng.dirichlet(np.ones(4), N_ROWS), axis=1), ((0, 0), (1, 0)))
    theirs = [chances[row, FAN_SEGMENTS[fan]] + rng.uniform(0, 0.39) for row in range(N_ROWS) for fan in FANS_OF[row]]
    starts, index = np.cumsum([0, *map(len, FANS_OF)]), np.concatenate(FANS_OF).astype(np.int64)
    fans = Fans(FAN_SIZES, FAN_SEGMENTS, starts, index, np.array(theirs))
    extension = Extension(HORIZON, rng.uniform(0, 2, N_ROWS), np.array([-3, -0.5, 0, 1.2]))
    return SegmentCoverage(axis, SIZES, chances, arrived, fans, extension)


def person_by_person(model, rows, time):
    people = []
    for segment, size in enumerate(SIZES.astype(int)):
        fans = [fan for fan in np.flatnonzero(segment == FAN_SEGMENTS) for _ in range(int(FAN_SIZES[fan]))]
        people += [(segment, fan) for fan in fans + [None] * (size - len(fans))]
    missed = np.ones(len(people))
    for row in rows:
        arrived = np.interp(time, np.linspace(0, HORIZON, 5), model.arrived[row])
        rate, trend = model.extension.rate[row], model.extension.trend[row]
        later = np.linspace(1, max(time / HORIZON, 1), 4001)
        stretch = integrate.trapezoid(rate * (np.minimum(later, 1.5) if trend > 0 else later) ** trend, later)
        own = dict(zip(FANS_OF[row], model.fans.chances[model.fans.rows == row], strict=True))
        for person, (segment, fan) in enumerate(people):
            missed[person] *= (1 - own.get(fan, model.chances[row, segment]) * arrived) ** (1 + stretch)
    return (1 - missed).sum()


@pytest.mark.parametrize("rows", [[], [0], [1], [2, 0], [0, 1, 2], [2, 3, 3]], ids=str)
@pytest.mark.parametrize("cells", [1, 10**6])
def test_the_curve_is_the_sum_of_each_persons_chance(rows, cells, monkeypatch):
    monkeypatch.setattr(function, "_CELLS", cells)
    model = random_function(np.random.default_rng(len(rows)))
    slow = [person_by_person(model, rows, time) for time in TIMES]
    assert model.curve(Activation(np.array(rows, dtype=np.int64)), TIMES) == pytest.approx(slow, rel=1e-6)


def test_reach_alone_and_scaling_agree_with_the_curve():
    model = random_function(np.random.default_rng(0))
    slow = np.array([[person_by_person(model, [row], time) for time in (2, 8)] for row in range(N_ROWS)])
    assert model.alone(np.array([1, 4])) == pytest.approx(slow)
    assert model.scaled(0.3).curve(Activation(np.arange(3)), TIMES) == pytest.approx(
        0.3 * model.curve(Activation(np.arange(3)), TIMES)
    )


@pytest.mark.parametrize("evenness", [1.0, 3.0, EVEN])
def test_a_crowd_is_people_of_gamma_distributed_readiness(evenness):
    crowd, hazards = Crowd(200, evenness), np.array([0.5, 40, 300])
    readiness = stats.gamma(evenness, scale=1 / evenness).ppf((np.arange(4000) + 0.5) / 4000)
    reach = crowd.reach(hazards)
    assert reach == pytest.approx(200 * (1 - np.exp(-np.outer(hazards / 200, readiness))).mean(axis=1), rel=1e-3)
    assert crowd.hazard(reach) == pytest.approx(hazards)
    assert crowd.slope(hazards) == pytest.approx((crowd.reach(hazards + 1e-4) - crowd.reach(hazards - 1e-4)) / 2e-4)
    sizes, chances = crowd.segments(reach)
    assert chances @ sizes == pytest.approx(reach)
    assert sizes @ (1 - (1 - chances).prod(axis=0)) == pytest.approx(crowd.reach(hazards.sum()), rel=0.01)


@pytest.mark.parametrize(("observed", "mean"), [(0, 3), (4, 4), (2, 30), (50, 7)])
def test_the_misfit_is_the_quasi_likelihood_of_the_noise(observed, mean):
    noise = Noise(2.5, 1.4)
    slow = integrate.quad(lambda level: (level - observed) / noise.variance(level), observed, mean)[0]
    assert noise.misfit(np.array(float(observed)), np.array(float(mean))) == pytest.approx(slow, abs=1e-7)


def assert_gradient(loss, point):
    steps = 1e-5 * np.eye(len(point))
    slow = [(loss(point + step)[0] - loss(point - step)[0]) / 2e-5 for step in steps]
    assert loss(point)[1] == pytest.approx(slow, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("largest", [None, 500.0])
def test_the_gradient_of_the_levels(largest, monkeypatch):
    descend, checked = levels.descend, []

    def checking(loss, start, *limits):
        assert_gradient(loss, np.random.default_rng(0).normal(size=len(start)))
        checked.append(start)
        return descend(loss, start, *limits)

    monkeypatch.setattr(levels, "descend", checking)
    members = sparse.csr_array(np.array([[1.0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 1, 1]]))
    evidence = levels.Evidence(members, np.array([12.0, 30, 0, 55]), np.array([3.0, 8, 1, 20]), Noise(0.7, 1.3))
    levels._refined(np.array([10.0, 20, 30]), np.array([4.0, 9, 50]), Crowd(90, 3), largest, evidence, 50, lambda: None)
    assert checked


def combinations_problem(population):
    rng = np.random.default_rng(0)
    plan = [("a", 20, 10), ("b", 30, 10), ("c", 9, 10), ("ab", 40, 10), ("ab", 40, 4), ("bc", 35, 6), ("abc", 45, 10)]
    cascades = [cascade for sources, mean, window in plan for cascade in noisy(sources, mean, 3, rng, window)]
    data = Binned.of(CascadeTable.of(cascades), 10)
    curves = fit_curves(data, FitSettings(population=population), Progress())
    problem = combinations._Problem(data, curves, population, rng)
    return problem, rng.normal(1, 2, 3 * 8 + 3 * 4 + 8)  # for three sources, eight segments and four periods


@pytest.mark.parametrize(("population", "timing_weight"), [(None, 1), (60, 1), (None, 0.2)])
def test_the_gradient_of_the_combinations(population, timing_weight):
    problem, point = combinations_problem(population)
    assert problem._unpack(point)[-1].sum() == pytest.approx(population or problem._unpack(point)[-1].sum())
    assert_gradient(lambda point: problem.loss(point, timing_weight), point)


def test_the_value_of_the_combinations_is_a_poisson_deviance_and_priors():
    problem, point = combinations_problem(None)
    _, chances, shares, _, sizes = problem._unpack(point)
    deviance = 0.0
    for members, events, exposure in zip(problem._members.toarray(), problem._events, problem._exposure, strict=True):
        curve = [0.0]
        for period in range(4):
            missed = [1 - chances[source] * shares[source, : period + 1].sum() for source in np.flatnonzero(members)]
            curve.append(sizes @ (1 - np.prod(missed, axis=0)))
        for count, mean in zip(events, exposure * np.diff(curve), strict=True):
            deviance += mean - count + (count * np.log(count / mean) if count else 0)
    value = problem.loss(point)[0]
    problem._events, problem._exposure, problem._perfect = 0 * problem._events, 0 * problem._exposure, 0
    problem._totals = 0 * problem._totals
    assert value - problem.loss(point)[0] == pytest.approx(deviance, rel=1e-6)
