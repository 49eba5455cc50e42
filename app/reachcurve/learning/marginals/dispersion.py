"""The law of the noise, from how cascades of one set differ."""

import numpy as np
from scipy import sparse
from scipy.optimize import minimize_scalar

from reachcurve.arrays import FloatArray, sum_by
from reachcurve.learning.candidates.tcoverage.audience import source_levels
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.marginals.propagation import STEP, Beliefs
from reachcurve.learning.marginals.tweedie import Noise

_USUAL_POWER, _POWER_SPREAD = 1.5, 0.1
_POISSON_REPEATS = 1.0  # imagined ones, so that a few cascades that happen to agree do not prove there is no noise
_ENOUGH_REPEATS = 10
_MOST_SETS = 20_000
_ROUNDS = 5
_TAIL = 5.0  # sizes have heavy tails, so a repeat tells about this much less of the variance than a normal one would


def find_noise(data: Binned, edge: int, rng: np.random.Generator) -> Noise:
    """Of sizes by that edge: from repeats of a set or, with too few, from how they miss their sources' sum."""
    table, counts = data.table.until(data.axis.bin_ends[edge - 1]), data.counts.until(edge)
    sizes = table.sizes()
    watched = np.round(np.minimum(data.axis.position(data.table.windows) / data.axis.edges[edge], 1), 6)
    order = np.lexsort((sizes, watched, table.set_of))  # sums must not depend on the order of the input
    order = order[watched[order] > 0]
    set_of, sizes, watched = table.set_of[order], sizes[order], watched[order]
    events, exposure = counts.totals()
    means = events / np.maximum(exposure, 1e-9)
    cascades = np.bincount(set_of, minlength=table.n_sets)
    freedom = np.maximum(cascades - 1.0, 0)

    def squares_about(centres: FloatArray) -> FloatArray:
        return sum_by(set_of, (sizes - centres[set_of] * watched) ** 2 / watched, table.n_sets)

    repeats, spare = freedom[events > 0].sum(), len(order) - len(table.source_ids)
    if repeats < min(_ENOUGH_REPEATS, spare / 2):
        fitted = counts.members @ source_levels(counts, 1e9 * events.sum(), prior_events=1e-3)
        return _fitted_law(np.maximum(fitted, 1e-9), squares_about(fitted), cascades * spare / len(order))
    if repeats == 0:
        return _without_repeats(means)

    # A set's mean over a few cascades is itself ruled by the largest of them. Measured against it the noise would
    # seem small, so it is measured against the levels that the set may truly have.
    sets = np.sort(rng.permutation(np.flatnonzero(cascades))[:_MOST_SETS])
    means, exposure, squares, freedom = means[sets], exposure[sets], squares_about(means)[sets], freedom[sets]
    if not squares @ freedom + means @ freedom:
        return _without_repeats(means)
    noise = _fitted_law(np.maximum(means, 1e-9), squares, freedom)
    span = (min(0.03 / float(np.median(exposure) + 1), 0.01 * float(means.mean())), 1.5 * float(means.max()))
    for _ in range(_ROUNDS):
        resolved = np.minimum(exposure, noise.scale / STEP**2 / np.maximum(means, 1e-9) ** (2 - noise.power))
        beliefs = Beliefs(sparse.eye_array(len(sets), format="csr"), means, resolved, noise, span, rng)
        noise = _fitted_law(beliefs.levels, squares @ beliefs.posterior, freedom @ beliefs.posterior)
    return noise


def _fitted_law(means: FloatArray, squares: FloatArray, freedom: FloatArray) -> Noise:
    """A gamma regression of the variance on the mean. Levels at which events are rare say little, and weigh little."""
    weight = (means / (means + min(np.average(means, weights=freedom), 1))) ** 2
    squares, freedom = weight * squares, weight * freedom
    typical = float(np.exp(np.average(np.log(means), weights=freedom)))

    def scale(power: float) -> float:
        total = (squares / means**power).sum() + _POISSON_REPEATS * typical ** (1 - power)
        return float(total / (freedom.sum() + _POISSON_REPEATS))

    def loss(power: float) -> float:
        surprise = ((power - _USUAL_POWER) / _POWER_SPREAD) ** 2
        return float(freedom.sum() / _TAIL * np.log(scale(power) * typical**power) + surprise)

    power = round(float(minimize_scalar(loss, bounds=(1.05, 1.9), method="bounded").x), 3)
    return Noise(scale(power), power)


def _without_repeats(means: FloatArray) -> Noise:
    """Nothing tells luck from merit, so half of the spread between sets is put down to each."""
    poisson = max(float(means.mean()), 1e-9) ** (1 - _USUAL_POWER)
    return Noise(max(float(means.var() / 2 / max((means**_USUAL_POWER).mean(), 1e-9)), poisson), _USUAL_POWER)
