"""Campaigns whose law is known, and how often forecasts of them hold."""

from dataclasses import dataclass, replace

import numpy as np

from reachcurve import Cascade

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
DAYS = np.arange(1.0, 11)
DAILY_SHARES = 0.8**DAYS / (0.8**DAYS).sum()


def steady_campaigns(sizes, luck, count, rng):
    """Poisson counts for ten days, of source i around sizes[i] times a gamma luck with this standard deviation."""
    sources = np.arange(count) % len(sizes)
    levels = np.asarray(sizes)[sources] * (rng.gamma(luck**-2, luck**2, count) if luck else 1)
    counts = rng.poisson(levels[:, None] * DAILY_SHARES)
    return [Cascade([f"s{source}"], DAYS, 10, counts=row) for source, row in zip(sources, counts, strict=True)]


def seen_until(cascade, window):
    """What was known of it at that window; for None, before launch."""
    kept = np.asarray(cascade.events) <= (window or -1)
    columns = {name: getattr(cascade, name) for name in ("events", "counts", "values")}
    cut = {name: np.asarray(column, float)[kept] for name, column in columns.items() if column is not None}
    return replace(cascade, window=window, reached=None, **cut)


def outcome(cascade, time, measure="responses"):
    seen = seen_until(cascade, time)
    weights = seen.values if measure == "value" else seen.counts
    return len(seen.events) if weights is None else weights.cumsum()[-1] if len(weights) else 0.0


@dataclass(frozen=True)
class Calibration:
    count: int
    below: np.ndarray  # the share of outcomes below each quantile
    within: np.ndarray  # and at or below it
    level: float  # expected over observed

    @property
    def miss(self):
        return float(np.max([self.below - LEVELS, LEVELS - self.within, 0 * LEVELS]))

    @classmethod
    def pooled(cls, parts):
        counts = [part.count for part in parts]
        columns = zip(*((part.below, part.within, part.level) for part in parts), strict=True)
        return cls(sum(counts), *(np.average(column, axis=0, weights=counts) for column in columns))


def calibration(model, cascades, window, time):
    found = model.forecast([seen_until(cascade, window) for cascade in cascades], time, LEVELS, unknown="typical")
    outcomes = np.array([outcome(cascade, time, model.measure) for cascade in cascades])[:, None]
    quantiles, expected = np.array([each.outcomes[:, 0] for each in found]), sum(each.expected[0] for each in found)
    shares = (outcomes < quantiles).mean(axis=0), (outcomes <= quantiles).mean(axis=0)
    return Calibration(len(cascades), *shares, expected / max(outcomes.sum(), 1e-9))
