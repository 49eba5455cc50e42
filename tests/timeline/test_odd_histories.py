"""Short, thin, lopsided and otherwise odd timelines all give a model that adds up, and finite, ordered answers."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from reachcurve import Cascade, Learner


def odd_timeline(seed):
    rng = np.random.default_rng(seed)
    days, steps = [(1, 1), (7, 1), (7, 7), (14, 2), (91, 1), (365, 1), (1 / 24, 1)][seed % 7]
    n_periods, n_sources, n_regions = (int(rng.choice(each)) for each in ([4, 6, 15, 40], [1, 2, 5], [1, 1, 3]))
    mean, priced, late = 10.0 ** rng.choice([-0.5, 1, 3, 12]), rng.random() < 0.8, steps > 1 and rng.random() < 0.5
    cascades = []
    for region in range(n_regions):
        size, first = (1, 0) if region == 0 else (rng.choice([0, 1e-3, 50]), int(rng.choice([0, n_periods - 1, -30])))
        for period in range(first, first + n_periods if first < 0 else n_periods):
            if period > 3 and rng.random() < 0.1:
                continue
            ran = [f"s{each}" for each in range(n_sources) if rng.random() < 0.7 or period == each]
            counts = rng.poisson(mean * size * (1 + len(ran)) * rng.lognormal(0, rng.choice([0, 0.8])), steps) * 1.0
            counts[0] += period == 0 and region == 0
            cascade = Cascade(
                ran,
                days * np.arange(1, steps + 1) / steps,
                days,
                start=datetime(2001, 1, 1) + timedelta(days=days * period),
                counts=counts,
                amounts={id: float(rng.lognormal(3, rng.choice([0, 2]))) for id in ran[priced < 1 :]} or None,
                delays={id: float(rng.integers(days)) for id in ran} or None if late else None,
                region=f"r{region}" if region else None,
                context={"kind": str(rng.integers(3)), "x": float(rng.normal())} if seed % 3 == 0 else None,
            )
            cascades.append(cascade)
    settings = [
        {},
        {},
        {"baseline": False},
        {"half_life": "none"},
        {"half_life": timedelta(days=5 * days)},
        {"horizon": days / 2},
    ]
    return cascades, settings[seed % 6], days


@pytest.mark.parametrize("seed", range(21))
def test_an_odd_timeline(seed):
    cascades, settings, days = odd_timeline(seed)
    model = Learner(timeline=True, **settings).fit(cascades, time_unit="days")
    curve = model.influence(model.source_ids)
    assert np.isfinite(curve.upper).all()
    assert (np.diff(curve.influence) >= 0).all()

    own = [replace(each, events=(), counts=None, window=None) for each in cascades]
    unusual = {int(each.cascade) - 1 for each in model.report.unusual_cascades}
    found = [model.forecast(cascade, days).so_far for place, cascade in enumerate(cascades) if place not in unusual]
    assert sum(each.expected for each in found) == pytest.approx(sum(each.observed for each in found), rel=0.05)

    coming = [replace(own[0], start=None)] * 3
    for each in model.forecast(coming, [days / 3, days, 5 * days], target=10, consecutive=True):
        assert np.isfinite(each.outcomes).all()
        assert (np.diff(each.outcomes, axis=0) >= 0).all()
        assert (np.diff(each.outcomes, axis=1) >= 0).all()
        assert each.expected[1] <= 20 * max(sum(cascade.counts) for cascade in cascades)
