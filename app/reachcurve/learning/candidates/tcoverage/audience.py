"""How far each source reaches alone and how large the audience is: the two things that the sampler needs.

Both come from the model that the sampler itself assumes, in which sources reach people independently:

    events of set S = n * (1 - exp(-sum over s in S of level[s] / n))
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import xlogy

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.report import OverlapOrigin
from reachcurve.model.time_axis import TimeAxis

ASSUMED_AUDIENCE = 10  # times the sum of all sources' reach: all of them together then lose 5% to overlap
_EVIDENCE = 4.0  # deviance, in units of the counts' dispersion, by which overlap must beat that assumption
_ROUNDS = 100


@dataclass(frozen=True)
class Audience:
    size: float
    origin: OverlapOrigin
    dispersion: float  # variance over mean of a cascade's size, in a typical set; at least 1


def find_audience(table: CascadeTable, axis: TimeAxis, counts: Counts, population: float | None) -> Audience:
    """The user's population; else the one that multi-source cascades show; else one that gives little overlap."""
    sizes = table.sizes().astype(np.float64)
    watched = np.round(axis.position(table.windows), 6)
    order = np.lexsort((sizes, watched, table.set_of))  # sums must not depend on the order of the input
    set_of, sizes, watched = table.set_of[order], sizes[order], watched[order]

    def misfit(per_set: FloatArray) -> FloatArray:
        expected = per_set[set_of] * watched
        return sum_by(set_of, (sizes - expected) ** 2 / np.maximum(expected, 1e-3), table.n_sets)

    events, exposure = counts.totals()
    means = events / np.maximum(exposure, 1e-9)
    repeats = np.bincount(set_of) - 1
    usable = (repeats > 0) & (events > 0)
    dispersion = max(float(np.median(misfit(means)[usable] / repeats[usable])), 1.0) if usable.any() else 1.0
    if population is not None:
        return Audience(float(population), "population", dispersion)

    assumed = Audience(ASSUMED_AUDIENCE * max(float(_equal_shares(counts).sum()), 1.0), "assumed", dispersion)
    n_sources = len(table.source_ids)
    if table.n_sets <= n_sources or not events.any():
        return assumed  # one level a source already fits every set, whatever the audience

    def fitted(size: float) -> FloatArray:
        return saturate(counts.members @ source_levels(counts, size, prior_events=1e-3), size)

    def deviance(size: float) -> float:
        expected = fitted(size) * exposure
        return float(2 * (expected - xlogy(events, expected)).sum())

    smallest = min(float((events / np.maximum(exposure, 1)).max()), assumed.size / 2)
    search = minimize_scalar(
        lambda filled: deviance(smallest / filled),
        bounds=(smallest / assumed.size, 1.0),
        method="bounded",
        options={"xatol": 1e-3},
    )
    size = smallest / float(search.x)
    noise = max(float(misfit(fitted(size)).sum()) / (table.n_cascades - n_sources), 1.0)
    if deviance(assumed.size) - search.fun < _EVIDENCE * noise:
        return assumed
    return Audience(size, "combinations", dispersion)


def source_levels(counts: Counts, audience: float, prior_events: float) -> FloatArray:
    """Poisson fit of the levels by multiplicative steps, under an exponential prior around the average source.

    Each step shares a set's events among its sources in proportion to their levels. The prior, worth `prior_events`
    events, keeps a source with a few empty cascades in play.
    """
    events, exposure = counts.totals()
    by_source = counts.members.T.tocsr()
    levels = _equal_shares(counts)
    typical = max(float(levels.mean()), 1e-9)
    levels = levels + 1e-3 * typical
    for _ in range(_ROUNDS):
        total = counts.members @ levels
        slope = np.exp(-total / audience)
        credit = levels * (by_source @ (events * slope / saturate(total, audience)))
        levels = (credit + prior_events) / (by_source @ (exposure * slope) + prior_events / typical)
    return levels


def saturate(levels: FloatArray, audience: float) -> FloatArray:
    return -audience * np.expm1(-levels / audience)


def _equal_shares(counts: Counts) -> FloatArray:
    events, exposure = counts.totals()
    shared = counts.members.T @ (events / np.diff(counts.members.indptr))
    return np.asarray(shared / np.maximum(counts.members.T @ exposure, 1e-9))
