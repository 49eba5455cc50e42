"""What a user puts on offer, by id and price: checked, and turned into a problem on rows."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import get_args

import numpy as np

from reachcurve.arrays import BoolArray, FloatArray, IndexArray
from reachcurve.errors import InvalidInput, UnknownSource
from reachcurve.limits import MAX_SEEDS
from reachcurve.model.model import Model, Unknown, distinct_sources
from reachcurve.notices import Notice, quote, quote_some
from reachcurve.planning.limits import MAX_AMOUNT, MIN_COST, TARGET_TOLERANCE
from reachcurve.planning.objective import Objective, Rows, objective_at
from reachcurve.planning.problem import Problem
from reachcurve.planning.search import Strategy


@dataclass(frozen=True, eq=False)
class Offer:
    model: Model
    deadline: float
    unknown: Unknown
    ids: Sequence[str]  # of each row, sorted
    model_rows: IndexArray
    objective: Objective
    free: BoolArray
    pinned: list[int]
    prices: FloatArray | None  # NaN where none was given
    warnings: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        model: Model,
        t: float | None,
        candidates: Iterable[str] | None,
        include: Iterable[str],
        exclude: Iterable[str],
        costs: Mapping[str, float] | None,
        unknown: Unknown,
        include_field: str = "include",
    ) -> Offer:
        deadline = float(model.times([model.horizon if t is None else t])[0])
        lists = {include_field: distinct_sources(include), "exclude": distinct_sources(exclude)}
        banned = set(lists["exclude"])
        if both := [source for source in lists[include_field] if source in banned]:
            raise InvalidInput(f"{include_field} and exclude both hold {quote_some(both)}; take each out of one list")
        if candidates is not None:
            lists["candidates"] = distinct_sources(candidates)
        warnings: list[Notice] = []
        for name, sources in lists.items():
            try:
                policy = "ignore" if name == "exclude" and unknown != "error" else unknown
                lists[name], _, notices = model.resolve(sources, policy)
            except UnknownSource as error:
                raise UnknownSource(f"{name}: {error}") from None
            warnings += notices

        included, objective = lists[include_field], objective_at(model, deadline)
        if candidates is None and all(source in model.index_of for source in included):
            ids, row_of, model_rows = model.source_ids, model.index_of, np.arange(len(objective.alone))
        else:
            ids = tuple(sorted({*lists.get("candidates", model.source_ids), *included} - banned))
            row_of = {source: row for row, source in enumerate(ids)}
            model_rows = model.rows(ids, unknown)
            objective = objective.take(model_rows)
        pinned = [row_of[source] for source in included]
        free = np.arange(len(model_rows)) < len(ids)
        free[[*pinned, *(row_of[source] for source in banned if source in row_of)]] = False

        prices = None
        if costs is not None:
            prices = _prices(costs, row_of, len(model_rows))
            if strays := [source for source in costs if source not in row_of and source not in model.index_of]:
                warnings.append(Notice("unused_costs", f"Priced, but unknown to the model: {quote_some(strays)}."))
        return cls(model, deadline, unknown, ids, model_rows, objective, free, pinned, prices, tuple(warnings))

    def problem(self, k: int | None, budget: float | None, target: float | None = None) -> Problem:
        most = MAX_SEEDS if k is None else whole_number("k", k, 1, MAX_SEEDS)
        if len(self.pinned) > most:
            limit = f"a plan holds at most {most:,}" if k is None else f"k is {most:,}; raise k or include fewer"
            raise InvalidInput(f"include holds {len(self.pinned):,} sources, but {limit}")
        problem = Problem(self.objective, np.ones(len(self.free)), self.free, self.pinned, most)
        if target is not None:
            problem = replace(problem, target=amount("target", target) * (1 - TARGET_TOLERANCE))
        if budget is not None:
            problem = replace(problem, budget=amount("budget", budget))
            if self.prices is None:
                raise InvalidInput("a budget needs costs, one for each candidate; to limit the count instead, give k")
        if self.prices is None or (budget is None and target is None):
            return problem
        if unpriced := self.names([*self.unpriced(self.pinned), *self.unpriced(np.flatnonzero(self.free))]):
            raise InvalidInput(
                f"costs has no entry for {quote_some(unpriced)}, and a {'target' if budget is None else 'budget'} "
                "needs one for each candidate; add them, exclude them, or list the priced sources in candidates"
            )
        problem = replace(problem, costs=np.nan_to_num(self.prices))
        if (paid := problem.cost(self.pinned)) > problem.ceiling:
            raise InvalidInput(
                f"include ({quote_some(self.names(self.pinned))}) costs {paid:.12g}, but the budget is "
                f"{problem.budget:.12g}; raise the budget or include fewer"
            )
        return problem

    def names(self, rows: Rows) -> list[str]:
        return [self.ids[row] for row in rows]

    def unpriced(self, rows: Rows) -> list[int]:
        return [] if self.prices is None else list(np.asarray(rows)[np.isnan(self.prices[rows])])

    def cost(self, rows: Rows) -> float | None:
        """Summed in decimal, as prices are typed. Without costs, each source counts 1."""
        if self.prices is None:
            return float(len(rows))
        total = float(sum(Decimal(repr(price)) for price in self.prices[rows].tolist()))
        return None if math.isnan(total) else total


def _prices(costs: Mapping[str, float], row_of: Mapping[str, int], n_rows: int) -> FloatArray:
    if not isinstance(costs, Mapping):
        raise InvalidInput(f"costs is {quote(costs)}; give a mapping from ids to numbers, such as {{'a': 3}}")
    prices = np.full(n_rows, np.nan)
    for source, cost in costs.items():
        if type(cost) not in (float, int) or not MIN_COST <= cost <= MAX_AMOUNT:  # the rare case is the slow one
            name = f"costs[{quote(source)}]"
            if 0 < amount(name, cost) < MIN_COST:
                raise InvalidInput(f"{name} is {quote(cost)}; give 0, or at least {MIN_COST:g}")
        if (row := row_of.get(source)) is not None:
            prices[row] = cost
    return prices


def amount(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value or value < 0:
        raise InvalidInput(f"{name} is {quote(value)}; give a number of at least 0")
    if not value <= MAX_AMOUNT:
        raise InvalidInput(f"{name} is {quote(value)}; give at most {MAX_AMOUNT:g}")
    return float(value)


def whole_number(name: str, value: object, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InvalidInput(f"{name} is {quote(value)}; give a whole number from {least} to {most:,}")
    return int(value)


def check_strategy(strategy: Strategy) -> None:
    if strategy not in get_args(Strategy):
        raise InvalidInput(f"strategy is {quote(strategy)}; give 'best' or 'greedy'")
