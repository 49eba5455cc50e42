"""Models built by hand, data to train on, and short ways to read an answer."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from reachcurve import Cascade, Model
from reachcurve.model.blend import Blend
from reachcurve.model.features import FeatureCoverage
from reachcurve.model.history import History
from reachcurve.model.intervals import Intervals
from reachcurve.model.report import Convergence, DataUsed, Fitted, Report
from reachcurve.model.time_axis import TimeAxis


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
    return sure_model(ids, function, horizon)


def sure_model(ids, function, horizon):
    """A model around this function, with no doubts and no warnings."""
    n, blend = len(ids), Blend((function,))
    everyone = np.ones(n, dtype=bool)
    history = History(np.full(n, 100), np.full(n, horizon), everyone, everyone, np.arange(n))
    alone, zeros = blend.alone(np.array([len(function.axis.bin_ends)])), np.zeros(n + 1)
    sure = Intervals(
        np.array([horizon]), alone, 0 * alone, np.full(n + 1, -1), zeros[:0], 0 * alone, zeros, zeros > 0, np.inf
    )
    data = DataUsed(n, 100 * n, 0, n, n, n, 0, 0)
    fitted = Fitted("population", function.audience, (), None)
    return Model(
        ids, history, blend, sure, Report("tcoverage", horizon, data, fitted, None, Convergence(True, 0, 0, 0), ())
    )


def f(model, sources, t):
    return model.influence(sources, t, "typical").influence


def interval(model, sources, t):
    curve = model.influence(sources, t, "typical")
    return curve.lower[0], curve.upper[0]


def codes(answer):
    return [warning.code for warning in answer.warnings]


def steady(sources, size, count, people=None):
    """`count` equal cascades, watched until 10."""
    reached = people and [f"p{person}" for person in people]
    return [Cascade(list(sources), np.linspace(1, 10, size), 10, reached)] * count


def noisy(sources, mean, count, rng, window=10):
    """Poisson cascades at an even pace, with `mean` events by 10."""
    sizes = rng.poisson(mean * window / 10, count)
    return [Cascade(list(sources), rng.uniform(0, window, size), window) for size in sizes]


def odd_cascades(seed):
    """A small data set with some of: ties, zeros, empty cascades, heavy tails, windows, large sets, `reached`."""
    rng = np.random.default_rng(seed)
    sources = [f"s{index}" for index in range(rng.integers(1, 9))]
    scale = 10.0 ** rng.integers(-3, 7)
    tied, windowed = rng.random(2) < 0.5
    named = rng.choice([0, 0, 0.5, 1])
    cascades = []
    for _ in range(rng.integers(1, 40)):
        chosen = rng.choice(sources, rng.integers(1, len(sources) + 1), replace=False).tolist()
        events = rng.lognormal(0, 2, rng.geometric(0.1) - 1)
        events = scale * (np.floor(events) if tied else events)
        window = scale * rng.uniform(0.1, 20) if windowed and rng.random() < 0.7 else None
        events = events[events <= (window or np.inf)][:150]
        people = [f"p{person}" for person in rng.choice(200, len(events), replace=False)]
        cascades.append(Cascade(chosen, events, window, people if rng.random() < named else None))
    return cascades


def dated(cascades):
    """A day apart."""
    return [replace(c, start=datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=i)) for i, c in enumerate(cascades)]


def in_odd_circumstances(seed):
    """`odd_campaigns`, with some of: context, regions and sizes, of which a cascade may lack the first two."""
    rng, found = np.random.default_rng(seed), []
    for cascade in odd_campaigns(seed):
        context = {
            "n": rng.normal(),
            "flag": bool(rng.integers(2)),
            "one": 1,
            "mixed": [2.5, "x", "y"][rng.integers(3)],
        }
        context |= {"length": len(cascade.events) * rng.lognormal(0, 0.2), "huge": 1e30 * rng.random()}
        size = 10.0 ** (rng.random() + len(cascade.sources) / 4)
        given = {"context": context, "region": f"r{rng.integers(3)}", "size": size}
        chosen = [
            name
            for bit, name in enumerate(given)
            if (seed % 7 + 1) >> bit & 1 and (name == "size" or rng.random() < 0.9)
        ]
        found.append(replace(cascade, **{name: given[name] for name in chosen}))
    return found


def odd_campaigns(seed):
    """`odd_cascades`, with some of: amounts, delays, controls, counts, values and dates."""
    rng, campaigns = np.random.default_rng(seed), []
    with_amounts, with_delays, with_controls, counted, with_dates = (seed + 1) >> np.arange(5) & 1 | (
        rng.random(5) < 0.3
    )
    for number, cascade in enumerate(odd_cascades(seed)):
        sources = [] if with_controls and number % 5 == 1 else cascade.sources
        events, reached, counts = cascade.events, cascade.reached, None
        if counted and number % 3:
            events, reached = np.unique(events[events > 0]), None
            counts = rng.choice([0, 1, 2.5, 40], len(events))
        latest = min(cascade.window or np.inf, np.median(events) if len(events) else 0)
        amounts = {source: rng.lognormal(5, 1) for source in sources if with_amounts and rng.random() < 0.8}
        delays = {source: latest * rng.random() for source in sources[1:] if with_delays}
        values = rng.exponential(30, len(events)) * (1 if counts is None else counts)
        campaigns.append(Cascade(sources, events, cascade.window, reached, None, counts, values, amounts, delays))
    return dated(campaigns) if with_dates else campaigns


def predicted_over_observed(model, cascades):
    """Each cascade at its own window, date, amounts and delays, with the baseline."""
    predicted = observed = 0.0
    for c in cascades:
        window = c.window or (c.events[-1] if c.counts is not None and len(c.events) else np.inf)
        predicted += model.expected(c, np.array([min(window, model.horizon)]))[0]
        weights = c.values if model.measure == "value" else c.counts
        observed += len(c.events) if weights is None else sum(weights)
    return predicted / observed if observed else 1.0
