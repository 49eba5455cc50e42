"""Random models to plan on. Sources' sizes are log-normal, and neighbours on a ring share their audience."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from reachcurve import Cascade, Model, TCoverageLearner
from reachcurve.model.snapshot import SegmentsAt, Snapshot
from tests.support.models import sure_model


def _audiences(n_sources: int, width: int, mean: int, spread: float, rng: np.random.Generator) -> sparse.csr_array:
    sizes = np.clip(mean * rng.lognormal(-(spread**2) / 2, spread, n_sources), 1, width / 2).astype(np.int64)
    rows = np.repeat(np.arange(n_sources), sizes)
    columns = (rng.integers(width, size=n_sources)[rows] + rng.normal(0, width / 10, len(rows))).astype(np.int64)
    return sparse.csr_array((np.ones(len(rows)), (rows, columns % width)), shape=(n_sources, width))


def coverage_model(n_sources: int, n_features: int, features_each: int, spread: float = 1) -> Model:
    """Weighted set cover: a trained model of one event at t = 1, given other sources and features."""
    rng = np.random.default_rng(0)
    small = TCoverageLearner(horizon=10, n_features=8, bandwidth=0.1, population=100).fit([Cascade(["a"], [1])])
    covers = _audiences(n_sources, n_features, features_each, spread, rng)
    function = replace(
        small.function.parts[0],
        weights=rng.uniform(0.5, 1.5, n_features),
        starts=covers.indptr.astype(np.int64),
        jump_features=covers.indices.astype(np.int64),
        jump_bins=np.zeros(covers.nnz, dtype=np.int64),
        by_chance=None,
    )
    return sure_model(tuple(f"s{index:06}" for index in range(n_sources)), function, small.horizon)


def segment_snapshot(n_sources: int, n_segments: int, n_fans: int) -> Snapshot:
    rng = np.random.default_rng(0)
    own = _audiences(n_sources + 1, n_fans, 30, 1, rng)
    own.data = rng.exponential(0.5, own.nnz)
    shared = rng.gamma(0.2, 0.01, (n_sources + 1, n_segments)) * rng.lognormal(0, 0.7, (n_sources + 1, 1))
    segment_of = rng.integers(n_segments, size=n_fans)
    return (SegmentsAt(np.full(n_segments, 1000.0), shared, np.ones(n_fans), segment_of, own),)
