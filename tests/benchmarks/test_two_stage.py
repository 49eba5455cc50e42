"""The network rivals recover small known networks, and ConTinEst agrees with plain search and plain sampling."""

import itertools

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.sparse.csgraph import dijkstra

from benchmarks.rivals import continest, edges, two_stage
from reachcurve import Cascade
from reachcurve.simulation import diffusion, make_world
from reachcurve.simulation.networks import NetworkWorld
from tests.benchmarks.support import GRID, nodes, observe

TAILS, HEADS = np.array([(0, 1), (0, 2), (1, 3), (2, 3), (3, 4), (4, 1), (4, 5)]).T
STRENGTHS = np.array([0.6, 0.2, 0.4, 0.15, 0.5, 0.3, 0.25])
DELAYS = {
    "CIC": diffusion.exponential_delays(1 / STRENGTHS),
    "DIC": diffusion.independent_steps(STRENGTHS),
    "LT": diffusion.threshold_steps(HEADS),
}


def known(model, n_cascades):
    rng, world = np.random.default_rng(0), NetworkWorld(diffusion.Diffusion(6, TAILS, HEADS, DELAYS[model]))
    cascades = world.cascades(world.sets_between(1, 2, n_cascades, rng), 1, rng)
    return world, cascades, observe(cascades, world.source_ids)


def matrix(tails, heads, values):
    return sparse.coo_array((values, (tails, heads)), shape=(6, 6)).toarray()


def test_netrate_recovers_the_rates():
    found = edges.netrate(known("CIC", 8000)[2]).fit()
    rates = matrix(found.tails, found.heads, found.hazards)
    assert rates == pytest.approx(matrix(TAILS, HEADS, STRENGTHS), rel=0.1, abs=0.02)


def test_the_discrete_likelihood_recovers_the_chances():
    found = edges.discrete(known("DIC", 8000)[2], 10).fit()
    chances = matrix(found.tails, found.heads, -np.expm1(-found.hazards))
    assert chances == pytest.approx(matrix(TAILS, HEADS, STRENGTHS), abs=0.04)


def test_lt_recovers_the_edges():
    network, *_ = two_stage.learner("LT", known("LT", 2000)[2])(penalty=2, steps=10, least_chance=0.1)
    assert (network.tails.tolist(), network.heads.tolist()) == (TAILS.tolist(), HEADS.tolist())


@pytest.mark.parametrize(("model", "penalty"), list(itertools.product(["CIC", "DIC"], [0, 8])))
def test_em_finds_the_optimum_of_the_likelihood_written_out(model, penalty):
    world, cascades, data = known(model, 150)
    times = np.full((len(cascades), 6), np.inf)
    for row, cascade in zip(times, cascades, strict=True):
        row[world.nodes(cascade.sources)], row[world.nodes(cascade.reached)] = 0, cascade.events
    times = times[times[:, 3] > 0]
    own, hit = times[:, [3]], np.isfinite(times[:, 3])

    def loss(x):
        if model == "CIC":
            fit = np.log((times < own)[hit] @ x).sum() - (np.maximum(np.minimum(own, 10) - times, 0) @ x).sum()
        else:
            failed = (times + 1 < own) & (times < 10)
            fit = np.log(-np.expm1(-((times + 1 == own)[hit] @ x))).sum() - (failed @ x).sum()
        return penalty * x.sum() - fit

    best = optimize.minimize(loss, np.full(6, 0.1), bounds=[(1e-9, None)] * 6)
    found = (edges.netrate(data) if model == "CIC" else edges.discrete(data, 10)).fit(penalty)
    assert loss(matrix(found.tails, found.heads, found.hazards)[:, 3]) == pytest.approx(best.fun, abs=0.01)


def test_people_pass_nothing_on_where_no_source_ever_responds():
    data = observe([Cascade(["offer"], [1.0, 1.5], 10, ["ann", "bob"])] * 5, ["offer", "ann", "bob"])
    network, *_ = two_stage.learner("CIC", data)(penalty=0)
    assert (network.tails.tolist(), network.heads.tolist()) == ([0, 0], [1, 2])


@pytest.mark.parametrize("model", list(DELAYS))
def test_each_tuned_rival_recovers_the_influence_of_its_own_model(model):
    world, _, data = known(model, 4000)
    rng, sets = np.random.default_rng(1), nodes([0], [3], [2, 4])
    rival = two_stage.tuned(model, data, rng, runs=4000)
    truth = world.diffusion.influence(sets, GRID, 20_000, rng)
    assert rival.influence(sets, GRID) == pytest.approx(truth, abs=0.2)
    assert rival.seeds(1, 10, np.array([5, 1, 0])) == [0]


def test_the_search_for_settings_returns_to_earlier_ones():
    ranges = {"a": (range(9), 4), "b": (range(9), 4)}
    assert two_stage.descend(ranges, lambda a, b: abs(a - b) + 3 * b) == {"a": 0, "b": 0}


@pytest.mark.parametrize("name", ["exponential", "dic"])
def test_least_labels_are_those_of_a_plain_search(name):
    rng = np.random.default_rng(0)
    (graph,) = make_world(name, rng, levels=5).diffusion.graphs(3, 10, rng)
    labels, asked = rng.random((6, 32), dtype=np.float32), np.array([7, 0, 20, 1])
    found = continest.search(graph.T.tocsr(), labels, asked, GRID)
    for row in range(6):
        run = slice(row % 3 * 32, (row % 3 + 1) * 32)
        within = dijkstra(graph[run, run], indices=asked)[:, None] <= GRID[:, None]
        assert (found[..., row] == np.where(within, labels[row], np.inf).min(axis=-1)).all()


def test_continest_agrees_with_plain_sampling():
    rng = np.random.default_rng(0)
    network, sets = make_world("exponential", rng, levels=5).diffusion, nodes([0], [1, 2, 16])
    plain = network.influence(sets, GRID, 20_000, rng)
    assert plain[:, -1].min() > 5
    assert continest.influence(network, sets, GRID, 20_000, rng) == pytest.approx(plain, rel=0.03, abs=0.1)


def test_continest_seeds_avoid_overlap():
    tails, heads = np.array([(0, 3), (0, 4), (0, 5), (0, 6), (1, 3), (1, 4), (1, 5), (2, 7)]).T
    network = diffusion.Diffusion(8, tails, heads, diffusion.independent_steps(np.ones(8)))
    assert continest.seeds(network, 2, 1, np.arange(3), 500, np.random.default_rng(0)) == [0, 2]
