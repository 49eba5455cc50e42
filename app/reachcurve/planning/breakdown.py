"""The reasons for a set of sources: what each one brings, the curve, and what the numbers rest on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from reachcurve.model.model import Curve
from reachcurve.notices import Notice, quote_some
from reachcurve.planning.limits import THIN_CASCADES
from reachcurve.planning.offer import Offer

_TIMES_PAST_HORIZON = 20
_SAID_BY_THE_OFFER = ("empty_set", "unknown_sources")


@dataclass(frozen=True)
class Seed:
    source: str
    gain: float  # over the seeds before it
    alone: float
    loss_if_dropped: float  # with all the other seeds kept
    cost: float | None
    cascades: int  # in which the model saw it
    included: bool  # named by the user rather than picked


@dataclass(frozen=True)
class PlanCurve:
    """From 0 to the horizon or the deadline, whichever is later."""

    t: tuple[float, ...]
    influence: tuple[float, ...]
    lower: tuple[float, ...]
    upper: tuple[float, ...]


@dataclass(frozen=True)
class Breakdown:
    """The gains of `seeds` sum to `influence`, the set's expected events by `t`, with its 90% interval."""

    t: float
    seeds: tuple[Seed, ...]
    influence: float
    lower: float
    upper: float
    cost: float | None
    curve: PlanCurve
    warnings: tuple[Notice, ...]


def break_down(offer: Offer, rows: list[int]) -> Breakdown:
    model, objective = offer.model, offer.objective.take(rows)
    reached = objective.reached([])
    alone, losses = offer.objective.alone[rows].tolist(), objective.losses(range(len(rows))).tolist()
    seen = cascades_seen(offer, rows)
    seeds = tuple(
        Seed(
            offer.ids[row],
            objective.add(reached, index),
            alone[index],
            losses[index],
            offer.cost([row]),
            seen[index],
            included=index < len(offer.pinned),
        )
        for index, row in enumerate(rows)
    )
    later = np.linspace(min(model.horizon, offer.deadline), offer.deadline, _TIMES_PAST_HORIZON)
    curve = model.influence(offer.names(rows), np.union1d(model.times(None), later), offer.unknown)
    then = at_deadline(offer, rows)
    return Breakdown(
        offer.deadline,
        seeds,
        float(then.influence[0]),
        float(then.lower[0]),
        float(then.upper[0]),
        offer.cost(rows),
        PlanCurve(*(tuple(values.tolist()) for values in (curve.t, curve.influence, curve.lower, curve.upper))),
        warnings_for(offer, rows, then),
    )


def at_deadline(offer: Offer, rows: list[int]) -> Curve:
    return offer.model.influence(offer.names(rows), offer.deadline, offer.unknown)


def warnings_for(offer: Offer, rows: list[int], curve: Curve) -> tuple[Notice, ...]:
    found = [*offer.warnings, *(notice for notice in curve.warnings if notice.code not in _SAID_BY_THE_OFFER)]
    if unpriced := offer.names(offer.unpriced(rows)):
        found.append(Notice("missing_costs", f"The total cost is unknown, as costs lacks {quote_some(unpriced)}."))
    return (*found, *thin_picks(offer, rows[len(offer.pinned) :]))


def thin_picks(offer: Offer, picks: list[int]) -> list[Notice]:
    thin = [row for row, seen in zip(picks, cascades_seen(offer, picks), strict=True) if seen < THIN_CASCADES]
    message = (
        f"Picked on fewer than {THIN_CASCADES} cascades each: {quote_some(offer.names(thin))}. Picking the "
        "best-looking sources favours those that were lucky, so expect less than estimated, or try them again first."
    )
    return [Notice("thin_picks", message)] if thin else []


def cascades_seen(offer: Offer, rows: list[int]) -> list[int]:
    seen = offer.model.cascades_seen
    return [int(seen[row]) if row < len(seen) else 0 for row in offer.model_rows[rows].tolist()]


def certified(influence: float, bound: float, optimal: bool) -> tuple[float, float]:
    """The upper bound, which rounding must not put below the reach, and the share of it that is reached."""
    bound = influence if optimal else max(bound, influence)
    return bound, influence / bound if bound else 1.0
