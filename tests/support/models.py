"""Models built by hand, and odd data to train on."""

import numpy as np

from reachcurve import Cascade, Model
from reachcurve.learning.coverage import FeatureCoverage
from reachcurve.learning.report import Convergence, DataUsed, Fitted, Report
from reachcurve.learning.time_axis import TimeAxis


def exact_model(reaches, horizon=10.0):
    """From {source: (people, time)}: each source reaches exactly those people at exactly that time."""
    ids = tuple(sorted(reaches))
    times = np.array(sorted({time for _, time in reaches.values()}), dtype=float)
    edges = np.linspace(0, 1, len(times) + 1)
    people = [np.array(sorted(reaches[source][0]), dtype=np.int64) for source in ids]
    features = np.concatenate(people)
    function = FeatureCoverage(
        TimeAxis(times, edges[:-1], edges[1:], times),
        arrived=np.triu(np.ones((len(times), len(edges))), 1),
        weights=np.ones(features.max() + 1),
        starts=np.cumsum([0, *map(len, people)]),
        jump_features=features,
        jump_bins=np.repeat([np.searchsorted(times, reaches[s][1]) for s in ids], [len(p) for p in people]),
    )
    data = DataUsed(len(ids), len(features), 0, len(ids), len(ids))
    fitted = Fitted(len(function.weights), 0.001, None, function.weights.sum(), 100, "population", ())
    report = Report("tcoverage", horizon, data, fitted, Convergence(True, 0, 0, 0, 1), ())
    return Model(ids, np.ones(len(ids), dtype=np.int64), np.full(len(ids), horizon), function, report)


def odd_cascades(seed):
    """A small data set with some of: ties, zeros, empty cascades, heavy tails, windows, large sets."""
    rng = np.random.default_rng(seed)
    sources = [f"s{index}" for index in range(rng.integers(1, 9))]
    scale = 10.0 ** rng.integers(-3, 7)
    tied, windowed = rng.random(2) < 0.5
    cascades = []
    for _ in range(rng.integers(1, 40)):
        chosen = rng.choice(sources, rng.integers(1, len(sources) + 1), replace=False).tolist()
        events = rng.lognormal(0, 2, rng.geometric(0.1) - 1)
        events = scale * (np.floor(events) if tied else events)
        window = scale * rng.uniform(0.1, 20) if windowed and rng.random() < 0.7 else None
        cascades.append(Cascade(chosen, events[events <= (window or np.inf)], window))
    return cascades
