"""What the best-ranked sources promised, and what they delivered.

Whoever picks the highest estimates also picks the estimates that luck has raised. The model's are posterior means,
which allows for that as far as its prior is right. What is left shows only in later campaigns.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from numbers import Real

import numpy as np

from reachcurve.cascade import Cascade
from reachcurve.errors import InvalidInput
from reachcurve.model.model import Model
from reachcurve.notices import quote
from reachcurve.planning.plan import select_seeds
from reachcurve.track_record.limits import MAX_LISTED
from reachcurve.track_record.results import Pick, Picks
from reachcurve.track_record.trials import Case, Trial

_LARGEST_PLAN = 50


@dataclass(frozen=True)
class Picked:
    """One model's best-ranked sources, and the campaigns that any of them ran in."""

    ranks: dict[str, int]  # best first
    trials: list[Trial]
    correction: float | None
    later_reach: tuple[float, float] | None = None  # of a plan, and of the sources with the largest past means


def check_top(top: float) -> None:
    if isinstance(top, bool) or not isinstance(top, float | Real) or not 0 < float(top) <= 1:
        raise InvalidInput(f"top is {quote(top)}; give a share above 0 and up to 1, such as 0.1", field="top")


def pick(model: Model, trials: Sequence[Trial], top: float, correction: float | None = None) -> Picked:
    """The best `top` of the known sources that ran again, by their reach alone. Outcomes play no part."""
    ran = {source for trial in trials for source in trial.case.run}
    ranking = (model.source_ids[row] for row in np.argsort(-model.solo_reach, kind="stable").tolist())
    ranked = [(source, rank) for rank, source in enumerate(ranking, 1) if source in ran]
    ranks = dict(ranked[: math.ceil(top * len(ranked) * (1 - 1e-9))])
    return Picked(ranks, [trial for trial in trials if not ranks.keys().isdisjoint(trial.case.run)], correction)


def with_later_reach(
    picked: Picked, model: Model, means: Mapping[str, float], trials: Sequence[Trial], cascades: Mapping[str, Cascade]
) -> Picked:
    """Compares two choices of as many sources as were picked, among those that ran again. `means` are the past ones."""
    own: dict[str, list[Case]] = {}
    for trial in trials:
        for source in trial.case.run.keys() & means.keys() & model.index_of.keys():
            own.setdefault(source, []).append(trial.case)
    if not (k := min(len(picked.ranks), len(own), _LARGEST_PLAN)):
        return picked

    def reach(sources: Iterable[str]) -> float:
        """A person counts once, if named. A campaign of several sources gives each an equal share."""
        missed: defaultdict[str, float] = defaultdict(lambda: 1.0)
        unnamed = 0.0
        for source in sources:
            chances: defaultdict[str, float] = defaultdict(float)
            for case in own[source]:
                cascade, share = cascades[case.id], 1 / len(case.run) / len(own[source])
                people = compress(cascade.reached or (), np.less_equal(cascade.events, case.t))
                named = [person for person in people if person is not None and model.measure == "responses"]
                unnamed += share * (case.observed - len(named))
                for person in named:
                    chances[person] += share
            for person, chance in chances.items():
                missed[person] *= 1 - chance
        return unnamed + len(missed) - math.fsum(missed.values())

    plan = select_seeds(model, k, candidates=sorted(own), strategy="greedy")
    by_mean = sorted(own, key=lambda source: (-means[source], source))[:k]
    return replace(picked, later_reach=(reach(seed.source for seed in plan.seeds), reach(by_mean)))


def correction(earlier: Sequence[tuple[float, float]]) -> float:
    """The factor for a promise, from pairs of what earlier picks promised and delivered.

    Their ratio is drawn toward 1 by the share of its square that noise explains, as in a James-Stein estimator. So one
    campaign, or one runaway among many, corrects nothing.
    """
    promised, delivered = np.reshape(earlier, (-1, 2)).T
    gap, noise = (delivered - promised).sum(), np.square(delivered - promised).sum()
    return float(1 + (gap - noise / gap) / promised.sum()) if gap**2 > noise and promised.any() else 1.0


def picks_of(picked: Sequence[Picked], predicted_over_observed: float | None) -> Picks | None:
    """Over one cut, or several."""
    trials = [trial for each in picked for trial in each.trials]
    if not trials:
        return None
    promised, delivered = _totals(trials)
    corrected = [each.correction * _totals(each.trials)[0] for each in picked if each.correction is not None]
    ranks: dict[str, int] = {}
    own: dict[str, list[Trial]] = {}
    for each in picked:
        ranks |= {source: min(rank, ranks.get(source, rank)) for source, rank in each.ranks.items()}
        for trial in each.trials:
            for source in each.ranks.keys() & trial.case.run:
                own.setdefault(source, []).append(trial)
    best = sorted(ranks, key=lambda source: (ranks[source], source))[:MAX_LISTED]
    reached = [each.later_reach for each in picked if each.later_reach]
    return Picks(
        len(ranks),
        len(trials),
        promised,
        delivered,
        delivered / promised if promised else None,
        promised / delivered / predicted_over_observed if delivered and predicted_over_observed else None,
        sum(corrected) if corrected else None,
        tuple(Pick(source, ranks[source], len(own[source]), *_totals(own[source])) for source in best),
        *(np.mean(reached, axis=0).tolist() if reached else ()),
    )


def _totals(trials: Sequence[Trial]) -> tuple[float, float]:
    return math.fsum(trial.expected for trial in trials), math.fsum(trial.case.observed for trial in trials)
