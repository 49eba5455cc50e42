"""Learning from responders who are sources too."""

import io
import random

import numpy as np
import pytest

from reachcurve import Cascade, Learner, UnknownSource, load_model, save_model, select_seeds
from reachcurve.learning.candidates.relays.activity import Activity
from reachcurve.learning.candidates.relays.links import fit_links
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.progress import Progress
from reachcurve.simulation import diffusion
from reachcurve.simulation.networks import NetworkWorld, kronecker_world
from tests.support.models import odd_cascades

TIMES = np.arange(1.0, 11)


def shares(model):
    return {candidate.name: candidate.share for candidate in model.report.fitted.candidates}


def links_of(cascades):
    activity = Activity.of(Binned.of(read_table(cascades), 10.0), np.random.default_rng(0))
    links = fit_links(activity, Progress())
    ids, chances = activity.node_ids, -np.expm1(-links.hazards.sum(axis=1))
    return {
        (ids[tail], ids[head]): p for tail, head, p in zip(links.tails, links.heads, chances, strict=True) if p > 0.03
    }


@pytest.mark.parametrize("window", [10, 2])
def test_a_small_network_is_recovered_with_no_shortcuts(window):
    tails, heads, chances = np.array([0, 0, 1, 2, 3]), np.array([1, 2, 3, 3, 4]), np.array([0.8, 0.5, 0.6, 0.3, 0.7])
    world = NetworkWorld(diffusion.Diffusion(5, tails, heads, diffusion.independent_steps(chances)))
    rng = np.random.default_rng(0)
    found = links_of(world.cascades([["n0"]], 1500, rng, window) + world.cascades([["n0"]], 1500, rng))
    assert found == pytest.approx(
        {(f"n{a}", f"n{b}"): p for a, b, p in zip(tails, heads, chances, strict=True)}, abs=0.05
    )


@pytest.fixture(scope="module")
def world():
    return kronecker_world("dic", 7, np.random.default_rng(0))


@pytest.fixture(scope="module")
def cascades(world):
    rng = np.random.default_rng(1)
    return world.cascades(world.training_sets(128, rng), 8, rng)


@pytest.fixture(scope="module")
def model(cascades):
    file = io.BytesIO()
    save_model(Learner(method="segments").fit(cascades), file)
    return load_model(io.BytesIO(file.getvalue()))


def error(world, model, sources, unknown):
    truth = world.truth([[source] for source in sources], TIMES, 1000, np.random.default_rng(2))
    return np.abs([model.influence([source], TIMES, unknown).influence for source in sources] - truth).mean()


def test_it_beats_a_model_that_takes_the_responders_for_strangers(world, cascades, model):
    renamed = [Cascade(c.sources, c.events, c.window, [f"p{id}" for id in c.reached]) for c in cascades]
    blind = Learner(method="segments").fit(renamed)
    assert (shares(blind)["relays"], blind.responder_ids) == (0, ())
    assert 0.5 <= shares(model)["relays"] <= 0.8
    assert error(world, model, model.source_ids, "error") < 0.75 * error(world, blind, model.source_ids, "error")


def test_only_infer_judges_someone_by_what_followed_their_responses(world, model):
    responders = model.responder_ids
    assert error(world, model, responders, "infer") < 0.8 * error(world, model, responders, "typical")
    typical, stranger = model.influence(responders[:1], 5, "typical"), model.influence(["new"], 5, "infer")
    assert typical.influence == stranger.influence
    assert "own responses" in model.influence(responders[:1], 5, "infer").warnings[0].message
    with pytest.raises(UnknownSource):
        model.influence(responders[:1])


def test_plans_agree_with_curves_and_pick_responders_only_if_offered(model):
    assert set(model.source_ids) >= {seed.source for seed in select_seeds(model, 200, unknown="infer").seeds}
    plan = select_seeds(model, 4, candidates=[*model.responder_ids, "new"], include=["new"], unknown="infer")
    assert sum(seed.gain for seed in plan.seeds) == pytest.approx(plan.influence, rel=1e-9)


def test_the_laws_hold_up_to_and_past_the_horizon(model):
    rng, ids, times = random.Random(0), [*model.source_ids, *model.responder_ids, "new"], np.linspace(0, 30, 13)
    for _ in range(50):
        a, b, *rest = rng.sample(ids, rng.randint(2, 12))
        none, one, other, both = (model.influence(rest + s, times, "infer") for s in ([], [a], [b], [a, b]))
        assert (np.diff([both.lower, both.influence, both.upper]) >= 0).all()
        assert (one.influence >= none.influence - 1e-9).all()
        assert (both.influence - other.influence <= one.influence - none.influence + 1e-9).all()


def test_neither_the_unit_nor_the_order_matters(cascades, model):
    changed = [Cascade(c.sources, 3600 * c.events[::-1], 3600 * c.window, c.reached[::-1]) for c in cascades[::-1]]
    other = Learner(method="segments").fit(changed).influence(model.source_ids[:9], 3600 * TIMES)
    assert other.influence == pytest.approx(model.influence(model.source_ids[:9], TIMES).influence, rel=1e-6)


@pytest.mark.parametrize("seed", [0, 2, 3, 4, 6, 7])
def test_odd_data_in_which_sources_respond_trains(seed):
    odd = [
        Cascade(c.sources, c.events, c.window, [f"s{(3 * n + seed) % 11}" for n in range(len(c.events))])
        for c in odd_cascades(seed)
    ]
    model = Learner(method="segments").fit(odd)
    assert np.isfinite(model.influence(model.source_ids).upper).all()
    assert next(c for c in model.report.fitted.candidates if c.name == "relays").note is None
    plan = select_seeds(model, 2)
    assert sum(seed.gain for seed in plan.seeds) == pytest.approx(plan.influence)
