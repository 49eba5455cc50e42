"""The segment function and the crowd, against slow and obvious versions."""

import numpy as np
import pytest
from scipy import integrate, stats

from reachcurve.learning.regression.crowd import EVEN, Crowd
from reachcurve.model import segments as function
from reachcurve.model.component import Activation
from reachcurve.model.segments import Extension, Fans, SegmentCoverage
from reachcurve.model.time_axis import TimeAxis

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


def person_by_person(model, rows, now, doses=None, delays=None):
    people = []
    for segment, size in enumerate(SIZES.astype(int)):
        fans = [fan for fan in np.flatnonzero(segment == FAN_SEGMENTS) for _ in range(int(FAN_SIZES[fan]))]
        people += [(segment, fan) for fan in fans + [None] * (size - len(fans))]
    missed = np.ones(len(people))
    for row, dose, delay in zip(rows, doses or [1] * len(rows), delays or [0] * len(rows), strict=True):
        time = now - delay
        arrived = np.interp(time, np.linspace(0, HORIZON, 5), model.arrived[row])
        rate, trend = model.extension.rate[row], model.extension.trend[row]
        later = np.linspace(1, max(time / HORIZON, 1), 4001)
        stretch = integrate.trapezoid(rate * (np.minimum(later, 1.5) if trend > 0 else later) ** trend, later)
        own = dict(zip(FANS_OF[row], model.fans.chances[model.fans.rows == row], strict=True))
        for person, (segment, fan) in enumerate(people):
            missed[person] *= (1 - own.get(fan, model.chances[row, segment]) * arrived) ** (dose * (1 + stretch))
    return (1 - missed).sum()


@pytest.mark.parametrize("rows", [[], [0], [1], [2, 0], [0, 1, 2], [2, 3, 3]], ids=str)
@pytest.mark.parametrize("cells", [1, 10**6])
def test_the_curve_is_the_sum_of_each_persons_chance(rows, cells, monkeypatch):
    monkeypatch.setattr(function, "_CELLS", cells)
    model = random_function(np.random.default_rng(len(rows)))
    slow = [person_by_person(model, rows, time) for time in TIMES]
    assert model.curve(Activation(np.array(rows, dtype=np.int64)), TIMES) == pytest.approx(slow, rel=1e-6)


def test_a_dose_multiplies_hazards_and_a_delay_shifts_the_clock():
    model, rows, doses, delays = random_function(np.random.default_rng(0)), [0, 2, 3], [0.4, 2.5, 1], [1.5, 0, 6]
    slow = [person_by_person(model, rows, time, doses, delays) for time in TIMES]
    assert model.curve(Activation(*map(np.array, (rows, doses, delays))), TIMES) == pytest.approx(slow, rel=1e-6)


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
