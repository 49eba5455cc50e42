"""Picks that are valued for what they would teach, for someone who will plan again.

A source's worth over R rounds is its finite-horizon index: the sure reach a round that is as good as trying the source
j times, and then keeping whichever of the two looks better,

    j * (index - mean) = (R - j) * E[max(mean after j trials - index, 0)],    at the best j.

The mean after j trials is taken as log-normal, with the part of today's variance that those trials would resolve.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from reachcurve.arrays import FloatArray
from reachcurve.figures import about, exact
from reachcurve.model.model import Model
from reachcurve.model.outcomes import TINY, finer_scores
from reachcurve.model.snapshot import FeaturesAt
from reachcurve.notices import quote_some
from reachcurve.planning.objective import Objective
from reachcurve.planning.offer import Offer
from reachcurve.planning.problem import Choice, Problem
from reachcurve.planning.results import Strategy, Trials
from reachcurve.planning.search import in_order, solve

_MORE_TRIALS = 3  # the ratio between the numbers of trials that are compared: the index is flat near the best
_NEWTON_STEPS = 6
_MOST_DOUBT = 4.0  # a relative variance: where the mean is near 0, the ratio is mostly rounding


def with_trials(
    offer: Offer, problem: Problem, best: Choice, rounds: int, strategy: Strategy
) -> tuple[Choice, list[int]]:
    """The plan for the first of so many rounds, and its trials. `best` is the plan for one round alone."""
    if problem.target is not None and not problem.meets_target(best.value):
        return best, []
    bonus = _worth_of_learning(offer, best, rounds) * problem.open
    lessons = Objective.of((FeaturesAt(float(bonus.sum()), sparse.diags_array(bonus).tocsr(), np.zeros(len(bonus))),))
    curious = replace(problem, objective=Objective(problem.objective.parts + lessons.parts), tables={})
    if problem.target is not None:
        curious = replace(curious, target=None, budget=best.cost)
    rows = solve(curious, strategy, known=curious.choice(best.rows)).choice.rows
    trials = _trials_among(problem, bonus, best.rows, rows)
    if not trials:
        return best, []
    if problem.target is None:
        return in_order(problem, rows), trials
    completed = solve(problem.holding(trials), strategy).choice
    return (in_order(problem, completed.rows), trials) if problem.meets_target(completed.value) else (best, [])


def cost_of_trials(offer: Offer, best: Choice, chosen: Choice, trials: list[int], rounds: int) -> Trials:
    tried, gone = offer.names(trials), offer.differences(best.rows, chosen.rows)[1]
    forgone, cost, cost_without = max(best.value - chosen.value, 0.0), offer.cost(chosen.rows), offer.cost(best.rows)
    message = f"No trial would pay within {rounds:,} rounds, so this is the plan for one round."
    if trials:
        price = f"{about(forgone)} less ({forgone / best.value:.1%})" if forgone else "no less"
        if offer.prices is not None and cost is not None and cost_without is not None and cost != cost_without:
            price += f", and costs {exact(cost)} against {exact(cost_without)}"
        message = (
            f"Picked for what {'it' if len(tried) == 1 else 'they'} would teach over {rounds:,} rounds: "
            f"{quote_some(tried)}{f', instead of {quote_some(gone)}' if gone else ''}. "
            f"Beside the best plan for this round alone, this one brings {price}."
        )
    return Trials(rounds, tuple(tried), gone, forgone, cost_without, message)


def _trials_among(problem: Problem, bonus: FloatArray, before: list[int], after: list[int]) -> list[int]:
    """The newcomers, but for those that only use up money: they teach less for their size than what made way."""
    new, gone = sorted({*after} - {*before}), sorted({*before} - {*after})
    alone = problem.objective.alone
    if not problem.priced:
        return new
    bar = bonus[gone].sum() / (alone[gone].sum() + TINY)
    return [row for row in new if bonus[row] >= bar * alone[row]]


def _worth_of_learning(offer: Offer, best: Choice, rounds: int) -> FloatArray:
    """In reach. It goes by what a source adds beside the others: there is little to learn of a covered audience."""
    model, objective = offer.model, offer.objective
    adds = objective.gains(objective.reached(best.rows))
    adds[best.rows] = objective.losses(best.rows)
    rows = np.minimum(offer.model_rows, len(model.source_ids))
    # A source that is recorded in one cascade with others is seen through their luck too.
    data = model.report.data
    others = max(model.cascades_seen.sum() / max(data.cascades - data.controls, 1) - 1, 0)
    whole = model.intervals.alone[rows, -1] + TINY
    beside = min(others, max(len(best.rows) - 1, 0)) * whole[best.rows].sum() / max(len(best.rows), 1)
    noise = _outcome_variance(model, whole + beside) / whole**2
    return np.asarray(adds * (learning_index(_relative_variances(model)[rows], noise, rounds) - 1))


def learning_index(doubt: FloatArray, noise: FloatArray, rounds: int) -> FloatArray:
    """As a multiple of the mean. `doubt` is the relative variance of the mean, and `noise` that of one outcome."""
    best, trials = np.ones(len(doubt)), 1
    while trials < rounds:
        resolved = doubt * trials * doubt / (trials * doubt + noise + TINY)
        spread, index, later = np.sqrt(np.log1p(resolved)) + TINY, best, rounds - trials
        for _ in range(_NEWTON_STEPS):
            score = spread / 2 - np.log(index) / spread
            index = (trials + later * ndtr(score)) / (trials + later * ndtr(score - spread))
        best, trials = np.maximum(best, index), trials * _MORE_TRIALS
    return best


def _relative_variances(model: Model) -> FloatArray:
    """Of each source's reach. An error that all sources share changes no ranking, so it is left out."""
    intervals = model.intervals
    variances = (intervals.deviations[:, -1] / (intervals.alone[:, -1] + TINY)) ** 2
    if intervals.shared is not None:
        variances += ((intervals.shared.level - np.median(intervals.shared.level, axis=0)) ** 2).sum(axis=1)
    return np.asarray(np.minimum(variances, _MOST_DOUBT))


def _outcome_variance(model: Model, added: FloatArray) -> FloatArray:
    """Of one campaign whose sources are expected to add so much by the horizon."""
    means = added + (model.baseline.rate * model.horizon if model.baseline else 0)
    if model.outcomes is None:  # as on a timeline: the held-out miss shows the luck, which is at least that of counting
        miss = model.report.held_out.absolute_error if model.report.held_out else None
        return np.maximum(means, np.pi / 2 * (miss or 0) ** 2)
    launch, (finer, chances) = model.outcomes.launch, finer_scores()
    outcomes = launch.quantiles[1:] @ finer
    relative = outcomes**2 @ chances / (outcomes @ chances + TINY) ** 2 - 1
    worth = model.outcomes.worth
    return np.asarray(np.maximum(np.interp(means / worth, launch.means[1:], relative) * means**2, worth * means))
