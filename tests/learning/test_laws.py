"""The three laws of a time-varying coverage function, for every kind of model that can be served."""

import io
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reachcurve import TCoverageLearner, load_model, save_model
from tests.support.models import odd_cascades

N_MODELS = 40


@cache
def trained(seed):
    cascades = odd_cascades(seed)
    learner = TCoverageLearner(
        n_features=[3, 64, 256][seed % 3],
        bandwidth=[None, 0.001, 0.1, 1.0][seed % 4],
        population=max(len(cascade.events) for cascade in cascades) + 1 if seed % 5 < 2 else None,
    )
    file = io.BytesIO()
    save_model(learner.fit(cascades), file)
    return load_model(io.BytesIO(file.getvalue()))


@st.composite
def model_sets_and_times(draw):
    model = trained(draw(st.integers(0, N_MODELS - 1)))
    sets = st.sets(st.sampled_from(model.source_ids))
    shares = np.array(draw(st.lists(st.floats(0, 1.5), max_size=8)))
    return model, draw(sets), draw(sets), draw(sets), np.union1d(model.times(None), shares * model.horizon)


def f(model, sources, times):
    return model.influence(sources, times).influence


many = settings(max_examples=300)


@many
@given(model_sets_and_times())
def test_a_curve_never_falls_with_time(case):
    model, sources, _, _, times = case
    assert (np.diff(f(model, sources, times), prepend=0) >= 0).all()


@many
@given(model_sets_and_times())
def test_a_larger_set_never_reaches_less(case):
    model, small, extra, _, times = case
    assert (f(model, small | extra, times) >= f(model, small, times) - 1e-10).all()


@many
@given(model_sets_and_times())
def test_sources_add_less_to_a_larger_set(case):
    model, small, extra, added, times = case
    large = small | extra
    to_small = f(model, small | added, times) - f(model, small, times)
    assert (f(model, large | added, times) - f(model, large, times) <= to_small + 1e-10).all()


@pytest.mark.parametrize("seed", range(N_MODELS))
def test_odd_data_gives_a_converged_finite_model_within_its_population(seed):
    model = trained(seed)
    everyone = f(model, model.source_ids, None)
    assert model.report.convergence.converged
    assert np.isfinite(everyone).all()
    assert not f(model, [], None).any()
    assert (everyone[-1] > 0) == (model.report.data.events > 0)
    if model.report.fitted.overlap_from == "population":
        assert everyone[-1] <= model.report.fitted.population * (1 + 1e-9)
