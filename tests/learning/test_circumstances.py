"""Context, region and size of single campaigns."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from reachcurve import Cascade, InvalidInput, Learner, load_model, save_model
from reachcurve.learning.data.reader import read_table
from tests.support.models import codes, in_odd_circumstances, predicted_over_observed


def test_circumstances_follow_their_cascades_in_any_order():
    cascades = [
        Cascade(["a"], [1], region="south", size=5, context={"price": 2, "topic": "food"}),
        Cascade(["a"], [1], region="north", context={"topic": "cars"}),
        Cascade(["a"], [1], size=7),
        Cascade(["a"], [1], size=3),
    ]
    tables = read_table(cascades), read_table(cascades[::-1])
    for name in ("regions", "people", "context_of"):
        np.testing.assert_array_equal(*(getattr(table.circumstances, name) for table in tables))
    kept = tables[0].only(tables[0].numbers <= 2).until(5)
    found, order = kept.circumstances, np.argsort(kept.numbers)
    assert found.region_ids == (None, "north", "south")
    assert found.regions[order].tolist() == [2, 1]
    np.testing.assert_array_equal(found.people[order], [5, np.nan])
    encoded = found.columns.encode(found.contexts)[found.context_of]
    np.testing.assert_array_equal(encoded[order], [[0, -0.5, 0.5], [np.nan, 0.5, -0.5]])


def test_a_text_with_too_many_categories_is_refused():
    with pytest.raises(InvalidInput, match="200 different texts for 'title'"):
        Learner().fit([Cascade(["a"], [1], context={"title": f"t{i}"}) for i in range(201)])


REACH = {"a": 20, "b": 40, "c": 60, "d": 80}


def campaign(rng, source, mean, luck=0.15, **fields):
    count = rng.poisson(mean * rng.gamma(luck**-2, luck**2))
    return Cascade([source] if source else [], [7], 7, counts=[count], **fields)


def expected(model, *sources, **fields):
    return model.forecast(Cascade(sources, **fields), 7).expected[0]


@pytest.fixture(scope="module")
def posts():
    """Food doubles a post, the north triples it, the price has an elasticity of -1, and `d` mostly posts on food."""
    rng, found = np.random.default_rng(0), []
    for source in list(REACH) * 150:
        topic = "food" if rng.random() < (0.9 if source == "d" else 0.2) else "cars"
        region, price = str(rng.choice(["north", "south"])), rng.lognormal(1, 0.3)
        mean = REACH[source] * (1 + (topic == "food")) * (1 + 2 * (region == "north")) * 3 / price
        context = {"topic": topic, "price": price, "moon": rng.normal(), "colour": str(rng.integers(5))}
        found.append(campaign(rng, source, mean, context=context, region=region))
    return found[:200], found[200:], Learner().fit(found[:200])


def test_context_and_region_are_told_from_the_sources_that_they_go_with(posts):
    _, _, model = posts
    for source, reach in REACH.items():
        found = expected(model, source, context={"topic": "cars", "price": 3}, region="south")
        assert found == pytest.approx(reach, rel=0.12)
    effects = {(each.name, each.category): each for each in model.report.fitted.context}
    assert {name for (name, _), each in effects.items() if each.mattered} == {"topic", "price"}
    assert effects["topic", "food"].ratio / effects["topic", "cars"].ratio == pytest.approx(2, rel=0.1)
    price, moon, (north, south) = effects["price", None], effects["moon", None], model.report.fitted.regions
    assert price.ratio == pytest.approx(price.low / price.high, rel=0.07)
    assert moon.lower < moon.ratio == 1 < moon.upper
    assert north.ratio / south.ratio == pytest.approx(3, rel=0.1)


def test_ranges_hold_whether_a_question_gives_the_context_or_not(posts):
    known, later, model = posts
    came, widths = np.array([each.counts[0] for each in later]), []
    for names in (("context", "region"), ()):
        asked = [Cascade(each.sources, **{name: getattr(each, name) for name in names}) for each in later]
        lower, upper = np.array([each.outcomes[:, 0] for each in model.forecast(asked, 7, [0.05, 0.95])]).T
        assert 0.84 < ((lower <= came) & (came <= upper)).mean() < 0.98
        widths.append((upper - lower).mean())
    assert widths[0] < widths[1] / 2
    assert predicted_over_observed(model, known) == pytest.approx(1, abs=0.01)


def test_what_training_never_saw_has_the_usual_value_and_a_warning(posts, tmp_path):
    save_model(posts[2], tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    found = model.forecast(Cascade(["a"], context={"topic": "pets", "mood": 1}, region="east", size=5), 7)
    assert {"context_unknown", "region_unknown", "size_unknown"} <= {each.code for each in found.warnings}
    assert found.expected == pytest.approx(model.influence(["a"], 7).influence)
    assert expected(model, "a", region="north") == expected(posts[2], "a", region="north")


@pytest.mark.usefixtures("one_fold")
def test_a_context_that_only_goes_with_sources_amounts_or_dates_gets_no_credit():
    rng, found = np.random.default_rng(1), []
    for day, source in enumerate(list(REACH) * 50):
        amount = rng.lognormal(0, 0.7)
        context = {"tier": str(source > "b"), "bid": amount * rng.lognormal(0, 0.3), "rent": day + rng.normal(0, 30)}
        mean = REACH[source] ** 2 / 20 * amount**0.6 * np.exp(day / 200)
        start = datetime(2025, 1, 1) + timedelta(days=day)
        found.append(campaign(rng, source, mean, context=context, amounts={source: amount}, start=start))
    assert [each.ratio for each in Learner().fit(found).report.fitted.context] == pytest.approx([1] * 4)


@pytest.mark.parametrize("context", [{"sale": True}, {"event": "sale"}])
@pytest.mark.usefixtures("one_fold")
def test_a_mark_that_only_a_few_cascades_carry_counts_against_those_without(context):
    rng = np.random.default_rng(2)
    found = [campaign(rng, source, REACH[source]) for source in list(REACH) * 25]
    found += [campaign(rng, source, 10 * REACH[source], context=context) for source in REACH]
    model = Learner().fit(found)
    assert (expected(model, "b"), expected(model, "b", context=context)) == pytest.approx((40, 400), rel=0.15)
    assert not model.report.unusual_cascades


@pytest.fixture(scope="module")
def mailings():
    rng, groups = np.random.default_rng(3), {"letter": (9400, 0.026), "text": (3000, 0.05), "": (600, 0.02)}
    found = []
    for source, (size, rate) in [*groups.items()] * 40:
        size *= rng.choice([0.5, 1, 1, 1, 2])
        found.append(campaign(rng, source, size * rate, luck=0.01, size=size))
    found.append(campaign(rng, "text", 150, luck=0.01))
    return found, Learner().fit(found)


def test_each_source_is_at_its_usual_size_unless_the_question_has_one(mailings):
    cascades, model = mailings
    letter, text, both = (model.influence(sources, 7) for sources in (["letter"], ["text"], ["letter", "text"]))
    assert letter.lower < 56.4 < letter.upper
    assert text.influence == pytest.approx(90, rel=0.1)
    assert np.ravel([letter.baseline, text.baseline, both.baseline]) == pytest.approx([188, 60, 188], rel=0.1)
    assert text.influence < both.influence < text.influence + letter.influence
    assert expected(model, "text") == pytest.approx(expected(model, "text", size=3000))
    assert expected(model, "text", size=30_000) == pytest.approx(1500, rel=0.05)
    assert expected(model) == pytest.approx(12, rel=0.1)
    assert predicted_over_observed(model, cascades) == pytest.approx(1, abs=0.01)
    assert model.report.verdict == "good"
    assert model.report.held_out.baseline_deviance < 2, "the simple rules know the sizes too"


def test_tcoverage_refuses_sources_of_different_sizes(mailings):
    with pytest.raises(InvalidInput, match="usual `size` differs"):
        Learner(method="tcoverage", baseline=False).fit(mailings[0])


@pytest.mark.usefixtures("one_fold")
def test_a_size_that_outcomes_do_not_follow_fails_a_check():
    rng = np.random.default_rng(4)
    found = [campaign(rng, source, REACH[source], size=rng.lognormal(8, 0.5)) for source in list(REACH) * 15]
    report = Learner().fit(found).report
    assert ("size_not_proportional" in codes(report), report.verdict) == (True, "weak")


@pytest.mark.parametrize("seed", [18, 20, 22, 24, 27])
@pytest.mark.usefixtures("one_fold")
def test_odd_circumstances_keep_the_laws(seed):
    model = Learner().fit(cascades := in_odd_circumstances(seed))
    assert predicted_over_observed(model, cascades) == pytest.approx(1, rel=0.05)
    ids, times = [*model.source_ids, "new"], model.horizon * np.array([0.1, 0.5, 1, 2])
    for gain in (
        lambda sources: model.influence(sources, times, "typical").influence,
        lambda sources: model.expected(Cascade(sources), times, "typical"),
    ):
        gains = np.array([gain(ids[: k + 1]) - gain(ids[1 : k + 1]) for k in range(len(ids))])
        assert gains.min() >= -1e-9
        assert np.diff(gains, axis=0).max() <= 1e-9 * gains.max() + 1e-9
    assert np.diff(model.forecast(Cascade(ids[:1]), times).outcomes, axis=1).min() >= 0


@pytest.mark.usefixtures("one_fold")
def test_a_small_list_is_known_as_well_as_a_large_one_where_luck_outweighs_counting():
    rng = np.random.default_rng(5)
    sizes, rates = np.geomspace(3e3, 3e6, 12), 0.02 * rng.lognormal(0, 0.5, 12)
    found = [campaign(rng, f"s{i:02}", sizes[i] * rates[i], size=sizes[i]) for i in list(range(12)) * 10]
    model = Learner().fit(found)
    assert model.solo_reach == pytest.approx(sizes * rates, rel=0.15)
    assert "poor_fit" not in codes(model.report)
