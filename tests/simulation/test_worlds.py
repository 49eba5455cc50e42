import numpy as np
import pytest

from reachcurve import InvalidInput
from reachcurve.simulation import WORLDS, make_world
from reachcurve.simulation.networks import kronecker_edges, power_law_sizes, weibull_cascades


@pytest.mark.parametrize("name", WORLDS)
def test_cascades_average_to_the_truth_and_name_each_person_once(name):
    rng, times, repeats = np.random.default_rng(0), np.array([1.0, 4.0, 10.0]), 600
    world = make_world(name, rng, levels=6)
    sets = [list(world.source_ids[:1]), list(world.source_ids[1:4])]
    cascades = world.cascades(sets, repeats, rng)
    for cascade in cascades:
        assert len(set(cascade.reached) - set(cascade.sources)) == len(cascade.events)
        assert (np.diff(cascade.events) >= 0).all()
    counts = np.array([np.searchsorted(c.events, times, side="right") for c in cascades]).reshape(2, repeats, 3)
    truth = world.truth(sets, times, 10_000, rng)
    assert truth[:, -1].min() > 3
    assert (np.abs(counts.mean(1) - truth) <= 4 * counts.std(1) / np.sqrt(repeats) + 0.01).all()


def test_cascades_of_equal_sets_are_independent():
    rng = np.random.default_rng(0)
    cascades = make_world("exponential", rng, levels=6).cascades([["n0"], ["n0"]], 3, rng)
    assert len({tuple(cascade.events) for cascade in cascades}) == 6


def test_kronecker_edges_are_distinct_and_crowd_around_the_core():
    tails, heads = kronecker_edges(10, 2048, np.random.default_rng(0))
    assert len(set(zip(tails, heads, strict=True))) == 2048
    assert (tails != heads).all()
    assert np.mean((tails < 512) & (heads < 512)) == pytest.approx(0.9 / 2.2, abs=0.04)


def test_set_sizes_follow_the_power_law():
    counts = np.bincount(power_law_sizes(1024, 50_000, np.random.default_rng(0)))
    assert counts[0] == 0
    assert counts[1] / counts[2] == pytest.approx(2**2.5, rel=0.05)


@pytest.mark.parametrize(("name", "campaigns", "sizes"), [("bundles", 2000, {1, 2, 3, 4}), ("bundles-solo", 600, {1})])
def test_bundle_campaigns_have_the_stated_sizes(name, campaigns, sizes):
    rng = np.random.default_rng(0)
    world = make_world(name, rng)
    cascades = world.training_cascades(rng)
    assert (len(world.source_ids), world.population, len(cascades)) == (40, 1200, campaigns)
    assert {len(cascade.sources) for cascade in cascades} == sizes


def test_weibull_cascades_are_anonymous_and_end_at_the_horizon():
    cascades = weibull_cascades(5, 20, 6.0, np.random.default_rng(0))
    assert len(cascades) == 160
    assert all(cascade.reached is None for cascade in cascades)
    assert 5 < max(cascade.events.max(initial=0) for cascade in cascades) <= 6


def test_worlds_that_cannot_be_made_are_refused():
    with pytest.raises(InvalidInput, match="give one of weibull"):
        make_world("sir", np.random.default_rng(0))
    with pytest.raises(InvalidInput, match="levels is 1"):
        make_world("dic", np.random.default_rng(0), levels=1)
