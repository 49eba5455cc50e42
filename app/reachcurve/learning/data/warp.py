"""The time axis of a data set: quantiles of a typical cascade's events."""

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray, sum_by
from reachcurve.learning.data.table import CascadeTable
from reachcurve.model.time_axis import TimeAxis

N_BINS = 64
_N_KNOTS = 1024
_ROUNDS = 200
_STEADY = 10  # plain time has its full half once a tenth of the responses keep no time with the start
_PRIOR_CASCADES = 0.3  # draws a set's size toward the average, or a few short windows could pass for huge cascades


def fit_axis(table: CascadeTable, n_bins: int = N_BINS, has_baseline: bool = False) -> TimeAxis:
    """Up to half of the axis is plain time, as a baseline, or a late source, brings events at any time."""
    events, design = table.events, table.design
    if not table.sizes().any():
        return TimeAxis(knots=np.zeros(1), before=np.zeros(1), after=np.ones(1), bin_ends=np.zeros(1))
    times = [events.times] if events.begins is None else [events.times, events.begins]
    if steady := min(_STEADY * _untimed_share(table, has_baseline), 1):
        own_times = events.times - design.first_delays[table.set_of[events.cascade_of]]
        times += [own_times[(own_times > 0) & (own_times < events.times)], np.array([0, table.windows.max()])]
    knots, knot_of = np.unique(np.concatenate(times), return_inverse=True)
    mass, at_knot = _typical_timing(table, knots, knot_of)
    mass = mass / mass.sum() + steady * np.diff(knots, prepend=0) / (knots[-1] or 1)
    at_knot = at_knot / np.maximum(mass, 1e-300)
    after = np.cumsum(mass)
    after /= after[-1]
    earlier = np.append(0, after[:-1])
    ends = _quantile_indices(earlier, after, n_bins)
    ends = ends[(np.diff(after[ends], append=2) > 0) & (after[ends] > 0)]  # no bin may be empty
    kept = np.union1d(np.append(ends, 0), _quantile_indices(earlier, after, _N_KNOTS))
    if events.begins is not None or steady:  # a stretch without responses must stay flat
        kept = np.union1d(kept, np.maximum(kept - 1, 0))
    before = np.where(at_knot < 1 - 1e-9, after - at_knot * (after - earlier), earlier)
    return TimeAxis(knots[kept], before[kept], after[kept], knots[ends])


def first_baseline(table: CascadeTable) -> float:
    """The controls' rate or, without controls, half of that of all cascades."""
    if (controls := table.widths() == 0).any():
        return float((table.sizes() @ controls + 0.5) / max((table.windows * table.levels) @ controls, 1e-300))
    return float(table.sizes().sum() / 2 / max((table.windows * table.levels).sum(), 1e-300))


def _untimed_share(table: CascadeTable, has_baseline: bool) -> float:
    """Roughly, the share of the responses that keep no time with their cascade's start."""
    late = 0.0 if table.design.delays is None else table.design.delays.mean() / (table.windows.max() or 1)
    steady = has_baseline * first_baseline(table) * (table.windows * table.levels).sum()
    return round(float(late + steady / table.sizes().sum()), 9)


def _typical_timing(table: CascadeTable, knots: FloatArray, knot_of: IndexArray) -> tuple[FloatArray, FloatArray]:
    """The mass from the knot before up to each knot, and the share of all mass that lies at the knot itself.

    Expected events = size of the set * mass, while a cascade is watched. Sizes and masses are fitted in turn, since
    large cascades may be the ones that were cut short, and a period's count is shared out over its knots by their
    mass (Turnbull's estimator). A set weighs as the root of its events, so that huge ones do not take all the bins.
    """
    events, n = table.events, len(table.events.times)
    totals = sum_by(table.set_of, table.sizes(), table.n_sets)
    set_weight = 1 / np.sqrt(np.maximum(totals, 1))
    weights = set_weight[table.set_of[events.cascade_of]] * (1 if events.weights is None else events.weights)
    is_period = np.zeros(n, dtype=bool) if events.begins is None else events.begins < events.times
    single = sum_by(knot_of[:n], weights * ~is_period, len(knots))
    periods = np.flatnonzero(is_period & (weights > 0))
    lasts, firsts = knot_of[periods] + 1, knot_of[periods + n] + 1

    def with_periods(mass: FloatArray) -> FloatArray:
        if len(periods) == 0:
            return single
        cumulative = np.append(0, np.cumsum(mass))
        density = weights[periods] / np.maximum(cumulative[lasts] - cumulative[firsts], 1e-12 * cumulative[-1])
        covering = np.cumsum(sum_by(firsts, density, len(knots) + 1) - sum_by(lasts, density, len(knots) + 1))[:-1]
        covered = np.cumsum(
            np.bincount(firsts, minlength=len(knots) + 1) - np.bincount(lasts, minlength=len(knots) + 1)
        )
        return np.asarray(single + mass * np.maximum(covering, 0) * (covered[:-1] > 0))

    n_watched = np.searchsorted(knots, table.windows, side="right")
    prior = _PRIOR_CASCADES / np.bincount(table.set_of)  # repeats show a size even in short windows
    mass = counted = with_periods(np.diff(knots, prepend=0))
    for _ in range(_ROUNDS if len(periods) or (n_watched < len(knots)).any() else 0):
        previous = mass / mass.sum()
        watched = sum_by(table.set_of, np.append(0, np.cumsum(previous))[n_watched], table.n_sets)
        size = (totals + prior * totals.sum() / watched.sum()) / (watched + prior)
        leaving = sum_by(n_watched, (set_weight * size)[table.set_of], len(knots) + 1)
        counted = with_periods(previous)
        mass = counted / np.cumsum(leaving[::-1])[::-1][1:]
        if np.abs(mass / mass.sum() - previous).sum() < 1e-6:
            break
    return mass, mass / mass.sum() * single / np.maximum(counted, 1e-300)


def _quantile_indices(earlier: FloatArray, after: FloatArray, count: int) -> IndexArray:
    """Where to cut the knots into `count` equal shares. A knot as large as a share gets a part to itself."""
    cuts = np.searchsorted(after, np.arange(1, count) / count - 1e-9)
    large = cuts[(after[cuts] - earlier[cuts] >= 1 / count) & (cuts > 0)]
    return np.unique(np.concatenate([cuts, large - 1, [len(after) - 1]]))
