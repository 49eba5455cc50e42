"""The three laws of a time-varying coverage function, for every kind of model that can be served."""

import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reachcurve import Learner, load_model, save_model
from tests.planning.worlds import slow_reach
from tests.support.models import f, odd_cascades

N_MODELS = 15
STRANGERS = ["new1", "new2"]


def population(seed):
    return [max(len(cascade.events) for cascade in odd_cascades(seed)) + 1, 200, None, None, None][seed % 5]


@cache
def trained(seed):
    cascades = odd_cascades(seed)
    method = ["tcoverage", "auto", "segments"][seed % 3]
    features = {"n_features": [3, 64, 256][seed // 3 % 3], "bandwidth": [None, 0.001, 0.1, 1.0][seed % 4]}
    learner = Learner(method=method, population=population(seed), **({} if method == "segments" else features))
    file = io.BytesIO()
    save_model(learner.fit(cascades), file)
    return load_model(io.BytesIO(file.getvalue()))


@st.composite
def model_sets_and_times(draw):
    model = trained(draw(st.integers(0, N_MODELS - 1)))
    sets = st.sets(st.sampled_from([*model.source_ids, *STRANGERS]))
    shares = np.array(draw(st.lists(st.floats(0, 4), max_size=8)))
    return model, draw(sets), draw(sets), draw(sets), np.union1d(model.times(None), shares * model.horizon)


many = settings(max_examples=60)


@many
@given(model_sets_and_times())
def test_a_curve_never_falls_with_time(case):
    model, sources, _, _, times = case
    assert (np.diff(f(model, sources, times), prepend=0) >= 0).all()


@many
@given(model_sets_and_times())
def test_a_larger_set_never_reaches_less(case):
    model, small, extra, _, times = case
    assert (f(model, small | extra, times) >= f(model, small, times) - 1e-9).all()


@many
@given(model_sets_and_times())
def test_sources_add_less_to_a_larger_set(case):
    model, small, extra, added, times = case
    large = small | extra
    to_small = f(model, small | added, times) - f(model, small, times)
    assert (f(model, large | added, times) - f(model, large, times) <= to_small + 1e-9).all()


@many
@given(model_sets_and_times())
def test_the_interval_holds_the_curve_never_falls_and_does_not_depend_on_the_other_times(case):
    model, sources, _, _, times = case
    curve = model.influence(sources, times, "typical")
    assert (np.diff([0 * times, curve.lower, curve.influence, curve.upper], axis=0) >= 0).all()
    for bound in (curve.lower, curve.upper):
        assert (np.diff(bound) >= 0).all()
    single = model.influence(sources, times[len(times) // 2], "typical")
    assert [*single.lower, *single.upper] == pytest.approx([curve.lower[len(times) // 2], curve.upper[len(times) // 2]])


@many
@given(model_sets_and_times())
def test_plans_see_the_same_function_as_curves(case):
    model, sources, _, _, times = case
    time = times[-1 if len(sources) % 2 else len(times) // 2]
    _, rows, _ = model.resolve(sources, "typical")
    assert slow_reach(model.at(time))(rows.tolist()) == pytest.approx(f(model, sources, time)[0], rel=1e-9, abs=1e-9)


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
