"""What a user may spend on, by id: checked, and turned into a market on rows."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np

from reachcurve.arrays import FloatArray, IndexArray
from reachcurve.errors import InvalidInput
from reachcurve.figures import exact
from reachcurve.model.component import Activation
from reachcurve.model.model import Model, PerSource, Unknown
from reachcurve.notices import Notice, advise, quote, quote_some, some_sources
from reachcurve.planning.arguments import amount, by_id, excluded_ids, known_ids, per_source, price
from reachcurve.planning.dates import all_come_by
from reachcurve.planning.limits import MAX_SPLIT_SOURCES
from reachcurve.planning.outlook import Campaign
from reachcurve.planning.spend.convex import OneRun
from reachcurve.planning.spend.market import Market, Reach, scaled_to
from reachcurve.planning.spend.schedule import ManyPeriods
from reachcurve.planning.spend.span import Span
from reachcurve.planning.spend.spending import Spending

Limits = Mapping[str, Mapping[str, float | None]]

_LIMITS = ("min", "max", "smallest")


@dataclass(frozen=True, eq=False)
class Terms:
    span: Span
    deadline: float
    unknown: Unknown
    ids: tuple[str, ...]  # of the market's rows, sorted
    market: Market
    prices: PerSource
    delays: PerSource
    warnings: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        span: Span,
        t: float | None,
        limits: Limits | None,
        prices: PerSource | None,
        delays: PerSource | None,
        smallest_spend: float,
        candidates: Iterable[str] | None,
        exclude: Iterable[str],
        unknown: Unknown,
    ) -> Terms:
        model = span.model
        require_amounts(model)
        ids, warnings = _on_offer(model, candidates, exclude, unknown)
        span.check_size(len(ids))
        limits = {source: _checked(source, given) for source, given in by_id("limits", limits, "{'max': 3}").items()}
        prices = {source: price("prices", source, given) for source, given in by_id("prices", prices).items()}
        delays, notices = per_source(model, "delays", delays, unknown)
        if t is None:
            t = model.horizon if span.periods is None else all_come_by(model, max(delays.values(), default=0))
        deadline = float(model.times([t])[0])
        limited, of_limits = known_ids(model, "limits", limits, unknown)
        warnings += notices + of_limits + known_ids(model, "prices", prices, unknown)[1]
        offered = set(ids)
        if barred := [source for source in limited if limits[source].get("min") and source not in offered]:
            raise InvalidInput(
                f"limits gives {quote_some(barred)} a min, but it is excluded, is no candidate, or has no recorded "
                "amounts; drop the min, or offer the source",
                code="min_not_offered",
                field="limits",
            )
        activation = Campaign(model, ids, unknown, {}, delays).activation()
        unit_prices = np.array([prices.get(source, 1.0) for source in ids], dtype=np.float64)
        most = span.most(activation.rows).sum(axis=0)
        ranges = _ranges(ids, limits, most, unit_prices, amount("smallest_spend", smallest_spend))
        if dropped := list(compress(ids, (ranges[1] == 0) & _given(ids, limits, "max", most).astype(bool))):
            message = (
                f"Left out, as the smallest worthwhile amount is above their max: {quote_some(dropped)}. "
                "The default max is the largest amount tried."
            )
            warnings.append(Notice("smallest_above_max", message, some_sources(dropped)))
        market = _market(span, deadline, activation, unit_prices, *ranges)
        return cls(span, deadline, unknown, ids, market, prices, delays, tuple(dict.fromkeys(warnings)))

    @property
    def rows(self) -> IndexArray:
        return self.span.model.rows(self.ids, self.unknown)

    def named(self, amounts: FloatArray) -> dict[str, float]:
        return dict(zip(self.ids, amounts.tolist(), strict=True))

    def spending(self, ids: tuple[str, ...], schedule: FloatArray) -> Spending:
        return Spending(self.span, self.deadline, self.unknown, self.delays, ids, schedule)

    def spent_as_usual(self, totals: PerSource) -> Spending:
        """Evenly over periods, and over regions as in the past, but within the amounts tried if the totals are."""
        ids, amounts = tuple(totals), np.array([*totals.values()], dtype=np.float64)
        if self.span.periods is None:
            return self.spending(ids, amounts[None])
        rows = self.span.model.rows(ids, self.unknown)
        usual, caps, ones = self.span.usual(rows), _caps(self.span, rows, amounts), np.ones(len(self.span.periods))
        for total, own, most in zip(amounts.tolist(), usual.T, caps.T, strict=True):
            own[:] = scaled_to(total, own + 1e-9 * most, 0 * ones, most, ones)
        return self.spending(ids, usual)

    def cost(self, amounts: PerSource) -> float:
        """To twelve digits, which hides the rounding of the sum."""
        return float(f"{sum(given * self.prices.get(source, 1.0) for source, given in amounts.items()):.12g}")


def _market(span: Span, deadline: float, activation: Activation, prices: FloatArray, *ranges: FloatArray) -> Market:
    (low, high, smallest), rows = ranges, activation.rows
    terms = prices, low, high, smallest, span.usual(rows).sum(axis=0)
    reaches = [Reach.of(model.at(deadline, activation)) for model in span.regional]
    if span.periods is None:
        return OneRun(*terms, reaches[0], span.model.dose_response, rows)
    people = np.array([each.people for each in reaches])[span.region_of] * span.levels[:, None]
    hazards = np.array([each.exposures() for each in reaches])[span.region_of]
    return ManyPeriods(*terms, people, hazards, span.response, span.rows(rows), _caps(span, rows, high))


def _caps(span: Span, rows: IndexArray, totals: FloatArray) -> FloatArray:
    """The most for each period: the largest amount tried in its region, or in proportion more if a total needs it."""
    most = span.most(rows)
    most = np.where(most.any(axis=0), most, totals / len(most))
    return np.asarray(
        most * np.divide(totals, most.sum(axis=0), out=np.ones(len(rows)), where=totals > most.sum(axis=0))
    )


def require_amounts(model: Model) -> None:
    if np.isnan(model.dose_response.usual).all():
        cause = "no cascade recorded an amount, so the model knows no return on spend"
        advice = "train on cascades that have amounts, or pick whole sources with {}"
        raise InvalidInput(*advise(cause, advice, "/seeds"), code="no_amounts")


def with_amounts(model: Model, ids: Iterable[str]) -> tuple[tuple[str, ...], list[Notice]]:
    """Those whose amounts were ever recorded, and a warning about the others."""
    ids = tuple(ids)
    recorded = ~np.isnan(model.dose_response.usual[model.rows(ids, "typical")])
    if recorded.all():
        return ids, []
    others = list(compress(ids, ~recorded))
    message = f"Left out, as no cascade recorded an amount for them: {quote_some(others)}."
    return tuple(compress(ids, recorded)), [Notice("no_amounts", message, some_sources(others))]


def _on_offer(
    model: Model, candidates: Iterable[str] | None, exclude: Iterable[str], unknown: Unknown
) -> tuple[tuple[str, ...], list[Notice]]:
    banned, warnings = excluded_ids(model, exclude, unknown)
    offered = model.source_ids
    if candidates is not None:
        offered, notices = known_ids(model, "candidates", candidates, unknown)
        warnings += notices
    ids, notices = with_amounts(model, sorted(source for source in offered if source not in banned))
    if len(ids) > MAX_SPLIT_SOURCES:
        raise InvalidInput(
            f"{len(ids):,} sources are on offer, but a split holds at most {MAX_SPLIT_SOURCES:,}; name the candidates",
            field="candidates",
        )
    return ids, warnings + notices


def _checked(source: str, given: Mapping[str, float | None]) -> dict[str, float]:
    name = f"limits[{quote(source)}]"
    if not isinstance(given, Mapping) or not set(given).issubset(_LIMITS):
        raise InvalidInput(f"{name} is {quote(given)}; give any of 'min', 'max' and 'smallest'", field="limits")
    limits = {key: amount(f"{name}.{key}", value) for key, value in given.items() if value is not None}
    if limits.get("min", 0) > limits.get("max", np.inf):
        raise InvalidInput(
            f"{name} has a min of {exact(limits['min'])}, above its max of {exact(limits['max'])}",
            {"source": source},
            code="min_above_max",
            field="limits",
        )
    return limits


def _given(ids: tuple[str, ...], limits: Limits, key: str, default: FloatArray | float) -> FloatArray:
    given = np.array([limits[source].get(key) if source in limits else None for source in ids], dtype=np.float64)
    return np.where(np.isnan(given), default, given)


def _ranges(
    ids: tuple[str, ...], limits: Limits, most_tried: FloatArray, prices: FloatArray, smallest_spend: float
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The market's `low`, `high` and `smallest`. A source with a min runs, even if its max is below its smallest."""
    low = _given(ids, limits, "min", 0.0)
    high = _given(ids, limits, "max", np.maximum(most_tried, low))
    smallest = _given(ids, limits, "smallest", np.divide(smallest_spend, prices, np.zeros(len(ids)), where=prices > 0))
    smallest = np.where((low > 0) | np.isclose(smallest, high, 1e-12, 0), np.minimum(smallest, high), smallest)
    return np.where(low > 0, np.maximum(low, smallest), 0.0), np.where(smallest > high, 0.0, high), smallest
