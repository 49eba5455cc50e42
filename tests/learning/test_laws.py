"""The laws of a time-varying coverage function, for every kind of model that can be served."""

import io
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import ndtr

from reachcurve import Cascade, Learner, load_model, save_model
from tests.planning.worlds import slow_reach
from tests.support.models import codes, f, odd_campaigns, odd_cascades, predicted_over_observed

N_PLAIN, N_MODELS = 12, 22  # the others have amounts, delays, controls, counts, values or dates
STORED = sorted((Path(__file__).parents[1] / "released").glob("format2-*.npz"))
CASES = 54
STRANGERS = ["new1", "new2"]


def cascades_of(seed):
    return odd_cascades(seed) if seed < N_PLAIN else odd_campaigns(seed)


def population(seed):
    largest = max(len(cascade.events) for cascade in odd_cascades(seed))
    return [largest + 1, 200, None, None, None][seed % 5] if seed < N_PLAIN else None


@cache
def trained(seed):
    if seed >= N_MODELS:
        return load_model(STORED[seed - N_MODELS])
    method = ["tcoverage", "auto", "segments"][seed % 3]
    features = {"n_features": [3, 64, 256][seed // 3 % 3], "bandwidth": [None, 0.001, 0.1, 1.0][seed % 4]}
    learner = Learner(method=method, population=population(seed), **({} if method == "segments" else features))
    if seed >= N_PLAIN:
        learner = Learner(measure="responses" if seed % 3 else "value")
    file = io.BytesIO()
    save_model(learner.fit(cascades_of(seed)), file)
    return load_model(io.BytesIO(file.getvalue()))


def model_sets_and_times(seed):
    """The model comes with amounts and delays for some of its sources."""
    rng, model = np.random.default_rng(seed), trained(seed % (N_MODELS + len(STORED)))
    ids, usual = [*model.source_ids, *STRANGERS], dict(zip(model.source_ids, model.dose_response.usual, strict=False))

    def some(most):
        return rng.choice(ids, rng.integers(most + 1)).tolist()

    amounts = {id: rng.choice([0, 0.01, 0.5, 1, 3, 100]) * usual[id] for id in some(3) if usual.get(id, np.nan) > 0}
    delays = {id: rng.choice([0, 1, rng.uniform(0, 1.2)]) * model.horizon for id in some(2)}
    sets = [set(some(6)) for _ in range(3)]
    shares = np.append(rng.uniform(0, 4, 6), 10.0 ** rng.uniform(-12, 0, 2))
    return Run(model, amounts, delays), *sets, np.union1d(model.times(None), shares * model.horizon)


def many(law):
    """The cases are seeded here. Those of Hypothesis would change with the constants in the modules that are loaded."""

    def test():
        for seed in range(CASES):
            law(model_sets_and_times(seed))

    return test


class Run:
    def __init__(self, model, amounts, delays):
        self.model, self.amounts, self.delays = model, amounts, delays

    def of(self, sources):
        return [{id: value for id, value in given.items() if id in sources} for given in (self.amounts, self.delays)]

    def curve(self, sources, times):
        return self.model.influence(sorted(sources), times, "typical", *self.of(sources))

    def __call__(self, sources, times):
        return self.curve(sources, times).influence

    def forecast(self, sources, times, levels):
        amounts, delays = self.of(sources)
        return self.model.forecast(
            Cascade(sorted(sources), amounts=amounts, delays=delays), times, levels, None, "typical"
        )

    @property
    def rounding(self):
        return 1e-9 + 1e-12 * self.model.report.fitted.audience


@many
def test_a_curve_never_falls_with_time(case):
    run, sources, _, _, times = case
    assert (np.diff(run(sources, times), prepend=0) >= 0).all()


@many
def test_a_larger_set_never_reaches_less(case):
    run, small, extra, _, times = case
    assert (run(small | extra, times) >= run(small, times) - run.rounding).all()


@many
def test_sources_add_less_to_a_larger_set(case):
    run, small, extra, added, times = case
    large = small | extra
    to_small = run(small | added, times) - run(small, times)
    assert (run(large | added, times) - run(large, times) <= to_small + run.rounding).all()


@pytest.mark.parametrize("seed", range(N_MODELS))
def test_its_own_cascades_add_up_to_what_was_observed(seed):
    model = trained(seed)
    ratio = predicted_over_observed(model, cascades_of(seed))
    assert model.report.fitted.predicted_over_observed in (None, pytest.approx(ratio, rel=0.02))
    if "events_unexplained" in codes(model.report):
        assert model.report.method == "tcoverage"
    else:
        assert ratio == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("seed", [seed for seed in range(N_PLAIN, N_MODELS) if odd_campaigns(seed)[0].amounts])
def test_reach_never_falls_with_an_amount_and_is_concave_in_it(seed):
    model, rng = trained(seed), np.random.default_rng(seed)
    usual = {id: amount for id, amount in zip(model.source_ids, model.doses.usual, strict=False) if amount > 0}
    start, step = (np.array([*usual.values()]) * rng.choice([0, 0.1, 1], len(usual)) for _ in range(2))
    along = [dict(zip(usual, start + steps * step, strict=True)) for steps in range(12)]
    values = np.array([Run(model, amounts, {})(model.source_ids, None) for amounts in along])
    assert np.diff(values, axis=0).min() >= -Run(model, {}, {}).rounding
    assert np.diff(values, 2, axis=0).max() <= Run(model, {}, {}).rounding


@many
def test_reach_never_rises_with_a_delay(case):
    run, sources, late, others, times = case
    share = len(others) / 6
    later = run.delays | {id: run.delays.get(id, 0) + share * run.model.horizon for id in late}
    assert (Run(run.model, run.amounts, later)(sources, times) <= run(sources, times) + run.rounding).all()


@many
def test_the_interval_holds_the_curve_never_falls_and_does_not_depend_on_the_other_times(case):
    run, sources, _, _, times = case
    curve = run.curve(sources, times)
    assert (np.diff([0 * times, curve.lower, curve.influence, curve.upper], axis=0) >= 0).all()
    for bound in (curve.lower, curve.upper):
        assert (np.diff(bound) >= -1e-12 * bound[1:]).all()
    single = run.curve(sources, times[len(times) // 2])
    assert [*single.lower, *single.upper] == pytest.approx([curve.lower[len(times) // 2], curve.upper[len(times) // 2]])


LEVELS = [0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99]


@many
def test_before_launch_no_quantile_falls_with_time(case):
    run, sources, _, _, times = case
    outcomes = run.forecast(sources, times, LEVELS).outcomes
    assert (np.diff(outcomes, axis=1) >= -1e-9 * outcomes[:, 1:]).all()


@many
def test_no_quantile_at_the_horizon_falls_with_a_source_that_ran(case):
    """Where the mean is in doubt, as for a new source or an untried amount, one can."""
    (run, small, extra, _, _), model = case, case[0].model
    ran, run = {id for id, seen in zip(model.source_ids, model.cascades_seen, strict=True) if seen}, Run(model, {}, {})
    fewer, more = (run.forecast(each & ran, model.horizon, LEVELS).outcomes for each in (small, small | extra))
    assert (more >= fewer * (1 - 1e-9)).all()


@many
def test_the_law_behind_the_quantiles_has_the_expected_value_as_its_mean(case):
    run, sources, _, _, _ = case
    scores = np.linspace(-4.7, 4.7, 100)
    found, chances = run.forecast(sources, run.model.horizon, ndtr(scores)), np.exp(-(scores**2) / 2)
    mean, worth = np.average(found.outcomes[:, 0], weights=chances), run.model.outcomes.worth
    assert mean <= 1.05 * found.expected[0] + 0.1 * worth  # rounding counts where hardly any is expected
    if found.outcomes[-1, 0] < np.floor(run.model.intervals.ceiling):  # a population cuts its tail off
        assert mean >= 0.95 * found.expected[0] - 0.1 * worth


@many
def test_one_campaigns_range_is_no_narrower_than_the_means_interval(case):
    run, sources, _, _, times = case
    (lower, upper), curve = run.forecast(sources, times, [0.05, 0.95]).outcomes, run.curve(sources, times)
    plenty = curve.influence >= 10 * run.model.outcomes.worth
    assert (upper - lower >= (curve.upper - curve.lower) * (1 - 1e-9))[plenty].all()


@many
def test_the_same_facts_in_another_form_give_the_same_forecast(case):
    run, sources, others, _, times = case
    parts = 1 + len(others)
    window = run.model.horizon / 3 or 1
    quiet, ends = Cascade(sorted(sources), [], window), window * np.arange(1, parts + 1) / parts
    ends[-1] = window
    forms = [
        quiet,
        replace(quiet, events=ends, counts=0 * ends, values=0 * ends),
        replace(quiet, events=ends, counts=0 * ends, window=None),
        replace(quiet, sources=sorted(sources)[::-1], delays=dict.fromkeys(sources, 0)),
    ]
    first, *others = run.model.forecast(forms, times, LEVELS, None, "typical")
    for other in others:
        assert other.outcomes == pytest.approx(first.outcomes)
        assert other.expected == pytest.approx(first.expected)


@many
def test_plans_see_the_same_function_as_curves(case):
    run, sources, _, _, times = case
    time = times[-1 if len(sources) % 2 else len(times) // 2]
    snapshot = run.model.at(time, run.model.activate(sources, "typical", *run.of(sources)))
    assert slow_reach(snapshot)(range(len(sources))) == pytest.approx(run(sources, time)[0], rel=1e-9, abs=run.rounding)


@pytest.mark.parametrize("seed", range(N_MODELS))
def test_odd_data_gives_a_converged_finite_model_within_its_population(seed):
    model = trained(seed)
    everyone = f(model, model.source_ids, None)
    assert model.report.convergence.converged
    assert np.isfinite(everyone).all()
    assert not f(model, [], None).any()
    assert (everyone[-1] > 0) == (model.report.data.events > 0)
    far = model.influence([*model.source_ids, *STRANGERS], 1e18, "typical")
    assert far.influence[0] <= model.report.fitted.audience * (1 + 1e-9)
    assert far.upper[0] <= (population(seed) or 1e300) * (1 + 1e-9)
