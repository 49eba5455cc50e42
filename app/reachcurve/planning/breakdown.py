"""The reasons for a set of sources: what each one brings, the curve, and what the numbers rest on."""

from __future__ import annotations

from collections.abc import Collection
from math import isnan

from reachcurve.model.model import Model
from reachcurve.notices import Notice, quote_some, some_sources
from reachcurve.planning.limits import THIN_CASCADES
from reachcurve.planning.offer import Offer
from reachcurve.planning.results import Breakdown, Seed


def break_down(offer: Offer, rows: list[int], trials: Collection[int] = ()) -> Breakdown:
    objective = offer.objective.take(rows)
    reached = objective.reached([])
    alone, losses = offer.objective.alone[rows].tolist(), objective.losses(range(len(rows))).tolist()
    seen = offer.cascades_seen[rows].tolist()
    usual = offer.model.dose_response.usual[offer.model_rows[rows]].tolist()
    seeds = tuple(
        Seed(
            offer.ids[row],
            objective.add(reached, index),
            alone[index],
            losses[index],
            offer.cost([row]),
            seen[index],
            included=index < len(offer.pinned),
            amount=offer.amounts.get(offer.ids[row], None if isnan(usual[index]) else usual[index]),
            delay=offer.delays.get(offer.ids[row], 0.0),
            trial=row in trials,
        )
        for index, row in enumerate(rows)
    )
    outlook = offer.campaign(rows).outlook(offer.deadline)
    warnings = warnings_for(offer, rows, outlook.warnings, trials)
    return Breakdown(**{**vars(outlook), "warnings": warnings}, seeds=seeds, cost=offer.cost(rows))


def warnings_for(
    offer: Offer, rows: list[int], caveats: tuple[Notice, ...], trials: Collection[int] = ()
) -> tuple[Notice, ...]:
    found = [*offer.warnings, *caveats]
    if unpriced := offer.names(offer.unpriced(rows)):
        message = f"The total cost is unknown, as there is no cost for {quote_some(unpriced)}."
        found.append(Notice("missing_costs", message, some_sources(unpriced)))
    picks = [row for row in rows[len(offer.pinned) :] if row not in trials]
    return (*found, *thin_picks(offer.model, offer.names(picks)))


def thin_picks(model: Model, picks: list[str]) -> list[Notice]:
    row_of, seen = model.index_of, model.cascades_seen
    thin = [source for source in picks if source not in row_of or seen[row_of[source]] < THIN_CASCADES]
    message = (
        f"Picked on fewer than {THIN_CASCADES} cascades each: {quote_some(thin)}. Picking the "
        "best-looking sources favours those that were lucky, so expect less than estimated, or try them again first."
    )
    return [Notice("thin_picks", message, some_sources(thin) | {"fewer_than": THIN_CASCADES})] if thin else []


def certified(influence: float, bound: float, optimal: bool) -> tuple[float, float]:
    """The upper bound, which rounding must not put below the reach, and the share of it that is reached."""
    bound = influence if optimal else max(bound, influence)
    return bound, influence / bound if bound else 1.0
