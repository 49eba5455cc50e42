"""Learning overlap from who responded."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from reachcurve import Cascade, Learner
from reachcurve.learning.candidates.crowd import CROWD
from reachcurve.learning.candidates.interface import Task
from reachcurve.learning.candidates.people import grouping
from reachcurve.learning.candidates.people.candidate import PEOPLE
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.reader import read_table
from reachcurve.learning.progress import Progress
from reachcurve.learning.regression.marginals import fit_marginals
from reachcurve.model.component import Activation
from reachcurve.simulation.bundles import BundleWorld, random_offers
from tests.support.models import f, steady

pytestmark = pytest.mark.usefixtures("one_fold")

FANS, OTHERS = range(40), range(40, 80)


def task_of(cascades, attributes=None, **settings):
    learner = Learner(**settings)
    table = read_table(cascades, attributes, learner.measure)
    data = Binned.of(table, table.default_horizon(), bool((table.design.widths == 0).any()), learner.population)
    return Task(fit_marginals(data, learner, Progress()), learner, Progress())


def reach(function, *rows):
    return function.curve(Activation(np.array(rows)), np.array([10.0]))[0]


def union_over_sum(function, *rows):
    return reach(function, *rows) / sum(reach(function, row) for row in rows)


def named(sources, people, rng, **fields):
    reached = [person if person is None else f"p{person}" for person in people]
    return Cascade(list(sources), rng.uniform(0, 10, len(reached)), 10, reached, **fields)


def some(people, chance, rng):
    return [person for person in people if rng.random() < chance]


ANONYMOUS = [cascade for source in "abcdefghij" for cascade in steady(source, 100, 20)]


@pytest.mark.parametrize(
    "few",
    [
        steady("a", 3, 1, range(3)),
        steady("a", 3, 1, range(3)) + steady("b", 3, 1, range(3)),
        [Cascade([source], np.linspace(1, 10, 100), 10, ["p"] + [None] * 99) for source in "abcdefghij"],
    ],
    ids=["one cascade", "two that agree", "one name in each"],
)
def test_a_few_names_change_neither_sizes_nor_overlap(few):
    model = Learner().fit(ANONYMOUS + few)
    assert model.solo_reach == pytest.approx([100] * 10, rel=0.05)
    assert f(model, model.source_ids, 10) == pytest.approx([950], rel=0.05)


def test_two_named_twins_do_not_make_twins_of_all():
    function = PEOPLE.fit(task_of(ANONYMOUS[40:] + steady("a", 100, 9, range(100)) + steady("b", 100, 9, range(100))))
    assert union_over_sum(function.component, 0, 1) == pytest.approx(0.5, abs=0.02)
    assert union_over_sum(function.component, *range(2, 10)) > 0.7


@pytest.mark.parametrize("largest", [1, 3])
def test_ids_on_any_share_of_the_cascades_keep_the_marginals_and_do_little_harm(largest, monkeypatch):
    monkeypatch.undo()  # with all folds
    rng, times = np.random.default_rng(0), np.array([10.0])
    world = BundleWorld(random_offers(rng), largest, 300)
    cascades = world.cascades(world.training_sets(300, rng), 1, rng)
    task = task_of(cascades)
    ids = task.data.table.source_ids
    sets = [rng.choice(len(ids), size, replace=False) for size in (2, 3, 5, 8) for _ in range(10)]
    truth = world.truth([[ids[row] for row in rows] for rows in sets], times, 0, rng)[:, 0]

    def error(function):
        return np.abs([reach(function, *rows) for rows in sets] / truth - 1).mean()

    anonymous, errors = error(CROWD.fit(task).component), []
    for count in (1, 5, 30, 300):
        partly = cascades[:count] + [replace(cascade, reached=None) for cascade in cascades[count:]]
        function = PEOPLE.fit(
            replace(task, marginals=replace(task.marginals, data=Binned.of(read_table(partly), 10.0)))
        ).component
        assert function.summed() == pytest.approx(task.marginals.reach, rel=1e-5)
        if largest > 1 and count <= 5:  # combined sets are held out, so the choice among candidates can help
            function = Learner().fit(partly).function
        errors.append(error(function))
    assert max(errors) < 1.2 * anonymous
    assert errors[-1] < 0.6 * anonymous


@pytest.mark.parametrize("horizon", [None, 5])
def test_one_huge_cascade_of_many_sources_keeps_its_size(horizon):
    sources = [f"s{n}" for n in range(50)]
    cascade = Cascade(sources, np.linspace(0, 10, 100_000), 10, [f"p{n}" for n in range(100_000)])
    model = Learner(horizon=horizon).fit([cascade])
    curve = model.influence(sources, model.horizon * np.array([1, 3]))
    assert curve.influence[0] == pytest.approx(10_000 * model.horizon, rel=0.02)
    assert curve.influence[0] < curve.influence[1] <= curve.upper[1] < np.inf


def test_a_source_with_one_cascade_still_grows_past_the_horizon():
    model = Learner().fit(steady("a", 40, 1, FANS) + steady("b", 40, 1, OTHERS))
    assert f(model, ["a"], 20) > 1.3 * f(model, ["a"], 10)


def test_sources_that_never_ran_have_the_marginals_reach_and_find_new_people_as_others_did():
    cascades = [c for n in range(6) for c in steady([f"s{n}"], 40, 4, range(40 * n, 40 * n + 40))]
    task = task_of(cascades, attributes={"unused": {"kind": "mail"}})
    function = PEOPLE.fit(task).component
    assert function.summed() == pytest.approx(task.marginals.reach, rel=1e-5)
    assert union_over_sum(function, *range(8)) > 0.97


def test_unnamed_responders_are_taken_for_people_like_the_named():
    rng, audiences = np.random.default_rng(0), {"a": FANS, "b": FANS, "c": OTHERS}
    cascades = [named(s, [*people] + [None] * 60, rng) for s, people in audiences.items() for _ in range(8)]
    model = Learner().fit(cascades)
    assert [f(model, [*sources], 10)[0] for sources in ("a", "ab", "ac")] == pytest.approx([100, 100, 200], rel=0.03)


def test_people_count_by_their_value():
    rng, audiences = np.random.default_rng(0), {"a": range(40), "b": range(30, 70), "c": range(60, 100)}
    cascades = [
        named(source, people, rng, values=[100.0 if 30 <= person < 40 else 1.0 for person in people])
        for source, people in audiences.items()
        for _ in range(8)
    ]
    model = Learner(measure="value").fit(cascades)
    assert [f(model, [*s], 10)[0] for s in ("a", "ab", "bc")] == pytest.approx([1030, 1060, 1060], rel=0.04)


def test_those_who_respond_without_a_campaign_show_no_overlap():
    rng, regulars = np.random.default_rng(0), range(100, 130)
    cascades = [
        named(sources, [*people, *regulars, *rng.choice(range(200, 5000), 30, replace=False)], rng)
        for sources, people in {"a": FANS, "b": FANS, "c": OTHERS, "": ()}.items()
        for _ in range(10)
    ]
    function = PEOPLE.fit(task_of(cascades)).component
    assert [reach(function, *rows) for rows in ([0], [0, 1], [0, 2])] == pytest.approx([40, 40, 80], rel=0.2)


@pytest.mark.parametrize(("repeats", "tolerance"), [(1, 0.2), (6, 0.1)])
def test_amounts_and_delays_count_as_exposure(repeats, tolerance):
    rng, audiences = np.random.default_rng(0), {"a": range(500), "b": range(500), "c": range(500, 1000)}

    def run(source, amount, delay):
        people = some(audiences[source], 1 - 0.6**amount, rng)
        times = delay + rng.uniform(0, 4, len(people))
        return Cascade([source], times, 10, [f"p{p}" for p in people], amounts={source: amount}, delays={source: delay})

    runs = [(0.3, 0), (1, 3), (3, 0)] * repeats
    model = Learner().fit([run(source, *how) for source in audiences for how in runs])
    assert model.report.fitted.overlap_from == "ids"
    for amount in (0.3, 1, 3):
        one = 500 * (1 - 0.6**amount)
        found = [model.influence([*s], 10, amounts=dict.fromkeys(s, amount)).influence[0] for s in ("a", "ab", "ac")]
        assert found == pytest.approx([one, 500 * (1 - 0.36**amount), 2 * one], rel=tolerance)


def test_recent_cascades_decide_the_overlap():
    rng, first = np.random.default_rng(0), datetime(2024, 1, 1, tzinfo=UTC)
    cascades = [
        named(source, OTHERS if source == "b" and day >= 15 else FANS, rng, start=first + timedelta(day))
        for source in "ab"
        for day in range(30)
    ]
    steady_fit, drifting = (PEOPLE.fit(task_of(cascades, half_life=life)) for life in ("none", timedelta(3)))
    assert union_over_sum(steady_fit.component, 0, 1) == pytest.approx(0.75, abs=0.02)
    assert union_over_sum(drifting.component, 0, 1) > 0.95


@pytest.mark.parametrize("audiences", ["even", "skewed", "twins"])
def test_grouping_keeps_every_curve_within_a_percent(audiences, monkeypatch):
    rng, n, times = np.random.default_rng(0), 12_000, np.array([2.0, 10])

    def drawn(source):
        twins = np.where(np.arange(n) * 8 // n == source // 2, 30.0, 1)
        odds = {"even": np.ones(n), "skewed": np.arange(10, n + 10) ** -0.8, "twins": twins}[audiences]
        return np.argsort(rng.exponential(size=n) / odds)[: 50 if source == 0 else 1000].tolist()

    task = task_of([named([f"s{source:02}"], drawn(source), rng) for source in range(16) for _ in range(3)])
    small = PEOPLE.fit(task).component
    monkeypatch.setattr(grouping, "_FANS_OF_A_SOURCE", n)
    whole = PEOPLE.fit(task).component
    assert len(small.fans.index) < 0.8 * len(whole.fans.index)
    pairs = np.arange(16).reshape(8, 2)
    for rows in [*pairs, *(rng.choice(16, size, replace=False) for size in range(1, 17))]:
        assert small.curve(Activation(rows), times) == pytest.approx(whole.curve(Activation(rows), times), rel=0.01)
