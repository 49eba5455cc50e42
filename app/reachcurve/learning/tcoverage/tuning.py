"""The bandwidth h and the cap Z, by two-fold cross-validation over cascades.

Z is the reach of all sources together, so it decides the overlap, which held-out cascades often cannot see. It starts
at what independent sources would reach, and moves only for a reason: a fit left free drifts toward less overlap.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import stdtrit

from reachcurve.arrays import BoolArray, FloatArray
from reachcurve.learning.data.binned import Binned
from reachcurve.learning.data.counts import Counts
from reachcurve.learning.tcoverage.problem import Problem
from reachcurve.learning.tcoverage.profiles import Population
from reachcurve.model.report import Trial
from reachcurve.model.time_axis import TimeAxis

BANDWIDTHS = (0.003, 0.02, 0.06, 0.15, 0.4)
CAP_SHARES = (0.85, 0.7, 0.55)  # of the starting cap
_FULLY_EXPLAINED = 0.995  # below this the starting cap costs events, and gives way to the population
# On noisy folds a wide kernel or a tight cap can win merely by shrinking. Each must win clearly, across source sets,
# and a cap must keep the events too.
LEAST_EXPLAINED = 0.98
_SMOOTHING_CONFIDENCE = 0.9
_CAP_CONFIDENCE = 0.975
_TOLERANCE = 1e-2
_MAX_ITERATIONS = 40


@dataclass(frozen=True)
class Choice:
    bandwidth: float
    caps: tuple[float, ...]  # the chosen one, then looser ones in case it costs events on all of the data
    trials: tuple[Trial, ...]


@dataclass(frozen=True)
class _Outcome:
    trial: Trial
    cap: float
    losses: FloatArray  # one for each source set that could be scored


def of_those_that_ran(counts: Counts, data: Binned) -> Counts:
    return replace(counts, members=counts.members[:, data.table.design.ran])


def usual_choice(counts: Counts, population: Population, bandwidth: float | None) -> Choice:
    """Without a search: the cap of independent sources, which gives way to the population or to none."""
    independent = float(population.crowd.reach(population.hazards(counts).sum()))
    loosest = population.crowd.size if population.is_given else math.inf
    return Choice(bandwidth or BANDWIDTHS[1], (independent, loosest), ())


def choose(
    data: Binned,
    population: Population,
    n_features: int,
    bandwidth: float | None,
    rng: np.random.Generator,
    on_progress: Callable[[float], None],
) -> Choice:
    table, axis = data.table, data.axis
    independent, loosest = usual_choice(of_those_that_ran(data.counts, data), population, bandwidth).caps
    in_first = np.zeros(table.n_cascades, dtype=bool)
    in_first[table.shuffled(int(rng.integers(2**31)))[::2]] = True
    first, second = (
        of_those_that_ran(Counts.of(table, axis, table.weights * half), data) for half in (in_first, ~in_first)
    )
    halves = first, second
    scorable = [_scorable(train, test) for train, test in (halves, halves[::-1])]
    scored = scorable[0] | scorable[1]
    if not scored.any():
        return Choice(bandwidth or BANDWIDTHS[0], (loosest,), ())

    # Each half draws its own features: they hold event times, so shared ones would leak the held-out half.
    problems = [Problem(half, population, n_features, rng) for half in halves]
    bandwidths = BANDWIDTHS if bandwidth is None else (bandwidth,)
    trials: list[Trial] = []

    def attempt(h: float, cap: float) -> _Outcome:
        losses, explained = np.zeros(table.n_sets), 0.0
        for fold, (problem, test) in enumerate(zip(problems, halves[::-1], strict=True)):
            done = (len(trials) + fold / 2) / (len(bandwidths) + 1 + len(CAP_SHARES))
            likelihood = problem.likelihood(h)
            weights = problem.solve(likelihood, cap, _TOLERANCE, _MAX_ITERATIONS, partial(on_progress, done)).weights
            losses += scorable[fold] * _held_out_losses(likelihood.expected(weights)[: table.n_sets], test, axis)
            explained += likelihood.explained_share(weights) / 2
        losses = losses[scored] / np.maximum(_mean_sizes(halves)[scored], 1)
        trials.append(Trial(h, cap if math.isfinite(cap) else None, float(losses.mean()), explained))
        return _Outcome(trials[-1], cap, losses)

    outcomes = [attempt(h, independent) for h in bandwidths]
    lowest = min(outcomes, key=lambda outcome: outcome.trial.held_out_loss)
    best = next(outcome for outcome in outcomes if not _clearly_better(lowest, outcome, _SMOOTHING_CONFIDENCE))
    if loosest > 1.01 * independent:
        looser = attempt(best.trial.bandwidth, loosest)
        if best.trial.explained_share < _FULLY_EXPLAINED or _clearly_better(looser, best, _CAP_CONFIDENCE):
            best = looser
    for share in CAP_SHARES:
        tighter = attempt(best.trial.bandwidth, share * independent)
        if tighter.trial.explained_share < LEAST_EXPLAINED:
            break
        if _clearly_better(tighter, best, _CAP_CONFIDENCE):
            best = tighter
    caps = sorted({cap for cap in (independent, loosest) if cap > best.cap} | {best.cap})
    return Choice(best.trial.bandwidth, tuple(caps), tuple(trials))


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


def _clearly_better(one: _Outcome, other: _Outcome, confidence: float) -> bool:
    """A one-sided paired t-test."""
    gains = other.losses - one.losses
    n = len(gains)
    return n > 1 and bool(gains.mean() > stdtrit(n - 1, confidence) * gains.std(ddof=1) / math.sqrt(n))
