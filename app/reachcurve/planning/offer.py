"""What a user puts on offer, by id and price: checked, and turned into a problem on rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import get_args

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.errors import InvalidInput
from reachcurve.figures import exact
from reachcurve.limits import MAX_SEEDS
from reachcurve.model.model import Model, Unknown, distinct_sources
from reachcurve.notices import Notice, advise, quote_some, some_sources
from reachcurve.planning.arguments import (
    amount,
    by_id,
    deadline_of,
    excluded_ids,
    known_ids,
    one_of,
    per_source,
    price,
    whole_number,
)
from reachcurve.planning.limits import MAX_EXPLAINED, MAX_MIN_CASCADES, TARGET_TOLERANCE
from reachcurve.planning.objective import Objective, Rows, objective_at
from reachcurve.planning.outlook import Campaign
from reachcurve.planning.problem import Problem, without
from reachcurve.planning.results import Reason, Unpriced


@dataclass(frozen=True, eq=False)
class Offer:
    model: Model
    deadline: float
    unknown: Unknown
    ids: Sequence[str]  # of each row, sorted
    model_rows: IndexArray
    objective: Objective
    free: BoolArray
    barred: Mapping[Reason, Rows]  # why rows are not free
    pinned: list[int]
    explained: list[int]
    prices: FloatArray | None  # NaN where none was given
    amounts: Mapping[str, float]
    delays: Mapping[str, float]
    warnings: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        model: Model,
        t: float | None,
        *,
        candidates: Iterable[str] | None,
        include: Iterable[str],
        exclude: Iterable[str],
        costs: Mapping[str, float] | None,
        unknown: Unknown,
        amounts: Mapping[str, float] | None,
        delays: Mapping[str, float] | None,
        min_cascades: int,
        explain: Iterable[str] = (),
        include_field: str = "include",
    ) -> Offer:
        deadline = deadline_of(model, t)
        included, (banned, warnings) = distinct_sources(include), excluded_ids(model, exclude, unknown)
        if both := [source for source in included if source in banned]:
            raise InvalidInput(
                f"{include_field} and exclude both hold {quote_some(both)}; take each out of one list",
                code="included_and_excluded",
                field="exclude",
            )
        included, notices = known_ids(model, include_field, included, unknown)
        warnings += notices
        if candidates is not None:
            candidates, notices = known_ids(model, "candidates", candidates, unknown)
            warnings += notices
        amounts, of_amounts = per_source(model, "amounts", amounts, unknown)
        delays, of_delays = per_source(model, "delays", delays, unknown)
        explain, of_explain = known_ids(model, "explain", explain, unknown)
        warnings += of_amounts + of_delays + of_explain
        if len(explain) > MAX_EXPLAINED:
            raise InvalidInput(f"explain holds {len(explain):,} ids; give at most {MAX_EXPLAINED}", field="explain")

        named = {*included, *explain}
        if candidates is None and not amounts and not delays and model.index_of.keys() >= named:
            others: set[str] = set()
            objective = objective_at(model, deadline)
            ids, row_of, model_rows = model.source_ids, model.index_of, np.arange(len(objective.alone))
        else:
            offered = set(model.source_ids if candidates is None else candidates)
            ids, others = tuple(sorted((offered - banned) | named)), named - offered
            row_of = {source: row for row, source in enumerate(ids)}
            model_rows = model.rows(ids, unknown)
            if amounts or delays:
                activation = Campaign(model, ids, unknown, amounts, delays).activation()
                objective = Objective.of(model.at(deadline, activation))
            else:
                objective = objective_at(model, deadline).take(model_rows)
        pinned = [row_of[source] for source in included]
        excluded, outside = ([row_of[source] for source in some if source in row_of] for some in (banned, others))
        free = without(np.arange(len(model_rows)) < len(ids), [*pinned, *excluded, *outside])

        prices = None
        if costs is not None:
            prices = _prices(costs, row_of, len(model_rows))
            if strays := [source for source in costs if source not in row_of and source not in model.index_of]:
                message = f"Priced, but unknown to the model: {quote_some(strays)}{model.near_misses(strays)}."
                warnings.append(Notice("unused_costs", message))
        offer = cls(
            model,
            deadline,
            unknown,
            ids,
            model_rows,
            objective,
            free,
            barred={"excluded": excluded, "not_a_candidate": outside},
            pinned=pinned,
            explained=[row_of[source] for source in explain],
            prices=prices,
            amounts=amounts,
            delays=delays,
            warnings=tuple(dict.fromkeys(warnings)),
        )
        return offer._proven_only(whole_number("min_cascades", min_cascades, 0, MAX_MIN_CASCADES))

    def _proven_only(self, least: int) -> Offer:
        if not least:
            return self
        offer = self._without(np.flatnonzero(self.free & (self.cascades_seen < least)), "unproven")
        if offer.free.any() or not self.free.any():
            return offer
        most = int(self.cascades_seen[self.free].max())
        message = f"No candidate has run in {least:,} campaigns: the most is {most:,}. Ask for fewer."
        return offer._warned(Notice("none_proven", message, {"least": least, "most": most}))

    def priced_only(self, unpriced: Unpriced, money_decides: bool) -> Offer:
        """Without the candidates that have no price, if the caller allows that and a price is needed."""
        one_of("unpriced", unpriced, get_args(Unpriced))
        if unpriced == "error" or not money_decides or not (rows := self.unpriced(np.flatnonzero(self.free))):
            return self
        ids = self.names(rows)
        message = f"Not considered, as they have no cost: {quote_some(ids)}. One of them may do better."
        return self._without(rows, "unpriced")._warned(Notice("unpriced_left_out", message, some_sources(ids)))

    def _without(self, rows: Rows, reason: Reason) -> Offer:
        return replace(self, free=without(self.free, rows), barred={**self.barred, reason: rows})

    def _warned(self, notice: Notice) -> Offer:
        return replace(self, warnings=(*self.warnings, notice))

    def why_barred(self, row: int) -> Reason | None:
        return next((reason for reason, rows in self.barred.items() if row in rows), None)

    @cached_property
    def cascades_seen(self) -> IndexArray:
        seen = self.model.cascades_seen
        return np.where(self.model_rows < len(seen), seen.take(self.model_rows, mode="clip"), 0)

    @property
    def considered(self) -> int:
        """How many sources a certificate ranges over."""
        return len(self.pinned) + int(self.free.sum())

    @property
    def left_out(self) -> int:
        """How many of the model's sources it does not."""
        known = self.model_rows < len(self.model.source_ids)
        return len(self.model.source_ids) - int(known[self.pinned].sum() + known[self.free].sum())

    def problem(self, k: int | None, budget: float | None, target: float | None = None) -> Problem:
        most = MAX_SEEDS if k is None else whole_number("k", k, 1, MAX_SEEDS)
        if len(self.pinned) > most:
            limit = f"a plan holds at most {most:,}" if k is None else f"k is {most:,}; raise k or include fewer"
            raise InvalidInput(
                f"include holds {len(self.pinned):,} sources, but {limit}", code="too_many_included", field="k"
            )
        problem = Problem(self.objective, np.ones(len(self.free)), self.free, self.pinned, most)
        if target is not None:
            problem = replace(problem, target=amount("target", target) * (1 - TARGET_TOLERANCE))
        if budget is not None:
            problem = replace(problem, budget=amount("budget", budget))
            if self.prices is None:
                raise InvalidInput(
                    "a budget needs costs, one for each candidate; to limit the count instead, give k",
                    code="missing_cost",
                    field="costs",
                )
        if self.prices is None or (budget is None and target is None):
            return problem
        if unpriced := self.names([*self.unpriced(self.pinned), *self.unpriced(np.flatnonzero(self.free))]):
            goal = "target" if budget is None else "budget"
            cause = f"costs has no entry for {quote_some(unpriced)}, and a {goal} needs one for each candidate"
            raise InvalidInput(
                *advise(cause, "add them, exclude them, or pass {}", "unpriced=exclude", **some_sources(unpriced)),
                code="missing_cost",
                field="costs",
            )
        problem = replace(problem, costs=np.nan_to_num(self.prices))
        if (paid := problem.cost(self.pinned)) > problem.ceiling:
            raise InvalidInput(
                f"include ({quote_some(self.names(self.pinned))}) costs {exact(paid)}, but the budget is "
                f"{exact(problem.budget)}; raise the budget or include fewer",
                code="included_over_budget",
                field="budget",
            )
        return problem

    def campaign(self, rows: Rows) -> Campaign:
        return Campaign(self.model, self.names(rows), self.unknown, self.amounts, self.delays)

    def names(self, rows: Rows) -> list[str]:
        return [self.ids[row] for row in rows]

    def differences(self, before: Rows, after: Rows) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The sources that came, and those that went."""
        old, new = {*self.names(before)}, {*self.names(after)}
        return tuple(sorted(new - old)), tuple(sorted(old - new))

    def unpriced(self, rows: Rows) -> list[int]:
        return [] if self.prices is None else list(np.asarray(rows)[np.isnan(self.prices[rows])])

    def cost(self, rows: Rows) -> float | None:
        """Summed in decimal, as prices are typed. Without costs, each source counts 1."""
        if self.prices is None:
            return float(len(rows))
        total = float(sum(Decimal(repr(each)) for each in self.prices[rows].tolist()))
        return None if math.isnan(total) else total


def _prices(costs: Mapping[str, float], row_of: Mapping[str, int], n_rows: int) -> FloatArray:
    prices = np.full(n_rows, np.nan)
    for source, cost in by_id("costs", costs).items():
        checked = price("costs", source, cost)
        if (row := row_of.get(source)) is not None:
            prices[row] = checked
    return prices
