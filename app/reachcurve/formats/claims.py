"""What a plan or a split may claim for itself, in words. The terminal and the report both say it."""

import math
from collections.abc import Iterable

from reachcurve.figures import counted, exact, guaranteed
from reachcurve.notices import Notice
from reachcurve.planning.results import Allocation, Evaluation, Frontier, Plan

OF_THE_SEARCH = "That is about the search, not about how right the model is."
FOLLOWS_DEMAND = "Spend that followed demand looks more effective than it is."

_STOPS = {
    "no_gain": "No other source adds as much as a thousandth.",
    "no_candidates": "No candidate is left.",
    "target": "The target is met.",
}


def claim(decision: Plan | Allocation, priced: bool) -> str:
    if misses_target(decision.warnings):
        return "The target is not met."
    stop = _STOPS.get(decision.stop_reason) if isinstance(decision, Plan) else None
    return " ".join(filter(None, (stop, _certificate(decision, priced), OF_THE_SEARCH)))


def misses_target(warnings: Iterable[Notice]) -> bool:
    return any(warning.code in ("target_unreachable", "target_not_met") for warning in warnings)


def among(answer: Plan | Evaluation | Allocation | Frontier) -> str:
    if not answer.left_out:
        return ""
    return f", among {counted(answer.considered, 'source')}; {answer.left_out:,} more took no part"


def _certificate(decision: Plan | Allocation, priced: bool) -> str:
    noun = "plan" if isinstance(decision, Plan) else "split"
    if decision.cost_lower_bound is not None:
        if decision.optimal:
            how = "for less" if priced else "with fewer sources"
        else:
            least = exact(math.floor(100 * decision.cost_lower_bound) / 100)
            how = f"for under {least}" if priced else f"with under {least} sources"
        return f"Under this model no {noun} meets the target {how}{among(decision)}."
    if decision.optimal:
        return f"Under this model no allowed {noun} does better{among(decision)}."
    share = guaranteed(decision.share_of_best or 0)
    return f"Under this model that is at least {share} of what the best allowed {noun} gets{among(decision)}."
