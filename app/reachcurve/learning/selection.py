"""The bandwidth h and the cap Z, by two-fold cross-validation over cascades."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reachcurve.learning.arrays import BoolArray, FloatArray
from reachcurve.learning.audience import Audience
from reachcurve.learning.cascades import CascadeTable
from reachcurve.learning.counts import Counts
from reachcurve.learning.problem import Problem
from reachcurve.learning.report import Trial
from reachcurve.learning.time_axis import TimeAxis

BANDWIDTHS = (0.003, 0.02, 0.06, 0.15, 0.4)
FALLBACK_BANDWIDTH = 0.02  # when no source has two cascades, nothing can be held out
CAP_SHARES = (0.85, 0.7, 0.55)  # of the weight that the fit takes when left alone
# A tight cap can win on noisy folds merely by shrinking every answer. It must keep the events, and win clearly.
_LEAST_EXPLAINED = 0.98
_STANDARD_ERRORS = 2.0
_TOLERANCE = 1e-2
_MAX_ITERATIONS = 40


@dataclass(frozen=True)
class Choice:
    bandwidth: float
    cap: float
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class _Outcome:
    trial: Trial
    losses: FloatArray  # one for each source set that could be scored
    total_weight: float


def choose(
    table: CascadeTable,
    axis: TimeAxis,
    audience: Audience,
    n_features: int,
    bandwidth: float | None,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Choice:
    loosest = audience.size if audience.origin == "population" else math.inf
    first = split_in_two(table, axis, rng)
    halves = Counts.of(table, axis, first), Counts.of(table, axis, ~first)
    scorable = [_scorable(train, test) for train, test in (halves, halves[::-1])]
    scored = scorable[0] | scorable[1]
    if not scored.any() or len(table.times) == 0:
        return Choice(bandwidth or FALLBACK_BANDWIDTH, loosest, ())

    # Each half draws its own features: they hold event times, so shared ones would leak the held-out half.
    problems = [Problem(half, audience, n_features, rng) for half in halves]
    bandwidths = BANDWIDTHS if bandwidth is None else (bandwidth,)
    trials: list[Trial] = []

    def attempt(h: float, cap: float) -> _Outcome:
        losses, explained, weight = np.zeros(table.n_sets), 0.0, 0.0
        for fold, (problem, test) in enumerate(zip(problems, halves[::-1], strict=True)):
            done = (len(trials) + fold / 2) / (len(bandwidths) + len(CAP_SHARES))
            likelihood = problem.likelihood(h)
            weights = problem.solve(likelihood, cap, _TOLERANCE, _MAX_ITERATIONS, _constant(on_progress, done)).weights
            losses += scorable[fold] * _held_out_losses(likelihood.expected(weights)[: table.n_sets], test, axis)
            explained += likelihood.explained_share(weights) / 2
            weight += float(weights.sum()) / 2
        losses = losses[scored] / np.maximum(_mean_sizes(halves)[scored], 1)
        trials.append(Trial(h, cap if math.isfinite(cap) else None, float(losses.mean()), explained))
        return _Outcome(trials[-1], losses, weight)

    best = min((attempt(h, loosest) for h in bandwidths), key=lambda outcome: outcome.trial.held_out_loss)
    free_weight = best.total_weight
    for share in CAP_SHARES if free_weight > 0 else ():
        tighter = attempt(best.trial.bandwidth, share * free_weight)
        if tighter.trial.explained_share < _LEAST_EXPLAINED:
            break
        if _clearly_lower(tighter.losses, best.losses):
            best = tighter
    return Choice(best.trial.bandwidth, best.trial.weight_cap or loosest, tuple(trials))


def split_in_two(table: CascadeTable, axis: TimeAxis, rng: np.random.Generator) -> BoolArray:
    """A random half of each set's cascades. Cascades are first ordered by content, so input order cannot matter."""
    fingerprints = np.zeros(table.n_cascades, dtype=np.int64)
    np.add.at(fingerprints, table.cascade_of, rng.integers(2**40, size=len(axis.bin_ends))[axis.bin_of(table.times)])
    by_content = np.lexsort((fingerprints, table.windows, table.set_of))
    shuffled = by_content[np.lexsort((rng.random(table.n_cascades), table.set_of[by_content]))]
    first = np.zeros(table.n_cascades, dtype=bool)
    first[shuffled[::2]] = True
    return first


def _constant(on_progress: Callable[[float], None], done: float) -> Callable[[int], None]:
    return lambda _: on_progress(done)


def _scorable(train: Counts, test: Counts) -> BoolArray:
    """Held-out sets whose sources all appear in the training half."""
    unseen = train.members.T @ train.exposure[:, 0] == 0
    return np.asarray((test.exposure[:, 0] > 0) & (test.members @ unseen == 0))


def _mean_sizes(halves: tuple[Counts, Counts]) -> FloatArray:
    events, exposure = np.add(halves[0].totals(), halves[1].totals())
    return np.asarray(events / np.maximum(exposure, 1))


def _held_out_losses(expected: FloatArray, test: Counts, axis: TimeAxis) -> FloatArray:
    """Squared error of each set's cumulative count, averaged over both warped and plain time.

    Users read cumulative curves, and unlike the likelihood this is not ruled by the odd event far from any feature.
    """
    plain = np.diff(axis.bin_ends, prepend=0.0) / max(float(axis.bin_ends[-1]), 1e-300)
    errors = np.cumsum(test.events - test.exposure * expected, axis=1)
    return np.asarray(errors**2 @ np.round((test.widths + plain) / 2, 9) / np.maximum(test.exposure[:, 0], 1))


def _clearly_lower(losses: FloatArray, others: FloatArray) -> bool:
    gains = others - losses
    return len(gains) > 1 and bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / math.sqrt(len(gains)))
