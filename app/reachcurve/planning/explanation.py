"""Why a source is in a plan, or is not: its record, who covers its audience, and the best plan that differs in it."""

from dataclasses import dataclass, replace

import numpy as np

from reachcurve.figures import about, between, chance, counted, exact
from reachcurve.notices import quote, quote_some
from reachcurve.planning.offer import Offer
from reachcurve.planning.outlook import first_values
from reachcurve.planning.overlap import neighbours, overlap_learned
from reachcurve.planning.problem import SAME_COST, SAME_REACH, Choice, Problem, without
from reachcurve.planning.results import Alternative, Explanation, Reason, Strategy
from reachcurve.planning.search import solve

_EFFORT = 2  # of all alternatives together, in single plans
_COVERING = 5  # picks that are named
_REASONS: dict[Reason, str] = {
    "included": "is in the plan because you included it",
    "picked": "was picked for what it adds",
    "trial": "was picked as a trial, for what it would teach",
    "excluded": "was not picked because you excluded it",
    "not_a_candidate": "was not picked because it is not among the candidates",
    "unproven": "was not picked because it has run too seldom to be a candidate",
    "unpriced": "was not picked because it has no cost",
    "no_room": "was not picked because the limits leave no room for it",
    "gave_way": "would be picked for this round alone, but gave way to a trial",
    "tied": "was not picked, but a plan with it is as good",
    "covered": "was not picked because the picks already reach too much of its audience",
    "dear": "was not picked because it brings too little for its cost",
    "small": "was not picked because it brings too little",
}


@dataclass(frozen=True)
class Explainer:
    """`best` is the plan for this round alone, with which alternatives are compared. `chosen` may have `trials`."""

    offer: Offer
    problem: Problem
    strategy: Strategy
    best: Choice
    chosen: Choice
    trials: list[int]

    def explain(self, row: int) -> Explanation:
        offer, rows = self.offer, self.chosen.rows
        others = [other for other in rows if other != row]
        objective, model_rows = offer.objective.take([*others, row]), offer.model_rows[[*others, row]]
        learned = overlap_learned(offer.model)[model_rows]
        covering = neighbours(offer.model, objective, model_rows, len(others), learned & learned[-1], _COVERING)
        alone, lower, upper = first_values(offer.campaign([row]).curve(offer.deadline))
        other, optimal = self._alternative(row)
        alternative = loss = None
        if other is not None:
            added, dropped = offer.differences(self.best.rows, other.rows)
            alternative = Alternative(added, dropped, other.value, offer.cost(other.rows), optimal)
            loss = self.best.value - other.value
        gain = float(objective.losses(range(len(model_rows)))[-1])
        found = Explanation(
            offer.ids[row],
            in_plan=row in rows,
            reason=self._reason(row, gain, other),
            message="",
            cascades=int(offer.cascades_seen[row]),
            cost=offer.cost([row]),
            alone=alone,
            lower=lower,
            upper=upper,
            gain=gain,
            overlap_learned=bool(learned[-1]),
            covered_by=covering,
            loss_if_included=0.0 if row in self.best.rows else loss,
            loss_if_excluded=loss if row in self.best.rows else 0.0,
            alternative=alternative,
        )
        return replace(found, message=self._in_words(found, row in self.best.rows, bool(others)))

    def _alternative(self, row: int) -> tuple[Choice | None, bool]:
        """The best plan without a source that the best one has, or with one that it lacks; and whether it is proven."""
        problem = self.problem
        if row in self.best.rows:
            pinned = [each for each in problem.pinned if each != row]
            problem = replace(problem, free=without(problem.free, [row]), pinned=pinned, tables={})
        else:
            problem = problem.holding([row])
            lacks_price = (problem.budget < np.inf or problem.target is not None) and self.offer.unpriced([row])
            if lacks_price or len(problem.pinned) > problem.k or problem.cost(problem.pinned) > problem.ceiling:
                return None, False
        solution = solve(problem, self.strategy, min(_EFFORT / len(self.offer.explained), 1))
        return solution.choice, solution.optimal

    def _reason(self, row: int, gain: float, other: Choice | None) -> Reason:
        problem, best = self.problem, self.best
        if row in self.chosen.rows:
            return "included" if row in problem.pinned else "trial" if row in self.trials else "picked"
        if barred := self.offer.why_barred(row):
            return barred
        if row in best.rows:
            return "gave_way"
        if other is None:
            return "no_room"
        if problem.meets_target(best.value):
            as_good = problem.meets_target(other.value) and other.cost <= best.cost * (1 + SAME_COST)
        else:
            as_good = other.value >= best.value * (1 - SAME_REACH)
        replaces = not {*best.rows} <= {*other.rows}
        if replaces and as_good:
            return "tied"
        # To earn a place it must beat the weakest pick or, where there is room to spare, add anything worth adding.
        bar = bar_per_cost = problem.least_gain * best.value
        if replaces:
            picks, losses = best.rows[len(problem.pinned) :], problem.objective.losses(best.rows)[len(problem.pinned) :]
            bar, bar_per_cost = losses.min(), (losses / problem.divisors[picks]).min() * problem.divisors[row]
        if gain < bar_per_cost < problem.objective.alone[row]:
            return "covered"
        return "dear" if problem.priced and gain > bar else "small"

    def _in_words(self, found: Explanation, in_best: bool, has_company: bool) -> str:
        runs = counted(found.cascades, "period" if self.offer.model.timeline else "campaign")
        record = f"It ran in {runs}, and" if found.cascades else "It never ran, and"
        said = [
            f"{quote(found.source)} {_REASONS[found.reason]}.",
            f"{record} is expected to bring {about(found.alone)} alone ({between(found.lower, found.upper)}).",
        ]
        if has_company:
            said.append(f"Beside the {'other ' * found.in_plan}picks it {'adds' if found.in_plan else 'would add'}")
            said.append(f"{about(found.gain)}.")
            if not found.overlap_learned:
                said.append("That rests on an assumed overlap, as the data does not show whom it overlaps.")
            if found.covered_by:
                most = found.covered_by[0]
                said.append(
                    f"It overlaps most with {quote(most.source)}, which reaches {chance(most.share)} of its audience."
                )
        if (other := found.alternative) is not None:
            said.append(f"The best plan {'found ' * (not other.optimal)}{'without' if in_best else 'with'} it")
            said.append(f"{self._difference(other, found.source)}.")
        return " ".join(said)

    def _difference(self, other: Alternative, source: str) -> str:
        changes = [
            f"{verb} {quote_some(rest)}"
            for verb, ids in (("drops", other.dropped), ("takes", other.added))
            if (rest := [each for each in ids if each != source])
        ]
        loss, best = self.best.value - other.influence, self.best
        if not self.problem.meets_target(best.value):
            same = abs(loss) <= SAME_REACH * best.value
            outcome = "brings as much" if same else f"brings {about(abs(loss))} {'less' if loss > 0 else 'more'}"
        elif not self.problem.meets_target(other.influence):
            outcome = "misses the target"
        else:
            verb = "has a size of" if self.offer.prices is None else "costs"
            outcome = f"{verb} {exact(other.cost or 0)}, against {exact(best.cost)}"
        return f"{', '.join(changes)}, and {outcome}" if changes else outcome
