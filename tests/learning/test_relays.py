"""Learning from responders who are sources too."""

import io
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from reachcurve import Cascade, Learner, UnknownSource, load_model, save_model, select_seeds
from reachcurve.learning.candidates.relays.activity import Activity
from reachcurve.learning.candidates.relays.candidate import RELAYS
from reachcurve.learning.candidates.relays.links import fit_links
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.progress import Progress
from reachcurve.model.component import Activation
from reachcurve.simulation import diffusion
from reachcurve.simulation.networks import NetworkWorld, kronecker_world
from tests.learning.test_people import task_of
from tests.support.models import odd_cascades

pytestmark = pytest.mark.usefixtures("one_fold")

TIMES = np.arange(1.0, 11)


def shares(model):
    return {candidate.name: candidate.share for candidate in model.report.fitted.candidates}


def links_of(cascades, most_responses):
    activity = Activity.of(Binned.of(read_table(cascades), 10.0), np.random.default_rng(0), most_responses)
    links = fit_links(activity, Progress())
    ids, chances = activity.node_ids, -np.expm1(-links.hazards.sum(axis=1))
    return {
        (ids[tail], ids[head]): p for tail, head, p in zip(links.tails, links.heads, chances, strict=True) if p > 0.03
    }


@pytest.mark.parametrize(("window", "most_responses"), [(10, 9), (2, 9), (10, 2)])
def test_a_small_network_is_recovered_with_no_shortcuts(window, most_responses):
    tails, heads, chances = np.array([0, 0, 1, 2, 3]), np.array([1, 2, 3, 3, 4]), np.array([0.8, 0.5, 0.6, 0.3, 0.7])
    world = NetworkWorld(diffusion.Diffusion(5, tails, heads, diffusion.independent_steps(chances)))
    rng = np.random.default_rng(0)
    found = links_of(world.cascades([["n0"]], 1500, rng, window) + world.cascades([["n0"]], 1500, rng), most_responses)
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


def alone(fit):
    return fit.component.alone(np.array([-1]))[:, 0]


def test_responses_that_no_link_explains_still_count():
    """Rare large cascades, whose people hardly come again, leave few links."""
    rng, cascades = np.random.default_rng(0), []
    for source in rng.integers(60, size=400):
        people = rng.choice(200, min(int(rng.pareto(1.2)), 150), replace=False)
        cascades.append(Cascade([f"n{source}"], rng.uniform(0, 10, len(people)), 10, [f"n{p}" for p in people]))
    task = task_of(cascades, attributes={"unused": {"kind": "blog"}})
    reach, table = alone(RELAYS.fit(task)), task.data.table
    assert reach[: len(table.source_ids)] @ table.runs()[:-1] == pytest.approx(table.weights @ table.sizes(), rel=0.1)
    assert reach[[len(table.source_ids) - 1, -1]] == pytest.approx(task.marginals.reach[-2:], rel=1e-6)


@pytest.mark.parametrize("hidden", ["most cascades", "nearly all cascades", "half of the people"])
def test_missing_names_leave_it_no_worse_than_the_marginals(world, cascades, hidden):
    if hidden == "half of the people":
        partly = [replace(c, reached=[id if int(id[1:]) % 2 else None for id in c.reached]) for c in cascades]
    else:
        step = 5 if hidden == "most cascades" else 50
        partly = [replace(c, reached=None) if number % step else c for number, c in enumerate(cascades)]
    task = task_of(partly)
    ids = task.data.table.source_ids
    truth = world.truth([[id] for id in ids], TIMES[-1:], 500, np.random.default_rng(2))[:, 0]
    ours, marginal = alone(RELAYS.fit(task))[: len(ids)], task.marginals.reach[:-1]
    assert np.abs(ours - truth).mean() < 1.1 * np.abs(marginal - truth).mean()
    assert ours.sum() == pytest.approx(marginal.sum(), rel=0.1)


def test_links_follow_drift():
    first = datetime(2024, 1, 1, tzinfo=UTC)
    paths = [(day, source, "bc" if source == "a" and day < 100 else "de") for day in range(200) for source in "af"]
    cascades = [Cascade([source], [1.0, 2.0], 10, [*path], first + timedelta(day)) for day, source, path in paths]
    function = RELAYS.fit(task_of(cascades, half_life=timedelta(20))).component
    assert function.curve(Activation(np.array([0, 1])), TIMES[-1:]) == pytest.approx([2], abs=0.35)


def test_a_curve_with_delays_agrees_with_the_function_at_each_time(model):
    function, rng = next(part for part in model.function.parts if part.kind == "features"), np.random.default_rng(0)
    for size in (1, 2, 10, 40):
        rows = np.append(rng.choice(function.n_rows, size), function.n_rows - 1)
        activation = Activation(rows, np.sign(np.arange(size + 1.0)), rng.choice([0, 0.5, 2, 3, 7], size + 1))
        expected = [function.at(time, activation)[0].reach() for time in TIMES]
        assert function.curve(activation, TIMES) == pytest.approx(expected)
