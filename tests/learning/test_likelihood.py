"""The sparse, binned likelihood and its solver against the dense version and a general solver."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize

from reachcurve import Cascade
from reachcurve.errors import TooLarge
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.data.warp import N_BINS, fit_axis
from reachcurve.learning.regression.crowd import Crowd
from reachcurve.learning.tcoverage import likelihood as likelihood_module
from reachcurve.learning.tcoverage.problem import Problem
from reachcurve.learning.tcoverage.profiles import Population
from reachcurve.model.component import Activation
from tests.support.dense import BinnedKernel, DenseLikelihood, ExactKernel

HORIZON = 8.0
SETS = [["a"], ["b"], ["c"], ["a", "b"], ["b", "c", "d"], ["a", "d"]]


def sample(seed, tied=False, repeats=6):
    rng = np.random.default_rng(seed)
    cascades = []
    for sources in SETS:
        for repeat in range(repeats):
            events = rng.gamma(2, 0.7 + ord(sources[0]) % 3, rng.poisson(4 * len(sources) ** 0.7))
            events = np.floor(events) if tied else events
            window = rng.uniform(1, 10) if repeat % 2 else None
            cascades.append(Cascade(sources, events[events <= (window or np.inf)], window))
    return cascades


class Pair:
    """Both likelihoods, on the same features."""

    def __init__(self, cascades, bandwidth, n_features=40, n_bins=12, exact=False):
        table = read_table(cascades).until(HORIZON)
        self.axis = fit_axis(table, n_bins)
        counts = Counts.of(table, self.axis)
        counts = replace(counts, members=counts.members[:, :-1])
        self.problem = Problem(counts, Population(Crowd(20), True, 1.0), n_features, np.random.default_rng(1))
        self.sparse = self.problem.likelihood(bandwidth)
        kernel = ExactKernel(bandwidth) if exact else BinnedKernel(bandwidth, self.axis.edges)
        self.dense = DenseLikelihood(cascades, HORIZON, table.source_ids, self.axis, self.problem.features, kernel)
        self.bandwidth, self.source_ids = bandwidth, table.source_ids

    def solve(self, cap, tolerance=1e-7, max_iterations=2000):
        return self.problem.solve(self.sparse, cap, tolerance, max_iterations, lambda: None)

    def general_solver(self, cap):
        n = len(self.dense.cost)
        scale = self.sparse.n_events
        result = optimize.minimize(
            lambda weights: tuple(part / scale for part in self.dense.value_and_gradient(weights)),
            np.full(n, min(cap, 10) / n),
            jac=True,
            method="SLSQP",
            bounds=optimize.Bounds(0, np.inf),
            constraints=optimize.LinearConstraint(np.ones(n), ub=min(cap, 1e6)),
            options={"ftol": 1e-13, "maxiter": 2000},
        )
        assert result.success
        return result.x, result.fun * scale

    def influence(self, weights, sources, times):
        function = self.problem.features.coverage(self.axis, self.bandwidth, weights, np.arange(4), np.ones(5))
        return function.curve(Activation(np.array([self.source_ids.index(source) for source in sources])), times)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("bandwidth", [0.05, 0.3, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_value_gradient_and_curves_equal_the_dense_ones(seed, bandwidth, tied):
    pair = Pair(sample(seed, tied), bandwidth)
    weights = np.random.default_rng(seed).exponential(0.5, 40)
    value, gradient = pair.sparse.value_and_gradient(weights)
    dense_value, dense_gradient = pair.dense.value_and_gradient(weights)
    assert value == pytest.approx(dense_value, abs=1e-4)
    assert gradient == pytest.approx(dense_gradient, rel=1e-5, abs=1e-5)
    times = np.array([0, 0.3, 1, 2.5, 8])
    for sources in [*SETS, ["a", "b", "c", "d"]]:
        expected = [pair.dense.influence(weights, sources, t) for t in times]
        assert pair.influence(weights, sources, times) == pytest.approx(expected, abs=1e-7)


def test_gradient_and_curvature_are_the_derivatives_of_the_value():
    likelihood = Pair(sample(0), 0.1).sparse
    weights, steps = np.full(40, 0.4), 1e-5 * np.eye(40)
    above, below = ([likelihood.value_and_gradient(weights + sign * step) for step in steps] for sign in (1, -1))
    slopes = [(up[0] - down[0]) / 2e-5 for up, down in zip(above, below, strict=True)]
    bends = [(up[1][i] - down[1][i]) / 2e-5 for i, (up, down) in enumerate(zip(above, below, strict=True))]
    assert likelihood.value_and_gradient(weights)[1] == pytest.approx(slopes, abs=1e-5)
    assert likelihood.curvature(weights) == pytest.approx(bends, rel=1e-5)


@pytest.mark.parametrize("cap", [np.inf, 20, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_optimum_is_the_one_that_a_general_solver_finds(seed, cap):
    pair = Pair(sample(seed, tied=seed == 2), 0.1)
    solution = pair.solve(cap)
    weights, minimum = pair.general_solver(cap)
    assert solution.converged
    assert solution.weights.min() >= 0
    assert solution.weights.sum() <= cap * (1 + 1e-12)
    assert pair.dense.value_and_gradient(solution.weights)[0] == pytest.approx(minimum, abs=1e-4)
    assert pair.dense.matrix @ solution.weights == pytest.approx(pair.dense.matrix @ weights, rel=5e-3)


@pytest.mark.parametrize("cap", [np.inf, 6])
@pytest.mark.parametrize("iterations", [1, 3, 10])
def test_the_reported_gap_bounds_the_distance_to_the_optimum(cap, iterations):
    pair = Pair(sample(0), 0.1)
    early = pair.solve(cap, tolerance=0, max_iterations=iterations)
    distance = pair.dense.value_and_gradient(early.weights)[0] - pair.general_solver(cap)[1]
    assert not early.converged
    assert early.iterations == iterations
    assert distance - 1e-4 <= early.gap * pair.sparse.n_events


@pytest.mark.parametrize("bandwidth", [0.06, 0.15])
def test_binning_does_not_move_the_fitted_curves(bandwidth):
    pair = Pair(sample(0, repeats=30), bandwidth, n_features=120, n_bins=N_BINS, exact=True)
    binned, (unbinned, _) = pair.solve(20).weights, pair.general_solver(20)
    times = np.linspace(0, HORIZON, 17)
    for sources in SETS:
        expected = np.array([pair.dense.influence(unbinned, sources, t) for t in times])
        assert pair.influence(binned, sources, times) == pytest.approx(expected, abs=0.01 * expected[-1])


def test_an_event_with_no_feature_near_it_costs_the_floor_and_no_nan():
    likelihood = Pair(sample(0), 0.001).sparse
    value, gradient = likelihood.value_and_gradient(np.zeros(40))
    assert value == pytest.approx(-likelihood.n_events * np.log(likelihood_module.INTENSITY_FLOOR))
    assert np.isfinite(gradient).all()


def test_building_in_chunks_changes_nothing(monkeypatch):
    weights = np.linspace(0.1, 1, 40)
    whole = Pair(sample(0), 0.1).sparse.value_and_gradient(weights)
    monkeypatch.setattr(likelihood_module, "_CHUNK_ENTRIES", 25)
    chunked = Pair(sample(0), 0.1).sparse.value_and_gradient(weights)
    assert chunked[0] == whole[0]
    assert (chunked[1] == whole[1]).all()


def test_a_problem_too_large_for_memory_is_refused_with_advice(monkeypatch):
    monkeypatch.setattr(likelihood_module, "MAX_JUMPS", 50)
    with pytest.raises(TooLarge, match="set n_features below"):
        Pair(sample(0), 0.1)
