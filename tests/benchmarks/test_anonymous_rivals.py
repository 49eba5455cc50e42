"""The rivals that see only event times recover small known functions, and match their formulas written out."""

import numpy as np
import pytest
from scipy.stats import norm

from benchmarks.rivals import krr, printed
from benchmarks.rivals.means import SumOfMeans
from reachcurve import Cascade
from reachcurve.simulation.audiences import AudienceWorld, Channel
from reachcurve.simulation.bundles import BundleWorld
from tests.benchmarks.support import GRID, nodes, observe

# a and b share an audience, and c has its own.
AUDIENCE = AudienceWorld(
    (40, 40), {"a": Channel((0.8, 0), 4, 3), "b": Channel((0.7, 0), 5, 3), "c": Channel((0, 0.4), 5, 4)}
)
IDS = ["a", "b", "c", *(f"p{person}" for person in range(80))]
SETS = nodes([0], [2], [0, 1], [0, 1, 2])
TRUTH = np.array([AUDIENCE.influence([IDS[node] for node in members], GRID) for members in SETS])


def campaigns(largest, count):
    cascades = BundleWorld(AUDIENCE, largest, count).training_cascades(np.random.default_rng(0))
    return cascades, observe(cascades, IDS, 80)


def test_a_split_keeps_every_cascade_and_repeats_together():
    cascades = [Cascade([name], [1.0] * size, 10, IDS[3 : 3 + size]) for size, name in enumerate("abca") for _ in "123"]
    first, second = observe(cascades, IDS).split(0.5, np.random.default_rng(0))
    sizes = [half.counts[:, -1].tolist() for half in (first, second)]
    assert sorted(sizes[0] + sizes[1]) == sorted([0, 1, 2, 3] * 3)
    assert [len(set(half)) for half in sizes] == [2, 2]


def test_the_sum_of_means_shares_cascades_and_takes_a_stranger_for_average():
    cascades = [Cascade(["a"], [1, 2, 3, 4], 10, IDS[3:7]), Cascade(["a", "b"], [2, 9], 10, IDS[3:5])]
    rival = SumOfMeans(observe(cascades, IDS))
    expected = np.array([[1.25, 2.5], [1.75, 3.5], [0.875, 1.75]])
    assert rival.influence(nodes([0], [0, 1], [2]), np.array([2, 10])) == pytest.approx(expected)
    assert rival.seeds(2, 10, np.array([1, 0])) == [0, 1]


def test_krr_with_merged_sets_is_krr_on_every_cascade():
    _, data = campaigns(2, 40)
    known, new = data.sources.toarray(), np.array([np.isin(np.arange(len(IDS)), members) for members in SETS])

    def kernel(rows):
        return np.exp(-0.2 * ((rows[:, None] - known) ** 2).sum(axis=2))

    mean = data.counts.mean(axis=0)
    plain = mean + kernel(new) @ np.linalg.solve(kernel(known) + 0.5 * np.eye(40), data.counts - mean)
    assert krr.KernelRidge(data, 0.2, 0.5).influence(SETS, GRID) == pytest.approx(np.maximum(plain, 0))


def test_tuned_krr_recovers_overlap():
    rival = krr.tuned(campaigns(3, 600)[1], np.random.default_rng(0))
    assert rival.influence(SETS, GRID) == pytest.approx(TRUTH, abs=1)
    assert rival.seeds(2, 10, np.arange(3)) == [0, 2]


def test_the_printed_sampler_credits_each_source_with_all_events():
    data = observe([Cascade(["a", "b"], [1, 1, 1, 7], 10, IDS[3:7]), Cascade(["b"], [], 10, [])], IDS, 10)
    jumps = printed.sample_features(data, 50_000, np.random.default_rng(0))
    shares = [[(jumps[source] == tick).sum() / 50_000 for tick in (10, 70)] for source in range(3)]
    assert np.array(shares) == pytest.approx(np.array([[0.3, 0.1], [0.15, 0.05], [0, 0]]), abs=0.01)


def test_the_printed_likelihood_is_the_papers_on_exact_times():
    cascades, data = campaigns(2, 30)
    jumps = printed.sample_features(data, 200, np.random.default_rng(0))
    weights, h = np.random.default_rng(1).random(jumps.shape[1]), 1 / np.sqrt(2 * np.pi)
    exact = 0.0
    for cascade in cascades:
        jump = np.where(jumps == printed.NEVER, np.inf, jumps / 10)[[IDS.index(s) for s in cascade.sources]].min(axis=0)
        exact += weights @ (norm.cdf(10, jump, h) - norm.cdf(0, jump, h))
        exact -= np.log(10 * norm.pdf(cascade.events[:, None], jump, h) @ weights).sum()  # in horizons
    likelihood = printed.Likelihood(data, jumps)
    value, gradient = likelihood.value_and_gradient(weights)
    assert value == pytest.approx(exact, abs=0.005 * len(data.times))
    nudge = 1e-6 * weights
    assert likelihood.value_and_gradient(weights + nudge)[0] - value == pytest.approx(gradient @ nudge, rel=1e-3)


def test_as_printed_recovers_single_sources():
    rival = printed.tuned(campaigns(1, 600)[1], np.random.default_rng(0), n_features=1024)
    assert rival.influence(SETS[:2], GRID) == pytest.approx(TRUTH[:2], abs=1)
    assert rival.seeds(1, 10, np.arange(3)) == [0]
