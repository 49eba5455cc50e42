from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from reachcurve import Cascade, Learner

QUICK = Learner(method="segments", max_iterations=30)
RATES = {"a": 12, "b": 6, "c": 3}


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def daily(count, seed=0, window=10, first=0, level=1):
    """A campaign on each day, of each source in turn, with Poisson responses at an even pace."""
    rng, found = np.random.default_rng(seed), {}
    for number in range(first, first + count):
        source = "abc"[number % 3]
        events = np.sort(rng.uniform(0, window, rng.poisson(level * RATES[source] * window / 10)))
        found[f"c{number}"] = Cascade([source], events, window, start=day(number))
    return found


def as_json(cascades):
    return [
        {"id": id, "sources": c.sources, "events": c.events.tolist(), "window": c.window, "start": c.start.isoformat()}
        for id, c in cascades.items()
    ]


def without_windows(cascades):
    return {id: replace(cascade, window=None) for id, cascade in cascades.items()}
