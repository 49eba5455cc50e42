"""The simulators against exact values on tiny graphs, and against CyNetDiff."""

import array
import itertools

import numpy as np
import pytest
from cynetdiff.models import IndependentCascadeModel, LinearThresholdModel
from scipy import integrate, stats

from reachcurve.simulation import diffusion
from reachcurve.simulation.diffusion import Diffusion
from reachcurve.simulation.networks import kronecker_edges

RUNS = 40_000
STEPS = np.arange(1.0, 5.0)
# Unsorted, with a cycle and two ways into nodes 2 and 3.
TAILS, HEADS = np.array([(2, 3), (0, 1), (1, 2), (0, 2), (3, 1), (1, 3), (3, 4)]).T
SETS = [np.array([0]), np.array([1, 3]), np.array([4])]


def simulated(tails, heads, delays, sets, times, runs=RUNS):
    n_nodes = max(tails.max(), heads.max()) + 1
    return Diffusion(n_nodes, tails, heads, delays).influence(sets, times, runs, np.random.default_rng(0))


def stepped(sources, responds):
    """Responses by each step, where `responds(node, active)` decides."""
    active, counts = set(sources.tolist()), []
    for _ in STEPS:
        active |= {node for node in range(5) if responds(node, active)}
        counts.append(len(active) - len(sources))
    return np.array(counts)


def test_independent_cascade_matches_the_sum_over_all_outcomes():
    chances = np.linspace(0.2, 0.8, len(TAILS))
    exact = np.zeros((len(SETS), len(STEPS)))
    for live in map(np.array, itertools.product([False, True], repeat=len(TAILS))):
        for row, sources in zip(exact, SETS, strict=True):
            curve = stepped(sources, lambda node, active, live=live: active & set(TAILS[live & (node == HEADS)]))
            row += np.where(live, chances, 1 - chances).prod() * curve
    assert simulated(TAILS, HEADS, diffusion.independent_steps(chances), SETS, STEPS) == pytest.approx(exact, abs=0.03)


def test_linear_threshold_matches_the_sum_over_all_thresholds():
    degrees = np.bincount(HEADS)
    needs = list(itertools.product(*(range(1, max(degree, 1) + 1) for degree in degrees)))
    exact = [
        np.mean([stepped(s, lambda v, active, n=n: len(active & set(TAILS[v == HEADS])) >= n[v]) for n in needs], 0)
        for s in SETS
    ]
    found = simulated(TAILS, HEADS, diffusion.threshold_steps(HEADS), SETS, STEPS)
    assert found == pytest.approx(np.array(exact), abs=0.03)


@pytest.mark.parametrize("shapes", [(1, 1, 1), (2, 5, 1.5)])
def test_continuous_cascade_matches_integrals_on_a_triangle(shapes):
    shapes, scales = np.array(shapes, float), np.array([1.0, 2.0, 3.0])
    first, second, direct = (stats.weibull_min(k, scale=scale) for k, scale in zip(shapes, scales, strict=True))
    detour = [integrate.fixed_quad(lambda x, t=t: first.pdf(x) * second.cdf(t - x), 0, t, n=40)[0] for t in STEPS]
    exact = first.cdf(STEPS) + 1 - direct.sf(STEPS) * (1 - np.array(detour))
    delays = diffusion.exponential_delays(scales) if shapes.max() == 1 else diffusion.weibull_delays(shapes, scales)
    found = simulated(np.array([0, 1, 0]), np.array([1, 2, 2]), delays, SETS[:1], STEPS)
    assert found[0] == pytest.approx(exact, abs=0.015)


@pytest.mark.parametrize("model", ["dic", "lt"])
def test_discrete_models_agree_with_cynetdiff_at_every_step(model):
    rng = np.random.default_rng(1)
    tails, heads = kronecker_edges(6, 128, rng)
    graph = array.array("I", np.searchsorted(tails, np.arange(64))), array.array("I", heads)
    if model == "dic":
        chances = rng.random(128)
        delays = diffusion.independent_steps(chances)
        peer = IndependentCascadeModel(*graph, activation_probs=array.array("f", chances), rng=2)
    else:
        delays = diffusion.threshold_steps(heads)
        peer = LinearThresholdModel(*graph, rng=2)  # its default weights are 1 / in-degree
    sources, runs = [0, 5, 9], 8000
    peer.set_seeds(sources)
    counts = np.zeros((runs, len(STEPS)))
    for row in counts:
        peer.reset_model()
        for step in range(len(STEPS)):
            peer.advance_model()
            row[step] = peer.get_num_activated_nodes() - len(sources)
    ours = Diffusion(64, tails, heads, delays).influence([np.array(sources)], STEPS, runs, rng)[0]
    assert ours[-1] > 10
    assert (np.abs(ours - counts.mean(0)) < 4 * counts.std(0) * np.sqrt(2 / runs)).all()
