"""Whose audiences overlap. What two sources share is their two reaches alone, less their reach together."""

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.model.model import Model
from reachcurve.notices import Notice, quote, some_sources
from reachcurve.planning.arguments import deadline_of, whole_number
from reachcurve.planning.greedy import leaders
from reachcurve.planning.limits import DEFAULT_NEIGHBOURS, MAX_NEIGHBOURS, NEGLIGIBLE_GAIN
from reachcurve.planning.objective import Objective, objective_at
from reachcurve.planning.offer import Offer
from reachcurve.planning.outlook import caveats_of, first_values
from reachcurve.planning.results import Neighbour, Neighbours, Overlap


def find_overlap(model: Model, source: str, t: float | None = None, *, top: int = DEFAULT_NEIGHBOURS) -> Neighbours:
    """The `top` sources that share most of this one's audience by `t` (default: the horizon), among all."""
    if not isinstance(source, str):
        raise InvalidInput(f"source is {quote(source)}; give one id, as a string", field="source")
    top, deadline = whole_number("top", top, 1, MAX_NEIGHBOURS), deadline_of(model, t)
    if source not in model.index_of:
        message = f"source: the model never saw {quote(source)} as a source{model.near_misses([source])}"
        raise UnknownSource(message, some_sources([source]), field="source")
    row, learned, curve = model.index_of[source], overlap_learned(model), model.influence([source], deadline)
    found, warnings = tuple[Neighbour, ...](), list(caveats_of(curve))
    if learned[row]:
        objective = objective_at(model, deadline)
        found = neighbours(model, objective, np.arange(len(learned)), row, learned, top)
        if unseen := int(np.count_nonzero(~learned[: len(model.source_ids)] & (model.solo_reach > 0))):
            message = f"Nothing shows whom {unseen:,} other source(s) reach, so they are not compared."
            warnings.append(Notice("overlap_partly_unknown", message, {"count": unseen}))
    else:
        advice = "" if model.timeline else " Record who responds to it, or combine it with the others in many ways."
        message = f"The data does not show whom {quote(source)} overlaps.{advice}"
        warnings.insert(0, Notice("overlap_unknown", message, some_sources([source])))
    return Neighbours(deadline, model.measure, source, *first_values(curve), bool(learned[row]), found, tuple(warnings))


def overlap_learned(model: Model) -> BoolArray:
    """For each of the model's rows, whether the data shows whom it overlaps.

    Otherwise the model has it overlap everyone alike, and a ranking by overlap would be a ranking by size.
    """
    fitted, learned = model.report.fitted, np.zeros(model.function.n_rows, dtype=bool)
    if fitted.overlap_from == "ids" or any(each.name == "combinations" and each.share for each in fitted.candidates):
        learned[: len(model.source_ids)] = model.history.linked & model.history.answered
    return learned


def neighbours(
    model: Model, objective: Objective, model_rows: IndexArray, row: int, among: BoolArray, count: int
) -> tuple[Neighbour, ...]:
    """The rows `among` these that share most with one row, the most first."""
    shared, alone = _shared_with(objective, row), objective.alone
    notable = among & (shared > NEGLIGIBLE_GAIN * alone[row]) & (alone[row] > 0)
    notable[row] = False
    return tuple(
        Neighbour(
            model.source_ids[model_rows[other]],
            float(shared[other]),
            float(shared[other] / alone[row]),
            float(shared[other] / alone[other]),
            int(model.cascades_seen[model_rows[other]]),
        )
        for other in leaders(shared, notable, count).tolist()
    )


def overlap_table(offer: Offer, most: int) -> Overlap:
    """Among the included sources, or the `most` largest of them."""
    rows = np.array(offer.pinned, dtype=np.int64)
    rows = rows[np.sort(np.argsort(-offer.objective.alone[rows], kind="stable")[:most])]
    objective, shared = offer.objective.take(rows).compact(), np.zeros((len(rows), len(rows)))
    for index in range(len(rows)):
        shared[index] = _shared_with(objective, index)
    shared = np.minimum(shared, shared.T)  # equal but for rounding
    np.fill_diagonal(shared, offer.objective.alone[rows])
    learned = overlap_learned(offer.model)[offer.model_rows[rows]]
    return Overlap(tuple(offer.names(rows)), tuple(map(tuple, shared.tolist())), tuple(learned.tolist()))


def _shared_with(objective: Objective, row: int) -> FloatArray:
    shared = objective.alone - objective.gains(objective.reached([row]))
    return np.asarray(np.clip(shared, 0, objective.alone[row], out=shared))
